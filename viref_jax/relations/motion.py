"""How single objects move, tick by tick: the quantities that the rules share.

Points and directions on the ground are complex numbers, x + iy, so that a positive angle is a turn to the left.
"""

from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Any, cast

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from viref_jax.relations.definition import SURE, VEHICLES, Margin, above, all_of, below, surely
from viref_jax.tracks import ground as columns
from viref_jax.tracks.camera_motion import steadied
from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.ground import Ground
from viref_jax.tracks.segments import Stretches
from viref_jax.tracks.trajectories import TICKS_PER_SECOND

IS_VEHICLE = np.array([label in VEHICLES for label in CLASSES])
RUNNING_SPEED = 2.6  # metres a second

_UNDECIDED = -0.6  # the margin of both moving and standing where the speed is unknown


class Motion:
    """Some stretches of one video's tracks. Every array has a value for each of their ticks."""

    def __init__(self, ground: Ground, stretches: Stretches) -> None:
        self.ground = ground
        self.time = stretches
        self.tracks = stretches.track[:, None]
        self.first_tick = stretches.first_tick
        self.track = stretches.spread(stretches.track)
        self._places = stretches.rows_in(ground.trajectories)
        rows = ground.rows[self._places].T.copy()
        self.position = rows[columns.X] + 1j * rows[columns.Y]
        self.velocity = rows[columns.VX] + 1j * rows[columns.VY]
        self.speed = abs(self.velocity)
        self.heading = unit(self.velocity)
        self.error, self.speed_error = rows[columns.ERROR], rows[columns.SPEED_ERROR]
        self.cut = rows[columns.CUT] > 0
        self._depth = rows[columns.DEPTH]
        self.length, self.width = ground.footprints[self.track].T.copy()
        self.is_vehicle = IS_VEHICLE[ground.kinds][self.track]
        self.results: dict[Hashable, np.ndarray] = {}  # see `shared`

    def by_kind(self, person: float, vehicle: float) -> Float[np.ndarray, " tick"]:
        return np.where(self.is_vehicle, np.float32(vehicle), np.float32(person))

    @cached_property
    def box(self) -> Float[np.ndarray, "4 tick"]:
        """The centre, width and height in the picture, in pixels."""
        return self.ground.trajectories.rows[self._places, :4].T.copy()

    @cached_property
    def steady_box(self) -> Float[np.ndarray, "4 tick"]:
        """`box` without the camera's own motion, for comparing one time with another."""
        motion = self.ground.motion
        return self.box if motion is None else steadied(self.box, motion.along(self.time).to_reference)

    @cached_property
    def is_hidden_by_camera(self) -> Bool[np.ndarray, " tick"]:
        """Where the camera's own motion makes the object's unknown."""
        motion = self.ground.motion
        return np.zeros(len(self.track), bool) if motion is None else motion.hides_motion(self.time)

    @cached_property
    def tick(self) -> Int[np.ndarray, " tick"]:
        return self.time.tick

    @cached_property
    def has_speed(self) -> Bool[np.ndarray, " tick"]:
        return self.ground.has_speed[self.track] & (self.speed_error < columns.UNKNOWN_SPEED)

    @cached_property
    def moving(self) -> Margin:
        # Jitter and a swaying box have a speed too, but they get nowhere.
        low, high = self.time.later(-1.6), self.time.later(1.6)
        progress = abs(self.position[high] - self.position[low]) * TICKS_PER_SECOND / np.maximum(high - low, 1)
        speed = np.minimum(self.speed, 2 * progress + np.maximum(self.speed - 0.8, 0)).astype(np.float32)
        margin = above(speed, self.by_kind(0.33, 0.45) + 1.2 * self.speed_error, 0.07 + self.speed_error / 2)
        return np.where(self.has_speed, np.clip(margin, -SURE, SURE), np.float32(_UNDECIDED))

    @cached_property
    def still(self) -> Margin:
        measurable = np.maximum(below(self.speed + self.speed_error, 1.2, 0.15), _UNDECIDED)
        return np.where(self.has_speed, all_of(-self.moving, measurable), np.float32(_UNDECIDED))

    @cached_property
    def facing(self) -> Complex[np.ndarray, " tick"]:
        """The direction in which it last went, or will first go; 0 if it never moves."""
        going = (self.moving > 1) & (self.speed > self.by_kind(0.5, 1.2))
        return (self.heading * going)[self.time.nearest(going)]

    @cached_property
    def elongation(self) -> Complex[np.ndarray, " tick"]:
        """The square of the direction of its long axis, which has no front and back."""
        along_y = np.clip((self._depth - self.width) / (self.length - self.width), 0, 1)
        return np.where(self.facing == 0, 1 - 2 * along_y, self.facing**2)

    @cached_property
    def travelled(self) -> Float[np.ndarray, " tick"]:
        """Metres along the way, counted on through all the stretches."""
        return np.cumsum(self.speed * (self.moving > 0), dtype=np.float64) / TICKS_PER_SECOND

    @cached_property
    def stopping(self) -> Margin:
        return self._comes_to_rest(1)

    @cached_property
    def starting(self) -> Margin:
        return self._comes_to_rest(-1)

    @cached_property
    def turn(self) -> Float[np.ndarray, " tick"]:
        """Degrees from the way it came to the way it goes on, or 0 where too little of either is seen.

        Both are taken at a distance and not a time, so that a slow turn, or one with a halt in it, counts alike.
        """
        reach = np.maximum(self.by_kind(3.0, 12.0), 1.5 * self.speed)
        chords, ends, enough = [], [], (self.moving > 0) & ~self.cut
        for sign, end in ((-1, self.time.first), (1, self.time.last)):
            room = np.minimum(abs(self.travelled[end] - self.travelled), reach)
            near, far = (
                self.position[self.time.clamp(np.searchsorted(self.travelled, self.travelled + sign * share * room))]
                for share in (0.4, 0.999)
            )
            chords.append(sign * (far - near))
            ends.append(far)
            enough &= abs(far - near) > np.maximum(0.25 * reach, 3 * self.error)
        degrees = np.angle(chords[1] * chords[0].conj(), deg=True)
        # A vehicle that goes back along its own line is reversing, or its id has jumped to another.
        aside = abs(((ends[1] - ends[0]) * unit(chords[0]).conj()).imag)
        return degrees * (enough & ~(self.is_vehicle & (abs(degrees) > 90) & (aside < 2.5)))

    def run_lengths(
        self, holds: Bool[np.ndarray, " tick"]
    ) -> tuple[Float[np.ndarray, " tick"], Int[np.ndarray, " tick"]]:
        """For each tick in a run of True: its seconds, and how many of its two ends are ends of the stretch."""
        first, last = self.time.runs(holds, TICKS_PER_SECOND)
        seconds = self.time.fill(first, last, (last - first) / TICKS_PER_SECOND)
        open_ends = (first - self.time.first[first] <= 3).astype(np.int64) + (self.time.last[last] - last <= 3)
        return seconds, np.round(self.time.fill(first, last, open_ends.astype(np.float64))).astype(np.int64)

    def _comes_to_rest(self, sign: int) -> Margin:
        """Around the moment at which it comes to rest, with time running forwards (1) or backwards (-1)."""
        time = self.time
        came = abs(self.position - self.position[time.later(-5 * sign)])
        return all_of(
            above(came, self.by_kind(1.0, 2.0) + 2 * self.error, 0.25),
            self.moving[time.later(-1.2 * sign)],
            time.mean(self.still, *sorted((0.8 * sign, 2.0 * sign))),
            self.still[time.later(1.0 * sign)],
            surely(abs(time.later(1.6 * sign) - time.index) == round(1.6 * TICKS_PER_SECOND)),
        )


def shared[Function: Callable[..., np.ndarray]](function: Function) -> Function:
    """Keeps the result in the `results` of the first argument, for the other rules and chunks of pairs that need it."""

    @wraps(function)
    def cached(subject: Any, *arguments: Hashable) -> Any:
        if (key := (function, *arguments)) not in subject.results:
            subject.results[key] = function(subject, *arguments)
        return subject.results[key]

    return cast(Function, cached)


def unit(vectors: Complex[np.ndarray, "*shape"]) -> Complex[np.ndarray, "*shape"]:
    return vectors * (1 / (abs(vectors) + 1e-6))

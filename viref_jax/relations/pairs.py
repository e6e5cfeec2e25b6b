"""Two or three objects over the ticks in which all are in view: the quantities that the rules share."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from viref_jax.relations.definition import Margin, above, all_of, below
from viref_jax.relations.motion import Motion, shared, unit
from viref_jax.relations.surroundings import HEADWAY, LONGEST_HEADWAY, ROAD_REACH
from viref_jax.tracks.segments import Segments
from viref_jax.tracks.trajectories import TICKS_PER_SECOND


class Role:
    """One object of each tuple. It has the arrays of `Motion`, at the tuple's ticks."""

    def __init__(self, motion: Motion, index: Int[np.ndarray, " tick"]) -> None:
        self.motion = motion
        self.index = index

    def __getattr__(self, name: str) -> Any:
        values = getattr(self.motion, name).take(self.index, axis=-1)
        setattr(self, name, values)
        return values

    def later(self, steps: Int[np.ndarray, " tick"] | int) -> "Role":
        """The same object so many ticks later or, failing that, when it goes out of view."""
        time = self.motion.time
        return Role(
            self.motion, np.minimum(np.maximum(self.index + steps, time.first[self.index]), time.last[self.index])
        )

    def radius(self, direction: Complex[np.ndarray, " tick"]) -> Float[np.ndarray, " tick"]:
        """Half the extent of its footprint, taken as an ellipse, in a direction."""
        lengthwise = (1 + (self.elongation * (direction**2).conj()).real) / 2
        return np.sqrt(self.width**2 + (self.length**2 - self.width**2) * lengthwise) / 2


class Group:
    """Tuples of stretches, given by their positions in `motion.time`, that overlap in time.

    With a `delay`, the last object of each is taken as it was so many ticks earlier.
    """

    def __init__(self, motion: Motion, stretches: Int[np.ndarray, "segment arity"], delay: int = 0) -> None:
        self.ground = motion.ground
        self.tracks = motion.time.track[stretches]
        firsts = motion.first_tick[stretches]
        firsts[:, -1] += delay
        self.first_tick = firsts.max(axis=1)
        self.time = Segments((firsts + motion.time.lengths[stretches]).min(axis=1) - self.first_tick)
        starts = motion.time.starts[stretches] + self.first_tick[:, None] - firsts
        self.roles = [Role(motion, self.time.ranges(start)) for start in starts.T]
        self.results: dict[Hashable, np.ndarray] = {}  # see `shared`

    @cached_property
    def error(self) -> Float[np.ndarray, " tick"]:
        return np.sqrt(sum(role.error**2 for role in self.roles))

    @cached_property
    def is_hidden_by_camera(self) -> Bool[np.ndarray, " tick"]:
        return np.logical_or.reduce([role.is_hidden_by_camera for role in self.roles])


class Pair(Group):
    """The first object is `a`, and the second `b`."""

    @property
    def a(self) -> Role:
        return self.roles[0]

    @property
    def b(self) -> Role:
        return self.roles[1]

    def exchanged(self) -> "Pair":
        """The pairs in the other order. What does not depend on the order is not computed again."""
        other = object.__new__(Pair)
        symmetric = (
            "ground",
            "first_tick",
            "time",
            "error",
            "blur",
            "distance",
            "gap",
            "alignment",
            "vehicles",
            "speed",
            "headway",
            "passing_gap",
        )
        vars(other).update({name: getattr(self, name) for name in symmetric})
        other.tracks, other.roles, other.results = self.tracks[:, ::-1], self.roles[::-1], {}
        return other

    @cached_property
    def offset(self) -> Complex[np.ndarray, " tick"]:
        """From a to b."""
        return self.b.position - self.a.position

    @cached_property
    def distance(self) -> Float[np.ndarray, " tick"]:
        return abs(self.offset)

    @cached_property
    def direction(self) -> Complex[np.ndarray, " tick"]:
        return unit(self.offset)

    @cached_property
    def gap(self) -> Float[np.ndarray, " tick"]:
        """Metres between the footprints."""
        return np.maximum(self.distance - self.a.radius(self.direction) - self.b.radius(self.direction), 0)

    @cached_property
    def passing_gap(self) -> Float[np.ndarray, " tick"]:
        """The least gap within a second before or after, at their present velocities."""
        velocity = self.b.velocity - self.a.velocity
        seconds = np.clip(-(self.offset * velocity.conj()).real / (abs(velocity) ** 2 + 1e-3), -1, 1)
        closest = self.offset + velocity * seconds
        return np.maximum(abs(closest) - sum(role.radius(unit(closest)) for role in self.roles), 0)

    @cached_property
    def headway(self) -> Float[np.ndarray, " tick"]:
        """The largest gap at which one is still behind the other on their way."""
        at_speed = 0.9 * HEADWAY * np.maximum(self.a.speed, self.b.speed) * (self.speed > 2)
        return np.clip(at_speed, self.by_kind(8.5, 14, 0.8 * ROAD_REACH), 0.9 * LONGEST_HEADWAY)

    @cached_property
    def blur(self) -> Float[np.ndarray, " tick"]:
        """The width, in metres, of the doubt around a limit on a distance."""
        return 0.15 + 0.05 * self.gap + 0.4 * self.error

    @cached_property
    def vehicles(self) -> Int[np.ndarray, " tick"]:
        return self.a.is_vehicle.astype(np.intp) + self.b.is_vehicle

    @cached_property
    def speed(self) -> Float[np.ndarray, " tick"]:
        """Of the slower one."""
        return np.minimum(self.a.speed, self.b.speed)

    @cached_property
    def alignment(self) -> Float[np.ndarray, " tick"]:
        """Degrees between their headings."""
        return abs(np.angle(self.a.heading * self.b.heading.conj(), deg=True))

    @cached_property
    def both_moving(self) -> Margin:
        return all_of(self.a.moving, self.b.moving)

    @cached_property
    def both_still(self) -> Margin:
        return all_of(self.a.still, self.b.still)

    @cached_property
    def same_way(self) -> Margin:
        return all_of(self.both_moving, below(self.alignment, 40, 7))

    @cached_property
    def opposite_ways(self) -> Margin:
        return all_of(self.both_moving, above(self.alignment, 137, 8))

    @cached_property
    def on_way(self) -> Complex[np.ndarray, " tick"]:
        """Where b is along their common way: metres ahead of a, and to its left."""
        return self.offset * unit(self.a.heading + self.b.heading).conj()

    @shared
    def offset_in(self, seconds: float) -> Complex[np.ndarray, " tick"]:
        """The offset so much later. Once either is out of view, both are taken to keep their velocities."""
        then = self.time.later(seconds)
        unseen = (seconds - (then - self.time.index) / TICKS_PER_SECOND).astype(np.float32)
        return self.offset[then] + (self.b.velocity - self.a.velocity)[then] * np.clip(unseen, -1.5, 1.5)

    def by_kind(self, people: float, mixed: float, vehicles: float) -> Float[np.ndarray, " tick"]:
        return np.array([people, mixed, vehicles], np.float32).take(self.vehicles)

    def closer_than(self, people: float, mixed: float, vehicles: float) -> Margin:
        """The gap is under so many metres, by how many of the two are vehicles."""
        return below(self.gap, self.by_kind(people, mixed, vehicles), self.blur)

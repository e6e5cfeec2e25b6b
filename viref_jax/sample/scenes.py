"""Made-up surveillance scenes with known relations: a car park, a road and a pavement, seen obliquely from above."""

import zlib
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from viref_jax.tracks.scene import Scene, Track

WIDTH, HEIGHT, FPS = 640, 360, 10
SIZES = {"person": (16, 40), "car": (70, 36)}  # pixels, half way down the frame

# The ground plan, in rows of pixels. Objects are placed by the middle of their box's lower edge.
CAR_PARK = (40, 136)
ROAD = (144, 216)
PAVEMENT = (222, HEIGHT)
BAY_LINES = (48, 76, 104)  # a column of bays lies between these
BAY_COLUMNS = (95, 210, 325, 440, 555)
SLANT = -0.45  # pixels to the right that a line drawn towards the camera moves for each pixel down
_BAYS = (70, 98)
_AISLE = 126
_LANES = {-1: 171, 1: 207}  # by direction: traffic keeps to the right
_FOOTWAYS = (258, 300, 342)

_WALKING_SPEED = 0.8  # body heights a second
_NARROWEST_BOX = 4  # pixels; a thinner sliver at the frame's edge goes untracked

# What is said of a relation's first object, then of its second.
_TOGETHER = (
    "a person walking together with another person",
    "a person walking next to another person",
    "a man walking side by side with another man",
)
_OPPOSITE = (
    "a person walking in the opposite direction of another person",
    "a person walking towards another person",
    "a man passing by a man going the opposite way",
)
_SIDE_BY_SIDE = (
    "a car parked next to another car",
    "a car parked beside another car",
    "a car parked near another car in the parking lot",
)
WORDINGS = {
    "following": (
        ("a person walking behind another person", "a person following another person", "a man walking behind a man"),
        (
            "a person walking in front of another person",
            "a person followed by another person",
            "a man walking ahead of a man",
        ),
    ),
    "together": (_TOGETHER, _TOGETHER),
    "opposite": (_OPPOSITE, _OPPOSITE),
    "walking past": (
        ("a person walking past a parked car", "a person passing by a parked car", "a man walking near a parked car"),
        (
            "a parked car being passed by a person",
            "a car parked near a walking person",
            "a parked car passed by a walking man",
        ),
    ),
    "driving behind": (
        ("a car driving behind another car", "a car following another car", "a car going behind a car on the road"),
        (
            "a car driving in front of another car",
            "a car followed by another car",
            "a car going ahead of a car on the road",
        ),
    ),
    "side by side": (_SIDE_BY_SIDE, _SIDE_BY_SIDE),
}


class _Course(NamedTuple):
    """An object that keeps one velocity, and is at (x, y) at a certain moment."""

    label: str
    x: float
    y: float
    moment: float = 0.0  # seconds
    speed: float = 0.0  # pixels a second, to the right
    slope: float = 0.0  # pixels down for each pixel to the right

    def after(self, seconds: float) -> "_Course":
        """The same way, taken that much later."""
        return self._replace(moment=self.moment + seconds)


def make_scene(name: str, seed: int) -> tuple[Scene, list[tuple[int, int, str]]]:
    """A scene of 20 to 30 s that follows from its name and seed, and its (main id, context id, text) expressions.

    It holds each relation of WORDINGS once, between two objects that take part in no other.
    """
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    frames = int(rng.integers(20 * FPS, 30 * FPS + 1))
    relations = _plant(rng, frames / FPS)
    ids = (1 + rng.permutation(2 * len(relations))).reshape(-1, 2).tolist()
    tracks, expressions = [], []
    for (relation, courses), (first, second) in zip(relations.items(), ids, strict=True):
        tracks += [_track(rng, first, courses[0], frames), _track(rng, second, courses[1], frames)]
        expressions += [(first, second, text) for text in WORDINGS[relation][0]]
        expressions += [(second, first, text) for text in WORDINGS[relation][1]]
    return Scene(name, WIDTH, HEIGHT, FPS, tuple(sorted(tracks, key=lambda track: track.id))), expressions


def _plant(rng: np.random.Generator, duration: float) -> dict[str, tuple[_Course, _Course]]:
    def passing(label: str, y: float, speed: float, slope: float = 0.0) -> _Course:
        return _Course(label, rng.uniform(0.3, 0.7) * WIDTH, y, rng.uniform(0.3, 0.7) * duration, speed, slope)

    def walker(y: float) -> _Course:
        speed = _WALKING_SPEED * SIZES["person"][1] * float(_perspective(y)) * rng.uniform(0.85, 1.15)
        return passing("person", y, rng.choice([-1, 1]) * speed, rng.uniform(-0.015, 0.015))

    def parked(column: float, y: float) -> _Course:
        return _Course("car", column + SLANT * (y - _BAYS[0]) + rng.uniform(-4, 4), y)

    leader, companion, comer = (walker(y + rng.uniform(-3, 3)) for y in rng.permutation(_FOOTWAYS))
    direction = int(rng.choice([-1, 1]))
    car = passing("car", _LANES[direction], direction * rng.uniform(60, 95))
    shared, single = rng.permutation(BAY_COLUMNS)[:2]
    while abs(shared - single) < WIDTH / 3:  # or the single car would be parked next to the two as well
        shared, single = rng.permutation(BAY_COLUMNS)[:2]
    return {
        "following": (leader.after(rng.uniform(1.6, 2.4)), leader),
        "together": (companion._replace(y=companion.y - 6), companion._replace(x=companion.x - 7, y=companion.y + 6)),
        "opposite": (comer._replace(y=comer.y - 6), comer._replace(y=comer.y + 6, speed=-comer.speed)),
        "walking past": (walker(_AISLE)._replace(x=single, slope=0.0), parked(single, _BAYS[1])),
        "driving behind": (car.after(rng.uniform(1.6, 2.2)), car),
        "side by side": (parked(shared, _BAYS[0]), parked(shared, _BAYS[1])),
    }


def _perspective(y: float | Float[np.ndarray, "*shape"]) -> float | Float[np.ndarray, "*shape"]:
    """How large an object that stands on this row looks."""
    return 0.85 + 0.3 * np.asarray(y) / HEIGHT


def _track(rng: np.random.Generator, id_: int, course: _Course, frame_count: int) -> Track:
    frames = np.arange(frame_count)
    travelled = course.speed * (frames / FPS - course.moment)
    x, y = course.x + travelled, course.y + course.slope * travelled
    width, height = np.round(np.outer(SIZES[course.label], _perspective(y)) * rng.uniform(0.95, 1.05))
    left, bottom = np.round(x - width / 2), np.round(y)
    boxes = np.clip(np.stack([left, bottom - height, left + width, bottom], axis=1), 0, [[WIDTH, HEIGHT] * 2])
    seen = boxes[:, 2] - boxes[:, 0] >= _NARROWEST_BOX
    return Track(id_, course.label, frames[seen], boxes[seen].astype(np.float32))

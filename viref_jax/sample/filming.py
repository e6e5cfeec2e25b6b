"""Films paths on the ground through a pinhole camera, and spoils the boxes as a tracker would.

    walker = Actor("person", [(0, -6, 0), (10, 6, 0)])  # (seconds, x, y): 12 m to the right in 10 s
    scene, actor_of = film([walker, Actor("car", [(0, 0, 3), (10, 0, 3)])], Viewpoint(pitch=30), TRACKER_FAULTS)

Lengths are in metres. The camera looks at (0, 0); x runs to its right and y away from it.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float

from viref_jax.tracks.scene import Scene, Track

# Length, width and height. Each actor's differ from these by a few per cent.
SIZES = {
    "person": (0.5, 0.5, 1.72),
    "car": (4.3, 1.75, 1.5),
    "truck": (7.5, 2.4, 3.0),
    "bus": (11.5, 2.5, 3.1),
    "vehicle": (5.0, 2.0, 2.2),
    "bike": (1.7, 0.5, 1.1),
    "motorcycle": (2.0, 0.7, 1.2),
    "animal": (0.9, 0.3, 0.6),
    "object": (0.45, 0.3, 0.5),
}
_CORNERS = np.array(list(product((-0.5, 0.5), (-0.5, 0.5), (0, 1))))
_EASING_SECONDS = 0.8  # over which a corner of a path is rounded


class Actor(NamedTuple):
    """An object that is there from its first waypoint to its last."""

    label: str  # a key of SIZES
    waypoints: Sequence[tuple[float, float, float]]  # seconds, x, y
    facing: float = 0.0  # degrees to the left of the x axis, if it never moves
    lift: float = 0.0  # metres above the ground, for one that rides or is carried

    def moved(self, degrees: float = 0.0, to: complex = 0, later: float = 0.0) -> "Actor":
        """The same path, turned about (0, 0) and then shifted in place and time."""
        places = [complex(x, y) * np.exp(1j * np.radians(degrees)) + to for _, x, y in self.waypoints]
        waypoints = [(old[0] + later, new.real, new.imag) for old, new in zip(self.waypoints, places, strict=True)]
        return self._replace(waypoints=waypoints, facing=self.facing + degrees)

    def at(self, seconds: Float[np.ndarray, " frame"]) -> Complex[np.ndarray, " frame"]:
        times, x, y = np.array(self.waypoints, float).T
        reach = np.clip(np.minimum(seconds - times[0], times[-1] - seconds), 0, _EASING_SECONDS / 2)
        return np.interp(seconds[:, None] + np.outer(reach, np.linspace(-1, 1, 9)), times, x + 1j * y).mean(axis=1)


class Viewpoint(NamedTuple):
    pitch: float = 30.0  # degrees below the horizontal: 90 is overhead, and about 4 is eye level at this distance
    distance: float = 25.0  # from the camera to (0, 0)
    field: float = 60.0  # degrees across the picture
    width: int = 1280
    height: int = 720
    fps: float = 10.0


class Faults(NamedTuple):
    jitter: float = 0.0  # standard deviation of each edge, as a share of the box's size
    missed: float = 0.0  # share of single boxes that are lacking
    gaps: float = 0.0  # chance that a track is lost once for 0.5 to 1.5 s
    broken: float = 0.0  # chance that a track changes its id once
    flicker: float = 0.0  # share of boxes that also appear as a track of one frame


NO_FAULTS = Faults()
TRACKER_FAULTS = Faults(jitter=0.025, missed=0.08, gaps=0.3, broken=0.15, flicker=0.003)


def film(
    actors: Sequence[Actor], viewpoint: Viewpoint, faults: Faults = NO_FAULTS, seed: int = 0, name: str = "staged"
) -> tuple[Scene, dict[int, int]]:
    """The scene, and for each track id the position of its actor. Actor n has the id n + 1 until its track breaks."""
    tracks, actor_of, next_id = [], {}, len(actors) + 1
    for number, actor in enumerate(actors):
        rng = np.random.default_rng([seed, number])
        first, last = (round(actor.waypoints[end][0] * viewpoint.fps) for end in (0, -1))
        frames = np.arange(first, last + 1)
        size = np.array(SIZES[actor.label]) * rng.normal(1, 0.04) * rng.normal(1, 0.02, 3)
        whole = _jittered(_project(actor, frames / viewpoint.fps, size, viewpoint), faults.jitter, rng)
        boxes = np.clip(whole, 0, [[viewpoint.width, viewpoint.height] * 2]).astype(np.float32)
        seen = ((boxes[:, 2:] - boxes[:, :2]) > np.maximum(0.3 * (whole[:, 2:] - whole[:, :2]), 1)).all(axis=1)

        for part, kept in enumerate(_tracked(np.flatnonzero(seen), faults, viewpoint.fps, rng)):
            if len(kept):
                id_, next_id = (next_id, next_id + 1) if part else (number + 1, next_id)
                tracks.append(Track(id_, actor.label, frames[kept], boxes[kept]))
                actor_of[id_] = number
    ordered = tuple(sorted(tracks, key=lambda track: int(track.id)))
    return Scene(name, viewpoint.width, viewpoint.height, viewpoint.fps, ordered), actor_of


def _project(
    actor: Actor, seconds: Float[np.ndarray, " frame"], size: Float[np.ndarray, " 3"], viewpoint: Viewpoint
) -> Float[np.ndarray, "frame 4"]:
    """The boxes around an upright block. They are empty while it is not wholly in front of the camera."""
    place, step = actor.at(seconds), actor.at(seconds + 0.1) - actor.at(seconds - 0.1)
    moves = abs(step) > 0.01
    facing = (
        np.interp(seconds, seconds[moves], np.unwrap(np.angle(step[moves])))
        if moves.any()
        else np.radians([actor.facing])
    )
    along, across, up = (_CORNERS * size[None]).T
    corners = place[:, None] + np.outer(np.exp(1j * facing), along + 1j * across)
    sin, cos = np.sin(np.radians(viewpoint.pitch)), np.cos(np.radians(viewpoint.pitch))
    up = up[None] + actor.lift
    depth = viewpoint.distance + corners.imag * cos - up * sin
    scale = viewpoint.width / 2 / np.tan(np.radians(viewpoint.field / 2)) / np.maximum(depth, 0.1)
    u, v = viewpoint.width / 2 + scale * corners.real, viewpoint.height / 2 - scale * (corners.imag * sin + up * cos)
    return np.stack([u.min(1), v.min(1), u.max(1), v.max(1)], axis=1) * (depth > 1).all(axis=1, keepdims=True)


def _jittered(
    boxes: Float[np.ndarray, "frame 4"], jitter: float, rng: np.random.Generator
) -> Float[np.ndarray, "frame 4"]:
    """Half the variance is new in each frame, and half drifts over five frames."""
    steps = np.arange(len(boxes))
    knots = np.arange(0, len(boxes) + 5, 5)
    drift = np.stack([np.interp(steps, knots, rng.normal(size=len(knots))) for _ in range(4)], axis=1)
    return boxes + jitter * np.tile(boxes[:, 2:] - boxes[:, :2], 2) * (drift + rng.normal(size=boxes.shape)) / np.sqrt(
        2
    )


def _tracked(seen: np.ndarray, faults: Faults, fps: float, rng: np.random.Generator) -> list[np.ndarray]:
    """The indices of the boxes that each of an object's ids gets."""
    seen = seen[rng.random(len(seen)) >= faults.missed]
    if rng.random() < faults.gaps:
        lost = int(rng.uniform(0.1, 0.8) * len(seen))
        seen = np.delete(seen, slice(lost, lost + round(rng.uniform(0.5, 1.5) * fps)))
    parts = np.split(seen, [int(rng.uniform(0.1, 0.9) * len(seen))]) if rng.random() < faults.broken else [seen]
    return parts + list(seen[rng.random(len(seen)) < faults.flicker, None])

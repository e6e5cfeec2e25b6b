"""Searches among all the tracks of a video: who comes near whom, and which tracks continue one another."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from viref_jax.relations.motion import IS_VEHICLE, Motion, shared
from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.ground import VX, VY, Ground, X, Y
from viref_jax.tracks.trajectories import TICKS_PER_SECOND, ticks

REACH = 14.0  # metres between footprints within which relations are stored
HEADWAY = 5.0  # seconds; two that move are in reach at this time's travel, and at twice REACH
LONGEST_HEADWAY = 70.0  # metres
ROAD_REACH = 40.0  # metres; the least for vehicles that move
NEIGHBOURS = 32  # in a crowd, an object is paired with only so many of the nearest at a time

_APART = 1e4  # metres: a coordinate of this size keeps different times and kinds apart in one tree
_BLOCK = 20_000  # points that are searched at once
_LONGEST_LOSS = 6.0  # seconds after which a tracker may find an object again under a new id


class Ends(NamedTuple):
    """Where each stretch of the video begins, or ends."""

    seconds: Float[np.ndarray, " stretch"]
    position: Complex[np.ndarray, " stretch"]
    velocity: Complex[np.ndarray, " stretch"]


def near_pairs(motion: Motion) -> Int[np.ndarray, "pair 2"]:
    """The pairs of stretches that come within reach of each other, each once. Positions are compared once a second."""
    chosen = _each_second(motion)
    stretch = np.searchsorted(motion.time.starts, chosen, side="right") - 1
    points, count = _points(motion, chosen), len(motion.time.starts)
    speed = np.minimum(motion.speed * (motion.moving > 0), 40)[chosen]
    half = (motion.length[chosen] + speed) / 2
    moves, headway = (
        speed > 0,
        np.clip(HEADWAY * speed, np.where(motion.is_vehicle[chosen], ROAD_REACH, 2 * REACH), LONGEST_HEADWAY),
    )

    tree, found = _tree(points), [np.zeros(0, np.int64)]
    for start in range(0, len(points), _BLOCK):
        block = slice(start, start + _BLOCK)
        farthest = headway[block].max() + 2 * half.max()
        distances, others = tree.query(points[block], k=NEIGHBOURS + 1, distance_upper_bound=farthest)
        exists = np.isfinite(distances)
        a, b = start + np.nonzero(exists)[0], others[exists]
        near = (a != b) & (
            distances[exists] - half[a] - half[b]
            < np.where(moves[a] & moves[b], np.maximum(headway[a], headway[b]), REACH)
        )
        a, b = stretch[a[near]], stretch[b[near]]
        found.append(np.unique(np.minimum(a, b) * count + np.maximum(a, b)))
    return np.stack(np.divmod(np.unique(np.concatenate(found)), count), axis=1)


def successors(motion: Motion) -> Int[np.ndarray, "pair 2"]:
    """Pairs of stretches that move, of which the first begins within HEADWAY after the second ends, or just before."""
    moves = np.flatnonzero(np.logical_or.reduceat(motion.moving > 0, motion.time.starts) & (motion.time.lengths > 5))
    if len(moves) < 2:
        return np.zeros((0, 2), np.int64)
    starts, ends = motion.time.starts[moves], (motion.time.starts + motion.time.lengths - 1)[moves]

    def points(ticks: Int[np.ndarray, " stretch"], delay: float) -> Float[np.ndarray, "stretch 3"]:
        position = motion.position[ticks]  # a second counts as 3 m
        return np.stack([position.real, position.imag, 3 * (motion.tick[ticks] / TICKS_PER_SECOND + delay)], axis=1)

    nearest = _tree(points(ends, 2)).query(points(starts, 0), k=list(range(1, min(8, len(moves)) + 1)))[1]
    pause = (motion.tick[starts, None] - motion.tick[ends[nearest]]) / TICKS_PER_SECOND
    later, place = np.nonzero((pause > -1.2) & (pause < HEADWAY))
    return np.stack([moves[later], moves[nearest[later, place]]], axis=1)


def nearest_of_its_kind(motion: Motion) -> Float[np.ndarray, " tick"]:
    """Metres to the nearest other vehicle for a vehicle, and else to the nearest other person or animal; at most 50."""
    everyone = motion if motion.time is motion.ground.stretches else Motion(motion.ground, motion.ground.stretches)
    chosen = _each_second(everyone)
    chosen = chosen[everyone.ground.kinds[everyone.track[chosen]] != CLASSES.index("object")]
    if len(chosen) < 2:
        return np.full(len(motion.track), 50, np.float32)
    asked = _each_second(motion)
    tree = _tree(np.c_[_points(everyone, chosen), everyone.is_vehicle[chosen] * _APART])
    distances, found = tree.query(np.c_[_points(motion, asked), motion.is_vehicle[asked] * _APART], k=2)
    itself = everyone.track[chosen[found[:, 0]]] == motion.track[asked]
    nearest = np.minimum(np.where(itself, distances[:, 1], distances[:, 0]), 50).astype(np.float32)
    return nearest[np.searchsorted(asked, motion.time.index, side="right") - 1]


@shared
def is_handed_over(motion: Motion, sign: int) -> Bool[np.ndarray, " tick"]:
    """Whether another stretch takes up where this one ends (1), or led up to where it begins (-1).

    Then the tracker lost the object or changed its id, and the object did not come or go.
    """
    ground, everyone = motion.ground, motion.ground.stretches
    own = _ends(ground, motion.time.track, motion.first_tick + (motion.time.lengths - 1) * (sign > 0))
    other = _ends(ground, everyone.track, everyone.first_tick + (everyone.lengths - 1) * (sign < 0))
    lasting = np.flatnonzero(everyone.lengths >= 3)

    # The few nearest in place and time, where a second counts as a metre and a half.
    def points(ends: Ends, delay: float) -> Float[np.ndarray, "stretch 3"]:
        position = ends.position + ends.velocity * delay
        return np.stack([position.real, position.imag, 1.5 * (ends.seconds + delay)], axis=1)

    if not len(lasting):
        return np.zeros(len(motion.track), bool)
    nearest = list(range(1, min(8, len(lasting)) + 1))
    found = lasting[_tree(points(other, 0)[lasting]).query(points(own, sign), k=nearest)[1]]
    elapsed = other.seconds[found] - own.seconds[:, None]
    expected = own.position[:, None] + (own.velocity[:, None] + other.velocity[found]) / 2 * elapsed
    is_vehicle = IS_VEHICLE[ground.kinds]
    allowed = (1.5 + 1.5 * is_vehicle[motion.time.track] + 0.2 * abs(own.velocity))[:, None] + 0.3 * abs(elapsed)
    fits = (sign * elapsed > -1) & (sign * elapsed < _LONGEST_LOSS) & (abs(other.position[found] - expected) < allowed)
    fits &= is_vehicle[everyone.track[found]] == is_vehicle[motion.time.track][:, None]
    fits &= (everyone.track[found] != motion.tracks) | (everyone.first_tick[found] != motion.first_tick[:, None])
    return motion.time.spread(fits.any(axis=1))


def _ends(ground: Ground, tracks: Int[np.ndarray, " stretch"], tick: Int[np.ndarray, " stretch"]) -> Ends:
    rows = ground.rows[ground.trajectories.offsets[tracks] + tick - ticks(ground.trajectories.spans[tracks, 0])]
    return Ends(tick / TICKS_PER_SECOND, rows[:, X] + 1j * rows[:, Y], rows[:, VX] + 1j * rows[:, VY])


def _each_second(motion: Motion) -> Int[np.ndarray, " point"]:
    """The first tick of each stretch in each second of the video."""
    return np.flatnonzero((motion.tick % TICKS_PER_SECOND == 0) | (motion.time.step == 0))


def _points(motion: Motion, chosen: Int[np.ndarray, " point"]) -> Float[np.ndarray, "point 3"]:
    position = motion.position[chosen]
    return np.stack([position.real, position.imag, motion.tick[chosen] // TICKS_PER_SECOND * _APART], axis=1)


def _tree(points: Float[np.ndarray, "point axis"]) -> Any:
    from scipy.spatial import KDTree  # slow to import, and searching an index does not need it

    return KDTree(points, balanced_tree=False)

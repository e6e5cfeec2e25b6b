"""Tells from boxes alone that the camera moves, where there is no video to show it.

Boxes that drift together, or spread from a vanishing point, prove nothing: one-way traffic past a fixed camera does
both. What counts is what objects do not do by themselves. Points and velocities are complex numbers, x + iy.
"""

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.segments import Segments, stretches_of, window_sums
from viref_jax.tracks.trajectories import HEIGHT, TICKS_PER_SECOND, WIDTH, Trajectories, X, Y

_FEWEST_BOXES = 3
_SPREAD = 0.2  # of the picture's longer side; boxes closer together may be one party
_SMALLEST_CHANGE = 0.0015  # likewise
_ALIKE = 0.7  # how far a box's change of velocity may be from the mean, as a share of that
_SIZE_RATIO = 1.8  # between two people or two cars, of which the nearer would cross the picture faster
_REACH = 10 * TICKS_PER_SECOND  # for which a sign of motion holds, before and after
_OF_ONE_SIZE = [CLASSES.index("person"), CLASSES.index("car")]


class _Boxes:
    """The boxes of one video, with sums over those of each tick."""

    def __init__(self, trajectories: Trajectories) -> None:
        video, self.time = trajectories.videos[0], stretches_of(trajectories)
        rows = trajectories.rows[self.time.rows_in(trajectories)] / max(video.width, video.height)
        self.place, self.height = rows[:, X] + 1j * rows[:, Y], rows[:, HEIGHT]
        self.size = np.sqrt(rows[:, WIDTH] * self.height)
        self.label = trajectories.labels[self.time.spread(self.time.track)]
        self.clock, self.tick = np.unique(self.time.tick, return_inverse=True)

    def steps(self, seconds: float) -> tuple[Complex[np.ndarray, " box"], Complex[np.ndarray, " box"], np.ndarray]:
        """How far each box came and how far it goes on in so long, and whether it is seen for all of that."""
        before, after = self.time.later(-seconds), self.time.later(seconds)
        is_seen = after - before == 2 * round(seconds * TICKS_PER_SECOND)
        return self.place - self.place[before], self.place[after] - self.place, is_seen

    def mean(self, values: np.ndarray, among: Bool[np.ndarray, " box"]) -> np.ndarray:
        if np.iscomplexobj(values):
            return self.mean(values.real, among) + 1j * self.mean(values.imag, among)
        return np.bincount(self.tick, values * among) / np.maximum(self.count(among), 1)

    def count(self, among: Bool[np.ndarray, " box"]) -> Float[np.ndarray, " tick"]:
        return np.bincount(self.tick, among)

    def span(self, values: Float[np.ndarray, " box"], among: Bool[np.ndarray, " box"]) -> Float[np.ndarray, " tick"]:
        low, high = np.full(len(self.clock), np.inf), np.full(len(self.clock), -np.inf)
        np.minimum.at(low, self.tick[among], values[among].astype(np.float64))
        np.maximum.at(high, self.tick[among], values[among].astype(np.float64))
        return high - low

    def shared(
        self, vectors: Complex[np.ndarray, " box"], among: Bool[np.ndarray, " box"], tolerance: float
    ) -> Complex[np.ndarray, " tick"]:
        """The vector that nearly all boxes have, far apart as they are; 0 where there is none."""
        mean = self.mean(vectors, among)
        agrees = among & (abs(vectors - mean[self.tick]) < tolerance * abs(mean[self.tick]))
        is_enough = self.count(agrees) >= np.maximum(0.75 * self.count(among), _FEWEST_BOXES)
        spread = np.maximum(self.span(self.place.real, agrees), self.span(self.place.imag, agrees))
        return mean * (is_enough & (spread > _SPREAD))


def travel_in_boxes(trajectories: Trajectories) -> Bool[np.ndarray, " tick"]:
    """For each tick from the start of one video, whether the boxes show that the camera moves."""
    if len(trajectories.ids) < _FEWEST_BOXES or not len(trajectories.rows):
        return np.zeros(1, bool)
    boxes = _Boxes(trajectories)
    if boxes.count(np.ones(len(boxes.tick), bool)).max(initial=0) < _FEWEST_BOXES:
        return np.zeros(1, bool)
    signs = np.concatenate([_jolts(boxes), _swerves(boxes), _even_drift(boxes)])
    if not len(signs):
        return np.zeros(1, bool)

    length = boxes.clock[-1] + 1
    index = np.arange(length)
    near = np.maximum(index - _REACH, 0), np.minimum(index + _REACH, length - 1)
    travelling = window_sums(np.bincount(signs, minlength=length), *near) > 0
    travelling[boxes.clock[_most_stay(boxes)]] = False  # as under a pole that sways in the wind
    first, last = Segments(np.array([length])).runs(travelling, 2 * TICKS_PER_SECOND)
    has_sign = np.searchsorted(np.sort(signs), last, side="right") > np.searchsorted(np.sort(signs), first)
    return Segments(np.array([length])).fill(first, last, 1.0 * has_sign) > 0


def _jolts(boxes: _Boxes) -> Int[np.ndarray, " sign"]:
    """The ticks at which all boxes jump up or down together, as on a bumpy road or in a hand."""
    came, goes, is_seen = boxes.steps(0.2)
    return _back_and_forth(boxes, came, goes, is_seen, boxes.shared(1j * (goes - came).imag, is_seen, _ALIKE), 3)


def _swerves(boxes: _Boxes) -> Int[np.ndarray, " sign"]:
    """The ticks at which all boxes change course together, as when the camera begins or ends a turn."""
    came, goes, is_seen = boxes.steps(0.8)
    change = boxes.shared(goes - came, is_seen, _ALIKE)
    return _back_and_forth(boxes, came, goes, is_seen, change * (abs(change) > 5 * _SMALLEST_CHANGE), 2)


def _back_and_forth(
    boxes: _Boxes,
    came: Complex[np.ndarray, " box"],
    goes: Complex[np.ndarray, " box"],
    is_seen: Bool[np.ndarray, " box"],
    change: Complex[np.ndarray, " tick"],
    fewest: int,
) -> Int[np.ndarray, " sign"]:
    """The ticks at which a shared change of velocity undoes the one before, where so many do within the reach."""
    # A queue speeds up or brakes as one, and a dropped frame looks the same.
    before, after = (step * change[boxes.tick].conj() for step in (came, goes))
    own = (goes - came) * (came + goes).conj()
    in_line = is_seen & (abs(own.imag) <= 0.3 * abs(own.real))
    slack = 0.2 * abs(change[boxes.tick]) ** 2
    speeds_up, brakes = in_line & (before.real > -slack), in_line & (after.real < slack)
    is_queue = np.maximum(boxes.count(speeds_up), boxes.count(brakes)) == boxes.count(is_seen)
    found = (abs(change) > _SMALLEST_CHANGE) & ~is_queue
    times, change = boxes.clock[found], change[found]
    reversals = times[1:][((change[1:] * change[:-1].conj()).real < 0) & (np.diff(times) <= _REACH)]
    company = np.searchsorted(reversals, reversals + _REACH, "right") - np.searchsorted(reversals, reversals - _REACH)
    return reversals[company >= fewest]


def _even_drift(boxes: _Boxes) -> Int[np.ndarray, " sign"]:
    """The ticks at which near and far objects cross the picture at one speed, as in a pan."""
    came, goes, is_seen = boxes.steps(1.0)
    drift = boxes.shared(came + goes, is_seen, 0.1)
    ratios = [boxes.span(np.log(boxes.height + 1e-6), is_seen & (boxes.label == label)) for label in _OF_ONE_SIZE]
    is_even = (abs(drift) > 0.5 * boxes.mean(boxes.size, is_seen)) & (np.max(ratios, axis=0) > np.log(_SIZE_RATIO))
    times = boxes.clock[is_even & (boxes.count(is_seen) > _FEWEST_BOXES)]
    return times[np.isin(times + TICKS_PER_SECOND, times)]


def _most_stay(boxes: _Boxes) -> Bool[np.ndarray, " tick"]:
    came, goes, _ = boxes.steps(2.0)
    lasts = boxes.time.spread(boxes.time.lengths) > 2 * TICKS_PER_SECOND
    stays = lasts & (np.maximum(abs(came), abs(goes)) < 0.15 * boxes.size)
    return boxes.count(stays) >= np.maximum(boxes.count(lasts) / 2, 2)

"""Joins tracklets across the times that their object was hidden or missed, by place, motion and colour."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from viref_jax.tracks.segments import Segments
from viref_jax.tracks.tracking.colours import colour_cost
from viref_jax.tracks.tracking.detections import TWO_WHEELER, VEHICLE, family_mismatch
from viref_jax.tracks.tracking.steady import SteadyView
from viref_jax.tracks.tracking.tracklets import ACCELERATION, JITTER, Ends, Tracklet, shape_cost, surprise

LONGEST_GAP = 8.0  # seconds for which a moving object may be hidden
# The longest gap in seconds, and the highest cost in nats. Sure joins come first, and inform the later ones.
_ROUNDS = ((0.8, 3.0), (1.5, 6.0), (3.0, 9.0), (LONGEST_GAP, 12.0), (LONGEST_GAP, 14.0))
_DOUBT_WEIGHT, _CONFIDENCE_WEIGHT = 2.0, 10.0
_PARKED_SECONDS = 600.0  # for which a vehicle that stands still may be hidden
_PAIRS_AT_ONCE = 20_000


def join(tracklets: Sequence[Tracklet], view: SteadyView) -> list[Tracklet]:
    joined = list(tracklets)
    for longest, highest in _ROUNDS:
        joined.sort(key=lambda one: one.seconds[0])
        joined = _round(joined, view, longest, highest) if joined else joined
    return joined


def _round(tracklets: list[Tracklet], view: SteadyView, longest: float, highest: float) -> list[Tracklet]:
    evidence = _Evidence(tracklets, view)
    starts, ends = evidence.starts.seconds, evidence.ends.seconds
    waits = np.where(evidence.parked & (longest == LONGEST_GAP), _PARKED_SECONDS, longest)
    low, high = (np.searchsorted(starts, ends + wait, "right") for wait in (0, waits))
    candidates = []
    for block in np.array_split(np.arange(len(low)), (high - low).sum() // _PAIRS_AT_ONCE + 1):
        tried = Segments((high - low)[block])
        earlier, later = tried.spread(block), tried.spread(low[block]) + tried.step
        near = evidence.within_reach(earlier, later)
        earlier, later = earlier[near], later[near]
        costs = evidence.costs(earlier, later)
        candidates.append([column[costs < highest] for column in (earlier, later, costs - highest)])
    successor = _assign(len(tracklets), *map(np.concatenate, zip(*candidates, strict=True)))

    chains = [[head] for head in sorted(set(range(len(tracklets))) - set(successor.values()))]
    for chain in chains:
        while chain[-1] in successor:
            chain.append(successor[chain[-1]])
    return [reduce(Tracklet.then, (tracklets[member] for member in chain)) for chain in chains]


def _assign(
    count: int, earlier: Int[np.ndarray, " pair"], later: Int[np.ndarray, " pair"], costs: Float[np.ndarray, " pair"]
) -> dict[int, int]:
    """The links of least total cost. Each tracklet may also have no successor, which costs 0."""
    alone = np.arange(count)
    weights = np.append(costs, np.zeros(count)) - 1  # a weight of 0 would mean that there is no edge
    graph = coo_array((weights, (np.append(earlier, alone), np.append(later, count + alone))), (count, 2 * count))
    rows, columns = min_weight_full_bipartite_matching(graph.tocsr())
    return dict(zip(rows[columns < count].tolist(), columns[columns < count].tolist(), strict=True))


class _Evidence:
    """The tracklets' ends and looks, as arrays."""

    def __init__(self, tracklets: Sequence[Tracklet], view: SteadyView) -> None:
        self.starts, self.ends = Ends.of([one.start for one in tracklets]), Ends.of([one.end for one in tracklets])
        self.family = np.array([one.family for one in tracklets])
        self.shot = np.array([one.shot for one in tracklets])
        colours = np.array([one.colours for one in tracklets])
        self.clarity = colours.sum(axis=1)
        self.colours = colours / np.maximum(self.clarity, 1e-6)[:, None]
        self.confidence = np.array([one.confidence.mean() for one in tracklets])
        self.support = np.array([(one.confidence**8).sum() for one in tracklets])  # sure boxes, in effect
        at_rest = (self.ends.speed < 0.2) & (self.ends.velocity_variance < 0.1)
        self.parked = np.isin(self.family, [VEHICLE, TWO_WHEELER]) & at_rest
        self.leaves = self.ends.crosses_edge(view.bounds(self.ends.frame), 1)
        self.enters = self.starts.crosses_edge(view.bounds(self.starts.frame), -1)

    def within_reach(
        self, earlier: Int[np.ndarray, " pair"], later: Int[np.ndarray, " pair"]
    ) -> Bool[np.ndarray, " pair"]:
        """A cheap test, which most pairs fail."""
        end, start = self.ends.take(earlier), self.starts.take(later)
        gap = start.seconds - end.seconds
        reach = np.where(gap > LONGEST_GAP, 1, 2 + gap * (2 + np.maximum(end.speed, start.speed)))
        return np.hypot(*(start.centre - end.centre).T) < reach * end.size

    def costs(self, earlier: Int[np.ndarray, " pair"], later: Int[np.ndarray, " pair"]) -> Float[np.ndarray, " pair"]:
        end, start = self.ends.take(earlier), self.starts.take(later)
        gap, area = start.seconds - end.seconds, end.size * start.size
        unsure = end.velocity_variance + start.velocity_variance
        # An object that keeps its acceleration covers the gap at the mean of the two velocities.
        shift = start.centre - end.centre
        miss = ((shift - gap[:, None] * (end.velocity + start.velocity) / 2) ** 2).sum(axis=1) / area
        spread = 3 * JITTER**2 + gap**2 * unsure / 4 + ACCELERATION**2 * gap**3 / 12
        turn = ((start.velocity - end.velocity) ** 2).sum(axis=1) / area
        turn_spread = unsure + ACCELERATION**2 * (gap + 0.5)
        motion = surprise(miss, spread) + surprise(turn, turn_spread) + np.log(spread / JITTER**2 / 3)
        motion += shape_cost(end.sides, start.sides, gap) + np.log1p(turn_spread) / 2
        motion = np.where(gap > LONGEST_GAP, np.inf, motion)

        seen = np.minimum(self.clarity[earlier], self.clarity[later])
        colour = seen / (seen + 1) * colour_cost(self.colours[earlier], self.colours[later])
        # What leaves the picture has gone, and what comes in next is most often something else.
        edge = (self.leaves[earlier].astype(float) + self.enters[later]) * np.minimum(4 * gap, 8)
        # A flicker is no evidence that an object was there, so the less there is of a tracklet, the less it bridges.
        doubt = np.log1p(gap / (np.minimum(self.support[earlier], self.support[later]) + 0.05))
        mismatch = abs(self.confidence[earlier] - self.confidence[later])
        costs = motion + colour + edge + _DOUBT_WEIGHT * doubt + _CONFIDENCE_WEIGHT * mismatch

        # A parked vehicle is known mainly by its place, as the light changes and people stand before it.
        stayed = surprise((shift**2).sum(axis=1) / area, JITTER**2) + shape_cost(end.sides, start.sides, 0 * gap)
        stayed += 2 + np.log1p(gap) / 2 + doubt + np.maximum(colour, 0) / 2
        costs = np.where(self.parked[earlier], np.minimum(costs, stayed), costs)
        costs += family_mismatch(self.family[earlier], self.family[later])
        return np.where(self.shot[earlier] == self.shot[later], costs, np.inf)

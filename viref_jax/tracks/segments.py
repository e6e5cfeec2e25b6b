"""Many time series laid end to end in one array, with shifts and windows that stay within each."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from viref_jax.tracks.trajectories import SEEN, TICKS_PER_SECOND, Trajectories, ticks

_BRIDGED_TICKS = 2 * TICKS_PER_SECOND  # a gap up to this long counts as staying in view
_MOST_CACHED_TICKS = 500_000  # longer series are shifted anew each time, to save memory


class Segments:
    """The layout of series of the given lengths, one value a tick."""

    def __init__(self, lengths: Int[np.ndarray, " segment"]) -> None:
        self.lengths = lengths
        self.starts = lengths.cumsum() - lengths
        self._shifted: dict[int, Int[np.ndarray, " tick"]] = {}

    @cached_property
    def index(self) -> Int[np.ndarray, " tick"]:
        return np.arange(self.lengths.sum())

    @cached_property
    def first(self) -> Int[np.ndarray, " tick"]:
        """For each tick, the index of its segment's first."""
        return self.spread(self.starts)

    @cached_property
    def last(self) -> Int[np.ndarray, " tick"]:
        return self.spread(self.starts + self.lengths - 1)

    @cached_property
    def step(self) -> Int[np.ndarray, " tick"]:
        """Ticks since the segment began."""
        return self.index - self.first

    def ranges(self, firsts: Int[np.ndarray, " segment"]) -> Int[np.ndarray, " tick"]:
        """In each segment, the numbers that count up from its first."""
        return self.spread(firsts - self.starts) + self.index

    def spread(self, values: Shaped[np.ndarray, " segment"]) -> Shaped[np.ndarray, " tick"]:
        return values.repeat(self.lengths)

    def clamp(self, index: Int[np.ndarray, " tick"]) -> Int[np.ndarray, " tick"]:
        return np.minimum(np.maximum(index, self.first), self.last)

    def later(self, seconds: float) -> Int[np.ndarray, " tick"]:
        """The index of the tick so much later (earlier if negative), or of the segment's end."""
        steps = round(seconds * TICKS_PER_SECOND)
        if len(self.index) > _MOST_CACHED_TICKS:
            return self.clamp(self.index + steps)
        if steps not in self._shifted:
            self._shifted[steps] = self.clamp(self.index + steps)
        return self._shifted[steps]

    def mean(self, values: Shaped[np.ndarray, " tick"], start: float, end: float) -> Float[np.ndarray, " tick"]:
        """The mean from `start` to `end` seconds after each tick."""
        low, high = self.later(start), self.later(end)
        return (window_sums(values, low, high) / (high - low + 1)).astype(np.float32)

    def means(self, values: Shaped[np.ndarray, " tick"]) -> Float[np.ndarray, " segment"]:
        return np.add.reduceat(values, self.starts, dtype=np.float64) / self.lengths

    def nearest(self, valid: Bool[np.ndarray, " tick"]) -> Int[np.ndarray, " tick"]:
        """The index of the segment's last valid tick so far, else of its next one, else of the tick itself."""
        before = np.maximum.accumulate(np.where(valid, self.index, -1))
        after = np.minimum.accumulate(np.where(valid, self.index, len(valid))[::-1])[::-1]
        return np.where(before >= self.first, before, np.where(after <= self.last, after, self.index))

    def runs(
        self, holds: Bool[np.ndarray, " tick"], bridged: int = 0
    ) -> tuple[Int[np.ndarray, " run"], Int[np.ndarray, " run"]]:
        """The first and last index of each run of True, across breaks of at most `bridged` ticks."""
        linked = np.zeros(len(holds) + 1, bool)  # whether a tick and the one before it are in one unbroken run
        linked[1:-1] = holds[1:] & holds[:-1]
        linked[self.starts] = False
        first, last = (holds > linked[:-1]).nonzero()[0], (holds > linked[1:]).nonzero()[0]
        if not bridged or len(first) < 2:
            return first, last
        is_break = np.ones(len(first) + 1, bool)
        is_break[1:-1] = (first[1:] - last[:-1] > bridged + 1) | (last[:-1] < self.first[first[1:]])
        return first[is_break[:-1]], last[is_break[1:]]

    def fill(
        self, first: Int[np.ndarray, " run"], last: Int[np.ndarray, " run"], values: Float[np.ndarray, " run"]
    ) -> Float[np.ndarray, " tick"]:
        """Each run's value at its ticks, and 0 outside the runs."""
        filled, runs = np.zeros(self.lengths.sum(), np.float32), Segments(last - first + 1)
        filled[runs.ranges(first)] = runs.spread(values)
        return filled


class Stretches(Segments):
    """The spans in which tracks are in view, in order of track and time. Long absences take no room here."""

    def __init__(
        self,
        track: Int[np.ndarray, " segment"],
        tick: Int[np.ndarray, " segment"],
        lengths: Int[np.ndarray, " segment"],
    ) -> None:
        super().__init__(lengths)
        self.track = track
        self.first_tick = tick  # on the video's clock

    @cached_property
    def tick(self) -> Int[np.ndarray, " tick"]:
        return self.spread(self.first_tick) + self.step

    def rows_in(self, trajectories: Trajectories) -> Int[np.ndarray, " tick"]:
        """Each tick's position in `trajectories.rows`."""
        skipped = self.first_tick - ticks(trajectories.spans[self.track, 0])
        return self.spread(trajectories.offsets[self.track] + skipped) + self.step

    def in_parts(self, most: int) -> Iterator[tuple["Stretches", slice]]:
        """Whole tracks of about `most` ticks in all, each part with the place of its ticks among these."""
        part = self.starts[np.searchsorted(self.track, self.track)] // most
        for chosen in np.split(np.arange(len(part)), np.flatnonzero(np.diff(part)) + 1):
            yield self.take(chosen), slice(self.starts[chosen[0]], self.starts[chosen[-1]] + self.lengths[chosen[-1]])

    def take(self, chosen: Shaped[np.ndarray, " n"]) -> "Stretches":
        return Stretches(self.track[chosen], self.first_tick[chosen], self.lengths[chosen])


def stretches_of(trajectories: Trajectories) -> Stretches:
    seen = np.flatnonzero(trajectories.rows[:, SEEN])
    track = np.searchsorted(trajectories.offsets, seen, side="right") - 1
    begins = np.flatnonzero((np.diff(seen, prepend=0) > _BRIDGED_TICKS + 1) | (np.diff(track, prepend=-1) > 0))
    first, last, track = seen[begins], seen[np.roll(begins, -1) - 1], track[begins]
    return Stretches(track, ticks(trajectories.spans[track, 0]) + first - trajectories.offsets[track], last - first + 1)


def window_sums(
    values: Shaped[np.ndarray, " tick"], low: Int[np.ndarray, " n"], high: Int[np.ndarray, " n"]
) -> Float[np.ndarray, " n"]:
    """The sums from index `low` to `high`, both included."""
    totals = np.zeros(len(values) + 1)
    np.cumsum(values, dtype=np.float64, out=totals[1:])
    return totals[1:][high] - totals[low]

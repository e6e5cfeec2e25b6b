"""Which pairs there are, and at which moments a model reads each one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.errors import InputError
from viref_jax.tracks.scene import sample_period
from viref_jax.tracks.trajectories import HEIGHT, SEEN, VX, VY, WIDTH, Trajectories, X, Y

Pairs = Int[np.ndarray, "pair 2"]  # track numbers: main, context

AUTHORS_LENGTH = 42
_SHORTEST_WINDOW = 2.0  # seconds
_MOVING = 0.2  # body sizes a second
_FARTHER = 4.0  # body sizes; stretches this much farther apart than a pair's closest approach get no window
_PROBES_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Sampling:
    """The rule by which pairs are read.

    "span" is the paper's: once a second from the first to enter until the last to leave. "authors" is their code's,
    which starts with the main object and pads with zeros to 42 samples. "once" takes one sample, for streams
    that do not change over time. "window" cuts the time that both are in view into stretches of at most `stretch`
    seconds, and takes `samples` moments within `seconds` around the closest approach of each.
    """

    rule: str = "span"
    seconds: float = 8.0
    samples: int = 8
    stretch: float = 30.0


class Windows(NamedTuple):
    """Evenly spaced moments of pairs. Every pair has at least one window, and its windows are consecutive."""

    pair: Int[np.ndarray, " window"]  # position among the pairs that were cut
    tracks: Int[np.ndarray, "window 2"]
    start: Float[np.ndarray, " window"]  # seconds
    end: Float[np.ndarray, " window"]
    samples: Int[np.ndarray, " window"]
    distance: Float[np.ndarray, " window"]  # at the closest approach, in body sizes; 0 unless the rule is "window"

    def take(self, which: Any) -> "Windows":
        return Windows(*(column[which] for column in self))

    def times(self, width: int) -> Float[np.ndarray, "window width"]:
        """The moments of the samples; the last is repeated to fill `width`."""
        steps = np.maximum(self.samples - 1, 1)[:, None]
        return self.start[:, None] + (self.end - self.start)[:, None] * np.minimum(np.arange(width), steps) / steps

    def firsts(self) -> Int[np.ndarray, " pair"]:
        """Where each pair's windows begin."""
        return np.flatnonzero(np.diff(self.pair, prepend=-1))

    def closest(self) -> "Windows":
        """One window per pair: that of its closest approach."""
        return self.take(np.lexsort((self.distance, self.pair))[self.firsts()])


def overlapping_pairs(trajectories: Trajectories, video: int) -> Pairs:
    """The ordered pairs whose spans overlap, found by a sweep in time linear in their number."""
    tracks = np.array(trajectories.tracks_of(video), np.int64)
    tracks = tracks[np.argsort(trajectories.spans[tracks, 0], kind="stable")]
    starts, ends = trajectories.spans[tracks].T
    earlier, step = _spread(np.searchsorted(starts, ends, side="right") - np.arange(len(tracks)) - 1)
    pairs = np.stack([tracks[earlier], tracks[earlier + step + 1]], axis=1)
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    return pairs[np.lexsort(pairs.T[::-1])]


def cut(trajectories: Trajectories, pairs: Pairs, sampling: Sampling) -> Windows:
    if sampling.rule == "window":
        return _close_approaches(trajectories, pairs, sampling)
    if sampling.rule not in ("span", "authors", "once"):
        raise InputError(f"sampling.rule is {sampling.rule!r}; choose from span, window, once, authors")
    period = np.array([sample_period(video.fps) for video in trajectories.videos])[trajectories.video[pairs[:, 0]]]
    spans = trajectories.spans[pairs]
    enters = spans[:, 0, 0] if sampling.rule == "authors" else spans[..., 0].min(axis=1)
    last = np.floor(spans[..., 1].max(axis=1) / period + 1e-6)
    first = np.minimum(np.ceil(enters / period - 1e-6), last)
    samples = np.ones_like(last) if sampling.rule == "once" else last - first + 1
    count = len(pairs)
    return Windows(np.arange(count), pairs, first * period, last * period, samples.astype(np.int64), np.zeros(count))


def _close_approaches(trajectories: Trajectories, pairs: Pairs, sampling: Sampling) -> Windows:
    # A pair and its reverse have the same windows.
    codes, which = np.unique(np.sort(pairs, axis=1) @ [len(trajectories.ids), 1], return_inverse=True)
    couples = np.stack(np.divmod(codes, len(trajectories.ids)), axis=1)
    # Both are in view from `begin` to `finish`; for two that never are, this is the gap between them.
    begin, finish = np.sort(
        [trajectories.spans[couples, 0].max(axis=1), trajectories.spans[couples, 1].min(axis=1)], axis=0
    )

    stretches = np.maximum(np.ceil((finish - begin) / sampling.stretch), 1).astype(np.int64)
    couple, number = _spread(stretches)
    length = ((finish - begin) / stretches)[couple]
    moment, distance, moving = np.empty((3, len(couple)))
    chunk = max(_PROBES_AT_ONCE // int(sampling.stretch + 2), 1)
    for part in (slice(first, first + chunk) for first in range(0, len(couple), chunk)):
        starts = begin[couple[part]] + number[part] * length[part]
        moment[part], distance[part], moving[part] = _nearest(trajectories, couples[couple[part]], starts, length[part])

    # Keep only the first of consecutive stretches in which nothing moves.
    fresh = (moving > 0) | (np.roll(moving, 1) > 0) | (number == 0)
    least = np.minimum.reduceat(np.where(fresh, distance, np.inf), np.flatnonzero(number == 0))
    kept = np.flatnonzero(fresh & (distance <= least[couple] + _FARTHER))

    counts = np.bincount(couple[kept], minlength=len(couples))
    pair, step = _spread(counts[which])
    kept = kept[(np.cumsum(counts) - counts)[which][pair] + step]
    begin, finish = begin[couple[kept]], finish[couple[kept]]
    half = np.clip(finish - begin, _SHORTEST_WINDOW, sampling.seconds) / 2
    middle = (begin + finish) / 2
    centre = np.clip(moment[kept], np.minimum(begin + half, middle), np.maximum(finish - half, middle))
    return Windows(
        pair, pairs[pair], centre - half, centre + half, np.full(len(pair), sampling.samples), distance[kept]
    )


def _nearest(
    trajectories: Trajectories, pairs: Pairs, start: Float[np.ndarray, " pair"], length: Float[np.ndarray, " pair"]
) -> tuple[Float[np.ndarray, " pair"], Float[np.ndarray, " pair"], Bool[np.ndarray, " pair"]]:
    """Probes each stretch once a second for its closest approach: when, how close, and whether either one moves."""
    probes = length.astype(np.int64) + 1
    pair, step = _spread(probes)
    firsts = np.cumsum(probes) - probes
    from_middle = step - (probes[pair] - 1) / 2
    times = (start + length / 2)[pair] + from_middle
    a, b = trajectories.at(pairs[pair, 0], times).T, trajectories.at(pairs[pair, 1], times).T
    size_a, size_b = np.sqrt(a[WIDTH] * a[HEIGHT]), np.sqrt(b[WIDTH] * b[HEIGHT])
    distance = 2 * np.sqrt((a[X] - b[X]) ** 2 + (a[Y] - b[Y]) ** 2) / (size_a + size_b)
    distance += 100 * (1 - a[SEEN] * b[SEEN])  # penalise moments at which either is unseen
    moving = moves(a) | moves(b)
    # Among equally close moments, prefer one with motion, and then the middle one.
    cost = distance + ~moving + 0.02 * abs(from_middle)
    lowest = np.flatnonzero(cost == np.minimum.reduceat(cost, firsts)[pair])
    best = lowest[np.diff(pair[lowest], prepend=-1) > 0]
    return times[best], distance[best], np.maximum.reduceat(moving, firsts)


def moves(columns: Float[np.ndarray, "7 tick"]) -> Bool[np.ndarray, " tick"]:
    """Whether an object moves, from the transposed rows of its trajectory."""
    return columns[VX] ** 2 + columns[VY] ** 2 > _MOVING**2 * columns[WIDTH] * columns[HEIGHT]


def _spread(counts: Int[np.ndarray, " group"]) -> tuple[Int[np.ndarray, " member"], Int[np.ndarray, " member"]]:
    """For groups of these sizes, each member's group and its position in it."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]

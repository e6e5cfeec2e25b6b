"""Joins, unions and differences of time intervals that belong to keys, in time linear in the size of the result."""

from typing import Literal

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from viref_jax.errors import InputError

MAX_COMBINATIONS = 5_000_000

Keys = Int[np.ndarray, "_ _"]  # one row of track numbers for each interval
Spans = Float[np.ndarray, "_ 2"]  # start and end in seconds; may be infinite
Rows = Int[np.ndarray, " _"]

_TRIED = 4  # pairs for each interval, up to which a join tries all pairs that share their first key
_LOW_BITS = (1 << 32) - 1
_STRIDE = 1 << 31  # milliseconds between two keys on the common time line; longer than any video


class TooManyCombinations(InputError):
    """A join would pass `MAX_COMBINATIONS`."""


def table(*columns: Shaped[np.ndarray, " row"]) -> Shaped[np.ndarray, "row column"]:
    """Stored column by column, since NumPy is ten times as slow along a short axis that is contiguous."""
    return np.array(columns).T


def take(values: Shaped[np.ndarray, "row ..."], rows: Rows) -> Shaped[np.ndarray, "_ ..."]:
    """`values[rows]`, stored as a `table` is."""
    return values.T.take(rows, axis=-1).T


def rows_of(chosen: Rows | Bool[np.ndarray, " row"]) -> Rows:
    return chosen.nonzero()[0] if chosen.dtype == bool else chosen


def number_rows(keys: Keys) -> Rows:
    """Equal rows, and only those, get equal numbers, from 0 to below 2**31."""
    numbers = np.zeros(len(keys), np.int64)
    for column in keys.T:
        numbers = numbers * (int(column.max(initial=0)) + 2) + column + 1
        if numbers.max(initial=0) >= _STRIDE:
            numbers = np.unique(numbers, return_inverse=True)[1]
    return numbers


def overlapping(keys: Keys, spans: Spans, other_keys: Keys, other_spans: Spans) -> tuple[Rows, Rows]:
    """Every pair of an interval and another that have the same key and share an instant, in rising order."""
    numbers = number_rows(np.concatenate([keys, other_keys]))
    ours, theirs = _on_one_line(numbers[: len(keys)], spans), _on_one_line(numbers[len(keys) :], other_spans)
    # Sorting is the cost of a sweep, and most joins are on tracks, which have few intervals each.
    bins = np.concatenate([keys[:, :1], other_keys[:, :1]]).sum(axis=1) + 1
    own, others = bins[: len(keys)], bins[len(keys) :]
    sizes = np.bincount(others, minlength=bins.max(initial=0) + 1)
    if (counts := sizes[own]).sum() <= min(_TRIED * len(bins), MAX_COMBINATIONS):
        rows, steps = expand(counts)
        picks = _in_order(others)[(np.cumsum(sizes) - sizes)[own][rows] + steps]
        kept = rows_of((ours[:, 0][rows] <= theirs[:, 1][picks]) & (theirs[:, 0][picks] <= ours[:, 1][rows]))
        return rows[kept], picks[kept]
    # Of two that overlap, one starts inside the other.
    first, second = _starting_inside(ours, theirs, "left")
    later, earlier = _starting_inside(theirs, ours, "right")
    pairs = np.sort(np.concatenate([first, earlier]) << 32 | np.concatenate([second, later]))
    return pairs >> 32, pairs & _LOW_BITS


def runs(keys: Keys, spans: Spans, gap: float = 0.0) -> Rows:
    """Numbers the intervals so that those of one key that overlap, or lie within `gap` seconds, share a number."""
    line = _on_one_line(number_rows(keys), spans)
    order = np.argsort(line[:, 0])
    starts, ends = take(line, order).T
    numbers = np.zeros(len(order), np.int64)
    numbers[order[1:]] = np.cumsum(starts[1:] - np.maximum.accumulate(ends)[:-1] > 1000 * gap)
    return numbers


def hulls(numbers: Rows, spans: Spans) -> Spans:
    """For each number, the shortest interval that holds all of its intervals."""
    hull = np.repeat([[np.inf], [-np.inf]], numbers.max(initial=-1) + 1, axis=1).T
    np.minimum.at(hull[:, 0], numbers, spans[:, 0])
    np.maximum.at(hull[:, 1], numbers, spans[:, 1])
    return hull


def subtract(spans: Spans, owners: Rows, cuts: Spans) -> tuple[Rows, Spans]:
    """What is left of each interval once the cuts that it owns are taken out: each piece's interval, and its span."""
    everyone, forever = np.arange(len(spans)), np.full(len(spans), np.inf)
    owners = np.concatenate([everyone, owners, everyone])
    cuts = np.concatenate([np.c_[-forever, spans[:, 0]], cuts, np.c_[spans[:, 1], forever]])
    numbers = runs(owners[:, None], cuts)
    merged, owner = hulls(numbers, cuts), np.zeros(numbers.max(initial=-1) + 1, np.int64)
    owner[numbers] = owners
    between = np.flatnonzero(owner[1:] == owner[:-1])
    return owner[between], np.c_[merged[between, 1], merged[between + 1, 0]]


def best_of_each(numbers: Rows, scores: Float[np.ndarray, " _"]) -> Rows:
    """For each number in rising order, the first row with the highest score."""
    order = _in_order(numbers)
    is_first = _changes(numbers[order])
    if is_first.all():
        return order
    group, scores = np.cumsum(is_first) - 1, scores[order]
    peaks = np.full(group[-1] + 1, -np.inf, scores.dtype)
    np.maximum.at(peaks, group, scores)
    best = rows_of(~(scores < peaks[group]))
    return order[best[_changes(group[best])]]


def highest(scores: Float[np.ndarray, " _"], top: int | None) -> Rows:
    """The rows of the `top` highest scores, highest first. Equal ones stay in order."""
    rows = np.arange(len(scores))
    if top and top < len(scores):
        rows = rows_of(scores >= np.partition(scores, -top)[-top])
    return rows[np.argsort(-scores[rows], kind="stable")[:top]]


def expand(counts: Rows) -> tuple[Rows, Rows]:
    """For groups of these sizes, each member's group and its position in it."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]


def _in_order(numbers: Rows) -> Rows:
    """A stable argsort of numbers from 0 to below 2**31. NumPy sorts values far faster than it sorts indices."""
    return np.sort(numbers.astype(np.int64) << 32 | np.arange(len(numbers))) & _LOW_BITS


def _changes(values: Rows) -> Bool[np.ndarray, " _"]:
    """Which values differ from the one before. The first one does."""
    differs = np.ones(len(values), bool)
    differs[1:] = values[1:] != values[:-1]
    return differs


def _on_one_line(numbers: Rows, spans: Spans) -> Int[np.ndarray, "_ 2"]:
    milliseconds = np.rint((1000 * spans).clip(-_STRIDE // 4, _STRIDE // 2)).astype(np.int64, order="F")
    milliseconds += numbers[:, None] * _STRIDE
    return milliseconds


def _starting_inside(
    outer: Int[np.ndarray, "_ 2"], inner: Int[np.ndarray, "_ 2"], side: Literal["left", "right"]
) -> tuple[Rows, Rows]:
    order = np.argsort(inner[:, 0], kind="stable")
    starts = inner[order, 0]
    first = np.searchsorted(starts, outer[:, 0], side)
    counts = np.maximum(np.searchsorted(starts, outer[:, 1], "right") - first, 0)
    if counts.sum() > MAX_COMBINATIONS:
        raise TooManyCombinations(
            f"this question fits more than {MAX_COMBINATIONS:,} combinations of objects; "
            "say how the objects relate to each other, or narrow the search with --name, --from and --to"
        )
    rows, steps = expand(counts)
    return rows, order[first[rows] + steps]

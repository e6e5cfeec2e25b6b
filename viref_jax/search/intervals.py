"""Joins, unions and differences of time intervals that belong to keys, in time linear in the size of the result."""

from typing import Literal

import numpy as np
from jaxtyping import Float, Int

from viref_jax.errors import InputError

MAX_COMBINATIONS = 5_000_000

Keys = Int[np.ndarray, "_ _"]  # one row of track numbers for each interval
Spans = Float[np.ndarray, "_ 2"]  # start and end in seconds; may be infinite
Rows = Int[np.ndarray, " _"]

_STRIDE = 1 << 31  # milliseconds between two keys on the common time line; longer than any video


class TooManyCombinations(InputError):
    """A join would pass `MAX_COMBINATIONS`."""


def number_rows(keys: Keys) -> Rows:
    """Equal rows, and only those, get equal numbers, from 0 to below 2**31."""
    numbers = np.zeros(len(keys), np.int64)
    for column in keys.T:
        numbers = numbers * (int(column.max(initial=0)) + 2) + column + 1
        if numbers.max(initial=0) >= _STRIDE:
            numbers = np.unique(numbers, return_inverse=True)[1]
    return numbers


def overlapping(keys: Keys, spans: Spans, other_keys: Keys, other_spans: Spans) -> tuple[Rows, Rows]:
    """Every pair of an interval and another that have the same key and share an instant."""
    numbers = number_rows(np.concatenate([keys, other_keys]))
    ours, theirs = _on_one_line(numbers[: len(keys)], spans), _on_one_line(numbers[len(keys) :], other_spans)
    # Of two that overlap, one starts inside the other.
    first, second = _starting_inside(ours, theirs, "left")
    later, earlier = _starting_inside(theirs, ours, "right")
    return np.concatenate([first, earlier]), np.concatenate([second, later])


def runs(keys: Keys, spans: Spans, gap: float = 0.0) -> Rows:
    """Numbers the intervals so that those of one key that overlap, or lie within `gap` seconds, share a number."""
    line = _on_one_line(number_rows(keys), spans)
    order = np.argsort(line[:, 0], kind="stable")
    reached = np.maximum.accumulate(line[order, 1])
    numbers = np.zeros(len(order), np.int64)
    numbers[order[1:]] = np.cumsum(line[order[1:], 0] > reached[:-1] + 1000 * gap)
    return numbers


def hulls(numbers: Rows, spans: Spans) -> Spans:
    """For each number, the shortest interval that holds all of its intervals."""
    hull = np.tile([np.inf, -np.inf], (numbers.max(initial=-1) + 1, 1))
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
    """For each number in rising order, the row with the highest score."""
    order = np.lexsort((-scores, numbers))
    return order[np.diff(numbers[order], prepend=-1) > 0]


def expand(counts: Rows) -> tuple[Rows, Rows]:
    """For groups of these sizes, each member's group and its position in it."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]


def _on_one_line(numbers: Rows, spans: Spans) -> Int[np.ndarray, "_ 2"]:
    milliseconds = np.rint(np.clip(1000 * spans, -_STRIDE // 4, _STRIDE // 2)).astype(np.int64)
    return numbers[:, None] * _STRIDE + milliseconds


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

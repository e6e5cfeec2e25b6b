"""Comprehension by the paper's protocol: how high each expression ranks its own pair among a video's candidates."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

_CUTOFFS = np.array([1, 2, 3])
_MEASURES = ("map", *(f"rank{cutoff}" for cutoff in _CUTOFFS))
_RESAMPLES = 2000


class Ranked(NamedTuple):
    """One video's outcome."""

    ranks: Float[np.ndarray, " expression"]  # from 1; infinite where the true pair was no candidate
    candidates: int


def true_ranks(
    scores: Float[np.ndarray, "expression candidate"], truth: Int[np.ndarray, " expression"]
) -> Float[np.ndarray, " expression"]:
    """The rank, from 1, of each expression's true candidate; infinite where `truth` is -1.

    The true candidate is ahead only of those that score strictly less, so a tie or a NaN always counts against it.
    """
    ranks = np.full(len(truth), np.inf)
    listed = np.flatnonzero(truth >= 0)
    beaten = scores[listed] < scores[listed, truth[listed]][:, None]
    ranks[listed] = scores.shape[1] - beaten.sum(axis=1)
    return ranks


def summarise(videos: Sequence[Ranked]) -> dict[str, Any]:
    """Means per video (the paper's) and per query, and what a random order of the same candidates would expect."""
    if not videos or not all(len(video.ranks) for video in videos):
        raise ValueError("a summary needs at least one video, and at least one expression in each")
    return {
        **_means([_measures(video.ranks) for video in videos]),
        "chance": _means([_chance_measures(video) for video in videos]),
    }


def interval(values: Float[np.ndarray, " video"]) -> tuple[float, float]:
    """A 95% percentile bootstrap interval of the mean over videos; the same values give the same interval."""
    resamples = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values)))
    low, high = np.percentile(resamples.mean(axis=1), [2.5, 97.5])
    return float(low), float(high)


def _measures(ranks: Float[np.ndarray, " expression"]) -> Float[np.ndarray, "expression measure"]:
    # With one right answer, average precision is the reciprocal of its rank.
    return np.column_stack([1 / ranks, ranks[:, None] <= _CUTOFFS])


def _chance_measures(video: Ranked) -> Float[np.ndarray, "expression measure"]:
    # Every rank is as likely as any other, but no order finds a pair that is no candidate.
    expected = _measures(np.arange(1.0, video.candidates + 1)).sum(axis=0) / max(video.candidates, 1)
    return np.outer(np.isfinite(video.ranks), expected)


def _means(rows: Sequence[Float[np.ndarray, "_expression measure"]]) -> dict[str, dict[str, float]]:
    means = {
        "per_video": np.mean([video.mean(axis=0) for video in rows], axis=0),
        "per_query": np.concatenate(rows).mean(axis=0),
    }
    return {name: dict(zip(_MEASURES, mean.tolist(), strict=True)) for name, mean in means.items()}

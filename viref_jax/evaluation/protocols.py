"""The comprehension protocols: which candidates an expression ranks, and by which score.

To add one, write a `Protocol`, list it in `choose_protocols`, and give it a title in report.py.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from viref_jax.data.examples import Examples
from viref_jax.evaluation.comprehension import Ranked, true_ranks
from viref_jax.evaluation.searching import SearchedVideo
from viref_jax.features.windows import Pairs, overlapping_pairs
from viref_jax.inference.scorer import Scorer


class Scored(NamedTuple):
    """One video's expressions against its candidates."""

    examples: Examples
    candidates: Pairs
    scores: Float[np.ndarray, "expression candidate"]

    def ranked(self) -> Ranked:
        position = {pair: number for number, pair in enumerate(map(tuple, self.candidates.tolist()))}
        truth = np.array([position.get(pair, -1) for pair in map(tuple, self.examples.pairs.tolist())])
        return Ranked(true_ranks(self.scores, truth), len(self.candidates))


Protocol = Callable[[Scorer, Examples], Scored]  # takes the expressions of one video


def choose_protocols(all_pairs: int = 0, *, search: bool = False, round_trip: bool = False) -> dict[str, Protocol]:
    """By their keys in the results. `all_pairs` is the number of expressions a video, or -1 for all of them."""
    protocols: dict[str, Protocol] = {"comprehension": among_described_pairs}
    if all_pairs:
        protocols["all_pairs"] = partial(among_all_pairs, sample=all_pairs)
    if search:
        protocols["search"] = by_search
    if round_trip:
        protocols["round_trip"] = by_own_descriptions
    return protocols


def among_described_pairs(scorer: Scorer, video: Examples) -> Scored:
    """The paper's protocol: each expression ranks the pairs that the expressions of its video name."""
    pairs = np.unique(video.pairs, axis=0)
    return Scored(video, pairs, scorer.score(list(video.texts), scorer.windows(pairs)).pair_likelihoods())


def among_all_pairs(scorer: Scorer, video: Examples, sample: int) -> Scored:
    """Each expression ranks all pairs that overlap in time. A positive `sample` limits the number of expressions."""
    if sample > 0:
        video = video.take(np.random.default_rng(0).permutation(len(video.texts))[:sample])
    pairs = overlapping_pairs(scorer.features.trajectories, video.video[0])
    if not len(pairs):
        return Scored(video, pairs, np.empty((len(video.texts), 0), np.float32))
    return Scored(video, pairs, scorer.score(list(video.texts), scorer.windows(pairs)).pair_joint())


def by_search(scorer: Scorer, video: Examples) -> Scored:
    """The paper's candidates, ranked as `viref search` ranks them."""
    pairs, searched = np.unique(video.pairs, axis=0), SearchedVideo(scorer.model, scorer.features, video.video[0])
    return Scored(video, pairs, searched.scores(video.texts, pairs))


def by_own_descriptions(scorer: Scorer, video: Examples) -> Scored:
    """The round trip: what `describe` prints for a pair is searched for among the paper's candidates."""
    pairs, searched = np.unique(video.pairs, axis=0), SearchedVideo(scorer.model, scorer.features, video.video[0])
    said = Examples(video.video[: len(pairs)], pairs, np.array(searched.describe(pairs), object))
    return Scored(said, pairs, searched.scores(said.texts, pairs))

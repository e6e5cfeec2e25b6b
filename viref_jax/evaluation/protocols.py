"""Runs a model over test expressions: the paper's comprehension and generation, and ranking among all pairs."""

import csv
import dataclasses
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from etils import epath
from jaxtyping import Float
from tqdm import tqdm

from viref_jax.data.examples import Examples
from viref_jax.evaluation.comprehension import Ranked, summarise, true_ranks
from viref_jax.evaluation.generation import generation_measures
from viref_jax.evaluation.searching import SearchedVideo
from viref_jax.features.streams import Features
from viref_jax.features.windows import Pairs, cut, overlapping_pairs
from viref_jax.inference.scorer import Scorer, Scores
from viref_jax.models.folder import Model
from viref_jax.runtime import devices
from viref_jax.runtime.files import as_text_cell, replacing


class Scored(NamedTuple):
    """One video's expressions against its candidates."""

    examples: Examples
    candidates: Pairs
    scores: Float[np.ndarray, "expression candidate"]

    def ranked(self) -> Ranked:
        position = {pair: number for number, pair in enumerate(map(tuple, self.candidates.tolist()))}
        truth = np.array([position.get(pair, -1) for pair in map(tuple, self.examples.pairs.tolist())])
        return Ranked(true_ranks(self.scores, truth), len(self.candidates))


class Outcome(NamedTuple):
    """What the measures need of one video, in values that can travel between processes."""

    video: str
    ranked: dict[str, tuple[list[float], int]]  # by protocol: the true pairs' ranks, and among how many candidates
    generated: list[str]  # for each pair
    references: list[list[str]]
    scores: list[list[str | int]]  # rows of the scores file, if one was asked for

    def under(self, protocol: str) -> Ranked:
        ranks, candidates = self.ranked[protocol]
        return Ranked(np.array(ranks), candidates)


def evaluate(model: Model, features: Features, examples: Examples, *, all_pairs: int = 0) -> dict[str, Any]:
    """Every process of a job is given the same, takes its share of the videos, and returns the results of all.

    `all_pairs` asks for that protocol too: on so many expressions a video, or with -1 on all of them.
    """
    return combine(run_protocols(model, features, _deal(examples, *devices.share()), all_pairs))


def run_protocols(
    model: Model,
    features: Features,
    examples: Examples,
    all_pairs: int,
    *,
    search: bool = False,
    round_trip: bool = False,
    keep_scores: bool = False,
) -> list[Outcome]:
    """Deals the videos out to this process's devices."""
    asked = all_pairs, search, round_trip, keep_scores
    local = jax.local_devices()[: len(np.unique(examples.video))]
    if len(local) == 1:
        return _outcomes(model, features, examples, *asked)

    def run_on(number: int) -> list[Outcome]:
        placed = dataclasses.replace(model, network=jax.device_put(model.network, local[number]))
        return _outcomes(placed, features, _deal(examples, number, len(local)), *asked)

    with ThreadPoolExecutor(jax.local_device_count()) as pool:
        return [outcome for part in pool.map(run_on, range(len(local))) for outcome in part]


def combine(outcomes: Sequence[Outcome], scores_file: epath.Path | None = None) -> dict[str, Any]:
    """The results of all processes' outcomes together."""
    videos = sorted(Outcome(*outcome) for part in devices.gather(outcomes) for outcome in part)
    if scores_file and devices.leads():
        with replacing(scores_file) as scratch, scratch.open("w") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["video", "expression", "main", "context", "score"])
            writer.writerows(row for video in videos for row in video.scores)

    def measures(protocol: str) -> tuple[int, dict[str, Any]]:
        ranked = [video.under(protocol) for video in videos]
        return sum(len(video.ranks) for video in ranked), summarise(ranked)

    expressions, comprehension = measures("comprehension")
    generated = [text for video in videos for text in video.generated]
    results = {
        "expressions": expressions,
        "videos": len(videos),
        "comprehension": comprehension,
        "generation": generation_measures(generated, [texts for video in videos for texts in video.references]),
    }
    for protocol in ("all_pairs", "search", "round_trip"):
        if protocol in videos[0].ranked:
            expressions, summary = measures(protocol)
            results[protocol] = {"expressions": expressions, **summary}
    return results


def _deal(examples: Examples, hand: int, hands: int) -> Examples:
    return examples.take(np.isin(examples.video, np.unique(examples.video)[hand::hands]))


def _outcomes(
    model: Model,
    features: Features,
    examples: Examples,
    all_pairs: int,
    search: bool,
    round_trip: bool,
    keep_scores: bool,
) -> list[Outcome]:
    comprehended = list(comprehend(model, features, examples))
    ranked = {"comprehension": [video.ranked() for video in comprehended]}
    if all_pairs:
        ranked["all_pairs"] = [video.ranked() for video in comprehend_among_all(model, features, examples, all_pairs)]
    for scored in tqdm(comprehended, "Searching", leave=False, disable=None) if search or round_trip else ():
        (video, pairs, _), number = scored, scored.examples.video[0]
        searched = SearchedVideo(model, features, number)
        if search:
            ranked.setdefault("search", []).append(scored._replace(scores=searched.scores(video.texts, pairs)).ranked())
        if round_trip:  # what `describe` prints for a pair is searched for among the paper's candidates
            said = Examples(video.video[: len(pairs)], pairs, np.array(searched.describe(pairs), object))
            ranked.setdefault("round_trip", []).append(Scored(said, pairs, searched.scores(said.texts, pairs)).ranked())
    # Pairs are described all at once, which fills the tiles. Sorted by track, they come video by video.
    generated, references = describe_all(model, features, examples)
    bounds = np.cumsum([0, *(len(scored.candidates) for scored in comprehended)])
    return [
        Outcome(
            features.trajectories.videos[scored.examples.video[0]].name,
            {name: (videos[number].ranks.tolist(), videos[number].candidates) for name, videos in ranked.items()},
            generated[bounds[number] : bounds[number + 1]],
            references[bounds[number] : bounds[number + 1]],
            list(_score_rows(scored, features)) if keep_scores else [],
        )
        for number, scored in enumerate(comprehended)
    ]


def comprehend(model: Model, features: Features, examples: Examples) -> Iterator[Scored]:
    """The paper's protocol: each expression ranks the pairs that the expressions of its video name."""
    for video in by_video(examples, "Ranking"):
        candidates = np.unique(video.pairs, axis=0)
        yield Scored(video, candidates, _score(model, features, candidates, list(video.texts)).pair_likelihoods())


def comprehend_among_all(model: Model, features: Features, examples: Examples, sample: int) -> Iterator[Scored]:
    """What users meet: each expression ranks all pairs whose spans overlap. A positive `sample` caps them per video."""
    for video in by_video(examples, "Ranking all pairs"):
        if sample > 0:
            video = video.take(np.random.default_rng(0).permutation(len(video.texts))[:sample])
        candidates = overlapping_pairs(features.trajectories, video.video[0])
        yield Scored(video, candidates, _score(model, features, candidates, list(video.texts)).pair_joint())


def describe_all(model: Model, features: Features, examples: Examples) -> tuple[list[str], list[list[str]]]:
    """The raw decoder's sentence for each pair, and that pair's references."""
    pairs, which = np.unique(examples.pairs, axis=0, return_inverse=True)
    references: list[list[str]] = [[] for _ in pairs]
    for pair, text in zip(which, examples.texts, strict=True):
        references[pair].append(text.lower())
    generated = Scorer(model, features).generate(cut(features.trajectories, pairs, model.sampling).closest())
    return [beam[0].text if beam else "" for beam in generated], references


def _score(model: Model, features: Features, pairs: Pairs, texts: Sequence[str]) -> Scores:
    scorer = Scorer(model, features)
    return scorer.score(texts, scorer.windows(pairs))


def by_video(examples: Examples, title: str) -> Iterator[Examples]:
    for video in tqdm(np.unique(examples.video), title, unit="video", leave=False, disable=None):
        yield examples.take(examples.video == video)


def _score_rows(scored: Scored, features: Features) -> Iterator[list[str | int]]:
    video = as_text_cell(features.trajectories.videos[scored.examples.video[0]].name)
    ids = [[as_text_cell(features.trajectories.ids[track]) for track in pair] for pair in scored.candidates]
    for text, row in zip(map(as_text_cell, scored.examples.texts), scored.scores.tolist(), strict=True):
        yield from ([video, text, *pair, f"{value:.6f}"] for pair, value in zip(ids, row, strict=True))

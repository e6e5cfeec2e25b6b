"""Runs the protocols and generation over test expressions, on all processes and devices, and combines the results."""

import csv
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from etils import epath
from tqdm import tqdm

from viref_jax.data.examples import Examples
from viref_jax.evaluation.comprehension import Ranked, summarise
from viref_jax.evaluation.generation import generation_measures
from viref_jax.evaluation.protocols import Protocol, Scored
from viref_jax.features.streams import Features
from viref_jax.inference.scorer import Scorer
from viref_jax.models.folder import Model
from viref_jax.runtime import devices
from viref_jax.runtime.files import as_text_cell, replacing

SCORES_HEADER = "video,expression,main,context,score"


class Outcome(NamedTuple):
    """What the measures need of one video, in plain values that processes can exchange."""

    video: str
    ranked: dict[str, tuple[list[float], int]]  # by protocol: the true pairs' ranks, and among how many candidates
    generated: list[str]  # for each pair
    references: list[list[str]]
    scores: list[list[str | int]]  # rows of the scores file, if one was asked for

    def under(self, protocol: str) -> Ranked:
        ranks, candidates = self.ranked[protocol]
        return Ranked(np.array(ranks), candidates)


def evaluate[Video](
    model: Model,
    videos: Sequence[Video],
    read: Callable[[Sequence[Video]], tuple[Features, Examples]],
    protocols: Mapping[str, Protocol],
    scores_file: epath.Path | None = None,
    precision: str = "float32",
) -> dict[str, Any]:
    """Every process is given the same arguments, `read`s only its share of the videos, and returns all results."""
    process, processes = devices.share()
    mine = videos[process::processes]
    outcomes = run_protocols(model, *read(mine), protocols, bool(scores_file), precision) if mine else []
    return combine(outcomes, scores_file)


def run_protocols(
    model: Model,
    features: Features,
    examples: Examples,
    protocols: Mapping[str, Protocol],
    keep_scores: bool = False,
    precision: str = "float32",
) -> list[Outcome]:
    """Divides the videos among this process's devices."""
    videos = np.unique(examples.video)
    local = jax.local_devices()[: len(videos)]
    if len(local) == 1:
        return _outcomes(Scorer(model, features, precision), examples, protocols, keep_scores)

    def run_on(number: int) -> list[Outcome]:
        placed = dataclasses.replace(model, network=jax.device_put(model.network, local[number]))
        share = examples.take(np.isin(examples.video, videos[number :: len(local)]))
        return _outcomes(Scorer(placed, features, precision), share, protocols, keep_scores)

    with ThreadPoolExecutor(jax.local_device_count()) as pool:
        return [outcome for part in pool.map(run_on, range(len(local))) for outcome in part]


def combine(outcomes: Sequence[Outcome], scores_file: epath.Path | None = None) -> dict[str, Any]:
    """The results of all processes' outcomes together."""
    videos = sorted(Outcome(*outcome) for part in devices.gather(outcomes) for outcome in part)
    if scores_file and devices.leads():
        with replacing(scores_file) as scratch, scratch.open("w") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(SCORES_HEADER.split(","))
            writer.writerows(row for video in videos for row in video.scores)

    results: dict[str, Any] = {}
    for protocol in videos[0].ranked:
        ranked = [video.under(protocol) for video in videos]
        results[protocol] = {"expressions": sum(len(video.ranks) for video in ranked), **summarise(ranked)}
    generated = [text for video in videos for text in video.generated]
    results["generation"] = generation_measures(generated, [texts for video in videos for texts in video.references])
    return {"expressions": results["comprehension"].pop("expressions"), "videos": len(videos), **results}


def _outcomes(
    scorer: Scorer, examples: Examples, protocols: Mapping[str, Protocol], keep_scores: bool
) -> list[Outcome]:
    # All videos' pairs are described in one call, which fills the tiles.
    pairs, first, which = np.unique(examples.pairs, axis=0, return_index=True, return_inverse=True)
    beams = scorer.generate(scorer.windows(pairs).closest())
    outcomes = []
    for video in tqdm(np.unique(examples.video), "Ranking", unit="video", leave=False, disable=None):
        name, own = scorer.features.trajectories.videos[video].name, np.flatnonzero(examples.video[first] == video)
        scored = {key: protocol(scorer, examples.take(examples.video == video)) for key, protocol in protocols.items()}
        outcome = Outcome(
            name,
            {key: (each.ranked().ranks.tolist(), len(each.candidates)) for key, each in scored.items()},
            [beams[pair][0].text if beams[pair] else "" for pair in own],
            [[text.lower() for text in examples.texts[which == pair]] for pair in own],
            list(_score_rows(scored["comprehension"], scorer.features)) if keep_scores else [],
        )
        outcomes.append(outcome)
    return outcomes


def _score_rows(scored: Scored, features: Features) -> Iterator[list[str | int]]:
    video = as_text_cell(features.trajectories.videos[scored.examples.video[0]].name)
    ids = [[as_text_cell(features.trajectories.ids[track]) for track in pair] for pair in scored.candidates]
    for text, row in zip(map(as_text_cell, scored.examples.texts), scored.scores.tolist(), strict=True):
        yield from ([video, text, *pair, f"{value:.6f}"] for pair, value in zip(ids, row, strict=True))

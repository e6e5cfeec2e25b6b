"""Writes sentences for the events in training tracks, to add to those that people wrote.

People seldom say "approaching" or "moving away from", so a model barely tells the two apart otherwise.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Bool, Int

from viref_jax.data.examples import Examples
from viref_jax.features.streams import Features
from viref_jax.features.windows import Sampling, Windows, cut
from viref_jax.language.query import Clause, Join, Object, Query
from viref_jax.relations.detection import detect
from viref_jax.relations.events import HOLDS, Events
from viref_jax.relations.table import POSITIONS, RELATIONS
from viref_jax.relations.wordings import say
from viref_jax.tracks.classes import CLASSES

_SURE = 0.7  # the least confidence of an event that gets a sentence
_RELATIONS = (
    *("approaching", "moving away from", "left of", "right of", "following", "leading", "side by side"),
    *("standing together", "passing", "opposite direction", "overtaking", "crossing paths", "meeting", "parting"),
    *("waiting at", "getting in", "getting out"),
)
# Said of the main object, while it is near the other.
_ACTIONS = ("going left", "going right", "turning left", "turning right", "stopping", "starting")
# These differ from their opposites by a sign alone, which takes more examples to learn. The others have weight 1.
_WEIGHTS = dict.fromkeys(("approaching", "moving away from", "left of", "right of", "going left", "going right"), 5)


def event_sentences(features: Features, videos: Sequence[int], sampling: Sampling, count: int) -> Examples:
    """At most `count`, shared out among the relations by weight. Each is true within the window that training reads."""
    trajectories = features.trajectories
    by_relation: dict[str, list[list[int]]] = defaultdict(list)
    for video in videos:
        for name, found in _true_pairs(features, video, sampling):
            by_relation[name] += found.tolist()

    random = np.random.default_rng(0)  # not the job's seed: teachers and their student must share a vocabulary
    chosen: list[tuple[str, list[int]]] = []
    # The rarest come first, so that the others fill what they leave.
    weights = {name: _WEIGHTS.get(name, 1) for name in by_relation}
    for name, pairs in sorted(by_relation.items(), key=lambda item: len(item[1]) / weights[item[0]]):
        quota = (count - len(chosen)) * weights[name] // sum(weights.values())
        del weights[name]
        chosen += [(name, pairs[place]) for place in random.permutation(len(pairs))[:quota]]
    tracks = np.array([pair for _, pair in chosen], np.int64).reshape(-1, 2)
    texts = [_sentence(name, trajectories.labels[pair]) for name, pair in chosen]
    return Examples(trajectories.video[tracks[:, 0]], tracks, np.array(texts, object))


def _true_pairs(features: Features, video: int, sampling: Sampling) -> Iterator[tuple[str, Int[np.ndarray, "pair 2"]]]:
    """For each relation, the near pairs of which it holds in their closest window, while its opposite does not."""
    ground, stored, _ = features.ground_and_events(video)
    near = np.unique(stored.tracks[(stored.relation == POSITIONS["near"]) & (stored.confidence >= _SURE), :2], axis=0)
    if not len(near):
        return
    windows = cut(ground.trajectories, near.astype(np.int64), sampling).closest()

    def happens(name: str, confidence: float) -> Bool[np.ndarray, " window"]:
        relation = RELATIONS[name]
        events = stored if relation.stored else detect(name, ground, windows.tracks)
        chosen = (events.relation == POSITIONS[name]) & (events.confidence >= confidence)
        return _within(events.take(chosen), windows, relation.arity)

    for name in (*_RELATIONS, *_ACTIONS):
        is_true = happens(name, _SURE)
        if opposite := RELATIONS[name].opposite:
            is_true &= ~happens(opposite, HOLDS)
        yield name, windows.tracks[is_true] + features.trajectories.tracks_of(video).start


def _within(events: Events, windows: Windows, arity: int) -> Bool[np.ndarray, " window"]:
    """Whether an event of each window's first `arity` tracks overlaps it."""
    spans = defaultdict(list)
    for tracks, start, end in zip(events.tracks[:, :arity].tolist(), events.start, events.end, strict=True):
        spans[tuple(tracks)].append((start, end))
    return np.array(
        [
            any(start < last and first < end for start, end in spans[tuple(tracks)])
            for tracks, first, last in zip(windows.tracks[:, :arity].tolist(), windows.start, windows.end, strict=True)
        ]
    )


def _sentence(name: str, labels: Int[np.ndarray, " 2"]) -> str:
    objects = [Object("object" if CLASSES[label] == "unknown" else CLASSES[label]) for label in labels]
    if name in _ACTIONS:
        return say(Query(objects, Join("while", [Clause(name), Clause("near", (0, 1))])))
    return say(Query(objects, Clause(name, (0, 1))))

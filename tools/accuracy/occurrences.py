"""What the measures of relations judge: occurrences, found by the rules directly or in any other way."""

from collections.abc import Callable, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from viref_jax.relations.detection import detect, find_events
from viref_jax.relations.events import HOLDS, Events
from viref_jax.relations.table import POSITIONS, RELATIONS
from viref_jax.tracks.ground import Ground
from viref_jax.tracks.scene import Scene, TrackId
from viref_jax.tracks.trajectories import Trajectories

PASSING_ONE_WHO_STANDS = "passing one who stands"  # asked for like a relation, though it takes two


class Occurrence(NamedTuple):
    video: str
    ids: tuple[TrackId, ...]
    start: float
    end: float
    confidence: float


Find = Callable[[str], list[Occurrence]]  # from a relation's name to its matches, best first
Finder = Callable[[Sequence[Scene]], Find]


def by_rules(scenes: Sequence[Scene]) -> Find:
    grounds = [Ground.of(Trajectories.of(scene)) for scene in scenes]
    stored = [find_events(ground) for ground in grounds]

    def find(name: str) -> list[Occurrence]:
        if name == PASSING_ONE_WHO_STANDS:
            standing = find("standing")
            return [passing for passing in find("passing") if any(_stands_by(one, passing) for one in standing)]
        found = []
        for ground, events in zip(grounds, stored, strict=True):
            found += _occurrences(ground, _events_of(name, ground, events))
        return sorted(found, key=lambda occurrence: -occurrence.confidence)

    return find


def _events_of(name: str, ground: Ground, stored: Events) -> Events:
    relation = RELATIONS[name]
    if relation.stored:
        return stored.take(stored.relation == POSITIONS[name])
    tuples = list(permutations(range(len(ground.trajectories.ids)), relation.arity))
    return detect(name, ground, np.array(tuples, np.int64).reshape(-1, relation.arity))


def _occurrences(ground: Ground, events: Events) -> list[Occurrence]:
    video, ids = ground.trajectories.videos[0].name, ground.trajectories.ids
    events = events.take(events.confidence >= HOLDS)
    return [
        Occurrence(video, tuple(ids[track] for track in tracks if track >= 0), start, end, float(confidence))
        for tracks, start, end, confidence in zip(
            events.tracks, events.start, events.end, events.confidence, strict=True
        )
    ]


def _stands_by(standing: Occurrence, passing: Occurrence) -> bool:
    same = standing.video == passing.video and standing.ids[0] == passing.ids[1]
    return same and standing.start <= passing.end and passing.start <= standing.end

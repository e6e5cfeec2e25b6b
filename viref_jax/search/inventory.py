"""The objects of a video and what each one did, for browsing without a sentence."""

from typing import NamedTuple

import numpy as np

from viref_jax.index.catalogue import Catalogue
from viref_jax.language.query import Clause, Object, Query
from viref_jax.relations.definition import MOVERS, Relation
from viref_jax.relations.events import HOLDS
from viref_jax.relations.table import RELATIONS
from viref_jax.relations.wordings import say_clause, say_object
from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.scene import TrackId

# A more exact relation holds whenever one of these does.
VAGUE_RELATIONS = ("moving", "going straight", "turning", "same direction", "together")


class TrackedObject(NamedTuple):
    id: TrackId
    label: str  # its class
    name: str  # "person in a red jacket" where the video was looked at, and else "person"
    start_s: float
    end_s: float


class Action(NamedTuple):
    """An event that an object takes part in."""

    text: str  # "following person 3", or with another subject "person 3 getting into car 7"
    objects: tuple[TrackId, ...]  # the object that was asked about, then the others
    start_s: float
    end_s: float
    confidence: float
    measured: str


def objects_in(catalogue: Catalogue) -> list[TrackedObject]:
    """The catalogue holds one video."""
    trajectories, (entry,) = catalogue.trajectories, catalogue.entries
    labels = [CLASSES[label] for label in trajectories.labels]
    names = [name.partition(" ")[2] for name in entry.names] if entry.names else list(map(noun_of, labels))
    return list(map(TrackedObject, trajectories.ids, labels, names, *trajectories.spans.round(3).T.tolist()))


def actions_of(catalogue: Catalogue, track: int) -> list[Action]:
    """In order of time. The catalogue holds one video."""
    events, ids, relations = (
        catalogue.events_with(np.array([track])),
        catalogue.trajectories.ids,
        list(RELATIONS.values()),
    )
    events = events.take(events.confidence >= HOLDS)
    events, actions = events.take(np.argsort(events.start, kind="stable")), []
    for number, row, start, end, confidence, measures in zip(*events, strict=True):
        relation = relations[number]
        tracks = row[: relation.arity].tolist()
        labels = [CLASSES[label] for label in catalogue.trajectories.labels[tracks]]
        is_subject = tracks[0] == track
        # A relation with a converse has another event in which this object is the subject.
        if relation.name in VAGUE_RELATIONS or (relation.converse and not is_subject):
            continue
        if may_be_said(relation, labels):
            objects = [Object(noun_of(label), id=ids[one]) for label, one in zip(labels, tracks, strict=True)]
            text = say_clause(Query(objects), Clause(relation.name, tuple(range(relation.arity))))
            actions.append(
                Action(
                    text if is_subject else f"{say_object(objects[0])} {text}",
                    tuple(ids[one] for one in dict.fromkeys([track, *tracks])),
                    start_s=round(float(start), 3),
                    end_s=round(float(end), 3),
                    confidence=round(float(confidence), 3),
                    measured=relation.explain(measures, float(end - start)),
                )
            )
    return actions


def may_be_said(relation: Relation, labels: list[str]) -> bool:
    """Of a track without a class we cannot say "parked" or "getting in"."""
    roles = zip(relation.roles, labels, strict=False)
    return all(classes >= MOVERS or (label in classes and label != "unknown") for classes, label in roles)


def noun_of(label: str) -> str:
    return "object" if label == "unknown" else label

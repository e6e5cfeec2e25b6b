"""Describes an object in sentences that were checked, and that fit as few other objects as possible.

Each of the object's events gives a few queries. Each query is searched for, as a listener would, and is kept if it
finds the object. It is better the fewer others it finds.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from viref_jax.errors import InputError
from viref_jax.language import conditions
from viref_jax.language.query import Clause, Object, Query
from viref_jax.language.words import with_article
from viref_jax.relations.detection import detect
from viref_jax.relations.events import HOLDS, Events
from viref_jax.relations.table import RELATIONS
from viref_jax.relations.wordings import parse_query, say
from viref_jax.search import intervals
from viref_jax.search.corpus import Corpus
from viref_jax.search.engine import Search
from viref_jax.search.inventory import VAGUE_RELATIONS, may_be_said, noun_of
from viref_jax.search.preference import proposals
from viref_jax.search.results import Check
from viref_jax.search.scoring import MATCH, Scored
from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.scene import TrackId

_FACTS = 14  # of pairs, and again of the object alone, that are tried
_CLEAR = 0.65  # confidence under which an event is only spoken of for want of better
_AROUND = 0.5  # seconds around a given moment
# The first of each that holds is said: how an object moves, and what tells it from others that do the same.
_GAITS = ("running", "walking", "driving", "parked", "standing", "moving")
_DETAILS = (
    ("going left", "going right", "going towards the camera", "going away from the camera"),
    ("on the left", "on the right", "in the middle"),
)
# Nats that a sentence gains or pays.
_MOTION, _CHANGE, _PAIR, _PROPOSED = 0.8, 0.3, 1.0, 1.0
_EACH_DETAIL, _VAGUE, _NOT_FIRST, _UNCLEAR = -0.5, -0.6, -1.5, -2.0


class Description(NamedTuple):
    """The fields are the keys of `--json`."""

    video: str
    main: TrackId
    context: TrackId | None  # None for a sentence about the object alone
    text: str
    score: float  # nats; orders the descriptions of one object
    start_s: float
    end_s: float
    confidence: float
    checks: tuple[Check, ...]

    @property
    def objects(self) -> tuple[TrackId, ...]:
        return (self.main,) if self.context is None else (self.main, self.context)


class _Draft(NamedTuple):
    query: Query
    tracks: tuple[int, ...]
    span: tuple[float, float]
    merit: float
    is_momentary: bool = False


def describe(
    corpus: Corpus,
    main: TrackId,
    context: TrackId | None = None,
    *,
    at: float | None = None,
    alone: bool = False,
    top: int = 3,
) -> list[Description]:
    """Best first. The corpus holds one video, and `at` is a moment of it in seconds."""
    if context is not None and (alone or context == main):
        fault = "--alone leaves no room for a context" if alone else f"track {main} cannot be its own context"
        raise InputError(f"{fault}; name another, or none")
    trajectories = corpus.catalogue.trajectories
    tracks = tuple(trajectories.find(corpus.names[0], id_) for id_ in (main, context) if id_ is not None)
    describer = _Describer(corpus, tracks, (-math.inf, math.inf) if at is None else (at - _AROUND, at + _AROUND))
    tried = [describer.tried(draft) for draft in describer.drafts(alone)]
    verified = list(filter(None, tried if any(tried) else [describer.tried(describer.bare())]))
    if not verified:
        spans = " and ".join("from {:.1f} to {:.1f} s".format(*trajectories.spans[track]) for track in tracks)
        when = "" if at is None else f" at {at:g} s"
        if context is None:
            raise InputError(f"track {main} is not in view{when}: it is there {spans}")
        raise InputError(f"tracks {main} and {context} are never in view together{when}: they are there {spans}")

    chosen: list[tuple[_Draft, Search, Scored]] = []
    for one in sorted(verified, key=lambda one: -one[0].merit):
        if len(chosen) < top and not any(_states_the_same(one[0], other[0]) for other in chosen):
            chosen.append(one)
    return [
        Description(
            *match[:3], say(draft.query), float(draft.merit), match.start_s, match.end_s, match.confidence, match.checks
        )
        for draft, search, own in chosen
        for match in search.explain(own)
    ]


def _states_the_same(a: _Draft, b: _Draft) -> bool:
    """Two things said of the same objects at the same time are mostly one fact, such as following and being behind."""
    shared = min(a.span[1], b.span[1]) - max(a.span[0], b.span[0])
    is_at_once = shared >= min(a.span[1] - a.span[0], b.span[1] - b.span[0]) / 2
    return a.query == b.query or (a.tracks == b.tracks and is_at_once and a.is_momentary == b.is_momentary)


class _Describer:
    def __init__(self, corpus: Corpus, tracks: tuple[int, ...], period: tuple[float, float]) -> None:
        self._corpus, self._tracks, self._period = corpus, tracks, period
        events = corpus.catalogue.events
        self._events = events.take(events.confidence >= HOLDS)
        self._single = self._events.take(self._events.tracks[:, 1] < 0)
        self._names = np.array(list(RELATIONS))
        self._object = cache(self._object_of)
        self._search = cache(self._searched)

    def drafts(self, alone: bool) -> Iterator[_Draft]:
        main, *context = self._tracks
        events = self._events.take(self._events.tracks[:, 0] == main)
        if context:
            on_demand = [name for name, one in RELATIONS.items() if one.arity == 2 and not one.stored]
            pair, ground = np.array([self._tracks]), self._corpus.catalogue.ground(0)
            events = Events.join([events, *(detect(name, ground, pair) for name in on_demand)])
            events = events.take((events.tracks[:, 1] == context[0]) & (events.confidence >= HOLDS))
        events = events.take((events.end >= self._period[0]) & (events.start <= self._period[1]))
        is_pair = events.tracks[:, 1] >= 0
        for some in (events.take(~is_pair), *([] if alone else [events.take(is_pair)])):
            merits = np.array([self._merit(event) for event in zip(*some, strict=True)])
            best = intervals.best_of_each(intervals.number_rows(np.c_[some.relation, some.tracks]), merits)
            for row in best[np.argsort(-merits[best], kind="stable")[:_FACTS]]:
                if np.isfinite(merits[row]):
                    yield from self._drafts_of(some.take(slice(row, row + 1)), merits[row])
        others = [] if alone else context or np.unique(events.tracks[is_pair, 1]).tolist()
        for other, text in proposals(self._corpus, main, others):
            yield _Draft(parse_query(text), (main, other), self._period, _PAIR + _MOTION + _PROPOSED)

    def bare(self) -> _Draft:
        """For objects of which nothing is known but that they are there."""
        return _Draft(Query(tuple(map(self._object, self._tracks))), self._tracks, self._period, _UNCLEAR)

    def tried(self, draft: _Draft) -> tuple[_Draft, Search, Scored] | None:
        """The draft with its final merit and span, and its occurrence; None unless the search finds it true."""
        search, found = self._search(draft.query)
        (start, end), tracks = found.occurrences.spans.T, found.occurrences.tracks[:, : len(draft.tracks)]
        if tracks.shape[1] < len(draft.tracks):
            return None
        is_own = (tracks == np.array([draft.tracks])).all(axis=1) & (found.verdict == MATCH)
        own = found.take(is_own & (end >= draft.span[0]) & (start <= draft.span[1])).ranked(1)
        if not len(own.keys):
            return None
        is_first = found.ranked(1).occurrences.tracks[0, 0] == draft.tracks[0]
        merit = draft.merit - math.log(len(np.unique(tracks[:, 0]))) + _NOT_FIRST * (not is_first)
        return draft._replace(merit=merit, span=tuple(own.occurrences.spans[0].tolist())), search, own

    def _searched(self, query: Query) -> tuple[Search, Scored]:
        search = Search(self._corpus, query)
        return search, search.matches()

    def _merit(self, event: Sequence[np.ndarray]) -> float:
        number, tracks, _, _, confidence, _ = event
        relation = RELATIONS[self._names[number]]
        if not self._may_be_said(relation.name, tracks):
            return -math.inf
        kind = (
            _VAGUE * (relation.name in VAGUE_RELATIONS)
            + _MOTION * (not relation.at_rest)
            + _CHANGE * relation.momentary
            + _PAIR * (relation.arity > 1)
        )
        return kind + 3 * math.log(confidence) + _UNCLEAR * float(confidence < _CLEAR)

    def _may_be_said(self, name: str, tracks: Sequence[int] | np.ndarray) -> bool:
        labels = self._corpus.catalogue.trajectories.labels
        return may_be_said(RELATIONS[name], [CLASSES[labels[track]] for track in tracks])

    def _drafts_of(self, event: Events, merit: float) -> Iterator[_Draft]:
        relation = RELATIONS[self._names[event.relation[0]]]
        tracks = tuple(event.tracks[0, : relation.arity].tolist())
        span = max(event.start[0], self._period[0]), min(event.end[0], self._period[1])
        clauses = [Clause(relation.name, tuple(range(relation.arity)))]
        # A relation that is no verb takes the gait as its verb: "walking behind a car". Else that is one more detail.
        is_verb = relation.wording.says.split()[0].endswith("ing") or relation.name in _GAITS
        gait = [] if relation.name in _GAITS else self._first_that_holds(_GAITS[:-1], tracks, 0, span)
        direction, place = (self._first_that_holds(names, tracks, 0, span) for names in _DETAILS)
        if relation.arity == 1:
            details = [direction, place] if relation.momentary or relation.name in _GAITS else []
        else:
            details = [direction, place, [one for one in gait if one.relation == "running"]] if is_verb else [place]
        if not is_verb or relation.name in _DETAILS[0]:
            clauses[:0] = gait
        if (relation.arity > 1 and not (relation.symmetric or relation.momentary)) or relation.name == "passing":
            clauses += self._first_that_holds(("parked", "standing"), tracks, 1, span)
        for extra in ([], *filter(None, details)):
            query = Query(tuple(map(self._object, tracks)), conditions.join("while", [*clauses, *extra]))
            # As it is read back, so that what is verified is the sentence itself.
            yield _Draft(parse_query(say(query)), tracks, span, merit + _EACH_DETAIL * len(extra), relation.momentary)

    def _first_that_holds(
        self, names: Sequence[str], tracks: tuple[int, ...], position: int, span: tuple[float, float]
    ) -> list[Clause]:
        """As a clause, if one holds for most of the span."""
        events = self._single.take(self._single.tracks[:, 0] == tracks[position])
        shared = np.minimum(events.end, span[1]) - np.maximum(events.start, span[0])
        holding = self._names[events.relation[(shared >= 0.6 * (span[1] - span[0])) & (events.confidence >= _CLEAR)]]
        said = (name for name in names if name in holding and self._may_be_said(name, tracks[position:]))
        return [Clause(name, (position,)) for name in said][:1]

    def _object_of(self, track: int) -> Object:
        """By its looks, if a search confirms them, and else by its class."""
        catalogue = self._corpus.catalogue
        if catalogue.looks:
            named = Query(parse_query(catalogue.looks.names[track]).objects[:1])
            if (Search(self._corpus, named).matches(np.array([[track]])).verdict == MATCH).any():
                return named.objects[0]
        label = CLASSES[catalogue.trajectories.labels[track]]
        return parse_query(with_article(noun_of(label))).objects[0]

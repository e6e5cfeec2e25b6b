"""What could be said of an object: a few queries for each of its events, with how much each would tell."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from viref_jax.language import conditions
from viref_jax.language.query import Clause, Object, Query
from viref_jax.language.words import with_article
from viref_jax.relations.detection import detect
from viref_jax.relations.events import HOLDS, Events
from viref_jax.relations.table import POSITIONS, RELATIONS
from viref_jax.relations.wordings import parse_query
from viref_jax.search import intervals
from viref_jax.search.corpus import Corpus
from viref_jax.search.engine import Search
from viref_jax.search.inventory import VAGUE_RELATIONS, may_be_said, noun_of
from viref_jax.search.preference import proposals
from viref_jax.search.verdicts import MATCH
from viref_jax.tracks.classes import CLASSES, VEHICLES

_NAMES = np.array(list(RELATIONS))
_FACTS = 14  # of pairs, and again of the object alone, that are tried
_PER_RELATION = 3  # of those, with different other objects
_CLEAR = 0.65  # confidence under which an event is only spoken of for want of better
# The first of each that holds is said: how an object moves, and what tells it from others that do the same.
RESTS = ("parked", "standing", "waiting")
_GAITS = ("running", "walking", "driving", *RESTS)
_DIRECTIONS = ("going left", "going right", "going towards the camera", "going away from the camera")
_PLACES = ("on the left", "on the right", "in the middle")
# What is also told from the side of the second object: "a parked car being passed by a person".
_UNDERGONE = ("passing", "overtaking", "chasing", "going round", "getting in", "getting out", "riding", "carrying")
# Nats that a sentence gains or pays.
_MOTION, _CHANGE, _PAIR, _PROPOSED = 0.8, 0.3, 1.0, 1.0
_EACH_DETAIL, _PASSIVE, _VAGUE, _UNCLEAR = -0.5, -0.5, -0.6, -2.0


@lru_cache(1024)
def read_back(sentence: str) -> Query:
    """The drafts for different objects are mostly the same few sentences."""
    return parse_query(sentence)


class Draft(NamedTuple):
    query: Query
    tracks: tuple[int, ...]
    span: tuple[float, float]
    merit: float
    fact: object = None  # equal in drafts that only add different details to one clause
    is_momentary: bool = False


class Drafter:
    def __init__(self, corpus: Corpus, tracks: tuple[int, ...], period: tuple[float, float]) -> None:
        self._corpus, self._tracks, self._period = corpus, tracks, period
        self._labels = corpus.catalogue.trajectories.labels
        self._events = corpus.catalogue.events_with(np.array(tracks[:1]))
        others = self._events.tracks[self._events.tracks >= 0]
        events = corpus.catalogue.events_with(np.append(tracks, others))
        self._single = events.take((events.tracks[:, 1] < 0) & (events.confidence >= HOLDS))
        self._object = cache(self._object_of)

    def drafts(self, alone: bool) -> Iterator[Draft]:
        main, *context = self._tracks
        events = self._own_events()
        is_pair = events.tracks[:, 1] >= 0
        for some in (events.take(~is_pair), *([] if alone else [events.take(is_pair)])):
            merits = np.array([self._merit(some.take(slice(row, row + 1))) for row in range(len(some.start))])
            best = intervals.best_of_each(intervals.number_rows(np.c_[some.relation, some.tracks]), merits)
            told: list[int] = []
            for row in best[np.argsort(-merits[best], kind="stable")]:
                if np.isfinite(merits[row]) and len(told) < _FACTS and told.count(some.relation[row]) < _PER_RELATION:
                    drafts = list(self._drafts_of(some.take(slice(row, row + 1)), merits[row]))
                    told += [some.relation[row]] * bool(drafts)
                    yield from drafts
        others = [] if alone else context or np.setdiff1d(events.tracks[is_pair, :2], main).tolist()
        for other, text in proposals(self._corpus, main, others):
            query = read_back(text)
            yield Draft(query, (main, other), self._period, _PAIR + _MOTION + _PROPOSED, query.condition)

    def bare(self) -> Draft:
        """For objects of which nothing is known but that they are there."""
        return Draft(Query(tuple(map(self._object, self._tracks))), self._tracks, self._period, _UNCLEAR)

    def _own_events(self) -> Events:
        (main, *context), events = self._tracks, self._events
        undergoes = (events.tracks[:, 1] == main) & np.isin(events.relation, [POSITIONS[name] for name in _UNDERGONE])
        events = events.take((events.tracks[:, 0] == main) | undergoes)
        if context:
            on_demand = [name for name, one in RELATIONS.items() if one.arity == 2 and not one.stored]
            pair, ground = np.array([self._tracks]), self._corpus.catalogue.ground(0)
            events = Events.join([events, *(detect(name, ground, pair) for name in on_demand)])
            events = events.take((events.tracks == context[0]).any(axis=1))
        is_then = (events.end >= self._period[0]) & (events.start <= self._period[1])
        return events.take(is_then & (events.confidence >= HOLDS))

    def _merit(self, event: Events) -> float:
        relation, confidence = RELATIONS[_NAMES[event.relation[0]]], float(event.confidence[0])
        if not self._may_be_said(relation.name, event.tracks[0].tolist()):
            return -math.inf
        kind = (
            _VAGUE * (relation.name in VAGUE_RELATIONS)
            + _MOTION * (not relation.at_rest)
            + _CHANGE * relation.momentary
            + _PAIR * (relation.arity > 1)
            + _PASSIVE * (event.tracks[0, 0] != self._tracks[0])
        )
        return float(kind) + 3 * math.log(confidence) + _UNCLEAR * (confidence < _CLEAR)

    def _may_be_said(self, name: str, tracks: Sequence[int]) -> bool:
        labels = [CLASSES[self._labels[track]] for track in tracks]
        # Cars are parked or wait; they do not stand. And a person who stands may wait for nothing.
        is_odd = (
            name in ("standing", "standing together") if labels[0] in VEHICLES else name in ("waiting", "waiting at")
        )
        is_odd |= name in ("together", "standing together") and (labels[0], labels[1]) != ("person", "person")
        return not is_odd and may_be_said(RELATIONS[name], labels)

    def _drafts_of(self, event: Events, merit: float) -> Iterator[Draft]:
        relation = RELATIONS[_NAMES[event.relation[0]]]
        roles = event.tracks[0, : relation.arity].tolist()
        is_passive = roles[0] != self._tracks[0]
        tracks = tuple(roles[::-1] if is_passive else roles)
        span = max(event.start[0], self._period[0]), min(event.end[0], self._period[1])
        fact = Clause(relation.name, tuple(map(tracks.index, roles)))
        gait = [] if relation.name in _GAITS else self._first_that_holds(_GAITS, tracks, 0, span)
        direction, place = (self._first_that_holds(names, tracks, 0, span) for names in (_DIRECTIONS, _PLACES))
        rests = any(clause.relation in RESTS for clause in gait)
        other_rests = self._first_that_holds(RESTS, tracks, 1, span) if relation.arity > 1 else []
        if relation.arity > 1 and relation.at_rest and rests and not other_rests and len(self._tracks) == 1:
            return  # a car is not "parked next to" someone who walks by

        # A relation that is no verb takes the gait as its verb: "walking behind a car". Else that is one more detail.
        is_verb = relation.wording.says.split()[0].endswith("ing") or relation.name in _GAITS
        clauses = [*(gait if not is_verb or relation.name in _DIRECTIONS or (is_passive and rests) else []), fact]
        if not is_passive and (relation.name == "passing" or not (relation.symmetric or relation.momentary)):
            clauses += other_rests
        if relation.name.startswith("turning") or relation.name.endswith("direction"):
            direction = []  # two directions in one sentence are hard to follow
        if relation.arity == 1:
            details = [direction, place] if relation.momentary or relation.name in _GAITS else []
        elif is_passive:
            details = []
        else:
            details = [direction, [one for one in gait if one.relation == "running"]] if is_verb else [place]
        for extra in ([], *filter(None, details)):
            # A direction comes first, or it would seem to be that of the other object.
            ordered = [*extra, *clauses] if relation.arity > 1 and extra is not place else [*clauses, *extra]
            query = Query(tuple(map(self._object, tracks)), conditions.join("while", ordered))
            yield Draft(query, tracks, span, merit + _EACH_DETAIL * len(extra), fact, relation.momentary)

    def _first_that_holds(
        self, names: Sequence[str], tracks: tuple[int, ...], position: int, span: tuple[float, float]
    ) -> list[Clause]:
        """As a clause, if one holds for most of the span."""
        events = self._single.take(np.flatnonzero(self._single.tracks[:, 0] == tracks[position]))
        shared = np.minimum(events.end, span[1]) - np.maximum(events.start, span[0])
        holding = _NAMES[
            events.relation[(shared >= 0.6 * (span[1] - span[0])) & (events.confidence >= _CLEAR)]
        ].tolist()
        said = (name for name in names if name in holding and self._may_be_said(name, tracks[position:]))
        return [Clause(name, (position,)) for name in said][:1]

    def _object_of(self, track: int) -> Object:
        """By its looks, if a search confirms them, and else by its class."""
        catalogue = self._corpus.catalogue
        if catalogue.looks:
            named = Query(read_back(catalogue.looks.names[track]).objects[:1])
            if (Search(self._corpus, named).matches(np.array([[track]])).verdict == MATCH).any():
                return named.objects[0]
        return read_back(with_article(noun_of(CLASSES[self._labels[track]]))).objects[0]

"""Describes an object in sentences that were checked, and that fit as few other objects as possible.

Each draft is searched for, as a listener would, and is kept if it finds the object. It is better the fewer others it
finds. Where it finds several, a superlative or an ordinal can single the object out.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from viref_jax.errors import InputError
from viref_jax.language.grammar import ORDINALS
from viref_jax.language.query import Query, Superlative, clauses_of
from viref_jax.relations.table import RELATIONS
from viref_jax.relations.wordings import say
from viref_jax.search.corpus import Corpus
from viref_jax.search.drafts import RESTS, Draft, Drafter, read_back
from viref_jax.search.engine import Search
from viref_jax.search.results import Check, Match
from viref_jax.search.verdicts import MATCH, Scored
from viref_jax.tracks.scene import TrackId

_AROUND = 0.5  # seconds around a given moment
_FEW = 3
_SAMPLE = 200  # occurrences
_CLEAR_LEAD, _BARELY_FIRST = 0.01, -2.0  # nats over the next object in the search, and what a smaller lead pays
# Nats that a sentence pays: if another object is found first, for a superlative, and each time an ordinal grows e-fold.
_NOT_FIRST, _SUPERLATIVE, _ORDINAL = -6.0, -0.8, -1.0


class _Order(NamedTuple):
    name: Superlative
    lead: float  # over the next object, in the measure's unit, for a person to see it
    last_place: int = 1  # to which people count by it: "the second", "the third"


_OF_RESTING = (
    _Order("leftmost", 0.1, len(ORDINALS)),
    _Order("rightmost", 0.1, len(ORDINALS)),
    _Order("nearest", 0.5, 5),
    _Order("farthest", 2, 3),
)
_OF_MOVING = (_Order("first", 0.5, len(ORDINALS)), _Order("last", 0.5), _Order("fastest", 0.3), _Order("slowest", 0.3))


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
    drafter = Drafter(corpus, tracks, (-math.inf, math.inf) if at is None else (at - _AROUND, at + _AROUND))
    listener = _Listener(corpus)
    if said := listener.choose(list(drafter.drafts(alone)), top) or listener.choose([drafter.bare()], top):
        return said
    spans = " and ".join("from {:.1f} to {:.1f} s".format(*trajectories.spans[track]) for track in tracks)
    when = "" if at is None else f" at {at:g} s"
    if context is None:
        raise InputError(f"track {main} is not in view{when}: it is there {spans}")
    raise InputError(f"tracks {main} and {context} are never in view together{when}: they are there {spans}")


def _states_the_same(a: Draft, b: Draft) -> bool:
    """Two things said of the same objects at the same time are mostly one fact, such as following and being behind."""
    shared = min(a.span[1], b.span[1]) - max(a.span[0], b.span[0])
    is_at_once = shared >= min(a.span[1] - a.span[0], b.span[1] - b.span[0]) / 2
    is_reworded = a.fact == b.fact and a.query.objects == b.query.objects
    is_reworded |= a.query.superlative == b.query.superlative in [order.name for order in _OF_RESTING]
    return is_reworded or (a.tracks == b.tracks and is_at_once and a.is_momentary == b.is_momentary)


class _Listener:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._search = cache(self._searched)

    def choose(self, drafts: list[Draft], top: int) -> list[Description]:
        """A search only lowers a draft's merit, so the drafts that cannot win are never searched for."""
        waiting: list[tuple[Draft, Scored | None]] = [(draft, None) for draft in drafts]
        chosen: list[Draft] = []
        said: list[Description] = []
        while waiting and len(said) < top:
            draft, own = waiting.pop(max(range(len(waiting)), key=lambda n: waiting[n][0].merit))
            if own is None:
                waiting += self._tried(draft)
            elif said and draft.query.ordinal > _FEW:  # counting so far is a last resort for singling the object out
                continue
            elif not any(_states_the_same(draft, other) for other in chosen) and (match := self._match(draft, own)):
                chosen.append(draft)
                text, span = say(draft.query), (match.start_s, match.end_s)
                said.append(Description(*match[:3], text, float(draft.merit), *span, match.confidence, match.checks))
        return said

    def _searched(self, query: Query) -> tuple[Search, Scored]:
        """As its sentence is read back, so that what is verified is the sentence itself."""
        search = Search(self._corpus, read_back(say(query)))
        return search, search.matches()

    def _tried(self, draft: Draft) -> Iterator[tuple[Draft, Scored]]:
        """If the draft is true: it and its superlatives, each with its final merit and span, and its occurrence."""
        search, found = self._search(draft.query)
        (start, end), tracks = found.occurrences.spans.T, found.occurrences.tracks[:, : len(draft.tracks)]
        if tracks.shape[1] < len(draft.tracks):
            return
        is_own = (tracks == np.array([draft.tracks])).all(axis=1) & (found.verdict == MATCH)
        is_own &= (end >= draft.span[0]) & (start <= draft.span[1])
        if not is_own.any():
            return
        rivals = np.count_nonzero(np.bincount(tracks[:, 0]))
        is_main = tracks[:, 0] == draft.tracks[0]
        lead = found.score[is_main].max() - found.score[~is_main].max(initial=-math.inf)
        cost = _NOT_FIRST if lead <= 0 else _BARELY_FIRST * (lead < _CLEAR_LEAD)
        yield _settled(draft, cost - math.log(rivals), found.take(is_own).ranked(1))

        # In a long video, an object nearly always loses a contest to a sample of its rivals already.
        sample = np.flatnonzero(is_main | (np.arange(len(tracks)) % (len(tracks) // _SAMPLE + 1) == 0))
        few = found.take(sample) if len(sample) < len(tracks) / 2 else None
        for order in _orders_for(draft) if rivals > 1 else ():
            if few and not is_own[sample[search.contest(order.name, few).rows[: order.last_place]]].any():
                continue
            rows, _, merits, _ = search.contest(order.name, found)
            for place in np.flatnonzero(is_own[rows[: order.last_place]]).tolist():
                if len(rows) > 1 and (-np.diff(merits[max(place - 1, 0) : place + 2]) >= order.lead).all():
                    ranked = draft._replace(query=replace(draft.query, superlative=order.name, ordinal=place + 1))
                    yield _settled(ranked, _SUPERLATIVE + _ORDINAL * math.log1p(place), found.take(rows[[place]]))

    def _match(self, draft: Draft, own: Scored) -> Match | None:
        search, _ = self._search(draft.query)
        if not draft.query.superlative:
            return search.explain(own)[0]
        ids = tuple(self._corpus.catalogue.trajectories.ids[track] for track in draft.tracks)
        return next((match for match in search.find(1) if match.objects == ids and not match.unchecked), None)


def _settled(draft: Draft, change: float, own: Scored) -> tuple[Draft, Scored]:
    return draft._replace(merit=draft.merit + change, span=tuple(own.occurrences.spans[0].tolist())), own


def _orders_for(draft: Draft) -> list[_Order]:
    """Where an object is tells it apart only if it stays there; when it does something, only if it moves."""
    clauses = list(clauses_of(draft.query.condition))
    own = {clause.relation for clause in clauses if tuple(clause.objects) == (0,)}
    if not all(clause.relation in RELATIONS for clause in clauses):
        return []
    if own.isdisjoint(RESTS):
        if not draft.is_momentary and all(RELATIONS[clause.relation].at_rest for clause in clauses):
            return []
        keeps_going = not draft.is_momentary and len(draft.tracks) == 1
        # Far down a list, only a short phrase is easy to count by.
        orders = (
            [order._replace(last_place=min(order.last_place, _FEW)) for order in _OF_MOVING]
            if clauses[2:]
            else _OF_MOVING
        )
        return [order for order in orders if keeps_going or order.name in ("first", "last")]
    if len(clauses) == 1:
        return list(_OF_RESTING)
    across, in_depth = _OF_RESTING[:2], _OF_RESTING[2:]
    # With a second object, "nearest" would be measured from that.
    return [order._replace(last_place=1) for order in across] if draft.tracks[1:] else list(in_depth)

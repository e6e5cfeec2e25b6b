"""From a sentence to the objects that it means."""

import weakref
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from viref_jax.data.phrases import parse
from viref_jax.errors import InputError
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.footage import Footage
from viref_jax.models.folder import Model
from viref_jax.search.pace import keeps_pace
from viref_jax.search.query import Query, read_query
from viref_jax.search.ranking import Ranked, Ranking
from viref_jax.tracks.scene import TrackId
from viref_jax.tracks.trajectories import SEEN, TICKS_PER_SECOND

_IN_PACE = 0.2  # the share of its window for which a person must stand, or run, to be a good match for that

# A footage's catalogue lives as long as the footage does, so a second sentence costs only its own scoring.
_catalogues: weakref.WeakKeyDictionary[Footage, tuple[str, Catalogue]] = weakref.WeakKeyDictionary()


class Match(NamedTuple):
    video: str
    main: TrackId
    context: TrackId | None  # None for a sentence about one object
    score: float  # nats; compares the matches of one sentence
    start_s: float
    end_s: float
    good: bool  # False where class, looks or speed speak against it, or its objects are not in view


class Found(NamedTuple):
    matches: list[Match]  # best first
    unused: tuple[str, ...]  # the sentence's words that had no say


def find(model: Model, sentence: str, footages: Iterable[Footage], top: int) -> Found:
    check_request(sentence, top)
    parts = [catalogue_of(model, footage) for footage in footages]
    if not parts:
        raise InputError("there is no footage to search")
    return search_catalogue(model, sentence, Catalogue.join(parts), top, exact=True)


def search_catalogue(model: Model, sentence: str, catalogue: Catalogue, top: int, *, exact: bool) -> Found:
    check_request(sentence, top)
    if "pairs" not in catalogue.columns:
        catalogue = Catalogue.join([catalogue.only(n).with_candidates(model) for n in range(len(catalogue.entries))])
    query = read_query(model, sentence, catalogue)
    ranking = Ranking(catalogue, query, top)
    return Found(_matches(catalogue, query, ranking.exact() if exact else ranking.shortlisted()), query.unused)


def score_pair(model: Model, sentence: str, footage: Footage, main: TrackId, context: TrackId | None) -> float:
    """The score that a search gives; minus infinity for two tracks that are no candidate."""
    catalogue = catalogue_of(model, footage)
    query = read_query(model, sentence, catalogue)
    if query.context and context in (None, main):
        raise InputError("this sentence is about two objects; give another track's id as the context")
    if not query.context and context is not None:
        raise InputError("this sentence is about one object; leave the context out")
    tracks = [catalogue.trajectories.find(footage.name, id_) for id_ in (main, main if context is None else context)]
    chosen = np.flatnonzero((catalogue.candidates.pairs == [tracks]).all(axis=1))
    if not len(chosen):
        return -np.inf
    ranking = Ranking(catalogue, query, 1)
    ranking.score(chosen)
    return float(ranking.best.scores[0])


def check_request(sentence: str, top: int) -> None:
    """Refuses a bad request before any footage is read."""
    parse(sentence)
    check_top(top)


def check_top(top: int) -> None:
    if top < 1:
        raise InputError(f"the number of results (--top) is {top}; ask for at least 1")


def catalogue_of(model: Model, footage: Footage) -> Catalogue:
    identity, catalogue = _catalogues.get(footage, ("", None))
    if catalogue is None or identity != model.identity:
        catalogue = Catalogue.of(footage, model)
        _catalogues[footage] = model.identity, catalogue
    return catalogue


def _matches(catalogue: Catalogue, query: Query, ranked: Ranked) -> list[Match]:
    trajectories, matches = catalogue.trajectories, []
    for candidate, score, moments in zip(*ranked, strict=True):
        main, context = tracks = catalogue.candidates.pairs[candidate]
        start, end = (
            np.clip(moments, trajectories.spans[tracks, 0].min(), trajectories.spans[tracks, 1].max()).round(3).tolist()
        )
        # Spans may overlap where one track has a gap.
        ticks = np.arange(moments[0], moments[1] + 0.1, 1 / TICKS_PER_SECOND)
        good = trajectories.at(tracks[:, None], ticks)[..., SEEN].all(axis=0).any() and all(
            fit.plausible[track]
            and (not fit.pace or keeps_pace(fit.pace, trajectories, track[None], *moments[:, None]) > _IN_PACE)
            for fit, track in zip(query.roles, tracks, strict=False)
        )
        name, context_id = (
            trajectories.videos[trajectories.video[main]].name,
            trajectories.ids[context] if query.context else None,
        )
        matches.append(Match(name, trajectories.ids[main], context_id, float(score), start, end, bool(good)))
    return matches

"""Answers a query: its matches, then its nearest misses."""

import itertools
from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Int

from viref_jax.errors import InputError, some_of
from viref_jax.language import lexicon
from viref_jax.language.conditions import objects_of
from viref_jax.language.grammar import ORDINALS
from viref_jax.language.query import Query
from viref_jax.relations.events import HOLDS
from viref_jax.search import intervals, results
from viref_jax.search.corpus import Corpus
from viref_jax.search.evidence import Evidence
from viref_jax.search.explaining import Explainer
from viref_jax.search.headcounts import at_once
from viref_jax.search.loads import with_loads_as_looks
from viref_jax.search.matcher import Matcher, Occurrences
from viref_jax.search.objects import fit_objects
from viref_jax.search.plan import Plan
from viref_jax.search.preference import preferred
from viref_jax.search.results import Check, Match, Results, Spans
from viref_jax.search.superlatives import Contest, contest, standings
from viref_jax.search.times import Period
from viref_jax.search.unknowns import MOTION_REASON
from viref_jax.search.verdicts import MATCH, NEAR_MISS, POSSIBLE, Scored

TOP = 10  # results, unless another number is asked for

_OPEN = np.empty((1, 0), np.int32)  # one row in which no object is chosen


class Search:
    def __init__(self, corpus: Corpus, query: Query, period: Period = Period()) -> None:  # noqa: B008
        self._corpus, self._asked = corpus, query
        self._plan = Plan.of(with_loads_as_looks(query, corpus.catalogue))
        self.query = self._plan.query  # as it is evaluated
        self._fits = fit_objects(self._plan.query, corpus.catalogue)
        self._evidence = Evidence(corpus, self._plan.query)
        self._periods = None
        if period != Period():
            self._periods = np.array([period.in_video(name, corpus.started.get(name)) for name in corpus.names])
        # How many of the first objects a result names, and a caller may therefore choose.
        self.leading = next(n for n in itertools.count() if n not in self._plan.named)
        trajectories = corpus.catalogue.trajectories
        self._eligible = _has_places(corpus, query)[trajectories.video]

    def find(self, top: int | None = None, every: bool = False) -> Results:
        """The best occurrence of each set of objects, or with `every` all of them, and then near misses."""
        every = every or self._asked.every or self._plan.is_about_times
        if top is None and not (every or self._asked.counts):
            top = TOP
        good = self.matches()
        if self._asked.at_least:
            return self._headcount(good, top)
        if self._asked.superlative:
            return self._superlative(good, top or TOP)
        listed = preferred(self._corpus, self._plan, good if every else good.best_for_each(good.keys)).ranked(top)
        matches = self._explain(self._plan, listed)
        # A list without a limit has near misses only if it has nothing else.
        room = (top or TOP * (not matches)) - len(matches)
        return self._results(matches + self._near_misses(good.keys, room), good)

    def matches(self, tracks: Int[np.ndarray, "row _"] = _OPEN) -> Scored:
        """All matches and possible matches, with the first objects chosen as in `tracks`."""
        found = self._run(self._plan, [fit.is_possible for fit in self._fits], HOLDS, tracks)
        return found.take(found.verdict != NEAR_MISS)

    def best_of(self, tracks: Int[np.ndarray, "row _"]) -> Iterator[tuple[Plan, Scored]]:
        """The best result for each choice of the first objects, whose row is its `origin`, under the plan that gave it.

        Tracks that are never seen together get none.
        """
        if self._asked.at_least:
            raise InputError(
                f"this sentence is about {self._asked.at_least} objects or more, so it scores no single one"
            )
        rows = np.arange(len(tracks))
        for plan, allowed, least in self._attempts(thorough=True):
            if not len(rows):
                return
            found = self._run(plan, allowed, least, tracks[rows])
            found = preferred(self._corpus, plan, found.best_for_each(found.occurrences.origin[:, None]))
            origin = rows[found.occurrences.origin]
            yield plan, found._replace(occurrences=found.occurrences._replace(origin=origin))
            rows = np.setdiff1d(rows, origin)

    def judge(self, tracks: Int[np.ndarray, "row _"]) -> dict[int, Match]:
        """The same as results, by row."""
        return {
            row: match
            for plan, found in self.best_of(tracks)
            for row, match in zip(found.occurrences.origin.tolist(), self._explain(plan, found), strict=True)
        }

    def contest(self, superlative: str, found: Scored) -> Contest:
        return contest(superlative, self._corpus, found, self._plan)

    def explain(self, scored: Scored) -> list[Match]:
        return self._explain(self._plan, scored)

    def _attempts(self, thorough: bool) -> Iterator[tuple[Plan, list[Bool[np.ndarray, " track"]], float]]:
        """Ever looser ways to match: the plan, the tracks that each object may be, and the least confidence."""
        possible = [fit.is_possible for fit in self._fits]
        of_class = [fit.has_id & fit.has_class for fit in self._fits]
        # An object that only a negation speaks of stays as it is, or the negation would rule out more, not less.
        loosen = [position in self._plan.named for position in range(len(possible))]
        any_looks = [wide if loose else own for own, wide, loose in zip(possible, of_class, loosen, strict=True)]
        any_class = [fit.has_id if loose else own for own, fit, loose in zip(possible, self._fits, loosen, strict=True)]
        if thorough:
            yield self._plan, possible, HOLDS
        yield self._plan, any_looks, 0
        for plan in self._plan.relaxations():
            yield plan, any_looks if thorough else possible, HOLDS
        yield self._plan, any_class, 0 if thorough else HOLDS
        if thorough:
            yield self._plan.without_condition(), any_class, HOLDS

    def _run(self, plan: Plan, allowed: list[np.ndarray], least: float, tracks: Int[np.ndarray, "row _"]) -> Scored:
        masks = np.array(allowed) & self._eligible[None]
        given = Occurrences.of(plan, tracks)
        given = given.take(masks[np.arange(tracks.shape[1])[None], tracks].all(axis=1))
        for position, column in enumerate(tracks.T):
            masks[position] &= np.isin(np.arange(masks.shape[1]), column)
        matcher = Matcher(plan, self._evidence, masks, least)
        found = matcher.match(plan.condition, given)
        found = matcher.choose([0], matcher.in_view(sorted({*plan.named} - {*objects_of(plan.condition)}), found))
        if self._periods is not None and not self._asked.at_least:
            found = found.take(self._is_in_period(found))
        scored = Scored.of(plan, self._fits, found, self._evidence.groups)
        if plan.is_about_times:  # one result for each period, whichever objects are in view
            videos = self._corpus.catalogue.trajectories.video[scored.keys[:, :1]]
            scored = scored._replace(keys=np.where(scored.keys < 0, scored.keys, videos))
        return scored.merged(self._plan) if tracks is _OPEN else scored

    def _is_in_period(self, found: Occurrences) -> Bool[np.ndarray, " row"]:
        if self._periods is None:
            return np.ones(len(found.tracks), bool)
        start, end = self._periods[self._corpus.catalogue.trajectories.video[found.tracks[:, 0]]].T
        return (found.spans[:, 1] >= start) & (found.spans[:, 0] <= end)

    def _near_misses(self, taken: Int[np.ndarray, "row object"], count: int) -> list[Match]:
        misses: list[Match] = []
        has_class = any(lexicon.meaning(one.noun) and one.noun != "object" for one in self._asked.objects)
        if self._plan.is_about_times or not (self._plan.has_checks or has_class):
            return misses  # nothing tells one track from another
        for plan, allowed, least in self._attempts(thorough=False):
            if len(misses) >= count:
                break
            try:
                found = self._run(plan, allowed, least, _OPEN)
            except intervals.TooManyCombinations:
                continue
            numbers = intervals.number_rows(np.concatenate([taken, found.keys]))
            found = found.take((found.verdict == NEAR_MISS) & ~np.isin(numbers[len(taken) :], numbers[: len(taken)]))
            found = found.best_for_each(found.keys).ranked(count)
            misses += self._explain(plan, found)
            taken = np.concatenate([taken, found.keys])
        return sorted(misses, key=lambda miss: -miss.score)[: max(count, 0)]

    def _headcount(self, each: Scored, top: int | None) -> Results:
        """One result for each period, which names all the objects that fit at its peak."""
        least, trajectories = self._asked.at_least, self._corpus.catalogue.trajectories
        periods, peaks = at_once(each, least, trajectories.video)
        periods = periods.take(self._is_in_period(periods.occurrences))
        listed, matches = periods.ranked(top), []
        for match, number in zip(self.explain(listed), listed.occurrences.origin, strict=True):
            ids = tuple(dict.fromkeys([match.main, *(trajectories.ids[track] for track in peaks[number].tracks)]))
            check = Check(f"at least {least} at once", True, f"up to {len(ids)}")
            named = match._replace(context=next(iter(ids[1:]), None), objects=ids, checks=(*match.checks, check))
            matches.append(named._replace(peak_s=round(peaks[number].time, 3)))
        return self._results(matches, periods)

    def _superlative(self, found: Scored, top: int) -> Results:
        """The winner is the match, and the runners-up are its near misses."""
        name = self._asked.superlative or ""
        if not len(found.keys):
            return self._results(self._near_misses(found.keys, top), found)
        listed, measured = standings(name, self._asked.ordinal, self._corpus, found, self._plan, top)
        tracks, spans = found.occurrences.tracks[:, 0], found.occurrences.spans
        if not len(listed.keys) and self._evidence.unknowns.touch(tracks, spans, False).any():
            return self._without_a_winner(name, found, top)
        ordinal = self._asked.ordinal
        part = f"{ORDINALS[ordinal - 1]} {name}".removesuffix(" first") if ordinal > 1 else name
        matches = [
            match._replace(checks=(*match.checks, Check(part, match.good, text)))
            for match, text in zip(self.explain(listed), measured, strict=True)
        ]
        return self._results(matches, listed)

    def _without_a_winner(self, name: str, found: Scored, top: int) -> Results:
        """The camera's motion hides all speeds, so any of the objects may be the fastest."""
        found = found._replace(verdict=np.full_like(found.verdict, POSSIBLE), confidence=(found.confidence + HOLDS) / 2)
        matches = [
            match._replace(unchecked=(*match.unchecked, name), checks=(*match.checks, Check(name, None, MOTION_REASON)))
            for match in self.explain(found.best_for_each(found.keys).ranked(top))
        ]
        return self._results(matches, found)

    def _explain(self, plan: Plan, scored: Scored) -> list[Match]:
        return Explainer(self._corpus, plan, self._fits, self._evidence.groups, scored).matches()

    def _results(self, matches: list[Match], found: Scored) -> Results:
        counted = [0] if 0 not in self._asked.interchangeable else list(self._plan.query.interchangeable)
        video, good = self._corpus.catalogue.trajectories.video, intervals.rows_of(found.verdict != NEAR_MISS)
        best = np.full(max(len(video), len(self._corpus.names)) + 1, NEAR_MISS)  # verdict, by key
        for position in counted:
            np.minimum.at(best, found.keys[:, position], found.verdict)
        names = np.array(self._corpus.names, object)[video[found.occurrences.tracks[:, 0][good]]].tolist()
        return Results(
            matches,
            self._asked,
            spans=Spans(names, intervals.take(found.occurrences.spans, good), found.verdict[good] == MATCH),
            main_objects={results.VERDICTS[verdict]: int((best == verdict).sum()) for verdict in (MATCH, POSSIBLE)},
        )


def _has_places(corpus: Corpus, query: Query) -> Bool[np.ndarray, " video"]:
    places = {one.noun for one in query.objects if one.is_place}
    if not places:
        return np.ones(len(corpus.names), bool)
    if unknown := places.difference(corpus.places):
        raise InputError(f"there is no zone or line {min(unknown)!r}; there are {some_of(corpus.places) or 'none'}")
    return np.array([places <= corpus.zones.get(name, {}).keys() for name in corpus.names], bool)

"""Gives each occurrence its verdict, its confidence and the score that orders it."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

from viref_jax.language.query import Not
from viref_jax.relations.events import HOLDS
from viref_jax.search import intervals
from viref_jax.search.matcher import CONFIDENCE, MEASURES, Occurrences
from viref_jax.search.objects import Fit
from viref_jax.search.plan import GROUP, Hint, Plan
from viref_jax.search.unknowns import is_stand_in

MATCH, POSSIBLE, NEAR_MISS = range(3)  # positions in `results.VERDICTS`

_VERDICT_GAP = 50.0  # nats between the verdicts, so that the score alone orders the results
_OTHER_PARTS = 0.1  # the weakest event decides the order, and the others count this much
_BRIEF = 0.05  # nats at most; of equally sure states, the longer comes first
_TIES = 1e-6  # in a count, the confidence decides the order, and all else counts this much
_WAIVED = 0.1  # confidence in a part for which not even a doubtful event was found
_SAME_OCCURRENCE = 1.0  # seconds between two spans of the same objects that are one occurrence


class Scored(NamedTuple):
    occurrences: Occurrences
    keys: Int[np.ndarray, "row object"]  # the tracks, with each group's lowest in the place of any of its members
    verdict: Int[np.ndarray, " row"]
    confidence: Float[np.ndarray, " row"]  # that of the weakest part
    merit: Float[np.ndarray, " row"]  # nats; orders the rows of one verdict

    @classmethod
    def of(cls, plan: Plan, fits: Sequence[Fit], found: Occurrences, groups: Sequence[np.ndarray]) -> Self:
        count, is_hint = len(found.tracks), np.array([isinstance(part, Hint) for part in plan.parts], bool)
        is_open = is_hint[None] | is_stand_in(found.found[:, :, MEASURES])
        events = found.found[:, :, CONFIDENCE]
        # Where a rule leaves a pair undecided, it has still checked that the two are placed and move as they must.
        is_pair = np.array([len(getattr(part, "objects", ())) > 1 for part in plan.parts], bool) & ~is_hint
        open_parts = np.where(is_pair[None] & (events < HOLDS), HOLDS, np.nan)
        waived = np.full((len(plan.waived), count), _WAIVED)
        parts = [*np.where(is_open, open_parts, events).T, *waived]
        is_unchecked = (np.isfinite(events) & is_open).any(axis=1) | bool(plan.query.unchecked)
        logs = np.log(np.concatenate([events.T, waived]))
        logs[np.isnan(logs)] = 0
        merit = logs.min(axis=0, initial=0) + _OTHER_PARTS * logs.sum(axis=0)
        merit -= _BRIEF / (1 + np.diff(found.spans)[:, 0]) * ~found.is_momentary
        for position in plan.named:
            fit, tracks = fits[position], found.tracks[:, position].astype(np.intp)
            is_chosen = tracks >= 0
            parts.append(np.where(is_chosen, fit.weakest[tracks], np.nan))
            is_unchecked |= is_chosen & fit.is_unchecked[tracks]
            merit += is_chosen * fit.scores[tracks]

        weakest = functools.reduce(np.fmin, parts, np.full(count, np.nan))
        weakest = np.where(np.isnan(weakest), np.where(is_unchecked, _WAIVED, 1.0), weakest)
        verdict = np.where(weakest < HOLDS, NEAR_MISS, np.where(is_unchecked, POSSIBLE, MATCH))
        confidence = np.where(verdict == POSSIBLE, (weakest + HOLDS) / 2, weakest)
        if plan.query.counts:  # so that the most doubtful of those counted are at the end
            merit = np.log(np.maximum(confidence, _TIES)) + _TIES * merit

        keys, lowest = found.tracks.copy("F"), np.array([members.min() for members in groups], np.int32)
        for number, part in enumerate(plan.parts):
            if getattr(part, "relation", None) == GROUP and count:
                keys[:, part.objects[0]] = lowest[found.found[:, number, MEASURES][:, 1].astype(int)]  # type: ignore[union-attr]
        for one, other in itertools.combinations(sorted(plan.query.interchangeable), 2):  # sorts these columns
            keys[:, one], keys[:, other] = (
                np.minimum(keys[:, one], keys[:, other]),
                np.maximum(keys[:, one], keys[:, other]),
            )
        return cls(found, keys, verdict, confidence, merit)

    @property
    def score(self) -> Float[np.ndarray, " row"]:
        return self.merit - _VERDICT_GAP * self.verdict

    def take(self, rows: np.ndarray) -> Self:
        rows = intervals.rows_of(rows)
        return type(self)(self.occurrences.take(rows), *(intervals.take(column, rows) for column in self[1:]))

    def merged(self, plan: Plan) -> Self:
        """One row for each occurrence: the branches of an "or", or a group's members, may find the same one."""
        spans = self.occurrences.spans
        # A gap in a negation, however short, is an event that speaks against it.
        gap = 0 if any(isinstance(part, Not) for part in plan.parts) else _SAME_OCCURRENCE
        run = intervals.runs(intervals.table(*self.keys.T, self.verdict), spans, gap)
        best = self.take(intervals.best_of_each(run, self.merit))
        return best._replace(occurrences=best.occurrences._replace(spans=intervals.hulls(run, spans)))

    def best_for_each(self, keys: Int[np.ndarray, "row _"]) -> Self:
        return self.take(intervals.best_of_each(intervals.number_rows(keys), self.score))

    def ranked(self, top: int | None) -> Self:
        return self.take(intervals.highest(self.score, top))

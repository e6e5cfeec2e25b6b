"""Writes an occurrence out as a result, with a check for each part of the sentence."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int

from viref_jax.language.conditions import DISTANCE, IN_VIEW, SPEED
from viref_jax.language.query import Clause, Not, Object, clauses_of
from viref_jax.relations.definition import rounded
from viref_jax.relations.events import HOLDS, Events
from viref_jax.relations.table import RELATIONS
from viref_jax.relations.wordings import say_clause, say_object
from viref_jax.search.corpus import Corpus
from viref_jax.search.matcher import CONFIDENCE, MEASURES, SECONDS
from viref_jax.search.objects import Fit
from viref_jax.search.plan import GROUP, Hint, LooseReading, Plan, objects_of
from viref_jax.search.results import Check, Match
from viref_jax.search.unknowns import MOTION_REASON, ZONE_REASON, is_stand_in
from viref_jax.search.verdicts import NEAR_MISS, Scored

_TEMPLATES = {IN_VIEW: "", DISTANCE: "{0} m apart, ", SPEED: "{0} m/s ({1} km/h), ", GROUP: "{0} together, "}
_NOT_KNOWN = "boxes do not show this, or the wording is not known"


class Explainer:
    def __init__(
        self, corpus: Corpus, plan: Plan, fits: Sequence[Fit], groups: Sequence[np.ndarray], scored: Scored
    ) -> None:
        self._corpus, self._plan, self._fits, self._groups, self._scored = corpus, plan, fits, groups, scored
        self._wordings: dict[int, str] = {}

    def matches(self) -> list[Match]:
        return [self._match(row, score) for row, score in enumerate(self._scored.score.tolist())]

    def _match(self, row: int, score: float) -> Match:
        trajectories, scored = self._corpus.catalogue.trajectories, self._scored
        tracks, found = scored.occurrences.tracks[row], scored.occurrences.found[row]
        members = {position: [int(tracks[position])] for position in self._plan.named if tracks[position] >= 0}
        for part, event in zip(self._plan.parts, found, strict=True):
            if isinstance(part, Clause) and part.relation == GROUP:
                own = members[part.objects[0]]
                own += [track for track in self._groups[int(event[MEASURES][1])].tolist() if track not in own]

        checks = [check for position in members for check in self._fits[position].checks(tracks[position])]
        checks += [
            self._check(part, event, tracks)
            for part, event in zip(self._plan.parts, found, strict=True)
            if np.isfinite(event[CONFIDENCE])
        ]
        checks += [Check(self._words(part, tracks), False, self._why_not(part, row)) for part in self._plan.waived]
        checks += [Check(words, None, _NOT_KNOWN) for words in self._plan.query.unchecked]

        ids = tuple(trajectories.ids[track] for own in members.values() for track in own)
        video = trajectories.videos[trajectories.video[tracks[0]]].name
        start, end = scored.occurrences.spans[row].round(3).tolist()
        return Match(
            video=video,
            main=ids[0],
            context=ids[1] if len(ids) > 1 else None,
            score=score,
            start_s=start,
            end_s=end,
            good=bool(scored.verdict[row] != NEAR_MISS),
            confidence=round(float(scored.confidence[row]), 3),
            unchecked=tuple(dict.fromkeys(check.part for check in checks if check.held is None)),
            objects=ids,
            checks=tuple(checks),
            time=self._corpus.time_at(video, start),
        )

    def _check(self, part: Clause | Not, event: Float[np.ndarray, " 4"], tracks: Int[np.ndarray, " object"]) -> Check:
        if isinstance(part, Hint):
            return Check(part.words, None, _NOT_KNOWN)
        if isinstance(part, LooseReading):
            return Check(part.words, None, f'only if it means "{part.relation}"')
        if is_stand_in(event[MEASURES]):
            at_zone = any(self._plan.query.objects[position].is_place for position in objects_of(part))
            reason = ZONE_REASON if at_zone else MOTION_REASON
            if isinstance(part, Clause) and event[CONFIDENCE] < HOLDS:  # the rule itself left it undecided
                reason = RELATIONS[part.relation].cannot_tell
            return Check(self._words(part, tracks), None, reason)
        held, seconds = bool(event[CONFIDENCE] >= HOLDS), float(event[SECONDS])
        if isinstance(part, Not):
            measured = f"no sign of it, for {rounded(seconds)} s"
        elif self._plan.query.objects[part.objects[-1]].is_place:
            metres = rounded(event[MEASURES][0])
            measured = f"{metres} m from it, " * (metres != "0") + f"for {rounded(seconds)} s"
        elif part.relation in _TEMPLATES:
            measured = (
                _TEMPLATES[part.relation].format(*map(rounded, event[MEASURES][0] * np.array([1, 3.6])))
                + f"for {rounded(seconds)} s"
            )
        else:
            measured = RELATIONS[part.relation].explain(event[MEASURES], seconds) or f"within {rounded(seconds)} s"
        return Check(self._words(part, tracks), held, measured if held else f"not clearly ({measured})")

    def _words(self, part: Clause | Not, tracks: Int[np.ndarray, " object"]) -> str:
        """What is said of another object than the main one starts with that object, as in "car 3 parked"."""
        query, clauses = self._plan.query, [one for one in clauses_of(part) if not isinstance(one, Hint)]
        words = " and ".join(map(self._said, clauses))
        subject = clauses[0].objects[0]
        if isinstance(part, Not) and subject not in self._plan.named:
            return f"no {query.objects[subject].noun} {'ever ' * part.ever}{words}"
        if isinstance(part, Not):
            words = f"{'never' if part.ever else 'not'} {words}"
        if subject == 0:
            return words
        id_ = self._corpus.catalogue.trajectories.ids[tracks[subject]] if tracks[subject] >= 0 else None
        return f"{say_object(Object(query.objects[subject].noun, id=id_))} {words}"

    def _said(self, clause: Clause) -> str:
        if id(clause) not in self._wordings:  # a program's clause may hold lists, and so have no hash
            self._wordings[id(clause)] = GROUP if clause.relation == GROUP else say_clause(self._plan.query, clause)
        return self._wordings[id(clause)]

    def _why_not(self, part: Clause | Not, row: int) -> str:
        """What the objects do instead, at the time of the occurrence."""
        if isinstance(part, Not):
            return "it does, or its track is too short or unsteady to tell"
        occurrences, objects = self._scored.occurrences, self._plan.tracked(part)[:2]
        tracks, (start, end) = occurrences.tracks[row, objects], occurrences.spans[row]
        events = self._own_events
        same = (events.tracks[:, :2] == np.array([*tracks, -1])[:2]).all(axis=1)
        events = events.take(same & (events.start <= end) & (events.end >= start))
        names = [list(RELATIONS)[number] for number in events.relation]
        if part.relation not in RELATIONS or len(objects) != len(part.objects) or not names:
            return "not seen"
        if part.relation in names:
            own = names.index(part.relation)
            return f"only from {events.start[own]:.1f} to {events.end[own]:.1f} s"
        asked = RELATIONS[part.relation]
        merits = [2 * (name == asked.opposite) + (RELATIONS[name].needs_motion == asked.needs_motion) for name in names]
        return f"{names[int(np.argmax(merits + events.confidence))]} instead"

    @cached_property
    def _own_events(self) -> Events:
        tracks = self._scored.occurrences.tracks
        events = self._corpus.catalogue.events_with(tracks[tracks >= 0])
        return events.take(events.confidence >= HOLDS)

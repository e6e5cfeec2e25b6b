"""Finds the objects and times for which a condition holds, by joining events on their tracks and their times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.language.conditions import IN_VIEW, affirmed, objects_of
from viref_jax.language.query import Clause, Condition, Join, Not, Range, clauses_of
from viref_jax.relations.events import HOLDS, Events
from viref_jax.relations.margins import as_undecided
from viref_jax.search import intervals
from viref_jax.search.evidence import Evidence
from viref_jax.search.plan import MEASURED, Hint, Lasting, LooseReading, Plan, traits_of
from viref_jax.search.unknowns import is_stand_in

# Columns of `Occurrences.found`.
CONFIDENCE, SECONDS, MEASURES = 0, 1, slice(2, 4)

_SHORTEST = 1.0  # seconds for which two conditions must hold together, unless one of them is itself brief
_MARGIN = 0.3  # seconds kept between an event and its negation, as an event's ends are not sharp
_HANDOVER = 2.0  # seconds by which one event may overlap, or stop short of, the one that follows it
_ABSENCE = 0.9  # confidence that something did not happen, where not even a doubtful event was found
_BYSTANDERS = 6
_ALWAYS = np.array([[-np.inf, np.inf]])


class Occurrences(NamedTuple):
    """Ways in which a condition holds. The arrays are stored column by column; see `intervals.table`."""

    tracks: Int[np.ndarray, "row object"]  # -1 for an object that is not chosen yet
    spans: Float[np.ndarray, "row 2"]
    is_momentary: Bool[np.ndarray, " row"]  # the span is that of a momentary event, which lasting ones do not cut
    found: Float[np.ndarray, "row part 4"]  # the event behind each of the plan's parts; NaN where it played no role
    origin: Int[np.ndarray, " row"]  # the given row that this one extends

    @classmethod
    def of(cls, plan: Plan, tracks: Int[np.ndarray, "row _"]) -> Self:
        """Rows in which the first objects are these tracks, and all else is open."""
        count = len(tracks)
        padded = np.full((count, len(plan.query.objects)), -1, np.int32, order="F")
        padded[:, : tracks.shape[1]] = tracks
        return cls(
            padded,
            _always(count),
            np.zeros(count, bool),
            np.full((count, len(plan.parts), 4), np.nan, np.float32, order="F"),
            np.arange(count),
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Int[np.ndarray, " _"] | Bool[np.ndarray, " row"]) -> Self:
        rows = intervals.rows_of(rows)
        return type(self)(*(intervals.take(column, rows) for column in self))


@dataclass(frozen=True)
class Matcher:
    plan: Plan
    evidence: Evidence
    allowed: Bool[np.ndarray, "object track"]
    least: float = HOLDS  # confidence that an event needs
    with_stand_ins: bool = True  # for the events that the camera's motion hides
    is_timed: bool = True  # False within a `Lasting`, which times its parts together
    denial: Not | None = None  # the negation for which counter-examples are sought

    def match(self, condition: Condition, given: Occurrences) -> Occurrences:
        """Extends the given rows in every way that makes the condition hold within their spans."""
        chosen = given.tracks >= 0
        if not len(chosen):
            return given
        if (differs := (chosen != chosen[:1]).any(axis=1)).any():  # the branches of an "or" chose other objects
            return Occurrences.join([self.match(condition, given.take(rows)) for rows in (~differs, differs)])
        match condition:
            case Clause():
                return self._clause(condition, given)
            case Not():
                return self._negation(condition, given)
            case Lasting():
                return self._lasting(condition, given)
            case Join("while", parts):
                return self._together(list(parts), given)
            case Join("or", parts):
                return Occurrences.join([self.match(part, given) for part in parts])
            case _:
                return self._in_sequence(condition, given)

    def in_view(self, objects: Sequence[int], given: Occurrences) -> Occurrences:
        """Narrows the rows to the time for which these objects are in view. An open one takes every track that is."""
        for position in objects:
            given = self.match(Clause(IN_VIEW, (position,)), given)
        return given

    def choose(self, objects: Sequence[int], given: Occurrences) -> Occurrences:
        """The same for only those of the objects that are still open."""
        for position in objects:
            if (is_open := given.tracks[:, position] < 0).any():
                given = Occurrences.join([given.take(~is_open), self.in_view([position], given.take(is_open))])
        return given

    def _together(self, parts: list[Condition], given: Occurrences) -> Occurrences:
        while parts and len(given.tracks):
            chosen = set(np.flatnonzero(given.tracks[0] >= 0).tolist())
            given = self.match(parts.pop(min(range(len(parts)), key=lambda n: self._cost(parts[n], chosen))), given)
        return given

    def _lasting(self, lasting: Lasting, given: Occurrences) -> Occurrences:
        found = replace(self, is_timed=False)._together(list(lasting.parts), _reopened(given))
        seconds, outer = found.spans[:, 1] - found.spans[:, 0], given.take(found.origin)
        parts = [part for part in map(self.plan.position, lasting.parts) if part is not None]
        found.found[:, parts, SECONDS] = seconds[:, None]
        is_unseen = is_stand_in(found.found[:, parts, MEASURES]).sum(axis=1) > 0
        kept = _is_within(seconds, lasting.seconds, is_unseen) & _overlap_enough(outer.spans, found.spans)
        spans = np.where(outer.is_momentary[:, None], outer.spans, _intersection(outer.spans, found.spans))
        return found._replace(spans=spans, is_momentary=outer.is_momentary, origin=outer.origin).take(kept)

    def _cost(self, part: Condition, chosen: set[int]) -> tuple[int, ...]:
        """Stored events come first, as they narrow the objects down cheaply. A negation needs its objects chosen."""
        if not isinstance(part, Clause):
            return (1 if affirmed(part) else 3,)
        traits, objects = traits_of(part, self.plan.query), set(part.objects)
        if objects <= chosen and traits.is_stored:
            return (-1,)
        return (0 if traits.is_stored else 2, chosen.isdisjoint(objects), -len(objects), not traits.is_momentary)

    def _clause(self, clause: Clause, given: Occurrences) -> Occurrences:
        traits, objects = traits_of(clause, self.plan.query), self.plan.tracked(clause)
        if traits.is_stored:
            events = self.evidence.stored(clause, self.allowed[objects])
        else:
            given = self.choose(objects, given)
            events = self.evidence.detected(clause, np.unique(given.tracks[:, objects], axis=0))
        if not len(given.tracks):
            return given
        events = self._fitting(clause, events)
        if self.with_stand_ins and self.evidence.catalogue.changing_views:
            stand_ins = self._fitting(clause, self.evidence.stand_ins(clause, self.allowed[objects]))
            events = Events.join([events, stand_ins]) if len(stand_ins.start) else events
        if isinstance(clause, LooseReading):
            events = as_undecided(events)
        if self.plan.is_bystander(clause) and given.tracks[0, objects[0]] < 0:
            events = _few_at_a_time(events, self.evidence.catalogue.trajectories.video)
        return self._with_events(given, clause, events, traits.is_momentary)

    def _fitting(self, clause: Clause, events: Events) -> Events:
        kept = events.confidence >= (0 if isinstance(clause, Hint) else self.least)
        kept |= is_stand_in(events.measures)
        for column, position in enumerate(self.plan.tracked(clause)):
            kept &= self.allowed[position].take(events.tracks[:, column])
        if clause.seconds and self.is_timed:
            kept &= _is_within(events.end - events.start, clause.seconds, is_stand_in(events.measures))
        return events.take(kept)

    def _with_events(self, given: Occurrences, clause: Clause, events: Events, is_momentary: bool) -> Occurrences:
        objects, chosen = self.plan.tracked(clause), given.tracks[0] >= 0
        shared = [column for column, position in enumerate(objects) if chosen[position]]
        keys, event_keys = given.tracks[:, [objects[column] for column in shared]], events.tracks[:, shared]
        if chosen.any() and not shared:
            video = self.evidence.catalogue.trajectories.video
            keys, event_keys = video[given.tracks.max(axis=1, keepdims=True)], video[events.tracks[:, :1]]
        event_spans = intervals.table(events.start, events.end)
        rows, picks = intervals.overlapping(keys, given.spans, event_keys, event_spans)

        kept = _overlap_enough(intervals.take(given.spans, rows), intervals.take(event_spans, picks))
        new = [(events.tracks[:, column], position) for column, position in enumerate(objects) if not chosen[position]]
        for tracks, position in new:
            for other in filter(chosen.__getitem__, self._distinct_from(position)):
                kept &= given.tracks[:, other][rows] != tracks[picks]
        found, picks = given.take(rows[kept]), picks[kept]
        for tracks, position in new:
            found.tracks[:, position] = tracks[picks]
        spans = intervals.take(event_spans, picks)
        if (part := self.plan.position(clause)) is not None:
            found.found[:, part, CONFIDENCE] = events.confidence[picks]
            found.found[:, part, SECONDS] = spans[:, 1] - spans[:, 0]
            found.found[:, part, MEASURES] = events.measures.take(picks, axis=0)
        spans = spans if is_momentary else _intersection(found.spans, spans)
        return found._replace(
            spans=np.where(found.is_momentary[:, None], found.spans, spans),
            is_momentary=found.is_momentary | is_momentary,
        )

    def _distinct_from(self, position: int) -> list[int]:
        """The objects that this one cannot be. "Not following anyone" also covers those that other clauses name."""
        query = self.plan.query
        if self.denial is None or query.objects[position].is_other:
            return list(range(len(query.objects)))
        own = objects_of(self.denial)
        return own if set(own).isdisjoint(query.interchangeable) else [*own, *query.interchangeable]

    def _negation(self, negation: Not, given: Occurrences, period: intervals.Spans = _ALWAYS) -> Occurrences:
        """The time for which the objects are seen well enough to tell, less all events, doubtful ones included.

        `period` is what "never" covers, for all of the given rows or for each.
        """
        query, clauses = self.plan.query, list(clauses_of(negation))
        named = [position for position in self.plan.named if position in objects_of(negation)]
        origins, period = given.origin, np.broadcast_to(period, given.spans.shape)
        given = given._replace(origin=np.arange(len(origins)))
        given = self.in_view(named or [0], given)
        moved = {clause.objects[0] for clause in clauses if traits_of(clause, query).needs_motion}
        for position in sorted(moved.intersection(self.plan.named)):
            given = self.match(Clause(MEASURED, (position,)), given)

        ever = self._is_never(negation)
        asked = _reopened(given)._replace(spans=period[given.origin] if ever else given.spans)
        asked = asked if ever else asked._replace(is_momentary=given.is_momentary)
        given = given._replace(origin=origins[given.origin])
        counter = replace(self, least=0, with_stand_ins=False, is_timed=True, denial=negation).match(
            negation.part, asked
        )
        if ever:
            found = given.take(~np.isin(asked.origin, counter.origin))
        else:
            rows, spans = intervals.subtract(given.spans, counter.origin, counter.spans + np.array([[-1, 1]]) * _MARGIN)
            is_whole = (spans == given.spans[rows]).all(axis=1)
            kept = is_whole | ((spans[:, 1] - spans[:, 0] >= _SHORTEST) & ~given.is_momentary[rows])
            found = given.take(rows[kept])._replace(spans=spans[kept])
        if (part := self.plan.position(negation)) is not None:
            found.found[:, part, CONFIDENCE] = _ABSENCE
            found.found[:, part, SECONDS] = found.spans[:, 1] - found.spans[:, 0]
            is_hidden = self._is_hidden(clauses, _reopened(found) if ever else found)
            found.found[:, part, MEASURES] = np.where(is_hidden, np.nan, 0)[:, None]
        return found

    def _is_hidden(self, clauses: Sequence[Clause], rows: Occurrences) -> Bool[np.ndarray, " row"]:
        """Whether the camera's motion could have hidden an event of these clauses."""
        is_hidden = np.zeros(len(rows.tracks), bool)
        for clause in clauses if self.evidence.catalogue.changing_views else ():
            if (at_zone := self.evidence.is_at_zone(clause)) or traits_of(clause, self.plan.query).needs_motion:
                for position in clause.objects:
                    is_hidden |= self.evidence.unknowns.touch(rows.tracks[:, position], rows.spans, at_zone)
        return is_hidden

    def _is_never(self, part: Condition) -> bool:
        """Denying a momentary event or a duration for a moment would say nothing, so it is denied for all time."""
        if not isinstance(part, Not):
            return False
        clauses = affirmed(part.part)
        return part.ever or any(traits_of(one, self.plan.query).is_momentary or one.seconds for one in clauses)

    def _in_sequence(self, join: Join, given: Occurrences) -> Occurrences:
        """For "and", "then" and "until", whose parts hold at times of their own. The span covers them all."""
        parts = sorted(join.parts, key=lambda part: join.how == "and" and isinstance(part, Not))
        if join.how != "and" and self._is_never(parts[0]) and parts[1:]:  # it needs the time of what comes after it
            parts[:2] = parts[1::-1]
        found = self.match(parts[0], _reopened(given))
        last = found.spans
        for part in parts[1:]:
            if isinstance(part, Not) and self._is_never(part):
                period = _always(len(last))
                if join.how != "and":
                    is_before = part is join.parts[0]
                    period[:, int(is_before)] = last[:, int(not is_before)]
                denied = self._negation(part, _reopened(found), period)
                earlier, last = found.take(denied.origin), last[denied.origin]
                found = denied._replace(spans=earlier.spans, origin=earlier.origin)
                continue
            following = self.match(part, _reopened(found))
            before, after = last[following.origin], following.spans
            kept = np.flatnonzero(_is_in_order(join.how, before, after))
            # Each occurrence goes on with the nearest one in time.
            keys = intervals.number_rows(np.c_[following.origin, following.tracks][kept])
            kept = kept[intervals.best_of_each(keys, -abs(after[kept, 0] - before[kept, 1]))]
            following, earlier = following.take(kept), found.take(following.origin[kept])
            last = following.spans
            spans = np.c_[np.minimum(earlier.spans[:, 0], last[:, 0]), np.maximum(earlier.spans[:, 1], last[:, 1])]
            found = following._replace(spans=spans, origin=earlier.origin)
        outer = given.take(found.origin)
        found = found._replace(is_momentary=np.ones(len(outer.origin), bool), origin=outer.origin)
        return found.take(_overlap_enough(outer.spans, found.spans))


def _few_at_a_time(events: Events, video: Int[np.ndarray, " track"]) -> Events:
    """The best few events of each second. Any bystander will do, and a full car park gives millions of triples."""
    first, last = np.floor([events.start, events.end]).astype(np.int64)
    event, step = intervals.expand(last - first + 1)
    second = intervals.number_rows(np.c_[video[events.tracks[event, 0]], first[event] + step])
    order = np.lexsort(((first - last)[event], -events.confidence[event].round(1), second))
    place = np.arange(len(order)) - np.searchsorted(second[order], second[order])
    return events.take(np.unique(event[order[place < _BYSTANDERS]]))


def _reopened(given: Occurrences) -> Occurrences:
    """The same objects at any time, with each row as its own origin."""
    count = len(given.tracks)
    return Occurrences(given.tracks, _always(count), np.zeros(count, bool), given.found, np.arange(count))


def _always(count: int) -> intervals.Spans:
    return np.repeat(_ALWAYS.T, count, axis=1).T


def _intersection(a: intervals.Spans, b: intervals.Spans) -> intervals.Spans:
    return intervals.table(np.maximum(a[:, 0], b[:, 0]), np.minimum(a[:, 1], b[:, 1]))


def _is_within(
    seconds: Float[np.ndarray, " row"], limits: Range, may_be_shorter: Bool[np.ndarray, " row"]
) -> Bool[np.ndarray, " row"]:
    return (seconds >= limits.low) & ((seconds <= limits.high) | may_be_shorter)


def _overlap_enough(a: intervals.Spans, b: intervals.Spans) -> Bool[np.ndarray, " _"]:
    shared = np.minimum(a[:, 1], b[:, 1]) - np.maximum(a[:, 0], b[:, 0])
    shorter = np.minimum(a[:, 1] - a[:, 0], b[:, 1] - b[:, 0])
    return shared >= np.minimum(_SHORTEST, shorter / 2) - 1e-6


def _is_in_order(how: str, before: intervals.Spans, after: intervals.Spans) -> Bool[np.ndarray, " _"]:
    if how == "and":
        return np.ones(len(before), bool)
    is_later = (after[:, 0] > before[:, 0]) & (after[:, 1] >= before[:, 1] - _HANDOVER * (how == "until"))
    if how == "until":
        return is_later & (after[:, 0] <= before[:, 1] + _HANDOVER)
    return is_later & (after.mean(axis=1) >= before[:, 1] - _HANDOVER / 2)

"""Turns a query into the conditions that are evaluated, and lists the parts that each result reports on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, get_args

from viref_jax.errors import InputError, some_of
from viref_jax.language.conditions import (
    DISTANCE,
    IN_VIEW,
    SPEED,
    affirmed,
    is_about_times,
    join,
    objects_of,
    reference_of,
    rewrite,
    simultaneous,
)
from viref_jax.language.query import (
    MAX_CLAUSES,
    MAX_OBJECTS,
    Clause,
    Condition,
    Join,
    Not,
    Query,
    Range,
    Superlative,
    clauses_of,
)
from viref_jax.relations.table import RELATIONS
from viref_jax.relations.wordings import is_headcount, say_clause
from viref_jax.relations.zones import ZONE_RELATIONS

# Relations that search derives itself, besides IN_VIEW, DISTANCE and SPEED.
GROUP = "group"
MEASURED = "measured"  # its motion is known

_PARKING = ("stopping", "parking")


class Traits(NamedTuple):
    arity: int
    is_stored: bool  # if not, its events are detected for the objects in question
    is_momentary: bool = False
    needs_motion: bool = False


_DERIVED = {
    IN_VIEW: Traits(1, True),
    MEASURED: Traits(1, True),
    GROUP: Traits(1, True),
    DISTANCE: Traits(2, False),
    SPEED: Traits(1, False, needs_motion=True),
}


@dataclass(frozen=True)
class Hint(Clause):
    """Narrows down where to look, and confirms nothing. It stands in for `words`, which stay unchecked."""


@dataclass(frozen=True)
class UntrackedLoad(Hint):
    """The object may ride or carry something that has no track of its own."""

    of: str = ""  # the relation


@dataclass(frozen=True)
class LooseReading(Clause):
    """What some people mean by `words`, though they properly say something else. It gives possible matches."""


@dataclass(frozen=True)
class Lasting(Join):
    """Its parts hold together for this long, whatever each of them does alone."""

    seconds: Range = Range()  # noqa: RUF009


@dataclass(frozen=True, eq=False)
class Plan:
    query: Query
    condition: Join
    named: tuple[int, ...]  # the objects that a result names: no places, and none that only a negation speaks of
    waived: tuple[Clause | Not, ...] = ()  # the parts that near misses are allowed to fail

    @classmethod
    def of(cls, query: Query) -> Self:
        _validate(query)
        denied = set(objects_of(query.condition)).difference(*(one.objects for one in affirmed(query.condition)))
        named = tuple(n for n, one in enumerate(query.objects) if not one.is_place and (n == 0 or n not in denied))
        groups = [Clause(GROUP, (position,)) for position in named if query.objects[position].group]
        expanded = [_expand(_with_loose_readings(query.condition, query), query)] if query.condition else []
        return cls(query, _together([*groups, *expanded]), named)

    @cached_property
    def parts(self) -> tuple[Clause | Not, ...]:
        return tuple(part for part in _parts(self.condition) if not isinstance(part, Hint) or part.words)

    @property
    def has_checks(self) -> bool:
        return any(not isinstance(part, Hint) for part in self.parts)

    @cached_property
    def is_about_times(self) -> bool:
        return is_about_times(self.query)

    @cached_property
    def reference(self) -> int | None:
        """The object or place that "nearest" is measured from; None for the camera."""
        return reference_of(self.query) or next(iter(self.named[1:]), None)

    def position(self, part: Condition) -> int | None:
        return next((number for number, known in enumerate(self.parts) if known is part), None)

    def tracked(self, clause: Clause) -> list[int]:
        """A clause's objects, less its place."""
        return [position for position in clause.objects if not self.query.objects[position].is_place]

    def is_bystander(self, clause: Clause) -> bool:
        """Whether this is all that is said of an object other than the main one, and relates it to no other."""
        if len(clause.objects) > 1 or clause.objects[0] == 0 or clause.objects[0] not in self.named:
            return False
        if self.query.superlative and clause.objects[0] == self.reference:
            return False
        return all(other is clause or clause.objects[0] not in other.objects for other in clauses_of(self.condition))

    def relaxations(self) -> Iterator[Self]:
        """The plan with each of its parts waived in turn. Waiving a relation of two still leaves them near."""
        for part in self.parts:
            if not isinstance(part, Hint | LooseReading) and getattr(part, "relation", None) != GROUP:
                condition = _substitute(self.condition, part, _hint_for(part, self.query, ""))
                yield replace(self, condition=_together([condition]), waived=(part,))

    def without_condition(self) -> Self:
        waived = tuple(part for part in self.parts if not isinstance(part, Hint | LooseReading))
        return replace(self, condition=Join("while", ()), waived=waived)


def traits_of(clause: Clause, query: Query) -> Traits:
    if any(query.objects[position].is_place for position in clause.objects):
        at_zone = ZONE_RELATIONS[clause.relation]
        return Traits(2, False, at_zone.momentary, at_zone.needs_motion)
    if clause.relation in _DERIVED:
        return _DERIVED[clause.relation]
    relation = RELATIONS[clause.relation]
    return Traits(relation.arity, relation.stored, relation.momentary, relation.needs_motion)


def _parts(condition: Condition | None) -> Iterator[Clause | Not]:
    if isinstance(condition, Join):
        for part in condition.parts:
            yield from _parts(part)
    elif condition:
        yield condition


def _together(parts: Sequence[Condition]) -> Join:
    """Flattens "while" within "while", so that the matcher can order all of their parts."""
    nested = [part.parts if type(part) is Join and part.how == "while" else [part] for part in parts]
    return Join("while", tuple(one for group in nested for one in group))


def _substitute(condition: Condition, old: Condition, new: Condition) -> Condition:
    if isinstance(condition, Join):
        return replace(condition, parts=tuple(_substitute(part, old, new) for part in condition.parts))
    return new if condition is old else condition


def _with_loose_readings(condition: Condition, query: Query) -> Condition:
    """Adds them as alternatives, outside negations."""
    loose: Condition | None = None
    if isinstance(condition, Join) and condition.parts:
        first, *rest = condition.parts
        # "Parking" is read as stopping and then being parked, but many say it of a car that only stands there.
        if condition.how == "then" and isinstance(first, Clause) and (first.relation, first.words) == _PARKING:
            loose = rewrite(
                join("then", rest), lambda one: LooseReading(**vars(one)) if one.relation == "parked" else one
            )
        condition = replace(condition, parts=tuple(_with_loose_readings(part, query) for part in condition.parts))
    elif isinstance(condition, Clause) and condition.relation in RELATIONS:
        pattern, *names = RELATIONS[condition.relation].loosely or ("",)
        objects, words = tuple(condition.objects), condition.words
        is_plain = not (condition.seconds or condition.metres or condition.speed or query.objects[objects[-1]].is_place)
        if is_plain and re.search(pattern, words.casefold()):
            loose = join("while", [LooseReading(name, objects[: RELATIONS[name].arity], words=words) for name in names])
    return Join("or", (condition, loose)) if loose else condition


def _expand(condition: Condition, query: Query) -> Condition:
    """Gives distances and speeds clauses of their own, and puts hints in the place of what cannot be checked."""
    if isinstance(condition, Join) and condition.how != "while":
        return Join(condition.how, tuple(_expand(part, query) for part in condition.parts))
    timed: dict[tuple[int, Range | None], list[Condition]] = {}
    for part in simultaneous(condition):
        seconds = None if isinstance(part, Join) else part.seconds
        timed.setdefault((objects_of(part)[0] if seconds else 0, seconds), []).extend(_split(part, query))
    parts: list[Condition] = []
    for (_, seconds), own in timed.items():
        is_joint = len(own) > 1 or isinstance(own[0], Not)
        parts += [Lasting("while", tuple(own), seconds)] if seconds and is_joint else own
    return parts[0] if len(parts) == 1 else _together(parts)


def _split(part: Condition, query: Query) -> list[Condition]:
    """The conditions that stand for one part of a "while"."""
    if isinstance(part, Join):
        return [_expand(part, query)]
    if unknown := [clause for clause in clauses_of(part) if not _is_checkable(clause, query)]:
        words = unknown[0].words or say_clause(query, unknown[0])
        return [_hint_for(part, query, f"not {words}" if isinstance(part, Not) else words)]
    if isinstance(part, Not):
        return [replace(part, part=_expand(part.part, query))]
    first, *others = part.objects
    more: list[Condition] = []
    own = replace(part)  # a copy, since parts are told apart by identity and a program may use one clause twice
    if own.metres and own.relation != DISTANCE and others and not query.objects[others[0]].is_place:
        more.append(Clause(DISTANCE, (first, others[0]), metres=own.metres))
        own = replace(own, metres=None)
    if own.speed and own.relation != SPEED:
        more.append(Clause(SPEED, (first,), speed=own.speed))
        own = replace(own, speed=None)
    if len(others) == 2:  # there are too many triples to try them all
        more += [Hint("near", (first, other)) for other in others]
    return [own, *more]


def _is_checkable(clause: Clause, query: Query) -> bool:
    places = [query.objects[position].is_place for position in clause.objects]
    if any(places):
        return places == [False, True] and clause.relation in ZONE_RELATIONS
    return clause.relation in RELATIONS or clause.relation in _DERIVED


def _hint_for(part: Clause | Not, query: Query, words: str) -> Hint:
    objects = [n for n in part.objects if not query.objects[n].is_place] if isinstance(part, Clause) else []
    return Hint("near", objects[:2], words=words) if objects[1:] else Hint(IN_VIEW, objects or [0], words=words)


def _validate(query: Query) -> None:
    """A parsed query can only have too many clauses; one that a program built may have any fault."""
    count = sum(not one.is_place for one in query.objects)
    if not 1 <= count <= MAX_OBJECTS or query.objects[0].is_place:
        raise InputError(f"a query names from 1 to {MAX_OBJECTS} objects, and the first of them is no place")
    if sum(1 for _ in clauses_of(query.condition)) > MAX_CLAUSES:
        raise InputError(f"the question has more than {MAX_CLAUSES} clauses; ask for one thing at a time")
    if query.superlative not in (None, *get_args(Superlative.__value__)):
        raise InputError(
            f"there is no superlative {query.superlative!r}; choose from {', '.join(get_args(Superlative.__value__))}"
        )
    if query.at_least and (query.at_least < 0 or not is_headcount(query)):
        raise InputError("at_least takes a number of objects, and a query that says only their state and place")
    known = {*RELATIONS, *ZONE_RELATIONS, IN_VIEW, DISTANCE, SPEED}
    for clause in clauses_of(query.condition):
        name, objects = clause.relation, clause.objects
        if name and name not in known:
            raise InputError(f"there is no relation {name!r}; choose from {some_of(sorted(known), len(known))}")
        if not objects or len(set(objects)) < len(objects) or not set(objects) <= set(range(len(query.objects))):
            raise InputError(f"{name or clause.words}: give its objects as different positions in the query's objects")
        if _is_checkable(clause, query) and (arity := traits_of(clause, query).arity) != len(objects):
            raise InputError(f"{name} is a relation of {arity}, but its clause has {len(objects)} objects")
        if (name == DISTANCE and not clause.metres) or (name == SPEED and not clause.speed):
            raise InputError(f"a clause of {name} needs its range, as {'metres' if name == DISTANCE else 'speed'}")

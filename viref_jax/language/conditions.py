"""Builds conditions from their parts, in the one shape that the parser gives and the realiser expects."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, cast

from viref_jax.language.patterns import Wordings
from viref_jax.language.query import Clause, Condition, Join, Not, Object, Query, Range, clauses_of

How = Literal["while", "and", "or", "then", "until"]

DISTANCE, SPEED, IN_VIEW = "distance", "speed", "in view"
AT_REST = frozenset({"standing", "parked", "waiting"})
_DEPARTURES = frozenset({"starting", "leaving", "moving", "driving", "walking", "running", "pulling out beside"})
# From the loosest to the tightest.
PRECEDENCE = ("after", "then", "until", "and", "while", "or")


def join(how: How, parts: Iterable[Condition | None]) -> Condition | None:
    """Without empty parts, repeats, or a join of the same kind inside."""
    flat: list[Condition] = []
    for part in filter(None, parts):
        flat += part.parts if isinstance(part, Join) and part.how == how != "until" else [part]
    if how not in ("then", "until"):
        flat = list(dict.fromkeys(flat))
    return Join(how, tuple(flat)) if len(flat) > 1 else next(iter(flat), None)


def negate(part: Condition | None, ever: bool, seconds: Range | None = None) -> Condition | None:
    if isinstance(part, Not) and not (part.ever or ever or part.seconds or seconds):
        return part.part
    return Not(part, ever, seconds) if part else None


def is_momentary(condition: Condition | None, wordings: Wordings) -> bool:
    if isinstance(condition, Join):
        return any(is_momentary(part, wordings) for part in condition.parts)
    return isinstance(condition, Clause) and wordings.is_momentary(condition.relation)


def departs(before: Condition | None, after: Condition | None) -> bool:
    """As in "a parked car driving off", where the two cannot hold at once."""
    resting = {clause.objects[0] for clause in affirmed(before) if clause.relation in AT_REST}
    return any(clause.relation in _DEPARTURES and clause.objects[0] in resting for clause in affirmed(after))


def fold(parts: Sequence[Condition | None], links: Sequence[str], wordings: Wordings) -> Condition | None:
    """Joins parts by the links between them. A link is one of `PRECEDENCE`, "also" for "and", or "" for no word."""
    hows = [link_between(link, *neighbours, wordings) for link, neighbours in zip(links, pairwise(parts), strict=True)]
    loosest = next((how for how in PRECEDENCE if how in hows), None)
    if loosest is None:
        return parts[0]
    cuts = [0, *(at + 1 for at, how in enumerate(hows) if how == loosest), len(parts)]
    folded = [fold(parts[a:b], hows[a : b - 1], wordings) for a, b in pairwise(cuts)]
    if loosest == "after":
        return join("then", reversed(folded))
    if loosest == "or" and None in folded:  # what is unchecked may be the alternative that holds
        return None
    if loosest == "until":
        return join("until", [folded[0], join("then", folded[1:])])
    return join(cast(How, loosest), folded)


def link_between(link: str, before: Condition | None, after: Condition | None, wordings: Wordings) -> str:
    """The kind of join that a link stands for."""
    if link not in ("", "also"):
        return link
    if departs(before, after):
        return "then"
    momentary = [is_momentary(part, wordings) for part in (before, after)]
    return "and" if all(momentary) or (link and any(momentary)) else "while"


def rewrite(condition: Condition | None, change: Callable[[Clause], Condition | None]) -> Condition | None:
    match condition:
        case Clause():
            return change(condition)
        case Not(part, ever, seconds):
            return negate(rewrite(part, change), ever, seconds)
        case Join(how, parts):
            return join(how, [rewrite(part, change) for part in parts])
    return None


def renumber(condition: Condition | None, numbers: dict[int, int]) -> Condition | None:
    return rewrite(condition, lambda clause: replace(clause, objects=tuple(numbers.get(n, n) for n in clause.objects)))


def timed(condition: Condition | None, subjects: Sequence[int], seconds: Range, wordings: Wordings) -> Condition | None:
    """Gives a duration to what these subjects do, if all of it lasts and has none."""
    own = [clause for clause in affirmed(condition) if clause.objects[0] in subjects]
    if any(clause.seconds or wordings.is_momentary(clause.relation) for clause in own):
        return condition
    return rewrite(condition, lambda clause: replace(clause, seconds=seconds) if clause in own else clause)


def objects_of(condition: Condition | None) -> list[int]:
    return list(dict.fromkeys(number for clause in clauses_of(condition) for number in clause.objects))


def affirmed(condition: Condition | None) -> list[Clause]:
    """The clauses outside any negation."""
    if isinstance(condition, Join):
        return [clause for part in condition.parts for clause in affirmed(part)]
    return [condition] if isinstance(condition, Clause) else []


def simultaneous(condition: Condition | None) -> list[Condition]:
    if isinstance(condition, Join) and condition.how == "while":
        return list(condition.parts)
    return [condition] if condition else []


def is_about_times(query: Query) -> bool:
    """As in "nobody is running", which says nothing of a main object. Anything that is in view stands in for one."""
    is_denial = bool(query.condition) and not affirmed(query.condition) and 0 not in objects_of(query.condition)
    return is_denial and query.objects[0] == Object()


def is_about_each(query: Query, wordings: Wordings) -> bool:
    """Whether it only says what state one object is in, and where, so that those that fit at a time can be counted."""
    parts = simultaneous(query.condition)
    is_state = all(isinstance(part, Clause) and not (part.seconds or is_momentary(part, wordings)) for part in parts)
    is_alone = all(one.is_place for one in query.objects[1:]) and not query.objects[0].group
    return is_state and is_alone and not (query.superlative or query.counts)


def reference_of(query: Query) -> int | None:
    """The object that "nearest" is measured from: the first that no clause ties to the main one."""
    tied = {number for clause in clauses_of(query.condition) if 0 in clause.objects for number in clause.objects}
    denied = set(objects_of(query.condition)).difference(*(clause.objects for clause in affirmed(query.condition)))
    return min(set(range(1, len(query.objects))) - tied - denied, default=None)


def without_needless_views(condition: Condition | None) -> Condition | None:
    """Drops each bare "in view", unless it keeps an object from standing for any such object in a negation."""
    bound = {0, *(number for clause in affirmed(condition) if not _is_view(clause) for number in clause.objects)}
    denied = {number for clause in clauses_of(condition) if not _is_view(clause) for number in clause.objects} - bound

    def pruned(part: Condition | None) -> Condition | None:
        if isinstance(part, Join) and part.how in ("while", "and"):
            return join(part.how, map(pruned, part.parts))
        return None if isinstance(part, Clause) and _is_view(part) and part.objects[0] not in denied else part

    return pruned(condition)


def _is_view(clause: Clause) -> bool:
    return clause == Clause(IN_VIEW, clause.objects)

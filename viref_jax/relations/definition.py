"""What a relation is, and the terms in which its rule is written.

A rule gives a margin for every tick: how far its condition is from failing, in units of the uncertainty. At 0 it just
holds, and the logistic function of a margin is a confidence. The margin of several conditions is the least of them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from viref_jax.language.patterns import Wording
from viref_jax.relations.events import DOUBTFUL
from viref_jax.tracks import classes

type Margin = Float[np.ndarray, " tick"]
type Amount = Float[np.ndarray, " tick"] | float

SURE = 5.0  # margins count up to this size
DOUBTFUL_MARGIN = float(np.log(DOUBTFUL / (1 - DOUBTFUL)))

# The classes that can take a role. A track without a class can take any.
ANY = frozenset(classes.CLASSES)
PEOPLE = frozenset({"unknown", "person"})
WALKERS = PEOPLE | {"animal"}
CARS = frozenset({"unknown", *classes.MOTOR_VEHICLES})
VEHICLES = frozenset({"unknown", *classes.VEHICLES})
MOVERS = WALKERS | VEHICLES


class Evidence(NamedTuple):
    """What a rule finds."""

    margin: Margin
    measures: tuple[Float[np.ndarray, " tick"], ...] = ()  # at most two; an event keeps their means
    typical: Margin | None = None  # only ranks the events that hold: high for a plain case of the relation
    undecided: Margin | None = None  # where it may hold but boxes cannot tell, for the reason in `Relation.cannot_tell`


@dataclass(frozen=True)
class Relation:
    name: str
    wording: Wording
    meaning: str  # its line in the manual
    roles: tuple[frozenset[str], ...]  # the classes that each object can be
    rule: Callable[[Any], Evidence]  # of a Motion, a Pair or a Triple
    measured: str = ""  # a template for the measures, which are {0} and {1}
    cannot_tell: str = ""  # why, where the rule leaves it undecided
    # A regular expression for those of its wordings that people also use loosely, then the relations that they mean.
    loosely: tuple[str, ...] = ()
    converse: str | None = None  # the same with the two objects exchanged
    opposite: str | None = None
    symmetric: bool = False  # the last two objects can be exchanged
    momentary: bool = False  # a change, such as turning, and not a state that lasts
    needs_motion: bool = True  # it cannot be told of a track that shows no speed
    at_rest: bool = False  # it can hold of objects that never move
    stored: bool = True  # False if it holds of so many tuples that it is detected on demand
    shortest: float = 1.0  # seconds
    mirrors: bool = False  # its events are those of its converse, with the objects exchanged

    @property
    def arity(self) -> int:
        return len(self.roles)

    @cached_property
    def allowed(self) -> Bool[np.ndarray, "role label"]:
        """`roles` by position in CLASSES."""
        return np.array([[label in role for label in classes.CLASSES] for role in self.roles])

    def explain(self, measures: Float[np.ndarray, " 2"], seconds: float) -> str:
        """Such as "3 m behind, for 6 s"."""
        parts = [self.measured.format(*map(rounded, measures)), "" if self.momentary else f"for {rounded(seconds)} s"]
        return ", ".join(filter(None, parts))


DEFINED: dict[str, Relation] = {}
_WORDINGS: dict[Callable[[Any], Evidence], Wording] = {}


def relation[R: Callable[[Any], Evidence]](name: str, *roles: frozenset[str], **facts: Any) -> Callable[[R], R]:
    """Enters a `worded` rule in the table. The first paragraph of its docstring is the relation's meaning."""

    def enter(rule: R) -> R:
        meaning = " ".join((rule.__doc__ or "").split("\n\n")[0].split())
        converse = name if facts.get("symmetric") and len(roles) == 2 else None
        DEFINED[name] = Relation(name, _WORDINGS.pop(rule), meaning, roles, rule, converse=converse, **facts)
        return rule

    return enter


def worded[R: Callable[[Any], Evidence]](says: str, patterns: str, **more: str) -> Callable[[R], R]:
    """Gives a rule its `Wording`."""

    def attach(rule: R) -> R:
        _WORDINGS[rule] = Wording(says, patterns, **more)
        return rule

    return attach


def converse(name: str, of: str, meaning: str, wording: Wording, **facts: Any) -> None:
    """Enters the relation that holds of (a, b) whenever `of` holds of (b, a)."""
    DEFINED[of] = original = replace(DEFINED[of], converse=name)
    changes: dict[str, Any] = {"loosely": (), "wording": wording, "opposite": of, "roles": original.roles[::-1]} | facts
    DEFINED[name] = replace(original, name=name, meaning=meaning, converse=of, mirrors=True, **changes)


def above(value: Amount, limit: Amount, width: Amount) -> Margin:
    return np.asarray((value - limit) / width)


def below(value: Amount, limit: Amount, width: Amount) -> Margin:
    return np.asarray((limit - value) / width)


def all_of(*margins: Amount) -> Margin:
    return np.asarray(reduce(np.minimum, margins))


def any_of(*margins: Amount) -> Margin:
    return np.asarray(reduce(np.maximum, margins))


def fails_throughout(margin: Margin) -> bool:
    """Then a rule that needs this condition has no event, not even a doubtful one, and can skip its others."""
    return not (margin > DOUBTFUL_MARGIN).any()


def surely(condition: Bool[np.ndarray, " tick"]) -> Margin:
    return condition * np.float32(2 * SURE) - np.float32(SURE)


def rounded(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 10 else f"{value:.1f}".removesuffix(".0")

"""What is asked: objects, and a condition on them. A sentence is parsed into this, and programs can build it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from viref_jax.tracks.scene import TrackId

MAX_OBJECTS, MAX_CLAUSES = 4, 24

type Superlative = Literal[
    "fastest", "slowest", "first", "last", "nearest", "farthest", "leftmost", "rightmost", "longest", "shortest"
]


class Range(NamedTuple):
    """Both ends are included."""

    low: float = 0.0
    high: float = math.inf


@dataclass(frozen=True)
class Object:
    """One tracked object, a group of them, or a named place."""

    noun: str = "object"  # singular: "person", "woman", "van"; of a place, its name
    looks: Sequence[str] = ()  # what only pixels show: "red", "in a blue jacket", "with a backpack"
    not_looks: Sequence[str] = ()  # the same, denied: "without a backpack" gives "with a backpack"
    id: TrackId | None = None
    group: Range | None = None  # the number of members, if it stands for several that keep together
    is_place: bool = False  # a zone or a line
    alternatives: Sequence["Object"] = ()  # it may be any of these instead: "a car or a truck"
    is_other: bool = False  # within a negation it stands only for objects that are not named: "nobody else"
    exceptions: Sequence["Object"] = ()  # it is none of these: "a vehicle other than a truck"


@dataclass(frozen=True)
class Clause:
    """A relation of one, two or three objects, which are given by their positions in `Query.objects`."""

    relation: str  # a name in the table of relations; "" for a wording that the table lacks
    objects: Sequence[int] = (0,)
    seconds: Range | None = None  # how long it lasts, together with its subject's other clauses of this duration
    metres: Range | None = None  # between the first two objects
    speed: Range | None = None  # of the first object, in metres a second
    words: str = field(default="", compare=False)  # as the user wrote it


@dataclass(frozen=True)
class Not:
    """Holds while its part does not. An object that only occurs inside stands for any such object."""

    part: "Condition"
    ever: bool = False  # "never": the part holds at no time
    seconds: Range | None = None  # how long the part does not hold


@dataclass(frozen=True)
class Join:
    """Several conditions together.

    "while": all at one time. "and": each at some time. "or": at least one. "then": in this order. "until": the first
    holds up to the start of the second.
    """

    how: Literal["while", "and", "or", "then", "until"]
    parts: Sequence["Condition"]


type Condition = Clause | Not | Join


@dataclass(frozen=True)
class Query:
    objects: Sequence[Object]  # the first is the main object
    condition: Condition | None = None  # without one, the objects only have to be in view together
    superlative: Superlative | None = None  # keeps the main object that comes first by this measure
    counts: bool = False  # "how many"
    every: bool = False  # "every time", "how many times": it is about occurrences, and not about objects
    unchecked: Sequence[str] = field(default=(), compare=False)  # parts of the sentence that nothing above stands for
    corrections: Sequence[tuple[str, str]] = field(default=(), compare=False)  # (as typed, as read)
    interchangeable: Sequence[int] = field(default=(), compare=False)  # as "two cars" are: their order does not count
    ordinal: int = 1  # with a superlative, keeps the one in this place instead: "the third car from the left"
    at_least: int = 0  # asks when so many main objects, or more, each fit at one time: "more than five people in view"


def clauses_of(condition: Condition | None) -> Iterator[Clause]:
    match condition:
        case Clause():
            yield condition
        case Not(part):
            yield from clauses_of(part)
        case Join(_, parts):
            for part in parts:
                yield from clauses_of(part)

"""The wordings of relations, written as short patterns, and their index.

A pattern is an optional kind of subject, an optional verb in its -ing form, then words and slots:

    "PERSON getting (in|into) [CAR]"      (a|b) is a choice; [a] may be left out; articles may always be

GO stands for any verb of motion and STAY for any verb of rest; the verb then still gives its own clause ("walking").
A slot takes a noun phrase: X any tracked object, or only a PERSON, VEHICLE, CAR (any that people sit in), BIKE, LOAD or
PLACE. A MOVER is an object of the subject's own kind that is not said to be at rest.
VIEW stands for "the picture" and its synonyms. Every tense, and the passive, follow from the pattern.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from typing import NamedTuple

from viref_jax.language import grammar

SLOTS = frozenset({"X", "PERSON", "VEHICLE", "CAR", "BIKE", "LOAD", "PLACE", "MOVER"})
ARTICLES = frozenset({"a", "an", "the"})
_VIEW = "the (frame|picture|image|screen|scene|view|video|footage|clip|shot|camera view|field of view)"
_STATES = frozenset({"parked", "stopped", "driven", "located", "positioned", "situated", "placed"})


@dataclass(frozen=True)
class Wording:
    """The ways to say one relation. Patterns are separated by semicolons."""

    says: str  # how it is written back, with X for each further object: "following X"
    patterns: str
    converse: str = ""  # patterns that give the objects in the other order
    implied_by: str = ""  # patterns for what boxes cannot show, but which needs this relation
    denied_by: str = ""  # patterns that say it does not hold: "outside PLACE"
    passive: str = ""  # how it is written back from the second object's side: "followed by X"
    adjective: str = ""  # how it is written before a noun: "parked"


class Pattern(NamedTuple):
    """One way through a written pattern."""

    relation: str
    subject: str = ""  # a slot's name, or ""
    verb: str = ""  # an -ing form, "GO", "STAY" or ""
    tail: tuple[str, ...] = ()
    missing: str = ""  # the slot that this way leaves out, or ""
    is_converse: bool = False
    is_implied: bool = False
    is_denied: bool = False
    is_passive: bool = False

    @property
    def has_own_verb(self) -> bool:
        return self.verb.islower()


class Wordings:
    def __init__(self, entries: Mapping[str, Wording], momentary: Set[str], symmetric: Set[str]) -> None:
        self.entries, self._momentary, self._symmetric = entries, momentary, symmetric
        self._index: dict[tuple[str, str], list[Pattern]] = defaultdict(list)
        words: set[str] = set()
        for relation, entry in entries.items():
            for pattern in _patterns(relation, entry):
                first = next((word for word in pattern.tail if word not in ARTICLES), "")
                self._index[pattern.verb, "X" if first in SLOTS else first].append(pattern)
                words.update(pattern.tail)
        self.words = frozenset(words - SLOTS)
        self.verbs = frozenset(verb for verb, _ in self._index if verb.islower()) | grammar.GO | grammar.STAY
        self.verbs |= grammar.ASPECTS

    def candidates(self, verb: str, *firsts: str) -> Iterator[Pattern]:
        """The patterns that fit `verb` and go on with one of `firsts`: a word, "X" for a slot, or "" for nothing."""
        keys = {"", verb, "GO" if verb in grammar.GO else "", "STAY" if verb in grammar.STAY else ""}
        for key in sorted(keys):
            for first in dict.fromkeys(firsts):
                yield from self._index.get((key, first), ())

    def begins(self, word: str) -> bool:
        """Whether a wording without a verb begins with `word`."""
        return ("", word) in self._index

    def is_momentary(self, relation: str) -> bool:
        return relation in self._momentary

    def is_symmetric(self, relation: str) -> bool:
        return relation in self._symmetric


def split(patterns: str) -> list[str]:
    return [pattern.strip().replace("VIEW", _VIEW) for pattern in patterns.split(";") if pattern]


def expand(pattern: str) -> list[str]:
    """Every way through the choices of a pattern."""
    ways: list[list[list[str]]] = [[[""]]]  # for each open bracket, for each of its choices, the ways so far
    for token in re.findall(r"[(\[|\])]|[^(\[|\])]+", pattern):
        if token in "([":
            ways.append([[""]])
        elif token == "|":
            ways[-1].append([""])
        else:
            endings = [way for choice in ways.pop() for way in choice] if token in ")]" else [token]
            ways[-1][-1] = [way + ending for way in ways[-1][-1] for ending in endings + [""] * (token == "]")]
    return [way for choice in ways[0] for way in choice]


def _patterns(relation: str, entry: Wording) -> Iterator[Pattern]:
    for kind, texts in enumerate((entry.patterns, entry.converse, entry.implied_by, entry.denied_by)):
        for text in split(texts):
            slots = [word for word in re.findall(r"(?<=.)\b[A-Z]+", text) if word in SLOTS]
            for way in expand(text):
                tail = way.split()
                subject = tail.pop(0) if tail[0] in SLOTS else ""
                is_verb = tail[0] in ("GO", "STAY") or tail[0] in _STATES or tail[0].endswith("ing")
                verb = tail.pop(0) if is_verb and tail[0] != "oncoming" else ""
                missing = slots[0] if slots and SLOTS.isdisjoint(tail) else ""
                pattern = Pattern(relation, subject, verb, tuple(tail), missing, kind == 1, kind == 2, kind == 3)
                yield pattern
                if pattern.has_own_verb:
                    yield from _passives(pattern)


def _passives(active: Pattern) -> Iterator[Pattern]:
    """From "leaving X behind": "left behind by X" and "left behind"."""
    slots = [word for word in active.tail if word in SLOTS]
    particles = tuple(word for word in active.tail if word not in SLOTS)
    if len(slots) == 1 and slots != ["PLACE"] and len(particles) < 2:
        agent = active.subject or "X"
        passive = active._replace(subject=slots[0], is_converse=not active.is_converse, is_passive=True)
        yield passive._replace(tail=(*particles, "by", agent))
        if "by" not in particles:
            yield passive._replace(tail=particles, missing=agent)

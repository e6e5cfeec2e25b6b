"""The state of a reading, and how one matched wording becomes clauses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from viref_jax.language import grammar
from viref_jax.language.conditions import DISTANCE, How, join, negate
from viref_jax.language.mentions import IMPLIED, Mentions, kinds
from viref_jax.language.noun_phrases import NounPhrase
from viref_jax.language.patterns import Pattern
from viref_jax.language.query import Clause, Condition, Object, Range
from viref_jax.language.sentence import Sentence, Span

_APART = ("near", "far from")  # with a distance, these say only that distance
_FAR = 10.0  # metres


@dataclass
class Reading:
    sentence: Sentence
    mentions: Mentions
    position: int = 0
    is_question: bool = False
    counts: bool = False
    every: bool = False

    def leave(self, start: int, end: int) -> int:
        """Names these words as unchecked, and returns their end."""
        self.mentions.unchecked.append((start, end))
        return end

    def ask_for(self, phrase: NounPhrase) -> None:
        """Makes the object of the first "who" or "which car" the main one. Call it before the phrase is introduced."""
        if phrase.determiner in grammar.ASKING and not self.is_question:
            self.is_question, self.mentions.main = True, len(self.mentions.objects)


@dataclass
class Part:
    """A wording that was found, before its subjects are put in."""

    pattern: Pattern
    words: Span
    others: list[int] = field(default_factory=list)  # the objects in its slots
    about: list[Condition | None] = field(default_factory=list)  # what holds of them at the same time
    later: list[tuple[How, Condition | None]] = field(default_factory=list)  # and at another time
    seconds: Range | None = None
    metres: Range | None = None
    speed: Range | None = None
    is_mutual: bool = False  # "each other"
    is_denied: bool = False  # "near no car"
    is_of_all: bool = False  # "far from everyone"
    is_either: bool = False  # "near the gate or the yard"
    is_reference: bool = False  # only names what "nearest" is measured from


def clauses_for(reading: Reading, part: Part, subjects: Sequence[int], known: Sequence[int]) -> Condition | None:
    """`known` are the objects that may fill a slot that is left out."""
    pattern, wordings, mentions = part.pattern, reading.sentence.wordings, reading.mentions
    if part.is_reference:
        return join("while", part.about)
    if part.is_denied and (pattern.is_implied or not pattern.relation):
        mentions.forget(max(min(part.others, default=0), max(subjects) + 1))
        reading.leave(part.words[0], reading.position)
        return None
    if pattern.is_implied:
        reading.leave(*part.words)

    is_far = (
        part.metres.high == math.inf if part.metres and pattern.relation in _APART else pattern.relation == "far from"
    )
    if is_far and part.is_of_all:  # "far from everyone" says that nobody is close
        part.metres, part.is_denied = Range(0, part.metres.low if part.metres else _FAR), not part.is_denied

    def clause(objects: Sequence[int]) -> Clause:
        objects = tuple(reversed(objects) if pattern.is_converse else objects)
        relation = DISTANCE if part.metres and pattern.relation in _APART else pattern.relation
        return Clause(
            relation,
            objects,
            None if part.is_denied else part.seconds,
            part.metres,
            part.speed,
            reading.sentence.typed(*part.words),
        )

    if is_mutual(mentions, part, subjects, known):
        pairs = list(pairwise(several(mentions, subjects)))
        is_alike = len({mentions.objects[number] for number in subjects}) == 1
        is_either = not (is_alike or wordings.is_symmetric(pattern.relation) or not pattern.relation)
        return join("while", [join("or", [clause(pair), clause(pair[::-1]) if is_either else None]) for pair in pairs])
    others = part.others or _left_out(mentions, pattern.missing, subjects, known)
    if pattern.relation == "between":
        others = several(mentions, others) if mentions.plurals.intersection(others) else others
        if len(others) != 2:
            return join(
                "while", [Clause("", (subjects[0], others[0]), words=reading.sentence.typed(*part.words)), *part.about]
            )
    groups = [others] if pattern.relation == "between" or not others else [[other] for other in others]
    clauses = [clause((subject, *group)) for group in groups for subject in subjects if subject not in group]
    is_momentary = wordings.is_momentary(pattern.relation)
    condition = join(
        "while", [join("or" if part.is_either else "and" if is_momentary else "while", clauses), *part.about]
    )
    return negate(condition, is_momentary, part.seconds) if part.is_denied else condition


def is_mutual(mentions: Mentions, part: Part, subjects: Sequence[int], known: Sequence[int]) -> bool:
    """Whether the subjects relate to one another: "two cars passing", "people walking together"."""
    is_symmetric = mentions.sentence.wordings.is_symmetric(part.pattern.relation)
    isseveral = len(subjects) > 1 or (subjects[0] in mentions.plurals and is_symmetric and not known)
    is_open = part.pattern.missing in ("X", "MOVER") and not part.pattern.is_passive and not part.others
    return part.is_mutual or (is_open and isseveral and (is_symmetric or not known))


def _left_out(mentions: Mentions, slot: str, subjects: Sequence[int], known: Sequence[int]) -> list[int]:
    """The object for a slot that the sentence leaves out, as in "a car stops and a man gets out"."""
    if not slot:
        return []
    is_general = slot in ("X", "MOVER", "LOAD")
    candidates = known if is_general else [*known, *reversed(range(len(mentions.objects)))]
    if slot == "BIKE":  # only the one that was named with this rider
        candidates = [n for n in candidates if n == subjects[0] + 1 and n not in known]
    fitting = [n for n in candidates if n not in subjects and slot in kinds(mentions.objects[n])]
    return fitting[:1] or [mentions.add(IMPLIED.get(slot, Object()))]


def several(mentions: Mentions, numbers: Sequence[int]) -> list[int]:
    """A single object becomes two: "cars passing each other"."""
    if len(numbers) > 1 or mentions.objects[numbers[0]].is_place or mentions.objects[numbers[0]].id is not None:
        return list(numbers)
    mentions.copies = [numbers[0], mentions.add(mentions.objects[numbers[0]])]
    return list(mentions.copies)

"""The state of a reading, and how one matched wording becomes clauses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from viref_jax.language.conditions import DISTANCE, IN_VIEW, How, join, negate
from viref_jax.language.mentions import IMPLIED, Mentions, kinds
from viref_jax.language.patterns import Pattern
from viref_jax.language.query import Clause, Condition, Object, Range
from viref_jax.language.sentence import Sentence, Span


@dataclass
class Reading:
    sentence: Sentence
    mentions: Mentions
    position: int = 0
    is_question: bool = False

    def leave(self, start: int, end: int) -> int:
        """Names these words as unchecked, and returns their end."""
        self.mentions.unchecked.append((start, end))
        return end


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
    is_blank: bool = False  # the verb's object is scenery, so nothing is left to check
    is_reference: bool = False  # only names what "nearest" is measured from


def clauses_for(
    reading: Reading, part: Part, subjects: Sequence[int], partners: Sequence[int], named: Sequence[int]
) -> Condition | None:
    """`named` are the objects of the predicate's other wordings; they or `partners` fill a slot that is left out."""
    pattern, wordings = part.pattern, reading.sentence.wordings
    if part.is_reference:
        return join("while", part.about)
    if pattern.is_implied:
        reading.leave(*part.words)
    if part.is_denied and (pattern.is_implied or not pattern.relation):
        reading.mentions.forget(min(part.others))
        reading.leave(part.words[0], reading.position)
        return None

    def clause(objects: Sequence[int]) -> Clause:
        objects = tuple(reversed(objects) if pattern.is_converse else objects)
        relation = DISTANCE if part.metres and pattern.relation in ("near", "far from") else pattern.relation
        return Clause(relation, objects, part.seconds, part.metres, part.speed, reading.sentence.typed(*part.words))

    others = part.others or _left_out(reading.mentions, part, subjects, [*named, *partners])
    if others is None:
        pairs = list(pairwise(_several(reading.mentions, subjects)))
        is_alike = len({reading.mentions.objects[number] for pair in pairs for number in pair}) == 1
        either = not (is_alike or wordings.is_symmetric(pattern.relation) or pattern.relation in (DISTANCE, ""))
        return join("while", [join("or", [clause(pair), clause(pair[::-1]) if either else None]) for pair in pairs])
    if pattern.relation == "between":
        others = _several(reading.mentions, others)
        if len(others) != 2:
            reading.leave(*part.words)
            return join("while", part.about)
    groups = [others] if pattern.relation == "between" or not others else [[other] for other in others]
    clauses = [clause((subject, *group)) for group in groups for subject in subjects if subject not in group]
    is_staggered = wordings.is_momentary(pattern.relation) and len(clauses) > 1
    condition = join("while", [join("and" if is_staggered else "while", clauses), *part.about])
    if pattern.relation == IN_VIEW or not part.is_denied:
        return condition
    return negate(condition, ever=wordings.is_momentary(pattern.relation))


def _left_out(mentions: Mentions, part: Part, subjects: Sequence[int], known: Sequence[int]) -> list[int] | None:
    """The object for a slot that the sentence leaves out; None where the subjects relate to one another."""
    slot = part.pattern.missing
    if part.is_mutual or not slot:
        return None if part.is_mutual else []
    is_general = slot in ("X", "MOVER")
    fitting = [n for n in known if is_general or slot in kinds(mentions.objects[n])]
    is_symmetric = mentions.sentence.wordings.is_symmetric(part.pattern.relation) or part.pattern.relation == DISTANCE
    is_several = len(subjects) > 1 or (subjects[0] in mentions.plurals and is_symmetric)
    if is_general and is_several and not part.pattern.is_passive and (is_symmetric or not fitting):
        return None
    earlier = [
        n for n, one in enumerate(mentions.objects) if not is_general and slot in kinds(one) and n not in subjects
    ]
    return fitting[:1] or earlier[-1:] or [mentions.add(IMPLIED.get(slot, Object()))]


def _several(mentions: Mentions, numbers: Sequence[int]) -> list[int]:
    """A single object becomes two: "cars passing each other"."""
    if len(numbers) > 1 or mentions.objects[numbers[0]].is_place or mentions.objects[numbers[0]].id is not None:
        return list(numbers)
    return [numbers[0], mentions.add(mentions.objects[numbers[0]])]

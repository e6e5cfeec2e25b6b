"""From a `Query` to a sentence that the parser reads back into the same query."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from viref_jax.language.conditions import PRECEDENCE, affirmed, is_momentary, link_between, objects_of
from viref_jax.language.mentions import is_person
from viref_jax.language.naming import object_of, say_number
from viref_jax.language.patterns import Wordings
from viref_jax.language.phrasing import Phrasing
from viref_jax.language.query import Clause, Condition, Join, Not, Query

# What one predicate says: some clauses, or else a negation or a join.
Unit = list[Clause] | Not | Join

_LINKS = {"while": " while ", "and": " and at some time ", "or": " or ", "then": ", then ", "until": " until "}
_BEFORE_THE_NOUN = ("parked", "moving", "fast", "slow")  # "a parked car", but "a man walking"


def sentence_of(query: Query, wordings: Wordings) -> str:
    return _Writer(query, wordings).sentence()


def clause_of(query: Query, clause: Clause, wordings: Wordings) -> str:
    """Without its subject: "following a white car"."""
    phrasing = Phrasing(query, wordings)
    phrasing.mention(clause.objects[0])
    return phrasing.predicate([clause])


class _Writer(Phrasing):
    def __init__(self, query: Query, wordings: Wordings) -> None:
        super().__init__(query, wordings)
        self.query = query
        self.subject = 0
        # Any other object occurs only inside a negation, and is "no car".
        self.named = {0, *(number for clause in affirmed(query.condition) for number in clause.objects)}

    def sentence(self) -> str:
        parts = _simultaneous(self.query.condition)
        text = self._said_of_several(parts) or self._said_of_main(parts)
        rest = [self.mention(number) for number in range(len(self.objects)) if number not in self.mentioned]
        return text.strip() + "".join(f" while {one} is in view" for one in rest)

    def _said_of_main(self, parts: list[Condition]) -> str:
        query, superlative = self.query, self.query.superlative
        while parts and self._goes_before_noun(parts):
            self.states.setdefault(0, []).append(self.adjective(parts.pop(0), 0))
        is_timed = superlative in ("longest", "shortest")
        is_measured = superlative in ("nearest", "farthest") and len(self.objects) > 1
        is_measured = is_measured and 1 not in objects_of(query.condition)
        if superlative and not (is_timed or is_measured):
            self.states.setdefault(0, []).insert(0, superlative)
        text = self.mention(0, "how many" if query.counts else "the" if superlative else "")
        if is_measured:
            text += f" {'nearest to' if superlative == 'nearest' else 'farthest from'} {self.mention(1)}"
        body = "in view" * is_timed
        if parts:
            body = self._condition(Join("while", parts) if parts[1:] else parts[0], "", is_first=True)
        if query.counts and body and not body.startswith(("with ", "while ")):
            text += " are"
        elif body.startswith("not "):
            text += " that is"
        return f"{text} {body}" + f" for the {superlative} time" * is_timed

    def _goes_before_noun(self, parts: Sequence[Condition]) -> bool:
        first = parts[0]
        if not isinstance(first, Clause) or not self.adjective(first, 0):
            return False
        if len(parts) == 1:
            return first.relation in _BEFORE_THE_NOUN
        return not (isinstance(parts[1], Clause) and self.continues([first], parts[1]))

    def _said_of_several(self, parts: Sequence[Condition]) -> str:
        """As in "two people walking together", where the parts say the same of each object, or relate the two."""
        objects, count = self.objects, len(self.objects)
        clauses = [part for part in parts if isinstance(part, Clause)]
        is_plain = not any(one.is_place or one.group or one.alternatives for one in objects)
        if self.query.superlative or self.query.counts or count < 2 or len(clauses) < len(parts) or not is_plain:
            return ""
        each = [replace(first, objects=(n,)) for first in clauses[:1] if len(first.objects) == 1 for n in range(count)]
        rest, is_alike = clauses[len(each) :], all(one == objects[0] for one in objects)
        if clauses[: len(each)] != each or len(rest) > 1:
            return ""
        if rest:
            is_mutual = count == 2 and tuple(rest[0].objects) == (0, 1) and self.wordings.is_symmetric(rest[0].relation)
            if not is_mutual or not (self.continues(each[:1], rest[0]) if each else is_alike):
                return ""
        names = [self.mention(number) for number in range(count)]
        subject = object_of(objects[0], (), say_number(count), count) if is_alike else " and ".join(names)
        text, other = self.predicate([*each[:1], *rest]) if clauses else "", self.mention(1)
        return f"{subject} " + text.replace(f" with {other}", "").replace(f" as {other}", "").replace(
            other, "each other"
        )

    def _condition(self, condition: Condition, outer: str, is_first: bool = False) -> str:
        """`outer` is the kind of the join around it. `is_first`: it comes straight after the main noun phrase."""
        how = condition.how if isinstance(condition, Join) else "while"
        if isinstance(condition, Join) and how != "while":
            units: list[Unit] = [[part] if isinstance(part, Clause) else part for part in condition.parts]
        else:
            units = self._units(_simultaneous(condition))
        is_bracketed = bool(outer) and len(units) > 1 and PRECEDENCE.index(how) <= PRECEDENCE.index(outer)
        subject = self.subject
        text = self._unit(units[0], how, is_first and not is_bracketed)
        # Elsewhere, a momentary relative clause would change how the words before it are joined.
        is_simple = (
            len(units) == 2 and isinstance(units[0], list) and not is_momentary(Join("while", units[0]), self.wordings)
        )
        for before, unit in pairwise(units):
            if (
                not outer
                and how == "while"
                and unit is units[-1]
                and (relative := self._relative(unit, text, is_simple))
            ):
                text += relative
            else:
                last_subject, words = self.subject, self._unit(unit, how)
                link = " and " if self.subject == last_subject else ", and " if how == "and" else " while "
                link = " but " if link == " and " and isinstance(before, Not) and not isinstance(unit, Not) else link
                text += (link if self._is_and(how, before, unit) else _LINKS[how]) + words
        self.subject = subject if is_bracketed else self.subject
        return f"({text})" if is_bracketed else text

    def _is_and(self, how: str, before: Unit, after: Unit) -> bool:
        """Whether a plain "and" between two units is read as `how`."""
        first, second = (Join("while", unit) if isinstance(unit, list) else unit for unit in (before, after))
        is_plain = not isinstance(before, Join) and not isinstance(after, Join)
        return is_plain and link_between("also", first, second, self.wordings) == how

    def _units(self, parts: Sequence[Condition]) -> list[Unit]:
        """Groups parts that one predicate can say: a verb, what goes with it, and adjectives for its new objects."""
        units: list[Unit] = []
        seen, fresh = set(self.mentioned), set[int]()
        for part in parts:
            last = units[-1] if units else None
            if not isinstance(part, Clause):
                units.append(part)
            elif isinstance(last, list) and any(self.adjective(part, number) for number in fresh):
                last.append(part)
                continue
            elif isinstance(last, list) and self.continues(last, part):
                last.append(part)
            else:
                units.append([part])
            objects = objects_of(part)
            fresh = {*(objects if len(objects) == 2 else objects[2:])} - seen
            seen.update(objects)
        return units

    def _relative(self, unit: Unit, text: str, may_be_momentary: bool) -> str:
        """As in "who is passing a van", if the text has just ended on the unit's subject."""
        if not isinstance(unit, list) or (not may_be_momentary and is_momentary(Join("while", unit), self.wordings)):
            return ""
        number = unit[0].objects[0]
        one = self.objects[number]
        if (
            number != self.mentioned[-1]
            or number == self.subject
            or not text.endswith(object_of(one).partition(" ")[2])
        ):
            return ""
        return f" {'who' if is_person(one) else 'that'} {'are' if one.group else 'is'} {self.predicate(unit)}"

    def _unit(self, unit: Unit, outer: str, is_first: bool = False) -> str:
        if isinstance(unit, Join):
            return self._condition(unit, outer, is_first)
        if isinstance(unit, list):
            return self._statement(unit, "", is_first)
        negation, inner = "never " if unit.ever else "not ", self._units(_simultaneous(unit.part))
        if len(inner) == 1 and isinstance(inner[0], list):
            return self._statement(inner[0], negation, is_first)
        subject, text = self.subject, self._condition(unit.part, "")
        self.subject = subject
        return f"{negation}({text})"

    def _statement(self, clauses: list[Clause], negation: str, is_first: bool) -> str:
        """A predicate, after its subject if that changes."""
        first, *others = clauses
        subject, entry = first.objects[0], self.wordings.entries.get(first.relation)
        if subject == self.subject:
            return negation + self.predicate(clauses)
        adjectives = [clause for clause in others if subject not in self.mentioned and self.adjective(clause, subject)]
        is_aimed_back = list(first.objects[1:]) == [self.subject] and others == adjectives
        if is_aimed_back and entry and entry.passive:
            return negation + self.predicate(clauses, is_passive=True)
        if adjectives:
            self.states[subject] = [self.adjective(clause, subject) for clause in adjectives]
        is_any = bool(negation) and subject not in self.named
        name = self.mention(subject, "no" if is_any else "")
        negation = {"not ": "", "never ": "ever "}[negation] if is_any else negation
        if is_aimed_back and is_first and (is_any or not negation):
            return f"with {name} {negation}{self.predicate([first], pronoun=self.subject)}"
        self.subject = subject
        predicate = self.predicate([clause for clause in clauses if clause not in adjectives])
        return f"{'while ' * is_first}{name} is {negation}{predicate}"


def _simultaneous(condition: Condition | None) -> list[Condition]:
    if isinstance(condition, Join) and condition.how == "while":
        return list(condition.parts)
    return [condition] if condition else []

"""From a `Query` to a sentence that the parser reads back into the same query, up to the order within a "while"."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from viref_jax.language import conditions
from viref_jax.language.conditions import PRECEDENCE, affirmed, objects_of, simultaneous
from viref_jax.language.grammar import COUNTED_FROM, ORDINALS
from viref_jax.language.mentions import is_person
from viref_jax.language.naming import object_of, relative_pronoun, say_number
from viref_jax.language.patterns import Wordings
from viref_jax.language.phrasing import GAITS, Phrasing, for_so_long
from viref_jax.language.query import Clause, Condition, Join, Not, Query

# What one predicate says: some clauses, or else a negation or a join.
Unit = list[Clause] | Not | Join

_LINKS = {"while": " while ", "and": " and at some time ", "or": " or ", "then": ", then ", "until": " until "}
_BEFORE_THE_NOUN = ("parked", "moving", "fast", "slow")  # "a parked car", but "a man walking"
_FROM_REFERENCE = {"nearest": "nearest to", "farthest": "farthest from"}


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
        query, parts = self.query, _with_gaits_first(simultaneous(self.query.condition))
        if query.condition and conditions.is_about_times(query):
            self.mentioned.append(0)
            text = f"a time when {self._condition(query.condition, '')}"
        else:
            text = self._said_of_several(parts) or self._said_of_main(parts)
        if query.every:
            text = f"{'the number of occurrences' if query.counts else 'each occurrence'} of {text}"
        rest = [self.mention(number) for number in range(len(self.objects)) if number not in self.mentioned]
        return text.strip() + "".join(f" while {one} is in view" for one in rest)

    def _said_of_main(self, parts: list[Condition]) -> str:
        superlative, asks_how_many = self.query.superlative, self.query.counts and not self.query.every
        while parts and self._goes_before_noun(parts):
            self.states.setdefault(0, []).append(self.adjective(parts.pop(0), 0))

        is_timed = superlative in ("longest", "shortest")
        reference = conditions.reference_of(self.query) if superlative in _FROM_REFERENCE else None
        rank: list[str] = [superlative] if superlative and not (is_timed or reference) else []
        ordinal = self.query.ordinal
        side = next((words for words, name in COUNTED_FROM.items() if name == superlative and ordinal > 1), "")
        if ordinal > 1:
            rank = [ORDINALS[ordinal - 1], *([] if side or superlative == "first" else rank)]
        self.states.setdefault(0, [])[:0] = rank
        article = f"at least {say_number(self.query.at_least)}" if self.query.at_least else "the" * bool(superlative)
        subject = self.mention(0, "how many" if asks_how_many else article)
        subject += f" {side}" * bool(side)
        if superlative and reference:
            self.states[reference] = list(filter(None, (self.adjective(part, reference) for part in parts)))
            parts = [part for part in parts if not self.adjective(part, reference)]
            subject += f" {_FROM_REFERENCE[superlative]} {self.mention(reference)}"

        body = "in view" if is_timed else ""
        if condition := conditions.join("while", parts):
            body = self._with_earlier(condition) or self._condition(condition, "", is_first=True)
        if asks_how_many and body and not body.startswith(("with ", "while ")):
            body = f"are {body}"
        elif body.startswith("not "):
            body = f"{relative_pronoun(self.objects[0])} {body}"
        return f"{subject} {body} for the {superlative} time" if is_timed else f"{subject} {body}"

    def _goes_before_noun(self, parts: Sequence[Condition]) -> bool:
        first, *rest = parts
        if not isinstance(first, Clause) or not self.adjective(first, 0):
            return False
        if rest and isinstance(rest[0], Clause) and self.continues([first], rest[0]):
            return False
        is_counted = self.query.superlative in COUNTED_FROM.values()
        return (
            is_counted
            or first.relation in _BEFORE_THE_NOUN
            or any(one.objects[0] for part in rest[:1] for one in affirmed(part) if 0 in one.objects)
        )

    def _with_earlier(self, condition: Condition) -> str:
        """As in "running after a bus is arriving", where what comes first is not about the main object."""
        if not isinstance(condition, Join) or condition.how != "then" or len(condition.parts) > 2:
            return ""
        earlier, later = condition.parts
        is_plain = all(isinstance(part, Clause) for both in condition.parts for part in simultaneous(both))
        if not is_plain or 0 in objects_of(earlier) or objects_of(later)[0] != 0:
            return ""
        return f"{self._condition(later, 'until', is_first=True)} after {self._condition(earlier, 'until')}"

    def _said_of_several(self, parts: Sequence[Condition]) -> str:
        """As in "two people walking together", where the parts say the same of each subject, or relate the two."""
        query, objects = self.query, self.objects
        is_alike = sorted(query.interchangeable)[:2] == [0, 1]
        subjects = range(len(query.interchangeable) if is_alike else len(objects))
        clauses = [part for part in parts if isinstance(part, Clause)]
        is_plain = not any(objects[n].is_place or objects[n].group or objects[n].alternatives for n in subjects)
        if query.superlative or query.counts or len(subjects) < 2 or len(clauses) < len(parts) or not is_plain:
            return ""
        if is_alike != all(objects[n] == objects[0] for n in subjects):
            return ""
        own = [clause for clause in clauses if clause.objects[0] == 0]
        ties = [clause for clause in own if any(n in subjects for n in clause.objects[1:])]
        each = [replace(one, objects=(n, *one.objects[1:])) for one in own if one not in ties for n in subjects]
        if any(clause not in clauses for clause in each) or len(each) + len(ties) != len(clauses) or ties[1:]:
            return ""
        for tie in ties:
            is_mutual = len(subjects) == len(tie.objects) == 2 and self.wordings.is_symmetric(tie.relation)
            is_either = is_alike and self.query.interchangeable  # else the sentence must say which one is meant
            if not (is_mutual and (is_either or (own[0] is not tie and self.continues(own[:1], tie)))):
                return ""

        names = [self.mention(number) for number in subjects]
        subject = object_of(objects[0], (), say_number(len(names)), len(names)) if is_alike else " and ".join(names)
        text, other = self._condition(Join("while", own), "") if own else "", self.mention(1)
        text = text.replace(f" with {other}", "").replace(f" as {other}", "").replace(other, "each other")
        return f"{subject} {text}"

    def _condition(self, condition: Condition, outer: str, is_first: bool = False) -> str:
        """`outer` is the kind of the join around it. `is_first`: it comes straight after the main noun phrase."""
        how = condition.how if isinstance(condition, Join) else "while"
        if isinstance(condition, Join) and how != "while":
            units: list[Unit] = [[part] if isinstance(part, Clause) else part for part in condition.parts]
        else:
            units = self._units(simultaneous(condition))
        is_bracketed = bool(outer) and len(units) > 1 and PRECEDENCE.index(how) <= PRECEDENCE.index(outer)
        subject = self.subject
        text = self._unit(units[0], how if units[1:] else outer, is_first and not is_bracketed)
        for before, unit in pairwise(units):
            may_be_relative = not outer and how == "while" and unit is units[-1]
            text += (may_be_relative and self._relative(units, text)) or self._linked(how, before, unit)
        if not is_bracketed:
            return text
        self.subject = subject
        return f"({text})"

    def _linked(self, how: str, before: Unit, unit: Unit) -> str:
        """A unit, after the words that join it to the one before."""
        earlier_subject = self.subject
        link = conditions.link_between("also", _condition_of(before), _condition_of(unit), self.wordings)
        may_say_and = link == how != "then" and not isinstance(before, Join) and not isinstance(unit, Join)
        if how == "while" and isinstance(before, list) and isinstance(unit, Not) and (attached := self._attached(unit)):
            return f" {attached}"
        words = self._unit(unit, how)
        if how == "or" and self.subject == earlier_subject and _is_timed(unit) and not _is_timed(before):
            words = f"({words})"  # or the duration would be read as that of both
        if not may_say_and:
            return _LINKS[how] + words
        if self.subject != earlier_subject:
            return f", and {words}" if how == "and" else f" while {words}"
        return f" but {words}" if isinstance(before, Not) != isinstance(unit, Not) else f" and {words}"

    def _attached(self, negation: Not) -> str:
        """As in "with nobody near it" and "without stopping"."""
        clause = negation.part
        if not isinstance(clause, Clause):
            return ""
        if negation.ever and clause.objects[0] == self.subject and self.wordings.is_momentary(clause.relation):
            return f"without {self.predicate([clause])}"
        is_any = clause.objects[0] not in self.named and list(clause.objects[1:]) == [self.subject]
        return self._unit(negation, "while", is_first=True) if is_any else ""

    def _units(self, parts: Sequence[Condition]) -> list[Unit]:
        """Groups parts that one predicate can say: a verb, what goes with it, and adjectives for its new objects."""
        units: list[Unit] = []
        seen, fresh = set(self.mentioned), set[int]()
        for part in _with_gaits_first(parts):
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

    def _relative(self, units: Sequence[Unit], text: str) -> str:
        """The last unit as in "who is passing a van", if the text has just ended on its subject."""
        unit, negation = units[-1], ""
        if isinstance(unit, Not) and isinstance(unit.part, Clause) and not unit.seconds:
            negation = "never " if unit.ever else "not "
            unit = [unit.part]
        if not isinstance(unit, list):
            return ""
        is_momentary = [conditions.is_momentary(_condition_of(one), self.wordings) for one in units]
        is_simple = len(units) == 2 and isinstance(units[0], list) and not is_momentary[0]
        if is_momentary[-1] and not is_simple:  # it would change how the words before it are joined
            return ""
        number = unit[0].objects[0]
        one = self.objects[number]
        is_last_named = number == self.mentioned[-1] and text.endswith(object_of(one).partition(" ")[2])
        if not is_last_named or number == self.subject or number not in self.named:
            return ""
        return f" {relative_pronoun(one)} {negation}{self.predicate(unit)}"

    def _unit(self, unit: Unit, outer: str, is_first: bool = False) -> str:
        if isinstance(unit, Join):
            return self._condition(unit, outer, is_first)
        if isinstance(unit, list):
            return self._statement(unit, "", is_first, is_next=outer == "then")
        negation, inner = "never " if unit.ever else "not ", self._units(simultaneous(unit.part))
        if len(inner) > 1 or not isinstance(inner[0], list):
            subject, text = self.subject, self._condition(unit.part, "")
            self.subject = subject
            return f"{negation}({text}){for_so_long(unit.seconds)}"
        first = inner[0][0]
        if unit.seconds and first.objects[0] == self.subject and (words := self.denial(inner[0])):
            return words + for_so_long(unit.seconds)
        return self._statement(inner[0], negation, is_first, is_timed=bool(unit.seconds)) + for_so_long(unit.seconds)

    def _statement(
        self, clauses: list[Clause], negation: str, is_first: bool, is_next: bool = False, is_timed: bool = False
    ) -> str:
        """A predicate, after its subject if that changes. `is_next`: it follows "then"."""
        first, *others = clauses
        subject, entry = first.objects[0], self.wordings.entries.get(first.relation)
        if subject == self.subject:
            return negation + self.predicate(clauses)
        adjectives = [clause for clause in others if subject not in self.mentioned and self.adjective(clause, subject)]
        said = [clause for clause in clauses if clause not in adjectives]
        is_aimed_back = list(first.objects[1:]) == [self.subject] and others == adjectives
        if is_aimed_back and entry and entry.passive and not is_timed:
            return negation + self.predicate(clauses, is_passive=True)
        if adjectives:
            self.states[subject] = [self.adjective(clause, subject) for clause in adjectives]

        is_any = bool(negation) and subject not in self.named
        name = self.mention(subject, "no" if is_any else "")
        if is_any:
            negation = "ever " if negation == "never " else ""
        is_aimed_back = [list(clause.objects[1:]) for clause in said] in ([[self.subject]], [[], [self.subject]])
        if is_aimed_back and is_first and (is_any or not negation):
            return f"with {name} {negation}{self.predicate(said, pronoun=self.subject)}"
        pronoun = (
            self.subject
            if is_aimed_back and len(self.objects) == 2 and not is_person(self.objects[self.subject])
            else None
        )
        self.subject = subject
        predicate = self.predicate(said, pronoun=pronoun)
        if is_first:
            return f"while {name} is {negation}{predicate}"
        return f"{name} {predicate}" if is_next else f"{name} is {negation}{predicate}"


def _condition_of(unit: Unit) -> Condition:
    return Join("while", unit) if isinstance(unit, list) else unit


def _is_timed(unit: Unit) -> bool:
    return any(clause.seconds for clause in affirmed(_condition_of(unit)))


def _with_gaits_first(parts: Sequence[Condition]) -> list[Condition]:
    """Puts "walking" before the other clauses of its subject, so that it can be their verb: "walking past a car"."""
    ordered: list[Condition] = []
    for part in parts:
        place = len(ordered)
        if isinstance(part, Clause) and part.relation in GAITS:
            own = (n for n, one in enumerate(ordered) if isinstance(one, Clause) and one.objects[0] == part.objects[0])
            place = next(own, place)
        ordered.insert(place, part)
    return ordered

"""Says objects and single predicates, and keeps track of which objects were mentioned."""

from collections.abc import Sequence
from dataclasses import replace

from viref_jax.language import grammar, lexicon
from viref_jax.language.conditions import DISTANCE, IN_VIEW, SPEED
from viref_jax.language.mentions import is_person
from viref_jax.language.naming import object_of
from viref_jax.language.patterns import Wordings
from viref_jax.language.quantities import say_range
from viref_jax.language.query import Clause, Condition, Object, Query, Range

# Relations that say how an object moves, and so can be the verb of what follows: "walking behind a car".
GAITS = ("walking", "running", "driving")
# How these go on after such a verb. Others only lose their "going" or "moving".
_AFTER_VERB = {
    "approaching": "towards X",
    "passing": "past X",
    "slow": "slowly",
    "leaving": "away",
    "going left": "to the left",
    "going right": "to the right",
}
_DIRECTIONS = ("going left", "going right", "going straight", "going towards the camera", "going away from the camera")
_NOBODY = {"person": "nobody", "object": "nothing"}
# Denials that a duration can follow, and then times: "outside the yard for a minute".
_DENIALS = {"inside": "outside", "near": "without"}
# Pairs of relations that would be read as one if nothing stood between them.
_FUSED = {
    ("stopping", "behind"), ("standing", "together"), ("waiting", "together"), ("loitering", "together"),
    ("waiting", "next to"), ("parked", "together"), ("moving", "together"), ("moving", "side by side"),
    ("standing", "side by side"), ("waiting", "side by side"), ("parked", "side by side"),
    ("loitering", "side by side"), ("stopping", "side by side"),
}  # fmt: skip


class Phrasing:
    def __init__(self, query: Query, wordings: Wordings) -> None:
        self.objects, self.wordings = query.objects, wordings
        self.mentioned: list[int] = []
        self.states: dict[int, list[str]] = {}  # adjectives for objects that are about to be mentioned

    def mention(self, number: int, article: str = "", as_pronoun: bool = False) -> str:
        one = self.objects[number]
        alike = [n for n in self.mentioned if self.objects[n].noun == one.noun and not self.objects[n].is_place]
        if number not in self.mentioned:
            self.mentioned.append(number)
            states = self.states.pop(number, ())
            is_another = alike and not (one.looks or states or one.group)
            if one.is_other and article != "no":
                article = "any other"
            elif (
                article == "no"
                and not states
                and one.noun in _NOBODY
                and replace(one, is_other=False) == Object(one.noun)
            ):
                return _NOBODY[one.noun] + " else" * one.is_other
            elif article == "no" and one.is_other:
                article = "no other"
            elif is_another and not article:
                article = "another"
            return object_of(one, states, article or "a")
        if one.is_place or one.id is not None:
            return object_of(Object(one.noun, id=one.id, is_place=one.is_place))
        if as_pronoun:
            personal = {"he": "him", "she": "her"}.get(lexicon.GENDERS.get(one.noun, ""), "them")
            return personal if is_person(one) else "it"
        if sum(_could_mean(one.noun, self.objects[n]) for n in self.mentioned) == 1:
            return f"the {one.noun}"
        return f"the {grammar.ORDINALS[alike.index(number)]} {one.noun}"

    def adjective(self, part: Condition, number: int) -> str:
        """The word that says `part` before the noun of object `number`, or ""."""
        if not isinstance(part, Clause) or part != Clause(part.relation, part.objects) or self.objects[number].group:
            return ""
        entry = self.wordings.entries.get(part.relation)
        return entry.adjective if entry and list(part.objects) == [number] else ""

    def continues(self, clauses: Sequence[Clause], part: Clause) -> bool:
        """Whether a clause can follow these with no word between them, and mean the same."""
        first = clauses[0]
        own = [clause for clause in (*clauses, part) if clause.objects[0] == first.objects[0]]
        durations = {clause.seconds for clause in own if not self.wordings.is_momentary(clause.relation)}
        if own[-1] is not part or len(durations) > 1 or (part.seconds and first.relation == "stopping"):
            return False
        if own[-2].relation == "leaving" and len(own) > 2:
            return False
        if {"", IN_VIEW} & {first.relation, part.relation} or (first.relation, part.relation) in _FUSED:
            return False
        says = self._says(part)
        if part.relation in _DIRECTIONS and any(len(clause.objects) > 1 for clause in own):
            return False  # in "walking round a car to the left", the car might be to the left
        if says.startswith(("going ", "moving ")) or part.relation in _AFTER_VERB:
            return first.relation in GAITS and not (part.relation in ("approaching", "leaving") and len(clauses) > 1)
        return len(first.objects) == 1 and not says.split()[0].endswith(("ing", "ed"))

    def predicate(self, clauses: Sequence[Clause], is_passive: bool = False, pronoun: int | None = None) -> str:
        """Clauses that are not about the first one's subject become adjectives. Object `pronoun` is "it" or "them"."""
        subject = clauses[0].objects[is_passive]
        own = [clauses[0]]
        for clause in clauses[1:]:
            if clause.objects[0] == subject:
                own.append(clause)
            else:
                self.states.setdefault(clause.objects[0], []).append(self.adjective(clause, clause.objects[0]))
        words = []
        for clause in own:
            text = self.wordings.entries[clause.relation].passive if is_passive else self._says(clause)
            if clause is not own[0]:
                text = _AFTER_VERB.get(clause.relation, text.removeprefix("going ").removeprefix("moving "))
            numbers = [n for n in clause.objects if n != subject]
            others = self._mention_both(*numbers) if len(numbers) == 2 else []
            text = text.removesuffix(" and X") if others else text
            others = others or [self.mention(n, as_pronoun=n == pronoun) for n in numbers]
            words += [others.pop(0) if word == "X" and others else word for word in text.split()]
            if clause.metres and clause.relation != DISTANCE:
                words.append(f"at a distance of {say_range('metres', clause.metres)}")
            if clause.speed and clause.relation != SPEED:
                words.append(f"at a speed of {say_range('speed', clause.speed)}")
        return " ".join(words) + for_so_long(next((clause.seconds for clause in own if clause.seconds), None))

    def denial(self, clauses: Sequence[Clause]) -> str:
        """As in "outside the yard", or "" if there is no such word."""
        word, objects = _DENIALS.get(clauses[0].relation), clauses[0].objects
        if not word or clauses[1:] or self.objects[objects[1]].is_place != (word == "outside"):
            return ""
        return f"{word} {self.mention(objects[1])}"

    def _mention_both(self, first: int, second: int) -> list[str]:
        """As in "two other people", if both are new and alike."""
        one, is_new = self.objects[first], {first, second}.isdisjoint([*self.mentioned, *self.states])
        if not is_new or one != self.objects[second] or one.group or one.alternatives or one.id is not None:
            return []
        is_other = any(self.objects[n].noun == one.noun for n in self.mentioned)
        self.mentioned += [first, second]
        return [object_of(one, (), "two other" if is_other else "two", 2)]

    def _says(self, clause: Clause) -> str:
        if clause.relation == DISTANCE and clause.metres:
            amount = say_range("metres", clause.metres)
            return f"{amount} from X" if clause.metres.low else f"{amount.replace('at most', 'within')} of X"
        if clause.relation == SPEED and clause.speed:
            return f"going {say_range('speed', clause.speed)}"
        if entry := self.wordings.entries.get(clause.relation):
            return entry.says
        return f"{(clause.words or clause.relation).lower()} {' and '.join('X' * (len(clause.objects) - 1))}"


def for_so_long(seconds: Range | None) -> str:
    return f" for {say_range('seconds', seconds)}" if seconds else ""


def _could_mean(noun: str, one: Object) -> bool:
    """Whether "the person" or "the vehicle" could refer to an object."""
    plain = lexicon.NOUNS[one.noun].plain if one.noun in lexicon.NOUNS else ""
    return not one.is_place and (noun in (one.noun, plain) or (noun == "vehicle" and not is_person(one)))

"""The objects of a sentence while it is read: which phrase names a new one, and which refers back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from viref_jax.errors import InputError
from viref_jax.language import grammar, lexicon
from viref_jax.language.looks import with_looks
from viref_jax.language.noun_phrases import NounPhrase
from viref_jax.language.query import MAX_OBJECTS, Object, Superlative
from viref_jax.language.sentence import Sentence, Span
from viref_jax.tracks.classes import TWO_WHEELERS, VEHICLES

# What stands for an object that a wording implies but leaves out: "a person getting in".
IMPLIED = {"PERSON": Object("person"), "CAR": Object("vehicle"), "BIKE": Object("bike")}
TOO_MANY = (
    f"the sentence names more than {MAX_OBJECTS} objects; leave some out, or ask for a group, as in "
    '"a group of 5 people"'
)


def kinds(one: Object) -> set[str]:
    """The slots that an object can fill."""
    if one.is_place:
        return {"PLACE"}
    meaning = lexicon.meaning(one.noun)
    if meaning is None:
        return {"X", "LOAD"}
    if one.noun == "object":
        return {"X", "LOAD", "VEHICLE", "CAR"}
    if meaning.surely <= {*TWO_WHEELERS}:
        return {"X", "VEHICLE"} if is_person(one) else {"X", "VEHICLE", "BIKE", "LOAD"}
    if meaning.surely <= {*VEHICLES}:
        return {"X", "VEHICLE", "CAR"}
    return {"X", "PERSON"} if is_person(one) else {"X"} if "animal" in meaning.surely else {"X", "LOAD"}


def is_person(one: Object) -> bool:
    return not one.is_place and one.noun in lexicon.NOUNS and "person" in lexicon.NOUNS[one.noun].classes


@dataclass
class Mentions:
    sentence: Sentence
    objects: list[Object] = field(default_factory=list)
    plurals: set[int] = field(default_factory=set)  # objects that stand for a bare plural
    denied: set[int] = field(default_factory=set)  # "nobody", "no car"
    others: set[int] = field(default_factory=set)  # "nobody else", "any other car"
    forgotten: set[int] = field(default_factory=set)  # named only in words that are left unchecked
    unchecked: list[Span] = field(default_factory=list)
    superlative: Superlative | None = None
    ordinal: int = 1
    main: int = 0
    copies: Sequence[int] = ()  # the objects of "two cars"
    at_least: int = 0  # for a main object that stands for more than can be named one by one

    def add(self, one: Object) -> int:
        if one in self.objects and (one.is_place or one.id is not None):
            self.forgotten.discard(number := self.objects.index(one))
            return number
        self.objects.append(one)
        if sum(not known.is_place for known in self.objects) > MAX_OBJECTS:
            raise InputError(TOO_MANY)
        return len(self.objects) - 1

    def forget(self, count: int) -> None:
        """Drops all but the first `count` objects, unless a clause turns out to need them."""
        self.forgotten.update(range(count, len(self.objects)))

    def referents(self, phrase: NounPhrase, apart_from: Sequence[int] = (), prefer: Sequence[int] = ()) -> list[int]:
        """The objects that a phrase refers back to; none if it names a new one."""
        known = [n for n in (*prefer, *range(len(self.objects))) if n not in apart_from]
        known = [n for n in dict.fromkeys(known) if n not in self.denied | self.forgotten or n in prefer]
        if phrase.pronoun in ("person", "thing"):
            wanted = phrase.pronoun == "person"
            fitting = [n for n in known if is_person(self.objects[n]) == wanted or self.objects[n].noun == "object"]
            gender = lexicon.GENDERS.get(self.sentence[phrase.start])
            return [n for n in fitting if lexicon.GENDERS.get(self.objects[n].noun, gender) == gender][:1]
        if phrase.pronoun == "any":
            tracked = [n for n in known if not self.objects[n].is_place]
            return [n for n in prefer if n in tracked] or tracked[: 1 if apart_from else 2]
        if phrase.object.id is not None:
            return [n for n in known if self.objects[n].id == phrase.object.id][:1]
        if not phrase.is_definite or phrase.object.is_place or phrase.object.alternatives:
            return []
        alike = [n for n in range(len(self.objects)) if self._may_be(self.objects[n], phrase)]
        if phrase.rank is not None:
            word = self.sentence[phrase.rank]
            number = grammar.ORDINALS.index(word) if word in grammar.ORDINALS else len(alike)
            return [n for n in alike[number : number + 1] if n not in apart_from]
        alike = [n for n in alike[phrase.is_other :] if n in known]
        return alike[: phrase.count] if len(alike) >= phrase.count and not (phrase.states and apart_from) else []

    def introduce(self, phrase: NounPhrase, apart_from: Sequence[int] = (), prefer: Sequence[int] = ()) -> list[int]:
        """The objects that a phrase names, which are added if they are new."""
        self.unchecked += phrase.unchecked
        if numbers := self.referents(phrase, apart_from, prefer):
            for number in numbers:
                self.objects[number] = with_looks(self.objects[number], phrase.object)
            return numbers
        one = self.object_of(phrase)
        count = phrase.count
        if count > MAX_OBJECTS and not (self.objects or phrase.is_negative):
            self.at_least, count = count, 1
        numbers = [self.add(one) for _ in range(min(count, MAX_OBJECTS + 1))]
        numbers = list(dict.fromkeys(numbers))
        self.copies = numbers if len(numbers) > 1 else self.copies
        self.plurals.update(numbers if phrase.is_plural and len(numbers) == 1 and not one.group else ())
        self.others.update(numbers if phrase.is_other else ())
        self.denied.update(numbers if phrase.is_negative else ())
        if phrase.rank is not None:
            self.rank(phrase.rank, numbers)
        return numbers

    def object_of(self, phrase: NounPhrase) -> Object:
        if phrase.pronoun:
            return Object("person" if phrase.pronoun == "person" else "object")
        return (
            replace(phrase.object, noun=self.objects[-1].noun)
            if phrase.is_same_kind and self.objects and not self.objects[-1].is_place
            else phrase.object
        )

    def rank(self, position: int, numbers: Sequence[int], is_denied: bool = False) -> int:
        """Takes the superlative at `position`, which can only pick among main objects. Returns its end."""
        ordinal = grammar.ORDINALS.index(word) + 1 if (word := self.sentence[position]) in grammar.ORDINALS else 1
        words, end = self.sentence.phrase(position + (ordinal > 1), grammar.SUPERLATIVES)
        words = words or "first" * (ordinal > 1)  # "the second car to arrive"
        is_size = words in ("longest", "shortest") and self.sentence.noun(end)  # "the longest truck"
        if words and list(numbers) == [self.main] and not (self.superlative or is_size or is_denied):
            self.superlative = cast(Superlative, grammar.SUPERLATIVES[words])
            self.ordinal = ordinal
        else:
            self.unchecked.append((position, max(end, position + 1)))
        return end

    def unchecked_words(self) -> tuple[str, ...]:
        """Neighbouring parts are joined."""
        spans: list[Span] = []
        for start, end in sorted(span for span in self.unchecked if span[0] < span[1]):
            is_in_order = bool(spans) and self.sentence.words[start].start >= self.sentence.words[spans[-1][0]].start
            if is_in_order and start <= spans[-1][1]:
                spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
            else:
                spans.append((start, end))
        return tuple(dict.fromkeys(self.sentence.typed(*span) for span in spans))

    @staticmethod
    def _may_be(known: Object, phrase: NounPhrase) -> bool:
        """Whether a definite phrase can mean a known object: "the vehicle" a car, but not "the red car" a blue one."""
        said, noun = phrase.object, lexicon.NOUNS.get(known.noun)
        is_wider = said.noun == (noun.plain if noun else "") or (said.noun == "vehicle" and "VEHICLE" in kinds(known))
        is_noun = (
            said.noun == known.noun
            or (is_wider and phrase.rank is None and known.noun != "object")
            or phrase.is_same_kind
        )
        is_described = {*said.looks} <= {*known.looks} and {*said.not_looks} <= {*known.not_looks}
        return is_noun and is_described and not known.is_place and bool(said.group) <= bool(known.group)

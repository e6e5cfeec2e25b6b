"""Finds the wording that fits best at a position of a sentence."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from viref_jax.language import grammar, quantities
from viref_jax.language.mentions import Mentions, is_person, kinds
from viref_jax.language.noun_phrases import NounPhrase, add_alternative, read_noun_phrase
from viref_jax.language.patterns import ARTICLES, SLOTS, Pattern
from viref_jax.language.query import Object
from viref_jax.language.sentence import Sentence

# Wordings that still place an object when the verb is unknown: "smoking near a car", but not "waving at a car".
_GOVERNED = frozenset({"at", "with", "to", "by", "on", "in", "into", "from", "without", "around", "together"})
_PARTICLES = frozenset({"away", "off", "together", "apart", "up", "down", "out"})
_RESTING = frozenset({"parked", "stopped", "stationary", "standing", "waiting", "sitting"})


class Verb(NamedTuple):
    name: str = ""  # the -ing form, or a state such as "parked"; "" if it is unknown or there is none
    start: int = 0
    end: int = 0
    may_be_passive: bool = False

    @property
    def is_unknown(self) -> bool:
        return self.end > self.start and not self.name


NO_VERB = Verb()


class Match(NamedTuple):
    pattern: Pattern
    end: int
    slots: Sequence[Sequence[NounPhrase]]  # each may be a list: "a car and a truck"


class Matcher:
    def __init__(self, sentence: Sentence, mentions: Mentions) -> None:
        self.sentence, self.mentions = sentence, mentions
        self.noun_phrase = functools.cache(functools.partial(read_noun_phrase, sentence))

    def best(
        self, start: int, verb: Verb, subjects: Sequence[int], partners: Sequence[int], is_used: bool
    ) -> Match | None:
        """`partners` may fill a slot that is left out. `is_used`: a wording has taken the verb already."""
        first = self.sentence.skip(start, ARTICLES)
        firsts = ("X", self.sentence[first], self.sentence.verb(first))
        matches = [
            match
            for pattern in self._fitting(verb, subjects, *filter(None, firsts))
            if not (is_used and pattern.has_own_verb)
            and (match := self._match(pattern, start, subjects, partners))
            and not (verb.is_unknown and start == verb.end and self.is_governed(match))
        ]
        return max(matches, key=lambda match: self._rank(match, partners), default=None)

    def alone(self, verb: Verb, subjects: Sequence[int], partners: Sequence[int]) -> list[Pattern]:
        """What the verb says by itself. "Parking" says two things."""
        matches = [Match(way, 0, ()) for way in self._fitting(verb, subjects, "") if way.has_own_verb]
        best = max((self._rank(match, partners) for match in matches), default=None)
        return list({m.pattern.relation: m.pattern for m in matches if self._rank(m, partners) == best}.values())

    def noun_phrases(self, start: int, is_subject: bool = False) -> list[NounPhrase]:
        """A list such as "a car and a truck". After a verb, "and a truck stops" is a statement of its own."""
        phrases = [phrase] if (phrase := self.noun_phrase(start)) else []
        while phrases and (after := self.sentence.skip(phrases[-1].end, {",", "and"})) > phrases[-1].end:
            phrase = self.noun_phrase(after)
            if not phrase or phrase.is_scenery != phrases[0].is_scenery or phrase.is_negative:
                break
            is_bare = phrase.is_unknown and not phrase.determiner
            is_last = self.sentence[after - 1] == "and" or "and" in (
                self.sentence[phrase.end],
                self.sentence[phrase.end + 1],
            )
            if (
                is_bare
                or not is_last
                or (self.sentence.is_verb(after) and not phrase.is_plural)
                or (not is_subject and self.has_verb(phrase.end))
            ):
                break
            phrases.append(phrase)
        while phrases and phrases[-1].object.is_place and self.sentence[phrases[-1].end] in ("or", "nor"):
            if not (phrase := self.noun_phrase(phrases[-1].end + 1)) or not phrase.object.is_place:
                break
            phrases.append(phrase)
        is_each = all(phrase.is_plural and phrase.count == 1 for phrase in phrases)
        if (
            is_subject
            and len(phrases) > 1
            and is_each
            and not {"together", "each"} & {w.text for w in self.sentence.words}
        ):
            for other in phrases[1:]:  # "cars and trucks turning left"
                add_alternative(self.sentence, phrases[0], other)
            return phrases[:1]
        return phrases

    def has_verb(self, position: int) -> bool:
        position = self.sentence.skip(position, grammar.FILLERS)
        word = self.sentence[position]
        return (
            word in grammar.AUXILIARIES
            or word in ("not", "never")
            or (self.sentence.is_verb(position) and word != "near")
        )

    def has_gap(self, start: int, may_refer: bool = False) -> bool:
        """Whether the predicate at `start` lacks its object, or with `may_refer` has a pronoun for it."""
        sentence, end = self.sentence, start
        while sentence[end] not in ("", ")", *grammar.CONNECTIVES):
            if quantity := quantities.read_quantity(sentence, end):
                if quantity.measure != "metres":
                    break
                end = quantity.end
                if may_refer and sentence[end] in ("", *grammar.CONNECTIVES, "for"):  # "with nobody within 5 m"
                    return True
                continue
            if sentence[end] in grammar.PRONOUNS and end > start:
                return may_refer
            is_noun = sentence.noun(end) and not sentence.verb(end)
            if is_noun or sentence[end] in grammar.SOMEONE or sentence.place(end):
                return False
            if end > start and sentence.is_finite(end) and self._wants_object(end - 1):
                break
            end += 1
        while end > start and (sentence[end - 1] in grammar.FILLERS or sentence[end - 1].endswith("ly")):
            end -= 1
        return end > start and self._wants_object(end - 1)

    def _wants_object(self, position: int) -> bool:
        word, verb = self.sentence[position], self.sentence.verb(position)
        ways = self.sentence.wordings.candidates(verb, "X")
        is_transitive = any(way.has_own_verb and way.tail in (("X",), ("LOAD",)) for way in ways)
        is_passive = self.sentence[position - 1] in grammar.BE and grammar.is_past(word)
        is_intransitive = is_passive or verb in grammar.GO - {"passing", "approaching"}
        return word in grammar.PREPOSITIONS - _PARTICLES | {"front", "close"} or (is_transitive and not is_intransitive)

    def object_at(self, phrase: NounPhrase, subjects: Sequence[int], partners: Sequence[int]) -> Object:
        known = self.mentions.referents(phrase, subjects, partners) or (
            subjects if phrase.pronoun == "each other" else ()
        )
        return self.mentions.objects[known[0]] if known else self.mentions.object_of(phrase)

    def is_scenery(self, phrase: NounPhrase) -> bool:
        """An unknown noun after a preposition and "the" is taken for a part of the scene: "near the fountain"."""
        is_placed = self.sentence[phrase.start - 1] in grammar.PREPOSITIONS and phrase.is_definite
        return phrase.is_scenery or (phrase.is_unknown and is_placed and not self.mentions.referents(phrase))

    def _fitting(self, verb: Verb, subjects: Sequence[int], *firsts: str) -> Iterator[Pattern]:
        subject = self.mentions.objects[subjects[0]]
        slots = kinds(subject)
        for pattern in self.sentence.wordings.candidates(verb.name, *firsts):
            # "Something" may be of any kind, but "something running" is not a car.
            fits = bool(pattern.tail or pattern.is_passive) if subject.noun == "object" else pattern.subject in slots
            is_in_voice = self._is_passive(verb) if pattern.missing else verb.may_be_passive
            if (fits or not pattern.subject) and (is_in_voice or not pattern.is_passive):
                yield pattern

    def _is_passive(self, verb: Verb) -> bool:
        before = verb.start - 1 - (self.sentence[verb.start - 1] in ("not", "never", "ever"))
        is_participle = self.sentence[verb.start] == "overtaken" or self.sentence[verb.start - 1] == "not"
        if is_participle and self.sentence[before] not in grammar.HAVE:  # "a car never overtaken", "a man not followed"
            return verb.may_be_passive
        return verb.may_be_passive and (self.sentence[before] in grammar.BE or self.sentence.verb(before) == "getting")

    def _match(self, pattern: Pattern, position: int, subjects: Sequence[int], partners: Sequence[int]) -> Match | None:
        sentence, slots = self.sentence, []
        for index, word in enumerate(pattern.tail):
            is_last = index == len(pattern.tail) - 1
            if word in ARTICLES:
                position += sentence[position] in ARTICLES
            elif word not in SLOTS:
                if word != sentence[position] and not (word.endswith("ing") and word == sentence.verb(position)):
                    return None
                position += 1
            elif phrases := self._slot(pattern, word, position, subjects, partners):
                slots.append(phrases if is_last else phrases[:1])
                position = slots[-1][-1].end
            elif is_last and index and partners and self._is_stranded(word, position, partners):
                pattern = pattern._replace(missing=word)
            else:
                return None
        if pattern.tail[-1] in SLOTS and not pattern.missing:
            # In "running after a car stops", "after" joins two statements.
            is_link = pattern.tail[-2:-1] and pattern.tail[-2] in grammar.CONNECTIVES
            return None if is_link and sentence.is_finite(position) else Match(pattern, position, slots)
        following = self.noun_phrase(position)
        takes_object = (
            pattern.tail[-1] in grammar.PREPOSITIONS
            and following
            and not (following.is_unknown and not following.determiner)
        )
        is_compound = sentence.noun(position) and not sentence.verb(position)  # "on the left lane"
        return (
            None
            if sentence[position] in ("of", "front") or takes_object or is_compound
            else Match(pattern, position, slots)
        )

    def _slot(
        self, pattern: Pattern, slot: str, start: int, subjects: Sequence[int], partners: Sequence[int]
    ) -> list[NounPhrase]:
        sentence, phrases = self.sentence, self.noun_phrases(start)
        if pattern.verb == "walking" and len(pattern.tail) == 1 and sentence[start - 1] in grammar.PREPOSITIONS:
            return []  # "walking faster than a dog" is not "walking a dog"
        if not phrases or (
            sentence[start] in grammar.RELATIVES
            and sentence[start - 1] not in grammar.PREPOSITIONS
            and not sentence.verb(start - 1)
        ):
            return []
        phrase = phrases[0]
        if phrase.is_negative and sentence[start - 1] == "with" and self.has_gap(phrase.end, may_refer=True):
            return []  # "together with nobody nearby"
        is_bare = phrase.is_unknown and not phrase.determiner
        is_adverb = sentence[start] in sentence.wordings.words or sentence[start + 1] == "than"
        if is_bare and len(pattern.tail) == 1 and is_adverb:
            return []
        if self.is_scenery(phrase) or (slot == "PLACE" and phrase.is_unknown and pattern.has_own_verb):
            fits = slot in ("PLACE", "X") and not pattern.is_passive and (not is_bare or len(pattern.tail) > 1)
            return phrases if fits else []
        one = self.object_at(phrase, subjects, partners)
        if slot == "MOVER":
            words = {sentence[position] for position in (*phrase.states, phrase.end)}
            shared = kinds(one) & kinds(self.mentions.objects[subjects[0]]) & {"PERSON", "VEHICLE"}
            is_alike = shared or (is_person(one) and is_person(self.mentions.objects[subjects[0]]))
            return phrases if is_alike and not words & _RESTING else []
        return phrases if slot in kinds(one) else []

    def _is_stranded(self, slot: str, position: int, partners: Sequence[int]) -> bool:
        """As in "the car that a man walks towards"."""
        word = self.sentence[position]
        is_end = word in ("", ")") or word in grammar.CONNECTIVES or self.sentence.is_finite(position)
        return is_end and slot in kinds(self.mentions.objects[partners[0]])

    def is_governed(self, match: Match) -> bool:
        is_place = any(phrase.object.is_place for phrases in match.slots for phrase in phrases)
        is_short = len(match.pattern.tail) == 2 and bool(match.slots)
        return is_short and match.pattern.tail[0] in _GOVERNED and not is_place

    @staticmethod
    def _rank(match: Match, partners: Sequence[int]) -> tuple[int, ...]:
        pattern = match.pattern
        words = sum(word not in SLOTS and word not in ARTICLES for word in pattern.tail)
        is_narrow = sum(word in SLOTS and word != "X" for word in (pattern.subject, *pattern.tail))
        return (
            pattern.has_own_verb and words > 0 and (bool(partners) or pattern.missing not in ("X", "MOVER")),
            match.end,
            words,
            pattern.is_passive,
            bool(pattern.missing) == bool(partners),
            pattern.has_own_verb,
            bool(pattern.verb),
            is_narrow,
        )

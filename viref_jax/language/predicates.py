"""Reads one predicate: "is not walking slowly behind a parked car for more than 10 seconds"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from viref_jax.language import grammar, looks, quantities
from viref_jax.language.conditions import join, negate
from viref_jax.language.draft import Draft
from viref_jax.language.matching import Match, Verb
from viref_jax.language.noun_phrases import NounPhrase
from viref_jax.language.parts import Part
from viref_jax.language.patterns import SLOTS, Pattern
from viref_jax.language.query import Clause, Condition, Range

# Reads what else is said of the objects in a slot, and adds it to the part.
Describe = Callable[[Part, NounPhrase, list[int]], None]

_BEFORE_VERB = grammar.FILLERS | {"to", "got"}
_LINKS = frozenset({*grammar.CONNECTIVES, *grammar.NEGATIONS, *grammar.AUXILIARIES, *grammar.RELATIVES})
MEASURING = Verb("measuring")  # stands for a distance in wordings: "5 m from X" is "measuring from X"
_ATTEMPTS = frozenset({"trying", "attempting", "seeming", "appearing", "preparing", "managing"})


@dataclass(kw_only=True)
class Predicate(Draft):
    describe: Describe
    negation: str = ""  # a value of `grammar.NEGATIONS`
    is_finite: bool = False
    _is_ended: bool = False  # "stops running"
    _is_unreal: bool = False  # "almost stops"

    def read(self) -> Condition | None:
        """Reads as far as the predicate goes, which may be nowhere."""
        reading, mentions = self.reading, self.reading.mentions
        start, known = reading.position, len(mentions.objects)
        self._read_opening()
        opened = reading.position
        self._read_verb()
        while self._read_complement():
            pass
        if reading.position == opened:
            if (
                opened > start
                and (phrase := self.matcher.noun_phrase(opened))
                and not self.matcher.has_verb(phrase.end)
            ):
                reading.position = reading.leave(start, phrase.end)  # "is not a truck"
            elif self.negation or self._is_ended:  # what follows must not be read as affirmed
                reading.position = reading.leave(start, len(reading.sentence))
            return None
        condition = self.condition()
        if self._is_unreal and self.is_exact:  # but "nearly hits" still implies "near"
            self.negation = "unsure"
        if not self.negation and not self._is_ended:
            return condition
        if isinstance(condition, Clause) and condition.relation == "moving" and self.seconds and self.negation:
            return replace(condition, relation="standing")  # "has not moved for a minute"
        if self.is_exact and condition and self.negation != "unsure" and not (self.negation and self._is_ended):
            denial = negate(condition, self.negation == "ever")
            return join("then", [condition, denial]) if self._is_ended else denial
        mentions.forget(known)  # the opposite of a rough reading says nothing
        reading.leave(start, reading.position)
        return None

    def _read_opening(self) -> None:
        """Auxiliaries, negations and the like, up to the main verb."""
        reading, sentence = self.reading, self.reading.sentence
        is_simple = False
        while True:
            position = reading.position
            word, verb, (negation, end) = (
                sentence[position],
                sentence.verb(position),
                sentence.phrase(position, grammar.NEGATIONS),
            )
            after = position + 1 + (sentence[position + 1] == "to")
            if self._has_looks() or (negation == "without" and not sentence.is_verb(end)):
                return
            if negation:
                self._deny(grammar.NEGATIONS[negation], is_simple)
            elif word in grammar.AUXILIARIES:
                is_simple, self.is_finite, end = word not in grammar.BE, self.is_finite or word != "being", position + 1
            elif (
                (end := sentence.phrase(position, _BEFORE_VERB)[1]) > position
                and not self._match()
                and (word not in ("to", "got") or sentence.is_verb(end))
            ):
                self.negation = "ever" if self.negation and word == "ever" else self.negation
            elif (
                sentence.is_verb(after)
                and not sentence.wordings.begins(sentence[after])
                and self._is_auxiliary(verb, after)
            ):
                self._is_ended, end = verb == "stopping", after
            elif (grammar.participle(word, _ATTEMPTS) and after > position + 1) or (
                word in ("almost", "nearly", "about") and sentence.is_verb(after)
            ):
                self._is_unreal, end = word in ("almost", "nearly"), reading.leave(position, after)
            else:
                return
            reading.position = end

    def _deny(self, kind: str, is_simple: bool) -> None:
        """`is_simple`: "does not" means never. A second negation undoes the first."""
        if kind == "ended":
            self._is_ended = True
        elif self.negation and kind != "unsure":
            self.negation = ""
        else:
            self.negation = "ever" if is_simple and kind == "now" else kind

    def _is_auxiliary(self, verb: str, next_verb: int) -> bool:
        """As in "starts running", "stops following" and "gets overtaken", unless the two words are a wording."""
        sentence, position = self.reading.sentence, self.reading.position
        is_ending = verb == "stopping" and next_verb == position + 1 and sentence[next_verb].endswith("ing")
        match = self.matcher.best(position + 1, Verb(verb, position, position + 1), self.subjects, (), False)
        if sentence[position] == "stopped":  # in "stopped waiting at the gate" it is a state
            is_ending &= sentence.verb(next_verb) not in ("", *grammar.STAY)
        return (verb in grammar.ASPECTS or is_ending) and not (match and match.pattern.has_own_verb)

    def _read_verb(self) -> None:
        reading, sentence = self.reading, self.reading.sentence
        while sentence[reading.position].endswith("ly") and sentence.is_verb(reading.position + 1):
            if not self._read_complement():  # "slowly walking"
                break
        position = reading.position
        word = sentence[position]
        if (
            not (sentence.is_verb(position) or self._may_be_verb(position))
            or quantities.time_end(sentence, position) > position
            or quantities.read_quantity(sentence, position)  # "exceeding 30 mph"
        ):
            return
        verb = Verb(self._verb_name(position), position, position + 1, grammar.is_past(word))
        if without := self._match():  # "left of a bus" has no verb, "left the yard" has
            match = self.matcher.best(verb.end, verb, self.subjects, self.partners, False)
            if not (match and match.pattern.verb and match.end > without.end):
                return
        if self.negation == "now" and not self.is_finite and sentence.is_finite(position) and not verb.may_be_passive:
            self.negation = "ever"  # "neither stops nor turns"
        self.is_finite = self.is_finite or sentence.is_finite(position)
        self.verb, reading.position = verb, verb.end

    def _may_be_verb(self, position: int) -> bool:
        """For a word in no list: "a man waves", "did a man wave"."""
        sentence, word = self.reading.sentence, self.reading.sentence[position]
        is_listed = any(
            word in known
            for known in (grammar.FUNCTION_WORDS, grammar.VOCABULARY, quantities.VOCABULARY, sentence.wordings.words)
        )
        is_placed = word.endswith("s") or not {"to", "not", *grammar.DO}.isdisjoint(
            (sentence[position - 1], sentence[0])
        )
        return (
            is_placed and word.isalpha() and not is_listed and not word.endswith("ly") and not sentence.noun(position)
        )

    def _verb_name(self, position: int) -> str:
        """A past form is a state in "a car stopped there" and "is parked", but an event in "which car stopped"."""
        sentence = self.reading.sentence
        word, before = sentence[position], (sentence[position - 2], sentence[position - 1])
        if word not in ("stopped", "parked"):
            return word if word in sentence.wordings.verbs else sentence.verb(position)
        is_event = before[1] in {*grammar.HAVE, *grammar.RELATIVES, "just"}
        if word == "stopped":
            is_event |= (
                self.reading.is_question
                or before[1] in ("and", "then", "never", "neither", "without", "suddenly")
                or before[0] in grammar.HAVE
            )
        return sentence.verb(position) if is_event and grammar.BE.isdisjoint(before) else word

    def _match(self) -> Match | None:
        return self.matcher.best(self.reading.position, self.verb, self.subjects, self.fillers(), self.is_used)

    def _has_looks(self) -> bool:
        return looks.read_looks(self.reading.sentence, self.reading.position)[1] > self.reading.position

    def _read_complement(self) -> bool:
        reading, sentence, mentions = self.reading, self.reading.sentence, self.reading.mentions
        position = reading.position
        if position >= len(sentence) or sentence[position] in ("(", ")") or self._is_attached_clause():
            return False
        match = self._match()
        quantity = quantities.read_quantity(sentence, position)
        ranked = position + (sentence[position] == "for")
        ranked += sentence[ranked] == "the"
        rank_end = sentence.phrase(ranked, grammar.SUPERLATIVES)[1]
        found, looks_end = looks.read_looks(sentence, position, may_be_bare=self.verb.end == 0 and not self.parts)
        if quantity and not (match and match.end > quantity.end):
            self._take_quantity(quantity)
        elif (end := quantities.time_end(sentence, position)) > position and not (match and match.end > end):
            reading.position = reading.leave(position, end)
        elif (
            looks_end > position
            and sentence[position] != ","
            and not (match and match.pattern.has_own_verb and match.end >= looks_end and sentence[position] != "with")
        ):
            if self.negation and not self.parts and self.verb.end == 0:
                found, self.negation = replace(found, looks=found.not_looks, not_looks=found.looks), ""
            for number in self.subjects:
                mentions.objects[number] = looks.with_looks(mentions.objects[number], found)
            reading.position = looks_end
        elif (
            rank_end > ranked
            and not (match and match.end > rank_end)
            and not self._opens_phrase(rank_end, ranked > position)
        ):
            # "Who walked farthest?" asks for the length of the way, which no superlative measures.
            is_of_way = self.verb.name in grammar.GO and sentence[rank_end - 1] in ("farthest", "furthest")
            is_of_way &= sentence[rank_end] != "from"
            reading.position = mentions.rank(ranked, self.subjects, bool(self.negation) or is_of_way)
            self._read_reference(sentence[ranked])
        elif (
            sentence[position] in ("to", "from")
            and mentions.superlative in ("nearest", "farthest")
            and self.verb.end == 0
            and not self.parts
            and self.matcher.noun_phrase(position + 1)
        ):
            self._read_reference(mentions.superlative)  # "the closest car to the gate"
        elif (side := grammar.COUNTED_FROM.get(sentence.text(position, position + 3))) and (
            mentions.superlative == "first" and self.verb.end == 0 and not self.parts
        ):
            mentions.superlative, reading.position = side, position + 3
        elif match:
            self._take(match)
        elif (end := sentence.phrase(position, grammar.FILLERS)[1]) > position and not sentence.phrase(
            position, grammar.CONNECTIVES
        )[1] > end:
            self.negation = (
                "ever" if self.negation and end > position + (sentence[position] != "ever") else self.negation
            )
            reading.position = end
        else:
            return self._read_unknown()
        return True

    def _is_attached_clause(self) -> bool:
        """As in "walking with nobody nearby" and "standing with a car behind him"."""
        sentence, position = self.reading.sentence, self.reading.position
        phrase = self.matcher.noun_phrase(position + 1) if sentence[position] in ("with", "without") else None
        if not phrase or phrase.is_scenery or phrase.is_unknown or not (self.parts or self.verb.end):
            return False
        is_other = sentence[phrase.end] in {*grammar.CONNECTIVES, *grammar.PRONOUNS, *grammar.RELATIVES}
        return not is_other and self.matcher.has_gap(phrase.end, True)

    def _opens_phrase(self, position: int, has_article: bool) -> bool:
        return has_article and bool(self.reading.sentence.noun(position))

    def _read_reference(self, superlative: str) -> None:
        """What "nearest" is measured from: the camera, or a second object."""
        reading, sentence = self.reading, self.reading.sentence
        if grammar.SUPERLATIVES.get(superlative) not in ("nearest", "farthest"):
            return
        start = reading.position + (sentence[reading.position] in ("to", "from"))
        if (phrase := self.matcher.noun_phrase(start)) is None:
            return
        if sentence[phrase.end - 1] in ("camera", "us"):
            reading.position = phrase.end
        elif self.matcher.is_scenery(phrase) or not reading.mentions.superlative:
            reading.mentions.superlative = None  # it would be measured from the camera
            reading.position = reading.leave(reading.position - 1, phrase.end)
        else:
            self._add(Part(Pattern(""), (start, start), is_reference=True), [[phrase]])

    def _take_quantity(self, quantity: quantities.Quantity) -> None:
        reading, start = self.reading, self.reading.position
        reading.position = quantity.end
        if quantity.measure == "speed":
            self.speed = quantity.narrowed(self.speed)
        elif quantity.measure == "seconds":
            is_gap = reading.sentence[quantity.end] in ("later", "after", "before", "ago", "earlier")
            if is_gap and reading.sentence[start] != "for":
                reading.leave(start, quantity.end)
            else:
                self.seconds, self.duration = quantity.narrowed(self.seconds), (start, quantity.end)
        elif self._lacks_distance() and reading.sentence.phrase(quantity.end, ("away", "away from"))[0] == "away":
            self.parts[-1].metres, reading.position = quantity.range, quantity.end + 1
        elif (match := self.matcher.best(quantity.end, MEASURING, self.subjects, self.fillers(), False)) and (
            match.slots or match.pattern.missing
        ):
            reading.position = start
            self._take(match, quantity.range)
        elif self._lacks_distance():  # "following a car at 10 m"
            self.parts[-1].metres = quantity.range
        elif self.partners:  # "with nobody within 5 m"
            self.parts.append(Part(Pattern("near", missing="X"), (start, quantity.end), metres=quantity.range))
        else:
            reading.leave(start, quantity.end)

    def _lacks_distance(self) -> bool:
        return any((part.others or part.pattern.missing) and not part.metres for part in self.parts[-1:])

    def _take(self, match: Match, metres: Range | None = None) -> None:
        reading, pattern = self.reading, match.pattern
        has_verb = pattern.has_own_verb and not metres
        start = (
            self.verb.start if pattern.verb and not metres and reading.position == self.verb.end else reading.position
        )
        phrases = [phrase for phrases in match.slots for phrase in phrases]
        if any(self.matcher.is_scenery(one) or (one.is_unknown and "PLACE" in pattern.tail) for one in phrases):
            reading.position = reading.leave(start if has_verb else reading.position, self._past_owners(match.end))
            self.is_blank |= has_verb
            self.is_used |= has_verb and self.verb.name not in grammar.GO | grammar.STAY
        elif self.is_about_members(pattern):
            reading.position = (
                match.end
                if "together" in pattern.tail or "group" in pattern.tail
                else reading.leave(reading.position, match.end)
            )
        else:
            self.is_used |= has_verb
            end = phrases[0].start if phrases and pattern.tail[-1] in SLOTS else match.end
            self._add(Part(pattern, (start, end), metres=metres, is_denied=pattern.is_denied), match.slots, match.end)

    def _past_owners(self, end: int) -> int:
        """Takes in the rest of "the side of the road"."""
        while self.reading.sentence[end] == "of" and (phrase := self.matcher.noun_phrase(end + 1)):
            end = phrase.end
        return end

    def _add(self, part: Part, slots: Sequence[Sequence[NounPhrase]], end: int = 0) -> None:
        self.parts.append(part)
        self.reading.position = max(end, slots[-1][-1].end if slots else 0)
        for phrase in (phrase for phrases in slots for phrase in phrases):
            if phrase.pronoun == "each other":
                part.is_mutual = True
                continue
            if phrase.end == len(self.reading.sentence) and not (self.negation or self.reading.mentions.superlative):
                self.reading.ask_for(phrase)  # "followed by whom?"
            numbers = self.reading.mentions.introduce(phrase, self.subjects, self.partners)
            part.others += numbers
            part.is_denied ^= phrase.is_negative
            part.is_of_all |= phrase.is_universal
            part.is_either |= self.reading.sentence[phrase.start - 1] in ("or", "nor")
            self.describe(part, phrase, numbers)

    def _read_unknown(self) -> bool:
        """Words that no wording has. False at the end of the predicate."""
        reading, sentence = self.reading, self.reading.sentence
        start = position = reading.position
        is_after_verb = self.verb.end == start > 0 and not self.is_used
        if self._ends_here(is_after_verb):
            return False
        if (end := quantities.steps_end(sentence, start)) > start:
            reading.position = reading.leave(start, end)
            return True
        # "diagonal to", "faster than"
        is_lead_in = sentence[start + 1] in ("to", "of", "from", "than") and not (
            sentence.noun(start) or sentence[start].endswith("ly")
        )
        while sentence[position] in grammar.PREPOSITIONS or (position == start and is_lead_in):
            reading.position = position = position + 1
            if (match := self._match()) and (match.pattern.verb or not self.matcher.is_governed(match)):
                self._extend_verb(start, position)  # "out beside a van"
                return True
        phrase = self.matcher.noun_phrase(position) if sentence[position] not in grammar.RELATIVES else None
        is_bare = phrase is not None and phrase.is_unknown and not phrase.determiner
        if phrase is None or is_bare or self.matcher.is_scenery(phrase):
            end = (
                self._past_owners(phrase.end)
                if phrase and (position > start or not is_bare)
                else max(position, start + 1)
            )
            self._extend_verb(start, end)
        elif position == start and not is_after_verb:
            return False  # a new statement
        else:
            takes_verb = is_after_verb and (position == start or self.verb.name not in grammar.GO | grammar.STAY)
            self.is_used |= takes_verb
            self._add(
                Part(Pattern(""), (self.verb.start if takes_verb else start, position)),
                [self.matcher.noun_phrases(position)],
            )
        return True

    def _ends_here(self, is_after_verb: bool) -> bool:
        sentence, position = self.reading.sentence, self.reading.position
        word, phrase = sentence[position], self.matcher.noun_phrase(position)
        if sentence.phrase(position, _LINKS)[0]:
            return True
        if word == "to":  # "stops to look"
            return not self.matcher.noun_phrase(position + 1) and sentence.is_verb(position + 1)
        is_object = is_after_verb and phrase and sentence.noun(phrase.end - 1)
        return sentence.is_verb(position) and word not in ("back", "left") and not is_object

    def _extend_verb(self, start: int, end: int) -> None:
        """Words after an unknown verb belong to it; others are unchecked."""
        has_meaning = (
            self.matcher.alone(self.verb, self.subjects, self.fillers())
            or self.verb.name in grammar.PLAIN_GO | grammar.PLAIN_STAY
        )
        if self.verb.end == start > 0 and not (
            self.is_used or has_meaning or self.reading.sentence[start].endswith("ly")
        ):
            self.verb = self.verb._replace(name="", end=end)
        else:
            self.reading.leave(start, end)
        self.reading.position = end

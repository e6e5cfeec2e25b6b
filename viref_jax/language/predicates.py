"""Reads one predicate: "is not walking slowly behind a parked car for more than 10 seconds"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from viref_jax.language import grammar, looks, quantities
from viref_jax.language.conditions import AT_REST, IN_VIEW, SPEED, join, negate
from viref_jax.language.matching import Match, Matcher, Verb
from viref_jax.language.noun_phrases import NounPhrase
from viref_jax.language.parts import Part, Reading, clauses_for
from viref_jax.language.patterns import Pattern
from viref_jax.language.query import Condition, Range
from viref_jax.language.sentence import Span

# Reads what else is said of the objects in a slot, and adds it to the part.
Describe = Callable[[Part, NounPhrase, list[int]], None]

_BEFORE_VERB = grammar.FILLERS | {"to", "got"}
_ATTEMPTS = frozenset({"trying", "attempting", "seeming", "appearing", "preparing", "managing"})


@dataclass
class Predicate:
    reading: Reading
    matcher: Matcher
    describe: Describe
    subjects: Sequence[int]
    partners: Sequence[int] = ()  # objects that a wording without its object can mean
    verb: Verb = field(default_factory=Verb)  # given beforehand in "turning left or right"
    negation: str = ""  # a value of `grammar.NEGATIONS`
    is_finite: bool = False
    is_exact: bool = True  # whether the condition is all that the verb and its objects say
    parts: list[Part] = field(default_factory=list)
    seconds: Range | None = None
    speed: Range | None = None
    _metres: tuple[Range, Span] | None = None
    _is_used: bool = False  # whether a wording has taken the verb
    _is_denied_state: bool = False  # "stops running"

    def read(self) -> Condition | None:
        """Reads as far as the predicate goes, which may be nowhere."""
        reading, mentions = self.reading, self.reading.mentions
        start, known = reading.position, len(mentions.objects)
        self._read_opening()
        opened, unchecked = reading.position, len(mentions.unchecked)
        self._read_verb()
        while self._read_complement():
            pass
        if reading.position == opened:
            mentions.unchecked += [(start, opened)] if self.negation and opened > start else []
            return None
        condition, is_exact = self._condition()
        self.is_exact = is_exact
        if self._is_denied_state:
            condition = join("then", [condition, negate(condition, ever=False)]) if is_exact else condition
            mentions.unchecked += [] if is_exact else [(start, reading.position)]
        if not self.negation:
            return condition
        if is_exact and condition and self.negation != "unsure":
            return negate(condition, self.negation == "ever")
        if condition or not is_exact or len(mentions.unchecked) > unchecked:
            mentions.forget(known)  # the opposite of a rough reading says nothing
            mentions.unchecked.append((start, reading.position))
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
                kind = grammar.NEGATIONS[negation]
                self.negation = (
                    "" if self.negation and kind != "unsure" else "ever" if is_simple and kind == "now" else kind
                )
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
                self._is_denied_state, end = verb == "stopping", after
            elif grammar.participle(word, _ATTEMPTS) or (
                word in ("almost", "nearly", "about") and sentence.is_verb(after)
            ):
                end = reading.leave(position, after)
            else:
                return
            reading.position = end

    def _is_auxiliary(self, verb: str, next_verb: int) -> bool:
        """As in "starts running", "stops following" and "gets overtaken", unless the two words are a wording."""
        sentence, position = self.reading.sentence, self.reading.position
        is_ending = verb == "stopping" and next_verb == position + 1 and sentence[next_verb].endswith("ing")
        match = self.matcher.best(position + 1, Verb(verb, position, position + 1), self.subjects, (), False)
        return (verb in grammar.ASPECTS or (is_ending and sentence[position] != "stopped")) and not (
            match and match.pattern.has_own_verb
        )

    def _read_verb(self) -> None:
        reading, sentence = self.reading, self.reading.sentence
        position = reading.position
        while sentence[position].endswith("ly") and sentence.is_verb(position + 1) and not sentence.noun(position):
            if not self._read_complement():  # "slowly walking"
                break
            position = reading.position
        word = sentence[position]
        is_third_person = word.endswith("s") and word.isalpha() and word not in grammar.FUNCTION_WORDS | grammar.TIMES
        is_unknown = (
            is_third_person or sentence[position - 1] in ("to", *grammar.DO)
        ) and word not in sentence.wordings.words
        is_unknown = (
            is_unknown
            and word not in grammar.FUNCTION_WORDS
            and not sentence.place(position)
            and not looks.is_visible(word)
        )
        if not (sentence.is_verb(position) or is_unknown) or quantities.time_end(sentence, position) > position:
            return
        verb = Verb(self._verb_name(position), position, position + 1, grammar.is_past(word))
        if without := self._match():  # "left of a bus" has no verb, "left the yard" has
            match = self.matcher.best(verb.end, verb, self.subjects, self.partners, False)
            if not (match and match.pattern.verb and match.end > without.end):
                return
        self.is_finite = self.is_finite or sentence.is_finite(position)
        self.verb, reading.position = verb, verb.end

    def _verb_name(self, position: int) -> str:
        """A past form is a state in "a car stopped there" and "is parked", but an event in "which car stopped"."""
        sentence = self.reading.sentence
        word, before = sentence[position], sentence.text(max(position - 2, 0), position).split() or [""]
        if word not in ("stopped", "parked"):
            return word if word in sentence.wordings.verbs else sentence.verb(position)
        is_past = before[-1] in {*grammar.HAVE, *grammar.RELATIVES, "then", "just", "never"}
        is_past |= word == "stopped" and (
            self.reading.is_question or before[-1] in ("and", "suddenly") or before[0] in grammar.HAVE
        )
        return sentence.verb(position) if is_past and not grammar.BE.intersection(before) else word

    def _match(self) -> Match | None:
        return self.matcher.best(self.reading.position, self.verb, self.subjects, self._partners(), self._is_used)

    def _partners(self) -> Sequence[int]:
        is_pair = len(self.subjects) == 2
        return self.partners or (self.subjects[1:] if is_pair else ())

    def _has_looks(self) -> bool:
        return looks.read_looks(self.reading.sentence, self.reading.position)[1] > self.reading.position

    def _read_complement(self) -> bool:
        reading, sentence, mentions = self.reading, self.reading.sentence, self.reading.mentions
        position = reading.position
        if position >= len(sentence) or sentence[position] in ("(", ")"):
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
            and not (match and match.pattern.has_own_verb and match.end >= looks_end)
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
            reading.position = mentions.rank(ranked, self.subjects, bool(self.negation))
            self._read_reference(sentence[ranked])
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
            reading.mentions.superlative = None
            reading.position = reading.leave(reading.position - 1, phrase.end)
        else:
            self._add(Part(Pattern("", "", "", (), ""), (start, start), is_reference=True), [[phrase]])

    def _take_quantity(self, quantity: quantities.Quantity) -> None:
        reading, span = self.reading, (self.reading.position, quantity.end)
        reading.position = quantity.end
        if quantity.measure == "seconds" and reading.sentence[quantity.end] not in (
            "later",
            "after",
            "before",
            "ago",
            "earlier",
        ):
            self.seconds = _narrowed(self.seconds, quantity.range)
        elif quantity.measure == "speed":
            self.speed = _narrowed(self.speed, quantity.range)
        elif quantity.measure == "seconds" or self._metres:
            reading.leave(*span)
        elif match := self.matcher.best(quantity.end, Verb("measuring"), self.subjects, self._partners(), False):
            self._metres = (quantity.range, span)
            self._take(match)
        elif self.parts and self.parts[-1].others and not self.parts[-1].metres:  # "following a car at 10 m"
            self.parts[-1].metres = quantity.range
        else:
            reading.leave(*span)

    def _take(self, match: Match) -> None:
        reading, pattern = self.reading, match.pattern
        is_measure = pattern.verb == "measuring"
        has_verb = pattern.has_own_verb and not is_measure
        start = (
            self.verb.start if (has_verb or pattern.verb) and reading.position == self.verb.end else reading.position
        )
        is_group = pattern.missing and reading.mentions.objects[self.subjects[0]].group and not self.partners
        if any(
            self.matcher.is_scenery(phrase) or (phrase.is_unknown and "PLACE" in pattern.tail)
            for phrases in match.slots
            for phrase in phrases
        ):
            start = self._metres[1][0] if self._metres else start if has_verb else reading.position
            reading.position = reading.leave(start, self._past_owners(match.end))
            self.parts += [Part(pattern._replace(relation="", missing=""), (start, start), is_blank=True)] * has_verb
            self._is_used |= has_verb and self.verb.name not in grammar.GO | grammar.STAY
        elif is_group and reading.sentence.wordings.is_symmetric(pattern.relation):
            reading.position = match.end if "together" in pattern.tail else reading.leave(reading.position, match.end)
        else:
            self._is_used |= has_verb
            part = Part(
                pattern, (start, match.slots[0][0].start if match.slots and pattern.tail[-1].isupper() else match.end)
            )
            part.metres = self._metres[0] if self._metres else None
            self._add(part, match.slots, match.end)
        self._metres = None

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
            numbers = self.reading.mentions.introduce(phrase, self.subjects, self.partners)
            part.others += numbers
            part.is_denied |= phrase.is_negative
            self.describe(part, phrase, numbers)

    def _read_unknown(self) -> bool:
        """Words that no wording has. False at the end of the predicate."""
        reading, sentence = self.reading, self.reading.sentence
        start = position = reading.position
        word = sentence[start]
        is_after_verb = self.verb.end == start and not self._is_used
        is_purpose = word == "to" and sentence.is_verb(start + 1) and not sentence.wordings.begins(sentence[start + 1])
        is_link = (
            sentence.phrase(start, {*grammar.CONNECTIVES, *grammar.NEGATIONS})[0]
            or word in grammar.AUXILIARIES | grammar.RELATIVES
        )
        phrase = self.matcher.noun_phrase(start)
        is_object = phrase and is_after_verb and sentence.noun(phrase.end - 1)
        if (
            is_link
            or is_purpose
            or (
                sentence.is_verb(start)
                and word not in grammar.PREPOSITIONS
                and word not in ("back", "left")
                and not is_object
            )
        ):
            return False
        while sentence[position] in grammar.PREPOSITIONS or (
            position > start and sentence[position] in ("back", "front")
        ):
            position += 1
            reading.position = position
            if (match := self._match()) and len(match.pattern.tail) > 2 - bool(match.pattern.verb):  # "up next to"
                reading.position = self._extend_verb(start, position)
                return True
        position += sentence[position + 1] == "than" and 2  # "faster than"
        phrase = self.matcher.noun_phrase(position) if sentence[position] not in grammar.RELATIVES else None
        if phrase is None or (phrase.is_unknown and not phrase.determiner) or self.matcher.is_scenery(phrase):
            is_whole = phrase and (phrase.determiner or not phrase.is_unknown or position > start)
            end = self._past_owners(phrase.end) if phrase and is_whole else max(position, start + 1)
            if is_after_verb and position == start and phrase and phrase.determiner and not self._is_place(phrase):
                self.verb = self.verb._replace(name="")  # "running a red light"
            reading.position = self._extend_verb(start, end)
        elif position == start and not is_after_verb:
            return False  # a new statement
        else:
            takes_verb = is_after_verb and (position == start or self.verb.name not in grammar.GO | grammar.STAY)
            self._is_used |= takes_verb
            self._add(
                Part(Pattern("", "", "", (), ""), (self.verb.start if takes_verb else start, position)),
                [self.matcher.noun_phrases(position)],
            )
        return True

    def _is_place(self, phrase: NounPhrase) -> bool:
        return bool(self.reading.sentence.noun(phrase.end - 1)) and self.verb.name in grammar.GO

    def _extend_verb(self, start: int, end: int) -> int:
        """Words after an unknown verb belong to it; others are unchecked."""
        has_meaning = self.matcher.alone(self.verb, self.subjects, self._partners())
        if (
            self.verb.end == start
            and not self._is_used
            and not has_meaning
            and not self.reading.sentence[start].endswith("ly")
        ):
            self.verb = self.verb._replace(end=end)
            return end
        return self.reading.leave(start, end)

    def _condition(self) -> tuple[Condition | None, bool]:
        """The condition, and whether it is all that the verb and its objects say."""
        wordings = self.reading.sentence.wordings
        is_exact = not any(part.is_blank for part in self.parts)
        parts = [part for part in self.parts if not part.is_blank]
        if len(parts) > 1 or (parts and self.verb.name and self.verb.name not in grammar.PLAIN_STAY):
            parts = [part for part in parts if part.pattern.relation != IN_VIEW] or parts[: self._is_used]
        if self.verb.end > self.verb.start and not self._is_used:
            parts = [*self._verb_parts(parts), *parts]
        is_lasting = lambda part: not wordings.is_momentary(part.pattern.relation)  # noqa: E731
        if self.seconds and parts and parts[0].pattern.relation == "stopping":
            parts[0].pattern = parts[0].pattern._replace(relation="standing")  # "stops for 10 seconds"
        elif self.seconds and not any(map(is_lasting, parts)):
            relation = "standing" if self.verb.name == "stopping" else IN_VIEW
            parts.append(Part(Pattern(relation, "", "", (), ""), (0, 0)))
        if self.speed:
            parts.append(Part(Pattern(SPEED, "", "", (), ""), (0, 0), speed=self.speed))
        for part in parts:
            part.seconds = self.seconds if is_lasting(part) and not part.is_reference else None
            is_exact &= bool(part.pattern.relation) and not part.pattern.is_implied
        named = [number for part in parts for number in part.others][:1]
        conditions = [clauses_for(self.reading, part, self.subjects, self.partners, named) for part in parts]
        is_sequence = (
            len(parts) > 1 and parts[0].pattern.relation == "stopping" and parts[1].pattern.relation in AT_REST
        )
        condition = (
            join("then", [conditions[0], join("while", conditions[1:])]) if is_sequence else join("while", conditions)
        )
        for how, later in (pair for part in parts for pair in part.later):
            condition = join(how, [condition, later])
        return condition, is_exact

    def _verb_parts(self, others: Sequence[Part]) -> list[Part]:
        verb = self.verb
        is_said = any(part.pattern.verb == "GO" for part in others) or self.speed
        if (verb.name in grammar.PLAIN_GO and is_said) or (
            verb.name in grammar.PLAIN_STAY and (others or (self.reading.mentions.unchecked and not self.seconds))
        ):
            return []
        patterns = self.matcher.alone(verb, self.subjects, self._partners()) if verb.name else []
        if any(part.is_blank for part in self.parts):  # "crossing the road" only says that it moves
            patterns = [Pattern("moving", "", "", (), "")] if verb.name in grammar.PLAIN_GO else patterns
        elif others and verb.name in grammar.PLAIN_GO - {"leaving", "entering", "exiting"}:
            patterns = [Pattern("moving", "", "", (), "")]
        is_mutual = (
            patterns and patterns[0].missing and self.reading.sentence.wordings.is_symmetric(patterns[0].relation)
        )
        if is_mutual and self.reading.mentions.objects[self.subjects[0]].group and not self.partners:
            self.reading.leave(verb.start, verb.end)  # "a crowd gathering"
            return []
        patterns.sort(key=lambda pattern: not self.reading.sentence.wordings.is_momentary(pattern.relation))
        return [Part(pattern, (verb.start, verb.end)) for pattern in patterns or [Pattern("", "", "", (), "")]]


def _narrowed(old: Range | None, new: Range) -> Range:
    return Range(max(old.low, new.low), min(old.high, new.high)) if old else new

"""From a sentence to a `Query`, by recursive descent.

sentence  = openers statement
statement = noun phrases, then predicates and further statements with connectives between them
predicate = see `predicates`; a noun phrase in it may have a relative clause, which holds predicates again
"""

from collections.abc import Sequence
from dataclasses import replace

from viref_jax.errors import InputError
from viref_jax.language import conditions, grammar, quantities
from viref_jax.language.conditions import IN_VIEW, fold, is_momentary, join, negate
from viref_jax.language.matching import NO_VERB, Matcher, Verb
from viref_jax.language.mentions import TOO_MANY, Mentions, is_person, kinds
from viref_jax.language.noun_phrases import NounPhrase
from viref_jax.language.openers import move_fronted_part, read_openers
from viref_jax.language.parts import Part, Reading, clauses_for
from viref_jax.language.patterns import Wordings
from viref_jax.language.predicates import Predicate
from viref_jax.language.query import Clause, Condition, Join, Not, Object, Query, clauses_of
from viref_jax.language.rewording import reword
from viref_jax.language.sentence import Sentence

# A verb after the object of these is said of the subject: "a man carrying a bag walking".
_BEARING = frozenset({"riding", "carrying"})
_LINK_ORDER = ("also", "and", "while", "or", "until", "then", "after")  # of "and then", the later one counts


def parse(sentence: str, wordings: Wordings, places: Sequence[str] = ()) -> Query:
    """`places` are the names of zones and lines."""
    return _Parser(Sentence(sentence, wordings, places, quantities.VOCABULARY)).query()


class _Parser:
    def __init__(self, sentence: Sentence) -> None:
        self.sentence, self.wordings = sentence, sentence.wordings
        reword(sentence)
        move_fronted_part(sentence)
        self.mentions = Mentions(sentence)
        self.reading = Reading(sentence, self.mentions)
        self.matcher = Matcher(sentence, self.mentions)
        self.hosts: list[Predicate] = []  # the predicates being read, from the outermost

    def query(self) -> Query:
        read_openers(self.reading, self.matcher)
        condition = self._read_statements()
        objects = self.mentions.objects
        main = self.mentions.main if self.mentions.main < len(objects) else 0
        if main in self.mentions.denied or objects[main].is_place:
            free = [n for n, one in enumerate(objects) if n not in self.mentions.denied and not one.is_place]
            main = free[0] if free else self.mentions.add(Object())
            condition = _with_main_outside(condition, main)
        self._mark_others(condition, main)
        unused = self.mentions.forgotten.difference(conditions.objects_of(condition))
        order = [main, *(number for number in range(len(objects)) if number != main and number not in unused)]
        condition = conditions.renumber(condition, {old: new for new, old in enumerate(order)})
        query = Query(
            tuple(objects[number] for number in order),
            conditions.without_needless_views(condition),
            self.mentions.superlative,
            self.reading.counts,
            self.reading.every,
            self.mentions.unchecked_words(),
            tuple(self.sentence.corrections),
            tuple(order.index(number) for number in self.mentions.copies if number in order),
            self.mentions.ordinal,
            self.mentions.at_least,
        )
        if query.at_least and not conditions.is_about_each(query, self.wordings):
            raise InputError(TOO_MANY)
        return query

    def _mark_others(self, condition: Condition | None, main: int) -> None:
        """In "a man and a woman with nobody nearby", each is near the other, so "nobody" means "nobody else"."""
        mentions = self.mentions
        named = {main, *(number for clause in conditions.affirmed(condition) for number in clause.objects)}
        for clause in clauses_of(condition):
            is_nearby = clause.relation in ("near", conditions.DISTANCE) and clause.objects[0] in mentions.denied
            for number in set(clause.objects) - named:
                outside = [mentions.objects[n] for n in named - set(clause.objects) if not mentions.objects[n].is_place]
                is_alike = any(kinds(one) == kinds(mentions.objects[number]) for one in outside)
                if is_alike and (is_nearby or number in mentions.others):
                    mentions.objects[number] = replace(mentions.objects[number], is_other=True)

    def _read_statements(self, subjects: Sequence[int] = (), partners: Sequence[int] = ()) -> Condition | None:
        """To the end of the sentence, or of the brackets that it is in."""
        reading, sentence = self.reading, self.sentence
        closing = ")" if subjects else ""
        parts: list[Condition | None] = []
        links: list[str] = []
        last: Predicate | None = None
        link, link_start, predicate_start = "", 0, 0
        denied: Sequence[int] = ()
        while not parts or sentence[reading.position] not in ("", closing):
            start, states, known = reading.position, None, len(self.mentions.objects)
            if phrases := self._subject_at(start, is_first=not subjects):
                earlier, main = subjects, [self.mentions.main] if subjects else []
                subjects, states = self._read_subjects(phrases, main)
                partners = [number for number in main if number not in subjects]
                denied, last = tuple(subjects) if phrases[0].is_negative else (), None
                if link in ("then", "after") and parts and not self._predicate_follows():  # "arriving before a bus"
                    states = join("while", [conditions.renumber(parts[-1], {earlier[0]: subjects[0]}), states])
            subjects = self._driven(subjects, parts) or [self.mentions.add(Object())]

            # After "or", the verb and its negation go on: "not turning left or right".
            verb, negation = (self._shared_verb(last), last.negation) if last and link == "or" else (NO_VERB, "")
            negation = "" if sentence.phrase(reading.position, grammar.NEGATIONS)[0] else negation
            if last and link == "also" and sentence[reading.position] == "not":  # "turning, but not to the left"
                match = self.matcher.best(reading.position + 1, last.verb, last.subjects, (), False)
                verb = last.verb if match and match.pattern.verb else verb
            earlier_start, predicate_start = predicate_start, reading.position
            condition, last = self._read_predicate(subjects, partners, verb, negation)
            condition = (
                fold([states, condition], [""], self.wordings)
                if conditions.departs(states, condition)
                else join("while", [states, condition])
            )
            if denied:
                condition = self._denied(condition, denied, last, start)
            elif phrases and parts and not conditions.affirmed(condition):  # it is a certain one, not any such object
                condition = join(
                    "while", [*(Clause(IN_VIEW, (number,)) for number in subjects if number >= known), condition]
                )
            if reading.position > start or not parts:
                if link == "or" and parts and last.seconds:  # "parked or waiting for a minute"
                    parts[-1] = conditions.timed(parts[-1], subjects, last.seconds, self.wordings)
                if link in ("then", "after", "until") and parts and None in (parts[-1], condition):
                    reading.leave(link_start, start)  # there is nothing to put in order
                links += ["while" if negation or (denied and link == "or") else link] if parts else []
                if links[-1:] == ["or"] and None in (parts[-1], condition):
                    reading.leave(earlier_start, reading.position)  # with one alternative unchecked, both are
                parts.append(condition)

            link_start, link = (
                reading.position,
                self._read_link() or ("also" if sentence[reading.position] == "to" else ""),
            )
            if reading.position == start and sentence[start] not in ("", closing):
                is_empty = sentence[start] in {*grammar.RELATIVES, *grammar.AUXILIARIES, ")", "to"}
                reading.position = start + 1 if is_empty else reading.leave(start, start + 1)
        if link == "then" and links[-1:] == ["also"]:  # "and drives off afterwards"
            links[-1] = link
        return fold(parts, links, self.wordings)

    def _shared_verb(self, last: Predicate) -> Verb:
        """The verb of "turning left or right" and "parked near a van or behind a bus"; none in "parked or alone"."""
        match = self.matcher.best(self.reading.position, last.verb, last.subjects, (), False) if last.parts else None
        is_shared = match and (match.pattern.verb or not (last.is_used or last.parts[0].pattern.verb))
        return last.verb if is_shared else NO_VERB

    def _subject_at(self, start: int, is_first: bool) -> list[NounPhrase]:
        sentence, phrases = self.sentence, self.matcher.noun_phrases(start, is_subject=True)
        if not phrases or phrases[0].pronoun == "each other" or phrases[0].is_scenery or phrases[0].object.is_place:
            return []
        if is_first:
            return phrases
        # "After the bus stops, who gets out?" asks anew; in "a man, who gets out" the pronoun is a relative one.
        asks = (
            sentence[start - 1] in grammar.CONNECTIVES and sentence[start - 1] != "," and not self.reading.is_question
        )
        is_relative = sentence[start] in grammar.RELATIVES and not (asks and sentence[start - 1] != "and")
        is_predicate = phrases[0].is_unknown or sentence.is_verb(start) or self.wordings.begins(sentence[start])
        return [] if is_relative or (is_predicate and not phrases[0].determiner) else phrases

    def _read_subjects(
        self, phrases: Sequence[NounPhrase], prefer: Sequence[int]
    ) -> tuple[list[int], Condition | None]:
        subjects: list[int] = []
        states = []
        for phrase in phrases:
            self.reading.ask_for(phrase)
            numbers = self.mentions.introduce(phrase, subjects, prefer if self.sentence[phrase.start] != "they" else ())
            states.append(self._states(phrase, numbers, [n for n in prefer if n not in numbers]))
            subjects += numbers
        self.reading.position = phrases[-1].end
        return subjects, join("while", states)

    def _states(self, phrase: NounPhrase, numbers: Sequence[int], partners: Sequence[int]) -> Condition | None:
        """The clauses for "parked", "fast" or "passing" before a noun."""
        found = []
        for position in phrase.states:
            word, span = self.sentence[position], (position, position + 1)
            verb = Verb(word if word in self.wordings.verbs else self.sentence.verb(position), *span)
            plain = [way for way in self.wordings.candidates("", word) if way.tail == (word,)]
            ways = plain or (
                self.matcher.alone(verb, numbers, partners)
                if word.endswith("ing") or word in self.wordings.verbs
                else []
            )
            if not ways:
                self.reading.leave(*span)
            elif not (word == "moving" and position - 1 in phrase.states):  # "fast-moving"
                found.append(
                    clauses_for(self.reading, Part(ways[0], span, is_denied=ways[0].is_denied), numbers, partners)
                )
        return join("while", found)

    def _read_predicate(
        self, subjects: Sequence[int], partners: Sequence[int], verb: Verb = NO_VERB, negation: str = ""
    ) -> tuple[Condition | None, Predicate]:
        reading, sentence = self.reading, self.sentence
        predicate = Predicate(
            reading, self.matcher, subjects, partners, verb, describe=self._describe, negation=negation
        )
        start = reading.position
        bracket = sentence.skip(start, {*grammar.RELATIVES, *grammar.AUXILIARIES})
        denial = sentence[bracket] if sentence[bracket] in ("not", "never") else negation and "not"
        bracket += sentence[bracket] == denial
        if sentence[bracket] == "(":
            reading.position = bracket + 1
            inner = self._read_statements(subjects, partners)
            reading.position += sentence[reading.position] == ")"
            return (negate(inner, denial == "never") if denial else inner), predicate
        # "that a man gets into", "with nobody near it", and in a question "did the man get into"
        is_opened = sentence[start] in {*grammar.RELATIVES, *grammar.AUXILIARIES, "with", "without"}
        opening = start + is_opened + (sentence[start] in grammar.RELATIVES and sentence[start + 1] in grammar.HAVE)
        phrases = self._subject_at(opening, is_first=False)
        is_attached = sentence[opening - 1] in ("with", "without", *grammar.HAVE)
        if phrases and self.matcher.has_gap(phrases[-1].end, is_attached):
            others, states = self._read_subjects(phrases, ())
            inner, last = self._read_predicate(others, subjects)
            inner = join("while", [inner, states])
            predicate.is_exact = last.is_exact
            is_denied = phrases[0].is_negative != (sentence[start] == "without")
            return (self._denied(inner, others, last, start) if is_denied else inner), predicate
        if sentence[start] in grammar.RELATIVES:
            reading.position += 1
        self.hosts.append(predicate)
        condition = predicate.read()
        self.hosts.pop()
        return condition, predicate

    def _denied(
        self, condition: Condition | None, subjects: Sequence[int], predicate: Predicate, start: int
    ) -> Condition | None:
        """For a subject such as "nobody" or "no other car"."""
        self.mentions.denied.update(subjects)
        is_unchecked = condition is None and any(span[0] >= start for span in self.mentions.unchecked)
        if is_unchecked or not predicate.is_exact or isinstance(condition, Not):
            self.reading.leave(start, self.reading.position)
            self.mentions.forget(max(min(subjects), 1))
            return None
        is_simple = predicate.is_finite and grammar.BE.isdisjoint(self.sentence.text(start, predicate.verb.end).split())
        is_ever = "ever" in self.sentence.text(start, self.reading.position).split()
        is_ever |= is_simple and predicate.verb.end > 0
        seconds = None if is_ever else predicate.seconds  # "nobody near it for a minute" times the absence
        if seconds:
            condition = conditions.rewrite(condition, lambda clause: replace(clause, seconds=None))
        return negate(condition or Clause(IN_VIEW, (subjects[0],)), is_ever, seconds)

    def _describe(self, part: Part, phrase: NounPhrase, numbers: list[int]) -> None:
        """Adds to a part what is said of the objects in its slot: their states, and a clause after them."""
        reading, sentence, host = self.reading, self.sentence, self.hosts[-1]
        part.about.append(self._states(phrase, numbers, host.subjects))
        start = reading.position
        one = self.mentions.objects[numbers[0]]
        if start != phrase.end or phrase.pronoun or one.is_place:
            return
        opening = start + (sentence[start] == "," and sentence[start + 1] in ("who", "which"))
        is_relative = sentence[opening] in grammar.RELATIVES and (
            sentence[opening] != "who" or is_person(one) or one.noun == "object"
        )
        is_passed_over = part.pattern.relation in _BEARING and not part.pattern.is_converse
        is_passed_over |= part.pattern.tail[:1] == ("with",) and not host.verb.name
        # In "is the man behind the car walking?", the verb completes the question.
        is_passed_over |= (
            sentence[0] in grammar.BE and sentence[1] != "there" and host.verb.end == 0 and len(self.hosts) == 1
        )
        is_participle = self.matcher.has_verb(start) and not sentence.is_finite(start) and sentence[start] != "left"
        is_participle &= not (sentence[start] == "not" and sentence[start + 1] in grammar.PREPOSITIONS)
        is_placed = phrase.is_definite and sentence.text(start, start + 3) in (
            "on the left",
            "on the right",
            "in the middle",
        )
        if not (is_relative or ((is_participle or is_placed) and not is_passed_over)):
            return
        reading.position = opening + is_relative
        is_later = sentence.phrase(reading.position, grammar.CONNECTIVES)[0] in ("then", "later")
        reading.position += is_later
        if is_relative and not is_later:
            reading.position = opening
        condition, relative = self._read_predicate(numbers, host.subjects if not is_relative else ())
        found, links = [condition], []
        while is_relative and (link := self._link_within(relative, host)):
            links.append(link)
            found.append(self._read_predicate(numbers, (), relative.verb if link == "or" else NO_VERB)[0])
        condition = fold(found, links, self.wordings)
        is_own_time = is_momentary(condition, self.wordings) and (
            self.wordings.is_momentary(part.pattern.relation) or not sentence[relative.verb.start].endswith("ing")
        )
        if is_later or is_own_time:
            part.later.append(("then" if is_later else "and", condition))
        else:
            part.about.append(condition)

    def _link_within(self, relative: Predicate, host: Predicate) -> str:
        """Reads a connective if the verb after it has the form of the relative clause's, and not of the outer one's."""
        sentence, start = self.sentence, self.reading.position
        link = self._read_link()
        position = self.reading.position
        is_progressive = sentence[relative.verb.start].endswith("ing") and relative.verb.end > 0
        is_alike = sentence.is_verb(position) and sentence[position].endswith("ing") == is_progressive
        if (
            link in ("also", "or", "then")
            and is_alike
            and (is_progressive or not host.is_finite)
            and sentence[start] != ","
        ):
            return link
        self.reading.position = start
        return ""

    def _read_link(self) -> str:
        reading, sentence = self.reading, self.sentence
        found = [""]
        while quantities.time_end(sentence, reading.position) == reading.position:
            words, end = sentence.phrase(reading.position, grammar.CONNECTIVES)
            if not words:
                break
            found.append(grammar.CONNECTIVES[words])
            reading.position = end
        return max(found, key=("", *_LINK_ORDER).index)

    def _predicate_follows(self) -> bool:
        position = self.reading.position
        return self.matcher.has_verb(position) or self.wordings.begins(self.sentence[position])

    def _driven(self, subjects: Sequence[int], earlier: Sequence[Condition | None]) -> Sequence[int]:
        """In "a man gets into a car and drives off", it is the car that is seen to drive."""
        boarded = [
            clause.objects
            for part in earlier
            for clause in conditions.affirmed(part)
            if clause.relation == "getting in"
        ]
        is_driving = self.sentence.verb(self.reading.position) in ("driving", "pulling", "speeding", "reversing")
        return [
            vehicle
            for person, vehicle in boarded
            if person in subjects and is_driving and "VEHICLE" in kinds(self.mentions.objects[vehicle])
        ][-1:] or subjects


def _with_main_outside(condition: Condition | None, main: int) -> Condition | None:
    """In "nobody is near the parked car", the car is parked whether or not anyone is near."""
    if not isinstance(condition, Not) or not isinstance(condition.part, Join) or condition.part.how != "while":
        return condition
    own = [part for part in condition.part.parts if conditions.objects_of(part) == [main]]
    rest = join("while", [part for part in condition.part.parts if part not in own])
    return join("while", [*own, negate(rest, condition.ever, condition.seconds)])

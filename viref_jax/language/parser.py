"""From a sentence to a `Query`, by recursive descent.

sentence  = openers statement
statement = noun phrases, then predicates and further statements with connectives between them
predicate = see `predicates`; a noun phrase in it may have a relative clause, which holds predicates again
"""

from collections.abc import Sequence
from dataclasses import replace

from viref_jax.language import conditions, grammar, quantities
from viref_jax.language.conditions import AT_REST, IN_VIEW, fold, is_momentary, join, negate
from viref_jax.language.matching import NO_VERB, Matcher, Verb
from viref_jax.language.mentions import Mentions, is_person, kinds
from viref_jax.language.noun_phrases import NounPhrase
from viref_jax.language.parts import Part, Reading, clauses_for
from viref_jax.language.patterns import Wordings
from viref_jax.language.predicates import Predicate
from viref_jax.language.query import Clause, Condition, Join, Not, Object, Query, clauses_of
from viref_jax.language.sentence import Sentence
from viref_jax.language.words import Word

_DEPARTURES = frozenset({"starting", "leaving", "moving", "driving", "walking", "running", "pulling out beside"})
# A verb after the object of these is said of the subject: "a man carrying a bag walking".
_BEARING = frozenset({"riding", "carrying"})
_LINK_ORDER = ("also", "and", "while", "or", "until", "then", "after")  # of "and then", the later one counts


def parse(sentence: str, wordings: Wordings, places: Sequence[str] = ()) -> Query:
    """`places` are the names of zones and lines."""
    return _Parser(Sentence(sentence, wordings, places, quantities.VOCABULARY)).query()


class _Parser:
    def __init__(self, sentence: Sentence) -> None:
        self.sentence, self.wordings = sentence, sentence.wordings
        _move_fronted_part(sentence)
        self.mentions = Mentions(sentence)
        self.reading = Reading(sentence, self.mentions)
        self.matcher = Matcher(sentence, self.mentions)
        self.hosts: list[Predicate] = []  # the predicates being read, from the outermost

    def query(self) -> Query:
        counts = self._read_openers()
        condition = self._read_statements()
        objects, main = self.mentions.objects, self.mentions.main
        if main in self.mentions.denied or objects[main].is_place:
            free = [n for n, one in enumerate(objects) if n not in self.mentions.denied and not one.is_place]
            main = free[0] if free else self.mentions.add(Object())
            condition = _with_main_outside(condition, main)
        order = [main, *(number for number in range(len(objects)) if number != main)]
        condition = conditions.renumber(condition, {old: new for new, old in enumerate(order)})
        return Query(
            tuple(objects[number] for number in order),
            conditions.without_needless_views(condition),
            self.mentions.superlative,
            counts,
            self.mentions.unchecked_words(),
            tuple(self.sentence.corrections),
            tuple(order.index(number) for number in self.mentions.copies if number in order),
        )

    def _read_openers(self) -> bool:
        """Skips "show me", "is there" and the like. Returns whether the sentence asks for a number."""
        reading, sentence = self.reading, self.sentence
        counts = False
        while True:
            start = reading.position
            counting, opener, unanswered = (
                sentence.phrase(start, known)[1] for known in (grammar.COUNTING, grammar.OPENERS, grammar.UNANSWERED)
            )
            is_copula = sentence[start] in ("who", "what", "which") and sentence[start + 1] in grammar.BE
            if (
                is_copula
                and (phrase := self.matcher.noun_phrase(start + 2))
                and phrase.determiner
                and not self._has_gap(phrase.end)
            ):
                if phrase.object.noun == "object" and sentence[start] == "who":
                    phrase.object = replace(phrase.object, noun="person")  # "who is the fastest"
                opener = start + 2
            end = max(counting, opener, unanswered)
            if (
                end == start
                or end == len(sentence)
                or (sentence.noun(start) and sentence[end] not in ("of", "where", "when", "in"))
            ):
                return counts
            counts |= end == counting
            reading.is_question |= end == counting
            reading.position = reading.leave(start, end) if end == unanswered else end

    def _read_statements(self, subjects: Sequence[int] = (), partners: Sequence[int] = ()) -> Condition | None:
        """To the end of the sentence, or of the brackets that it is in."""
        reading, sentence = self.reading, self.sentence
        is_nested = bool(subjects)
        parts: list[Condition | None] = []
        links: list[str] = []
        last: Predicate | None = None
        link, is_denied = "", False
        while reading.position < len(sentence) or not parts:
            start = reading.position
            if sentence[start] == ")" and is_nested:
                break
            states = None
            if phrases := self._subject_at(start, is_first=not subjects):
                earlier, partners = subjects, [self.mentions.main] if subjects else []
                subjects, states = self._read_subjects(phrases, partners)
                partners = [number for number in partners if number not in subjects]
                is_denied = phrases[0].is_negative
                if link in ("then", "after") and parts and not self._predicate_follows():  # "arriving before a bus"
                    states = join("while", [conditions.renumber(parts[-1], {earlier[0]: subjects[0]}), states])
            elif not subjects:
                subjects = [self.mentions.add(Object())]
            subjects = self._driven(subjects, parts)
            is_continued = link == "or" and last is not None and not phrases
            denies_both = (
                is_continued and last and last.negation and not sentence.phrase(reading.position, grammar.NEGATIONS)[0]
            )
            verb = last.verb if last and is_continued else NO_VERB
            condition, last = self._read_predicate(
                subjects, partners, verb, last.negation if last and denies_both else ""
            )
            condition = _with_states(states, condition, self.wordings)
            if is_denied and subjects[0] in self.mentions.denied:
                condition = self._denied(condition, subjects, last, start)
            elif phrases and parts:
                condition = (
                    join(
                        "while",
                        [
                            *(Clause(IN_VIEW, (n,)) for n in subjects if not self.mentions.objects[n].is_place),
                            condition,
                        ],
                    )
                    if not conditions.affirmed(condition)
                    else condition
                )

            if reading.position > start or not parts:
                links += ["also" if denies_both else link or "also"] if parts else []
                parts.append(condition)
            link = self._read_link()
            if reading.position == start and start < len(sentence):
                is_empty = sentence[start] in (*grammar.RELATIVES, ")", "to")
                reading.position = start + 1 if is_empty else reading.leave(start, start + 1)
        if link == "then" and links[-1:] == ["also"]:  # "and drives off afterwards"
            links[-1] = link
        return fold(parts, links, self.wordings)

    def _subject_at(self, start: int, is_first: bool) -> list[NounPhrase]:
        phrases = self.matcher.noun_phrases(start, is_subject=True)
        if (
            not phrases
            or phrases[0].pronoun == "each other"
            or (
                self.sentence[start] in grammar.RELATIVES
                and not is_first
                and (self.sentence[start - 1] != "," or self.sentence[0] not in grammar.CONNECTIVES)
                and not (
                    self.sentence[start] == "which" and phrases[0].end > start + 1 and self.sentence.noun(start + 1)
                )
            )
        ):
            return []
        phrase = phrases[0]
        if (
            phrase.is_scenery
            or phrase.object.is_place
            or (phrase.is_unknown and not phrase.determiner and not is_first)
        ):
            return []
        is_verb = (
            not is_first
            and not phrase.determiner
            and (self.sentence.is_verb(start) or self.wordings.begins(self.sentence[start]))
        )
        return [] if is_verb else phrases

    def _read_subjects(
        self, phrases: Sequence[NounPhrase], prefer: Sequence[int]
    ) -> tuple[list[int], Condition | None]:
        subjects: list[int] = []
        states = []
        for phrase in phrases:
            if phrase.determiner in grammar.ASKING and not self.reading.is_question:
                self.reading.is_question, self.mentions.main = True, len(self.mentions.objects)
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
                found.append(clauses_for(self.reading, Part(ways[0], span), numbers, partners, ()))
        return join("while", found)

    def _read_predicate(
        self, subjects: Sequence[int], partners: Sequence[int], verb: Verb = NO_VERB, negation: str = ""
    ) -> tuple[Condition | None, Predicate]:
        reading, sentence = self.reading, self.sentence
        predicate = Predicate(reading, self.matcher, self._describe, subjects, partners, verb, negation)
        start = reading.position
        bracket = start + (sentence[start] in ("not", "never"))
        if sentence[bracket] == "(":
            reading.position = bracket + 1
            inner = self._read_statements(subjects, partners)
            reading.position += sentence[reading.position] == ")"
            return (negate(inner, sentence[start] == "never") if bracket > start else inner), predicate
        # "that a man gets into", "with nobody near it", and in a question "did the man get into"
        is_opened = sentence[start] in {*grammar.RELATIVES, *grammar.AUXILIARIES, "with", "without"}
        opening = start + is_opened + (sentence[start] in grammar.RELATIVES and sentence[start + 1] in grammar.HAVE)
        phrases = self._subject_at(opening, is_first=False)
        is_attached = sentence[start] in ("with", "without", *grammar.HAVE)
        if phrases and self._has_gap(phrases[-1].end, is_attached):
            others, states = self._read_subjects(phrases, ())
            inner, last = self._read_predicate(others, subjects)
            inner = join("while", [inner, states])
            is_denied = phrases[0].is_negative != (sentence[start] == "without")
            return (self._denied(inner, others, last, start) if is_denied else inner), predicate
        if sentence[start] in grammar.RELATIVES:
            reading.position += 1
        self.hosts.append(predicate)
        condition = predicate.read()
        self.hosts.pop()
        return condition, predicate

    def _has_gap(self, start: int, may_refer: bool = False) -> bool:
        """Whether the predicate at `start` lacks its object, or with `may_refer` has a pronoun for it."""
        sentence, end = self.sentence, start
        while (
            sentence[end] not in ("", ")", *grammar.CONNECTIVES) and not quantities.read_quantity(sentence, end)
        ) or ((quantity := quantities.read_quantity(sentence, end)) and quantity.measure == "metres"):
            if sentence[end] in grammar.PRONOUNS and end > start:
                return may_refer
            if (
                (sentence.noun(end) and not sentence.verb(end))
                or sentence[end] in grammar.SOMEONE
                or sentence.place(end)
            ):
                return False
            if end > start and sentence.is_finite(end) and self._wants_object(end - 1):
                break
            end += 1
        while end > start and (sentence[end - 1] in grammar.FILLERS or sentence[end - 1].endswith("ly")):
            end -= 1
        return end > start and self._wants_object(end - 1)

    def _wants_object(self, position: int) -> bool:
        word, verb = self.sentence[position], self.sentence.verb(position)
        is_transitive = any(
            way.has_own_verb and way.tail in (("X",), ("LOAD",)) for way in self.wordings.candidates(verb, "X")
        )
        is_intransitive = verb in grammar.GO - {"passing", "approaching"} or (
            self.sentence[position - 1] in grammar.BE and grammar.is_past(word)
        )
        return word in grammar.PREPOSITIONS - {"away", "off", "together", "apart", "up", "down", "out"} or (
            is_transitive and not is_intransitive
        )

    def _denied(
        self, condition: Condition | None, subjects: Sequence[int], predicate: Predicate, start: int
    ) -> Condition | None:
        """For a subject such as "nobody" or "no other car"."""
        self.mentions.denied.update(subjects)
        is_rough = any(span[0] >= start for span in self.mentions.unchecked) and not predicate.is_exact
        if is_rough or any(not clause.relation for clause in clauses_of(condition)):
            self.reading.leave(start, self.reading.position)
            if min(subjects) > 0:
                self.mentions.forget(min(subjects))
            return None
        is_ever = "ever" in self.sentence.text(start, self.reading.position).split()
        is_simple = predicate.is_finite and grammar.BE.isdisjoint(self.sentence.text(start, predicate.verb.end).split())
        return negate(condition or Clause(IN_VIEW, (subjects[0],)), is_ever or (is_simple and predicate.verb.end > 0))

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
        is_borne = part.pattern.relation in _BEARING and not part.pattern.is_converse
        is_borne |= part.pattern.tail[:1] == ("with",) and not host.verb.name
        is_participle = self.matcher.has_verb(start) and not sentence.is_finite(start) and sentence[start] != "left"
        is_placed = phrase.is_definite and sentence.text(start, start + 3) in (
            "on the left",
            "on the right",
            "in the middle",
        )
        if not (is_relative or ((is_participle or is_placed) and not is_borne)):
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


def _with_states(states: Condition | None, condition: Condition | None, wordings: Wordings) -> Condition | None:
    """ "A parked car driving off" is parked first."""
    resting = {clause.objects[0] for clause in conditions.affirmed(states) if clause.relation in AT_REST}
    departs = any(
        clause.relation in _DEPARTURES and clause.objects[0] in resting for clause in conditions.affirmed(condition)
    )
    return join("then" if departs else "while", [states, condition])


def _with_main_outside(condition: Condition | None, main: int) -> Condition | None:
    """In "nobody is near the parked car", the car is parked whether or not anyone is near."""
    if not isinstance(condition, Not) or not isinstance(condition.part, Join) or condition.part.how != "while":
        return condition
    own = [part for part in condition.part.parts if conditions.objects_of(part) == [main]]
    return join(
        "while",
        [*own, negate(join("while", [part for part in condition.part.parts if part not in own]), condition.ever)],
    )


def _move_fronted_part(sentence: Sentence) -> None:
    """Turns "After A, B" into "A then B", and "At the gate, B" or "After stopping, B" into "B at the gate"."""
    comma = next((position for position in range(len(sentence)) if sentence[position] == ","), 0)
    words, end = sentence.phrase(0, grammar.CONNECTIVES)
    if not comma or not (words or sentence[0] in grammar.PREPOSITIONS):
        return
    front, rest = sentence.words[:comma], sentence.words[comma + 1 :]
    has_subject = sentence[end] in grammar.DETERMINERS or sentence[end] in grammar.SOMEONE or bool(sentence.noun(end))
    if words and has_subject and sentence[end] not in grammar.TIMES and quantities.time_end(sentence, 0) == 0:
        link = {"after": "then", "then": "after"}.get(grammar.CONNECTIVES[words], "while")
        sentence.words = [*front[end:], Word(link, *sentence.words[comma][1:]), *rest]
    elif rest:
        sentence.words = [*rest, *front]

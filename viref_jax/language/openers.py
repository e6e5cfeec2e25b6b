"""What comes before the subject: "show me", "how many", "after the bus stops,"."""

from dataclasses import replace

from viref_jax.language import grammar, quantities
from viref_jax.language.matching import Matcher
from viref_jax.language.parts import Reading
from viref_jax.language.sentence import Sentence
from viref_jax.language.words import Word


def read_openers(reading: Reading, matcher: Matcher) -> None:
    """Reads "show me", "is there", "how many" and the like."""
    sentence = reading.sentence
    while True:
        start = reading.position
        counting, every, opener, unanswered = (
            sentence.phrase(start, known)[1]
            for known in (grammar.COUNTING, grammar.EVERY_TIME, grammar.OPENERS, grammar.UNANSWERED)
        )
        is_copula = sentence[start] in ("who", "what", "which") and sentence[start + 1] in grammar.BE
        phrase = matcher.noun_phrase(start + 2) if is_copula else None
        if phrase and phrase.determiner and not phrase.is_scenery and not matcher.has_gap(phrase.end):
            if phrase.object.noun == "object" and sentence[start] == "who":  # "who is the fastest"
                phrase.object = replace(phrase.object, noun="person")
            opener = start + 2
        if sentence[start] == "first" and sentence[start + 1] in ("a", "an", "the", ",", "someone"):
            opener = start + 1  # "first a car stops, then"
        end = max(counting, every, opener, unanswered)
        is_noun = sentence.noun(start) and sentence[end] not in ("of", "where", "when", "in")
        if end in (start, len(sentence)) or is_noun:
            return
        reading.counts |= end == counting
        reading.every |= end == every
        reading.is_question |= end == counting
        reading.position = reading.leave(start, end) if end == unanswered else end


def move_fronted_part(sentence: Sentence) -> None:
    """Turns "After A, B" into "A then B", and "At the gate, B" or "After stopping, B" into "B at the gate"."""
    _strand_preposition(sentence)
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


def _strand_preposition(sentence: Sentence) -> None:
    """Turns "with whom she is walking" into "whom she is walking with"."""
    opens_clause = {*grammar.DETERMINERS, *grammar.AUXILIARIES, *grammar.PRONOUNS, *grammar.SOMEONE}
    for pronoun in range(1, len(sentence)):
        start = end = pronoun
        while sentence[start - 1] in grammar.PREPOSITIONS:
            start -= 1
        is_clause = sentence[pronoun + 1] in opens_clause or (start == 0 and sentence.noun(pronoun + 1))
        if start < pronoun and sentence[pronoun] in ("whom", "which", "what") and is_clause and sentence[start] != "in":
            while sentence[end] not in ("", *grammar.CONNECTIVES):
                end += 1
            sentence.words[start:end] = [*sentence.words[pronoun:end], *sentence.words[start:pronoun]]
            return

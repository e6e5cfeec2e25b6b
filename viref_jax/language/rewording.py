"""Rewrites a sentence by the rules of `idioms`, into the plain wordings that the parser reads."""

import functools
import re
from collections.abc import Callable

from viref_jax.language import grammar, idioms, lexicon, looks, quantities
from viref_jax.language.sentence import Sentence
from viref_jax.language.words import Word


def _is_kind(sentence: Sentence, position: int, kind: lexicon.Kind) -> bool:
    noun = sentence.noun(position)
    return noun is not None and noun.kind is kind


_CLASSES: dict[str, Callable[[Sentence, int], object]] = {
    "ANY": lambda sentence, at: True,
    "BE": lambda sentence, at: sentence[at] in grammar.BE,
    "DET": lambda sentence, at: sentence[at] in grammar.DETERMINERS,
    "FINITE": lambda sentence, at: sentence.is_finite(at),
    "GARMENT": lambda sentence, at: _is_kind(sentence, at, lexicon.Kind.LOOKS),
    "GO": lambda sentence, at: sentence.verb(at) in grammar.GO,
    "GROUP": lambda sentence, at: sentence[at].removesuffix("s") in grammar.GROUPS,
    "IN": lambda sentence, at: sentence.verb(at) == "entering" or sentence[at] == "into",
    "LOAD": lambda sentence, at: _is_kind(sentence, at, lexicon.Kind.LOAD),
    "LOOK": lambda sentence, at: looks.is_visible(sentence[at]),
    "NOUN": lambda sentence, at: _is_kind(sentence, at, lexicon.Kind.ACTOR) or sentence[at] in grammar.SOMEONE,
    "NUMBER": quantities.read_number,
    "OUT": lambda sentence, at: sentence.verb(at) in ("leaving", "exiting"),
    "PLACE": lambda sentence, at: sentence.place(at),
    "PREP": lambda sentence, at: sentence[at] in grammar.PREPOSITIONS,
    "RANK": lambda sentence, at: sentence[at] in grammar.SUPERLATIVES,
    "STAY": lambda sentence, at: sentence.verb(at) in grammar.STAY,
    "UNIT": quantities.is_unit,
    "VERB": lambda sentence, at: sentence.is_verb(at),
}


def reword(sentence: Sentence) -> None:
    line = _line_of(sentence)
    for rule, replacement in idioms.RULES.items():
        matches = list(_compiled(rule).finditer(line))
        for match in reversed(matches):
            _replace(sentence, match, replacement)
        line = _line_of(sentence) if matches else line


def _line_of(sentence: Sentence) -> str:
    """Each word with its classes, as in "|car/ANY/NOUN/ "."""
    return "".join(
        f"|{sentence[at].replace(' ', '_')}/{'/'.join(name for name, fits in _CLASSES.items() if fits(sentence, at))}/ "
        for at in range(len(sentence))
    )


@functools.cache
def _compiled(rule: str) -> re.Pattern[str]:
    def word(match: re.Match[str]) -> str:
        text = match[0]
        return "" if text.isspace() else rf"(?:\|\S*/{text}/\S* )" if text in _CLASSES else rf"(?:\|{text}/\S* )"

    return re.compile(re.sub(r"'?[A-Za-z][\w-]*|,|[<>]=?|\s", word, rule))


def _replace(sentence: Sentence, match: re.Match[str], replacement: str) -> None:
    """New words take their place in the typed text from the words that they replace."""

    def span(group: int) -> slice:
        return slice(*(match.string.count(" ", 0, max(offset, 0)) for offset in match.span(group)))

    groups = {str(group): sentence.words[span(group)] for group in range(1, match.re.groups + 1)}
    old = sentence.words[span(0)]
    gone = [word for word in old if not any(word in kept for kept in groups.values())] or old[-1:]
    new = (groups.get(word, [Word(word, gone[0].start, gone[-1].end)]) for word in replacement.split())
    sentence.words[span(0)] = [word for some in new for word in some]

"""Corrects typos, but never a real English word: "talking" is not a slip for "walking"."""

import functools
import string
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spellchecker import SpellChecker

_LONGEST = 20


def corrected(word: str, is_known: Callable[[str], bool]) -> str:
    """The known word that is one edit from `word`, if `word` is no English; else `word`."""
    if not (word.isascii() and word.isalpha() and 3 <= len(word) <= _LONGEST) or is_known(word):
        return word
    edits = _checker(None).edit_distance_1(word)
    # Nearly any three letters are one edit from a word, so there only swapped letters count.
    close = [edit for edit in edits if (len(word) > 3 or sorted(edit) == sorted(word)) and is_known(edit)]
    if not close or word in _checker("en"):
        return word
    english = _checker("en")
    # People drop, double and swap letters more often than they strike a wrong one.
    likely = sorted(english.known(close), key=lambda edit: (set(edit) >= set(word), english[edit], edit))
    return likely[-1] if likely else word


@functools.cache
def _checker(language: str | None) -> "SpellChecker":
    """Without a language it only lists edits, which spares most sentences the loading of the dictionary."""
    from spellchecker import SpellChecker

    checker = SpellChecker(language=language, distance=1)
    if language is None:
        checker.word_frequency.load_words([string.ascii_lowercase])
    return checker

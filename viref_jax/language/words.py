"""Cuts text into words in one spelling, each with its position in the text."""

import re
import unicodedata
from typing import NamedTuple

from viref_jax.errors import InputError
from viref_jax.language import lexicon

MAX_WORDS = 100

_TOKEN = re.compile(
    r"""(?P<auxiliary>is|are|was|were|do|does|did|has|have|had|ca|can|wo|could|would|ai)(?:n['\u2019]?t|(?<=can)not)\b
    | (?<=\w)['\u2019](?:s|re|ve|m|d|ll)\b
    | km/hr?\b | m/s\b | \bw/o\b | \bw/ | (?<=[a-z])/(?=[a-z])
    | \d+(?::\d\d)+
    | \d+,\d\d?(?=\s*(?:m|km|s|h|min|sec|met|hour)[a-z/]*\b)
    | \d*\.\d+ | \d{1,3}(?:,\d{3})+\b
    | \d+(?=(?:m|cm|ft|s|secs?|mins?|h|kmh|kph|mph|km|am|pm)\b)
    | [^\W_]+(?:-[^\W_]+)*
    | [<>]=? | [&#()\u2264\u2265] | (?:(?<=\w)|(?<=\w\s))\+
    | [,;](?:\s*[,;])* | (?<=\w\w\w)[.!?](?=\s+(?-i:[A-Z]))""",
    re.IGNORECASE | re.VERBOSE,
)
_SYMBOLS = {
    "&": "and",
    "+": "plus",
    "/": "or",
    "w/": "with",
    "w/o": "without",
    "\u2264": "<=",
    "\u2265": ">=",
    "'re": "are",
    "'ve": "have",
    "'m": "am",
    "'d": "would",
    "'ll": "will",
}
_CLIPPED = {"ca": "can", "wo": "will", "ai": "is"}  # before "n't"
_CONTRACTING = frozenset({"who", "what", "that", "there", "he", "she", "it", "where", "when"})


class Word(NamedTuple):
    text: str
    start: int
    end: int


def split(sentence: str) -> tuple[str, list[Word]]:
    """The sentence in Unicode's compatibility form, and its words and punctuation, in lower case."""
    source = unicodedata.normalize("NFKC", sentence)
    words: list[Word] = []
    count = 0
    for match in _TOKEN.finditer(source):
        text, start = match.group().casefold().replace("\u2019", "'"), match.start()
        count += text[0] not in ",;"
        if count > MAX_WORDS:
            raise InputError(f"the sentence has more than {MAX_WORDS} words; ask for one thing at a time")
        if auxiliary := (match["auxiliary"] or "").casefold():
            text = f"{_CLIPPED.get(auxiliary, auxiliary)} not"
        elif text == "'s" and words and words[-1].text in _CONTRACTING:
            text = "is"
        elif re.fullmatch(r"\d+,\d\d?", text):
            text = text.replace(",", ".")
        elif text in _SYMBOLS:
            text = _SYMBOLS[text]
        elif text[0] in ",;.!?" and not text[-1].isdecimal():
            text = ","
        elif words and f"{words[-1].text} {text}" in lexicon.SPELLINGS:
            text, start = f"{words[-1].text} {text}", words.pop().start
        words += [Word(part, start, match.end()) for part in _respelt(text).split()]
    if not any(word.text[0].isalnum() for word in words):
        raise InputError('the sentence is empty; describe what to find, such as "a person walking behind a car"')
    return source, words


def normalise(sentence: str) -> list[str]:
    """The words in lower case and in one spelling, without punctuation."""
    return [word.text for word in split(sentence)[1] if word.text[0].isalnum()]


def with_article(phrase: str) -> str:
    takes_an = re.match(r"(?!uni|uti|one\b)[aeiou]|(suv|mpv)\b", phrase)
    return f"{'an' if takes_an else 'a'} {phrase}"


def _respelt(text: str) -> str:
    return lexicon.SPELLINGS.get(text) or "-".join(
        part if part == "tee" else lexicon.SPELLINGS.get(part, part) for part in text.split("-")
    )

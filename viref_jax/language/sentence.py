"""A sentence made ready for the parser: typos corrected, and each place name or compound noun made one word."""

import re
from collections.abc import Container, Iterable, Sequence

from viref_jax.errors import InputError
from viref_jax.language import grammar, lexicon, spelling, words
from viref_jax.language.patterns import Wordings
from viref_jax.language.words import Word

Span = tuple[int, int]  # of words; the end is excluded

ID_MARKS = lexicon.terms("# id track number numbered")
_PLACE_WORDS = lexicon.terms("zone line area region")
_PLACE = "@"  # marks a place's name; `words.split` never gives it
_LONGEST_PHRASE = 5


class Sentence:
    def __init__(self, text: str, wordings: Wordings, places: Sequence[str], more_words: Container[str] = ()) -> None:
        self.wordings = wordings
        self.source, self.words = words.split(text)
        self.corrections: list[tuple[str, str]] = []
        names = {tuple(name_words(place)): place for place in places}
        self._place_words = {word for name in names for word in name}
        self._more_words = more_words
        self._split_hyphens()
        self._correct()
        self._join_places(names)
        self._join_nouns()

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, position: int) -> str:
        return self.words[position].text if 0 <= position < len(self.words) else ""

    def text(self, start: int, end: int) -> str:
        return " ".join(word.text for word in self.words[start:end])

    def typed(self, start: int, end: int) -> str:
        """As the user wrote it."""
        chosen = self.words[start:end]
        if not chosen:
            return ""
        return " ".join(self.source[min(word.start for word in chosen) : max(word.end for word in chosen)].split())

    def phrase(self, start: int, phrases: Container[str]) -> tuple[str, int]:
        """The longest of `phrases` that begins at `start`, and its end; ("", start) if there is none."""
        longest, text = ("", start), ""
        for end, word in enumerate(self.words[start : start + _LONGEST_PHRASE], start + 1):
            text = f"{text} {word.text}" if text else word.text
            if text in phrases:
                longest = text, end
        return longest

    def skip(self, start: int, phrases: Container[str]) -> int:
        """The position after any run of `phrases`."""
        while (end := self.phrase(start, phrases)[1]) > start:
            start = end
        return start

    def place(self, position: int) -> str:
        return self[position][1:] if self[position].startswith(_PLACE) else ""

    def noun(self, position: int) -> lexicon.Noun | None:
        return lexicon.NOUNS.get(lexicon.singular(self[position]))

    def verb(self, position: int) -> str:
        """The -ing form, if the word is a form of a verb of the wordings."""
        return grammar.participle(self[position], self.wordings.verbs)

    def is_verb(self, position: int) -> bool:
        word = self[position]
        return word not in grammar.FUNCTION_WORDS and bool(self.verb(position) or grammar.looks_like_verb(word))

    def is_finite(self, position: int) -> bool:
        """Whether a verb with a tense stands here: "is", "turns", "turned", but not "turning" or "parked"."""
        word = self[position]
        is_participle = word.endswith(("ing", "en")) or word in self.wordings.verbs or self[position + 1] == "by"
        is_participle = is_participle and not word.endswith("s")
        is_verb = self.is_verb(position) and not self.wordings.begins(word)
        return (word in grammar.AUXILIARIES and word != "being") or (is_verb and not is_participle)

    def _is_known(self, word: str) -> bool:
        lists = (grammar.VOCABULARY, self.wordings.words, self._place_words, self._more_words, ID_MARKS)
        is_noun = lexicon.singular(word) in lexicon.NOUNS
        return is_noun or any(word in known for known in lists) or bool(grammar.participle(word, self.wordings.verbs))

    def _split_hyphens(self) -> None:
        """Splits "fast-moving", "5-10" and "loading-bay", but not "t-shirt" or "light-blue"."""
        split = []
        for position, word in enumerate(self.words):
            parts = word.text.split("-")
            is_whole = self._is_known(word.text) or parts[-1] in lexicon.COLOURS or self[position - 1] in ID_MARKS
            if not is_whole and all(part.isdecimal() or self._is_known(part) for part in parts):
                parts = [parts[0], "to", parts[1]] if re.fullmatch(r"\d+-\d+", word.text) else parts
                split += [word._replace(text=part) for part in parts]
            else:
                split.append(word)
        self.words = split

    def _correct(self) -> None:
        for position, word in enumerate(self.words):
            text = word.text if self[position - 1] in ID_MARKS else spelling.corrected(word.text, self._is_known)
            if text != word.text:
                self.corrections.append((self.typed(position, position + 1), text))
                self.words[position] = word._replace(text=lexicon.SPELLINGS.get(text, text))

    def _join_places(self, names: dict[tuple[str, ...], str]) -> None:
        for name in sorted(filter(None, names), key=len, reverse=True):
            for start in reversed(range(len(self))):
                end = start + len(name)
                if self.text(start, end) != " ".join(name):
                    continue
                before = self[start - 1]
                is_marked = before in _PLACE_WORDS
                # A zone may be called "exit", "crossing" or "left".
                is_noun = before in grammar.DETERMINERS - {"that"} or not (self.is_verb(start) or name[0] in _SIDES)
                is_noun |= len(name) > 1 or (before in grammar.PREPOSITIONS and name[0] not in _SIDES)
                if is_marked or (is_noun and not needs_mark(names[name])):
                    end += self[end] in _PLACE_WORDS
                    self._join(start - is_marked, end, _PLACE + names[name])

    def _join_nouns(self) -> None:
        for start in reversed(range(len(self) - 1)):
            text = self.text(start, start + 2)
            # "Did the bus stop?" is about a bus.
            is_subject = self.verb(start + 1) and not any(map(self._names_object, range(start)))
            is_verb = is_subject or (self.verb(start + 1) and text.endswith("s"))
            if text in ("pedestrian crossing", "zebra crossing") and (
                self[start - 1] in ("the", *grammar.PREPOSITIONS) or self[start - 2] in ("at", "on", "through")
            ):
                self._join(start, start + 2, "crosswalk")
            elif lexicon.singular(text) in lexicon.NOUNS and not (is_verb and self.noun(start)):
                self._join(start, start + 2, text)

    def _names_object(self, position: int) -> bool:
        return bool(self.noun(position)) or self[position] in grammar.SOMEONE

    def _join(self, start: int, end: int, text: str) -> None:
        self.words[start:end] = [Word(text, self.words[start].start, self.words[end - 1].end)]


_SIDES = lexicon.terms("left right middle centre center front back")


def name_words(place: str) -> Iterable[str]:
    try:
        return words.normalise(place.replace("-", " "))
    except InputError:  # a name without letters, or a very long one, cannot be mentioned
        return ()


def needs_mark(place: str) -> bool:
    """Whether a name is only read as a place after "zone", as "A", "2" and "bus" are."""
    text = " ".join(name_words(place))
    noun = lexicon.NOUNS.get(lexicon.singular(text))
    return text in grammar.FUNCTION_WORDS or text.isdecimal() or (noun is not None and noun.kind is lexicon.Kind.ACTOR)

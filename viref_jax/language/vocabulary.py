"""Words and their numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Bool, Float

from viref_jax.errors import InputError

SPECIALS = ("<nil>", "<unk>", "<start>", "<end>")
NIL, UNKNOWN, START, END = range(4)
# Stands in for `<start>` before a sentence in its plain form, so that one decoder can learn both forms.
PLAIN = "<plain>"

Tokens = tuple[int, ...]


def split(text: str) -> list[str]:
    return text.lower().split()


class Vocabulary:
    def __init__(self, words: Iterable[str]) -> None:
        """`words` follow the four special tokens."""
        self.words = (*SPECIALS, *words)
        self.spoken: Bool[np.ndarray, " vocabulary"] = np.array([word not in (*SPECIALS, PLAIN) for word in self.words])
        self._numbers = {word: number for number, word in enumerate(self.words) if self.spoken[number]}

    @classmethod
    def count(cls, sentences: Iterable[Iterable[str]], least: int) -> Self:
        """The words that occur at least `least` times, commonest first."""
        counts = Counter(word for sentence in sentences for word in sentence if word not in (*SPECIALS, PLAIN))
        return cls(sorted((word for word in counts if counts[word] >= least), key=lambda word: (-counts[word], word)))

    @classmethod
    def read(cls, path: Path) -> Self:
        """A file of one word a line."""
        words = split(path.read_text(encoding="utf-8-sig", errors="replace"))
        if not words:
            raise InputError(f"{path}: no words; a vocabulary file has one word a line")
        return cls(word for word in words if word not in SPECIALS)

    def with_plain(self) -> Self:
        return type(self)([*self.words[len(SPECIALS) :], PLAIN])

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: str) -> bool:
        return word in self._numbers

    def start(self, plain: bool) -> int:
        return self.words.index(PLAIN) if plain else START

    def encode(self, words: Sequence[str], plain: bool = False) -> Tokens:
        return (self.start(plain), *(self._numbers.get(word, UNKNOWN) for word in words), END)

    def decode(self, tokens: Iterable[int]) -> str:
        return " ".join(self.words[token] for token in tokens if self.spoken[token])

    def read_vectors(self, path: Path) -> Float[np.ndarray, "vocabulary size"]:
        """From a GloVe text file. The special tokens are the authors'; a word that the file lacks gets `<unk>`'s."""
        found: dict[str, list[float]] = {}
        size = 0
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            for number, line in enumerate(lines, 1):
                word, _, values = line.partition(" ")
                if word not in self:
                    continue
                try:
                    found[word] = [float(value) for value in values.split()]
                except ValueError:
                    continue  # an entry of several words, as the larger GloVe files have
                size = size or len(found[word])
                if len(found[word]) != size or size < 3:
                    raise InputError(f"{path}:{number}: expected a word and {max(size, 3)} numbers")
        if not found:
            raise InputError(f"{path}: holds no word of the vocabulary; expected lines of a word and its numbers")
        one_hot = np.eye(size)
        special = {"<nil>": np.zeros(size), "<start>": one_hot[0], "<end>": one_hot[1], PLAIN: one_hot[2]}
        return np.array([special.get(word, found.get(word, np.ones(size))) for word in self.words], np.float32)

"""The one way to run a trained model on tracks and text. Search, description and evaluation all use it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from viref_jax.data.phrases import parse
from viref_jax.errors import InputError
from viref_jax.features.streams import Features, PairBatch, lengths_of, tables_of
from viref_jax.features.windows import Pairs, Windows, cut
from viref_jax.inference.beam import beam_search
from viref_jax.inference.projection import fitting_windows
from viref_jax.inference.scoring import score
from viref_jax.inference.tiles import fitting_size, over_tiles
from viref_jax.language.vocabulary import Tokens, split
from viref_jax.models import backend
from viref_jax.models.folder import Model
from viref_jax.runtime import accelerator
from viref_jax.runtime.padding import capacity
from viref_jax.runtime.prefetch import prefetch

Sentence = str | Sequence[str]  # text, or its words in the model's form (see `words_of`)

# Windows read at a time, which bounds memory. A sample of pixel features is 200 times larger than one of boxes.
_BOX_WINDOWS, _PIXEL_WINDOWS = 4096, 256
_CPU_TILE = 128  # pairs that are encoded at a time


class Scores(NamedTuple):
    windows: Windows
    log_likelihoods: Float[np.ndarray, "sentence window"]  # Eq. 6: log P(sentence | window)
    log_priors: Float[np.ndarray, " window"]  # log P(someone describes the window); 0 in a model without a prior

    def joint(self) -> Float[np.ndarray, "sentence window"]:
        return self.log_likelihoods + self.log_priors[None]

    def pair_joint(self) -> Float[np.ndarray, "sentence pair"]:
        """Ranks pairs of which most are never described, as in a search."""
        return pool(self.joint(), self.windows)

    def pair_likelihoods(self) -> Float[np.ndarray, "sentence pair"]:
        """Eq. 6 for pairs that are known to be described. The prior only weights a pair's own windows."""
        return self.pair_joint() - pool(self.log_priors[None], self.windows)


class Encoded(NamedTuple):
    """The encoder's outputs for windows, which depend on no sentence."""

    log_priors: Float[np.ndarray, " window"]
    states: Float[np.ndarray, "window hidden"]  # the top layer's h that starts the decoder


class Generated(NamedTuple):
    text: str
    score: float  # log-likelihood plus log prior


def words_of(model: Model, text: str) -> Sequence[str]:
    """The form of a sentence that this model ranks by."""
    return parse(text).plain if model.wording.plain else split(text)


def pool(scores: Float[np.ndarray, "sentence window"], windows: Windows) -> Float[np.ndarray, "sentence pair"]:
    """The log of a pair's mean probability over its windows. A sum or a maximum would favour long pairs."""
    if not len(windows.pair):
        return scores
    firsts = windows.firsts()
    counts = np.diff(firsts, append=len(windows.pair))
    return np.logaddexp.reduceat(scores, firsts, axis=1) - np.log(counts, dtype=np.float32)


class Scorer:
    """A model on the features of some videos. Making one costs nothing."""

    def __init__(self, model: Model, features: Features, precision: str = "float32") -> None:
        """`precision` is that of the factors of the large products, in `score` and `generate`."""
        self.model, self.features, self.precision = model, features, precision

    def windows(self, pairs: Pairs) -> Windows:
        """The pairs, cut into windows as in the model's training."""
        return cut(self.features.trajectories, pairs, self.model.sampling)

    def tokens(self, sentence: Sentence) -> Tokens:
        wording = self.model.wording
        words = words_of(self.model, sentence) if isinstance(sentence, str) else sentence
        tokens = self.model.vocabulary.encode(words, wording.plain)
        return tokens if wording.score_end else tokens[:-1]

    def score(self, sentences: Sequence[Sentence], windows: Windows) -> Scores:
        """Every sentence, of which there is at least one, against every window."""
        tokens, count = [self.tokens(sentence) for sentence in sentences], len(windows.pair)
        scores = Scores(windows, np.empty((len(tokens), count), np.float32), np.empty(count, np.float32))
        for part, batch in self.batches(windows):
            scores.log_likelihoods[:, part], scores.log_priors[part] = score(
                self.model.network, batch, tokens, self.precision
            )
        return scores

    def encode(self, windows: Windows) -> Encoded:
        network, count = backend.for_inference(self.model.network), len(windows.pair)
        encoded = Encoded(np.empty(count, np.float32), np.empty((count, network.architecture.hidden), np.float32))
        for part, batch in self.batches(windows):
            size = fitting_size(network, batch, capacity(len(part), 64, 8), 0) if accelerator.present() else _CPU_TILE
            encoded.log_priors[part], encoded.states[part] = over_tiles(
                network, batch, size, lambda pairs: jax.device_get((pairs.log_prior, pairs.state.h[-1]))
            )
        return encoded

    def generate(self, windows: Windows, *, plain: bool = False, beams: int | None = None) -> list[list[Generated]]:
        """Each window's sentences, best first: in the plain form, or as people write, with guessed appearance."""
        vocabulary, wording = self.model.vocabulary, self.model.wording
        settings = beams or wording.beams, wording.longest, 0.0 if plain else wording.word_bonus, self.precision
        generated: list[list[Generated]] = [[] for _ in windows.pair]
        for part, batch in self.batches(windows):
            found = beam_search(self.model.network, batch, vocabulary.start(plain), vocabulary.spoken, *settings)
            for window, beam, scores in zip(part, found.words.tolist(), found.scores.tolist(), strict=True):
                sentences = map(Generated, map(vocabulary.decode, beam), scores)
                generated[window] = [sentence for sentence in sentences if sentence.score > -np.inf]
        return generated

    def batches(self, windows: Windows) -> Iterator[tuple[Int[np.ndarray, " part"], PairBatch]]:
        """The network's inputs, in batches of similar length, each with the positions of its windows."""
        model, features = self.model, self.features
        tables = tables_of(model.streams)
        for table in tables:
            given = features.store.backbones.get(table) if features.store else None
            if given != model.backbones[table]:
                raise InputError(
                    f"this model was trained on '{table}' features of {model.backbones[table]}, "
                    f"but was given {f'those of {given}' if given else 'none'}"
                )
        order, size = np.argsort(windows.samples, kind="stable"), _PIXEL_WINDOWS if tables else _BOX_WINDOWS
        if accelerator.present() and len(order):
            longest = lengths_of(windows.samples, model.sampling).max()
            size = min(size, fitting_windows(model.network, int(longest)))
        parts = (order[first : first + size] for first in range(0, len(order), size))
        return prefetch(((part, features.read(model.streams, windows.take(part), model.sampling)) for part in parts), 1)

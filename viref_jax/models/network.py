"""What the three models share: stream projections, the decoder, and the interface that all other code calls."""

import abc
from collections.abc import Sequence
from dataclasses import dataclass
from operator import getitem
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Float, Int, Key

from viref_jax.models.layers import LSTM, DropoutKeys, Perceptron, State, fold, fold_each


@dataclass(frozen=True)
class Architecture:
    """The defaults are the paper's."""

    kind: str = "viref"  # or "viref_a", "viref_e"
    widths: tuple[int, ...] = (4096,) * 5  # of the streams
    words: int = 1024
    word_size: int = 50
    frozen_words: bool = True
    hidden: int = 256
    layers: int = 6
    dropout: float = 0.2
    stem: int = 0  # width of a perceptron that turns a raw stream into the paper's features, or 0 for none
    prior: bool = False  # learn how likely a pair is to be spoken of at all, where Eq. 6 takes all pairs alike
    first_pass_softmax: bool = True  # the authors' code uses its first-pass weights as stored


class Encoding(NamedTuple):
    """All that the decoder needs to know of a pair."""

    projected: tuple[Float[Array, "*pair time gate"], ...]  # per stream; empty in models that never look again
    length: Int[Array, "*pair"]
    state: State  # the decoder's first
    prior_logit: Float[Array, "*pair"]  # log-odds that people would describe this pair; infinite without a prior
    log_prior: Float[Array, "*pair"]


class Frozen(nnx.Variable):
    """A weight that training leaves alone."""


class Network(nnx.Module, abc.ABC):
    """All methods but `advance` take a batch of pairs."""

    def __init__(self, architecture: Architecture, gate: int, rngs: nnx.Rngs) -> None:
        self.architecture = architecture
        stems = [
            Perceptron((width, architecture.stem, architecture.stem), 0, rngs)
            for width in architecture.widths
            if architecture.stem
        ]
        self.stems = nnx.List(stems)
        self.projections = nnx.List(
            [nnx.Linear(architecture.stem or width, gate, use_bias=False, rngs=rngs) for width in architecture.widths]
        )
        vectors = jax.random.normal(rngs.params(), (architecture.words, architecture.word_size))
        self.word_vectors = Frozen(vectors) if architecture.frozen_words else nnx.Param(vectors)
        self.word_projection = nnx.Linear(architecture.word_size, 4 * architecture.hidden, use_bias=False, rngs=rngs)
        self.decoder = LSTM(architecture.hidden, architecture.layers, architecture.dropout, rngs)
        self.prior = (
            Perceptron((architecture.hidden, architecture.hidden // 2, 1), 0, rngs) if architecture.prior else None
        )

    def project(self, streams: Sequence[Float[Array, "... width"]]) -> tuple[Float[Array, "... gate"], ...]:
        """Each stream's share of the first layer's input product, row by row, so a row can serve many pairs."""
        numbers = range(len(self.projections))
        return tuple(self.project_one(number, stream) for number, stream in zip(numbers, streams, strict=True))

    def project_one(self, number: int, stream: Float[Array, "... width"]) -> Float[Array, "... gate"]:
        return self.projections[number](jax.nn.relu(self.stems[number](stream)) if self.architecture.stem else stream)

    def encode(
        self,
        projected: tuple[Float[Array, "pair time gate"], ...],
        lengths: Int[Array, " pair"],
        dropout_keys: Key[Array, " pair"] | None = None,
    ) -> Encoding:
        """Reads the first `lengths` samples of each pair. A pair of length 0 is padding."""
        return self.encoding(projected, lengths, self.first_state(projected, lengths, dropout_keys))

    def encoding(
        self, projected: tuple[Float[Array, "pair time gate"], ...], lengths: Int[Array, " pair"], state: State
    ) -> Encoding:
        related = self.prior(state.h[-1])[:, 0] if self.prior else jnp.full(lengths.shape, jnp.inf)
        related = related.astype(jnp.float32)
        return Encoding(
            projected if self.architecture.kind == "viref" else (), lengths, state, related, jax.nn.log_sigmoid(related)
        )

    @abc.abstractmethod
    def first_state(
        self,
        projected: tuple[Float[Array, "pair time gate"], ...],
        lengths: Int[Array, " pair"],
        dropout_keys: Key[Array, " pair"] | None,
    ) -> State:
        """The decoder's state before `<start>`."""

    @abc.abstractmethod
    def logits(
        self,
        pairs: Encoding,
        outputs: Float[Array, "group word hidden"],
        dropout_keys: Key[Array, "group word"] | None,
        owners: Int[Array, "group word"] | None,
    ) -> Float[Array, "group word vocabulary"]:
        """Rates every next word, given the decoder's top outputs.

        A group is one pair. With `owners` it is several neighbours, and they say whose each output is.
        """

    def advance(self, state: State, word: Int[Array, ""]) -> State:
        """Eq. 4: the decoder reads one word."""
        return self.decoder.step(state, self.project_words(word))

    def outputs(
        self, state: State, words: Int[Array, "pair word"], dropout_keys: Key[Array, " pair"] | None = None
    ) -> Float[Array, "pair word hidden"]:
        """The decoder's top output after each word."""
        return self.decoder(state, self.project_words(words.T), jnp.array(words.shape[1:]), dropout_keys)[0].swapaxes(
            0, 1
        )

    def project_words(self, words: Int[Array, "*batch"]) -> Float[Array, "*batch gate"]:
        return self.word_projection(self.word_vectors[...][words])

    def predict(
        self,
        pairs: Encoding,
        outputs: Float[Array, "group word hidden"],
        dropout_keys: Key[Array, "group word"] | None = None,
        owners: Int[Array, "group word"] | None = None,
    ) -> Float[Array, "group word vocabulary"]:
        """Log-probabilities of the word after each decoder output."""
        return jax.nn.log_softmax(self.logits(pairs, outputs, dropout_keys, owners).astype(jnp.float32))

    def log_probabilities(
        self,
        pairs: Encoding,
        tokens: Int[Array, "pair token"],
        dropout_keys: Key[Array, " pair"] | None = None,
        slots: Int[Array, "group slot"] | None = None,
    ) -> Float[Array, "pair word"]:
        """Of each token after the first, given those before it; 0 at `<nil>` padding.

        `slots` spares the padding its reruns, and changes no result. It cuts the pairs into equal groups, and lists
        places among each group's words, counted through its pairs: all real ones, and none twice.
        """
        following, words = tokens[:, 1:], tokens.shape[1] - 1
        outputs = self.outputs(pairs.state, tokens[:, :-1], fold(dropout_keys, 0))
        inputs = outputs, fold_each(fold(dropout_keys, 1), words, axis=1), following
        if slots is None:
            return self._rate(pairs, *inputs, None)
        grouped = jax.tree.map(lambda column: column.reshape(len(slots), -1, *column.shape[2:]), inputs)
        outputs, keys, wanted = jax.tree.map(lambda column: jax.vmap(getitem)(column, slots), grouped)
        rated = self._rate(pairs, outputs, keys, wanted, slots // words)
        unpacked = jax.vmap(lambda places, values: jnp.zeros(grouped[2].shape[1]).at[places].set(values))(slots, rated)
        return unpacked.reshape(following.shape)

    def _rate(
        self,
        pairs: Encoding,
        outputs: Float[Array, "group word hidden"],
        dropout_keys: DropoutKeys,
        following: Int[Array, "group word"],
        owners: Int[Array, "group word"] | None,
    ) -> Float[Array, "group word"]:
        chosen = jax.nn.one_hot(following, self.architecture.words, dtype=bool) & (following[..., None] != 0)
        return jnp.where(chosen, self.predict(pairs, outputs, dropout_keys, owners), 0).sum(axis=2)

"""What the three models share: stream projections, the decoder, and the interface that all other code calls."""

import abc
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float, Int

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
    prior: bool = False  # learn how likely a pair is to be described at all; Eq. 6 alone treats all pairs alike
    first_pass_softmax: bool = True  # the authors' code uses its first-pass weights as stored


# Each stream's share of the first layer's input product. See `Network.project`.
Projected = tuple[Float[Array, "pair time gate"], ...]


class Encoding(NamedTuple):
    """All that the decoder needs to know of each pair."""

    projected: Projected  # empty in the models without reruns
    lengths: Int[Array, " pair"]
    state: State  # the decoder's first
    prior_logit: Float[Array, " pair"]  # log-odds that people would describe the pair; infinite without a prior
    log_prior: Float[Array, " pair"]


def through_stem(stem: Perceptron | None, stream: Float[Array, "*batch _"]) -> Float[Array, "*batch _"]:
    return stream if stem is None else jax.nn.relu(stem(stream))


class Frozen(nnx.Variable):
    """A weight that training leaves alone."""


class Network(nnx.Module, abc.ABC):
    """Its methods take a batch of pairs. A pair of length 0 is padding."""

    def __init__(self, architecture: Architecture, gate: int, rngs: nnx.Rngs) -> None:
        self.architecture = architecture
        widths, stem, hidden = architecture.widths, architecture.stem, architecture.hidden
        self.stems = nnx.List([Perceptron((width, stem, stem), 0, rngs) for width in widths if stem])
        self.projections = nnx.List([nnx.Linear(stem or width, gate, use_bias=False, rngs=rngs) for width in widths])
        vectors = jax.random.normal(rngs.params(), (architecture.words, architecture.word_size))
        self.word_vectors = Frozen(vectors) if architecture.frozen_words else nnx.Param(vectors)
        self.word_projection = nnx.Linear(architecture.word_size, 4 * hidden, use_bias=False, rngs=rngs)
        self.decoder = LSTM(hidden, architecture.layers, architecture.dropout, rngs)
        self.prior = Perceptron((hidden, hidden // 2, 1), 0, rngs) if architecture.prior else None

    @abc.abstractmethod
    def first_state(self, projected: Projected, lengths: Int[Array, " pair"], dropout_keys: DropoutKeys) -> State:
        """The decoder's state before `<start>`."""

    @abc.abstractmethod
    def logits(
        self,
        pairs: Encoding,
        outputs: Float[Array, "pair word hidden"],
        wanted: Bool[Array, "pair word"],
        dropout_keys: DropoutKeys,
    ) -> Float[Array, "pair word vocabulary"]:
        """Of the word after each decoder output. They mean nothing where they are not `wanted`."""

    def project(self, streams: Sequence[Float[Array, "... _"]]) -> tuple[Float[Array, "... gate"], ...]:
        """Each stream's share of the first layer's input product. A projected row serves all its pairs and reruns."""
        stems = self.stems or [None] * len(self.projections)
        layers = zip(self.projections, stems, streams, strict=True)
        return tuple(projection(through_stem(stem, stream)) for projection, stem, stream in layers)

    def project_words(self, words: Int[Array, "*batch"]) -> Float[Array, "*batch gate"]:
        return self.word_projection(self.word_vectors[...][words])

    def encode(self, projected: Projected, lengths: Int[Array, " pair"], dropout_keys: DropoutKeys = None) -> Encoding:
        state = self.first_state(projected, lengths, dropout_keys)
        logit = self.prior(state.h[-1])[:, 0].astype(jnp.float32) if self.prior else jnp.full(len(lengths), jnp.inf)
        kept = projected if self.architecture.kind == "viref" else ()
        return Encoding(kept, lengths, state, logit, jax.nn.log_sigmoid(logit))

    def decode(
        self, state: State, words: Int[Array, "pair word"], dropout_keys: DropoutKeys = None
    ) -> Float[Array, "pair word hidden"]:
        """Eq. 4: the decoder's top output after each word."""
        return self.decoder.run_batch(state, self.project_words(words), dropout_keys)

    def advance(self, state: State, words: Int[Array, " pair"]) -> State:
        """One step of Eq. 4."""
        return self.decoder.step_batch(state, self.project_words(words))

    def predict(
        self,
        pairs: Encoding,
        outputs: Float[Array, "pair word hidden"],
        wanted: Bool[Array, "pair word"],
        dropout_keys: DropoutKeys = None,
    ) -> Float[Array, "pair word vocabulary"]:
        """`logits` as log-probabilities."""
        return jax.nn.log_softmax(self.logits(pairs, outputs, wanted, dropout_keys).astype(jnp.float32))

    def log_probabilities(
        self, pairs: Encoding, tokens: Int[Array, "pair token"], dropout_keys: DropoutKeys = None
    ) -> Float[Array, "pair word"]:
        """The terms of Eq. 6: of each token after the first, given those before it; 0 at `<nil>` padding."""
        following = tokens[:, 1:]
        outputs = self.decode(pairs.state, tokens[:, :-1], fold(dropout_keys, 0))
        word_keys = fold_each(fold(dropout_keys, 1), following.shape[1], axis=1)
        predicted = self.predict(pairs, outputs, following != 0, word_keys)
        chosen = jax.nn.one_hot(following, self.architecture.words, dtype=bool) & (following[..., None] != 0)
        return jnp.where(chosen, predicted, 0).sum(axis=2)

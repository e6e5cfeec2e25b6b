"""The paper's three models: VIREF (section 3), and its baselines VIREF-a and VIREF-e (section 4)."""

from collections.abc import Sequence
from functools import partial, reduce

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Float, Int

from viref_jax.errors import InputError
from viref_jax.models.layers import LSTM, DropoutKeys, Perceptron, State, dropout, fold
from viref_jax.models.network import Architecture, Encoding, Network, Projected


def scale_streams(attention: Float[Array, " stream"], sample: Sequence[Float[Array, " gate"]]) -> Float[Array, " gate"]:
    """Eq. 3 on projected streams: W [a1 x1; ...; an xn] = a1 (W1 x1) + ... + an (Wn xn)."""
    return reduce(jnp.add, (weight * stream for weight, stream in zip(attention, sample, strict=True)))


class Encoder(nnx.Module):
    """The LSTM over a pair's samples."""

    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        self.lstm = LSTM(architecture.hidden, architecture.layers, architecture.dropout, rngs)
        self.initial = nnx.Param(jnp.zeros((architecture.layers, architecture.hidden)))

    def __call__(
        self,
        projected: tuple[Float[Array, "time gate"], ...],
        length: Int[Array, ""],
        attention: Float[Array, " stream"],
        dropout_key: DropoutKeys,
    ) -> State:
        """Eq. 2 for one pair and one attention vector: the final state of one scan over time."""
        first = State.starting_at(list(self.initial[...]))
        return self.lstm(first, projected, partial(scale_streams, attention), length, dropout_key)[0]

    def run_batch(
        self,
        projected: Projected,
        lengths: Int[Array, "pair run"],
        attention: Float[Array, "pair run stream"],
        dropout_keys: DropoutKeys,
    ) -> State:
        """The same, vmapped over each pair's attention vectors and then over pairs. A run of length 0 is padding."""
        over_attention = jax.vmap(self, in_axes=(None, 0, 0, 0))
        return jax.vmap(over_attention)(projected, lengths, attention, dropout_keys)

    def first_pass(
        self,
        projected: Projected,
        lengths: Int[Array, " pair"],
        attention: Float[Array, " stream"],
        dropout_keys: DropoutKeys,
    ) -> State:
        """One run of every pair, all with the same attention."""
        one_run = jax.tree.map(lambda x: x[:, None], (lengths, jnp.tile(attention, (len(lengths), 1)), dropout_keys))
        return jax.tree.map(lambda layer: layer[:, 0], self.run_batch(projected, *one_run))


class VirefNetwork(Network):
    """Reruns its encoder for every word, on streams scaled by that word's attention."""

    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        hidden, streams, rate = architecture.hidden, len(architecture.widths), architecture.dropout
        super().__init__(architecture, 4 * hidden, rngs)
        self.encoder = Encoder(architecture, rngs)
        self.first_attention = nnx.Param(jnp.zeros(streams))
        self.fan = Perceptron((hidden, hidden, hidden // 2, streams), rate, rngs)
        self.wen = Perceptron(((architecture.layers + 1) * hidden, 2 * hidden, hidden, architecture.words), rate, rngs)

    def first_state(self, projected: Projected, lengths: Array, dropout_keys: DropoutKeys) -> State:
        weights = self.first_attention[...]
        attention = jax.nn.softmax(weights) if self.architecture.first_pass_softmax else weights
        return self.encoder.first_pass(projected, lengths, attention, dropout_keys)

    def attention(
        self, outputs: Float[Array, "*batch hidden"], dropout_keys: DropoutKeys = None
    ) -> Float[Array, "*batch stream"]:
        """The Feature Attention Network."""
        return jax.nn.softmax(self.fan(outputs, dropout_keys))

    def logits(self, pairs: Encoding, outputs: Array, wanted: Array, dropout_keys: DropoutKeys) -> Array:
        """Eq. 5: the Word Estimation Network reads the decoder's output and the rerun's final h.

        The decoder never reads a rerun, so the reruns of all words are independent.
        """
        attention = self.attention(outputs, fold(dropout_keys, 0))
        lengths = pairs.lengths[:, None] * wanted
        reruns = self.encoder.run_batch(pairs.projected, lengths, attention, fold(dropout_keys, 1))
        return self.wen(jnp.concatenate([outputs, *reruns.h], axis=-1), fold(dropout_keys, 2))


class Baseline(Network):
    """Predicts the next word from the decoder's output alone."""

    def __init__(self, architecture: Architecture, gate: int, rngs: nnx.Rngs) -> None:
        super().__init__(architecture, gate, rngs)
        self.head = nnx.Linear(architecture.hidden, architecture.words, rngs=rngs)

    def logits(self, pairs: Encoding, outputs: Array, wanted: Array, dropout_keys: DropoutKeys) -> Array:
        return self.head(outputs)


class VirefANetwork(Baseline):
    """VIREF without attention: one pass over the streams as they are."""

    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        super().__init__(architecture, 4 * architecture.hidden, rngs)
        self.encoder = Encoder(architecture, rngs)

    def first_state(self, projected: Projected, lengths: Array, dropout_keys: DropoutKeys) -> State:
        return self.encoder.first_pass(projected, lengths, jnp.ones(len(projected), projected[0].dtype), dropout_keys)


class VirefENetwork(Baseline):
    """VIREF without an LSTM encoder: a perceptron on the streams' means over time."""

    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        width = architecture.layers * architecture.hidden
        super().__init__(architecture, 2 * width, rngs)
        self.bias = nnx.Param(jnp.zeros(2 * width))  # the projections are the rest of the first layer
        self.norms = nnx.List([nnx.BatchNorm(size, momentum=0.9, rngs=rngs) for size in (2 * width, width)])
        self.layers = nnx.List([nnx.Linear(size, width, rngs=rngs) for size in (2 * width, width)])

    def first_state(self, projected: Projected, lengths: Array, dropout_keys: DropoutKeys) -> State:
        present = jnp.arange(projected[0].shape[1])[None] < lengths[:, None]
        total = jnp.where(present[..., None], sum(projected), 0).sum(axis=1)
        x = total / jnp.maximum(lengths, 1)[:, None] + self.bias[...][None]
        for depth, (norm, layer) in enumerate(zip(self.norms, self.layers, strict=True)):
            x = norm(jax.nn.relu(x), use_running_average=dropout_keys is None, mask=present[:, :1]).astype(x.dtype)
            x = layer(dropout(x, self.architecture.dropout, fold(dropout_keys, depth)))
        return State.starting_at(jnp.split(x, self.architecture.layers, axis=1))


KINDS: dict[str, type[VirefNetwork | VirefANetwork | VirefENetwork]] = {
    "viref": VirefNetwork,
    "viref_a": VirefANetwork,
    "viref_e": VirefENetwork,
}


def build(architecture: Architecture, seed: int = 0) -> Network:
    if architecture.kind not in KINDS:
        raise InputError(f"model.kind is {architecture.kind!r}; choose from {', '.join(KINDS)}")
    return KINDS[architecture.kind](architecture, nnx.Rngs(seed))


def count_parameters(network: Network) -> int:
    return sum(weights.size for weights in jax.tree.leaves(nnx.state(network, nnx.Param)))

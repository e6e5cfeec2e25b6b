"""The paper's three models: VIREF (section 3), and its baselines VIREF-a and VIREF-e (section 4)."""

from collections.abc import Sequence
from functools import reduce

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Float, Int, Key

from viref_jax.errors import InputError
from viref_jax.models.layers import LSTM, DropoutKeys, Perceptron, State, dropout, fold
from viref_jax.models.network import Architecture, Encoding, Network


def mix(
    attention: Float[Array, "*#batch run stream"], projected: Sequence[Float[Array, "*batch gate"]]
) -> Float[Array, "*batch run gate"]:
    """Eq. 3, factored: W [a1 x1; ...; an xn] = a1 (W1 x1) + ... + an (Wn xn)."""
    if attention.shape[-2] <= 4:  # for so few runs, the sum is quicker than the matrix product
        return reduce(jnp.add, (attention[..., n, None] * each[..., None, :] for n, each in enumerate(projected)))
    streams = jnp.stack(projected, axis=-2)
    return jnp.broadcast_to(attention, (*streams.shape[:-2], *attention.shape[-2:])) @ streams


def _mix_packed(
    attention: Float[Array, "group run stream"],
    projected: Sequence[Float[Array, "time pair gate"]],
    owners: Int[Array, "group run"],
) -> Float[Array, "time group run gate"]:
    """A run gives no weight to the streams of its group's other pairs. That is quicker than picking its own out."""
    times, pairs, gates = projected[0].shape
    own = jax.nn.one_hot(owners, pairs // len(owners), dtype=attention.dtype)
    weights = (own[..., None] * attention[..., None, :]).reshape(*owners.shape, -1)
    streams = jnp.stack(projected, axis=2).reshape(times, len(owners), -1, gates)
    return jnp.broadcast_to(weights, (times, *weights.shape)) @ streams


class Encoder(nnx.Module):
    """The LSTM over a pair's samples."""

    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        self.lstm = LSTM(architecture.hidden, architecture.layers, architecture.dropout, rngs)
        self.initial = nnx.Param(jnp.zeros((architecture.layers, architecture.hidden)))

    def __call__(
        self,
        projected: tuple[Float[Array, "pair time gate"], ...],
        lengths: Int[Array, " pair"],
        attention: Float[Array, "#group run stream"],
        dropout_keys: Key[Array, "group run"] | None,
        owners: Int[Array, "group run"] | None = None,
    ) -> State:
        """Eq. 2: each run's final state, with the streams scaled by its attention. Groups are as in `logits`."""
        streams = [stream.swapaxes(0, 1) for stream in projected]
        if owners is None:
            mixed, lengths = mix(attention[None], streams), lengths[:, None]
        else:
            mixed = _mix_packed(attention, streams, owners)
            lengths = jnp.take_along_axis(lengths.reshape(len(owners), -1), owners, axis=1)
        first = State.starting_at([jnp.tile(h, (*mixed.shape[1:3], 1)) for h in self.initial[...]])
        return self.lstm(first, mixed, lengths, dropout_keys)[1]

    def first_pass(
        self,
        projected: tuple[Float[Array, "pair time gate"], ...],
        lengths: Int[Array, " pair"],
        attention: Float[Array, " stream"],
        dropout_keys: Key[Array, " pair"] | None,
    ) -> State:
        state = self(projected, lengths, attention[None, None], None if dropout_keys is None else dropout_keys[:, None])
        return jax.tree.map(lambda layer: layer[:, 0], state)


class VirefNetwork(Network):
    """Runs its encoder again for every word, on the streams that the word calls for."""

    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        hidden, streams = architecture.hidden, len(architecture.widths)
        super().__init__(architecture, 4 * hidden, rngs)
        self.encoder = Encoder(architecture, rngs)
        self.first_attention = nnx.Param(jnp.zeros(streams))
        self.fan = Perceptron((hidden, hidden, hidden // 2, streams), architecture.dropout, rngs)
        self.wen = Perceptron(
            ((architecture.layers + 1) * hidden, 2 * hidden, hidden, architecture.words), architecture.dropout, rngs
        )

    def first_weights(self) -> Float[Array, " stream"]:
        weights = self.first_attention[...]
        return jax.nn.softmax(weights) if self.architecture.first_pass_softmax else weights

    def first_state(self, projected: tuple[Array, ...], lengths: Array, dropout_keys: Array | None) -> State:
        return self.encoder.first_pass(projected, lengths, self.first_weights(), dropout_keys)

    def attention(
        self, outputs: Float[Array, "*batch hidden"], dropout_keys: DropoutKeys = None
    ) -> Float[Array, "*batch stream"]:
        """The Feature Attention Network."""
        return jax.nn.softmax(self.fan(outputs, dropout_keys))

    def logits(self, pairs: Encoding, outputs: Array, dropout_keys: DropoutKeys, owners: Array | None) -> Array:
        """The decoder never reads a rerun, so the reruns of all words go side by side."""
        attention = self.attention(outputs, fold(dropout_keys, 0))
        reruns = self.encoder(pairs.projected, pairs.length, attention, fold(dropout_keys, 1), owners)
        return self.estimate(outputs, reruns.h, fold(dropout_keys, 2))

    def estimate(
        self,
        outputs: Float[Array, "*batch hidden"],
        reruns: tuple[Float[Array, "*batch hidden"], ...],
        dropout_keys: DropoutKeys = None,
    ) -> Float[Array, "*batch vocabulary"]:
        """Eq. 5: the Word Estimation Network reads the decoder and the rerun."""
        return self.wen(jnp.concatenate([outputs, *reruns], axis=-1), dropout_keys)


class Baseline(Network):
    """Reads the next word straight off the decoder."""

    def __init__(self, architecture: Architecture, gate: int, rngs: nnx.Rngs) -> None:
        super().__init__(architecture, gate, rngs)
        self.head = nnx.Linear(architecture.hidden, architecture.words, rngs=rngs)

    def logits(self, pairs: Encoding, outputs: Array, dropout_keys: DropoutKeys, owners: Array | None) -> Array:
        return self.head(outputs)


class VirefANetwork(Baseline):
    """VIREF without attention: one pass over the streams as they are."""

    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        super().__init__(architecture, 4 * architecture.hidden, rngs)
        self.encoder = Encoder(architecture, rngs)

    def first_state(self, projected: tuple[Array, ...], lengths: Array, dropout_keys: Array | None) -> State:
        return self.encoder.first_pass(projected, lengths, jnp.ones(len(projected), projected[0].dtype), dropout_keys)


class VirefENetwork(Baseline):
    """VIREF without an LSTM encoder: a perceptron on the streams' means over time."""

    def __init__(self, architecture: Architecture, rngs: nnx.Rngs) -> None:
        width = architecture.layers * architecture.hidden
        super().__init__(architecture, 2 * width, rngs)
        self.bias = nnx.Param(jnp.zeros(2 * width))  # the projections are the rest of the first layer
        self.norms = nnx.List([nnx.BatchNorm(size, momentum=0.9, rngs=rngs) for size in (2 * width, width)])
        self.layers = nnx.List([nnx.Linear(size, width, rngs=rngs) for size in (2 * width, width)])

    def first_state(self, projected: tuple[Array, ...], lengths: Array, dropout_keys: Array | None) -> State:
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

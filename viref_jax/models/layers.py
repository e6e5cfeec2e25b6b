"""The LSTM and the perceptron that all three models are made of."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Float, Int, Integer, Key, UInt32

from viref_jax.models.recurrence import Memory, gate, recur

# Randomness for each example's dropout, or None outside training. It is only ever folded with positions (sample,
# word, layer), so a mask depends neither on padding nor on batch mates nor on the number of devices.
DropoutKeys = Key[Array, "*batch"] | None


def fold(dropout_keys: DropoutKeys, position: int | Int[Array, ""]) -> DropoutKeys:
    if dropout_keys is None:
        return None
    return jax.random.wrap_key_data(_hash(jax.random.key_data(dropout_keys), position))


def fold_each(dropout_keys: DropoutKeys, positions: int, axis: int = 0) -> DropoutKeys:
    """Gains an axis of positions."""
    return jax.vmap(fold, (None, 0), axis)(dropout_keys, jnp.arange(positions))


def dropout(x: Float[Array, "*batch width"], rate: float, dropout_keys: DropoutKeys) -> Float[Array, "*batch width"]:
    if dropout_keys is None or rate == 0:
        return x
    key, places = jax.random.key_data(dropout_keys), jax.lax.broadcasted_iota(jnp.uint32, x.shape, x.ndim - 1)
    kept = _hash(key[..., :1], places ^ key[..., 1:2]) >= jnp.uint32(rate * 2**32)
    return jnp.where(kept, x * (1 / (1 - rate)), 0)


@jax.jit(inline=True)
def _hash(seed: UInt32[Array, "*#shape"], position: int | Integer[Array, "*#shape"]) -> UInt32[Array, "*shape"]:
    """A Weyl sequence through MurmurHash3's finaliser. On a CPU, each use of threefry is a loop to compile and run."""
    bits = seed + (jnp.uint32(position) + 1) * jnp.uint32(0x9E3779B9)
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


class State(NamedTuple):
    """An LSTM's memory, one vector per layer from the bottom up."""

    h: tuple[Float[Array, "*batch hidden"], ...]
    c: tuple[Float[Array, "*batch hidden"], ...]

    @classmethod
    def starting_at(cls, h: Sequence[Float[Array, "*batch hidden"]]) -> "State":
        return cls(tuple(h), tuple(jnp.zeros_like(layer) for layer in h))


class LSTM(nnx.Module):
    """Stacked LSTM cells, less the first layer's input product, which the caller makes so that it can be shared.

    PyTorch's two biases are merged. The kernel of an upper layer acts on [output of the layer below, own last output].
    """

    def __init__(self, hidden: int, layers: int, rate: float, rngs: nnx.Rngs) -> None:
        self.rate = rate
        self.cells = nnx.List(
            [
                nnx.Linear(hidden * (2 if layer else 1), 4 * hidden, bias_init=_remembering, rngs=rngs)
                for layer in range(layers)
            ]
        )

    def __call__(
        self,
        state: State,
        projected: Float[Array, "time *batch gate"],
        lengths: Int[Array, "*#batch"],
        dropout_keys: DropoutKeys,
    ) -> tuple[Float[Array, "time *batch hidden"], State]:
        """The top layer's outputs, and the state after `lengths` steps.

        It goes layer by layer, so that only the products with a layer's own output are made step by step.
        """
        real = jax.vmap(lambda time: time < lengths[..., None])(jnp.arange(len(projected)))
        outputs, dropout_keys, finals = projected, fold_each(dropout_keys, len(projected)), []
        for layer, (cell, h, c) in enumerate(zip(self.cells, state.h, state.c, strict=True)):
            assert cell.bias is not None
            inputs = dropout(outputs, self.rate, fold(dropout_keys, layer)) if layer else outputs
            outputs, final = recur(cell.kernel[...], cell.bias[...], inputs, (h, c), real)
            finals.append(final)
        return outputs, State(*zip(*finals, strict=True))

    def step(self, state: State, projected: Float[Array, " gate"]) -> State:
        """One step of one example, without dropout. With cells that take columns, it runs on columns too."""
        layers: list[Memory] = []
        for cell, h, c in zip(self.cells, state.h, state.c, strict=True):
            layers.append(gate(cell(jnp.concatenate([layers[-1][0], h])) if layers else cell(h) + projected, c, 0))
        return State(*zip(*layers, strict=True))


def _remembering(key: Array, shape: Sequence[int], dtype: jnp.dtype = jnp.float32) -> Float[Array, " gate"]:
    """Starts the forget gates open, so that early samples reach the top of a deep stack."""
    return jnp.repeat(jnp.array([0, 1, 0, 0], dtype), shape[0] // 4)


class Perceptron(nnx.Module):
    """Linear layers with ReLU and dropout between them."""

    def __init__(self, sizes: Sequence[int], rate: float, rngs: nnx.Rngs) -> None:
        self.rate = rate
        self.layers = nnx.List([nnx.Linear(before, after, rngs=rngs) for before, after in pairwise(sizes)])

    def __call__(
        self, x: Float[Array, "*batch before"], dropout_keys: DropoutKeys = None
    ) -> Float[Array, "*batch after"]:
        for depth, layer in enumerate(self.layers):
            x = layer(dropout(jax.nn.relu(x), self.rate, fold(dropout_keys, depth)) if depth else x)
        return x

"""The LSTM, the perceptron and the dropout that all three models are made of."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Float, Int, Integer, Key, UInt32

# One key for each example, or None outside training. Keys are only folded with positions (sample, word, layer), so a
# dropout mask does not depend on padding, on the rest of the batch or on the number of devices.
DropoutKeys = Key[Array, "..."] | None


class State(NamedTuple):
    """An LSTM's memory, one vector per layer from the bottom up."""

    h: tuple[Float[Array, "*batch hidden"], ...]
    c: tuple[Float[Array, "*batch hidden"], ...]

    @classmethod
    def starting_at(cls, h: Sequence[Float[Array, "*batch hidden"]]) -> "State":
        return cls(tuple(h), tuple(jnp.zeros_like(layer) for layer in h))


class LSTM(nnx.Module):
    """Stacked LSTM cells. The caller makes the first layer's input product, so that many runs can share it.

    PyTorch's two biases are merged. The kernel of an upper layer acts on [output of the layer below, own last output].
    """

    tanh = staticmethod(jnp.tanh)

    def __init__(self, hidden: int, layers: int, rate: float, rngs: nnx.Rngs) -> None:
        self.rate = rate
        widths = [hidden] + [2 * hidden] * (layers - 1)
        self.cells = nnx.List([nnx.Linear(width, 4 * hidden, bias_init=_forget_bias, rngs=rngs) for width in widths])

    def __call__(
        self,
        state: State,
        inputs: Any,
        project: Callable[[Any], Float[Array, " gate"]],
        length: Int[Array, ""] | int,
        dropout_key: DropoutKeys,
    ) -> tuple[State, Float[Array, "time hidden"]]:
        """One sequence: the state after `length` steps, and the top layer's outputs.

        `inputs` holds arrays over time, and `project` turns one step of them into the first layer's input product.
        """

        def read(before: State, now: tuple[Array, Any]) -> tuple[State, Array]:
            time, x = now
            after = self.step(before, project(x), fold(dropout_key, time))
            state = jax.tree.map(lambda new, old: jnp.where(time < length, new, old), after, before)
            return state, state.h[-1]

        return jax.lax.scan(read, state, (jnp.arange(len(jax.tree.leaves(inputs)[0])), inputs))

    def step(self, state: State, projected: Float[Array, "gate ..."], dropout_key: DropoutKeys = None) -> State:
        layers: list[tuple[Array, Array]] = []
        for depth, (cell, h, c) in enumerate(zip(self.cells, state.h, state.c, strict=True)):
            if depth == 0:
                gates = cell(h) + projected
            else:
                gates = cell(jnp.concatenate([dropout(layers[-1][0], self.rate, fold(dropout_key, depth)), h]))
            layers.append(self.apply_gates(gates, c))
        return State(*zip(*layers, strict=True))

    @classmethod
    def apply_gates(cls, gates: Float[Array, "..."], c: Float[Array, "..."], axis: int = 0) -> tuple[Array, Array]:
        """The new h and c. The gates are in PyTorch's order: input, forget, cell, output."""
        i, f, g, o = jnp.split(gates, 4, axis)
        c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * cls.tanh(g)
        return jax.nn.sigmoid(o) * cls.tanh(c), c

    def step_batch(self, state: State, projected: Float[Array, "batch gate"]) -> State:
        return jax.vmap(self.step)(state, projected)

    def run_batch(
        self, state: State, projected: Float[Array, "batch time gate"], dropout_keys: DropoutKeys
    ) -> Float[Array, "batch time hidden"]:
        """The top layer's outputs."""
        return jax.vmap(lambda state, x, key: self(state, x, jnp.asarray, len(x), key)[1])(
            state, projected, dropout_keys
        )


def _forget_bias(key: Array, shape: Sequence[int], dtype: Any = jnp.float32) -> Float[Array, " gate"]:
    """Starts the forget gates open, so that early samples reach the top of a deep stack."""
    return jnp.repeat(jnp.array([0, 1, 0, 0], dtype), shape[0] // 4)


class Perceptron(nnx.Module):
    """Linear layers with ReLU and dropout between them."""

    def __init__(self, sizes: Sequence[int], rate: float, rngs: nnx.Rngs) -> None:
        self.rate = rate
        self.layers = nnx.List([nnx.Linear(before, after, rngs=rngs) for before, after in pairwise(sizes)])

    def __call__(self, x: Float[Array, "*batch _"], dropout_keys: DropoutKeys = None) -> Float[Array, "*batch _"]:
        for depth, layer in enumerate(self.layers):
            x = layer(dropout(jax.nn.relu(x), self.rate, fold(dropout_keys, depth)) if depth else x)
        return x


def dropout(x: Float[Array, "*batch width"], rate: float, keys: DropoutKeys) -> Float[Array, "*batch width"]:
    if keys is None or rate == 0:
        return x
    key, places = jax.random.key_data(keys), jax.lax.broadcasted_iota(jnp.uint32, x.shape, x.ndim - 1)
    kept = _hash(key[..., :1], places ^ key[..., 1:2]) >= jnp.uint32(rate * 2**32)
    return jnp.where(kept, x * (1 / (1 - rate)), 0)


def fold(keys: DropoutKeys, position: int | Int[Array, ""]) -> DropoutKeys:
    """Like `jax.random.fold_in`."""
    return None if keys is None else jax.random.wrap_key_data(_hash(jax.random.key_data(keys), position))


def fold_each(keys: DropoutKeys, positions: int, axis: int = 0) -> DropoutKeys:
    """Adds an axis of positions."""
    return jax.vmap(fold, (None, 0), axis)(keys, jnp.arange(positions))


@jax.jit(inline=True)
def _hash(seed: UInt32[Array, "*#shape"], position: int | Integer[Array, "*#shape"]) -> UInt32[Array, "*shape"]:
    """A Weyl sequence through MurmurHash3's finaliser. JAX's own threefry compiles and runs slowly on a CPU."""
    bits = seed + (jnp.uint32(position) + 1) * jnp.uint32(0x9E3779B9)
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)

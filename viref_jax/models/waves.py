"""Faster batch methods for a GPU or TPU. They give the same results, and the models can be read without them.

There, a small LSTM step costs little more than launching its kernels. So all layers step at once: in wave n, layer l
reads sample n - l. A stack of L layers then takes T + L - 1 batched products for T samples, and not T * L small ones.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Float, Int

from viref_jax.models.layers import LSTM, DropoutKeys, State, dropout, fold
from viref_jax.models.network import Network, Projected
from viref_jax.models.precision import product
from viref_jax.models.sorted_runs import Chunk, SortedEncoder
from viref_jax.models.viref import Encoder, VirefANetwork, VirefNetwork

_CHUNK = 1024  # reruns
_UNROLL = 4  # waves between two tests for the end, each of which waits for the device


def for_training(network: Network) -> Network:
    network = nnx.clone(network, variables=False)
    network.decoder = _WaveLSTM(network.decoder)
    if isinstance(network, VirefNetwork | VirefANetwork):
        network.encoder = _WaveEncoder(network.encoder)
    return network


def convert(network: Network, precision: str) -> None:
    """For inference, in place."""
    network.decoder, encoder = _convert(network.decoder, getattr(network, "encoder", None), precision)
    if isinstance(network, VirefNetwork | VirefANetwork):
        network.encoder = encoder


@jax.jit(static_argnums=2)
def _convert(decoder: LSTM, encoder: Encoder | None, precision: str) -> tuple[LSTM, Any]:
    return _WaveLSTM(decoder, precision), encoder and _SortedWaveEncoder(encoder, precision)


class _Memory(NamedTuple):
    h: Float[Array, "layer *batch hidden"]
    c: Float[Array, "layer *batch hidden"]

    @classmethod
    def of(cls, state: State) -> "_Memory":
        return cls(*(jnp.stack(layers, dtype=jnp.float32) for layers in state))

    def state(self, dtype: Any = jnp.float32) -> State:
        return State(*(tuple(layers.astype(dtype)) for layers in self))


class _Stack(NamedTuple):
    """All layers' weights. The first layer has no layer below, so that half of its kernel is zero."""

    kernel: Float[Array, "layer read gate"]
    bias: Float[Array, "layer gate"]


class _WaveLSTM(LSTM):
    def __init__(self, lstm: LSTM, precision: str | None = None) -> None:
        first, *upper = (cell.kernel[...] for cell in lstm.cells)
        kernel = jnp.stack([jnp.concatenate([jnp.zeros_like(first), first]), *upper], dtype=precision)
        bias = jnp.stack([cell.bias[...] for cell in lstm.cells], dtype=jnp.float32)  # type: ignore[index]
        self.rate, self.stack = lstm.rate, nnx.data(_Stack(kernel, bias))

    def step_batch(self, state: State, projected: Array) -> State:
        layers = [(jnp.zeros_like(state.h[0]), state.c[0])]
        for depth, (kernel, bias, h, c) in enumerate(zip(*self.stack, *state, strict=True)):
            gates = product("br,rg->bg", jnp.concatenate([layers[-1][0], h], axis=1), kernel) + bias[None]
            layers.append(self.apply_gates(gates if depth else gates + projected, c, -1))
        return State(*zip(*layers[1:], strict=True))

    def run_batch(self, state: State, projected: Array, dropout_keys: DropoutKeys) -> Array:
        lengths = jnp.full(len(projected), projected.shape[1])
        return self.run(state, projected.swapaxes(0, 1), lengths, dropout_keys)[1].swapaxes(0, 1)

    def run(
        self, state: State, x: Float[Array, "time *batch gate"], lengths: Int[Array, "*batch"], keys: DropoutKeys
    ) -> tuple[State, Float[Array, "time *batch hidden"]]:
        lag = len(state.h) - 1
        padded = jnp.pad(x.astype(jnp.float32), [(0, lag)] + [(0, 0)] * (x.ndim - 1))
        memory, outputs = _run_waves(self.rate, self.stack, _Memory.of(state), padded, lengths, keys)
        return memory.state(x.dtype), outputs[lag:].astype(x.dtype)


class _WaveEncoder(Encoder):
    lstm: _WaveLSTM

    def __init__(self, encoder: Encoder) -> None:
        self.lstm, self.initial = _WaveLSTM(encoder.lstm), encoder.initial

    def run_batch(self, projected: Projected, lengths: Array, attention: Array, dropout_keys: DropoutKeys) -> State:
        scaled = jnp.einsum("prs,sptg->tprg", attention, jnp.stack(projected))  # Eq. 3
        first = State.starting_at([jnp.tile(h, (*lengths.shape, 1)) for h in self.initial[...]])
        return self.lstm.run(first, scaled, lengths, dropout_keys)[0]


class _SortedWaveEncoder(SortedEncoder):
    lstm: _WaveLSTM

    def __init__(self, encoder: Encoder, precision: str) -> None:
        self.lstm, self.initial, self.width = _WaveLSTM(encoder.lstm, precision), encoder.initial, _CHUNK

    def run_chunk(self, chunk: Chunk) -> State:
        def advance(turn: Array, memory: _Memory) -> _Memory:
            for offset in range(_UNROLL):
                number = turn * _UNROLL + offset
                gates = _gates(self.lstm.stack, _read(memory.h, number, 0, None), chunk.scaled_at(number))
                memory = _update(gates, memory, number, chunk.lengths)
            return memory

        h = jnp.repeat(self.initial[...][:, None], len(chunk.pair), axis=1)
        waves = chunk.lengths.max() + len(h) - 1
        return jax.lax.fori_loop(0, -(-waves // _UNROLL), advance, _Memory(h, jnp.zeros_like(h))).state()


def _read(
    h: Float[Array, "layer *batch hidden"], wave: Int[Array, ""], rate: float, keys: DropoutKeys
) -> Float[Array, "layer *batch read"]:
    """Each layer's input: the output of the layer below, and its own."""

    def drop(below: Array, depth: Array) -> Array:
        return dropout(below, rate, fold(fold(keys, wave - depth), depth))

    return jnp.concatenate([jax.vmap(drop)(jnp.roll(h, 1, axis=0), jnp.arange(len(h))), h], axis=-1)


def _gates(
    stack: _Stack, read: Float[Array, "layer *batch read"], projected: Float[Array, "*batch gate"]
) -> Float[Array, "layer *batch gate"]:
    products = product("l...r,lrg->l...g", read, stack.kernel)
    bias = jnp.expand_dims(stack.bias, range(1, read.ndim - 1))
    return products + bias + jnp.pad(projected[None], [(0, len(read) - 1)] + [(0, 0)] * projected.ndim)


def _update(
    gates: Float[Array, "layer *batch gate"], memory: _Memory, wave: Int[Array, ""], lengths: Int[Array, "*batch"]
) -> _Memory:
    """A layer stays as it is before its first sample and after its last."""
    real = jax.vmap(lambda time: (time >= 0) & (time < lengths[..., None]))(wave - jnp.arange(len(gates)))
    return jax.tree.map(partial(jnp.where, real), _Memory(*LSTM.apply_gates(gates, memory.c, -1)), memory)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _run_waves(
    rate: float,
    stack: _Stack,
    memory: _Memory,
    inputs: Float[Array, "wave *batch gate"],
    lengths: Int[Array, "*batch"],
    keys: DropoutKeys,
) -> tuple[_Memory, Float[Array, "wave *batch hidden"]]:
    """The final memory, and the top layer's output after each wave."""
    return _forward(rate, stack, memory, inputs, lengths, keys)[0]


def _forward(
    rate: float, stack: _Stack, memory: _Memory, inputs: Array, lengths: Array, keys: DropoutKeys
) -> tuple[tuple[_Memory, Array], Any]:
    def advance(before: _Memory, now: tuple[Array, Array]) -> tuple[_Memory, tuple[Array, Array, Array, Array]]:
        wave, projected = now
        read = _read(before.h, wave, rate, keys)
        gates = _gates(stack, read, projected)
        after = _update(gates, before, wave, lengths)
        return after, (after.h[-1], read, gates, before.c)

    last, steps = jax.lax.scan(advance, memory, (jnp.arange(len(inputs)), inputs))
    return (last, steps[0]), (stack.kernel, *steps[1:], lengths, keys)


def _backward(rate: float, residuals: Any, cotangents: tuple[_Memory, Array]) -> tuple[Any, ...]:
    """JAX's own would add to the kernel's gradient in every wave. Here that is one large product."""
    kernel, read, gates, c, lengths, keys = residuals

    def retreat(later: _Memory, now: tuple[Array, ...]) -> tuple[_Memory, Array]:
        wave, d_output, gates, c = now
        # Both functions are linear in h, so its value does not matter.
        _, through_update = jax.vjp(partial(_update, wave=wave, lengths=lengths), gates, _Memory(c, c))
        _, through_read = jax.vjp(partial(_read, wave=wave, rate=rate, keys=keys), c)
        d_top = jnp.pad(d_output[None], [(len(c) - 1, 0)] + [(0, 0)] * d_output.ndim)
        d_gates, d_before = through_update(_Memory(later.h + d_top, later.c))
        (d_h,) = through_read(product("l...g,lrg->l...r", d_gates, kernel))
        return _Memory(d_before.h + d_h, d_before.c), d_gates

    steps = jnp.arange(len(gates)), cotangents[1], gates, c
    d_memory, d_gates = jax.lax.scan(retreat, cotangents[0], steps, reverse=True)
    d_kernel = product("wl...r,wl...g->lrg", read, d_gates.astype(kernel.dtype)).astype(kernel.dtype)
    return _Stack(d_kernel, jnp.einsum("wl...g->lg", d_gates)), d_memory, d_gates[:, 0], None, None


_run_waves.defvjp(_forward, _backward)

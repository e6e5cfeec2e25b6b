"""Faster batch methods for a CPU. They give the same results, and the models can be read without them.

A network's LSTMs are replaced by ones that run layer by layer, or that take a batch as columns. See backend.py.
"""

from collections.abc import Callable
from functools import partial
from operator import getitem
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float, Int

from viref_jax.models.layers import LSTM, DropoutKeys, State, dropout, fold, fold_each
from viref_jax.models.network import Network, Projected
from viref_jax.models.precision import product
from viref_jax.models.sorted_runs import Chunk, SortedEncoder
from viref_jax.models.viref import Encoder, VirefANetwork, VirefNetwork, scale_streams

COLUMNS = 32  # the matrix kernels are up to a fifth slower on widths that are not a multiple of it

# For each device's group of pairs: indices into the group's flattened (pair, word), which cover all real words once.
WordSlots = Int[Array, "group slot"]
_Memory = tuple[Float[Array, "*batch hidden"], Float[Array, "*batch hidden"]]  # one layer's h and c
_Layer = tuple[Float[Array, "time *batch hidden"], _Memory]  # its outputs and final memory


def is_small(network: Network) -> bool:
    """Whether its products are so small that the number of calls matters more than their arithmetic."""
    return network.architecture.hidden**2 * network.architecture.layers <= 1 << 16


def for_training(network: Network, slots: WordSlots | None = None) -> Network:
    """Runs layer by layer. With `slots`, only those words are rerun."""
    network = nnx.clone(network, variables=False)
    _make_layerwise(network, slots=slots)
    return network


def takes_columns(network: Network) -> bool:
    return isinstance(network, VirefNetwork) and not is_small(network)


def converter(network: Network, reruns: int) -> Callable[[Network, str], None]:
    """Runs a large VIREF by columns if there are enough `reruns` to fill them, and all else layer by layer."""
    return _make_columnwise if takes_columns(network) and reruns >= COLUMNS else _make_layerwise


def runs_by_columns(network: Network) -> bool:
    """If so, padding costs no reruns."""
    return isinstance(network.decoder, _ColumnLSTM)


def _make_columnwise(network: Network, precision: str) -> None:
    assert isinstance(network, VirefNetwork)
    network.encoder, network.decoder = _to_columns(network.encoder, network.decoder, precision)


def _make_layerwise(network: Network, precision: str = "", slots: WordSlots | None = None) -> None:
    """These products gain nothing from another precision."""
    network.decoder = _LayerwiseLSTM(network.decoder)
    if isinstance(network, VirefNetwork | VirefANetwork):
        network.encoder = _LayerwiseEncoder(network.encoder, slots)


class _CpuLSTM(LSTM):
    @staticmethod
    def tanh(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:  # type: ignore[override]
        # XLA's logistic takes half the time of its tanh. In 16 bits, the subtraction would lose small values.
        return (2 * jax.nn.sigmoid(2 * x.astype(jnp.float32)) - 1).astype(x.dtype)


class _LayerwiseLSTM(_CpuLSTM):
    """Finishes each layer before the next, so that the products with the layer below are one large product."""

    def __init__(self, lstm: LSTM) -> None:
        self.rate, self.cells = lstm.rate, lstm.cells

    def run_batch(self, state: State, projected: Array, dropout_keys: DropoutKeys) -> Array:
        lengths = jnp.array(projected.shape[1:2])
        return self.run(state, projected.swapaxes(0, 1), lengths, dropout_keys)[1].swapaxes(0, 1)

    def run(
        self, state: State, x: Float[Array, "time *batch gate"], lengths: Int[Array, "*#batch"], keys: DropoutKeys
    ) -> tuple[State, Float[Array, "time *batch hidden"]]:
        real = jax.vmap(lambda time: time < lengths[..., None])(jnp.arange(len(x)))
        keys, finals = fold_each(keys, len(x)), []
        for depth, (cell, h, c) in enumerate(zip(self.cells, state.h, state.c, strict=True)):
            assert cell.bias is not None
            x = dropout(x, self.rate, fold(keys, depth)) if depth else x
            x, final = _run_layer(cell.kernel[...], cell.bias[...], x, (h, c), real)
            finals.append(final)
        return State(*zip(*finals, strict=True)), x


class _LayerwiseEncoder(Encoder):
    lstm: _LayerwiseLSTM

    def __init__(self, encoder: Encoder, slots: WordSlots | None) -> None:
        self.lstm, self.initial, self.slots = _LayerwiseLSTM(encoder.lstm), encoder.initial, nnx.data(slots)

    def run_batch(self, projected: Projected, lengths: Array, attention: Array, dropout_keys: DropoutKeys) -> State:
        (pairs, runs), slots = lengths.shape, self.slots
        streams = [stream.swapaxes(0, 1) for stream in projected]
        if runs <= 4:  # the sum is quicker than a matrix product, and a first pass has nothing to pack
            scaled = jax.vmap(jax.vmap(jax.vmap(scale_streams, (0, None))), (None, 0))(attention, streams)
            return self._run(scaled, lengths, dropout_keys)
        if slots is None:
            return self._run(_multiply(attention, streams), lengths, dropout_keys)

        def pack(x: Array) -> Array:
            return jax.vmap(getitem)(x.reshape(len(slots), -1, *x.shape[2:]), slots)

        def unpack(x: Array) -> Array:
            empty = jnp.zeros((pairs * runs // len(slots), x.shape[2]), x.dtype)
            return jax.vmap(lambda places, rows: empty.at[places].set(rows))(slots, x).reshape(pairs, runs, -1)

        # Weighting the streams of the group's other pairs by 0 is quicker than gathering a run's own.
        own = jax.nn.one_hot(slots // runs, pairs // len(slots), dtype=attention.dtype)
        weights = (own[..., None] * pack(attention)[..., None, :]).reshape(*slots.shape, -1)
        scaled = _multiply(weights, streams)
        return jax.tree.map(unpack, self._run(scaled, *jax.tree.map(pack, (lengths, dropout_keys))))

    def _run(self, scaled: Float[Array, "time group run gate"], lengths: Array, keys: DropoutKeys) -> State:
        first = State.starting_at([jnp.tile(h, (*lengths.shape, 1)) for h in self.initial[...]])
        return self.lstm.run(first, scaled, lengths, keys)[0]


def _multiply(
    weights: Float[Array, "group run _"], streams: list[Float[Array, "time pair gate"]]
) -> Float[Array, "time group run gate"]:
    """Eq. 3 as a matrix product with all the streams of a group's pairs."""
    times, _, gates = streams[0].shape
    stacked = jnp.stack(streams, axis=2).reshape(times, len(weights), -1, gates)
    return jnp.broadcast_to(weights, (times, *weights.shape)) @ stacked


@jax.custom_vjp
def _run_layer(
    kernel: Float[Array, "_ gate"],
    bias: Float[Array, " gate"],
    inputs: Float[Array, "time *batch _"],
    memory: _Memory,
    real: Bool[Array, "time *#batch 1"],
) -> _Layer:
    """A step that is not `real` changes nothing. The first layer's inputs come projected."""
    return _forward(kernel, bias, inputs, memory, real)[0]


def _forward(kernel: Array, bias: Array, inputs: Array, memory: _Memory, real: Array) -> tuple[_Layer, Any]:
    from_below, recurrent = jnp.split(kernel, [len(kernel) - len(bias) // 4])

    def step(before: _Memory, now: tuple[Array, Array]) -> tuple[_Memory, tuple[Array, Array, _Memory]]:
        projected, real = now
        gates = projected + before[0] @ recurrent + jnp.broadcast_to(bias, projected.shape)
        after = _update(gates, before, real)
        return after, (after[0], gates, before)

    projected = inputs @ from_below if len(from_below) else inputs
    last, steps = jax.lax.scan(step, memory, (projected, real))
    outputs, gates, before = steps
    return (outputs, last), (from_below, recurrent, inputs if len(from_below) else None, gates, before, real)


def _backward(residuals: Any, cotangents: _Layer) -> tuple[Array, Array, Array, _Memory, None]:
    """JAX's own would transpose the kernel and add to its gradient in every step. Here each happens once."""
    from_below, recurrent, inputs, gates, before, real = residuals
    transposed = recurrent.T

    def step(later: _Memory, now: tuple[Array, Array, _Memory, Array]) -> tuple[_Memory, Array]:
        d_output, gates, before, real = now
        _, pull_back = jax.vjp(partial(_update, real=real), gates, before)
        d_gates, (d_h, d_c) = pull_back((later[0] + d_output, later[1]))
        return (d_h + d_gates @ transposed, d_c), d_gates

    d_memory, d_gates = jax.lax.scan(step, cotangents[1], (cotangents[0], gates, before, real), reverse=True)
    read = before[0] if inputs is None else jnp.concatenate([inputs, before[0]], axis=-1)
    d_inputs = d_gates if inputs is None else d_gates @ from_below.T
    d_bias = d_gates.sum(axis=range(d_gates.ndim - 1))
    return jnp.einsum("...r,...g->rg", read, d_gates), d_bias, d_inputs, d_memory, None


_run_layer.defvjp(_forward, _backward)


def _update(gates: Float[Array, "*batch gate"], memory: _Memory, real: Bool[Array, "*#batch 1"]) -> _Memory:
    return jax.tree.map(partial(jnp.where, real), _CpuLSTM.apply_gates(gates, memory[1], -1), memory)


class _TransposedLinear(nnx.Module):
    def __init__(self, cell: nnx.Linear, precision: str) -> None:
        assert cell.bias is not None
        self.kernel, self.bias = nnx.Param(cell.kernel[...].T.astype(precision)), nnx.Param(cell.bias[...][:, None])

    def __call__(self, x: Float[Array, "before column"]) -> Float[Array, "after column"]:
        return product("ab,bc->ac", self.kernel[...], x) + self.bias[...]


class _ColumnLSTM(_CpuLSTM):
    """`step` takes a batch as columns. XLA repacks each product's right factor: the small state, not the weights."""

    def __init__(self, lstm: LSTM, precision: str) -> None:
        self.rate = lstm.rate
        self.cells = nnx.List([_TransposedLinear(cell, precision) for cell in lstm.cells])  # type: ignore[misc]

    def step_batch(self, state: State, projected: Array) -> State:
        return jax.tree.map(jnp.transpose, self.step(*jax.tree.map(jnp.transpose, (state, projected))))


class _ColumnEncoder(SortedEncoder):
    def __init__(self, encoder: Encoder, precision: str) -> None:
        self.lstm, self.initial, self.width = _ColumnLSTM(encoder.lstm, precision), encoder.initial, COLUMNS

    def run_chunk(self, chunk: Chunk) -> State:
        def read(time: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
            # Scaling one step ahead keeps XLA from fusing it with the transposition, which it would not vectorise.
            state, scaled = carry
            after = self.lstm.step(state, scaled.T)
            state = jax.tree.map(partial(jnp.where, time < chunk.lengths[None]), after, state)
            return state, chunk.scaled_at(time + 1)

        first = State.starting_at(list(jnp.repeat(self.initial[...][..., None], len(chunk.pair), axis=2)))
        last = jax.lax.fori_loop(0, chunk.lengths.max(), read, (first, chunk.scaled_at(0)))[0]
        return jax.tree.map(jnp.transpose, last)


@jax.jit(static_argnums=2)
def _to_columns(encoder: Encoder, decoder: LSTM, precision: str) -> tuple[Encoder, LSTM]:
    return _ColumnEncoder(encoder, precision), _ColumnLSTM(decoder, precision)

"""One LSTM layer over a whole sequence. Its gradient is written out, for speed."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float

Memory = tuple[Float[Array, "*batch hidden"], Float[Array, "*batch hidden"]]  # h and c
_Result = tuple[Float[Array, "time *batch hidden"], Memory]


def gate(gates: Float[Array, "..."], c: Float[Array, "..."], axis: int) -> Memory:
    """The new h and c. The gates lie along `axis` in PyTorch's order: input, forget, cell, output."""
    write, keep, value, show = jnp.split(gates, 4, axis)
    c = jax.nn.sigmoid(keep) * c + jax.nn.sigmoid(write) * _tanh(value)
    return jax.nn.sigmoid(show) * _tanh(c), c


def _tanh(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    # On a CPU, XLA's logistic takes half the time of its tanh. In 16 bits, the subtraction would lose small values.
    return (2 * jax.nn.sigmoid(2 * x.astype(jnp.float32)) - 1).astype(x.dtype)


@jax.custom_vjp
def recur(
    kernel: Float[Array, "read gate"],
    bias: Float[Array, " gate"],
    inputs: Float[Array, "time *batch _"],
    memory: Memory,
    real: Bool[Array, "time *#batch 1"],
) -> _Result:
    """Every step's output, and the last memory. A step that is not `real` changes nothing.

    The kernel acts on [input, own last output]. If it has no rows for the inputs, those come projected.
    """
    return _forward(kernel, bias, inputs, memory, real)[0]


class _Record(NamedTuple):
    """What the gradient needs."""

    kernel: Float[Array, "read gate"]
    inputs: Float[Array, "time *batch hidden"] | None  # unless they came projected
    gates: Float[Array, "time *batch gate"]
    before: Memory  # each step
    real: Bool[Array, "time *#batch 1"]


def _forward(kernel: Array, bias: Array, inputs: Array, memory: Memory, real: Array) -> tuple[_Result, _Record]:
    from_below, from_itself = _halves(kernel)

    def step(before: Memory, now: tuple[Array, Array]) -> tuple[Memory, tuple[Array, Array, Memory]]:
        projected, real = now
        gates = projected + before[0] @ from_itself + jnp.broadcast_to(bias, projected.shape)
        after = _update(gates, before, real)
        return after, (after[0], gates, before)

    projected = inputs @ from_below if len(from_below) else inputs
    last, steps = jax.lax.scan(step, memory, (projected, real))
    outputs, gates, before = steps
    return (outputs, last), _Record(kernel, inputs if len(from_below) else None, gates, before, real)


def _backward(record: _Record, slopes: _Result) -> tuple[Array, Array, Array, Memory, None]:
    """JAX's own would transpose the kernel and add to its gradient in every step. Here each happens once."""
    kernel, inputs, gates, before, real = record
    to_below, to_itself = (half.T for half in _halves(kernel))

    def step(later: Memory, now: tuple[Array, Array, Memory, Array]) -> tuple[Memory, Array]:
        by_output, gates, before, real = now
        _, pull_back = jax.vjp(partial(_update, real=real), gates, before)
        by_gates, (by_h, by_c) = pull_back((later[0] + by_output, later[1]))
        return (by_h + by_gates @ to_itself, by_c), by_gates

    by_memory, by_gates = jax.lax.scan(step, slopes[1], (slopes[0], gates, before, real), reverse=True)
    read = before[0] if inputs is None else jnp.concatenate([inputs, before[0]], axis=-1)
    by_inputs = by_gates if inputs is None else by_gates @ to_below
    by_bias = by_gates.sum(axis=range(by_gates.ndim - 1))
    return jnp.einsum("...r,...g->rg", read, by_gates), by_bias, by_inputs, by_memory, None


recur.defvjp(_forward, _backward)


def _update(gates: Float[Array, "*batch gate"], memory: Memory, real: Bool[Array, "*#batch 1"]) -> Memory:
    return jax.tree.map(partial(jnp.where, real), gate(gates, memory[1], -1), memory)


def _halves(kernel: Float[Array, "read gate"]) -> tuple[Float[Array, "_ gate"], Float[Array, "hidden gate"]]:
    hidden = kernel.shape[1] // 4
    return kernel[:-hidden], kernel[-hidden:]

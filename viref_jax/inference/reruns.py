"""The first pass, the decoder's steps and the reruns of a tile of pairs, without the arithmetic of padding.

A CPU runs a large LSTM best on a few rows at a time, turned into columns: XLA repacks the right factor of every
product, which is then their small state and not the weights. Other models and devices take a whole tile at once.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float, Int

from viref_jax.models.layers import LSTM, State
from viref_jax.models.network import Encoding, Network
from viref_jax.models.viref import VirefNetwork, mix

COLUMNS = 32  # the matrix kernels are up to a fifth slower on widths that are no multiple of it
_GATES = 1 << 25  # values that one layer of a tile's reruns may hold
Rows = TypeVar("Rows")


class Columns(NamedTuple):
    """A network's LSTMs, with cells that take columns."""

    encoder: LSTM
    decoder: LSTM


class _Transposed(nnx.Module):
    def __init__(self, cell: nnx.Linear) -> None:
        assert cell.bias is not None
        self.kernel, self.bias = nnx.Param(cell.kernel[...].T), nnx.Param(cell.bias[...][:, None])

    def __call__(self, x: Float[Array, "before column"]) -> Float[Array, "after column"]:
        return self.kernel[...] @ x + self.bias[...]


def is_small(network: Network) -> bool:
    """Whether its products are so small that the number of calls counts for more than their arithmetic."""
    return network.architecture.hidden**2 * network.architecture.layers <= 1 << 16


def by_columns(network: Network, reruns: int) -> Columns | None:
    """For `encode`, `advance` and `predict`; None where so many reruns would gain nothing by it."""
    if not isinstance(network, VirefNetwork) or is_small(network) or reruns < COLUMNS or jax.default_backend() != "cpu":
        return None
    return Columns(_transpose(network.encoder.lstm), _transpose(network.decoder))


@jax.jit
def _transpose(lstm: LSTM) -> LSTM:
    lstm = nnx.clone(lstm)
    lstm.cells = nnx.List([_Transposed(cell) for cell in lstm.cells])  # type: ignore[misc]
    return lstm


def encode(
    network: Network,
    columns: Columns | None,
    projected: tuple[Float[Array, "pair time gate"], ...],
    lengths: Int[Array, " pair"],
) -> Encoding:
    if columns is None:
        return network.encode(projected, lengths)
    assert isinstance(network, VirefNetwork)

    def first_pass(pairs: Int[Array, " column"]) -> State:
        attention = jnp.tile(network.first_weights(), (len(pairs), 1))
        return _run(network, columns.encoder, projected, pairs, lengths[pairs], attention)

    return network.encoding(projected, lengths, _in_chunks(first_pass, lengths))


def advance(
    network: Network, columns: Columns | None, state: State, words: Int[Array, " row"], wanted: Bool[Array, " row"]
) -> State:
    """The decoder reads a word in each row. Rows that are not wanted may come back as zeros."""
    if columns is None:
        return jax.vmap(network.advance)(state, words)

    def step(rows: Int[Array, " column"]) -> State:
        before = jax.tree.map(lambda layer: layer[rows].T, state)
        return jax.tree.map(jnp.transpose, columns.decoder.step(before, network.project_words(words[rows]).T))

    return _in_chunks(step, wanted.astype(int))


def predict(
    network: Network,
    columns: Columns | None,
    pairs: Encoding,
    outputs: Float[Array, "pair word hidden"],
    wanted: Bool[Array, "#pair word"],
) -> Float[Array, "pair word vocabulary"]:
    """Log-probabilities. Those that are not wanted, or belong to a pair of length 0, may be minus infinity."""
    if columns is None:
        return _predict_in_rows(network, pairs, outputs)
    assert isinstance(network, VirefNetwork)
    count, words, _ = outputs.shape
    lengths = (pairs.length[:, None] * wanted).ravel()

    def rate(rows: Int[Array, " column"]) -> Float[Array, "column vocabulary"]:
        pair, word = jnp.divmod(rows, words)
        tops = outputs[pair, word]
        finals = _run(network, columns.encoder, pairs.projected, pair, lengths[rows], network.attention(tops)).h
        return jax.nn.log_softmax(network.estimate(tops, finals).astype(jnp.float32))

    return _in_chunks(rate, lengths, -jnp.inf).reshape(count, words, -1)


def _in_chunks(job: Callable[[Int[Array, " column"]], Rows], work: Int[Array, " row"], idle: float = 0) -> Rows:
    """Gives `job` the rows that have work, a chunk of like ones at a time. All other rows of the result are `idle`."""
    count, width = len(work), min(len(work), COLUMNS)
    order = jnp.pad(jnp.argsort(-work), (0, -count % width), mode="edge").reshape(-1, width)

    def run(chunk: Array, result: Rows) -> Rows:
        rows = order[chunk]
        places = jnp.where(work[rows] > 0, rows, count)
        return jax.tree.map(lambda whole, part: whole.at[places].set(part, mode="drop"), result, job(rows))

    parts = jax.eval_shape(job, order[0])
    result = jax.tree.map(lambda part: jnp.full((count, *part.shape[1:]), idle, part.dtype), parts)
    return jax.lax.fori_loop(0, -(-jnp.count_nonzero(work) // width), run, result)


def _predict_in_rows(
    network: Network, pairs: Encoding, outputs: Float[Array, "pair word hidden"]
) -> Float[Array, "pair word vocabulary"]:
    """Reruns that go layer by layer hold all of their samples, so long pairs take only a few words at a time."""
    words = max(_GATES // pairs.projected[0].size, 1) if pairs.projected else outputs.shape[1]
    if words >= outputs.shape[1]:
        return network.predict(pairs, outputs)
    by_word = jax.lax.map(
        lambda top: network.predict(pairs, top[:, None])[:, 0], outputs.swapaxes(0, 1), batch_size=words
    )
    return by_word.swapaxes(0, 1)


def _run(
    network: VirefNetwork,
    encoder: LSTM,
    projected: tuple[Float[Array, "pair time gate"], ...],
    pair: Int[Array, " column"],
    lengths: Int[Array, " column"],
    attention: Float[Array, "column stream"],
) -> State:
    """Eq. 2: each column's final state, as a row."""

    def mixed_at(time: Array | int) -> Float[Array, "column gate"]:
        return mix(attention[:, None], [stream[pair, time] for stream in projected])[:, 0]

    def read(time: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
        # Mixing a step ahead keeps XLA from fusing it with the transposition, which would cost it its vector code.
        state, mixed = carry
        after = encoder.step(state, mixed.T)
        return jax.tree.map(lambda *both: jnp.where(time < lengths[None], *both), after, state), mixed_at(time + 1)

    first = State.starting_at(list(jnp.repeat(network.encoder.initial[...][..., None], len(pair), axis=2)))
    return jax.tree.map(jnp.transpose, jax.lax.fori_loop(0, lengths.max(), read, (first, mixed_at(0)))[0])

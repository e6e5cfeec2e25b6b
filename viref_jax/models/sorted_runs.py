"""An encoder for inference that skips padding. How a chunk of runs is made depends on the device."""

import abc
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from viref_jax.models.layers import DropoutKeys, State
from viref_jax.models.network import Projected
from viref_jax.models.viref import Encoder, scale_streams


class Chunk(NamedTuple):
    """Runs that are made together."""

    projected: Projected
    pair: Int[Array, " run"]
    lengths: Int[Array, " run"]
    attention: Float[Array, "run stream"]

    def scaled_at(self, time: Int[Array, ""] | int) -> Float[Array, "run gate"]:
        return jax.vmap(scale_streams)(self.attention, [stream[self.pair, time] for stream in self.projected])


class SortedEncoder(Encoder, abc.ABC):
    """Sorts the runs by length and makes `width` at a time, each chunk only as far as its longest run."""

    width: int

    @abc.abstractmethod
    def run_chunk(self, chunk: Chunk) -> State:
        """The final states, with a row for each run."""

    def run_batch(self, projected: Projected, lengths: Array, attention: Array, dropout_keys: DropoutKeys) -> State:
        width = min(lengths.size, self.width)
        order = jnp.pad(jnp.argsort(-lengths.ravel()), (0, -lengths.size % width), mode="edge").reshape(-1, width)

        def run_next(number: Array, finals: State) -> State:
            pair, run = jnp.divmod(order[number], lengths.shape[1])
            state = self.run_chunk(Chunk(projected, pair, lengths[pair, run], attention[pair, run]))
            return jax.tree.map(lambda whole, part: whole.at[pair, run].set(part), finals, state)

        finals = State.starting_at([jnp.tile(h, (*lengths.shape, 1)) for h in self.initial[...]])
        return jax.lax.fori_loop(0, -(-jnp.count_nonzero(lengths) // width), run_next, finals)

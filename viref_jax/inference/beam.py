"""Beam search for the most probable sentences of many pairs at once."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from viref_jax.features.streams import PairBatch
from viref_jax.inference.tiles import even_size, fitting_size, over_tiles
from viref_jax.language.vocabulary import END
from viref_jax.models import backend, cpu
from viref_jax.models.layers import State
from viref_jax.models.network import Encoding, Network
from viref_jax.models.precision import exact_products
from viref_jax.runtime import accelerator
from viref_jax.runtime.padding import capacity


class Sentences(NamedTuple):
    """Best first. A score includes the log prior. It is minus infinity where there are fewer sentences than beams."""

    words: Int[Array | np.ndarray, "*pair beam word"]  # without `<start>` and `<end>`; 0 past the end
    scores: Float[Array | np.ndarray, "*pair beam"]


class _Search(NamedTuple):
    length: Int[Array, ""]  # of every growing sentence, in words
    last: Int[Array, "pair beam"]
    state: State  # a row for each pair and beam
    growing: Sentences
    finished: Sentences


def beam_search(
    network: Network,
    batch: PairBatch,
    start: int,
    allowed: Bool[np.ndarray, " vocabulary"],
    beams: int = 3,
    longest: int = 24,
    word_bonus: float = 0.0,
    precision: str = "float32",
) -> Sentences:
    """Sentences of 1 to `longest` allowed words. They compete by score plus `word_bonus` for each word."""
    count = len(batch.lengths)
    network = backend.for_inference(network, count * beams, precision)
    if accelerator.present():
        size = fitting_size(network, batch, capacity(count, 64, 4), beams)
    elif cpu.runs_by_columns(network):
        size = even_size(count, max(576 // beams, 1), beams)
    else:
        size = min(max(96 // beams, 1), 1 << (count - 1).bit_length())

    def job(pairs: Encoding) -> Sentences:
        return jax.device_get(search(network, pairs, start, allowed, word_bonus, beams, longest))

    return over_tiles(network, batch, size, job)


@jax.jit(static_argnums=(5, 6))
@exact_products
def search(
    network: Network,
    pairs: Encoding,
    start: Int[Array, ""],
    allowed: Bool[Array, " vocabulary"],
    word_bonus: Float[Array, ""],
    beams: int,
    longest: int,
) -> Sentences:
    count = len(pairs.lengths)

    def pick(values: Array | np.ndarray, which: Int[Array, "pair beam"]) -> Array:
        return jax.vmap(lambda rows, chosen: rows[chosen])(values, which)

    def ranking_score(sentences: Sentences) -> Float[Array, "pair beam"]:
        return sentences.scores + word_bonus * jnp.count_nonzero(sentences.words, axis=2)

    def may_improve(now: _Search) -> Bool[Array, "pair beam"]:
        # A score only falls, so no growing sentence can gain more than the bonus for the words it has left.
        bound = ranking_score(now.growing) + jnp.maximum(word_bonus, 0) * (longest - now.length)
        return (now.length <= longest) & (bound > ranking_score(now.finished)[:, -1:]) & (pairs.lengths[:, None] > 0)

    def grow(now: _Search) -> _Search:
        alive = may_improve(now)
        state = network.advance(now.state, now.last.ravel())
        predicted = network.predict(pairs, state.h[-1].reshape(count, beams, -1), alive)
        scores = jnp.where(alive[..., None], now.growing.scores[..., None] + predicted, -jnp.inf)

        ended = Sentences(now.growing.words, jnp.where(now.length > 0, scores[..., END], -jnp.inf))
        both = jax.tree.map(lambda *parts: jnp.concatenate(parts, axis=1), now.finished, ended)
        best = jax.lax.top_k(ranking_score(both), beams)[1]
        finished = jax.tree.map(lambda column: pick(column, best), both)

        scores, choice = jax.lax.top_k(jnp.where(allowed[None, None], scores, -jnp.inf).reshape(count, -1), beams)
        parent, word = jnp.divmod(choice, len(allowed))
        words = pick(now.growing.words, parent).at[:, :, now.length].set(word, mode="drop")
        state = jax.tree.map(lambda layer: layer[(parent + beams * jnp.arange(count)[:, None]).ravel()], state)
        return _Search(now.length + 1, word, state, Sentences(words, scores), finished)

    none = Sentences(jnp.zeros((count, beams, longest), jnp.int32), jnp.full((count, beams), -jnp.inf))
    first = _Search(
        length=jnp.array(0),
        last=jnp.full((count, beams), start, jnp.int32),
        state=jax.tree.map(lambda layer: jnp.repeat(layer, beams, axis=0), pairs.state),
        # One beam starts alive: identical ones would make the search greedy.
        growing=Sentences(none.words, jnp.asarray(none.scores).at[:, 0].set(pairs.log_prior)),
        finished=none,
    )
    return jax.lax.while_loop(lambda now: may_improve(now).any(), grow, first).finished

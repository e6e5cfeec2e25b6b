"""Scoring on an accelerator: a group of sentences is decoded side by side, and each distinct prefix gets one rerun."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int

from viref_jax.features.streams import PairBatch
from viref_jax.inference.tiles import fitting_size, over_tiles
from viref_jax.language.vocabulary import Tokens
from viref_jax.models import backend
from viref_jax.models.network import Encoding, Network
from viref_jax.models.precision import exact_products
from viref_jax.runtime.padding import capacity

_MOST_SENTENCES = 64  # in a group
_PREFIXES_EACH = 8  # of its own that a sentence has, on average


class Group(NamedTuple):
    """-1 pads `prefixes` and `places`."""

    tokens: Int[np.ndarray, "sentence token"]
    prefixes: Int[np.ndarray, "sentence word"]  # the number of the prefix that ends with each word
    places: Int[np.ndarray, " prefix"]  # where each prefix ends, in the flattened (sentence, word)


def score(
    network: Network, batch: PairBatch, sentences: Sequence[Tokens], precision: str
) -> tuple[Float[np.ndarray, "pair sentence"], Float[np.ndarray, " pair"]]:
    network, distinct = backend.for_inference(network, 0, precision), sorted(set(sentences))
    rows = min(capacity(len(distinct), 1, 8), _MOST_SENTENCES)
    words = capacity(max(map(len, distinct)) - 1, 16 if rows == 1 else 32, 2)
    prefixes = max(_PREFIXES_EACH * rows, words)
    groups, row_of = _group(distinct, rows, words, prefixes)
    groups, columns = jax.device_put(groups), [row_of[tokens] for tokens in sentences]

    def job(pairs: Encoding) -> tuple[Float[np.ndarray, "pair sentence"], Float[np.ndarray, " pair"]]:
        scores, log_prior = jax.device_get(([score_group(network, pairs, group) for group in groups], pairs.log_prior))
        return np.concatenate(scores, axis=1)[:, columns], log_prior

    # The decoder runs for padding too, so many sentences take several smaller tiles.
    count = len(batch.lengths)
    size = capacity(count // 8, 16, 4) if rows == _MOST_SENTENCES else capacity(count, 64, 4)
    return over_tiles(network, batch, fitting_size(network, batch, size, max(prefixes, rows * words // 4)), job)


@jax.jit
@exact_products
def score_group(network: Network, pairs: Encoding, group: Group) -> Float[Array, "pair sentence"]:
    count, rows = len(pairs.lengths), len(group.tokens)
    state = jax.tree.map(lambda layer: jnp.repeat(layer, rows, axis=0), pairs.state)
    outputs = network.decode(state, jnp.tile(group.tokens[:, :-1], (count, 1)))
    outputs = outputs.reshape(count, -1, outputs.shape[2])[:, group.places]
    predicted = network.predict(pairs, outputs, jnp.tile(group.places >= 0, (count, 1)))
    return jnp.where(group.prefixes[None] >= 0, predicted[:, group.prefixes, group.tokens[:, 1:]], 0).sum(axis=2)


def _group(sentences: Sequence[Tokens], rows: int, words: int, prefixes: int) -> tuple[list[Group], dict[Tokens, int]]:
    """Fills groups of this shape in order. Also returns each sentence's row, counted over all groups."""
    groups: list[Group] = []
    numbers: dict[Tokens, int] = {}
    row_of, row = {}, rows
    for tokens in sentences:
        own = [tokens[:end] for end in range(1, len(tokens))]
        if row == rows or len(numbers) + sum(prefix not in numbers for prefix in own) > prefixes:
            shapes = (rows, words), prefixes
            groups.append(Group(np.zeros((rows, words + 1), np.int32), *(np.full(s, -1, np.int32) for s in shapes)))
            numbers, row = {}, 0
        group, numbered = groups[-1], [numbers.setdefault(prefix, len(numbers)) for prefix in own]
        group.tokens[row, : len(tokens)], group.prefixes[row, : len(own)] = tokens, numbered
        group.places[numbered] = row * words + np.arange(len(own))
        row_of[tokens], row = (len(groups) - 1) * rows + row, row + 1
    return groups, row_of

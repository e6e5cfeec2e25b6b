"""Training through models/cpu.py and waves.py against the vmapped scan. tests/inference has their inference."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from tests.models.tiny import padded, random_pairs, tiny_network
from viref_jax.models import cpu, waves
from viref_jax.models.precision import exact_products

LENGTHS = np.array([5, 1, 3, 2])
TOKENS = padded([(2, 7, 4, 9, 6, 3), (2, 5, 3), (2, 1, 15, 3), (2, 8, 3)])


WAYS = {
    "plain": lambda network, _: network,
    "layers": cpu.for_training,
    "waves": lambda network, _: waves.for_training(network),
}


@jax.jit(static_argnums=1)
@exact_products
def scores_and_gradients(network, way, streams, lengths, tokens, keys=None, slots=None):
    def scores(network):
        network = WAYS[way](nnx.clone(network), slots)
        pairs = network.encode(network.project(streams), lengths, keys)
        return network.log_probabilities(pairs, tokens, keys).sum(axis=1)

    values, pull_back = jax.vjp(scores, network)
    return values, pull_back(1.0 + jnp.arange(len(values)) % 4)[0]


@pytest.mark.parametrize(
    ("kind", "words", "slots"),
    [
        ("viref", 5, None),
        ("viref", 3, None),
        ("viref", 5, [[0, 1, 2, 3, 4, 5, 6, 10, 11, 12, 15, 16, 7]]),
        ("viref", 5, [[6, 5, 4, 3, 2, 1, 0], [0, 1, 2, 5, 6, 7, 9]]),
        ("viref_a", 5, None),
    ],
)
def test_layerwise_and_packed_runs_change_neither_scores_nor_gradients_nor_dropout(kind, words, slots):
    network, keys = tiny_network(kind), jax.random.split(jax.random.key(0), 4)
    inputs = [stream.dense() for stream in random_pairs(LENGTHS, 6).streams], LENGTHS, TOKENS[:, : words + 1], keys
    found = scores_and_gradients(network, "layers", *inputs, slots and np.array(slots))
    expected = scores_and_gradients(network, "plain", *inputs)
    jax.tree.map(lambda *both: np.testing.assert_allclose(*both, rtol=1e-3, atol=5e-5), found, expected)


@pytest.mark.parametrize(("kind", "layers"), [("viref", 3), ("viref", 1), ("viref_e", 2)])
def test_waves_change_neither_scores_nor_gradients_nor_dropout(kind, layers):
    network, keys = tiny_network(kind, layers=layers), jax.random.split(jax.random.key(0), 4)
    inputs = [stream.dense() for stream in random_pairs(LENGTHS, 6).streams], LENGTHS, TOKENS, keys
    found, expected = (scores_and_gradients(network, way, *inputs) for way in ("waves", "plain"))
    jax.tree.map(lambda *both: np.testing.assert_allclose(*both, rtol=1e-3, atol=5e-5), found, expected)


@pytest.mark.parametrize("way", WAYS)
def test_gradients_in_bfloat16_stay_close_when_summed_over_thousands_of_steps(way):
    network, lengths, tokens = tiny_network("viref_a", layers=1), np.full(500, 24), np.tile(TOKENS[:1], (500, 1))
    exact = network, [stream.dense() for stream in random_pairs(lengths, 24).streams]
    rounded = jax.tree.map(lambda x: x.astype(jnp.bfloat16), exact)
    found, expected = (
        jax.tree.leaves(scores_and_gradients(network, way, streams, lengths, tokens)[1].encoder.lstm)
        for network, streams in (rounded, exact)
    )
    for ours, true in zip(found, expected, strict=True):
        assert np.linalg.norm(ours.astype(np.float32) - true) < 0.05 * np.linalg.norm(true)

"""Small networks and inputs, and the plainest way to score with them."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from viref_jax.features.streams import PairBatch, Stream
from viref_jax.inference.scoring import score
from viref_jax.models.network import Architecture
from viref_jax.models.viref import build
from viref_jax.runtime import accelerator

WIDTHS = (3, 5, 2)


def tiny_network(kind="viref", **sizes):
    """Every weight is random, also those that start at zero, and large enough to tell inputs apart."""
    sizes = {"widths": WIDTHS, "words": 16, "word_size": 4, "hidden": 8, "layers": 2} | sizes
    network, random = nnx.eval_shape(lambda: build(Architecture(kind, **sizes))), np.random.default_rng(0)
    for path, variable in nnx.to_flat_state(nnx.state(network)):
        values = random.normal(0, 0.5, variable.shape).astype(np.float32)
        variable.set_value(jax.device_put(abs(values) + 0.5 if path[-1] == "var" else values))
    return network


def random_pairs(lengths, time, rows=None, seed=0):
    """Padding holds random values too. With `rows`, pairs share that many rows of each stream."""
    random, shape = np.random.default_rng(seed), (len(lengths), time)
    streams = [
        Stream(
            random.normal(size=(rows or len(lengths) * time, width)).astype(np.float32),
            (random.integers(rows, size=shape) if rows else np.arange(np.prod(shape)).reshape(shape)).astype(np.int32),
        )
        for width in WIDTHS
    ]
    return PairBatch(tuple(streams), np.array(lengths, np.int32))


def joint_scores(network, batch, sentences):
    likelihoods, priors = score(network, batch, sentences)
    return likelihoods + priors


def as_accelerator(monkeypatch):
    """Takes the branches that a GPU or TPU takes. Functions that were traced before keep theirs."""
    monkeypatch.setattr(accelerator, "present", lambda: True)


def padded(sentences):
    width = max(map(len, sentences))
    return np.array([[*tokens, *[0] * (width - len(tokens))] for tokens in sentences], np.int32)


@jax.jit
def _each_against_each(network, streams, lengths, tokens):
    pairs = network.encode(network.project(streams), lengths)
    words = jax.vmap(lambda sentence: network.log_probabilities(pairs, jnp.tile(sentence, (len(lengths), 1))))(tokens)
    return words.sum(axis=2) + pairs.log_prior[None]


def plain_scores(network, batch, sentences):
    """Every sentence on its own, by the vmapped scan: no tree, tiles, shared rows or models/cpu.py."""
    streams = [stream.dense() for stream in batch.streams]
    return np.asarray(_each_against_each(network, streams, batch.lengths, padded(sentences)))


def scores(network, streams, lengths, tokens, keys=None):
    pairs = network.encode(network.project(streams), lengths, keys)
    return network.log_probabilities(pairs, tokens, keys).sum(axis=1)


@jax.jit
def scores_and_gradients(network, *inputs):
    """The gradients come as a network. Pairs count unequally, so that mixing two of them up shows."""
    values, pull_back = jax.vjp(lambda network: scores(nnx.clone(network), *inputs), network)
    return values, pull_back(np.arange(1.0, len(values) + 1, dtype=np.float32))[0]

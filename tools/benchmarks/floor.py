"""The floor: the arithmetic that a job needs once it is factored, and the rate at which this machine multiplies."""

import timeit
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jaxtyping import Int

from viref_jax.features.streams import PairBatch
from viref_jax.language.vocabulary import Tokens
from viref_jax.models.network import Architecture


def matrix_rate(device: str) -> float:
    """Operations a second in large float32 products: the best that JAX or PyTorch reaches."""
    size = 2048 if device == "cpu" else 8192
    ours, theirs = jnp.ones((size, size)), torch.ones(size, size, device=device)
    square = jax.jit(lambda matrix: jnp.matmul(matrix, matrix, precision="highest"))
    products = (lambda: square(ours).block_until_ready(), lambda: (theirs @ theirs)[0, 0].item())
    return 2 * size**3 / min(min(timeit.repeat(product, number=1, repeat=10)) for product in products)


def operations(
    architecture: Architecture, samples: Int[np.ndarray, " pair"], reruns: Int[np.ndarray, " pair"] | int, rows: float
) -> float:
    """Of VIREF, two for each multiply-add: `rows` projections, a first pass, and each pair's decoder steps."""
    hidden, streams = architecture.hidden, len(architecture.widths)
    stack = (2 * architecture.layers - 1) * hidden * 4 * hidden
    fan = hidden * hidden + hidden // 2 * (hidden + streams)
    wen = (architecture.layers + 1) * hidden * 2 * hidden + 2 * hidden * hidden + hidden * architecture.words
    encoder = np.sum(samples * (1.0 + reruns)) * (stack + streams * 4 * hidden)
    decoder = np.sum(np.broadcast_to(reruns, samples.shape), dtype=float) * (stack + fan + wen)
    return 2 * float(encoder + decoder + rows * architecture.widths[0] * 4 * hidden)


def distinct_rows(batch: PairBatch) -> int:
    """Each table begins with a row of padding."""
    return sum(len(stream.table) - 1 for stream in batch.streams)


def scoring_operations(architecture: Architecture, batch: PairBatch, sentences: Sequence[Tokens]) -> float:
    prefixes = {tokens[:end] for tokens in sentences for end in range(1, len(tokens))}
    return operations(architecture, batch.lengths, len(prefixes), distinct_rows(batch))


def training_operations(
    architecture: Architecture, samples: Int[np.ndarray, " example"], words: Int[np.ndarray, " example"]
) -> float:
    """A product has two gradients, but features need none. Examples are taken to share no rows."""
    rows = len(architecture.widths) * int(samples.sum())
    return 2 * operations(architecture, samples, words, rows) + operations(architecture, samples, words, 0)

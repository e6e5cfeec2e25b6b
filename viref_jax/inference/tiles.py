"""Cuts a batch of pairs into encoded tiles of one size, so that any number of pairs needs few compiled shapes."""

import math
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int

from viref_jax.features.streams import PairBatch
from viref_jax.inference.projection import project_tables
from viref_jax.models import cpu
from viref_jax.models.network import Encoding, Network, Projected
from viref_jax.models.precision import exact_products
from viref_jax.runtime import accelerator
from viref_jax.runtime.padding import bucket, capacity

# A tile's products are too small for XLA to spread well over a CPU's cores, so tiles run in threads.
_THREADS = min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, 8)
_ACCELERATOR_THREADS = 2  # one tile runs while the next is prepared
_MEMORY_SHARE = 1 / 8  # of an accelerator's, for one tile


def even_size(pairs: int, most: int, reruns: int) -> int:
    """A tile size of up to about `most` that gives all threads equally many tiles. Each pair has `reruns`."""
    tiles = _THREADS * math.ceil(pairs / most / _THREADS)
    return bucket(math.ceil(max(pairs / tiles, cpu.COLUMNS / reruns)))


def fitting_size(network: Network, batch: PairBatch, most: int, reruns: int) -> int:
    """Halves a tile size until the tile fits an accelerator's memory. Each pair has `reruns`."""
    sizes = network.architecture
    samples = _padded_samples(batch) * sum(projection.out_features for projection in network.projections)
    floats = 2 * samples + reruns * (8 * sizes.layers * sizes.hidden + 3 * sizes.words)
    while most > 1 and 4 * floats * most > _MEMORY_SHARE * accelerator.memory():
        most //= 2
    return most


def over_tiles[Result](network: Network, batch: PairBatch, size: int, job: Callable[[Encoding], Result]) -> Result:
    """Runs `job` on tiles of `size` pairs of similar length. Its NumPy results are joined in the batch's order.

    Pairs of length 0 fill the tiles.
    """
    tables: Sequence[Any] = [stream.table for stream in batch.streams]
    on_accelerator, columns = accelerator.present(), cpu.runs_by_columns(network)
    # On a CPU: whether pairs share so many rows that projecting the tables is less work than projecting each tile.
    shared = on_accelerator or sum(map(len, tables)) < sum(stream.rows.size for stream in batch.streams)
    tiles = _interleave(np.argsort(-batch.lengths, kind="stable"), size, _THREADS if columns else 1)
    if shared:
        with ThreadPoolExecutor(_THREADS) as pool:
            tables = project_tables(network, tables, pool)

    def run(tile: Int[np.ndarray, " pair"]) -> Result:
        pairs, lengths = (np.pad(column, (0, size - len(tile))) for column in (tile, batch.lengths[tile]))
        rows = [stream.rows[pairs] for stream in batch.streams]
        # Sorted runs stop at their longest pair, so for them one compiled shape serves many lengths.
        if on_accelerator:
            rows = [np.pad(each, ((0, 0), (0, _padded_samples(batch) - each.shape[1]))) for each in rows]
        elif not columns:
            rows = [each[:, : bucket(int(lengths.max()), 8)] for each in rows]
        streams = _take(tables, rows) if shared else tuple(map(partial(np.take, axis=0), tables, rows))
        return jax.tree.map(lambda column: column[: len(tile)], job(_encode(network, streams, lengths, shared)))

    with ThreadPoolExecutor(_ACCELERATOR_THREADS if on_accelerator else _THREADS) as pool:
        results = list(pool.map(run, tiles))
    place = np.argsort(np.concatenate(tiles))
    return jax.tree.map(lambda *parts: np.concatenate(parts)[place], *results)


def _padded_samples(batch: PairBatch) -> int:
    samples = batch.streams[0].rows.shape[1]
    return samples if samples < 8 else capacity(samples, 64, 4)


def _interleave(pairs: Int[np.ndarray, " pair"], size: int, threads: int) -> list[Int[np.ndarray, " _"]]:
    """Cuts sorted pairs into tiles. Tiles that run at the same time take alternate pairs, so they take equally long."""
    rounds = np.array_split(pairs, math.ceil(len(pairs) / size / threads))
    counts = [math.ceil(len(part) / size) for part in rounds]
    return [part[tile::count] for part, count in zip(rounds, counts, strict=True) for tile in range(count)]


@jax.jit
def _take(tables: Sequence[Float[Array, "_ gate"]], rows: Sequence[Int[Array, "pair time"]]) -> Projected:
    return tuple(map(partial(jnp.take, axis=0, mode="clip"), tables, rows))


@jax.jit(static_argnums=3)
@exact_products
def _encode(
    network: Network, streams: tuple[Float[Array, "pair time _"], ...], lengths: Int[Array, " pair"], projected: bool
) -> Encoding:
    return network.encode(streams if projected else network.project(streams), lengths)

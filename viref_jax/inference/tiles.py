"""Cuts a batch of pairs into encoded tiles of one size, so that any number of pairs needs few compiled shapes."""

import math
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int

from viref_jax.features.streams import PairBatch
from viref_jax.models import cpu
from viref_jax.models.network import Encoding, Network
from viref_jax.runtime.padding import bucket

Result = TypeVar("Result")

# A tile's products are too small for XLA to spread well over a CPU's cores, so tiles run in threads.
_THREADS = min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, 8)
_BLOCK = 1024  # rows of a table that are projected at a time

# GPUs and TPUs would otherwise round the factors of float32 products, and scores would differ between devices.
exact_products = jax.default_matmul_precision("highest")


def even_size(pairs: int, most: int, reruns: int) -> int:
    """A tile size of up to about `most` that gives all threads equally many tiles. Each pair has `reruns`."""
    tiles = _THREADS * math.ceil(pairs / most / _THREADS)
    return bucket(math.ceil(max(pairs / tiles, cpu.COLUMNS / reruns)))


def over_tiles(network: Network, batch: PairBatch, size: int, job: Callable[[Encoding], Result]) -> Result:
    """Runs `job` on tiles of `size` pairs of similar length. Its NumPy results are joined in the batch's order.

    Pairs of length 0 fill the tiles.
    """
    tables: list[Any] = [stream.table for stream in batch.streams]
    # Whether pairs share so many rows that projecting the tables is less work than projecting each tile.
    shared = sum(map(len, tables)) < sum(stream.rows.size for stream in batch.streams)
    columns = cpu.runs_by_columns(network)
    tiles = _interleave(np.argsort(-batch.lengths, kind="stable"), size, _THREADS if columns else 1)

    def run(tile: Int[np.ndarray, " pair"]) -> Result:
        pairs, lengths = (np.pad(column, (0, size - len(tile))) for column in (tile, batch.lengths[tile]))
        # A run by columns stops at its longest pair, so one compiled shape serves all lengths.
        samples = slice(None if columns else bucket(int(lengths.max()), 8))
        take = _take if shared else lambda table, rows: np.take(table, rows, axis=0)
        rows = [stream.rows[pairs, samples] for stream in batch.streams]
        result = job(_encode(network, tuple(map(take, tables, rows)), lengths, shared))
        return jax.tree.map(lambda column: column[: len(tile)], result)

    with ThreadPoolExecutor(_THREADS) as pool:
        if shared:
            tables = _project_tables(network, tables, pool)
        results = list(pool.map(run, tiles))
    place = np.argsort(np.concatenate(tiles))
    return jax.tree.map(lambda *parts: np.concatenate(parts)[place], *results)


def _project_tables(
    network: Network, tables: list[Float[np.ndarray, "_ _"]], pool: ThreadPoolExecutor
) -> list[Float[Array, "_ gate"]]:
    """Projects rows that pairs share once, in blocks for the threads. Only a table's last block is padded."""

    def project(number: int, block: Float[np.ndarray, "row width"]) -> Float[Array, "padded_row gate"]:
        step = max(bucket(len(block)) // 8, 32)  # one product compiles quickly, so it can have many sizes
        padded = np.pad(block, ((0, -len(block) % step), (0, 0))) if len(block) % step else block
        return _project(network, number, padded).block_until_ready()

    started = [
        [pool.submit(project, number, table[first : first + _BLOCK]) for first in range(0, len(table), _BLOCK)]
        for number, table in enumerate(tables)
    ]
    return [jnp.concatenate([block.result() for block in blocks]) for blocks in started]


def _interleave(pairs: Int[np.ndarray, " pair"], size: int, threads: int) -> list[Int[np.ndarray, " _"]]:
    """Cuts sorted pairs into tiles. Tiles that run at the same time take alternate pairs, so they take equally long."""
    rounds = np.array_split(pairs, math.ceil(len(pairs) / size / threads))
    counts = [math.ceil(len(part) / size) for part in rounds]
    return [part[tile::count] for part, count in zip(rounds, counts, strict=True) for tile in range(count)]


@jax.jit(static_argnums=1)
@exact_products
def _project(network: Network, number: int, table: Float[Array, "row width"]) -> Float[Array, "row gate"]:
    return network.project_one(number, table)


@jax.jit
def _take(table: Float[Array, "row gate"], rows: Int[Array, "pair time"]) -> Float[Array, "pair time gate"]:
    return jnp.take(table, rows, axis=0, mode="clip")


@jax.jit(static_argnums=3)
@exact_products
def _encode(
    network: Network, streams: tuple[Float[Array, "pair time _"], ...], lengths: Int[Array, " pair"], projected: bool
) -> Encoding:
    return network.encode(streams if projected else network.project(streams), lengths)

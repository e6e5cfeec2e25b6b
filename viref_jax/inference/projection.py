"""Projects the rows of a batch's tables, once for all the pairs that share them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float, Int

from viref_jax.models.network import Network, through_stem
from viref_jax.models.precision import exact_products, product
from viref_jax.runtime import accelerator
from viref_jax.runtime.padding import bucket, capacity

Table = Float[np.ndarray, "_ _"]

_CPU_BLOCK = 1024  # rows
_UPLOAD_BYTES = 1 << 22
_MEMORY_SHARE = 1 / 2  # of an accelerator's, for the projected tables of one batch, at worst
_GROWTH = 4  # from one size of those tables to the next


def fitting_windows(network: Network, samples: int) -> int:
    """How many windows of this length an accelerator can hold projected, even if they share no rows."""
    row = 4 * sum(projection.out_features for projection in network.projections)
    return max(int(_MEMORY_SHARE * accelerator.memory()) // (_GROWTH * bucket(samples) * row), 1)


def project_tables(
    network: Network, tables: Sequence[Table], pool: ThreadPoolExecutor
) -> tuple[Float[Array, "_ gate"], ...]:
    """The results may have more rows than the tables."""
    layers = [_Projection(network, number) for number in range(len(tables))]
    if accelerator.present():
        rows = capacity(max(map(len, tables)), 2048, _GROWTH)
        return tuple(pool.map(lambda layer, table: _upload(layer, table, rows), layers, tables))
    started = [
        [
            pool.submit(_project_block, layer, table[first : first + _CPU_BLOCK])
            for first in range(0, len(table), _CPU_BLOCK)
        ]
        for layer, table in zip(layers, tables, strict=True)
    ]
    return tuple(jnp.concatenate([block.result() for block in blocks]) for blocks in started)


class _Projection(nnx.Module):
    """One stream's part of a network. Streams of one width share its compiled code."""

    def __init__(self, network: Network, number: int) -> None:
        self.stem = network.stems[number] if network.stems else None
        self.kernel = network.projections[number].kernel

    def __call__(self, block: Float[Array, "row width"]) -> Float[Array, "row gate"]:
        return product("rw,wg->rg", through_stem(self.stem, block), self.kernel[...])


def _project_block(layer: _Projection, block: Float[np.ndarray, "row width"]) -> Float[Array, "padded_row gate"]:
    step = max(bucket(len(block)) // 8, 32)  # one product compiles quickly, so it can have many sizes
    return _project(layer, _padded(block, step)).block_until_ready()


def _upload(layer: _Projection, table: Table, rows: int) -> Float[Array, "{rows} gate"]:
    """In blocks of one size, so that one is copied to the device while the one before is projected."""
    size = min(capacity(_UPLOAD_BYTES // table[0].nbytes, 1, 2), rows)
    table = _padded(table, size) if len(table) < size else table
    projected = jnp.zeros((rows, layer.kernel.shape[1]), device=layer.kernel[...].sharding)
    for first in np.minimum(range(0, len(table), size), len(table) - size):  # the last block may overlap
        projected = _project_into(projected, layer, table[first : first + size], first)
    return projected


def _padded(block: Float[np.ndarray, "row width"], step: int) -> Float[np.ndarray, "padded_row width"]:
    return np.pad(block, ((0, -len(block) % step), (0, 0))) if len(block) % step else block


@jax.jit
@exact_products
def _project(layer: _Projection, block: Float[Array, "row width"]) -> Float[Array, "row gate"]:
    return layer(block)


@jax.jit(donate_argnums=0)
def _project_into(
    projected: Float[Array, "row gate"], layer: _Projection, block: Float[Array, "part width"], first: Int[Array, ""]
) -> Float[Array, "row gate"]:
    return jax.lax.dynamic_update_slice_in_dim(projected, _project(layer, block), first, axis=0)

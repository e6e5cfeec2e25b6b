"""Data parallelism over all the devices of a job."""

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec


def everywhere() -> NamedSharding:
    return NamedSharding(_mesh(), PartitionSpec())


def replicate[Tree](tree: Tree) -> Tree:
    """Puts arrays that are equal in every process on every device."""
    return jax.make_array_from_process_local_data(everywhere(), jax.device_get(tree))


def spread[Tree](part: Tree) -> Tree:
    """Joins each process's part of a batch into one batch, sharded by example."""
    return jax.make_array_from_process_local_data(NamedSharding(_mesh(), PartitionSpec("data")), part)


def _mesh() -> Mesh:
    return Mesh(np.array(sorted(jax.devices(), key=lambda device: (device.process_index, device.id))), ("data",))

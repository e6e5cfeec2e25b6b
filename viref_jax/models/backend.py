"""Chooses how a network's LSTMs run on this device. The network that comes back has the same weights and interface."""

from collections.abc import Callable
from operator import is_
from typing import Any
from weakref import WeakKeyDictionary

import jax

from viref_jax.models import cpu, waves
from viref_jax.models.network import Network
from viref_jax.runtime import accelerator

# By network, way and precision: the arrays that were converted, and the result.
_converted: WeakKeyDictionary[Network, dict[Any, tuple[list[jax.Array], Network]]] = WeakKeyDictionary()


def for_training(network: Network, slots: cpu.WordSlots | None = None) -> Network:
    return waves.for_training(network) if accelerator.present() else cpu.for_training(network, slots)


def for_inference(network: Network, reruns: int = 0, precision: str = "float32") -> Network:
    """In "bfloat16", the factors of the large products are rounded; sums and states stay float32.

    The converted weights stay on the device for as long as the network lives and is unchanged.
    """
    convert: Callable[[Network, str], None] = waves.convert if accelerator.present() else cpu.converter(network, reruns)
    weights, structure = jax.tree.flatten(network)
    known = _converted.setdefault(network, {})
    if (convert, precision) not in known or not all(map(is_, known[convert, precision][0], weights)):
        copy = jax.tree.unflatten(structure, weights)
        for projection in copy.projections:
            projection.kernel.set_value(projection.kernel[...].astype(precision))
        convert(copy, precision)
        known[convert, precision] = weights, copy
    return known[convert, precision][1]

"""How many inputs a network takes at once, and running it over any number of them. JAX is imported on first use."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from viref_jax.runtime import accelerator

_MEMORY_SHARE = 0.25  # for one batch's activations; the rest is for weights, other networks and the next batch


def batch_size(on_cpu: int, most: int, bytes_each: int) -> int:
    """On an accelerator, the largest power of two up to `most` whose activations fit in its memory."""
    if not accelerator.present():
        return on_cpu
    fitting = min(most, int(_MEMORY_SHARE * accelerator.memory()) // bytes_each)
    return 1 << (max(fitting, 1).bit_length() - 1)


def batched(inputs: Iterable[np.ndarray], size: int) -> Iterator[list[np.ndarray]]:
    remaining = iter(inputs)
    return iter(lambda: list(itertools.islice(remaining, size)), [])


def padded(batch: list[np.ndarray], size: int) -> np.ndarray:
    """Repeats the last input up to `size`, since each new shape is compiled anew."""
    return np.stack(batch + batch[-1:] * (size - len(batch)))


def run_in_batches(network: Callable[[np.ndarray], Any], inputs: Iterable[np.ndarray], size: int) -> Any:
    """The network's arrays for all the inputs, or None without any. A batch is fetched once the next has started."""
    import jax

    outputs, count = [], 0
    for batch in batched(inputs, size):
        count += len(batch)
        outputs.append(network(padded(batch, size)))
        if len(outputs) > 1:
            outputs[-2] = jax.device_get(outputs[-2])
    if not outputs:
        return None
    outputs[-1] = jax.device_get(outputs[-1])
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *outputs)

"""Brings batches to the devices ahead of their use."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from viref_jax.runtime import accelerator, devices, sharding
from viref_jax.runtime.prefetch import prefetch
from viref_jax.training.batches import Batch, Batches
from viref_jax.training.teachers import Teachers

_MEMORY_SHARE = 1 / 4  # of an accelerator's, for the features of one split


class Feed:
    """Features that fit an accelerator stay on it, so that a step uploads only the numbers of its rows."""

    def __init__(self, batches: Batches, teachers: Teachers | None = None) -> None:
        self._batches, self._teachers, self.per_epoch = batches, teachers, batches.per_epoch
        self._tables = None
        if accelerator.present():
            memory = min(devices.gather(accelerator.memory()))  # so that all processes decide alike
            tables = batches.read_ahead(_MEMORY_SHARE * memory)
            self._tables = tables and sharding.replicate(tables)

    def __call__(self, steps: Iterable[int]) -> Generator[Batch, None, None]:
        """Each process reads only its part. Devices compute on this thread, so in the same order in every process."""
        share, multiple = devices.share(), jax.device_count()
        with closing(prefetch((sharding.spread(self._batches(step, share, multiple)) for step in steps), 2)) as read:
            for batch in read:
                if self._tables:
                    batch = batch._replace(streams=_look_up(self._tables, batch.streams))
                yield self._teachers(batch) if self._teachers else batch


@jax.jit
def _look_up(
    tables: Sequence[Float[Array, "_ _"]], rows: Sequence[Int[Array, "example candidate time"]]
) -> tuple[Float[Array, "example candidate time _"], ...]:
    return tuple(jnp.take(table, each, axis=0, mode="clip") for table, each in zip(tables, rows, strict=True))

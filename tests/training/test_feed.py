import jax
import numpy as np
import pytest

from tests.models.tiny import as_accelerator
from tests.training.test_batches import batches
from viref_jax.runtime import accelerator
from viref_jax.training.augmentation import Augmentation
from viref_jax.training.batches import Batching
from viref_jax.training.feed import Feed

RIVALS = Batching(size=6, reverse_rival=True, described_rivals=1, undescribed_rivals=2)


def real_part(batch):
    """All that is not padding."""
    batch = jax.device_get(batch)
    samples = [stream[np.arange(stream.shape[2]) < batch.lengths[..., None]] for stream in batch.streams]
    return samples, batch.lengths, batch.described, batch.tokens[batch.tokens > 0], batch.written[batch.written > 0]


@pytest.mark.parametrize(
    ("memory", "augmentation", "held"),
    [(1 << 30, None, True), (1000, None, False), (1 << 30, Augmentation(mirror=0.5, jitter=0.1), False)],
)
def test_an_accelerator_gets_the_batches_that_a_cpu_gets(monkeypatch, memory, augmentation, held):
    monkeypatch.setattr(accelerator, "present", lambda: False)
    expected = list(Feed(batches(RIVALS, augmentation, "span"))(range(12)))
    as_accelerator(monkeypatch)
    monkeypatch.setattr(accelerator, "memory", lambda: memory)
    source = batches(RIVALS, augmentation, "span")
    found = list(Feed(source)(range(12)))
    assert (source(0).streams[0].dtype == np.int32) == held
    jax.tree.map(np.testing.assert_array_equal, list(map(real_part, found)), list(map(real_part, expected)))

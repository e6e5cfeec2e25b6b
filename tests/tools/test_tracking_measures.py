import numpy as np
import pytest

from tools.accuracy.identities import score_identities
from viref_jax.backbones.detr import Detr
from viref_jax.runtime import accelerator
from viref_jax.tracks.scene import Track
from viref_jax.video.frames import read_frames


def test_idf1_counts_only_one_part_of_a_broken_track():
    def track(first, last, left=0.0):
        return Track(first, "person", np.arange(first, last), np.tile([left, 0, left + 10, 10], (last - first, 1)))

    found = [track(0, 6), track(6, 10), track(0, 10, left=5.0)]
    assert score_identities([track(0, 10)], found) == pytest.approx((2 * 6 / (10 + 20), 6 / 20, 6 / 10))


def test_the_published_detr_matches_transformers(real_data, monkeypatch):
    pytest.importorskip("transformers")
    from tools.benchmarks import detr_reference

    ((_, frame),) = read_frames(real_data / "pets09" / "vtest.avi", [100])
    images = frame[None, :384, 256:]
    expected = detr_reference.detect(detr_reference.published(), images)
    for found, right in zip(Detr(exact=True).detect(images), expected, strict=True):
        np.testing.assert_allclose(found, right, atol=1e-3)

    monkeypatch.setattr(accelerator, "has_fast_bfloat16", lambda: True)
    fast, sure = Detr().detect(images), expected.probabilities.max(axis=-1) > 0.95
    assert sure.sum() >= 5
    np.testing.assert_allclose(fast.boxes[sure] * 512, expected.boxes[sure] * 512, atol=2)
    np.testing.assert_allclose(fast.probabilities[sure], expected.probabilities[sure], atol=0.05)

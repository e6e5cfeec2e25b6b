import numpy as np
import pytest

from viref_jax.index.phrase_bank import BANK, classify


def logits(*likely):
    assert set(likely) <= set(BANK)
    return np.array([20.0 * (text in likely) for text in BANK])


@pytest.mark.parametrize(
    ("likely", "label"),
    [
        (["a man", "a woman"], "person"),
        (["a car", "a bus"], "vehicle"),
        (["a man", "a bag"], "unknown"),
        ([], "unknown"),
    ],
)
def test_class_is_as_narrow_as_is_sure(likely, label):
    assert classify(logits(*likely)) == label

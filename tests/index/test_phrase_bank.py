import numpy as np
import pytest

from viref_jax.data.phrases import parse
from viref_jax.index.phrase_bank import BANK, classify, name
from viref_jax.tracks.scene import CLASSES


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


@pytest.mark.parametrize(
    ("likely", "label", "expected"),
    [
        (["a woman", "a person in an orange coat"], "person", "a person in an orange coat"),
        (["a person in a red coat", "a person in a red jacket"], "person", "a person in a red jacket"),
        (["a person in a red coat", "a person in a red shirt"], "person", "a person in a red top"),
        (["a person in a red coat", "a person in a green coat"], "person", "a person"),
        (["a van", "a silver van", "a grey van"], "car", "a grey van"),
        (["a bus", "a white car"], "car", "a white car"),
        (["a dog"], "animal", "a dog"),
        (["a dog"], "unknown", "an object"),
    ],
)
def test_names_say_what_is_sure(likely, label, expected):
    assert name(logits(*likely), label) == expected


@pytest.mark.parametrize("label", CLASSES[1:])
def test_searching_for_a_name_allows_its_class(label):
    for text in BANK:
        assert label in parse(name(logits(text), label)).main.classes

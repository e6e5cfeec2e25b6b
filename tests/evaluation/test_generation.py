import math
from statistics import fmean

import pytest
from nltk.translate.bleu_score import sentence_bleu
from nltk.translate.meteor_score import meteor_score

from viref_jax.evaluation.generation import bleu4, generation_measures
from viref_jax.evaluation.wordnet import find_wordnet

pytestmark = pytest.mark.filterwarnings("error")

DESCRIPTIONS = ["a man walking behind a woman", "a big car parked near a white van on the road"]
REFERENCES = [
    ["a man walking behind a girl"],
    ["a large auto parking near a white van", "the car next to a van", "a grey car parked near a truck on the route"],
]


@pytest.fixture
def wordnet():
    return find_wordnet() or pytest.skip("WordNet is not installed (Debian: wordnet-base)")


@pytest.mark.parametrize(
    ("description", "references", "expected"),
    [
        ("a b c d e", ["x", "a b c d e"], 1),
        ("a b c d x", ["a b c d e"], (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25),
        ("a b c d", ["a b c d e f"], math.exp(1 - 6 / 4)),
        ("a b c d e", ["a b c d x", "x b c d e"], 1),
        ("a b c x e", ["a b c d e"], 0),
        ("a b", ["a b"], 0),
        ("", ["a b c d"], 0),
    ],
)
def test_bleu4_worked_by_hand(description, references, expected):
    assert bleu4(description, references) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("the car stops", 1 - 0.5 / 3**3),
        ("the cars stopping", 1 - 0.5 / 3**3),  # by stems
        ("the auto halts", 1 - 0.5 / 3**3),  # by synonyms
        ("the dog stops", 2 / 3 * (1 - 0.5)),  # two matches in two chunks
        ("the car", (2 / 3) / (0.9 + 0.1 * 2 / 3) * (1 - 0.5 / 2**3)),
        ("", 0),
    ],
)
def test_meteor_worked_by_hand(wordnet, description, expected):
    assert generation_measures([description], [["birds sing", "the car stops"]])["meteor"] == pytest.approx(expected)


def test_means_agree_with_nltk(wordnet):
    split = [([r.split() for r in rs], d.split()) for d, rs in zip(DESCRIPTIONS, REFERENCES, strict=True)]
    found = generation_measures(DESCRIPTIONS, REFERENCES)
    assert found["bleu4"] == pytest.approx(fmean(sentence_bleu(*pair) for pair in split))
    assert found["meteor"] == pytest.approx(fmean(meteor_score(*pair, wordnet=wordnet) for pair in split))


def test_without_wordnet_only_meteor_is_missing(monkeypatch, tmp_path):
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path))
    # Were the first pair's missing second reference read as an empty one, it would lift the brevity penalty.
    found = generation_measures(["a b c d", "a b c d x"], [["a b c d e f g h i"], ["y", "a b c d e"]])
    assert found == {
        "bleu4": pytest.approx((math.exp(1 - 9 / 4) + 0.2**0.25) / 2),
        "meteor": None,
        "sacrebleu": pytest.approx(100 * math.exp(1 - 14 / 9) * (8 / 9 * 6 / 7 * 4 / 5 * 2 / 3) ** 0.25),
        "distinct_words": 5,
    }


@pytest.mark.parametrize(("descriptions", "references"), [([], []), (["a"], [[]]), (["a", "b"], [["a"]])])
def test_descriptions_without_references_are_refused(descriptions, references):
    with pytest.raises(ValueError, match="at least one"):
        generation_measures(descriptions, references)

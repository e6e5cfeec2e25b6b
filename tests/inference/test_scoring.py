import numpy as np
import pytest

from tests.models.tiny import as_accelerator, joint_scores, plain_scores, random_pairs, tiny_network
from viref_jax.features.streams import PairBatch, Stream

LONG = (2, *np.random.default_rng(0).integers(4, 16, 100).tolist(), 3)
SENTENCES = [
    *[(2, 5, word, 3) for word in range(4, 16)],  # more branches than a node holds
    (2, 5, 4, 3),  # a duplicate
    (2, 5, 4, 6, 3),
    (2, 5, 15, 1, 3),
    (2, 5, 4),  # no `<end>`, as the authors score, and so a prefix of others
    (2, 3),
    (15, 5, 4, 3),  # another start token
    LONG,
    (*LONG[:60], 3),
]


@pytest.fixture(autouse=True, params=["this device", "accelerator"])
def device(request, monkeypatch):
    if request.param == "accelerator":
        as_accelerator(monkeypatch)


@pytest.mark.parametrize("kind", ["viref", "viref_a", "viref_e"])
def test_shared_prefixes_score_as_each_sentence_does_alone(kind):
    network, batch = tiny_network(kind, prior=kind == "viref"), random_pairs([3, 6, 1, 5, 2, 6, 4, 1, 2, 3, 5], 6, 9)
    np.testing.assert_allclose(
        joint_scores(network, batch, SENTENCES), plain_scores(network, batch, SENTENCES), rtol=2e-5
    )


def test_many_pairs_score_as_each_does_alone():
    lengths = np.random.default_rng(0).integers(1, 5, 300)
    network, batch, sentences = tiny_network(stem=4, layers=1), random_pairs(lengths, 4), SENTENCES[12:16]
    together = joint_scores(network, batch, sentences)
    np.testing.assert_allclose(together, plain_scores(network, batch, sentences), rtol=2e-5)
    alone = PairBatch(tuple(Stream(stream.table, stream.rows[[7]]) for stream in batch.streams), batch.lengths[[7]])
    np.testing.assert_allclose(joint_scores(network, alone, sentences[1:2]), together[1:2, 7:8], rtol=2e-5)

import numpy as np
import pytest

from tests.models.tiny import joint_scores, plain_scores, random_pairs, tiny_network
from viref_jax.inference import reruns, scoring, tiles
from viref_jax.inference.beam import beam_search
from viref_jax.language.vocabulary import END, SPECIALS, START


@pytest.fixture(scope="module")
def network():
    network = tiny_network(prior=True)
    network.wen.layers[-1].bias[END] += 1
    return network


def count_as_large(monkeypatch, network):
    monkeypatch.setattr(reruns, "is_small", lambda _: False)
    if reruns.by_columns(network, 1000) is None:
        pytest.skip("only CPUs rerun by columns")


def test_reruns_by_columns_score_as_each_sentence_does_alone(network, monkeypatch):
    count_as_large(monkeypatch, network)
    random = np.random.default_rng(0)
    batch = random_pairs(random.integers(1, 7, 21), 6, 9)
    sentences = [(START, *random.integers(4, 8, words).tolist(), END) for words in range(12)]
    np.testing.assert_allclose(
        joint_scores(network, batch, sentences), plain_scores(network, batch, sentences), rtol=2e-5
    )


@pytest.mark.parametrize("bonus", [0.0, 1.5])
def test_dropping_beams_that_cannot_win_changes_no_sentence(network, monkeypatch, bonus):
    batch = random_pairs(np.random.default_rng(0).integers(1, 5, 70), 4)
    search = (network, batch, START, np.arange(16) >= len(SPECIALS), 3, 8, bonus)
    expected = beam_search(*search)
    count_as_large(monkeypatch, network)
    found = beam_search(*search)
    np.testing.assert_array_equal(found.words, expected.words)
    np.testing.assert_allclose(found.scores, expected.scores, rtol=2e-5)


def test_long_pairs_take_a_few_words_at_a_time_and_score_the_same(network, monkeypatch):
    batch, sentences = random_pairs([5, 2, 4], 5), [(START, 4, 5, 6, 7, 8, END), (START, 4, 9, END)]
    monkeypatch.setattr(reruns, "is_small", lambda _: True)
    monkeypatch.setattr(reruns, "_GATES", 3 * 8 * 5 * 32)
    monkeypatch.setattr(scoring, "is_small", lambda _: False)
    np.testing.assert_allclose(
        joint_scores(network, batch, sentences), plain_scores(network, batch, sentences), rtol=2e-5
    )


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_tiles_for_any_number_of_threads_give_each_pair_its_own_score(network, monkeypatch, threads):
    count_as_large(monkeypatch, network)
    monkeypatch.setattr(tiles, "_THREADS", threads)
    batch, sentences = random_pairs(np.random.default_rng(0).integers(1, 7, 45), 6, 9), [(START, 4, 5, 6, END)]
    np.testing.assert_allclose(
        joint_scores(network, batch, sentences), plain_scores(network, batch, sentences), rtol=2e-5
    )

import itertools

import numpy as np
import pytest

from tests.models.tiny import joint_scores, plain_scores, random_pairs, tiny_network
from viref_jax.inference.beam import beam_search
from viref_jax.language.vocabulary import END, SPECIALS, START

SPOKEN = np.arange(16) >= len(SPECIALS)


@pytest.fixture(scope="module")
def network():
    network = tiny_network(prior=True)
    # Left to itself, this network would say little but special tokens.
    network.wen.layers[-1].bias[...] += np.array([5, 5, 5, 1] + [0] * 12, np.float32)
    return network


def tokens_of(words):
    return (START, *words[words > 0].tolist(), END)


@pytest.mark.parametrize("bonus", [0.0, 4.0, -1.0])
def test_a_wide_beam_finds_what_exhaustive_search_finds(network, bonus):
    batch, words = random_pairs([4, 1, 3], 4), (5, 8, 13)
    every = [(START, *said, END) for count in (1, 2, 3) for said in itertools.product(words, repeat=count)]
    scores = plain_scores(network, batch, every).T
    best = np.argsort(-(scores + bonus * np.array([len(tokens) for tokens in every])), axis=1)[:, :27]
    found = beam_search(network, batch, START, np.isin(np.arange(16), words), 27, 3, bonus)
    assert [[tokens_of(said) for said in beam] for beam in found.words] == [[every[n] for n in row] for row in best]
    np.testing.assert_allclose(found.scores, np.take_along_axis(scores, best, axis=1), rtol=2e-5)


def test_beams_beyond_all_sentences_are_marked(network):
    found = beam_search(network, random_pairs([4, 1, 3], 4), START, np.arange(16) == 5, 27, 3)
    assert np.isfinite(found.scores).sum(axis=1).tolist() == [3, 3, 3]


def narrow_beam(network, batch, beams, longest, bonus):
    """The textbook search for the first pair, with no early stop."""
    growing, finished = [(START,)], []
    for _ in range(longest):
        longer = [(*tokens, word) for tokens in growing for word in np.flatnonzero(SPOKEN).tolist()]
        growing = [longer[n] for n in np.argsort(-joint_scores(network, batch, longer)[:, 0])[:beams]]
        finished += [(*tokens, END) for tokens in growing]
    merit = joint_scores(network, batch, finished)[:, 0] + bonus * np.array([len(tokens) for tokens in finished])
    return [finished[n] for n in np.argsort(-merit)[:beams]]


@pytest.mark.parametrize("bonus", [0.0, 4.0])
def test_a_narrow_beam_says_only_words_and_scores_as_the_scorer_does(network, bonus):
    batch = random_pairs(np.random.default_rng(0).integers(1, 5, 70), 4)
    found = beam_search(network, batch, START, SPOKEN, 3, 6, bonus)
    counts = np.count_nonzero(found.words, axis=2)
    assert counts.min() >= 1
    np.testing.assert_array_equal(SPOKEN[found.words], np.arange(6) < counts[..., None])
    sentences = [tokens_of(said) for said in found.words.reshape(-1, 6)]
    scores = joint_scores(network, batch, sentences).reshape(70, 3, 70)
    np.testing.assert_allclose(found.scores, scores[np.arange(70), :, np.arange(70)], rtol=2e-5)
    assert sentences[:3] == narrow_beam(network, batch, 3, 6, bonus)

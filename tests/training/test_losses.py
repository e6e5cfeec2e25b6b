import dataclasses

import jax
import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from viref_jax.errors import InputError
from viref_jax.features.streams import PairBatch, Stream
from viref_jax.inference.scoring import score
from viref_jax.language.vocabulary import Vocabulary
from viref_jax.models.folder import Model, save_model
from viref_jax.models.network import Architecture
from viref_jax.models.viref import build
from viref_jax.training.batches import Batch
from viref_jax.training.losses import losses
from viref_jax.training.teachers import Teachers

SHAPE = Architecture("viref_a", (3,), words=6, word_size=4, hidden=4, layers=1, prior=True)
SENTENCE = (2, 4, 5, 3)
SAMPLES = np.random.default_rng(0).normal(size=(4, 2, 3)).astype(np.float32)
# The true pair, a described rival, an undescribed one, and padding.
BATCH = Batch((SAMPLES[None],), np.array([[2, 2, 2, 0]]), np.array([[1, 1, 0, 1]], bool), np.array([SENTENCE]), None)


def model(seed):
    return Model(build(SHAPE, seed), Vocabulary(["a", "b"]), ("relation",))


def choices(network):
    """By the scorer that searches use: the two described pairs' likelihoods, and all three pairs' whole scores."""
    pairs = PairBatch((Stream(SAMPLES[:3].reshape(6, 3), np.arange(6).reshape(3, 2)),), np.full(3, 2))
    (likelihoods,), priors = score(network, pairs, [SENTENCE])
    return likelihoods[:2], likelihoods + priors


def test_the_discriminative_loss_is_the_mean_of_the_two_choices():
    network = model(0).network
    expected = -np.mean([log_softmax(scores)[0] for scores in choices(network)])
    assert jax.jit(losses)(network, BATCH, None)["discriminative"].value == pytest.approx(expected, rel=1e-4)


def test_the_student_is_drawn_to_its_teachers_mean(tmp_path):
    for seed in (1, 2):
        save_model(model(seed), tmp_path / str(seed))
    batch = Teachers([tmp_path / "1", tmp_path / "2"], model(0))(BATCH)
    divergences = []
    for own, first, second in zip(*(np.array(choices(model(seed).network), object) for seed in range(3)), strict=True):
        wanted, given = softmax(np.float64(first + second) / 6), softmax(np.float64(own) / 3)
        divergences.append(9 * (wanted * np.log(wanted / given)).sum())
    assert np.mean(divergences) > 1e-3
    assert jax.jit(losses)(model(0).network, batch, None)["taught"].value == pytest.approx(
        np.mean(divergences), rel=0.01
    )


def test_a_teacher_with_other_words_is_refused(tmp_path):
    save_model(dataclasses.replace(model(1), vocabulary=Vocabulary(["a", "c"])), tmp_path)
    with pytest.raises(InputError, match="its student's words"):
        Teachers([tmp_path], model(0))

import numpy as np
import pytest

from tests.drawn import drawn, line
from viref_jax.data.phrases import parse
from viref_jax.errors import InputError
from viref_jax.features.streams import Features
from viref_jax.features.windows import Windows, cut, overlapping_pairs
from viref_jax.inference.scorer import Scorer, pool
from viref_jax.models.folder import load_model
from viref_jax.search.description import describe

STREET = Features(
    drawn(
        line(1, 0, 12, (200, 300), (35, 0)),
        line(2, 0, 12, (270, 300), (35, 0)),
        line(3, 0, 12, (900, 600), label="car", size=(110, 55)),
        line(4, 0, 12, (720, 640), (30, 0)),
        line(5, 50, 60, (100, 100), label="car", size=(110, 55)),
    )
)


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.mark.parametrize(("main", "context"), [(1, 2), (2, 1), (3, 4), (4, 3)])
def test_a_description_names_no_looks_and_leads_back_to_its_pair(model, main, context):
    best = describe(model, STREET, main)[0]
    parsed = parse(best.text)
    assert (best.context, parsed.unseen) == (context, ())
    assert (parsed.main.noun, parsed.context.noun) == tuple("car" if id_ == 3 else "person" for id_ in (main, context))
    pairs = overlapping_pairs(STREET.trajectories, 0)
    assert pairs[
        Scorer(model, STREET)
        .score([best.text], cut(STREET.trajectories, pairs, model.sampling))
        .pair_joint()[0]
        .argmax()
    ].tolist() == [main - 1, context - 1]


def test_looks_take_the_place_of_the_plain_nouns(model):
    names = ["", "", "an orange car", "a person in a red coat", ""]
    parsed = parse(describe(model, STREET, 4, 3, names=names)[0].text)
    assert parsed.main.text == "a person in a red coat"
    assert parsed.context.text.endswith("orange car")


def test_an_object_without_neighbours_is_described_alone(model):
    assert [(one.context, one.text) for one in describe(model, STREET, 5)] == [(None, "a car standing still")]


@pytest.mark.parametrize(
    ("main", "context", "message"), [(9, None, "no track 9"), (1, 1, "its own context"), (1, 5, "never in view")]
)
def test_bad_ids_are_refused(model, main, context, message):
    with pytest.raises(InputError, match=message):
        describe(model, STREET, main, context)


def test_more_windows_of_the_same_do_not_raise_a_pairs_score():
    windows = Windows(np.array([0, 1, 1, 1, 2, 2]), *[None] * 5)
    pooled = pool(np.log([[0.2, 0.2, 0.2, 0.2, 0.1, 0.5]]), windows)
    np.testing.assert_allclose(np.exp(pooled), [[0.2, 0.2, 0.3]], rtol=1e-6)


def test_the_papers_score_is_the_whole_one_less_the_prior(model):
    pairs, texts = overlapping_pairs(STREET.trajectories, 0), ["a person following a person"]
    scorer = Scorer(model, STREET)
    priors = scorer.encode(scorer.windows(pairs)).log_priors
    assert priors.min() < -1
    expected = scorer.score(texts, scorer.windows(pairs)).pair_joint() - priors[None]
    np.testing.assert_allclose(scorer.score(texts, scorer.windows(pairs)).pair_likelihoods(), expected, atol=1e-4)


@pytest.mark.parametrize("label", ["person", "animal"])
def test_one_who_rests_by_a_car_is_neither_parked_nor_sitting(model, label):
    scene = drawn(line(1, 0, 12, (830, 610), label=label), line(2, 0, 12, (900, 600), label="car", size=(110, 55)))
    for said in describe(model, Features(scene), 1, 2, top=30):
        own = parse(said.text).said_of_each()[0]
        assert label in own and not {"parked", "sitting", "view"}.intersection(own)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from viref_jax.inference.screening import screen


def screened(rough, exact, top, cutoff=-np.inf):
    asked = []
    scores = screen(rough, lambda which: asked.extend(which) or exact[which], top, cutoff)
    assert len(asked) == len(set(asked))
    return scores, asked


@given(st.integers(0, 1000), st.integers(0, 300), st.integers(1, 40), st.sampled_from([0.05, 1, 10]))
def test_the_top_has_the_exact_order_and_scores(seed, count, top, spread):
    random = np.random.default_rng(seed)
    exact = random.normal(0, spread, count).astype(np.float32)
    scores, _ = screened(exact + random.normal(0, 0.008, count).astype(np.float32), exact, top)
    best = np.argsort(-exact)[:top]
    np.testing.assert_array_equal(np.argsort(-scores)[:top], best)
    np.testing.assert_array_equal(scores[best], exact[best])


@pytest.mark.parametrize(("error", "most"), [(0.008, 20), (0.5, 1000)])
def test_the_margin_follows_the_error_that_is_seen(error, most):
    random = np.random.default_rng(0)
    exact = random.normal(size=1000).astype(np.float32)
    scores, asked = screened(exact + random.normal(0, error, 1000).astype(np.float32), exact, 10)
    assert np.argsort(-scores)[:10].tolist() == np.argsort(-exact)[:10].tolist() and len(asked) <= most


def test_nothing_far_below_the_cutoff_is_scored_again():
    exact = np.array([-3, -1.01, -0.5, -np.inf], np.float32)
    assert screened(exact, exact, 3, cutoff=-1)[1] == [1, 2]

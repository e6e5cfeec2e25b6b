from collections import Counter

import numpy as np
import pytest

from viref_jax.training.plan import Plan

RANDOM = np.random.default_rng(0)
LENGTHS, TOKENS = RANDOM.integers(1, 43, 3001), RANDOM.binomial(60, 0.2, 3001) + 2


def plan(packed):
    return Plan(LENGTHS, TOKENS[None], np.ones(len(LENGTHS)), 10, packed, seed=0)


@pytest.mark.parametrize("packed", [False, True])
def test_every_epoch_holds_every_example_once_in_an_order_of_its_own(packed):
    planned = plan(packed)
    first, second = (np.array([planned.examples(epoch * 301 + step) for step in range(301)]) for epoch in (0, 1))
    assert Counter(first.ravel().tolist()) == Counter(second.ravel().tolist()) == Counter([*range(3001), *[-1] * 9])
    assert len({frozenset(batch) for batch in (*first.tolist(), *second.tolist())}) > 595


def test_packed_batches_need_few_shapes_and_little_padding():
    planned, shapes = plan(packed=True), []
    for examples in map(planned.examples, range(3 * 301)):
        real = examples[examples >= 0]
        shapes.append((planned.span(LENGTHS[real].max()), planned.slots(examples[None])))
        assert shapes[-1][0] >= LENGTHS[real].max() and shapes[-1][1] >= (TOKENS[real] - 1).sum()
    assert len(set(shapes)) == 8
    assert np.prod(shapes, axis=1).sum() < 1.16 * 3 * (LENGTHS * (TOKENS - 1)).sum()


def test_a_long_rival_pads_only_the_batches_that_hold_it():
    assert [plan(packed=False).span(length) for length in (42, 43, 60, 500)] == [42, 48, 64, 512]

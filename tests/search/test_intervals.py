"""Against sets of whole seconds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from viref_jax.search import intervals

KEYED = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 20), st.integers(0, 6)), max_size=12)


def columns(rows):
    table = np.array(rows, np.int64).reshape(-1, 3)
    return table[:, :1], np.c_[table[:, 1], table[:, 1] + table[:, 2]].astype(float)


def halves(span):
    """The half seconds that lie strictly inside."""
    return set(np.arange(span[0] + 0.5, span[1]).tolist())


@given(KEYED, KEYED)
def test_a_join_finds_each_overlap_once(ours, theirs):
    found = list(zip(*intervals.overlapping(*columns(ours), *columns(theirs)), strict=True))
    assert found == [
        (i, j)
        for i, (key, start, length) in enumerate(ours)
        for j, (other, begin, span) in enumerate(theirs)
        if key == other and start <= begin + span and begin <= start + length
    ]


@given(KEYED)
def test_a_difference_keeps_what_no_cut_covers(cuts):
    spans, (owners, cut_spans) = np.array([[2.0, 18], [0, 9], [5, 30]]), columns(cuts)
    rows, pieces = intervals.subtract(spans, owners[:, 0], cut_spans)
    for row, span in enumerate(spans):
        left = halves(span).difference(*map(halves, cut_spans[owners[:, 0] == row]))
        assert set().union(*map(halves, pieces[rows == row])) == left


def test_a_join_of_many_intervals_on_one_key_is_the_same():
    starts = np.random.default_rng(0).integers(0, 60, (2, 40))
    ours, theirs = (columns([(0, start, start % 5) for start in some]) for some in starts)
    overlaps = (ours[1][:, :1] <= theirs[1][None, :, 1]) & (theirs[1][None, :, 0] <= ours[1][:, 1:])
    np.testing.assert_equal(intervals.overlapping(*ours, *theirs), np.nonzero(overlaps))


@pytest.mark.parametrize("key", [0, 2_000_000_000])
def test_the_gap_that_ends_a_run_does_not_depend_on_the_key(key):
    spans = np.array([[0, 1.1], [2.1, 3.2], [4.201, 5]])
    assert intervals.runs(np.full((3, 1), key), spans, gap=1.0).tolist() == [0, 0, 1]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=12), st.integers(1, 5))
def test_of_equal_scores_the_first_is_chosen(rows, top):
    numbers, scores = np.array(rows, np.int64).reshape(-1, 2).T
    ranked = sorted(range(len(rows)), key=lambda row: -scores[row])
    assert intervals.highest(scores * 1.0, top).tolist() == ranked[:top]
    best = [next(row for row in ranked if numbers[row] == number) for number in np.unique(numbers)]
    assert intervals.best_of_each(numbers, scores * 1.0).tolist() == best


def test_rows_with_large_numbers_stay_apart():
    keys = np.array([[9_000_000, 1, 8_000_000], [9_000_000, 1, 8_000_001], [9_000_000, 1, 8_000_000], [-1, -1, -1]])
    a, b, c, d = intervals.number_rows(keys)
    assert a == c and len({a, b, d}) == 3


def test_too_large_a_join_is_refused_before_it_is_made():
    keys, spans = np.zeros((100_000, 1), np.int64), np.tile([0.0, 1.0], (100_000, 1))
    with pytest.raises(intervals.TooManyCombinations, match="narrow the search"):
        intervals.overlapping(keys, spans, keys, spans)

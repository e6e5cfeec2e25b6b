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
    found = sorted(zip(*intervals.overlapping(*columns(ours), *columns(theirs)), strict=True))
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


def test_rows_with_large_numbers_stay_apart():
    keys = np.array([[9_000_000, 1, 8_000_000], [9_000_000, 1, 8_000_001], [9_000_000, 1, 8_000_000], [-1, -1, -1]])
    a, b, c, d = intervals.number_rows(keys)
    assert a == c and len({a, b, d}) == 3


def test_too_large_a_join_is_refused_before_it_is_made():
    keys, spans = np.zeros((100_000, 1), np.int64), np.tile([0.0, 1.0], (100_000, 1))
    with pytest.raises(intervals.TooManyCombinations, match="narrow the search"):
        intervals.overlapping(keys, spans, keys, spans)

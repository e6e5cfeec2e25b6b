from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from viref_jax.runtime.padding import best_sizes, bucket


def room(lengths, sizes):
    return sum(min(size for size in sizes if size >= length) for length in lengths)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(1, 12), min_size=1, max_size=30), st.integers(1, 4))
def test_no_other_sizes_need_less_padding(lengths, count):
    sizes = best_sizes(np.array(lengths), count).tolist()
    assert len(sizes) <= count
    others = [(*smaller, max(lengths)) for smaller in combinations(range(1, 13), count - 1)]
    assert room(lengths, sizes) == min(room(lengths, each) for each in others)


def test_buckets_are_powers_of_two_and_their_halfway_points():
    assert [bucket(size) for size in (1, 4, 5, 7, 9, 13, 24, 25, 140)] == [4, 4, 6, 8, 12, 16, 24, 32, 192]

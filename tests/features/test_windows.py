from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.drawn import drawn, line
from viref_jax.features.windows import Sampling, cut, overlapping_pairs

WINDOW = Sampling("window", seconds=8, samples=5, stretch=30)
BOTH_WAYS = np.array([[0, 1], [1, 0]])
spans = st.lists(st.tuples(st.integers(0, 90), st.integers(0, 70)), max_size=7)


def scattered(spans):
    return drawn(
        *(line(n, start, start + length, (90 * n, 300), (n % 3, 0)) for n, (start, length) in enumerate(spans))
    )


@given(spans)
def test_the_sweep_finds_the_pairs_that_comparing_all_finds(spans):
    expected = [
        [a, b]
        for a, b in permutations(range(len(spans)), 2)
        if spans[a][0] <= sum(spans[b]) and spans[b][0] <= sum(spans[a])
    ]
    assert overlapping_pairs(scattered(spans), 0).tolist() == expected


@given(spans.filter(lambda spans: len(spans) > 1))
def test_every_pair_has_bounded_windows_that_do_not_depend_on_other_pairs(spans):
    trajectories, pairs = scattered(spans), np.array(list(permutations(range(len(spans)), 2)))
    windows = cut(trajectories, pairs, WINDOW)
    assert windows.pair[windows.firsts()].tolist() == list(range(len(pairs)))
    assert (windows.end - windows.start).max() <= 8 + 1e-9
    np.testing.assert_array_equal(windows.start[windows.pair == 1], cut(trajectories, pairs[1:2], WINDOW).start)


def test_the_papers_rule_samples_every_int_fps_frames_from_first_entry_to_last_exit():
    fps = 23.97
    trajectories = drawn(
        line(1, 50 / fps, 100 / fps, (0, 0), fps=fps), line(2, 10 / fps, 69 / fps, (0, 0), fps=fps), fps=fps
    )
    windows = cut(trajectories, BOTH_WAYS, Sampling("span"))
    np.testing.assert_allclose(windows.times(4) * fps, [[23, 46, 69, 92]] * 2)
    assert cut(trajectories, BOTH_WAYS, Sampling("authors")).samples.tolist() == [2, 4]


def test_a_pair_too_short_to_hold_a_sampled_frame_still_gets_one_sample():
    trajectories = drawn(line(1, 1.2, 1.4, (0, 0)), line(2, 1.3, 1.5, (9, 9)))
    assert cut(trajectories, BOTH_WAYS, Sampling("span")).samples.tolist() == [1, 1]


def test_a_window_lies_around_the_moment_of_passing():
    trajectories = drawn(line(1, 0, 28, (100, 300), (30, 0)), line(2, 0, 28, (610, 340), label="car", size=(80, 40)))
    windows = cut(trajectories, BOTH_WAYS, WINDOW)
    assert (windows.start + windows.end) / 2 == pytest.approx([17, 17], abs=0.6)


def test_an_hour_at_rest_is_one_window():
    trajectories = drawn(line(1, 0, 3600, (100, 300)), line(2, 0, 3600, (150, 300)))
    assert len(cut(trajectories, BOTH_WAYS, WINDOW).pair) == 2

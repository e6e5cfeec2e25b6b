import csv
import json
from collections import defaultdict
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from viref_jax.evaluation.comprehension import Ranked, interval, summarise, true_ranks

NAN, INF = np.nan, np.inf


def measures(*values, within=1e-12):
    return pytest.approx(dict(zip(("map", "rank1", "rank2", "rank3"), values, strict=True)), abs=within)


@pytest.mark.parametrize(
    ("scores", "truth", "rank"),
    [
        ([-1, -3, -2], 0, 1),
        ([-1, -3, -2], 1, 3),
        ([-1, -1, -2], 0, 2),
        ([-1, -1, -2], 1, 2),
        ([-INF, -INF, -INF], 0, 3),
        ([NAN, -1, -2], 0, 3),
        ([NAN, -1, -2], 1, 2),
        ([-3, -2, -1], -1, INF),
        ([], -1, INF),
    ],
)
def test_ties_nans_and_misses_count_against_the_true_pair(scores, truth, rank):
    assert true_ranks(np.array([scores], float), np.array([truth])).tolist() == [rank]


@given(st.lists(st.tuples(st.lists(st.integers(0, 3), min_size=5, max_size=5), st.integers(-1, 4)), min_size=1))
def test_ranks_are_places_in_a_sorted_list(rows):
    expected = [
        INF if truth < 0 else sorted(range(5), key=lambda n: (-scores[n], n == truth)).index(truth) + 1
        for scores, truth in rows
    ]
    scores, truth = zip(*rows, strict=True)
    assert true_ranks(np.array(scores, float), np.array(truth)).tolist() == expected


def test_summary_worked_by_hand():
    summary = summarise([Ranked(np.array([1.0]), 2), Ranked(np.array([2, 4, INF]), 4)])
    assert json.loads(json.dumps(summary)) == {
        "per_video": measures(5 / 8, 1 / 2, 2 / 3, 2 / 3),
        "per_query": measures(7 / 16, 1 / 4, 1 / 2, 1 / 2),
        # A random order expects an AP of 3/4 among two candidates and 25/48 among four.
        "chance": {
            "per_video": measures((3 / 4 + 25 / 72) / 2, 1 / 3, 2 / 3, 3 / 4),
            "per_query": measures((3 / 4 + 25 / 24) / 4, 1 / 4, 1 / 2, 5 / 8),
        },
    }


@pytest.mark.parametrize("candidates", [1, 2, 5])
def test_chance_is_the_mean_over_all_orders(candidates):
    orders = np.array(list(permutations(range(candidates))), float)
    summary = summarise([Ranked(true_ranks(orders, np.zeros(len(orders), int)), candidates)])
    assert summary["chance"]["per_query"] == pytest.approx(summary["per_query"])


def test_a_video_without_candidates_scores_nothing():
    summary = summarise([Ranked(np.array([INF]), 0)])
    assert summary["per_video"] == summary["chance"]["per_video"] == measures(0, 0, 0, 0)


@pytest.mark.parametrize("videos", [[], [Ranked(np.zeros(0), 2)]])
def test_nothing_to_summarise_is_refused(videos):
    with pytest.raises(ValueError, match="at least one"):
        summarise(videos)


def test_chance_on_the_benchmark(benchmark_root):
    pairs = defaultdict(list)
    with (benchmark_root / "dataset_split/test_refexp.csv").open(encoding="utf-8") as file:
        for video, main, context, *_ in csv.reader(file):
            pairs[video].append((main, context))
    chance = summarise([Ranked(np.ones(len(named)), len(set(named))) for named in pairs.values()])["chance"]
    assert chance["per_video"] == measures(0.402, 0.212, 0.424, 0.502, within=5e-4)
    assert (chance["per_query"]["map"], chance["per_query"]["rank1"]) == pytest.approx((0.153, 0.054), abs=5e-4)


def test_interval_is_repeatable_and_close_to_the_normal_one():
    values = np.random.default_rng(1).uniform(size=200)
    reach = 1.96 * values.std() / np.sqrt(len(values))
    assert interval(values) == interval(values)
    assert interval(values) == pytest.approx((values.mean() - reach, values.mean() + reach), abs=0.1 * reach)

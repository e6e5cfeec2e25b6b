import csv

import pytest
from etils import epath

from tests.drawn import drawn, line
from viref_jax.data.examples import resolve
from viref_jax.data.expressions import Expression
from viref_jax.evaluation.driver import evaluate
from viref_jax.evaluation.protocols import choose_protocols
from viref_jax.evaluation.report import report
from viref_jax.features.streams import Features
from viref_jax.models.folder import load_model

PATHS = drawn(
    line(1, 0, 9, (200, 300), (35, 0)), line(2, 0, 9, (270, 300), (35, 0)), line(3, 12, 15, (50, 50), (35, 0))
)
ROWS = [(1, 2, "a man following a man"), (2, 1, "=a man followed by a man"), (1, 3, "a man far from a man")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    scores = epath.Path(tmp_path_factory.mktemp("run")) / "scores.csv"
    examples = resolve([Expression("drawn", *row, "") for row in ROWS], PATHS)
    protocols = choose_protocols(-1, round_trip=True)
    results = evaluate(load_model(), ["drawn"], lambda _: (Features(PATHS), examples), protocols, scores)
    return results, list(csv.DictReader(scores.read_text().splitlines()))


def test_a_true_pair_that_never_overlaps_is_a_miss_among_all_pairs(run):
    assert run[0]["all_pairs"]["per_query"] == pytest.approx(dict.fromkeys(["map", "rank1", "rank2", "rank3"], 2 / 3))


def test_the_written_scores_give_the_reported_map(run):
    results, rows = run
    reciprocals = []
    for number, (main, context, _) in enumerate(ROWS):
        ranked = sorted(rows[3 * number : 3 * number + 3], key=lambda row: -float(row["score"]))
        reciprocals.append(1 / ([(row["main"], row["context"]) for row in ranked].index((str(main), str(context))) + 1))
    assert results["comprehension"]["per_query"]["map"] == pytest.approx(sum(reciprocals) / 3)


def test_the_round_trip_tells_leader_from_follower(run):
    assert run[0]["round_trip"]["expressions"] == 3
    assert run[0]["round_trip"]["per_query"]["rank1"] >= 2 / 3


def test_a_formula_stays_text_in_the_scores_file(run):
    assert run[1][3]["expression"] == "'=a man followed by a man"


def test_the_report_says_when_meteor_is_unavailable(run):
    assert "METEOR unavailable" in report(run[0] | {"generation": run[0]["generation"] | {"meteor": None}})

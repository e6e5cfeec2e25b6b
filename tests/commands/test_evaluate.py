"""`viref evaluate`, with an untrained model on sample scenes."""

import csv
import json
from collections import defaultdict

import numpy as np
import pytest

from viref_jax.features.geometry import BOX_WIDTHS
from viref_jax.features.windows import Sampling
from viref_jax.language.vocabulary import Vocabulary
from viref_jax.main import main
from viref_jax.models import backend
from viref_jax.models.folder import Model, Wording, save_model
from viref_jax.models.network import Architecture
from viref_jax.models.viref import build
from viref_jax.sample.dataset import write_dataset

EXPRESSIONS = "dataset_split/test_refexp.csv"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("evaluate")
    write_dataset(root, train=1, test=2)
    words = Vocabulary(["a", "person", "car", "walking", "behind", "parked"])
    shape = Architecture("viref_a", tuple(BOX_WIDTHS.values()), len(words), word_size=4, hidden=8, layers=1)
    model = Model(build(shape), words, tuple(BOX_WIDTHS), Sampling("window", samples=2), Wording(beams=1, longest=4))
    save_model(model, root / "model")
    return root


@pytest.fixture
def evaluate(root, capsys):
    """Returns the exit status, standard output and standard error."""

    def run(*options, expressions=root / EXPRESSIONS):
        status = main(
            [str(word) for word in ("evaluate", "--model", root / "model", "--expressions", expressions, *options)]
        )
        return status, *capsys.readouterr()

    return run


def test_the_measures_follow_from_the_written_scores(root, evaluate, tmp_path):
    status, output, _ = evaluate("--tracks", root, "--json", "--scores", tmp_path / "scores.csv")
    assert status == 0
    results, scores = json.loads(output), defaultdict(dict)
    header, *rows = csv.reader((tmp_path / "scores.csv").read_text().splitlines())
    assert header == ["video", "expression", "main", "context", "score"]
    for video, text, main_id, context_id, score in rows:
        scores[video, text][main_id, context_id] = float(score)
    assert {len(candidates) for candidates in scores.values()} == {12}

    ranks = np.array(
        [
            sum(score >= scores[video, text][main_id, context_id] for score in scores[video, text].values())
            for video, main_id, context_id, text in csv.reader((root / EXPRESSIONS).read_text().splitlines())
        ]
    )
    expected = {"map": np.mean(1 / ranks), **{f"rank{k}": np.mean(ranks <= k) for k in (1, 2, 3)}}
    assert results["comprehension"]["per_query"] == pytest.approx(expected)
    assert results["comprehension"].keys() == {"per_video", "per_query", "chance"}
    assert results["generation"].keys() == {"bleu4", "meteor", "sacrebleu", "distinct_words"}


def test_bfloat16_reaches_the_scorer(root, evaluate, monkeypatch):
    asked, convert = set(), backend.for_inference
    monkeypatch.setattr(backend, "for_inference", lambda *given: asked.add(given[2]) or convert(*given))
    assert evaluate("--tracks", root, "--precision", "bfloat16")[0] == 0 and asked == {"bfloat16"}


def test_a_prepared_store_gives_what_its_tracks_give(root, evaluate, tmp_path):
    settings = [f"--config.data.root={root}", "--config.data.validation=none"]
    assert main(["prepare", "--config", "boxes", "--workdir", str(tmp_path), *settings]) == 0
    stored, read = evaluate("--features", tmp_path / "features", "--json"), evaluate("--tracks", root, "--json")
    assert json.loads(stored[1]) == json.loads(read[1])


def test_the_table_names_videos_without_tracks(root, evaluate, tmp_path):
    (tmp_path / "more.csv").write_text((root / EXPRESSIONS).read_text() + "elsewhere,1,2,a car behind a car\n")
    status, output, _ = evaluate("--tracks", root, expressions=tmp_path / "more.csv")
    assert status == 0
    assert "72 expressions in 2 videos" in output
    assert "1 more were left out, as these videos have no tracks: elsewhere" in output


@pytest.mark.parametrize(
    ("options", "row", "message"),
    [
        ("", "sample_test_000,1,2", "either --tracks or --features"),
        ("--tracks ROOT --features ROOT", "sample_test_000,1,2", "either --tracks or --features"),
        ("--features ROOT", "sample_test_000,1,2", "no store folder"),
        ("--tracks ROOT --scores ROOT/absent/scores.csv", "sample_test_000,1,2", "there is no folder"),
        ("--tracks ROOT", "elsewhere,1,2", "such as elsewhere"),
        ("--tracks ROOT", "sample_test_000,1,99", "rows.csv:1"),
    ],
)
def test_faults_are_told_on_standard_error(root, evaluate, tmp_path, options, row, message):
    (tmp_path / "rows.csv").write_text(f"{row},a car behind a car\n")
    words = [word.replace("ROOT", str(root)) for word in options.split()]
    status, output, errors = evaluate(*words, "--json", expressions=tmp_path / "rows.csv")
    assert (status, output) == (1, "")
    assert message in errors

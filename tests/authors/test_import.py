"""`viref import`, then `viref evaluate` against what the authors' code computes."""

import csv
import dataclasses
import json
import shutil
import sys

import pytest

from viref_jax.main import main
from viref_jax.models.folder import Wording, load_model, save_model

THEIR_FOLDERS = {"viref": "viref", "viref_a": "viref_wo_a", "viref_e": "viref_wo_e"}


def viref(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def imported(authors_root, tmp_path_factory):
    out = tmp_path_factory.mktemp("imported")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "torch", None)  # as in a plain install
        assert viref("import", authors_root, "--out", out) == 0
    return out


@pytest.fixture
def one_model(authors_root, tmp_path):
    """Their folder with VIREF-a's weights and no features."""
    for name in ("data", "viref_wo_a"):
        shutil.copytree(authors_root / name, tmp_path / "authors" / name)
    return tmp_path / "authors"


def evaluate(authors_root, features, model, *options):
    expressions = authors_root / "dataset_split/test_refexp.csv"
    return viref("evaluate", "--expressions", expressions, "--features", features, "--model", model, *options)


def read_scores(path, column, **having):
    with path.open() as file:
        rows = [row for row in csv.DictReader(file) if having.items() <= row.items()]
    return {(row["video"], row["expression"], row["main"], row["context"]): float(row[column]) for row in rows}


@pytest.mark.parametrize("kind", THEIR_FOLDERS)
def test_scores_are_those_of_the_authors_code(authors_root, imported, tmp_path, kind):
    assert evaluate(authors_root, imported / "features", imported / kind, "--scores", tmp_path / "scores.csv") == 0
    expected = read_scores(authors_root / "expected_scores.csv", "log_prob_without_end", model=THEIR_FOLDERS[kind])
    assert len(expected) == 40
    assert read_scores(tmp_path / "scores.csv", "score") == pytest.approx(expected, abs=1e-3)


def test_a_model_refuses_features_of_another_backbone(authors_root, imported, tmp_path, capsys):
    store = shutil.copytree(imported / "features", tmp_path / "features")
    for manifest in store.rglob("*.json"):
        manifest.write_text(manifest.read_text().replace("authors' Keras VGG16", "vgg16 0123"))
    assert evaluate(authors_root, store, imported / "viref") == 1
    assert "features of authors' Keras VGG16, but was given those of vgg16 0123" in capsys.readouterr().err


@pytest.mark.parametrize("kind", THEIR_FOLDERS)
def test_the_papers_configs_read_imported_features(authors_root, imported, kind):
    from viref_jax.training.config import load_config
    from viref_jax.training.dataset import Data
    from viref_jax.training.setup import set_up

    settings = {
        "data.root": str(authors_root),
        "data.train": "dataset_split/test_refexp.csv",
        "data.validation": "none",
        "features.store": str(imported / "features"),
        "model.hidden": "8",
        "model.layers": "3",
    }
    config = load_config(kind, settings)
    ours, theirs = set_up(config, Data(config, imported / "unused").prepare()).model, load_model(imported / kind)
    assert ours.network.architecture == dataclasses.replace(theirs.network.architecture, first_pass_softmax=True)
    assert (ours.streams, ours.backbones) == (theirs.streams, theirs.backbones)
    assert (ours.network.word_vectors[...] == theirs.network.word_vectors[...]).all()


def test_only_what_the_folder_has_is_imported(one_model, tmp_path):
    assert viref("import", one_model, "--out", tmp_path / "out") == 0
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["viref_a"]
    shape = json.loads((tmp_path / "out/viref_a/model.json").read_text())["architecture"]
    assert (shape["hidden"], shape["layers"], shape["widths"]) == (8, 3, [4096] * 5)


def test_a_trained_model_is_not_overwritten(one_model, imported, tmp_path, capsys):
    trained = dataclasses.replace(load_model(imported / "viref_a"), wording=Wording())
    save_model(trained, tmp_path / "out/viref_a")
    assert viref("import", one_model, "--out", tmp_path / "out") == 1
    assert "would be lost" in capsys.readouterr().err
    assert load_model(tmp_path / "out/viref_a").identity == trained.identity


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda root: (root / "data/glove.6B.50d.txt").unlink(), "nlp.stanford.edu/data/glove.6B.zip"),
        (lambda root: (root / "data/dict.txt").write_text("a\nman\n"), "have shape (1024,), not (6,)"),
        (lambda root: (root / "viref_wo_a").rename(root / "viref"), "not the authors' viref checkpoint"),
        (lambda root: shutil.rmtree(root / "viref_wo_a"), "neither features/ nor"),
    ],
)
def test_faults_are_named_and_nothing_is_written(one_model, tmp_path, capsys, spoil, message):
    spoil(one_model)
    assert viref("import", one_model, "--out", tmp_path / "out") == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()

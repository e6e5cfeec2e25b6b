import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.models.tiny import tiny_network
from viref_jax.errors import InputError
from viref_jax.features import ground_streams
from viref_jax.features.windows import Sampling
from viref_jax.language.vocabulary import Vocabulary
from viref_jax.models.folder import MANIFEST, Model, Wording, load_model, named_weights, save_model

RELEASED = Path(__file__).parents[1] / "released/job/workdir"


@pytest.fixture(scope="module")
def model():
    return Model(
        tiny_network("viref_e", words=6, prior=True),
        Vocabulary(["car", "naïve"]),
        ("main_box", "context_box", "relation"),
        Sampling("window", samples=5),
        Wording(beams=2, score_end=False),
        {"crop": "vgg16:abc"},
    )


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    save_model(model, folder)
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "my model")


def edit(folder, change):
    manifest = json.loads((folder / MANIFEST).read_text())
    change(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest))


def test_a_moved_folder_loads_whole_from_a_relative_path(model, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    loaded = load_model(folder.name)
    assert loaded.vocabulary.words == model.vocabulary.words
    assert dataclasses.replace(loaded, network=model.network, vocabulary=model.vocabulary, folder=None) == model
    assert loaded.identity == model.identity
    weights = named_weights(loaded.network)
    assert weights.keys() == named_weights(model.network).keys()
    for name, variable in named_weights(model.network).items():
        assert type(weights[name]) is type(variable)
        np.testing.assert_array_equal(weights[name][...], variable[...])


def test_saving_again_replaces_the_model(model, folder):
    other = dataclasses.replace(model, network=tiny_network(words=6))
    save_model(other, folder)
    assert load_model(folder).identity == other.identity != model.identity
    assert len(list(folder.glob("weights-*"))) == 1


def test_a_newer_version_is_refused(folder):
    edit(folder, lambda manifest: manifest.update(version=99))
    with pytest.raises(InputError, match=r"version 99.*upgrade"):
        load_model(folder)


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="no model folder"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest.pop("sampling"),
        lambda manifest: manifest["architecture"].update(hidden=9),
        lambda manifest: manifest["architecture"].update(layers=3),
        lambda manifest: manifest["architecture"].update(prior=False),
        lambda manifest: manifest["words"].pop(),
        lambda manifest: manifest["streams"].pop(),
    ],
)
def test_a_manifest_at_odds_with_the_weights_is_reported(folder, change):
    edit(folder, change)
    with pytest.raises(InputError, match="my model: this model is damaged"):
        load_model(folder)


@pytest.mark.parametrize("damage", ["flipped", "cut", "gone"])
def test_damaged_weights_are_reported(folder, damage):
    for path in folder.glob("weights-*/**/d/*"):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 0xFF
        path.unlink()
        if damage != "gone":
            path.write_bytes(content if damage == "flipped" else content[: len(content) // 2])
    with pytest.raises(InputError, match="my model: this model is damaged"):
        load_model(folder)


def test_a_released_model_keeps_its_identity():
    checkpoint = json.loads((RELEASED / "checkpoints/step-4-4/checkpoint.json").read_text())
    assert load_model(RELEASED).identity == checkpoint["progress"]["model"]


@pytest.mark.parametrize("section", ["sampling", "wording"])
def test_a_new_setting_changes_the_identity_only_away_from_its_default(model, section):
    old = getattr(model, section)
    grown = dataclasses.make_dataclass("Grown", [("added", int, 3)], bases=(type(old),), frozen=True)
    default, other = (dataclasses.replace(model, **{section: grown(**vars(old), added=value)}) for value in (3, 4))
    assert default.identity == model.identity != other.identity


def test_a_model_of_other_ground_streams_opens_with_a_warning(model, folder, caplog):
    for version, warned in ((ground_streams.VERSION, False), (ground_streams.VERSION + 1, True)):
        save_model(dataclasses.replace(model, ground_version=version), folder)
        assert load_model(folder).ground_version == version
        assert ("train it again" in caplog.text) == warned

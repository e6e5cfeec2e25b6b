"""Release 0.1.0 wrote tests/released/store/store from the files beside it, with `write_narrow_vgg16(width=8)`."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.backbones.backbone_files import write_narrow_vgg16
from viref_jax.backbones.layers import LayerFile
from viref_jax.errors import InputError
from viref_jax.features import prepare, shards
from viref_jax.features.store import Store
from viref_jax.tracks import cleaning, trajectories
from viref_jax.tracks.source import Source, find_recordings


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "released/store", tmp_path, dirs_exist_ok=True)
    write_narrow_vgg16(tmp_path / "vgg16.safetensors", width=8)
    return tmp_path


def recordings(folder, video=True):
    given = {"video": folder / "frames"} if video else {"size": (64, 48)}
    return find_recordings(Source(folder / "gate.csv", fps=2, **given))


def run_prepare(folder, store="store", video=True):
    weights = str(folder / "vgg16.safetensors")
    prepare.prepare_store(folder / store, recordings(folder, video), ["crop", "blank"], vgg16=weights)
    return Store(folder / store)


def crops(store):
    return np.array([store.series("gate", "crop", track).values for track in (0, 1)])


def change_how_trajectories_are_computed(monkeypatch):
    resample = trajectories._resample
    monkeypatch.setattr(trajectories, "_resample", lambda *given: resample(*given) + 1)
    monkeypatch.setattr(shards, "TRAJECTORIES_VERSION", trajectories.VERSION + 1)


def test_it_holds_what_this_release_computes(folder):
    """If the trajectories differ, raise `trajectories.VERSION`."""
    released, new = Store(folder / "store"), run_prepare(folder, "new")
    np.testing.assert_allclose(crops(released), crops(new), atol=1e-4)
    np.testing.assert_equal(*(dataclasses.asdict(store.trajectories(["gate"])) for store in (released, new)))


def test_prepare_leaves_it_unchanged(folder):
    before = {path: path.read_bytes() for path in folder.glob("store/videos/*")}
    run_prepare(folder)
    assert {path: path.read_bytes() for path in folder.glob("store/videos/*")} == before


@pytest.mark.parametrize("video", [True, False])
def test_new_trajectory_code_redoes_them_and_keeps_the_pixel_features(folder, monkeypatch, video):
    old = Store(folder / "store")
    before, features = old.trajectories(["gate"]), crops(old)
    change_how_trajectories_are_computed(monkeypatch)
    monkeypatch.delattr(LayerFile, "read")  # no network can be loaded
    assert not prepare.is_prepared(old, recordings(folder), {})
    with pytest.raises(InputError, match="run `viref prepare` again"):
        old.trajectories(["gate"])

    store = run_prepare(folder, video=video)
    assert store.trajectories(["gate"]).videos == before.videos
    np.testing.assert_array_equal(store.trajectories(["gate"]).rows, before.rows + 1)
    np.testing.assert_array_equal(crops(store), features)
    assert prepare.is_prepared(store, recordings(folder), {})
    assert store.entries["gate"].shard != old.entries["gate"].shard  # or a kill could leave wrong offsets


def test_times_that_only_the_video_knows_are_not_guessed(folder, monkeypatch):
    variable_rate = dataclasses.replace(Store(folder / "store").entries["gate"], spans=[[0, 4], [0, 4]])
    shards.write_entry(folder / "store/videos", variable_rate)
    change_how_trajectories_are_computed(monkeypatch)
    with pytest.raises(InputError, match="frame rate varies"):
        run_prepare(folder, video=False)


def change_how_tracks_are_read(monkeypatch):
    fit = cleaning.fit_to_frame
    monkeypatch.setattr(cleaning, "fit_to_frame", lambda *given: fit(*given) * 0.5)
    monkeypatch.setattr(prepare, "READER_VERSION", prepare.READER_VERSION + 1)


@pytest.mark.parametrize("store", ["store", "new"])
def test_files_that_are_now_read_differently_are_redone(folder, monkeypatch, store):
    before = crops(run_prepare(folder, store))
    change_how_tracks_are_read(monkeypatch)
    assert not prepare.is_prepared(Store(folder / store), recordings(folder), {})
    after = crops(run_prepare(folder, store))
    assert not np.allclose(after, before)
    np.testing.assert_array_equal(after, crops(run_prepare(folder, "fresh")))


def test_but_without_the_video_no_feature_is_lost(folder, monkeypatch):
    before = crops(run_prepare(folder, video=False))
    change_how_tracks_are_read(monkeypatch)
    with pytest.raises(InputError, match="now read differently"):
        run_prepare(folder, video=False)
    np.testing.assert_array_equal(crops(Store(folder / "store")), before)


@pytest.mark.parametrize(("tags", "kept"), [({}, True), ({"x264-params": "transfer=arib-std-b67"}, False)])
def test_features_of_hdr_video_are_redone(folder, film, monkeypatch, tags, kept):
    video = film.write(folder / "gate.mp4", rate=2, **tags)
    found = find_recordings(Source(folder / "gate.csv", video, track_size=(96, 48)))
    prepare.prepare_store(folder / "new", found, ["crop"], vgg16=str(folder / "vgg16.safetensors"))
    monkeypatch.setattr(prepare, "READER_VERSION", prepare.READER_VERSION + 1)
    assert prepare.is_prepared(Store(folder / "new"), found, {}) == kept

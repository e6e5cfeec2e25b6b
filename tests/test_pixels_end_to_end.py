"""The paper's pipeline, from video files to results.json, on clips in which only motion tells the objects apart."""

import itertools
import json
import shutil
from pathlib import Path

import av
import numpy as np
import platformdirs
import pytest

from tests.backbones.backbone_files import write_narrow_vgg16
from viref_jax.features.store import Store
from viref_jax.index.model_features import read_features
from viref_jax.main import main
from viref_jax.models.folder import load_model
from viref_jax.tracks.source import Source, find_recordings

SIDE, SQUARE, FRAMES, SPEED = 128, 28, 4, 20  # in pixels, except FRAMES
WAYS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
CLIPS = {"train": 24, "test": 12}


def write_clip(root, name, rng):
    """Four equal squares, one going each way, under random ids. Returns an expression for each ordered pair."""
    ids = dict(zip(WAYS, rng.permutation(len(WAYS)).tolist(), strict=True))
    frames, rows = np.full((FRAMES, SIDE, SIDE), 60, np.uint8), ["frame,id,x,y,w,h"]
    for way, step in WAYS.items():
        middle = rng.integers(30, 71, 2)
        for frame in range(FRAMES):
            x, y = (middle + SPEED * (frame - (FRAMES - 1) / 2) * np.array(step)).astype(int)
            frames[frame, y : y + SQUARE, x : x + SQUARE] = 220
            rows.append(f"{frame},{ids[way]},{x},{y},{SQUARE},{SQUARE}")
    (root / f"{name}.csv").write_text("\n".join(rows))
    with av.open(root / f"{name}.avi", "w") as container:
        stream = container.add_stream("ffv1", rate=1)  # lossless, so that all crops are the same to the last bit
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = SIDE, SIDE, "gray"
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
        container.mux(stream.encode())
    return [f"{name},{ids[a]},{ids[b]},one going {a} past one going {b}" for a, b in itertools.permutations(WAYS, 2)]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The folder of a finished job of the paper's config, made narrow."""
    folder, rng = tmp_path_factory.mktemp("pixels"), np.random.default_rng(0)
    root = folder / "data"
    (root / "dataset_split").mkdir(parents=True)
    for split, count in CLIPS.items():
        rows = [row for number in range(count) for row in write_clip(root, f"{split}_{number}", rng)]
        (root / f"dataset_split/{split}_refexp.csv").write_text("\n".join(rows))
    settings = {
        "data.root": root,
        "data.validation": "none",
        "features.vgg16": write_narrow_vgg16(folder / "vgg16.safetensors"),
        "words.file": "",
        "words.vectors": "",
        "model.hidden": 32,
        "model.layers": 1,
        "model.word_size": 16,
        "model.dropout": 0,
        "batch.size": 16,
        "wording.longest": 8,
        "optimiser.learning_rate": 5e-3,
        "train.steps": 600,
        "train.check_every": 600,
    }
    overrides = [f"--config.{key}={value}" for key, value in settings.items()]
    assert main(["--config", "viref", "--workdir", str(folder / "run"), *overrides]) == 0
    return folder


def test_the_objects_look_alike(job):
    store = Store(job / "run/features")
    crops = np.concatenate([store.series("test_0", "crop", track).values for track in range(len(WAYS))])
    assert len(crops) == len(WAYS) * FRAMES
    assert len(np.unique(crops, axis=0)) == 1


def test_it_finds_pairs_in_unseen_clips(job):
    measures = json.loads((job / "run/results.json").read_text())["comprehension"]
    assert measures["chance"]["per_video"]["rank1"] == pytest.approx(1 / 12)
    assert measures["per_video"]["rank1"] > 0.7


def test_it_is_at_chance_once_the_features_are_shuffled(job, monkeypatch, capsys):
    tracks = list(itertools.product((f"test_{number}" for number in range(CLIPS["test"])), range(len(WAYS))))
    others = dict(zip(tracks, (tracks[n] for n in np.random.default_rng(0).permutation(len(tracks))), strict=True))
    series = Store.series

    def shuffled(store, video, table, owner):
        if table in ("crop", "mask"):
            video, owner = others[video, owner]
        return series(store, video, table, owner)

    monkeypatch.setattr(Store, "series", shuffled)
    places = {"expressions": "data/dataset_split/test_refexp.csv", "features": "run/features", "model": "run"}
    assert main(["evaluate", "--json", *(f"--{option}={job / place}" for option, place in places.items())]) == 0
    measures = json.loads(capsys.readouterr().out)["comprehension"]
    chance = measures["chance"]["per_video"]["rank1"]
    standard_error = np.sqrt(chance * (1 - chance) / CLIPS["test"])  # at most, as a clip's expressions are correlated
    assert measures["per_video"]["rank1"] < chance + 4 * standard_error


def test_the_jobs_own_features_serve_until_the_tracks_change(job, tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: tmp_path / "cache")
    model = load_model(job / "run")
    tracks, video = (Path(shutil.copy(job / "data" / name, tmp_path)) for name in ("test_0.csv", "test_0.avi"))

    def store_in_use():
        return str(read_features(model, find_recordings(Source(tracks, video))).store.directory)

    assert store_in_use() == str((job / "run/features").resolve())
    tracks.write_text(tracks.read_text().replace(f"{SQUARE},{SQUARE}", "20,20"))
    assert store_in_use().startswith(str(tmp_path / "cache"))

import dataclasses
import shutil

import numpy as np
import pytest
from etils import epath
from PIL import Image

from tests.backbones.backbone_files import (
    narrow_c3d_state,
    relative_error,
    torch_c3d,
    torch_vgg16,
    write_narrow_c3d,
    write_narrow_vgg16,
)
from viref_jax.backbones.layers import LayerFile
from viref_jax.errors import InputError
from viref_jax.features import inputs, pictures, prepare
from viref_jax.features.prepare import prepare_store
from viref_jax.features.store import CLIP_TABLES, IMAGE_TABLES, Store
from viref_jax.tracks.scene import Scene, Track
from viref_jax.tracks.source import Source, find_recordings
from viref_jax.tracks.trajectories import Trajectories

# Twice as wide as high, and as wide as a clip, so that letterboxing a frame only adds 28 black rows to each side.
FRAMES = np.random.default_rng(0).integers(1, 256, (32, 56, 112, 3), np.uint8)
# At 10 fps, by id: frames, and left, top, width, height. Track 7 has a gap at a sample, and track 9 holds none.
TRACKS = {
    3: (range(25), (14, 7, 28, 14)),
    7: ([*range(8, 19), *range(22, 32)], (56, 28, 14, 21)),
    9: (range(26, 29), (80, 10, 10, 20)),
}


def write_tracks(path, tracks=TRACKS):
    rows = [(frame + 1, id_, *box, 1, -1, -1, -1) for id_, (frames, box) in tracks.items() for frame in frames]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in sorted(rows)))


@pytest.fixture(scope="module")
def assets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("assets")
    (folder / "frames").mkdir()
    for n, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(folder / f"frames/{n:06d}.png")
    return folder


@pytest.fixture(scope="module")
def weights(assets):
    return {
        "vgg16": write_narrow_vgg16(assets / "vgg.safetensors"),
        "c3d": write_narrow_c3d(assets / "c3d.safetensors"),
    }


class Project:
    """Videos "a" and "b" with their tracks, and a store that notes which videos were written."""

    def __init__(self, folder, assets, weights, monkeypatch):
        self.folder, self.weights, self.written = folder, weights, []
        (folder / "tracks").mkdir()
        for name in "ab":
            write_tracks(folder / f"tracks/{name}.txt")
            shutil.copytree(assets / "frames", folder / "videos" / name)
        write = prepare.Writer.write
        monkeypatch.setattr(prepare.Writer, "write", lambda *given: write(*given) or self.written.append(given[1].name))

    def recordings(self, names="ab", video=True):
        source = Source(self.folder / "tracks", self.folder / "videos" if video else None, fps=10, size=(112, 56))
        return find_recordings(source, list(names))

    def prepare(self, tables=(), names="ab", video=True, **options):
        self.written.clear()
        prepare_store(self.folder / "store", self.recordings(names, video), tables, **self.weights | options)
        return "".join(self.written)

    @property
    def store(self):
        return Store(self.folder / "store")


@pytest.fixture
def project(tmp_path, assets, weights, monkeypatch):
    return Project(tmp_path, assets, weights, monkeypatch)


def test_paths_come_back_as_made(project):
    project.prepare(video=False, vgg16="nowhere")
    stored = project.store.trajectories(["b", "a"])
    made = Trajectories.join([Trajectories.of(recording.read()) for recording in project.recordings()[::-1]])
    for field in dataclasses.fields(Trajectories):
        np.testing.assert_array_equal(getattr(stored, field.name), getattr(made, field.name), strict=True)


def test_image_tables_hold_the_papers_inputs(project):
    project.prepare(IMAGE_TABLES, "a")
    fc1, store = torch_vgg16(project.weights["vgg16"]), project.store

    def check(table, owner, index, expected):
        assert store.series("a", table, owner).index.tolist() == index
        assert relative_error(store.series("a", table, owner).values, expected) < 1e-5

    def centred(picture, width, height):
        scaled = np.asarray(Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR))
        return np.pad(scaled, [((224 - side) // 2, (225 - side) // 2) for side in (height, width)] + [(0, 0)])

    crops = fc1([centred(FRAMES[frame, 28:49, 56:70], 149, 224) for frame in (10, 30)])
    mask = np.zeros((224, 224, 3), np.uint8)
    check("blank", 0, [0], fc1([mask]))
    mask[112:196, 112:140] = 255
    check("mask", 1, [1, 3], fc1([mask, mask]))
    check("crop", 1, [1, 3], crops)
    check("crop_mean", 1, [0], crops.mean(axis=0, keepdims=True))
    check("crop_mean", 2, [0], fc1([centred(FRAMES[27, 10:30, 80:90], 112, 224)]))
    check("frame", 0, [0, 1, 2, 3], fc1([centred(frame, 224, 112) for frame in FRAMES[::10]]))
    assert store.series("a", "crop", 2).values.shape == (0, 64)


def test_clip_tables_hold_the_papers_inputs_from_one_decoding(project, monkeypatch):
    read, decoded = inputs.read_frames, []
    monkeypatch.setattr(inputs, "read_frames", lambda path, numbers: decoded.extend(numbers) or read(path, numbers))
    project.prepare([*CLIP_TABLES, "crop"], "a")
    assert decoded == list(range(32))
    fc6 = torch_c3d(narrow_c3d_state())

    def check(table, owner, index, shown, clips):
        keep = np.full(FRAMES.shape, not shown)
        for frames, (x, y, width, height) in map(TRACKS.get, shown):
            keep[frames, y : y + height, x : x + width] = True
        video = np.pad(FRAMES * keep, ((0, 0), (28, 28), (0, 0), (0, 0)))
        series = project.store.series("a", table, owner)
        assert series.index.tolist() == index
        assert relative_error(series.values, fc6([video[clip] for clip in clips]).mean(axis=0)) < 1e-5

    check("clip", 0, [0], [3], [range(16), range(8, 24)])
    check("clip", 2, [0], [9], [[26, 27] + [28] * 14])
    check("pair_clip", 0, [1], [3, 7], [range(16), range(8, 24), range(16, 32)])
    check("pair_frame", 1, [2], [], [range(8, 24), range(16, 32)])


def test_only_what_changed_is_redone(project, tmp_path, monkeypatch, capsys):
    assert project.prepare(["crop"]) == "ab"
    assert "0/5" in capsys.readouterr().err
    with monkeypatch.context() as patch:
        patch.delattr(LayerFile, "read")
        assert project.prepare(["crop"]) == project.prepare() == ""
    assert capsys.readouterr() == ("", "")

    write_tracks(tmp_path / "tracks/b.txt", {3: TRACKS[3]})
    assert project.prepare(["crop"]) == "b"
    Image.fromarray(FRAMES[1]).save(tmp_path / "videos/a/000000.png")
    assert project.prepare(["crop"]) == "a"

    crops = project.store.series("a", "crop", 0).values
    assert project.prepare(["blank"]) == "ab"
    np.testing.assert_array_equal(project.store.series("a", "crop", 0).values, crops)
    assert project.prepare(["crop"], vgg16=write_narrow_vgg16(tmp_path / "other.safetensors", seed=1)) == "ab"
    assert not np.allclose(project.store.series("a", "crop", 0).values, crops)

    next(tmp_path.glob("store/videos/b-*.tfrecord")).unlink()
    assert project.prepare() == "b"
    assert len(list(tmp_path.glob("store/videos/*"))) == 4


def test_listed_pairs_add_up(project):
    assert project.prepare(["pair_frame"], "a", pairs={"a": [(9, 3)]}) == "a"
    first = project.store.series("a", "pair_frame", 0)
    assert project.prepare(["pair_frame"], "a", pairs={"a": [(3, 9), (3, 7)]}) == "a"
    both = project.store.series("a", "pair_frame", 0)
    assert (first.index.tolist(), both.index.tolist()) == ([2], [1, 2])
    np.testing.assert_array_equal(both.values[1:], first.values)
    assert project.prepare(["pair_frame"], "a", pairs={"a": [(7, 3)]}, c3d="") == ""
    with pytest.raises(InputError, match="a has no track 4"):
        project.prepare(["pair_frame"], "a", pairs={"a": [(3, 4)]})


def test_an_interrupted_run_resumes_and_clears_its_leftovers(project, tmp_path, monkeypatch):
    read = inputs.read_frames
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(inputs, "read_frames", lambda path, numbers: read(path, numbers) if path.name == "a" else 1 / 0)
        patch.setattr(type(epath.Path(tmp_path)), "unlink", lambda *_, **__: None)  # a killed job tidies nothing
        project.prepare(["crop"])
    assert list(tmp_path.glob("store/videos/.b-*.partial"))
    assert project.prepare(["crop"]) == "b"
    assert not list(tmp_path.glob("store/videos/.*"))


def test_shares_make_one_store(project):
    assert [project.prepare(["blank"], share=(n, 3)) for n in (2, 1, 0)] == ["", "b", "a"]
    assert project.store.names == ("a", "b")
    assert project.prepare(["blank"]) == ""


def test_features_outlive_their_video(project, tmp_path):
    project.prepare(["crop"], "a")
    assert project.prepare(["crop"], "a", video=False, vgg16="nowhere") == project.prepare([], "a", video=False) == ""
    assert project.prepare(["crop"], "a") == ""
    with pytest.raises(InputError, match="'mask' features need its video"):
        project.prepare(["mask"], "a", video=False)
    write_tracks(tmp_path / "tracks/a.txt", {3: TRACKS[3]})
    with pytest.raises(InputError, match="cannot be made again"):
        project.prepare([], "a", video=False)
    assert project.store.series("a", "crop", 1).index.tolist() == [1, 3]


@pytest.mark.parametrize("c3d", ["", "missing.pth"])
def test_without_c3d_weights_it_stops_at_once_and_says_where_they_are(project, tmp_path, c3d):
    with pytest.raises(InputError, match=r"download https://.*c3d_sports1m"):
        project.prepare(["crop", "clip"], c3d=c3d)
    assert not (tmp_path / "store").exists()


def scene_of(frames, boxes, fps, timestamps=None):
    track = Track(1, "person", np.array(frames), np.array(boxes, float))
    return Scene("scene", 100, 50, fps, (track,), timestamps=timestamps)


def test_samples_are_multiples_of_the_whole_frame_rate():
    samples, frames = inputs.sample_frames(scene_of([20, 87], [[0, 0, 9, 9]] * 2, 29.97))
    assert (samples.tolist(), frames.tolist()) == ([1, 2, 3], [29, 58, 87])


def test_samples_are_the_nearest_frames_where_the_rate_varies():
    timestamps = np.array([0, 0.1, 0.2, 0.9, 1.3, 1.6, 2.1, 2.2, 2.4])
    samples, frames = inputs.sample_frames(scene_of([0, 8], [[0, 0, 9, 9]] * 2, 3, timestamps))
    assert (samples.tolist(), frames.tolist()) == ([0, 1, 2], [0, 3, 6])


def test_a_box_outside_the_frame_is_absent():
    scene = scene_of([0, 1, 2], [[-5, -5, 0.2, 9], [100, 0, 120, 9], [90, 40, 120, 60]], 1)
    assert [spec.index for spec in inputs.plan(scene, {"crop": set()})] == [0, 2]


def test_the_thinnest_box_still_shows():
    box = np.array([10.2, 0, 10.3, 1000])
    assert pictures.mask(box, 2000, 1000).any(axis=(0, 2)).sum() == 1
    assert pictures.crop(np.full((1000, 2000, 3), 9, np.uint8), box).any(axis=(0, 2)).sum() == 1

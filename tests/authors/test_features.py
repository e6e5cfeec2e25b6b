import os
import pickle
import shutil

import numpy as np
import pytest

from viref_jax.authors.features import AUTHORS_BACKBONES, import_features
from viref_jax.authors.pickles import read_vector
from viref_jax.errors import InputError
from viref_jax.features.store import Store

FILES = [
    *(
        f"{folder}/my__clip__{name}"
        for folder in ("object_sampled", "object_mask")
        for name in ("23_10", "69_10", "0_9")
    ),
    *(f"scene/my__clip__{frame}" for frame in (0, 23, 46, 69, 115)),
    *(f"{folder}/my__clip__{id_}" for folder in ("object", "object_blackened") for id_ in (9, 10)),
    "pair/my__clip__9_10",
    "pair_blackened/my__clip__9_10",
    "black_frame",
]


@pytest.fixture
def folder(tmp_path):
    """The authors' layout, where each vector is filled with its file's position in FILES."""
    for n, name in enumerate(FILES):
        (tmp_path / "features" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "features" / name).write_bytes(pickle.dumps(np.full(3, n, np.float32), protocol=3))
    (tmp_path / "features/video_fps").write_text("my__clip 23.97")
    return tmp_path


def test_files_land_at_their_table_owner_and_index(folder):
    import_features(folder, folder / "store")
    store = Store(folder / "store")

    def held(table, owner):
        index, values = store.series("my__clip", table, owner)
        return {int(n): FILES[int(row[0])].replace("my__clip__", "") for n, row in zip(index, values, strict=True)}

    assert held("crop", 1) == {1: "object_sampled/23_10", 3: "object_sampled/69_10"}
    assert held("mask", 0) == {0: "object_mask/0_9"}
    assert held("frame", 0) == {0: "scene/0", 1: "scene/23", 2: "scene/46", 3: "scene/69", 5: "scene/115"}
    assert held("crop_mean", 1) == {0: "object/10"}
    assert held("clip", 0) == {0: "object_blackened/9"}
    assert held("pair_clip", 0) == {1: "pair_blackened/9_10"}
    assert held("pair_frame", 0) == {1: "pair/9_10"}
    assert held("blank", 0) == {0: "black_frame"}
    trajectories = store.trajectories(store.names)
    assert trajectories.ids == (9, 10)
    np.testing.assert_allclose(trajectories.spans, np.array([[0, 0], [23, 69]]) / 23.97)
    assert store.backbones == AUTHORS_BACKBONES


def test_features_for_viref_alone_are_enough(folder):
    for name in ("object", "object_blackened", "pair", "pair_blackened"):
        shutil.rmtree(folder / "features" / name)
    import_features(folder, folder / "store")
    assert set(Store(folder / "store").backbones) == {"crop", "mask", "frame", "blank"}


def test_real_layout(authors_root, tmp_path):
    import_features(authors_root, tmp_path)
    store, video = Store(tmp_path), "VIRAT_S_990000_00_000000_000010"
    assert store.trajectories([video]).ids == (0, 3, 12)
    index, values = store.series(video, "crop", 1)
    for sample, vector in zip(index, values, strict=True):
        original = authors_root / f"features/object_sampled/{video}__{sample * 23}_3"
        np.testing.assert_array_equal(vector, pickle.loads(original.read_bytes()))
    assert len(index) == 5


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("video_fps", b"other 30", "no line for my__clip"),
        ("video_fps", b"\nmy__clip fast", "video_fps:2: expected"),
        ("video_fps", b"my__clip 30", "is not a sampled frame at the 30.0 fps"),
        ("scene/notes.txt", b"", "notes.txt: expected a name like VIDEO__FRAME"),
        ("scene/my__clip__0", pickle.dumps(np.zeros(3), protocol=3)[:-9], "my__clip__0: not a pickled vector"),
        ("scene/my__clip__0", pickle.dumps(np.zeros(4), protocol=3), "my__clip__0: 4 values"),
        ("scene/my__clip__0", pickle.dumps(np.full(3, np.nan), protocol=3), "not finite"),
        ("scene/my__clip__0", pickle.dumps(np.array([1, 2, 3], object), protocol=3), "not a pickled vector"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named(folder, name, content, message):
    (folder / "features" / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        import_features(folder, folder / "store")


@pytest.mark.parametrize("module", [b"numpy.core", b"numpy._core"])
@pytest.mark.parametrize("dtype", ["<f4", ">f8"])
def test_pickles_of_old_and_new_numpy(tmp_path, module, dtype):
    content = pickle.dumps(np.array([1.5, -2], dtype), protocol=3)
    (tmp_path / "vector").write_bytes(content.replace(b"numpy._core", module))
    assert read_vector(tmp_path / "vector").tolist() == [1.5, -2]


def test_a_pickle_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "vector").write_bytes(pickle.dumps(Payload()))
    with pytest.raises(InputError, match=r"would call \w+\.mkdir"):
        read_vector(tmp_path / "vector")
    assert not (tmp_path / "ran").exists()

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from etils import epath
from fsspec.implementations.memory import MemoryFileSystem

from viref_jax.errors import InputError
from viref_jax.features import shards
from viref_jax.features.shards import Entry, Record, Series, Writer
from viref_jax.features.store import Store, write_root

VALUES = np.arange(24, dtype=np.float32).reshape(2, 3, 4)[:, ::-1]
VALUES[1, -1] = 0  # trailing zero bytes are easily lost in NumPy's strings


def write_store(directory, names=("a",)):
    directory, backbones = epath.Path(directory), {"crop": "net", "pair_clip": "net"}
    write_root(directory, backbones, imported=False)
    for name in names:
        entry = Entry(name, 64, 48, 10.0, [7, "x", 9], [1, 2, 0], [[0.0, 1.0]] * 3, backbones=backbones)
        records = [Record("crop", n, Series(np.array([2, 3, 5]) + n, VALUES[n])) for n in range(2)]
        Writer(directory / "videos").write(entry, records)
    return directory


@pytest.fixture
def shard(tmp_path):
    return next(write_store(tmp_path).glob("videos/*.tfrecord"))


def test_series_come_back_as_written(tmp_path):
    store = Store(write_store(tmp_path))
    for owner, index in [(1, [3, 4, 6]), (0, [2, 3, 5])]:
        series = store.series("a", "crop", owner)
        assert series.index.tolist() == index
        np.testing.assert_array_equal(series.values, VALUES[owner], strict=True)
        assert not series.values.flags.writeable
    assert store.series("a", "crop", 2).values.shape == (0, 4)
    assert store.trajectories(["a"]).ids == (7, "x", 9)


def test_tensorflow_reads_our_records(shard):
    script = """
import functools, json, sys, numpy as np
np.issubdtype = functools.partial(np.issubdtype)  # TensorFlow 2.22 sets an attribute on it, which NumPy 2.6 forbids
import tensorflow as tf
for record in tf.data.TFRecordDataset(sys.argv[1]):
    feature = tf.train.Example.FromString(record.numpy()).features.feature
    values = tf.io.decode_raw(feature["values"].bytes_list.value[0], tf.float32).numpy().tolist()
    print(json.dumps([feature["table"].bytes_list.value[0].decode(), feature["owner"].int64_list.value[0], values]))
"""
    output = subprocess.run([sys.executable, "-c", script, shard], capture_output=True, text=True, check=True).stdout
    assert list(map(json.loads, output.splitlines())) == [["crop", n, VALUES[n].ravel().tolist()] for n in range(2)]


def test_reading_leaves_tensorflow_unloaded_and_opening_leaves_tfds_unloaded(shard):
    script = """
import sys
from viref_jax.features.store import Store
store = Store(sys.argv[1])
assert "tensorflow_datasets" not in sys.modules
store.series("a", "crop", 0)
assert "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, shard.parent.parent], check=True)


def read_all(directory):
    store = Store(directory)
    return [store.series("a", "crop", owner) for owner in range(2)]


def test_every_flipped_byte_is_reported_by_file_name(shard, tmp_path):
    whole = shard.read_bytes()
    for n in range(len(whole)):
        shard.write_bytes(whole[:n] + bytes([whole[n] ^ 1]) + whole[n + 1 :])
        with pytest.raises(InputError, match=f"{shard.name}: damaged"):
            read_all(tmp_path)


@pytest.mark.parametrize("kept", [0, 5, 40, -4, -1])
def test_a_cut_off_shard_is_reported_by_file_name(shard, tmp_path, kept):
    shard.write_bytes(shard.read_bytes()[:kept])
    with pytest.raises(InputError, match=f"{shard.name}: cut off"):
        read_all(tmp_path)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (("b", "crop", 0), "no video b"),
        (("a", "mask", 0), "no 'mask' features; run `viref prepare`"),
        (("a", "crop", 3), "no owner 3"),
        (("a", "pair_clip", 1), "track x of a has no 'pair_clip' features; .* name its pairs"),
    ],
)
def test_what_is_missing_is_named(tmp_path, request_, message):
    with pytest.raises(InputError, match=message):
        Store(write_store(tmp_path)).series(*request_)


def test_features_of_another_backbone_than_the_stores_are_refused(tmp_path):
    write_root(write_store(tmp_path), {"crop": "other"}, imported=False)
    with pytest.raises(InputError, match="come from net, but the store's from other"):
        read_all(tmp_path)


def test_any_video_name_stays_inside_the_store(tmp_path):
    names = ["../../up", "a/b", "a_b", "A_B", ".hidden", "[*]", "駅" * 300]
    store = Store(write_store(tmp_path / "[store]", names))
    assert sorted(store.names) == sorted(names)
    assert len(list((tmp_path / "[store]/videos").iterdir())) == 2 * len(names)
    assert [path.name for path in tmp_path.iterdir()] == ["[store]"]
    assert all(len(store.series(name, "crop", 0).index) == 3 for name in names)


def test_a_bucket_serves_as_a_folder(monkeypatch):
    bucket = MemoryFileSystem()
    monkeypatch.setattr(epath.gpath, "_is_tf_installed", lambda: False)
    monkeypatch.setattr(type(epath.backend.fsspec_backend), "fs", lambda self, path: bucket)
    monkeypatch.setattr(MemoryFileSystem, "protocol", ("gs",))
    monkeypatch.setattr(MemoryFileSystem, "_strip_protocol", classmethod(lambda cls, path: path.replace("gs:/", "")))
    np.testing.assert_array_equal(read_all(write_store("gs://bucket/store"))[1].values, VALUES[1])
    assert len(bucket.find("/bucket/store")) == 3


def test_the_cache_holds_only_what_fits(tmp_path, monkeypatch):
    store, decode, decoded = Store(write_store(tmp_path), cache_bytes=100), shards._decode, []
    monkeypatch.setattr(shards, "_decode", lambda payload: decoded.append(payload) or decode(payload))
    for owner in (0, 0, 1, 0):  # a series takes 72 bytes
        store.series("a", "crop", owner)
    assert len(decoded) == 3
    with ThreadPoolExecutor(4) as pool:
        read = list(pool.map(lambda n: store.series("a", "crop", n % 2).values, range(200)))
    np.testing.assert_array_equal(read, np.tile(VALUES, (100, 1, 1)))


def test_a_failed_write_leaves_the_old_video(tmp_path):
    directory = write_store(tmp_path)
    before = sorted(tmp_path.rglob("*"))

    def records():
        yield Record("crop", 0, Series(np.array([0]), np.ones((1, 4), np.float32)))
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        Writer(directory / "videos").write(Store(directory).entries["a"], records())
    assert sorted(tmp_path.rglob("*")) == before
    np.testing.assert_array_equal(read_all(directory)[0].values, VALUES[0])

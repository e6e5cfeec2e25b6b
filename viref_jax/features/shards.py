"""One video's part of a store: a TFRecord shard, and a JSON entry that says what lies where in it."""

import dataclasses
import functools
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from etils import epath
from jaxtyping import Float32, Int

from viref_jax.errors import InputError
from viref_jax.features.tfrecord import read_records, write_record
from viref_jax.runtime.files import read_manifest, replacing, write_manifest
from viref_jax.tracks.scene import TrackId
from viref_jax.tracks.trajectories import Trajectories, VideoFacts

VERSION = 1
PATHS = "paths"  # the table of `Trajectories.rows`; its index is each row's track
_ENTRY = re.compile(r"[\w-]+\.json")
_SHARD = re.compile(r"([\w-]+)\.\w+\.tfrecord")
_PARTIAL = re.compile(r"\.([\w-]+)\..+\.partial")


class Series(NamedTuple):
    index: Int[np.ndarray, " n"]  # type: ignore[assignment]  # rising; hides tuple.index
    values: Float32[np.ndarray, "n width"]


class Record(NamedTuple):
    table: str
    owner: int
    series: Series


@dataclass(frozen=True)
class Entry:
    """All that is known of a stored video without opening its shard."""

    name: str
    width: int
    height: int
    fps: float
    ids: list[TrackId]
    labels: list[int]
    spans: list[list[float]]
    fingerprints: list[str] = field(default_factory=list)  # of the source files that this is known to come from
    boxes: str = ""  # a digest of the tracks alone, which outlives the video file
    backbones: dict[str, str] = field(default_factory=dict)  # by pixel table
    pairs: dict[str, list[list[int]]] = field(default_factory=dict)  # by per-pair table: lower and higher track
    shard: str = ""  # file name
    widths: dict[str, int] = field(default_factory=dict)  # by table
    places: dict[str, dict[str, list[int]]] = field(default_factory=dict)  # by table and owner: offset and length

    @classmethod
    def of(cls, trajectories: Trajectories, **rest: Any) -> Self:
        (facts,) = trajectories.videos
        return cls(*facts, list(trajectories.ids), trajectories.labels.tolist(), trajectories.spans.tolist(), **rest)

    def trajectories(self, folder: epath.Path) -> Trajectories:
        no_rows = Series(np.zeros(0, np.int64), np.zeros((0, 7), np.float32))
        tracks, rows = self.series(folder, PATHS, 0) if PATHS in self.places else no_rows
        return Trajectories(
            videos=(VideoFacts(self.name, self.width, self.height, self.fps),),
            video=np.zeros(len(self.ids), np.int64),
            ids=tuple(self.ids),
            labels=np.array(self.labels, np.int64),
            spans=np.array(self.spans, np.float64).reshape(-1, 2),
            offsets=np.searchsorted(tracks, np.arange(len(self.ids) + 1)),
            rows=rows,
        )

    def series(self, folder: epath.Path, table: str, owner: int) -> Series:
        (record,) = self._read(folder, table, [owner])
        return record.series

    def records(self, folder: epath.Path, table: str) -> Iterator[Record]:
        return self._read(folder, table, [int(owner) for owner in self.places.get(table, {})])

    def _read(self, folder: epath.Path, table: str, owners: list[int]) -> Iterator[Record]:
        path, places = folder / self.shard, [self.places[table][str(owner)] for owner in owners]
        try:
            for owner, record in zip(owners, map(_decode, read_records(path, places)), strict=True):
                if (record.table, record.owner) != (table, owner):
                    raise InputError(f"{path}: not the shard that its entry describes; delete it and make it again")
                yield record
        except FileNotFoundError as error:
            raise InputError(f"{path}: missing; prepare or import the features again") from error


def read_entries(folder: epath.Path) -> dict[str, Entry]:
    """By video name, in order. The files are read side by side, as each is a round trip in a bucket."""
    if not folder.exists():  # a bucket has no empty folders
        return {}
    with ThreadPoolExecutor(16) as pool:
        entries = pool.map(_read_entry, (path for path in folder.iterdir() if _ENTRY.fullmatch(path.name)))
    return {entry.name: entry for entry in sorted(entries, key=lambda entry: entry.name)}


class Writer:
    """Writes videos into a store's folder. It lists the folder once, and not for each video."""

    def __init__(self, folder: epath.Path) -> None:
        self.folder = folder
        self._earlier: defaultdict[str, set[str]] = defaultdict(set)  # by stem: shards, and what kills left
        for path in folder.iterdir() if folder.exists() else ():
            if found := _SHARD.fullmatch(path.name) or _PARTIAL.fullmatch(path.name):
                self._earlier[found[1]].add(path.name)

    def write(self, entry: Entry, records: Iterable[Record]) -> None:
        """Writes a new shard, turns the entry to it, and only then removes the old one: a kill leaves one of them."""
        stem = _stem(entry.name)
        recipe = json.dumps([entry.fingerprints, entry.backbones, entry.pairs, entry.ids, entry.spans], sort_keys=True)
        shard = f"{stem}.{hashlib.sha256(recipe.encode()).hexdigest()[:12]}.tfrecord"
        places: dict[str, dict[str, list[int]]] = {}
        widths = {}
        with replacing(self.folder / shard) as scratch, scratch.open("wb") as file:
            for record in records:
                if len(record.series.index):
                    place = write_record(file, _encode(entry.name, record))
                    places.setdefault(record.table, {})[str(record.owner)] = list(place)
                    widths[record.table] = record.series.values.shape[1]
        write_entry(self.folder, dataclasses.replace(entry, shard=shard, places=places, widths=widths))
        for name in self._earlier[stem] - {shard}:
            (self.folder / name).unlink(missing_ok=True)
        self._earlier[stem] = {shard}


def write_entry(folder: epath.Path, entry: Entry) -> None:
    write_manifest(folder / f"{_stem(entry.name)}.json", "store entry", VERSION, {"video": vars(entry)})


def _read_entry(path: epath.Path) -> Entry:
    manifest = read_manifest(path, "store entry", VERSION)
    try:
        entry = Entry(**manifest["video"])
    except (KeyError, TypeError) as error:
        raise InputError(f"{path}: damaged; delete it, then prepare or import the features again") from error
    if not _SHARD.fullmatch(entry.shard):
        raise InputError(f"{path}: damaged, as {entry.shard!r} is no name of a shard; delete it and prepare again")
    return entry


def _stem(name: str) -> str:
    """A file name for any video name. The digest parts names that differ only in case or in what was replaced."""
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:60]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"


@functools.cache
def example_features() -> Any:
    """The `tfds.features.FeaturesDict` of every record, which also decodes a shard in a `tf.data` pipeline."""
    from tensorflow_datasets import features

    return features.FeaturesDict(
        {
            "video": features.Text(),
            "table": features.Text(),
            "owner": features.Scalar(np.int64),
            "index": features.Tensor(shape=(None,), dtype=np.int64, encoding="bytes"),
            "values": features.Tensor(shape=(None,), dtype=np.float32, encoding="bytes", doc="one row per index"),
        }
    )


def _encode(video: str, record: Record) -> bytes:
    index, values = record.series
    return example_features().serialize_example(
        {
            "video": video,
            "table": record.table,
            "owner": record.owner,
            "index": np.asarray(index, np.int64),
            "values": np.asarray(values, np.float32).ravel(),
        }
    )


def _decode(payload: bytes) -> Record:
    example = example_features().deserialize_example_np(payload)
    series = Series(example["index"], example["values"].reshape(len(example["index"]), -1))
    return Record(example["table"].decode(), example["owner"], series)

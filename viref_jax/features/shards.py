"""One video's part of a store: a TFRecord shard, and a JSON entry that holds each record's offset."""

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
from viref_jax.tracks.trajectories import VERSION as TRAJECTORIES_VERSION
from viref_jax.tracks.trajectories import Trajectories, VideoFacts

VERSION = 1
TRAJECTORIES = "paths"  # the table of `Trajectories.rows`; its index is each row's track
_ENTRY = re.compile(r"[\w-]+\.json")
_SHARD = re.compile(r"([\w-]+)\.\w+\.tfrecord")
_PARTIAL = re.compile(r"\.([\w-]+)\..+\.partial")


class Series(NamedTuple):
    index: Int[np.ndarray, " n"]  # type: ignore[assignment]  # ascending; hides tuple.index
    values: Float32[np.ndarray, "n width"]


class Record(NamedTuple):
    table: str
    owner: int
    series: Series


@dataclass(frozen=True)
class Entry:
    """A stored video's metadata."""

    name: str
    width: int
    height: int
    fps: float
    ids: list[TrackId]
    labels: list[int]
    spans: list[list[float]]
    fingerprints: list[str] = field(default_factory=list)  # of the source files that this is known to come from
    boxes: str = ""  # a digest of the tracks alone, to check them without the video
    backbones: dict[str, str] = field(default_factory=dict)  # by pixel table
    pairs: dict[str, list[list[int]]] = field(default_factory=dict)  # by per-pair table: lower and higher track
    shard: str = ""  # file name
    widths: dict[str, int] = field(default_factory=dict)  # by table
    places: dict[str, dict[str, list[int]]] = field(default_factory=dict)  # by table and owner: offset and length
    trajectories_version: int = 1  # of the code that computed them

    @classmethod
    def of(cls, trajectories: Trajectories, **rest: Any) -> Self:
        tracks = list(trajectories.ids), trajectories.labels.tolist(), trajectories.spans.tolist()
        return cls(*trajectories.videos[0], *tracks, trajectories_version=TRAJECTORIES_VERSION, **rest)

    @property
    def outdated(self) -> bool:
        """Whether it holds trajectories that this release computes differently. Imported features hold none."""
        return TRAJECTORIES in self.places and self.trajectories_version != TRAJECTORIES_VERSION

    def trajectories(self, folder: epath.Path) -> Trajectories:
        if self.outdated:
            raise InputError(
                f"{folder.parent}: another release computed the trajectories of {self.name}; "
                "run `viref prepare` again, which keeps the pixel features"
            )
        no_rows = Series(np.zeros(0, np.int64), np.zeros((0, 7), np.float32))
        tracks, rows = self.series(folder, TRAJECTORIES, 0) if TRAJECTORIES in self.places else no_rows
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
    """By video name, in order. The files are read in parallel, as each is a round trip in a bucket."""
    if not folder.exists():  # a bucket has no empty folders
        return {}
    with ThreadPoolExecutor(16) as pool:
        entries = pool.map(_read_entry, (path for path in folder.iterdir() if _ENTRY.fullmatch(path.name)))
    return {entry.name: entry for entry in sorted(entries, key=lambda entry: entry.name)}


class Writer:
    """Writes videos into a store's folder. It lists the folder once, and not for each video."""

    def __init__(self, folder: epath.Path) -> None:
        self.folder = folder
        self._earlier: defaultdict[str, set[str]] = defaultdict(set)  # by stem: shards and partial files
        for path in folder.iterdir() if folder.exists() else ():
            if found := _SHARD.fullmatch(path.name) or _PARTIAL.fullmatch(path.name):
                self._earlier[found[1]].add(path.name)

    def write(self, entry: Entry, records: Iterable[Record]) -> None:
        """Writes a new shard, points the entry at it, then removes the old one, so a kill leaves one of them valid."""
        stem = _stem(entry.name)
        recipe = json.dumps(vars(entry), sort_keys=True)
        shard = f"{stem}.{hashlib.sha256(recipe.encode()).hexdigest()[:12]}.tfrecord"
        places: dict[str, dict[str, list[int]]] = {}
        widths = {}
        with replacing(self.folder / shard) as scratch, scratch.open("wb") as file:
            for record in records:
                if len(record.series.index):
                    place = write_record(file, _encode(entry.name, record))
                    places.setdefault(record.table, {})[str(record.owner)] = place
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
        raise InputError(f"{path}: damaged, as {entry.shard!r} is not a shard's name; delete it and prepare again")
    return entry


def _stem(name: str) -> str:
    """A file name for any video name. The digest separates names that would otherwise collide."""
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

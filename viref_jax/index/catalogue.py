"""The tracks, looks and candidates of many videos as flat columns, in memory or mapped from a folder.

Track numbers in a column count from the video's first track, so joining and splitting catalogues only moves rows.
"""

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import google_crc32c
import numpy as np
from etils import epath
from jaxtyping import Int

from viref_jax.errors import InputError
from viref_jax.features.streams import Features
from viref_jax.features.windows import Pairs, Windows
from viref_jax.index.candidates import Candidates, list_candidates
from viref_jax.index.footage import Footage
from viref_jax.index.looks import Looks
from viref_jax.models.folder import Model
from viref_jax.runtime.files import read_manifest, write_manifest
from viref_jax.tracks.scene import CLASSES, TrackId
from viref_jax.tracks.trajectories import Trajectories, VideoFacts

if TYPE_CHECKING:
    from viref_jax.features.store import Store

_VERSION = 1
_MANIFEST = "catalogue.json"
_COLUMNS = {"labels", "guessed", "spans", "ticks", "rows", *Candidates._fields}
_LOOKS = {"embeddings", "baselines"}  # the columns that only footage with video has


class Entry(NamedTuple):
    """What a catalogue knows of one video, besides its rows."""

    facts: VideoFacts
    ids: Sequence[TrackId]
    names: Sequence[str] | None  # of `Looks`; None where the video was not looked at
    lengths: Mapping[str, int]  # its rows in each column


@dataclass(frozen=True, eq=False)
class Catalogue:
    entries: tuple[Entry, ...]
    columns: Mapping[str, np.ndarray]
    image_model: str | None
    stores: Mapping[str, "Store"]  # by video, for a model that reads pixels

    @classmethod
    def of(cls, model: Model, footage: Footage) -> Self:
        trajectories, looks, store = footage.features.trajectories, footage.looks, footage.features.store
        columns = {
            "labels": trajectories.labels,
            "guessed": np.isin(np.arange(len(trajectories.ids)), list(footage.guessed)),
            "spans": trajectories.spans,
            "ticks": np.diff(trajectories.offsets),
            "rows": trajectories.rows,
            **({"embeddings": looks.embeddings, "baselines": looks.baselines} if looks else {}),
            **list_candidates(model, footage.features)._asdict(),
        }
        lengths = {name: len(column) for name, column in columns.items()}
        entry = Entry(trajectories.videos[0], trajectories.ids, looks.names if looks else None, lengths)
        return cls((entry,), columns, footage.image_model, {footage.name: store} if store else {})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        names = {name for part in parts for name in part.columns}
        return cls(
            tuple(entry for part in parts for entry in part.entries),
            {name: np.concatenate([part.columns[name] for part in parts if name in part.columns]) for name in names},
            next((part.image_model for part in parts if part.image_model), None),
            {name: store for part in parts for name, store in part.stores.items()},
        )

    def only(self, video: int) -> Self:
        entry = self.entries[video]
        columns = {name: self.columns[name][slice(*self._starts[name][video : video + 2])] for name in entry.lengths}
        return type(self)((entry,), columns, self.image_model if entry.names else None, self.stores)

    def footage(self, video: int, file: Path | None) -> Footage:
        one = self.only(video)
        name, guessed = one.trajectories.videos[0].name, frozenset(np.flatnonzero(one.columns["guessed"]).tolist())
        return Footage(
            name, Features(one.trajectories, self.stores.get(name)), file, one.looks, one.image_model, guessed
        )

    @cached_property
    def trajectories(self) -> Trajectories:
        return Trajectories(
            videos=tuple(entry.facts for entry in self.entries),
            video=np.repeat(np.arange(len(self.entries)), np.diff(self._starts["labels"])),
            ids=tuple(id_ for entry in self.entries for id_ in entry.ids),
            labels=self.columns["labels"],
            spans=self.columns["spans"],
            offsets=np.concatenate([[0], np.cumsum(self.columns["ticks"])]),
            rows=self.columns["rows"],
        )

    @cached_property
    def looked_at(self) -> Int[np.ndarray, " seen"]:
        """The tracks that `looks` has a row for."""
        return np.flatnonzero(np.array([entry.names is not None for entry in self.entries])[self.trajectories.video])

    @cached_property
    def looks(self) -> Looks | None:
        if not len(self.looked_at):
            return None
        labels = tuple(CLASSES[label] for label in self.trajectories.labels[self.looked_at])
        names = tuple(name for entry in self.entries for name in entry.names or ())
        return Looks(self.columns["embeddings"], self.columns["baselines"], labels, names)

    @cached_property
    def candidates(self) -> Candidates:
        """With the track numbers of `trajectories`."""
        stored = Candidates(*(self.columns[name] for name in Candidates._fields))
        firsts = np.repeat(self._starts["labels"][:-1].astype(np.int32), np.diff(self._starts["pairs"]))
        return stored._replace(pairs=stored.pairs + firsts[:, None])

    @cached_property
    def firsts(self) -> Int[np.ndarray, " pair_and_end"]:
        """Where each candidate's windows begin, then where the last one's end."""
        return np.concatenate([[0], np.cumsum(self.columns["counts"])])

    @cached_property
    def owners(self) -> Int[np.ndarray, " window"]:
        """Each window's candidate."""
        return np.repeat(np.arange(len(self.columns["counts"])), self.columns["counts"])

    def windows(self, chosen: Int[np.ndarray, " pair"]) -> tuple[Windows, Int[np.ndarray, " window"]]:
        """The windows of some candidates, and their rows in the columns."""
        counts = self.candidates.counts[chosen]
        pair = np.repeat(np.arange(len(chosen)), counts)
        rows = np.arange(len(pair)) + (self.firsts[chosen + 1] - np.cumsum(counts))[pair]
        tracks: Pairs = self.candidates.pairs[chosen[pair]].astype(np.int64)
        start, end = self.candidates.moments[rows].T
        return Windows(pair, tracks, start, end, self.candidates.samples[rows], np.zeros(len(pair))), rows

    @cached_property
    def _starts(self) -> dict[str, Int[np.ndarray, " video_and_end"]]:
        return {name: np.cumsum([0, *(entry.lengths.get(name, 0) for entry in self.entries)]) for name in self.columns}


def write_catalogue(folder: Path, parts: Iterable[Catalogue]) -> None:
    """Appends one part at a time to a file of raw values per column. The manifest comes last, and marks it whole."""
    folder.mkdir(parents=True, exist_ok=True)
    entries, layouts, files = [], {}, {}
    with contextlib.ExitStack() as stack:
        for part in parts:
            entries += [entry._asdict() for entry in part.entries]
            for name, column in part.columns.items():
                if name not in files:
                    files[name] = stack.enter_context((folder / f"{name}.bin").open("wb"))
                    layouts[name] = column.dtype.str, column.shape[1:]
                files[name].write(np.ascontiguousarray(column, layouts[name][0]).data)
        for file in files.values():
            file.flush()
            os.fsync(file.fileno())
    columns = {name: (*layout, _checksum(folder / f"{name}.bin")) for name, layout in layouts.items()}
    write_manifest(epath.Path(folder / _MANIFEST), "catalogue", _VERSION, {"columns": columns, "videos": entries})


def is_catalogue(folder: Path) -> bool:
    return (folder / _MANIFEST).is_file()


def map_catalogue(folder: Path, image_model: str | None, stores: Mapping[str, "Store"]) -> Catalogue:
    """Checks every column, but holds none: the system pages in what a search touches."""
    manifest = read_manifest(epath.Path(folder / _MANIFEST), "catalogue", _VERSION)
    try:
        entries = tuple(Entry(**entry | {"facts": VideoFacts(*entry["facts"])}) for entry in manifest["videos"])
        if manifest["columns"].keys() - _LOOKS != _COLUMNS:
            raise ValueError("its columns are not a catalogue's")
        columns = {}
        for name, (dtype, shape, checksum) in manifest["columns"].items():
            length = sum(entry.lengths.get(name, 0) for entry in entries)
            columns[name] = _map(folder / f"{name}.bin", dtype, (length, *shape), checksum)
        if any(len(entry.ids) != entry.lengths["labels"] for entry in entries):
            raise ValueError("its ids are not those of its tracks")
    except (KeyError, TypeError, AttributeError, ValueError, FileNotFoundError) as error:
        raise InputError(f"{folder}: damaged ({error}); delete the index and make it again") from error
    return Catalogue(entries, columns, image_model, stores)


def _map(path: Path, dtype: str, shape: tuple[int, ...], checksum: int) -> np.ndarray:
    if np.dtype(dtype).kind not in "bif":
        raise ValueError(f"{path.name} holds no numbers")
    if path.stat().st_size != np.prod(shape) * np.dtype(dtype).itemsize:
        raise ValueError(f"{path.name} has the wrong length")
    if _checksum(path) != checksum:
        raise ValueError(f"{path.name} is not as it was written")
    return np.asarray(np.memmap(path, dtype, "r", shape=shape)) if shape[0] else np.empty(shape, dtype)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = google_crc32c.extend(checksum, block)
    return checksum

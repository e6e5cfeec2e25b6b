"""The data that a config names: its files, its store, brought up to date, and its three splits."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from etils import epath
from ml_collections import ConfigDict

from viref_jax.data.examples import Examples, hold_out, listed_pairs, resolve, without_tracks
from viref_jax.data.expressions import Expression, read_expressions
from viref_jax.errors import InputError
from viref_jax.features import ground_streams
from viref_jax.features.extractors import Backbones
from viref_jax.features.prepare import prepare_store
from viref_jax.features.store import MANIFEST, Store
from viref_jax.features.streams import Features, tables_of
from viref_jax.models.folder import load_model
from viref_jax.runtime import devices
from viref_jax.tracks.folders import find_videos
from viref_jax.tracks.source import Recording, Source, find_recordings
from viref_jax.training.words import word_files


class Dataset(NamedTuple):
    features: Features
    train: Examples
    validation: Examples | None
    test: Examples | None
    without_tracks: dict[str, int]  # expressions that were left out, by video


def in_root(config: ConfigDict, name: str) -> Path:
    """A file that the config names: in the data folder, or else from the working directory."""
    for path in (Path(config.data.root).expanduser() / name, Path(name).expanduser()):
        if path.is_file():
            return path
    raise InputError(f"{name}: no such file in {config.data.root} or here")


class Data:
    """Finds the files, and writes nothing until `prepare`."""

    def __init__(self, config: ConfigDict, workdir: epath.Path) -> None:
        self._config, data = config, config.data
        if not Path(data.root).expanduser().is_dir() or not data.root:
            raise InputError(f"data.root is {data.root!r}; name the data folder with --config.data.root=FOLDER")
        files = {
            "train": data.train,
            "validation": [] if data.validation in ("none", "videos") else [data.validation],
            "test": [] if data.test == "none" else [data.test],
        }
        self._splits = {
            split: [row for name in names for row in read_expressions(in_root(config, name))]
            for split, names in files.items()
            if names
        }
        self._expressions: list[Expression] = [row for rows in self._splits.values() for row in rows]
        self._pairs, self._tables = listed_pairs(self._expressions), tables_of(config.streams)

        store = config.features.store
        self._directory = epath.Path(store).expanduser() if store else workdir / "features"
        self._store = Store(self._directory) if (self._directory / MANIFEST).exists() else None
        imported = self._store.names if self._store and self._store.imported else None
        self._recordings = self._find_recordings() if imported is None else []
        self._names = [name for name in imported or (each.name for each in self._recordings) if name in self._pairs]
        if not self._names:
            raise InputError(
                f"{data.root}: found no tracks for any video that the expressions name, such as {min(self._pairs)}"
            )

    def digests(self) -> dict[str, str]:
        """Of every part that training or its results depend on, wherever it lies."""
        config, store = self._config, self._store
        parts = {f"the {split} expressions": _digest([row[:4] for row in rows]) for split, rows in self._splits.items()}
        if config.data.validation == "videos":
            parts["validation on held-out videos"] = "yes"
        if ground_streams.ground_version(config.streams) or config.data.event_sentences:
            parts["the rules that find events"] = str(ground_streams.VERSION)
        for key, path in word_files(config).items():
            with path.open("rb") as file:
                parts[f"the contents of words.{key}"] = hashlib.file_digest(file, "sha256").hexdigest()[:32]
        for number, folder in enumerate(config.train.teachers, 1):
            parts[f"teacher {number}"] = load_model(folder).identity
        if store and store.imported:
            parts |= {f"the imported features of {name}": _digest(store.entries[name]) for name in self._names}
        parts |= {f"the tracks or video of {recording.name}": recording.fingerprint() for recording in self._recordings}
        networks = Backbones(config.features.vgg16, config.features.c3d)
        filmed = any(recording.video for recording in self._recordings)
        for table in sorted(self._tables):
            held = store.backbones.get(table, "") if store else ""
            parts[f"the network behind the '{table}' features"] = (networks.identity(table) if filmed else "") or held
        return parts

    def prepare(self) -> Dataset:
        """Each process extracts its share of the videos."""
        config = self._config
        if self._recordings:
            weights = {"vgg16": config.features.vgg16, "c3d": config.features.c3d}
            prepare_store(
                self._directory, self._recordings, self._tables, **weights, pairs=self._pairs, share=devices.share()
            )
            devices.barrier("prepared")
        store = Store(self._directory)
        trajectories = store.trajectories(self._names)
        examples = {split: resolve(rows, trajectories) for split, rows in self._splits.items()}
        if config.data.validation == "videos":
            held_out = hold_out(examples["train"], trajectories, config.data.fold, config.data.folds)
            examples["train"], examples["validation"] = held_out
        absent = without_tracks(self._expressions, self._names)
        return Dataset(
            Features(trajectories, store), examples["train"], examples.get("validation"), examples.get("test"), absent
        )

    def _find_recordings(self) -> list[Recording]:
        data = self._config.data
        root = Path(data.root).expanduser()
        videos = find_videos(root)
        source = Source(
            tracks=root,
            video=root if videos.keys() & self._pairs or (videos and self._tables) else None,
            metadata=in_root(self._config, data.metadata) if data.metadata else None,
            label=data.label or None,
            classes=data.classes or None,
        )
        return find_recordings(source, self._pairs)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]

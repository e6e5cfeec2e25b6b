"""A catalogue's folder: one file of raw values for each column, and `catalogue.json`."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import google_crc32c
import numpy as np

from viref_jax.errors import InputError
from viref_jax.features.store import Store
from viref_jax.index.catalogue import TRACK_COLUMNS, Catalogue, Entry
from viref_jax.runtime.files import read_manifest, write_manifest
from viref_jax.tracks.trajectories import VideoFacts

_VERSION = 2  # version 1 has no events
_MANIFEST = "catalogue.json"


def write_catalogue(folder: Path, parts: Iterable[Catalogue]) -> None:
    """Appends one part at a time. The manifest is written last, and marks the folder as complete."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        _write(folder, parts)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)  # free the space, in case the disk is full
        raise


def is_catalogue(folder: Path) -> bool:
    return (folder / _MANIFEST).is_file()


def map_catalogue(folder: Path, image_model: str | None, stores: Mapping[str, Store]) -> Catalogue:
    """Verifies each column's checksum and memory-maps it, so that only the pages a search reads stay in memory."""
    manifest = read_manifest(folder / _MANIFEST, "catalogue", _VERSION, oldest=1)
    try:
        entries = tuple(
            Entry(**{"events": {}} | entry | {"facts": VideoFacts(*entry["facts"])}) for entry in manifest["videos"]
        )
        if manifest["columns"].keys() != {*TRACK_COLUMNS, *(name for entry in entries for name in entry.lengths)}:
            raise ValueError("its columns do not match its videos")
        columns = {}
        for name, (dtype, shape, checksum) in manifest["columns"].items():
            length = sum(entry.lengths.get(name, 0) for entry in entries)
            columns[name] = _map(folder / f"{name}.bin", dtype, (length, *shape), checksum)
        for entry in entries:
            entry.check()
    except (KeyError, TypeError, AttributeError, ValueError, FileNotFoundError) as error:
        raise InputError(f"{folder}: damaged ({error}); delete the index and make it again") from error
    return Catalogue(entries, columns, image_model, stores)


def _write(folder: Path, parts: Iterable[Catalogue]) -> None:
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
    write_manifest(folder / _MANIFEST, "catalogue", _VERSION, {"columns": columns, "videos": entries})


def _map(path: Path, dtype: str, shape: tuple[int, ...], checksum: int) -> np.ndarray:
    if np.dtype(dtype).kind not in "bif":
        raise ValueError(f"{path.name} has a type that is not numeric")
    if path.stat().st_size != np.prod(shape) * np.dtype(dtype).itemsize:
        raise ValueError(f"{path.name} has the wrong length")
    if _checksum(path) != checksum:
        raise ValueError(f"{path.name} fails its checksum")
    return np.asarray(np.memmap(path, dtype, "r", shape=shape)) if shape[0] else np.empty(shape, dtype)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = google_crc32c.extend(checksum, block)
    return checksum

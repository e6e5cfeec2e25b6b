"""Checkpoints to resume from. Each is whole: optimiser state, progress, and the best model up to its step.

A checkpoint counts once its manifest is there, which is written last and holds a digest of all the rest.
"""

import dataclasses
import hashlib
import json
import logging
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
from etils import epath

from viref_jax.errors import InputError
from viref_jax.models.arrays import read_arrays, write_arrays
from viref_jax.models.network import Network
from viref_jax.runtime import devices
from viref_jax.runtime.files import read_manifest, write_manifest
from viref_jax.training.progress import Progress
from viref_jax.training.step import TrainState

VERSION = 1
_MANIFEST = "checkpoint.json"
_NAME = re.compile(r"step-(\d+)-\d+")  # the step, and the step of its last validation

log = logging.getLogger(__name__)


class Checkpoint(NamedTuple):
    state: TrainState
    best: Network
    progress: Progress


class Checkpoints:
    """Keeps the latest, and the one before it in case the latest is damaged."""

    def __init__(self, workdir: epath.Path) -> None:
        self._folder = workdir / "checkpoints"
        self._last = ""  # the newest that is known to be sound

    def names(self) -> list[str]:
        """Newest first."""
        names = [path.name for path in self._begun() if (path / _MANIFEST).exists()]
        return sorted(names, key=lambda name: [*map(int, name.split("-")[1:])], reverse=True)

    def progress(self) -> Progress | None:
        """Of the latest checkpoint, without reading its arrays."""
        try:
            return Progress(**self._manifest(self.names()[0])["progress"])
        except (IndexError, InputError, KeyError, TypeError):
            return None

    def save(self, checkpoint: Checkpoint) -> None:
        name = f"step-{checkpoint.progress.step}-{checkpoint.progress.checked}"
        if name == self._last:
            return
        (self._folder / name / _MANIFEST).unlink(missing_ok=True)  # of a damaged one
        (self._folder / name).mkdir(parents=True, exist_ok=True)
        arrays, progress = _named(checkpoint), dataclasses.asdict(checkpoint.progress)
        try:
            write_arrays(self._folder / name / "arrays", arrays)
            content = {"digest": _digest(arrays, progress), "progress": progress}
            write_manifest(self._folder / name / _MANIFEST, "checkpoint", VERSION, content)
        except OSError:
            (self._folder / name).rmtree(missing_ok=True)  # gives the room back
            raise
        self._remove_all_but(self._last, name)
        self._last = name

    def restore(self, fresh: Checkpoint) -> Checkpoint:
        """The newest that every process can read, or `fresh` if none was ever saved."""
        names = devices.gather(self.names())[0]
        for name in names:
            checkpoint = self._read(name, fresh)
            if all(devices.gather(checkpoint is not None)) and checkpoint:
                self._last = name
                return checkpoint
        if names:
            raise InputError(f"{self._folder}: no checkpoint can be read; put a copy back, or train in a new workdir")
        return fresh

    def _read(self, name: str, fresh: Checkpoint) -> Checkpoint | None:
        try:
            manifest, arrays = self._manifest(name), read_arrays(self._folder / name / "arrays")
            if manifest["digest"] != _digest(arrays, manifest["progress"]):
                raise ValueError("its contents are not those that were saved")
            filled = jax.tree.map_with_path(lambda path, _: arrays[_name(path)], _arrays(fresh))
            return Checkpoint(**filled, progress=Progress(**manifest["progress"]))
        except Exception as error:  # Orbax has no one exception for a damaged folder
            log.warning("%s is damaged and is passed over (%.150s)", self._folder / name, error)
            return None

    def _manifest(self, name: str) -> dict[str, Any]:
        return read_manifest(self._folder / name / _MANIFEST, "checkpoint", VERSION)

    def _begun(self) -> list[epath.Path]:
        return [path for path in self._folder.glob("step-*") if _NAME.fullmatch(path.name)]

    def _remove_all_but(self, *kept: str) -> None:
        for path in self._begun():
            if path.name not in kept:
                (path / _MANIFEST).unlink(missing_ok=True)  # first, so that no half-removed one counts
                path.rmtree()


def _named(checkpoint: Checkpoint) -> dict[str, np.ndarray]:
    return {_name(path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(_arrays(checkpoint))}


def _arrays(checkpoint: Checkpoint) -> dict[str, Any]:
    return {"state": checkpoint.state, "best": checkpoint.best}


def _name(path: jax.tree_util.KeyPath) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def _digest(arrays: Mapping[str, np.ndarray], progress: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(progress).encode())
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()[:32]

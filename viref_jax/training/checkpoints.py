"""Checkpoints to resume from. Each holds the training state, the progress, and the best model up to its step."""

import dataclasses
import json
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath

from viref_jax.errors import InputError
from viref_jax.models.arrays import Arrays, digest_of, reporting_full_disk, this_process_only
from viref_jax.models.network import Network
from viref_jax.runtime import devices
from viref_jax.runtime.buckets import Mirror, in_bucket
from viref_jax.training.progress import Progress
from viref_jax.training.step import TrainState

_RECORD = "record/metadata"  # the file of the JSON item, which is uploaded to a bucket last
_FORMAT_1_RECORD = "checkpoint.json"
_OUR_FOLDERS = re.compile(r"step-\d+-\d+|\d+(\.orbax-checkpoint-tmp.*)?")

log = logging.getLogger(__name__)


class Checkpoint(NamedTuple):
    state: TrainState
    best: Network
    progress: Progress


class Checkpoints:
    """Keeps the latest two, in case one is damaged. Every process opens them together; only the leading one saves."""

    def __init__(self, workdir: epath.Path) -> None:
        self._mirror = mirror = Mirror(workdir / "checkpoints")
        self._saved: tuple[int, int] | None = None  # the step, and the step of its last validation
        for name in complete_checkpoints(workdir):
            mirror.download(name)
        if devices.leads() or in_bucket(workdir):
            mirror.local.mkdir(exist_ok=True)
            _migrate_format_1(mirror.local)
        devices.barrier("migrated")
        alone = this_process_only()
        options = ocp.CheckpointManagerOptions(
            max_to_keep=2, create=False, enable_async_checkpointing=False, multiprocessing_options=alone
        )
        handlers = {
            "arrays": ocp.PyTreeCheckpointHandler(multiprocessing_options=alone),
            "record": ocp.JsonCheckpointHandler(multiprocessing_options=alone),
        }
        self._manager = ocp.CheckpointManager(mirror.local, options=options, item_handlers=handlers)

    def progress(self) -> Progress | None:
        """Of the latest checkpoint, without reading its arrays."""
        with suppress(Exception):  # Orbax has no single exception for a missing or damaged checkpoint
            items = self._manager.restore(None, args=ocp.args.Composite(record=ocp.args.JsonRestore()))
            return Progress(**items.record["progress"])
        return None

    def save(self, checkpoint: Checkpoint) -> None:
        step, progress = checkpoint.progress.step, dataclasses.asdict(checkpoint.progress)
        if self._saved == (step, checkpoint.progress.checked):
            return
        arrays = {_name(path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(_tree(checkpoint))}
        record = {"digest": _digest(arrays, progress), "progress": progress}
        with reporting_full_disk(self._mirror.local, arrays):
            # These are damaged, or were saved on a signal before this step's validation.
            for outdated in [one for one in self._manager.all_steps() if one >= step]:
                self._manager.delete(outdated)
            items = ocp.args.Composite(arrays=ocp.args.PyTreeSave(arrays), record=ocp.args.JsonSave(record))
            self._manager.save(step, args=items, force=True)
        self._tidy_and_upload(str(step))
        self._saved = step, checkpoint.progress.checked

    def restore(self, fresh: Checkpoint) -> Checkpoint:
        """The newest that every process can read, or `fresh` if none was ever saved."""
        steps = devices.gather(sorted(self._manager.all_steps(), reverse=True))[0]
        for step in steps:
            checkpoint = self._read(step, fresh)
            if all(devices.gather(checkpoint is not None)) and checkpoint:
                self._saved = step, checkpoint.progress.checked
                return checkpoint
        if steps:
            raise InputError(f"{self._mirror.folder}: no checkpoint can be read; restore a copy, or use a new workdir")
        return fresh

    def _read(self, step: int, fresh: Checkpoint) -> Checkpoint | None:
        try:
            wanted = ocp.args.Composite(arrays=ocp.args.PyTreeRestore(), record=ocp.args.JsonRestore())
            items = self._manager.restore(step, args=wanted)
            if items.record["digest"] != _digest(items.arrays, items.record["progress"]):
                raise ValueError("its contents do not match its digest")
            filled = jax.tree.map_with_path(lambda path, _: items.arrays[_name(path)], _tree(fresh))
            return Checkpoint(**filled, progress=Progress(**items.record["progress"]))
        except Exception as error:
            log.warning("Skipping the damaged checkpoint %s (%.150s)", self._mirror.folder / str(step), error)
            return None

    def _tidy_and_upload(self, newest: str) -> None:
        """Removes what interrupted saves left, and makes a bucket's folder match the local copy."""
        folder, kept = self._mirror.folder, {str(step) for step in self._manager.all_steps()}
        if in_bucket(folder):
            for name in kept:
                if name == newest or not (folder / name / _RECORD).exists():
                    (folder / name).rmtree(missing_ok=True)
                    self._mirror.upload(name)
        for path in list(folder.iterdir()):
            if path.name not in kept and _OUR_FOLDERS.fullmatch(path.name):
                path.rmtree()


def complete_checkpoints(workdir: epath.Path) -> list[str]:
    folder = workdir / "checkpoints"
    found = [path for path in folder.iterdir() if "tmp" not in path.name] if folder.exists() else []
    return [path.name for path in found if (path / _RECORD).exists() or (path / _FORMAT_1_RECORD).exists()]


def _migrate_format_1(folder: epath.Path) -> None:
    """Format 1 named a checkpoint step-STEP-VALIDATED, and kept its record beside the same arrays."""
    numbered = {tuple(map(int, old.name.split("-")[1:])): old for old in folder.glob("step-[0-9]*-[0-9]*")}
    for (step, _), old in sorted(numbered.items(), reverse=True):
        if (old / _FORMAT_1_RECORD).exists() and not (folder / str(step)).exists():
            (old / _RECORD).parent.mkdir(exist_ok=True)
            (old / _FORMAT_1_RECORD).copy(old / _RECORD, overwrite=True)
            (old / "commit_success.txt").touch()  # Orbax's mark of a finished save
            old.rename(folder / str(step))


def _tree(checkpoint: Checkpoint) -> dict[str, Any]:
    return {"state": checkpoint.state, "best": checkpoint.best}


def _name(path: jax.tree_util.KeyPath) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def _digest(arrays: Arrays, progress: Mapping[str, Any]) -> str:
    return digest_of(arrays, json.dumps(progress).encode())[:32]

"""Keeps a workdir to one job at a time, and to the config and data that its checkpoints come from."""

import json
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import filelock
from etils import epath
from ml_collections import ConfigDict

from viref_jax.errors import InputError
from viref_jax.runtime import devices
from viref_jax.runtime.buckets import in_bucket
from viref_jax.runtime.files import read_manifest, replacing, write_manifest
from viref_jax.training.config import defaults, flatten

VERSION = 1
RECORD, RESULTS, LOG, CURVES, TENSORBOARD = "job.json", "results.json", "log.jsonl", "curves.png", "tensorboard"

# Paths may change between starts; digests of their contents are compared instead.
_PLACES = (
    *("data.root", "data.train", "data.validation", "data.test", "data.metadata", "data.classes"),
    *("features.store", "features.vgg16", "features.c3d", "words.file", "words.vectors", "train.teachers"),
)
_REPORTING = ("train.log_every", "train.profile", "evaluation.all_pairs")  # these leave the model as it is


class Workdir:
    def __init__(self, path: epath.Path, token: str) -> None:
        self.path, self._token = path, token

    def check_claim(self) -> None:
        """A bucket has no locks. The job that started last owns the workdir, and an earlier one stops here."""
        owner = self.path / ".owner"
        if not owner.exists() or owner.read_text() != self._token:
            raise InputError(f"{self.path}: another job has taken this workdir over, or not all hosts share it")

    @contextmanager
    def writing(self) -> Iterator[None]:
        self.check_claim()
        try:
            yield
        except OSError as error:
            raise InputError(
                f"{self.path}: could not save ({error}). Is the disk full? What was saved before is intact; "
                "make room and run the same command again"
            ) from error

    def check_unchanged(self, config: ConfigDict, data: Mapping[str, str]) -> None:
        """`data` has a digest of each part of the data, by a readable name."""
        record = read_manifest(self.path / RECORD, "job", VERSION)
        old, new = _stored_settings(record), _settings(config)
        changes = []
        for key in _differing(old, new):
            change = f"config.{key} was {json.dumps(old.get(key))} and is now {json.dumps(new.get(key))}"
            if key == "train.steps" and config.train.decay:
                changes.append(f"{change}, which with train.decay changes every step's learning rate")
            elif key not in (*_PLACES, *_REPORTING) and not (key == "train.steps" and new[key] > old[key]):
                changes.append(change)
        for part in _differing(record["data"], data):
            changes.append(f"{part}: {'gone' if part not in data else 'changed' if part in record['data'] else 'new'}")
        if changes:
            listed = [*changes[:8], f"and {len(changes) - 8} more"] if len(changes) > 9 else changes
            raise InputError(
                f"{self.path} holds a job that differs from this one; undo the change, or use a new --workdir:\n  "
                + "\n  ".join(listed)
            )

    def record(self, config: ConfigDict, data: Mapping[str, str]) -> None:
        settings, file = _settings(config), self.path / RECORD
        old = _stored_settings(read_manifest(file, "job", VERSION)) if file.exists() else {}
        if any(key.startswith("evaluation.") for key in _differing(old, settings)):
            (self.path / RESULTS).unlink(missing_ok=True)
        write_manifest(file, "job", VERSION, {"config": settings, "data": dict(data)})


@contextmanager
def claim(path: epath.Path) -> Iterator[Workdir]:
    """The system drops the lock when the process ends, however it ends."""
    token = uuid.uuid4().hex
    with ExitStack() as stack:
        if devices.leads():
            if foreign := _foreign_files(path):
                raise InputError(f"{foreign[0]}: not written by a job here, and would be replaced; use a new --workdir")
            path.mkdir(parents=True, exist_ok=True)
            if not in_bucket(path):
                try:
                    stack.enter_context(filelock.FileLock(path / ".lock", timeout=0))
                except filelock.Timeout:
                    raise InputError(f"{path}: another job is running here; stop it, or use a new --workdir") from None
            for left_by_kill in list(path.glob(".*.partial")):
                if re.fullmatch(r".+\.[0-9a-f]{32}\.partial", left_by_kill.name):
                    left_by_kill.unlink(missing_ok=True)
            with replacing(path / ".owner") as scratch:
                scratch.write_text(token)
        workdir = Workdir(path, devices.gather(token)[0])
        workdir.check_claim()
        yield workdir


def _foreign_files(path: epath.Path) -> list[epath.Path]:
    """What exists under a name that a job writes, though no job wrote it. A job writes its record first."""
    recorded, claimed = _has_key(path / RECORD, "format", "viref job"), (path / ".owner").exists()
    ours = dict.fromkeys((RECORD, LOG, CURVES, "model.json", "checkpoints"), recorded) | {
        RESULTS: recorded and _has_key(path / RESULTS, "without_tracks"),
        "features": claimed or (path / "features" / "store.json").exists(),
        ".lock": claimed or ((path / ".lock").exists() and not (path / ".lock").stat().length),
        ".owner": claimed and bool(re.fullmatch(rb"[0-9a-f]{32}", (path / ".owner").read_bytes())),
    }
    found = [path / name for name, own in ours.items() if not own and (path / name).exists()]
    return [one for one in found if not one.is_dir() or any(one.iterdir())]


def _has_key(file: epath.Path, key: str, value: str | None = None) -> bool:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return value in (json.loads(file.read_bytes())[key], None)
    return False


def _settings(config: ConfigDict) -> dict[str, Any]:
    return json.loads(json.dumps(flatten(config)))


def _stored_settings(record: Mapping[str, Any]) -> dict[str, Any]:
    """A setting that is newer than the record had its default."""
    return _settings(defaults()) | record["config"]


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [key for key in {**old, **new} if old.get(key) != new.get(key)]

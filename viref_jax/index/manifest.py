"""`index.json`, which lists an index's videos and names its catalogue, and the lock that guards changes to it."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self, TypedDict, Unpack

import filelock

from viref_jax.errors import InputError, some_of
from viref_jax.index.links import VideoLink
from viref_jax.runtime.files import read_manifest, write_manifest

VERSION = 2
MANIFEST, MODEL, PIXELS, PENDING, LOCK = "index.json", "model", "pixels", "pending", "index.lock"

# Format 1 kept a copy of the shipped model too. An index that names this one is searched without a model of its own.
_FORMAT_1_SHIPPED_MODEL = "9c8ab977c57316a52de0f7fd"


class Origin(NamedTuple):
    """Where a video of an index came from, and what the user has said about it."""

    fingerprint: str  # of its tracks, video and options
    source: str  # the tracks file or folder that was given
    tracks: Sequence[str]  # the places of its own track file or folder; empty until a video of format 1 is found again
    tracks_digest: str | None  # None likewise
    video: VideoLink | None
    versions: Mapping[str, int]  # see `versions.source_versions`
    zones: Any = None  # JSON
    started: str | None = None  # when the recording began, in ISO 8601


class Notes(TypedDict, total=False):
    """The fields of `Origin` that can change without reading the footage again. None clears one."""

    zones: Any
    started: str | None


class Manifest(NamedTuple):
    model: str | None  # the identity of the copy in `model/`; None for the shipped model, of which there is no copy
    image_model: str | None
    pixels: bool  # whether `pixels/` has a store for each video
    catalogue: str
    versions: Mapping[str, int | str]  # see `versions.derived_versions`
    videos: Mapping[str, Origin]

    @classmethod
    def read(cls, directory: Path) -> Self:
        path = directory / MANIFEST
        content = read_manifest(path, "index", VERSION, oldest=1)
        try:
            if content["version"] == 1:
                content = _from_format_1(content, path.stat().st_mtime)
            content["videos"] = {
                name: Origin(**origin | {"video": origin["video"] and VideoLink(**origin["video"])})
                for name, origin in content["videos"].items()
            }
            if not isinstance(content["catalogue"], str) or not isinstance(content["versions"], dict):
                raise TypeError("a field has the wrong type")
            return cls(*(content[field] for field in cls._fields))
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: damaged ({error!r}); make the index again") from error

    def commit(self, directory: Path) -> None:
        """Puts this manifest in use with one rename, then deletes what it does not name. The caller holds the lock."""
        videos = {
            name: origin._asdict() | {"video": origin.video and origin.video._asdict()}
            for name, origin in self.videos.items()
        }
        write_manifest(directory / MANIFEST, "index", VERSION, self._asdict() | {"videos": videos})
        in_use = {self.catalogue, self.model and MODEL}
        for folder in (directory / MODEL, *directory.glob("catalogue-*")):
            if folder.name not in in_use:
                shutil.rmtree(folder, ignore_errors=True)

    def origin(self, name: str) -> Origin:
        if name not in self.videos:
            raise InputError(f"this index has no video {name}; it has {some_of(list(self.videos))}")
        return self.videos[name]


def update_notes(directory: str | os.PathLike[str], notes: Mapping[str, Notes]) -> None:
    """Changes the given fields of the named videos, and nothing else."""
    directory = Path(directory)
    with write_lock(directory):
        manifest = Manifest.read(directory)
        changed = {name: _with_notes(manifest.origin(name), **fields) for name, fields in notes.items()}
        manifest._replace(videos={**manifest.videos, **changed}).commit(directory)


@contextlib.contextmanager
def write_lock(directory: Path) -> Iterator[None]:
    """Refuses at once if another writer holds it."""
    try:
        held = filelock.FileLock(directory / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{directory}: another process is writing this index; try again when it is done") from None
    with held:
        yield


def _with_notes(origin: Origin, **notes: Unpack[Notes]) -> Origin:
    if (started := notes.get("started")) is not None:
        try:
            notes["started"] = datetime.fromisoformat(started).isoformat()
        except ValueError:
            raise InputError(f"{started!r} is no date and time; write it like 2024-05-17T08:30:00") from None
    return origin._replace(**notes)


def _from_format_1(content: Mapping[str, Any], written: float) -> dict[str, Any]:
    def origin(fingerprint: str, source: str, video: list[str]) -> dict[str, Any]:
        has_looks = bool(video and content["image_model"])
        return {
            "fingerprint": fingerprint,
            "source": source,
            "tracks": [],
            "tracks_digest": None,
            "video": {"places": video, "digest": None, "dated": written} if video else None,
            "versions": {"reader": 1, "trajectories": 1} | ({"looks": 1} if has_looks else {}),
        }

    return {
        **content,
        "model": None if content["model"] == _FORMAT_1_SHIPPED_MODEL else content["model"],
        "versions": {"candidates": 1},
        "videos": {name: origin(**fields) for name, fields in content["videos"].items()},
    }

"""Keeps a video's tracks, and the chunks of an unfinished scan, in the user's cache folder. It is safe to delete."""

import contextlib
import itertools
import logging
import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock, Timeout

from viref_jax.runtime.files import replacing
from viref_jax.tracks.scene import Track
from viref_jax.tracks.tracking.detections import Detections, Keyframe
from viref_jax.tracks.tracking.scanning import Chunk, State

_TRACKS = "tracks.npz"

_log = logging.getLogger(__name__)


def cache_root() -> Path:
    return platformdirs.user_cache_path("viref-jax") / "tracks"


class Cache:
    """Of one video and detector. A file that is missing or damaged is computed again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._chunks = 0

    def tracks(self) -> list[Track] | None:
        if (kept := _load(self._folder / _TRACKS)) is None:
            return None
        parts = (kept["rows"][start:end] for start, end in itertools.pairwise(np.cumsum([0, *kept["lengths"]])))
        return [
            Track(number, str(label), rows[:, 0].astype(np.int64), rows[:, 1:5] / 10, rows[:, 5] / 1000)
            for number, (label, rows) in enumerate(zip(kept["labels"], parts, strict=True), 1)
        ]

    def finish(self, tracks: Sequence[Track]) -> None:
        """Keeps boxes to a tenth of a pixel. Tracks must be numbered from 1."""
        scale = np.array([[1, 10, 10, 10, 10, 1000]])
        rows = [(np.c_[one.frames, one.boxes, one.confidence] * scale).round().astype(np.int32) for one in tracks]
        columns = {
            "labels": np.array([track.label for track in tracks], str),
            "lengths": np.array([len(track.frames) for track in tracks], np.int64),
            "rows": np.concatenate([np.zeros((0, 6), np.int32), *rows]),
        }
        _save(self._folder / _TRACKS, columns)
        for file in self._folder.iterdir():
            if file.name != _TRACKS:
                file.unlink()

    def resume(self) -> State | None:
        """The state after the last chunk that was kept. Later chunks are added behind it."""
        kept = _load(self._folder / "state.npz")
        if kept is None or any(_load(self._chunk(number)) is None for number in range(kept["chunks"])):
            return None
        self._chunks = int(kept["chunks"])
        frame, detected = kept["frames"].tolist()
        return State(frame, detected, kept["reference"], kept["restless"], _detections(kept))

    def add(self, chunk: Chunk) -> None:
        keyframes, state = chunk
        columns = {
            "frames": np.array([one.frame for one in keyframes], np.int64),
            "cuts": np.array([one.after_cut for one in keyframes], bool),
            "counts": np.array([len(one.detections.boxes) for one in keyframes], np.int64),
        }
        found = Detections.concatenate([one.detections for one in keyframes])
        _save(self._chunk(self._chunks), columns | found._asdict())
        self._chunks += 1
        place = {"chunks": np.array(self._chunks), "frames": np.array([state.frame, state.detected])}
        pictures = {"reference": state.reference, "restless": state.restless}
        _save(self._folder / "state.npz", place | pictures | state.known._asdict())

    def keyframes(self) -> Iterator[Keyframe]:
        """Reads one chunk at a time."""
        for number in range(self._chunks):
            with np.load(self._chunk(number)) as file:
                kept = dict(file)
            found, bounds = _detections(kept), itertools.pairwise(np.cumsum([0, *kept["counts"]]))
            for frame, rows, cut in zip(kept["frames"], bounds, kept["cuts"], strict=True):
                yield Keyframe(int(frame), found.take(slice(*rows)), bool(cut))

    def _chunk(self, number: int) -> Path:
        return self._folder / f"chunk-{number:06}.npz"


@contextlib.contextmanager
def opened_cache(key: str, name: str) -> Iterator[Cache]:
    """Waits for any other process that tracks the same video. A read-only home costs only time."""
    folder = cache_root() / key
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        with tempfile.TemporaryDirectory() as scratch:
            yield Cache(folder if _load(folder / _TRACKS) else Path(scratch))
        return
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        _log.info("%s is being tracked by another process; waiting for it", name)
        held = lock.acquire()
    with held:
        yield Cache(folder)


def _detections(arrays: Mapping[str, np.ndarray]) -> Detections:
    return Detections(*(arrays[name] for name in Detections._fields))


def _save(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def _load(path: Path) -> dict[str, np.ndarray] | None:
    with contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as file:
        return dict(file)
    return None

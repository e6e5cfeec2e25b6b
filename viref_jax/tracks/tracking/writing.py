"""Writes tracks as the CSV of `viref track`."""

import contextlib
import csv
import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from viref_jax.errors import InputError
from viref_jax.runtime.files import as_text_cell, replacing
from viref_jax.tracks.formats.named_columns import OWN_HEADER
from viref_jax.tracks.scene import Scene, Track
from viref_jax.tracks.tracking.cache import cache_root
from viref_jax.tracks.tracking.detections import interpolate
from viref_jax.tracks.tracking.joining import LONGEST_GAP

_FRAMES_AT_ONCE = 2000


def write_tracks(path: Path, scene: Scene, *, may_replace: bool) -> None:
    """Unless `may_replace`, an existing file must be one that was written here and not edited since."""
    path.parent.mkdir(parents=True, exist_ok=True)
    written = cache_root() / "written"  # an empty file for each digest, as a CSV has no room for a mark
    with replacing(path) as scratch:
        with scratch.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(OWN_HEADER)
            writer.writerows(_rows(scene))
        new, old = _digest(scratch), _digest(path) if path.is_file() else None
        is_ours = old is not None and (old == new or (written / old).exists())
        if (path.exists() or path.is_symlink()) and not (may_replace or is_ours):
            raise InputError(
                f"{path}: viref did not write this file, or it was edited since; move it or use another folder"
            )
    with contextlib.suppress(OSError):
        written.mkdir(parents=True, exist_ok=True)
        (written / new).touch()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _rows(scene: Scene) -> Iterator[tuple[object, ...]]:
    """In order of frame, then of id."""
    tracks = [_filled(scene, track) for track in scene.tracks]
    spans = np.array([track.frames[[0, -1]] for track in tracks], np.int64).reshape(-1, 2)
    for start in range(0, spans.max(initial=-1) + 1, _FRAMES_AT_ONCE):
        end, rows = start + _FRAMES_AT_ONCE, []
        for track in (tracks[number] for number in np.flatnonzero((spans[:, 0] < end) & (spans[:, 1] >= start))):
            part = slice(*np.searchsorted(track.frames, [start, end]))
            frames, boxes = track.frames[part].tolist(), track.boxes[part]
            places = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).round(2).tolist()
            confidence = [""] * len(frames) if track.confidence is None else track.confidence[part].tolist()
            rows += [
                (frame, as_text_cell(track.id), *place, track.label, sure)
                for frame, place, sure in zip(frames, places, confidence, strict=True)
            ]
        yield from sorted(rows, key=lambda row: row[0])


def _filled(scene: Scene, track: Track) -> Track:
    """Another tracker's track, with a box in each frame of its short gaps. Our own are filled already."""
    gaps = np.flatnonzero((np.diff(track.frames) > 1) & (np.diff(scene.seconds(track.frames)) <= LONGEST_GAP))
    if not len(gaps) or track.confidence is not None:
        return track
    frames = np.union1d(track.frames, np.concatenate([np.arange(*track.frames[gap : gap + 2]) for gap in gaps]))
    return Track(
        track.id, track.label, frames, interpolate(scene.seconds(frames), scene.seconds(track.frames), track.boxes)
    )

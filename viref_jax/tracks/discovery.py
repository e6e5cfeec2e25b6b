"""Which files under a path are tracks, and of which videos. Only a file that may hold several videos is read whole."""

import hashlib
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes
from viref_jax.tracks.folders import folder_name, head_if_readable, walk
from viref_jax.tracks.formats import frame_files, ilsvrc, mot, named_columns, stanford_drone, ultralytics, virat
from viref_jax.tracks.metadata import video_name
from viref_jax.tracks.namesakes import as_name
from viref_jax.tracks.recognition import IGNORED_REGIONS, Columns, holds_tracks, may_hold_several, read_file

TRACK_SUFFIXES = (".txt", ".csv", ".tsv", ".xml", ".json")
_NO_TRACKS = re.compile(r".*\.viratdata\.(events|mapping).*|(det|readme|licen[cs]e)\.txt", re.IGNORECASE)

_log = logging.getLogger(__name__)


class TrackFiles(NamedTuple):
    """One video's tracks."""

    name: str
    origin: Path  # the file, or the folder of a file for each frame
    files: Sequence[Path]  # all that `read` depends on
    read: Callable[[], Boxes]
    digest: bytes | None = None  # stands for the contents of `files`, where they hold other videos too

    @property
    def is_nameless(self) -> bool:
        """A gt.txt has no name of its own, and takes its folder's."""
        return self.origin.stem.lower() == "gt" and len(self.files) == 1 and self.digest is None


def find_track_files(path: Path, columns: Columns = None) -> tuple[list[TrackFiles], list[Path]]:
    """The tracks at or under a path, and the other text files there."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir():
        return _videos_in(path, columns), []
    found: list[TrackFiles] = []
    others: list[Path] = []
    for folder, names in walk(path):
        series = defaultdict(list)
        for name in names:
            stem, suffix = os.path.splitext(name)  # noqa: PTH122 (a million paths would take seconds)
            if suffix.lower() in TRACK_SUFFIXES and not _NO_TRACKS.fullmatch(name):
                match = ultralytics.NUMBERED.fullmatch(stem)
                series[(match[1], suffix.lower()) if match else (name, "")].append(folder / name)
        for (prefix, suffix), files in series.items():
            if per_frame := _per_frame(folder, prefix, suffix, files, columns):
                found.append(per_frame)
                continue
            for file in files:
                if IGNORED_REGIONS.fullmatch(file.name):
                    _log.info("%s: skipped, as it holds regions to ignore, not objects", file)
                elif holds_tracks(file, columns):
                    found += _videos_in(file, columns)
                elif file.suffix.lower() != ".json":
                    others.append(file)
    return _without_json_copies(found), others


def claim_or_skip(others: Sequence[Path], unmet: Collection[str], columns: Columns) -> list[TrackFiles]:
    """A file named like a video that has no tracks yet counts as its tracks, so that reading it tells its fault."""
    found = []
    for file in others:
        if as_name(file.stem) in unmet:
            found += _videos_in(file, columns)
        elif re.fullmatch(r"[-0-9.,;\s]*", head_if_readable(file)[:200]):
            _log.warning("%s: skipped, as it is empty, or its numbers are no tracks in a known format", file)
    return found


def _without_json_copies(found: Sequence[TrackFiles]) -> list[TrackFiles]:
    """Data sets often ship their tracks once more, converted to JSON."""
    originals = {tracks.name for tracks in found if tracks.origin.suffix.lower() != ".json"}
    kept, skipped = [], Counter[Path]()
    for tracks in found:
        if tracks.origin.suffix.lower() == ".json" and tracks.name in originals:
            skipped[tracks.origin] += 1
        else:
            kept.append(tracks)
    for file, count in skipped.items():
        _log.warning("%s: skipped %d of its videos, which other track files hold too", file, count)
    return kept


def _per_frame(folder: Path, prefix: str, suffix: str, files: Sequence[Path], columns: Columns) -> TrackFiles | None:
    """The tracks in a series of numbered files, if each file is one frame."""
    heads = [head_if_readable(file) for file in files[:: max(1, len(files) // 5)]] if suffix in (".txt", ".xml") else []
    if suffix == ".xml" and not prefix and any(re.search(r"<annotation\b", head) for head in heads):
        return TrackFiles(folder_name(folder), folder, files, partial(ilsvrc.read, files))
    if suffix != ".txt":
        return None
    if not any(map(str.strip, heads)):
        heads = [next((head for head in map(head_if_readable, files) if head.strip()), "")]
    if columns and "frame" not in named_columns.find_layout(columns, "--columns", needs_frame=False).columns:
        read = partial(frame_files.read, files, columns)
    elif not columns and any(map(ultralytics.recognises, heads)):
        read = partial(ultralytics.read, files)
    elif not columns and frame_files.recognises(heads):
        read = partial(frame_files.read, files)
    else:
        return None
    name = prefix if prefix.lower().strip("-") not in ("", "frame", "img", "image") else ""
    return TrackFiles(name or folder_name(folder, ["labels", "img1"]), folder, files, read)


def _videos_in(file: Path, columns: Columns) -> list[TrackFiles]:
    name = stanford_drone.clip_name(file) or re.sub(re.escape(virat.SUFFIX) + "$", "", file.stem, flags=re.IGNORECASE)
    if name.lower() == "gt":
        name = folder_name(file.parent, ["gt"]) or name
    whole = TrackFiles(name, file, [file, *mot.companions(file).values()], partial(_read_one, file, columns))
    try:
        videos = read_file(file, columns) if file.is_file() and may_hold_several(file, columns) else {}
    except InputError:
        return [whole]  # The fault is raised when it is read, so that it does not hold up other files.
    if videos.keys() <= {""}:
        return [whole]
    digest = hashlib.sha256(file.read_bytes()).digest()
    return [
        TrackFiles(short or name, file, [file], partial(videos.__getitem__, key), digest)
        for key, short in zip(videos, _short_names(list(videos)), strict=True)
    ]


def _short_names(paths: Sequence[str]) -> list[str]:
    """Files may name their videos by path. Each keeps its last part, or all parts where that is ambiguous."""
    parts = [re.split(r"[/\\]+", video_name(path).encode(errors="replace").decode().strip("/")) for path in paths]
    uses = Counter(path[-1] for path in parts)
    return [path[-1] if uses[path[-1]] == 1 else "_".join(path) for path in parts]


def _read_one(file: Path, columns: Columns) -> Boxes:
    return next(iter(read_file(file, columns).values()))

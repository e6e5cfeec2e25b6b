"""Which files under a path are tracks or videos, and in which format. It looks only at their names and first lines."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes
from viref_jax.tracks.formats import cvat, ilsvrc, kitti, mot, named_columns, ultralytics, virat
from viref_jax.tracks.scene import parse_track_id
from viref_jax.tracks.table import Table, check_size, is_number, read_head
from viref_jax.video.frames import VIDEO_SUFFIXES, is_frame_name

_TRACK_SUFFIXES = (".txt", ".csv", ".tsv", ".xml")
_NO_TRACKS = re.compile(r".*\.viratdata\.(events|mapping).*|det\.txt|(readme|licen[cs]e).*", re.IGNORECASE)
_FRAME_FOLDERS = ("img1", "img", "imgs", "images", "frames")  # named for their content, inside a video's folder
_FORMATS = "MOTChallenge, VIRAT, KITTI, CVAT for video, ILSVRC, Ultralytics, or a CSV with frame, id, x, y, w, h"

_log = logging.getLogger(__name__)


class TrackFiles(NamedTuple):
    """One video's tracks, found but not read."""

    name: str
    origin: Path  # the file, or the folder of a file for each frame
    files: Sequence[Path]  # all that `read` depends on
    read: Callable[[], Boxes]

    @property
    def is_nameless(self) -> bool:
        """A gt.txt is named after its folder, for want of better."""
        return self.origin.stem.lower() == "gt" and len(self.files) == 1


def find_track_files(path: Path, expected: Collection[str] = ()) -> list[TrackFiles]:
    """A file named like an `expected` video counts as its tracks if no other does: reading it tells its fault."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [_single(path)]
    found: list[TrackFiles] = []
    others: list[Path] = []
    for folder, names in _walk(path):
        series = defaultdict(list)
        for name in names:
            stem, suffix = os.path.splitext(name)  # noqa: PTH122 (a million paths would take seconds)
            if suffix.lower() in _TRACK_SUFFIXES and not _NO_TRACKS.fullmatch(name):
                match = ultralytics.NUMBERED.fullmatch(stem)
                series[(match[1], suffix.lower()) if match else (name, "")].append(folder / name)
        for (prefix, suffix), files in series.items():
            if per_frame := _per_frame(folder, prefix, suffix, files):
                found.append(per_frame)
                continue
            for file in files:
                if _holds_tracks(file):
                    found.append(_single(file))
                else:
                    others.append(file)
    unmet = set(expected) - {tracks.name for tracks in found}
    for file in others:
        if file.stem in unmet:
            found.append(_single(file))
        elif re.fullmatch(r"[-0-9.,;\s]*", read_head(file)[:200]):
            _log.warning("%s: skipped, as it is empty, or its numbers are no tracks in a known format", file)
    return found


def find_videos(path: Path) -> dict[str, list[Path]]:
    """Video files and folders of frames, by name."""
    if not path.exists():
        raise InputError(f"{path}: no such video or folder")
    if not path.is_dir():
        return {path.stem: [path]}
    found = defaultdict(list)
    for folder, names in _walk(path):
        videos = [folder / name for name in names if name[name.rfind(".") :].lower() in VIDEO_SUFFIXES]
        for video in videos:
            found[video.stem].append(video)
        if not videos and any(map(is_frame_name, names)):
            found[_folder_name(folder, _FRAME_FOLDERS)].append(folder)
    return dict(found)


def _walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with its files' names. Links are followed, since data sets are often linked into place."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}") from error

    seen: set[Path] = set()
    for place, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(place)
        if (real := folder.resolve()) in seen or (seen and _is_our_output(folder, names)):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")) and name != "lost+found")
        yield folder, sorted(name for name in names if not name.startswith((".", "~$")))


def _head_if_readable(file: Path) -> str:
    try:
        return read_head(file)
    except InputError:
        return ""


def _is_our_output(folder: Path, names: Sequence[str]) -> bool:
    manifests = [name for name in names if name.endswith(".json")][:8]
    return any(re.match(r'\{\s*"format": "viref ', _head_if_readable(folder / name)) for name in manifests)


def _folder_name(folder: Path, generic: Collection[str] = ()) -> str:
    whole = Path(os.path.normpath(folder.absolute()))
    return (whole.parent if whole.name.lower() in generic else whole).name


def _per_frame(folder: Path, prefix: str, suffix: str, files: Sequence[Path]) -> TrackFiles | None:
    """The tracks in a series of numbered files, if each file is one frame."""
    heads = [_head_if_readable(file) for file in files[:: max(1, len(files) // 3)]] if suffix else []
    if suffix == ".xml" and not prefix and any(re.search(r"<annotation\b", head) for head in heads):
        return TrackFiles(_folder_name(folder), folder, files, partial(ilsvrc.read, files))
    if suffix == ".txt" and heads and not any(map(str.strip, heads)):
        heads = [next((head for head in map(_head_if_readable, files) if head.strip()), "")]
    if suffix == ".txt" and any(map(ultralytics.recognises, heads)):
        name = prefix if prefix.lower().strip("-") not in ("", "frame", "img", "image") else ""
        return TrackFiles(name or _folder_name(folder, ["labels"]), folder, files, partial(ultralytics.read, files))
    return None


def _single(file: Path) -> TrackFiles:
    name = re.sub(re.escape(virat.SUFFIX) + "$", "", file.stem, flags=re.IGNORECASE)
    if name.lower() == "gt":
        name = _folder_name(file.parent, ["gt"]) or name
    return TrackFiles(name, file, [file, *mot.companions(file).values()], partial(_read_file, file))


def _is_row(cells: Sequence[str]) -> bool:
    """Every format without a header starts with a whole number; only KITTI has a word among the next ones."""
    enough = len(cells) >= 6 and sum(map(is_number, cells[:6])) >= 4
    return enough and isinstance(parse_track_id(cells[0]), int)


def _find_table(file: Path) -> Table | None:
    return Table.find(file, named_columns.is_header, _is_row)


def _foreign_header(table: Table) -> str | None:
    """The line above a table's rows, if it names each column in words that we don't know."""
    above = next((line for line in reversed(table.titles) if line.strip()), "#")
    cells = [cell for cell in above.split(table.separator.strip() or None) if cell.strip()]
    if table.header or above.startswith("#") or len(cells) != table.width or virat.recognises(table):
        return None
    return None if any(is_number(cell.strip()) for cell in cells) else above


def _holds_tracks(file: Path) -> bool:
    """Whether a file in a folder is meant as tracks, whole or damaged."""
    if not os.access(file, os.R_OK):
        return True  # reading it reports the fault, and the other files can still be used
    head = read_head(file)
    if virat.SUFFIX in file.name.lower() or file.name.lower() == "gt.txt" or "\0" in head:
        return True
    if file.suffix.lower() == ".xml":
        return "<annotations" in head
    table = _find_table(file)
    if table and _foreign_header(table):
        _log.warning("%s: skipped, as its header names no frame, id and box", file)
        return False
    return table is not None


def _read_file(file: Path) -> Boxes:
    check_size(file)
    head = read_head(file)
    if not head.strip():
        raise InputError(f"{file}: it is empty")
    if file.suffix.lower() in VIDEO_SUFFIXES:
        raise InputError(f"{file}: this is a video; give it as --video, and a tracker's output for it as --tracks")
    if re.search(r"<annotation\b", head) or ultralytics.recognises(head):
        raise InputError(f"{file}: this is a single frame's boxes; give the folder that holds all frames' files")
    if file.suffix.lower() == ".xml" or head.lstrip().startswith(("<?xml", "<annotations")):
        return cvat.read(file)
    table = _find_table(file)
    if table is None:
        raise InputError(f"{file}: these are no tracks in a known format ({_FORMATS})")
    if header := _foreign_header(table):
        raise InputError(f"{file}: the header {header[:80]!r} must name the columns, as in frame, id, x, y, w, h")
    reader = next((reader for reader in (virat, kitti, mot) if reader.recognises(table)), named_columns)
    return reader.read(table)

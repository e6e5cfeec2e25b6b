"""Which format a track file has, from its first lines, and so which reader it goes to."""

import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes
from viref_jax.tracks.formats import (
    cvat,
    detrac,
    frame_files,
    json_files,
    kitti,
    mot,
    named_columns,
    stanford_drone,
    ultralytics,
    virat,
)
from viref_jax.tracks.scene import parse_track_id
from viref_jax.tracks.table import Table, check_size, is_number, read_head
from viref_jax.video.frames import VIDEO_SUFFIXES

Columns = Sequence[str] | None  # the value of --columns

IGNORED_REGIONS = re.compile(r".*(_gt_ignore|_IgR|ignored?[_-]?regions?)\.txt", re.IGNORECASE)  # UAVDT, UA-DETRAC
_PROSE = re.compile(r"readme|licen[cs]e", re.IGNORECASE)
_DETRAC = re.compile(r"<sequence[\s>]")
_NAME_THEM = "name the columns in a header or with --columns, as in frame,id,x,y,w,h"

_log = logging.getLogger(__name__)


def holds_tracks(file: Path, columns: Columns) -> bool:
    """Whether a file in a folder is meant as tracks, whole or damaged."""
    if not os.access(file, os.R_OK):
        return True  # reading it reports the fault, and the other files can still be used
    head = read_head(file)
    if file.suffix.lower() == ".json":
        return json_files.holds_tracks(file, head)
    if "\0" in head:
        return not _PROSE.fullmatch(file.stem)
    if virat.SUFFIX in file.name.lower() or file.name.lower() == "gt.txt":
        return True
    if file.suffix.lower() == ".xml":
        return "<annotations" in head or bool(_DETRAC.search(head) and re.search("<(frame|ignored_region)", head))
    table = _find_table(file, columns)
    if table and _PROSE.match(file.name) and sum(bool(line.strip()) for line in table.titles) > 1:
        _log.info("%s: skipped, as it is a text that only quotes some rows", file)
        return False
    if table and not columns and _foreign_header(table):
        _log.warning("%s: skipped, as its header names no frame, id and box; %s", file, _NAME_THEM)
        return False
    return table is not None


def may_hold_several(file: Path, columns: Columns) -> bool:
    """Whether the file must be read to learn which videos it holds."""
    head = read_head(file)
    if file.suffix.lower() == ".json" or json_files.is_json(head) or re.search(r"<project[\s>]", head):
        return True
    table = None if "\0" in head else _find_table(file, columns)
    return table is not None and named_columns.has_video_column(columns or table.header or ())


def read_file(file: Path, columns: Columns) -> dict[str, Boxes]:
    """The boxes of each video by the name that the file gives it, which is "" if it gives none."""
    check_size(file)
    head = read_head(file)
    if not head.strip():
        raise InputError(f"{file}: it is empty")
    if file.suffix.lower() in VIDEO_SUFFIXES:
        raise InputError(f"{file}: this is a video; give it as --video, and a tracker's output for it as --tracks")
    if IGNORED_REGIONS.fullmatch(file.name):
        raise InputError(f"{file}: by its name, it holds regions to ignore, not objects; give the tracks beside it")
    if file.suffix.lower() == ".json" or json_files.is_json(head):
        if found := json_files.read(file):
            return found
        raise InputError(f"{file}: it holds no boxes")
    if re.search(r"<annotation\b", head) or (not columns and _is_one_frame(file, head)):
        raise InputError(f"{file}: this is a single frame's boxes; give the folder that holds all frames' files")
    if file.suffix.lower() == ".xml" or head.lstrip().startswith(("<?xml", "<annotations", "<sequence")):
        return {"": detrac.read(file)} if _DETRAC.search(head) else cvat.read(file)
    return _read_table(file, columns)


def _is_one_frame(file: Path, head: str) -> bool:
    return ultralytics.recognises(head) or (file.stem.isdecimal() and frame_files.recognises([head]))


def _read_table(file: Path, columns: Columns) -> dict[str, Boxes]:
    table = _find_table(file, columns)
    if table is None and columns:
        raise InputError(f"{file}: none of its first rows has numbers where --columns {','.join(columns)} has them")
    if table is None:
        raise InputError(f"{file}: these are no tracks in a known format; if it is a table of boxes, {_NAME_THEM}")
    if columns:
        return named_columns.read(table, columns)
    if header := _foreign_header(table):
        raise InputError(f"{file}: the header {header[:80]!r} is not understood; you must {_NAME_THEM}")
    reader = next((reader for reader in (virat, kitti, stanford_drone, mot) if reader.recognises(table)), None)
    return {"": reader.read(table)} if reader else named_columns.read(table)


def _is_row(cells: Sequence[str]) -> bool:
    """Every format without a header starts with a whole number; only KITTI has a word among the next ones."""
    enough = len(cells) >= 6 and sum(map(is_number, cells[:6])) >= 4
    return enough and isinstance(parse_track_id(cells[0]), int)


def _find_table(file: Path, columns: Columns) -> Table | None:
    if not columns:
        return Table.find(file, named_columns.is_header, _is_row)
    numbers = named_columns.find_layout(columns, "--columns", needs_frame=False).numbers

    def is_row(cells: Sequence[str]) -> bool:
        return len(cells) > max(numbers) and all(is_number(cells[column]) for column in numbers)

    return Table.find(file, lambda cells: len(cells) >= len(columns) and named_columns.is_header(cells), is_row)


def _foreign_header(table: Table) -> str | None:
    """The line above a table's rows, if it names each column in words that we don't know."""
    above = next((line for line in reversed(table.titles) if line.strip()), "#")
    cells = [cell for cell in above.split(table.separator.strip() or None) if cell.strip()]
    if table.header or above.startswith("#") or len(cells) != table.width or virat.recognises(table):
        return None
    return None if any(is_number(cell.strip()) for cell in cells) else above

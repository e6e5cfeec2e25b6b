"""A video's frame size and rate: from a table, from options, from the track file or from the video itself."""

import configparser
import logging
import math
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, Size
from viref_jax.tracks.table import Table, find_columns, open_text
from viref_jax.video.frames import VIDEO_SUFFIXES, VideoInfo

MAX_SIDE = 65_536  # pixels
FPS_RANGE = (0.01, 10_000)

_COLUMNS = {
    "video": ("video", "videoname", "videoid", "name", "sequence", "clip", "file", "filename"),
    "width": ("width", "w", "imwidth", "framewidth"),
    "height": ("height", "h", "imheight", "frameheight"),
    "fps": ("fps", "framerate", "rate"),
}

_log = logging.getLogger(__name__)


def check_fps(fps: float, place: str) -> float:
    if not FPS_RANGE[0] <= fps <= FPS_RANGE[1]:
        raise InputError(f"{place}: the frame rate must be from {FPS_RANGE[0]} to {FPS_RANGE[1]:,}, not {fps:g}")
    return float(fps)


def check_frame_size(sides: Sequence[float], place: str) -> Size:
    if len(sides) != 2 or not all(2 < side <= MAX_SIDE and side == int(side) for side in sides):
        given = "x".join(f"{side:g}" for side in sides)
        raise InputError(f"{place}: width and height must be whole numbers from 3 to {MAX_SIDE:,}, not {given}")
    return Size(int(sides[0]), int(sides[1]))


def stated_size(entry: Mapping[str, Any] | None, path: Path) -> Size | None:
    """The size in a JSON object, if it has a width and a height."""
    if not entry or not entry.get("width") or not entry.get("height"):
        return None
    return check_frame_size([float(entry["width"]), float(entry["height"])], str(path))


def video_name(text: str) -> str:
    """A video's name as a table has it, where people also write the name of its file."""
    name = unicodedata.normalize("NFC", text.strip())
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.lower() in VIDEO_SUFFIXES else name


def read_metadata(path: Path) -> dict[str, tuple[Size, float]]:
    """Size and frame rate by video name, from the columns video, width, height and fps."""
    table = Table.find(
        path,
        is_header=lambda cells: len(find_columns(cells, _COLUMNS)) >= 3,
        is_row=lambda cells: len(cells) == 4 and all(cell[:1].isdigit() for cell in cells[1:]),
    )
    columns = find_columns(table.header or list(_COLUMNS), _COLUMNS) if table else {}
    if table is None or len(columns) < len(_COLUMNS):
        raise InputError(f"{path}: expected a table with the columns {', '.join(_COLUMNS)}")
    numbers, texts = table.columns([columns[role] for role in ("width", "height", "fps")], [columns["video"]])
    names = texts[columns["video"]]
    facts: dict[str, tuple[Size, float]] = {}
    for (line, _), code, width, height, fps in zip(table.rows(), names.codes, *numbers.values(), strict=True):
        name, place = video_name(names.values[code]), f"{path}:{line}"
        if not name:
            raise InputError(f"{place}: this row names no video; mend or delete it")
        row = check_frame_size((width, height), place), check_fps(fps, place)
        if facts.setdefault(name, row) != row:
            raise InputError(f"{place}: {name} has other values further up; keep one of the two rows")
    return facts


def read_sequence_info(path: Path) -> tuple[Size, float]:
    """Size and frame rate from the seqinfo.ini of a MOTChallenge sequence."""
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    with open_text(path) as file:
        lines = [line.strip() for line in file]
    try:
        parser.read_file(lines, path.name)
        values = {key: value for section in parser.values() for key, value in section.items()}
        width, height, fps = (float(values[key].strip("\"'")) for key in ("imwidth", "imheight", "framerate"))
    except (configparser.Error, KeyError, ValueError) as error:
        raise InputError(f"{path}: expected [Sequence] with numbers for imWidth, imHeight and frameRate") from error
    return check_frame_size((width, height), str(path)), check_fps(fps, str(path))


def reconcile(
    origin: str, boxes: Boxes, size: Size | None, fps: float | None, video: VideoInfo | None
) -> tuple[Size, float]:
    """The frame size and rate of a scene. The video's own count first."""
    if video is not None:
        given, size = size, Size(video.width, video.height)
        if given not in (None, size, video.stored_size):
            raise InputError(
                f"{origin}: the size is given as {given}, but the video is {size}; "
                f"if the tracks were made at {given}, give that as --track-size instead"
            )
        if fps and video.fps and not math.isclose(fps, video.fps, rel_tol=0.01):
            _log.warning("%s: using the video's own %.4g frames a second, not %.4g", origin, video.fps, fps)
        fps = video.fps or fps
    else:
        size = boxes.size or size
    fps = fps or boxes.fps
    if size is None or fps is None:
        lacking = {"frame size": "--size WxH"} if size is None else {}
        lacking |= {"frame rate": "--fps N"} if fps is None else {}
        raise InputError(
            f"{origin}: its {' and '.join(lacking)} cannot be told; give {' '.join(lacking.values())}, "
            f"{'' if video else 'or --video, '}or a row for it in --metadata"
        )
    return size, fps


def tracked_size(boxes: Boxes, size: Size, given: Size | None, video: VideoInfo | None) -> Size:
    """The frame that the boxes were drawn on. Where pixels are not square, it may differ from the displayed `size`.

    Trackers see the stored pixels, as OpenCV gives them. Tools in a browser see the displayed picture, which shows in
    the size that they state, or in boxes whose centres lie beyond the stored frame.
    """
    if video is None or video.stored_size is None:
        return size
    stored = Size(*video.stored_size)
    if stated := boxes.size or given:
        return min(stored, size, key=lambda frame: abs(frame.aspect - stated.aspect))
    centres = (boxes.corners[:, :2] + boxes.corners[:, 2:]) / 2
    only_displayed = (centres > stored).any(axis=1) & (centres <= size).all(axis=1)
    return size if np.count_nonzero(only_displayed) > 0.05 * len(centres) else stored

"""Label Studio's JSON and JSON-MIN exports of video tasks: keyframes from 1, with boxes in percent of the frame."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from jaxtyping import Float

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, Numbering, from_corner_and_size
from viref_jax.tracks.metadata import check_fps
from viref_jax.tracks.table import Coded
from viref_jax.video.frames import VIDEO_SUFFIXES

NAME = "Label Studio video JSON"
MAX_BOXES = 5_000_000  # of one video, after interpolation

Entry = Mapping[str, Any]


def recognises(content: Any) -> bool:
    try:
        return any(_regions(task) for task in _tasks(content))
    except (TypeError, AttributeError, KeyError):
        return False


def read(content: Any, path: Path) -> dict[str, Boxes]:
    found: dict[str, Boxes] = {}
    for number, task in enumerate(_tasks(content), 1):
        if regions := _regions(task):
            name, id_ = _video_name(task), task.get("id", number)
            if name in found or (not name and len(_tasks(content)) > 1):
                name = f"{Path(name).stem or path.stem}_{id_}"
            found[name] = _boxes(f"{path}, task {id_}", regions)
    return found


def _tasks(content: Any) -> Sequence[Entry]:
    return content if isinstance(content, list) else [content]


def _regions(task: Entry) -> dict[str, Entry]:
    """The tracks by id, from the task's last annotation that was not cancelled, or else its last prediction."""
    for attempt in reversed([*task.get("predictions", ()), *task.get("annotations", ())]):
        if isinstance(attempt, dict) and not attempt.get("was_cancelled") and attempt.get("result"):
            values: dict[str, dict[str, Any]] = {}
            for number, result in enumerate(attempt["result"], 1):  # a region's label may be a result of its own
                values.setdefault(str(result.get("id", number)), {}).update(result.get("value", {}))
            return {id_: value for id_, value in values.items() if value.get("sequence")}
    # JSON-MIN lists the regions, without ids, under the name of their tag.
    entries = (entry for value in task.values() if isinstance(value, list) for entry in value)
    regions = [entry for entry in entries if isinstance(entry, dict) and entry.get("sequence")]
    return {str(number): region for number, region in enumerate(regions, 1)}


def _video_name(task: Entry) -> str:
    """The video's file name, without the eight hex digits that an upload puts before it."""
    for value in task.get("data", task).values():
        for part in re.split(r"[?&=]", unquote(value)) if isinstance(value, str) else ():
            if Path(part).suffix.lower() in VIDEO_SUFFIXES:
                return re.sub(r"^[0-9a-f]{8}-", "", Path(part).name) if "upload/" in part else Path(part).name
    return ""


def _boxes(place: str, regions: Mapping[str, Entry]) -> Boxes:
    tracks, room = [], MAX_BOXES
    for region in regions.values():
        tracks.append(_interpolate(region, room, place))
        room -= len(tracks[-1])
    rows, owners = np.concatenate(tracks), np.repeat(np.arange(len(tracks)), [len(track) for track in tracks])
    ids = list(regions)
    # Frames count at the rate of the labelling set-up (24 by default), which need not be the video's.
    count, duration = (regions[ids[0]].get(key) for key in ("framesCount", "duration"))
    return Boxes(
        NAME,
        lambda row: f"{place}, region {ids[owners[row]]}",
        rows[:, 0],
        Coded(ids, owners),
        from_corner_and_size(rows[:, 1:5] / 100),
        Coded([str((region.get("labels") or [""])[0]) for region in regions.values()], owners),
        angles=rows[:, 5] if rows[:, 5].any() else None,
        first_frame=1,
        numbering=Numbering.TIME,
        fps=check_fps(count / duration, place) if count and duration else None,
        is_annotation=True,
    )


def _interpolate(region: Entry, room: int, place: str) -> Float[np.ndarray, "box 6"]:
    """Rows of frame, x, y, width, height and rotation. An enabled keyframe lasts until the next, or to the end."""
    keys = sorted(region["sequence"], key=lambda key: float(key["frame"]))
    values = np.array(
        [[*(key[name] for name in ("frame", "x", "y", "width", "height")), key.get("rotation") or 0] for key in keys],
        float,
    )
    values[:, 5] = np.unwrap(values[:, 5], period=360)
    starts = [int(frame) for frame in values[:, 0]]
    edges = itertools.pairwise([*starts, max(starts[-1], int(region.get("framesCount") or 0)) + 1])
    spans = [
        (start, end if key.get("enabled", True) else start + 1) for key, (start, end) in zip(keys, edges, strict=True)
    ]
    if sum(end - start for start, end in spans) > room:
        raise InputError(f"{place}: its keyframes span over {MAX_BOXES:,} boxes, which is the limit; split the video")
    frames = np.unique(np.concatenate([np.arange(*span) for span in spans]))
    return np.column_stack([frames, *(np.interp(frames, values[:, 0], column) for column in values.T[1:])])

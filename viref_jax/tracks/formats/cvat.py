"""CVAT for video 1.1: an XML file of a task or a project, with a <track> of <box> elements for each object."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from jaxtyping import Float

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, Size
from viref_jax.tracks.formats.xml_files import frame_size, number, parsing
from viref_jax.tracks.table import Coded

_log = logging.getLogger(__name__)


class _Track(NamedTuple):
    id: str
    label: str
    rows: Float[np.ndarray, "box 6"]  # frame, four corners, and 1 if it is marked as outside


class _Task(NamedTuple):
    name: str
    size: Size | None
    offset: float  # what a project adds to this task's frame numbers


def read(path: Path) -> dict[str, Boxes]:
    """The boxes of each annotated task of a project by name, or those of a single task under ""."""
    tracks: dict[str | None, list[_Track]] = defaultdict(list)
    tasks: dict[str | None, _Task] = {}
    size, shapes = None, 0
    with parsing(path), path.open("rb") as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag == "original_size":
                size = frame_size(element, path)
            elif element.tag == "project":
                tasks = _read_tasks(element, path)
            elif element.tag == "image":
                raise InputError(f'{path}: this is "CVAT for images", which has no tracks; export "CVAT for video"')
            elif element.tag == "track":
                id_ = element.get("id", "").strip()
                rows = _read_track(element, f"{path}, track {id_}")
                tracks[element.get("task_id")].append(_Track(id_, element.get("label", ""), rows))
                shapes += element.find("box") is None and len(element) > 0
                element.clear()
    if element.tag != "annotations":
        raise InputError(f"{path}: expected CVAT's <annotations> or UA-DETRAC's <sequence>, not <{element.tag}>")
    if shapes:
        _log.warning("%s: left out %d tracks of polygons, points or other shapes that are no boxes", path, shapes)
    if len(tracks) < 2 and (not tracks or len(tasks) < 2):
        return {"": _boxes(path, next(iter(tracks.values()), []), _Task("", size, 0))}
    if unlisted := tracks.keys() - tasks.keys():
        raise InputError(f"{path}: it has tracks of task {unlisted.pop()}, which it does not list; export it again")
    return {tasks[task].name: _boxes(path, found, tasks[task]) for task, found in tracks.items()}


def _read_tasks(project: ElementTree.Element, path: Path) -> dict[str | None, _Task]:
    """A project numbers the frames of its tasks in one run, which starts again with each subset."""
    tasks: dict[str | None, _Task] = {}
    offsets: dict[str, float] = defaultdict(float)
    for task in project.iter("task"):
        id_, subset = task.findtext("id", "").strip(), task.findtext("subset", "")
        name = (task.findtext("source") or task.findtext("name") or "").strip()
        if not name or any(name == other.name for other in tasks.values()):
            name = f"{Path(name).stem or path.stem}_{id_}"
        size = task.find("original_size")
        tasks[id_] = _Task(name, None if size is None else frame_size(size, path), offsets[subset])
        step = re.search(r"step=([0-9]+)", task.findtext("frame_filter", ""))
        start, length = (number(task.findtext(key) or "0", key, path) for key in ("start_frame", "size"))
        offsets[subset] += start + (int(step[1]) if step else 1) * length
    return tasks


def _boxes(path: Path, tracks: Sequence[_Track], task: _Task) -> Boxes:
    rows = np.concatenate([np.zeros((0, 6)), *(track.rows for track in tracks)])
    owners = np.repeat(np.arange(len(tracks)), np.array([len(track.rows) for track in tracks], np.int64))
    # Early versions of CVAT added no offset.
    offset = task.offset if rows[:, 0].min(initial=np.inf) >= task.offset else 0
    return Boxes(
        "CVAT for video",
        lambda row: f"{path}, track {tracks[int(owners[row])].id}",
        rows[:, 0] - offset,
        Coded([track.id for track in tracks], owners),
        rows[:, 1:5],
        Coded([track.label for track in tracks], owners),
        ignored={"marked as outside": rows[:, 5] == 1},
        size=task.size,
        is_annotation=True,
    )


def _read_track(track: ElementTree.Element, place: str) -> Float[np.ndarray, "box 6"]:
    rows = []
    for box in track.findall("box"):
        frame, left, top, right, bottom = (
            number(box.get(key), key, place) for key in ("frame", "xtl", "ytl", "xbr", "ybr")
        )
        angle = math.radians(number(box.get("rotation", "0"), "rotation", place))
        if angle and math.isfinite(angle):  # about the centre; we keep the upright box around it
            cos, sin, width, height = abs(math.cos(angle)), abs(math.sin(angle)), right - left, bottom - top
            wider, taller = (width * cos + height * sin - width) / 2, (width * sin + height * cos - height) / 2
            left, top, right, bottom = left - wider, top - taller, right + wider, bottom + taller
        rows.append((frame, left, top, right, bottom, box.get("outside", "0").strip().lower() in ("1", "true")))
    return np.array(rows).reshape(-1, 6)

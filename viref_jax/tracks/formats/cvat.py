"""CVAT for video 1.1: one XML file, with a <track> of <box> elements for each object."""

import logging
import math
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from jaxtyping import Float

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes
from viref_jax.tracks.formats.xml_files import frame_size, number, parsing
from viref_jax.tracks.table import Coded

_log = logging.getLogger(__name__)


def read(path: Path) -> Boxes:
    ids, labels, parts, tasks, size, shapes = [], [], [], set(), None, 0
    with parsing(path), path.open("rb") as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag == "original_size":
                size = frame_size(element, path)
            elif element.tag == "image":
                raise InputError(f'{path}: this is "CVAT for images", which has no tracks; export "CVAT for video"')
            elif element.tag == "track":
                ids.append(element.get("id", "").strip())
                labels.append(element.get("label", ""))
                tasks.add(element.get("task_id"))
                parts.append(_read_track(element, f"{path}, track {ids[-1]}"))
                shapes += element.find("box") is None and len(element) > 0
                element.clear()
    if element.tag != "annotations":
        raise InputError(f"{path}: expected CVAT's <annotations>, not <{element.tag}>")
    if len(tasks) > 1:
        raise InputError(f"{path}: this project holds {len(tasks)} videos; export each task by itself")
    if shapes:
        _log.warning("%s: left out %d tracks of polygons, points or other shapes that are no boxes", path, shapes)
    rows = np.concatenate([np.zeros((0, 5)), *parts])
    tracks = np.repeat(np.arange(len(parts)), np.array([len(part) for part in parts], np.int64))
    return Boxes(
        lambda row: f"{path}, track {ids[tracks[row]]}",
        rows[:, 0],
        Coded(ids, tracks),
        rows[:, 1:],
        Coded(labels, tracks),
        size=size,
    )


def _read_track(track: ElementTree.Element, place: str) -> Float[np.ndarray, "box 5"]:
    rows = []
    for box in track.findall("box"):
        if box.get("outside", "0").strip().lower() in ("1", "true"):
            continue
        frame, left, top, right, bottom = (
            number(box.get(key), key, place) for key in ("frame", "xtl", "ytl", "xbr", "ybr")
        )
        angle = math.radians(number(box.get("rotation", "0"), "rotation", place))
        if angle and math.isfinite(angle):  # about the centre; we keep the upright box around it
            cos, sin, width, height = abs(math.cos(angle)), abs(math.sin(angle)), right - left, bottom - top
            wider, taller = (width * cos + height * sin - width) / 2, (width * sin + height * cos - height) / 2
            left, top, right, bottom = left - wider, top - taller, right + wider, bottom + taller
        rows.append((frame, left, top, right, bottom))
    return np.array(rows).reshape(-1, 5)

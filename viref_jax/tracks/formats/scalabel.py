"""Scalabel JSON, the format of BDD100K: a list of frames, each with its video's name, its index and its labels."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from viref_jax.tracks.boxes import Boxes, Numbering, Size
from viref_jax.tracks.metadata import stated_size
from viref_jax.tracks.table import Coded

NAME = "BDD100K (Scalabel) JSON"

Entry = Mapping[str, Any]

_log = logging.getLogger(__name__)


def recognises(content: Any) -> bool:
    frames = _frames(content)
    first = frames[0] if isinstance(frames, list) and frames else None
    return isinstance(first, dict) and ("frameIndex" in first or {"index", "labels"} <= first.keys())


def read(content: Any, path: Path) -> dict[str, Boxes]:
    size = stated_size((content.get("config") or {}).get("imageSize"), path) if isinstance(content, dict) else None
    rows: dict[str, list[tuple[Entry, Entry]]] = defaultdict(list)
    shapes = 0
    for frame in _frames(content):
        labels = frame.get("labels") or ()
        boxed = [(frame, label) for label in labels if label.get("box2d")]
        rows[str(frame.get("videoName") or frame.get("video_name") or "")] += boxed
        shapes += len(labels) - len(boxed)
    if shapes:
        _log.warning("%s: left out %d labels that have no box2d", path, shapes)
    return {name: _boxes(path, pairs, size) for name, pairs in rows.items() if pairs}


def _frames(content: Any) -> Any:
    return content.get("frames") if isinstance(content, dict) else content


def _is_crowd(label: Entry) -> bool:
    attributes = label.get("attributes") or {}
    return any(attributes.get(key) for key in ("crowd", "Crowd", "ignored"))


def _boxes(path: Path, pairs: Sequence[tuple[Entry, Entry]], size: Size | None) -> Boxes:
    frames, labels = zip(*pairs, strict=True)
    return Boxes(
        NAME,
        lambda row: f"{path}, frame {frames[row].get('name', row)}",
        np.array([float(frame.get("frameIndex", frame.get("index"))) for frame in frames], float),
        Coded.of(str(label.get("id")) for label in labels),
        np.array([[float(label["box2d"][side]) for side in ("x1", "y1", "x2", "y2")] for label in labels]),
        Coded.of(str(label.get("category")) for label in labels),
        ignored={"marked as crowds or ignored": np.array([_is_crowd(label) for label in labels])},
        numbering=Numbering.TRACKED,  # BDD100K labels 5 of its videos' 30 frames a second
        size=stated_size(frames[0].get("size"), path) or size,
        is_annotation=labels[0].get("score") is None,
    )

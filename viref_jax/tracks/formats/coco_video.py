"""COCO-style video JSON, as TAO and MMTracking write it: videos, their images, and annotations with a track id."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, from_corner_and_size
from viref_jax.tracks.metadata import check_fps, stated_size
from viref_jax.tracks.table import Coded

NAME = "COCO-style video JSON"

Entry = Mapping[str, Any]


def recognises(content: Any) -> bool:
    if not isinstance(content, dict) or "annotations" not in content or not isinstance(content.get("images"), list):
        return False
    keys = {key for image in content["images"][:1] if isinstance(image, dict) for key in image}
    return "videos" in content or bool(keys & {"video_id", "frame_id", "frame_index"})


def read(content: Entry, path: Path) -> dict[str, Boxes]:
    images = {image["id"]: image for image in content["images"]}
    videos = {video["id"]: video for video in content.get("videos", ())}
    categories = {category["id"]: category["name"] for category in content.get("categories", ())}
    # Most count from 0, but converters of MOT data keep its frame_id from 1.
    first = int(min(map(_frame, images.values()), default=0) == 1 and "frame_index" not in content["images"][0])
    rows = defaultdict(list)
    for annotation in content["annotations"]:
        if (image := images.get(annotation["image_id"])) is None:
            raise InputError(f"{path}: an annotation is of image {annotation['image_id']}, which it does not list")
        rows[image.get("video_id")].append((image, annotation))
    found: dict[str, Boxes] = {}
    for id_, pairs in rows.items():
        video = videos.get(id_, {})
        name = str(video.get("name") or video.get("file_name") or (f"{path.stem}_{id_}" if len(rows) > 1 else ""))
        found[f"{name}_{id_}" if name in found else name] = _boxes(path, video, pairs, categories, first)
    return found


def _frame(image: Entry) -> float:
    return float(image["frame_id"] if "frame_id" in image and "frame_index" not in image else image["frame_index"])


def _boxes(
    path: Path, video: Entry, pairs: Sequence[tuple[Entry, Entry]], categories: Mapping[int, str], first: int
) -> Boxes:
    images, annotations = zip(*pairs, strict=True)
    fps = video.get("fps")
    return Boxes(
        NAME,
        lambda row: f"{path}, image {images[row]['id']}",
        np.array([_frame(image) for image in images]),
        Coded.of(str(entry.get("track_id", entry.get("instance_id"))) for entry in annotations),
        from_corner_and_size(np.array([entry["bbox"] for entry in annotations], float).reshape(len(pairs), 4)),
        Coded.of(str(categories.get(entry.get("category_id"), entry.get("category_id"))) for entry in annotations),
        ignored={"marked as crowds": np.array([bool(entry.get("iscrowd")) for entry in annotations])},
        first_frame=first,
        size=stated_size(video, path) or stated_size(images[0], path),
        fps=check_fps(float(fps), str(path)) if fps else None,
        is_annotation="score" not in annotations[0],
    )

"""Which of the JSON formats a file has."""

import json
import re
from pathlib import Path
from typing import Any

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes
from viref_jax.tracks.formats import coco_video, label_studio, scalabel
from viref_jax.tracks.table import open_text

_TRACK_KEYS = re.compile(r'"(videorectangle|framesCount|frameIndex|box2d|video_id|track_id)"')
_OUTER_KEYS = re.compile(r'"(videos|images|annotations|categories|licenses|sequence)"\s*:')


def is_json(head: str) -> bool:
    return re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', head) is not None


def holds_tracks(path: Path, head: str) -> bool:
    """Whether a JSON file in a folder is meant as tracks, whole or damaged."""
    if not _TRACK_KEYS.search(head) and not _OUTER_KEYS.search(head):
        return False
    try:
        content = _load(path)
    except InputError:
        return _TRACK_KEYS.search(head) is not None
    return any(reader.recognises(content) for reader in (coco_video, scalabel, label_studio))


def read(path: Path) -> dict[str, Boxes]:
    content = _load(path)
    for reader in (coco_video, scalabel, label_studio):
        if reader.recognises(content):
            try:
                return reader.read(content, path)
            except InputError:
                raise
            except KeyError as error:
                raise InputError(f"{path}: it looks like {reader.NAME}, but an entry lacks {error}") from error
            except (TypeError, ValueError, AttributeError, IndexError, ArithmeticError) as error:
                raise InputError(f"{path}: it looks like {reader.NAME}, but a value is wrong ({error})") from error
    raise InputError(
        f"{path}: this JSON holds no video tracks in a known format "
        f"({coco_video.NAME}, {scalabel.NAME} or {label_studio.NAME})"
    )


def _load(path: Path) -> Any:
    with open_text(path) as file:
        try:
            return json.load(file)
        except json.JSONDecodeError as error:
            fault = "holds more than one JSON value" if error.msg == "Extra data" else "is cut off or damaged JSON"
            raise InputError(f"{path}:{error.lineno}: it {fault} ({error.msg}, column {error.colno})") from error
        except RecursionError as error:
            raise InputError(f"{path}: this JSON is nested too deeply to be tracks") from error

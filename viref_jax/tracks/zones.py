"""Named zones and lines that a user draws on a camera's picture, and their JSON file."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from viref_jax.errors import InputError, some_of
from viref_jax.tracks.trajectories import VideoFacts

MAX_ZONES, MAX_POINTS, MAX_BYTES = 100, 200, 1 << 20

_FORM = 'expected {"zones": {"yard": [[x, y], [x, y], [x, y]]}, "lines": {"gate": [[x, y], [x, y]]}}'
_SECTIONS = {"zones": 3, "lines": 2}  # with the fewest points of each


class Zone(NamedTuple):
    points: Float[np.ndarray, "point 2"]  # pixels
    is_line: bool  # or else a polygon


def read_zones(path: Path, videos: Sequence[VideoFacts]) -> dict[str, Any]:
    """Each video's zones in the form that an index keeps.

    A file is for all the videos, unless it has a section for each under "videos". In a folder, each file is named
    like its video or like the start of its videos' names.
    """
    if not path.is_dir():
        content = _read_json(path)
        if not (isinstance(content, dict) and content.keys() == {"videos"} and isinstance(content["videos"], dict)):
            return {video.name: normalise_zones(content, video, str(path)) for video in videos}
        sections = {name: (section, f"{path}, video {name}") for name, section in content["videos"].items()}
    else:
        sections = {file.stem: (_read_json(file), str(file)) for file in sorted(path.glob("*.[jJ][sS][oO][nN]"))}
    found = {}
    for video in videos:
        if names := [name for name in sections if re.match(rf"{re.escape(name)}(?![^\W_])", video.name)]:
            content, place = sections[max(names, key=len)]
            found[video.name] = normalise_zones(content, video, place)
    if not found:
        raise InputError(f"{path}: none of its zones is named for a video here ({some_of([v.name for v in videos])})")
    return found


def normalise_zones(content: Any, video: VideoFacts, place: str) -> dict[str, dict[str, list[list[float]]]]:
    """Checks the zones of one video, and gives them in pixels. Points that all lie within 0 to 1 are fractions."""
    if not isinstance(content, dict):
        raise InputError(f"{place}: {_FORM}")
    sections = {str(key).casefold(): value for key, value in content.items()}
    entries: list[tuple[str | None, Any, Any]] = []
    if sections and sections.keys() <= _SECTIONS.keys() and all(isinstance(one, dict) for one in sections.values()):
        entries = [(kind, name, points) for kind, section in sections.items() for name, points in section.items()]
    else:  # names and points alone
        entries = [(None, name, points) for name, points in content.items()]
    if len(entries) > MAX_ZONES:
        raise InputError(f"{place}: {len(entries)} zones and lines is past the limit of {MAX_ZONES}")

    zones: dict[str, dict[str, list[list[float]]]] = {kind: {} for kind in _SECTIONS}
    for kind, name, given in entries:
        name, points = " ".join(name.split()), _points(given, video, f"{place}: {name!r}")
        kind = kind or ("lines" if len(points) == 2 else "zones")
        if len(np.unique(points, axis=0)) < _SECTIONS[kind]:
            raise InputError(f"{place}: {name!r} needs at least {_SECTIONS[kind]} different points")
        if not re.search(r"\w", name) or name.casefold() in map(str.casefold, [*zones["zones"], *zones["lines"]]):
            raise InputError(f"{place}: {name!r} is no name, or is used twice; give each place a name of its own")
        zones[kind][name] = points.round(2).tolist()
    return zones


def zones_of(stored: Mapping[str, Any] | None) -> dict[str, Zone]:
    return {
        name: Zone(np.array(points, float), kind == "lines")
        for kind, section in (stored or {}).items()
        for name, points in section.items()
    }


def _points(given: Any, video: VideoFacts, place: str) -> Float[np.ndarray, "point 2"]:
    try:
        points = np.array(given, float)
    except (TypeError, ValueError, OverflowError):
        points = np.empty(0)
    if points.ndim != 2 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise InputError(f"{place} is no list of points, each of two finite numbers; {_FORM}")
    if len(points) > MAX_POINTS:
        raise InputError(f"{place} has {len(points)} points, past the limit of {MAX_POINTS}")
    size = np.array([[video.width, video.height]])
    points = points * size if abs(points).max() <= 1 else points
    if (abs(points / size - 0.5) > 0.6).any():
        raise InputError(
            f"{place} reaches outside the {video.width}x{video.height} picture of {video.name}; "
            "give its points in those pixels, or as fractions from 0 to 1"
        )
    return points


def _read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: it is larger than the limit of {MAX_BYTES:,} bytes for zones")
        return json.loads(path.read_bytes(), object_pairs_hook=lambda pairs: _without_repeats(pairs, path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except json.JSONDecodeError as error:
        found = repr(error.doc[error.pos : error.pos + 20]) if error.doc[error.pos :] else "the end of the file"
        raise InputError(f"{path}:{error.lineno}: this is not JSON ({error.msg}, at {found})") from error
    except (UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: this is not JSON in UTF-8") from error


def _without_repeats(pairs: list[tuple[str, Any]], path: Path) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for name, value in pairs:
        if name in content:
            raise InputError(f"{path}: {name!r} is there twice; give each place a name of its own")
        content[name] = value
    return content

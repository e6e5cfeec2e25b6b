"""Walking a user's folder: its videos, and everything in it that viref did not write itself."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from viref_jax.errors import InputError
from viref_jax.tracks.formats import stanford_drone
from viref_jax.tracks.namesakes import as_name
from viref_jax.tracks.table import read_head
from viref_jax.video.frames import RESULT_NAME, VIDEO_SUFFIXES, is_frame_name

_FRAME_FOLDERS = ("img1", "img", "imgs", "images", "frames")  # named for their content, inside a video's folder


def find_videos(path: Path, track_names: Collection[str] = ()) -> dict[str, list[Path]]:
    """Video files and folders of frames by name, without the pictures and clips of results."""
    if not path.exists():
        raise InputError(f"{path}: no such video or folder")
    if not path.is_dir():
        return {as_name(path.stem): [path]}
    folders = list(walk(path))
    known = {*track_names, *(folder_name(folder, _FRAME_FOLDERS) for folder, _ in folders)}
    known |= {Path(name).stem for _, names in folders for name in names if _is_video(name)}
    # A user's own 01-02-2024.mp4 has the form of a result's name too, but no other video's name inside it.
    spelled = {re.sub(r"\W+", "_", as_name(name)).encode()[:60].decode(errors="ignore") for name in known}

    def is_result(name: str) -> bool:
        match = RESULT_NAME.fullmatch(name)
        return match is not None and match["video"] in spelled and Path(name).stem not in track_names

    found = defaultdict(list)
    for folder, every in folders:
        names = [name for name in every if not is_result(name)]
        videos = [folder / name for name in names if _is_video(name)]
        for video in videos:
            found[as_name(stanford_drone.clip_name(video) or video.stem)].append(video)
        if not videos and any(map(is_frame_name, names)):
            found[as_name(folder_name(folder, _FRAME_FOLDERS))].append(folder)
    return dict(found)


def walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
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


def head_if_readable(file: Path) -> str:
    try:
        return read_head(file)
    except InputError:
        return ""


def _is_our_output(folder: Path, names: Sequence[str]) -> bool:
    manifests = [name for name in names if name.endswith(".json")][:8]
    return any(re.match(r'\{\s*"format": "viref ', head_if_readable(folder / name)) for name in manifests)


def folder_name(folder: Path, generic: Collection[str] = ()) -> str:
    whole = Path(os.path.normpath(folder.absolute()))
    return (whole.parent if whole.name.lower() in generic else whole).name


def _is_video(name: str) -> bool:
    return name[name.rfind(".") :].lower() in VIDEO_SUFFIXES

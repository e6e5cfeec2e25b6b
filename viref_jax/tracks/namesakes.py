"""Tells apart track files and videos that have the same name in different folders."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path


def as_name(text: str) -> str:
    """A file's name as valid text in one spelling. macOS decomposes accents, and a name need not be UTF-8."""
    return unicodedata.normalize("NFC", text.encode(errors="surrogateescape").decode(errors="backslashreplace"))


def qualified_names(name: str, origin: Path) -> list[str]:
    """`name` behind more and more of the folders above its file: tracks, mon/tracks, site/mon/tracks."""
    folders = [folder for folder in map(as_name, origin.resolve().parent.parts[1:]) if folder != name]
    return ["/".join([*folders[len(folders) - count :], name]) for count in range(len(folders) + 1)]


def distinct_name(name: str, origin: Path, others: Sequence[Path]) -> str | None:
    """The shortest name that none of the files `others` could have. None if one of them is in the same folder."""
    theirs = {qualified for other in others for qualified in qualified_names(name, other)}
    return next((qualified for qualified in qualified_names(name, origin) if qualified not in theirs), None)


def own_videos(videos: Sequence[Path], origin: Path, others: Sequence[Path]) -> list[Path]:
    """Of same-named videos, those whose folders are named most like `origin`'s, unless one of `others` fits better."""

    def likeness(video: Path, tracks: Path) -> int:
        return len(set(video.absolute().parts) & set(tracks.absolute().parent.parts))

    mine = [video for video in videos if all(likeness(video, origin) >= likeness(video, other) for other in others)]
    best = max((likeness(video, origin) for video in mine), default=0)
    return [video for video in mine if likeness(video, origin) == best]

"""How an index finds a video's files again, and knows whether they are still the ones that it read."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Self

from viref_jax.errors import InputError
from viref_jax.video.digest import video_digest

_COPY_SECONDS = 1.0  # an index and a video that were copied together are dated about this close


class VideoState(NamedTuple):
    status: Literal["none", "present", "missing", "changed"]
    path: Path | None = None  # only where present
    message: str | None = None  # the fault and its remedy, where missing or changed


class VideoLink(NamedTuple):
    places: Sequence[str]  # see `places_of`
    digest: str | None  # None in a link of format 1
    dated: float | None = None  # without a digest: when the index was written, in seconds since 1970

    @classmethod
    def to(cls, video: Path, directory: Path) -> Self:
        return cls(places_of(video, directory), video_digest(video))

    def state(self, name: str, directory: Path) -> VideoState:
        other = None
        for path in resolve_places(self.places, directory):
            try:
                if self._is_indexed_recording(path):
                    return VideoState("present", path)
            except (OSError, InputError):  # gone, unreadable, or a folder that has lost frames
                continue
            other = other or path
        if other:
            return VideoState(
                "changed",
                message=f"{other}: it has changed since {name} was indexed; put the indexed recording back, "
                "or run `viref index` with this one as --video and its own --tracks",
            )
        return VideoState(
            "missing",
            message=f"{self.places[0]}: this video has gone or cannot be read; "
            "if it has moved, run `viref index` again with its new place as --video",
        )

    def _is_indexed_recording(self, path: Path) -> bool:
        digest = video_digest(path)
        return digest == self.digest if self.dated is None else path.stat().st_mtime <= self.dated + _COPY_SECONDS


def places_of(path: Path, directory: Path) -> list[str]:
    """The absolute path, then the one relative to the index: either may still hold after a move."""
    return [str(path.resolve()), os.path.relpath(path.resolve(), directory)]


def resolve_places(places: Sequence[str], directory: Path) -> list[Path]:
    return [Path(os.path.realpath(directory / place)) for place in places]

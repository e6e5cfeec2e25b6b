"""The one type that every track format is read into."""

import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

TrackId = int | str


def parse_track_id(text: str) -> TrackId:
    """A whole number however it is spelled (7, 07, 7.0, 7.0e+00), or else the text itself."""
    text = text.strip()
    if re.fullmatch(r"[+-]?[0-9]{1,30}([.,]0*|(\.[0-9]{1,30})?[eE][+-]?[0-9]{1,2})?", text):
        number = Decimal(text.replace(",", "."))
        if number == int(number):
            return int(number)
    return text


def sample_period(fps: float) -> float:
    """Seconds between the paper's samples, which are the frames whose number is a multiple of `int(fps)`."""
    return max(int(fps), 1) / fps


@dataclass(frozen=True, eq=False)
class Track:
    """One object. Its frames count from 0, rise strictly and may have gaps; every box has an area."""

    id: TrackId
    label: str  # one of `classes.CLASSES`
    frames: Int[np.ndarray, " box"]
    boxes: Float[np.ndarray, "box 4"]  # left, top, right, bottom, in pixels of the upright frame
    confidence: Float[np.ndarray, " box"] | None = None  # from our own tracker only


@dataclass(frozen=True, eq=False)
class Scene:
    """One video's tracks, in order of id."""

    name: str
    width: int
    height: int
    fps: float
    tracks: tuple[Track, ...]
    video: Path | None = None  # a video file or a folder of numbered frames
    timestamps: Float[np.ndarray, " frame"] | None = None  # seconds from the first frame, where the rate varies

    def seconds(self, frames: Int[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
        return frames / self.fps if self.timestamps is None else self.timestamps[frames]

"""What every format's reader returns: the boxes as the file has them, before any cleaning."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from viref_jax.tracks.table import Coded


class Size(NamedTuple):
    width: int
    height: int

    @property
    def aspect(self) -> float:
        return self.width / self.height

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


@dataclass(frozen=True, eq=False)
class Boxes:
    place: Callable[[int], str]  # where a row stands in the user's files
    frames: Float[np.ndarray, " row"]
    ids: Coded
    corners: Float[np.ndarray, "row 4"]  # left, top, right, bottom, in pixels or as fractions of the frame
    classes: Coded | None = None  # names or numbers
    class_names: Mapping[int, str] | None = None  # what class numbers mean, where the format says
    ignored: Bool[np.ndarray, " row"] | None = None  # rows that the format marks as no object
    first_frame: int = 0  # the number that the format gives a video's first frame
    size: Size | None = None  # of the frames that the boxes were drawn on, where the file says
    fps: float | None = None


def from_corner_and_size(boxes: Float[np.ndarray, "row 4"]) -> Float[np.ndarray, "row 4"]:
    with np.errstate(all="ignore"):
        return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def from_centre_and_size(boxes: Float[np.ndarray, "row 4"]) -> Float[np.ndarray, "row 4"]:
    with np.errstate(all="ignore"):
        return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])

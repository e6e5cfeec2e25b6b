"""What every format's reader returns: the boxes as the file has them, before any cleaning."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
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


class Numbering(Enum):
    """What a file's frame numbers count."""

    VIDEO = auto()  # the video's frames
    UNKNOWN = auto()  # usually the video's frames, but a tracker that skips frames may count only those it saw
    TRACKED = auto()  # the frames that were tracked
    STRIDES = auto()  # the same, where the tracker takes the last frame of each stride, as Ultralytics does
    TIME = auto()  # ticks of `Boxes.fps`, whatever the video's rate


@dataclass(frozen=True, eq=False)
class Boxes:
    layout: str  # completes "read as ..."
    place: Callable[[int], str]  # where a row stands in the user's files
    frames: Float[np.ndarray, " row"]
    ids: Coded
    corners: Float[np.ndarray, "row 4"]  # left, top, right, bottom, in pixels or as fractions of the frame
    classes: Coded | None = None  # names or numbers
    _: KW_ONLY
    class_names: Mapping[int, str] | None = None  # what class numbers mean, where the format says
    likely_class_names: Mapping[int, str] | None = None  # the same where the format is inferred; --classes overrides it
    ignored: Mapping[str, Bool[np.ndarray, " row"]] = field(default_factory=dict)  # rows that are no object, by reason
    angles: Float[np.ndarray, " row"] | None = None  # degrees clockwise about the top left corner
    first_frame: int = 0  # the number that the format gives a video's first frame
    numbering: Numbering = Numbering.VIDEO
    size: Size | None = None  # of the frames that the boxes were drawn on, where the file says
    fps: float | None = None
    is_annotation: bool = False  # people gave the ids, so each is one object
    columns_assumed: bool = False  # nothing names the columns, so the layout is checked against the boxes
    sizes_assumed: bool = False  # width and height might really be right and bottom


def from_corner_and_size(boxes: Float[np.ndarray, "row 4"]) -> Float[np.ndarray, "row 4"]:
    with np.errstate(all="ignore"):
        return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def from_centre_and_size(boxes: Float[np.ndarray, "row 4"]) -> Float[np.ndarray, "row 4"]:
    with np.errstate(all="ignore"):
        return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])


def rows_where(cells: Coded, is_meant: Callable[[str], bool]) -> Bool[np.ndarray, " row"]:
    """The rows whose text passes a test, which runs once for each distinct text."""
    return np.array([is_meant(cell) for cell in cells.values], bool)[cells.codes]

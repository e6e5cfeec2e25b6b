"""A text file for each frame, numbered in its name: Refer-KITTI's and FairMOT's class, id and box, or --columns."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, Numbering, from_centre_and_size, from_corner_and_size
from viref_jax.tracks.formats.named_columns import find_layout
from viref_jax.tracks.formats.ultralytics import NUMBERED
from viref_jax.tracks.placement import are_fractions
from viref_jax.tracks.table import Coded, is_number, open_text

_CORNER, _CENTRE = ("class", "id", "x", "y", "w", "h"), ("class", "id", "cx", "cy", "w", "h")
_MOT = ("frame", "id", "x", "y", "w", "h")


def recognises(heads: Sequence[str]) -> bool:
    """Whether numbered files are frames rather than videos: no id in the second column occurs twice in one."""
    tables = [rows for head in heads if (rows := [_cells(line) for line in head.splitlines() if line.strip()])]
    if not tables or not all(len({tuple(row[1:2]) for row in rows}) == len(rows) for rows in tables):
        return False
    if not all(len(row) >= 6 and all(map(is_number, row[1:])) for rows in tables for row in rows):
        return False
    return len(tables) > 2 or all(re.match(r"-?0?\.", rows[0][4]) for rows in tables)


def read(files: Sequence[Path], columns: Sequence[str] | None = None) -> Boxes:
    numbers = {file: int(NUMBERED.findall(file.stem)[-1][1]) for file in files}
    places, rows = [], []
    for file in files:
        with open_text(file) as lines:
            for line, text in enumerate(lines, 1):
                if text.strip() and not text.startswith("#"):
                    places.append((file, line))
                    rows.append(_cells(text))
    frames = np.array([numbers[file] for file, _ in places], float)
    # A first column that keeps step with the files' numbers is a frame, not a class.
    leads = {float(row[0]) - frame if row[0].isdecimal() else None for row, frame in zip(rows, frames, strict=True)}
    names = columns or (_MOT if leads in ({-1}, {0}, {1}) and len(set(frames)) > 1 else _CORNER)
    layout = find_layout(names, "--columns", needs_frame=False)
    values = np.empty((len(rows), 4))
    for index, (row, (file, line)) in enumerate(zip(rows, places, strict=True)):
        try:
            if len(row) < len(names) or (names is _CORNER and len(row) > len(names)):
                raise ValueError
            values[index] = [float(row[layout.columns[side]]) for side in layout.sides]
        except ValueError:
            raise InputError(
                f"{file}:{line}: expected {', '.join(names)}; mend the row, or name other columns with --columns"
            ) from None
    if names is _CORNER and _are_centres(values, files[0]):
        layout = find_layout(_CENTRE, "", needs_frame=False)
    return Boxes(
        f"a file for each frame, of {layout}",
        lambda row: "{}:{}".format(*places[row]),
        frames,
        Coded.of(row[layout.columns["id"]] for row in rows),
        layout.to_corners(values),
        Coded.of(row[layout.columns["class"]] for row in rows) if "class" in layout.columns else None,
        first_frame=min(1, *numbers.values()),
        numbering=Numbering.TRACKED,
        columns_assumed=not columns,
        sizes_assumed=not columns and layout.to_corners is from_corner_and_size,
    )


def _cells(line: str) -> list[str]:
    return re.split(r"[,;\s]+", line.strip())


def _are_centres(values: Float[np.ndarray, "row 4"], file: Path) -> bool:
    """FairMOT writes centres where Refer-KITTI writes corners. The reading that keeps boxes inside the frame wins."""
    readings = from_corner_and_size(values), from_centre_and_size(values)
    if not are_fractions(readings[0]):
        return False
    as_corners, as_centres = (np.count_nonzero((boxes < -0.005) | (boxes > 1.005)) for boxes in readings)
    return bool(as_centres < as_corners or (as_centres == as_corners and file.parent.name == "img1"))

"""Ultralytics' `save_txt`: a file for each frame, of class, centre and size as fractions, [confidence,] [id]."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, Numbering, from_centre_and_size
from viref_jax.tracks.table import Coded, open_text

NUMBERED = re.compile(r"(.*?)_?([0-9]+)")  # a file's stem: the video's name and the frame


def recognises(head: str) -> bool:
    """A class and then a fraction, where other formats have a second whole number."""
    return re.match(r"\s*[0-9]+ +0\.[0-9]*[1-9][0-9]*( +[0-9.e-]+){3}", head) is not None


def read(files: Sequence[Path]) -> Boxes:
    places, frames, classes, rows = [], [], [], []
    for file in files:
        frame = float(NUMBERED.findall(file.stem)[-1][1])
        with open_text(file) as lines:
            for line, cells in enumerate(map(str.split, lines), 1):
                if not cells:
                    continue
                try:
                    values = [float(cell) for cell in cells]
                except ValueError:
                    values = []
                if not 5 <= len(values) <= 7:
                    raise InputError(
                        f"{file}:{line}: expected 5 to 7 numbers (class, x, y, width, height, confidence, id); "
                        "track with a detection model, not one for masks, poses or turned boxes"
                    )
                places.append((file, line))
                frames.append(frame)
                classes.append(cells[0])
                rows.append(values[1:] + [np.nan] * (7 - len(values)))
    table = np.array(rows).reshape(-1, 6)
    # A frame in which nothing was tracked has no ids, so a sixth number is one only if confidences were not saved.
    sixth, seventh = table[:, 4], table[:, 5]
    with_confidence = np.isfinite(seventh).any() or ((sixth > 0) & (sixth < 1)).any()
    return Boxes(
        "Ultralytics labels",
        lambda row: "{}:{}".format(*places[row]),
        np.array(frames),
        Coded.of(map(str, (seventh if with_confidence else sixth).tolist())),
        from_centre_and_size(table[:, :4]),
        Coded.of(classes),
        first_frame=1,
        numbering=Numbering.STRIDES,
    )

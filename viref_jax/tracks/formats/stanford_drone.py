"""Stanford Drone and other VATIC exports: id, left, top, right, bottom, frame, lost, occluded, generated, label."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from viref_jax.tracks.boxes import Boxes
from viref_jax.tracks.table import Table, is_number


def clip_name(file: Path) -> str | None:
    """The data set keeps bookstore/video0/annotations.txt and bookstore/video0/video.mov; both are bookstore_video0."""
    folder = file.absolute().parent
    if file.stem in ("annotations", "video") and re.fullmatch(r"video[0-9]+", folder.name):
        return f"{folder.parent.name}_{folder.name}"
    return None


def recognises(table: Table) -> bool:
    if table.header or table.width < 10:
        return False
    rows = [row for row in table.sample if len(row) >= 10]
    return all(all(re.fullmatch(r"[01]([.,]0*)?", cell) for cell in row[6:9]) and not is_number(row[9]) for row in rows)


def read(table: Table) -> Boxes:
    # Any attributes follow the label.
    numbers, texts = replace(table, is_ragged=True).columns(range(1, 7), (0, 9))
    # The data set's "Cart" is a golf cart.
    labels = texts[9]._replace(values=["vehicle" if name.lower() == "cart" else name for name in texts[9].values])
    return Boxes(
        "Stanford Drone (id, left, top, right, bottom, frame, lost, occluded, generated, label)",
        table.place,
        numbers[5],
        texts[0],
        np.column_stack([numbers[column] for column in range(1, 5)]),
        labels,
        ignored={"marked as lost": numbers[6] == 1},
        is_annotation=True,
    )

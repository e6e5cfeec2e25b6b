"""VIRAT Ground 2.0 box files: id, duration, frame, left, top, width, height, type."""

import re

import numpy as np

from viref_jax.tracks.boxes import Boxes, Size, from_corner_and_size
from viref_jax.tracks.table import Table

SUFFIX = ".viratdata.objects"

_TYPES = {1: "person", 2: "car", 3: "vehicle", 4: "object", 5: "bike"}
# The scenes that METU-VIREF uses. Their files state neither size nor rate: these follow from how far the boxes reach
# and from the clips' lengths.
_SCENES = {
    "0002": (Size(1280, 720), 30.0),
    **dict.fromkeys(("0100", "0101", "0102"), (Size(1280, 720), 23.97)),
    **dict.fromkeys(("0401", "0500", "0502", "0503"), (Size(1920, 1080), 30.0)),
}


def scene_facts(name: str) -> tuple[Size, float] | None:
    match = re.match(r"VIRAT_S_([0-9]{4})", name, re.IGNORECASE)
    return _SCENES.get(match[1]) if match else None


def recognises(table: Table) -> bool:
    """Under another name, it is recognised by rows that repeat their first two values, as MOT's never do."""
    if SUFFIX in table.path.name.lower():
        return True
    if table.header or table.width != 8:
        return False
    rows = [tuple(row) for row in table.sample if len(row) == 8 and not row[1].startswith("-")]
    return bool(rows) and len({row[:3] for row in rows}) > 1.5 * len({row[:2] for row in rows})


def read(table: Table) -> Boxes:
    numbers, texts = table.columns(range(2, 7), (0, 7))
    corners = from_corner_and_size(np.column_stack([numbers[column] for column in range(3, 7)]))
    return Boxes(
        "VIRAT (id, duration, frame, left, top, width, height, type)",
        table.place,
        numbers[2],
        texts[0],
        corners,
        texts[7],
        class_names=_TYPES,
        is_annotation=True,
        columns_assumed=SUFFIX not in table.path.name.lower(),
    )

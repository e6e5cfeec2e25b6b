"""KITTI tracking labels: frame, id, type, truncation, occlusion, angle, left, top, right, bottom, then 3D values."""

import numpy as np

from viref_jax.tracks.boxes import Boxes, rows_where
from viref_jax.tracks.table import Table, is_number


def recognises(table: Table) -> bool:
    return table.header is None and table.width in (17, 18) and not all(map(is_number, table.sample[0][:3]))


def read(table: Table) -> Boxes:
    numbers, texts = table.columns((0, 6, 7, 8, 9), (1, 2))
    corners = np.column_stack([numbers[column] for column in range(6, 10)])
    ignored = {"marked DontCare": rows_where(texts[2], lambda name: name.lower() == "dontcare")}
    return Boxes("KITTI tracking labels", table.place, numbers[0], texts[1], corners, texts[2], ignored=ignored)

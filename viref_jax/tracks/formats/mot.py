"""MOTChallenge text: frame (from 1), id, left, top, width, height, then perhaps confidence, class and more."""

from pathlib import Path

import numpy as np

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, from_corner_and_size
from viref_jax.tracks.class_lists import KNOWN_LISTS, read_class_names
from viref_jax.tracks.metadata import read_sequence_info
from viref_jax.tracks.scene import parse_track_id
from viref_jax.tracks.table import Table, find_columns, is_number


def sequence_folder(path: Path) -> Path:
    folder = path.absolute().parent
    return folder.parent if folder.name.lower() == "gt" else folder


def companions(path: Path) -> dict[str, Path]:
    """The files that describe this one: a sequence's seqinfo.ini, and the labels.txt that CVAT exports."""
    files = [sequence_folder(path) / "seqinfo.ini"]
    files += [path.with_name("labels.txt")] if path.stem.lower() == "gt" else []
    return {file.name: file for file in files if file.is_file()}


def recognises(table: Table) -> bool:
    """Rows of numbers, bare or under the column names of MOTChallenge's instructions."""
    names = {name: [name] for name in ("frame", "id", "bbleft", "bbtop", "bbwidth", "bbheight", "conf")}
    return table.header is None or list(find_columns(table.header, names).values()) == list(range(7))


def read(table: Table) -> Boxes:
    numbers, texts = table.columns([0, *range(2, min(table.width, 7))], [1, 7] if table.width > 7 else [1])
    for code, cell in enumerate(texts[1].values):
        if is_number(cell) and cell[-1].isdigit() and isinstance(parse_track_id(cell), str):
            raise InputError(
                f"{table.place(int(np.argmax(texts[1].codes == code)))}: {cell} is no track id; without a header the "
                "columns must be frame, id, left, top, width, height"
            )
    corners = from_corner_and_size(np.column_stack([numbers[column] for column in range(2, 6)]))

    # Ground truth marks rows to ignore with 0 among 1s. A tracker writes a confidence there, or a constant.
    ignored = None
    if 6 in numbers and np.isin(numbers[6], (0, 1)).all() and numbers[6].any():
        ignored = numbers[6] == 0

    # In MOT15 the eighth column is a position in the world, or -1.
    classes = texts.get(7)
    if classes and not all(map(_may_be_class, classes.values)):
        classes = None
    beside = companions(table.path)
    names = None
    if "labels.txt" in beside:
        names = read_class_names(str(beside["labels.txt"]), first=1)
    elif "seqinfo.ini" in beside and table.path.stem.lower() == "gt" and table.width == 9:
        names = KNOWN_LISTS["mot"]
    size, fps = read_sequence_info(beside["seqinfo.ini"]) if "seqinfo.ini" in beside else (None, None)
    return Boxes(table.place, numbers[0], texts[1], corners, classes, names, ignored, first_frame=1, size=size, fps=fps)


def _may_be_class(cell: str) -> bool:
    return not cell or cell[0].isalpha() or isinstance(parse_track_id(cell), int)

"""MOTChallenge text and its dialects: frame (from 1), id, left, top, width, height, and then up to four more columns.

Those mean different things in MOT15, MOT17, VisDrone, UAVDT and trackers' output, so their values decide.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Float

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, Numbering, from_corner_and_size
from viref_jax.tracks.class_lists import KNOWN_LISTS, read_class_names
from viref_jax.tracks.metadata import read_sequence_info
from viref_jax.tracks.scene import parse_track_id
from viref_jax.tracks.table import MISSING, Coded, Table, find_columns, is_number

_COLUMNS = "frame, id, left, top, width, height"
_LAST_MOT_OBJECT = 7  # the classes after it are distractors, occluders, reflections and crowds
_UAVDT_CLASSES = {1: "car", 2: "truck", 3: "bus"}

Columns = Mapping[int, Float[np.ndarray, " row"]]  # by position from 0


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
    extra = range(6, min(table.width, 10))
    worded = [column for column in extra if any(_is_word(cell) for row in table.sample for cell in row[column:][:1])]
    numbers, texts = table.columns(
        [0, *range(2, 6), *(column for column in extra if column not in worded)], [1, *worded]
    )
    for code, cell in enumerate(texts[1].values):
        if is_number(cell) and cell[-1].isdigit() and isinstance(parse_track_id(cell), str):
            raise InputError(
                f"{table.place(int(np.argmax(texts[1].codes == code)))}: {cell} is no track id; without a header the "
                f"columns must be {_COLUMNS}, or else name them with --columns"
            )
    named = [texts[column] for column in worded if column < 8 and any(map(str.isalpha, "".join(texts[column].values)))]
    beside = companions(table.path)
    size, fps = read_sequence_info(beside["seqinfo.ini"]) if "seqinfo.ini" in beside else (None, None)
    boxes = Boxes(
        f"MOTChallenge text ({_COLUMNS})",
        table.place,
        numbers[0],
        texts[1],
        from_corner_and_size(np.column_stack([numbers[column] for column in range(2, 6)])),
        named[0] if named else _as_classes(numbers.get(7)),
        first_frame=1,
        numbering=Numbering.UNKNOWN,
        size=size,
        fps=fps,
        columns_assumed=table.header is None and not beside,
        sizes_assumed=not beside,
    )
    return _read_dialect(boxes, numbers, table, beside) if 6 in numbers else boxes


def _read_dialect(boxes: Boxes, numbers: Columns, table: Table, beside: Mapping[str, Path]) -> Boxes:
    """Gives the columns after the box their meaning."""
    stem = table.path.stem.lower()
    is_binary = bool(np.isin(numbers[6], (0, 1)).all())
    flagged = {"flagged 0 in column 7": (numbers[6] == 0) & is_binary & numbers[6].any()}
    if "labels.txt" in beside:
        names = read_class_names(str(beside["labels.txt"]), first=1)
        boxes = replace(boxes, class_names=names, ignored=flagged, numbering=Numbering.TRACKED, is_annotation=True)
        return replace(boxes, layout="CVAT's MOT export")
    if table.width == 9 and 7 in numbers and 8 in numbers:
        if stem.endswith("_gt_whole"):
            classes = _as_classes(numbers[8])
            return replace(boxes, layout="UAVDT ground truth", classes=classes, class_names=_UAVDT_CLASSES)
        in_sequence = "seqinfo.ini" in beside and stem == "gt"
        if in_sequence or (is_binary and _is_mot17(numbers)):
            return _read_mot17(boxes, numbers, in_sequence)
    if table.width == 10 and numbers.keys() >= {7, 8, 9} and _is_visdrone(numbers, stem):
        ignored = {"of ignored regions": numbers[7] == 0}
        return replace(boxes, layout="VisDrone", likely_class_names=KNOWN_LISTS["visdrone"], ignored=ignored)
    if is_binary and _is_flag(numbers, boxes.ids, stem):
        return replace(boxes, ignored=flagged)
    has_classes = boxes.classes is not None and (7 not in numbers or (numbers[7] >= 0).any())
    if not has_classes and _is_class(numbers[6], boxes.ids):
        return replace(boxes, layout=f"{boxes.layout} with a class in column 7", classes=_as_classes(numbers[6]))
    return boxes


def _is_mot17(numbers: Columns) -> bool:
    """MOT16, 17 and 20 flag all but pedestrians with 0, and end in a visibility from 0 to 1."""
    flag, classes, visibility = numbers[6], numbers[7], numbers[8]
    in_range = np.isin(classes, range(1, 14)).all() and ((visibility >= 0) & (visibility <= 1)).all()
    return bool(in_range and (classes != 1).any() and not flag[classes != 1].any())


def _read_mot17(boxes: Boxes, numbers: Columns, in_sequence: bool) -> Boxes:
    """The flag only says what the benchmark scores, so the class decides what is an object."""
    ignored = {
        "of occluders, reflections, distractors or crowds": (numbers[7] > _LAST_MOT_OBJECT) & (numbers[6] == 0),
        "flagged 0 in column 7": (numbers[7] == 1) & (numbers[6] == 0) & numbers[6].any(),
    }
    return replace(
        boxes,
        layout="MOT17 ground truth",
        class_names=KNOWN_LISTS["mot"] if in_sequence else None,
        likely_class_names=KNOWN_LISTS["mot"],
        ignored=ignored,
        numbering=Numbering.VIDEO,
        is_annotation=True,
    )


def _is_visdrone(numbers: Columns, stem: str) -> bool:
    """Score, category, truncation and occlusion. Category 0 is an ignored region, and has the score 0."""
    score, category, levels = numbers[6], numbers[7], np.c_[numbers[8], numbers[9]]
    if not np.isin(category, range(12)).all() or score[category == 0].any():
        return False
    if re.match(r"uav[0-9]{7}_", stem):
        return True
    is_varied = len(np.unique(category)) > 1 or len(np.unique(levels, axis=0)) > 1
    return bool(np.isin(score, (0, 1)).all() and score.any() and np.isin(levels, (0, 1, 2)).all() and is_varied)


def _is_flag(numbers: Columns, ids: Coded, stem: str) -> bool:
    """Whether 0s and 1s in column 7 mark rows to ignore. If whole tracks are 0, only ground truth means that."""
    is_confidence = 7 in numbers and ((numbers[7] >= 0) & (numbers[7] <= 1)).all()
    has_world_positions = 7 in numbers and _as_classes(numbers[7]) is None and not is_confidence
    if has_world_positions or ("gt" in re.split(r"[\W_]", stem) and numbers[6].mean() > 0.5):
        return True
    return bool((np.bincount(ids.codes, 2 * numbers[6] - 1) >= 0).all())


def _is_class(values: Float[np.ndarray, " row"], ids: Coded) -> bool:
    """Whole numbers that differ between tracks and, unlike a confidence, seldom change within one."""
    if _as_classes(values) is None or len(np.unique(values)) < 2 or values.min() < 0:
        return False
    order = np.argsort(ids.codes, kind="stable")
    changes = np.diff(values[order])[np.diff(ids.codes[order]) == 0] != 0
    return bool(changes.sum() <= 0.2 * len(changes))


def _as_classes(values: Float[np.ndarray, " row"] | None) -> Coded | None:
    """The column as class numbers, if it has only whole ones. In MOT15, column 8 is a position in the world."""
    if values is None or not (np.isnan(values) | (values == np.floor(values))).all() or np.isinf(values).any():
        return None
    distinct, codes = np.unique(np.nan_to_num(values, nan=-1), return_inverse=True)
    return Coded([str(int(value)) for value in distinct], codes)


def _is_word(cell: str) -> bool:
    return not is_number(cell) and cell.casefold() not in MISSING

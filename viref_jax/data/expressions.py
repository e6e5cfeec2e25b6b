"""Referring expressions from a table of video, main, context, text."""

from pathlib import Path
from typing import NamedTuple

from viref_jax.errors import InputError
from viref_jax.tracks.metadata import video_name
from viref_jax.tracks.scene import TrackId, parse_track_id
from viref_jax.tracks.table import MISSING, Table, find_columns, is_number

_COLUMNS = {
    "video": ("video", "videoname", "videoid", "clip", "sequence"),
    "main": ("main", "mainid", "mainobject", "mainobjectid", "maintrack", "target", "targetid"),
    "context": ("context", "contextid", "contextobject", "contextobjectid", "contexttrack"),
    "text": ("text", "expression", "referringexpression", "refexp", "sentence", "description", "caption", "query"),
}


class Expression(NamedTuple):
    video: str
    main: TrackId
    context: TrackId
    text: str
    place: str  # "file:line"


def read_expressions(path: Path) -> list[Expression]:
    """Without a header the columns are video, main, context, text; with one they may come in any order."""
    table = Table.find(Path(path), _is_header, _is_row, blanks_separate=False)
    if table is None:
        raise InputError(f"{path}: expected rows of {', '.join(_COLUMNS)}, such as: clip,3,7,a man behind a car")
    header = table.header or list(_COLUMNS)
    columns = find_columns(header, _COLUMNS)
    if lacking := [role for role in _COLUMNS if role not in columns]:
        raise InputError(f"{path}:{len(table.titles) + 1}: the header names no column {' or '.join(lacking)}")

    expressions = []
    for line, cells in table.rows():
        place = f"{path}:{line}"
        while len(cells) > len(header) and not cells[-1].strip():
            cells.pop()
        # Cells beyond the header's are pieces of a text with unquoted separators.
        start, surplus = columns["text"], max(0, len(cells) - len(header))
        cells[start : start + surplus + 1] = [table.separator.join(cells[start : start + surplus + 1])]
        values = [" ".join(cells[column].split()) if column < len(cells) else "" for column in columns.values()]
        if lacking := [role for role, value in zip(columns, values, strict=True) if value.casefold() in MISSING]:
            raise InputError(f"{place}: this row has no {' or '.join(lacking)}; mend or delete it")
        main, context = parse_track_id(values[1]), parse_track_id(values[2])
        if main == context:
            raise InputError(f"{place}: main and context are both {main}, but they must be two tracks")
        expressions.append(Expression(video_name(cells[columns["video"]]), main, context, values[3], place))
    if not expressions:
        raise InputError(f"{path}: it holds no expressions")
    return expressions


def _is_header(cells: list[str]) -> bool:
    return len(find_columns(cells, _COLUMNS)) >= 3


def _is_row(cells: list[str]) -> bool:
    """Loose enough that a damaged first row is refused, not taken for a title."""
    if len(cells) >= 3 and any(map(is_number, cells[1:3])):
        return True
    return len(cells) >= 4 and all(cells[:4]) and not any(" " in cell for cell in cells[1:3])

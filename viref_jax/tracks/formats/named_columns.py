"""A table whose columns are named: by a header, as trackers and supervision's CSVSink write it, or by --columns."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, Numbering, from_centre_and_size, from_corner_and_size
from viref_jax.tracks.table import Coded, Table, find_columns

_NAMES = {
    role: names.split()
    for role, names in {
        "frame": "frame frameid frameindex frameidx framenumber framenum frameno framenr framecount currentframe",
        "id": "trackid trackerid trackingid track objectid objid targetid personid vehicleid identity tid id",
        "left": "left bbleft bboxleft xmin x1 xtl bboxx1 bboxxmin x0 bboxx x",
        "top": "top bbtop bboxtop ymin y1 ytl bboxy1 bboxymin y0 bboxy y",
        "right": "right bbright bboxright xmax x2 xbr bboxx2 bboxxmax",
        "bottom": "bottom bbbottom bboxbottom ymax y2 ybr bboxy2 bboxymax",
        "centre x": "cx xc xcenter xcentre centerx centrex",
        "centre y": "cy yc ycenter ycentre centery centrey",
        "width": "bbwidth bboxwidth bboxw boxwidth w width",
        "height": "bbheight bboxheight bboxh boxheight h height",
        "class": "classname label labelname name category categoryname class type objecttype cls classid categoryid",
        "video": "video videoname videoid sequence",
    }.items()
}
_LAYOUTS: Sequence[tuple[Sequence[str], Callable[[np.ndarray], np.ndarray]]] = (
    (("left", "top", "right", "bottom"), np.asarray),
    (("centre x", "centre y", "width", "height"), from_centre_and_size),
    (("left", "top", "width", "height"), from_corner_and_size),
)
OWN_HEADER = ["frame", "id", "x", "y", "w", "h", "label", "confidence"]  # of `viref track`


class Layout(NamedTuple):
    columns: Mapping[str, int]  # position by role
    sides: Sequence[str]  # the roles of the box's four numbers
    to_corners: Callable[[np.ndarray], np.ndarray]

    @property
    def numbers(self) -> list[int]:
        return [self.columns[role] for role in ("frame", *self.sides) if role in self.columns]

    @property
    def texts(self) -> list[int]:
        return [self.columns[role] for role in ("id", "class", "video") if role in self.columns]

    def corners(self, numbers: Mapping[int, Float[np.ndarray, " row"]]) -> Float[np.ndarray, "row 4"]:
        return self.to_corners(np.column_stack([numbers[self.columns[side]] for side in self.sides]))

    def __str__(self) -> str:
        used = {*self.numbers, *self.texts}
        return ", ".join(
            role for role in sorted(self.columns, key=self.columns.__getitem__) if self.columns[role] in used
        )


def is_header(cells: Sequence[str]) -> bool:
    """Loose on purpose: a track file that lacks a column is to be refused by name, not passed over."""
    roles = find_columns(cells, _NAMES).keys() - {"class", "video"}
    return len(roles) >= 4 or ({"frame", "id"} <= roles and len(cells) >= 6)


def has_video_column(names: Sequence[str]) -> bool:
    return "video" in find_columns(names, _NAMES)


def parse_columns(columns: str | Sequence[str]) -> tuple[str, ...]:
    """The value of --columns, checked. It may lack the frame, which a file for each frame has in its name."""
    names = tuple(re.split(r"\s*,\s*|\s+", columns.strip()) if isinstance(columns, str) else map(str, columns))
    find_layout(names, f"--columns {','.join(names)}", needs_frame=False)
    return names


def find_layout(names: Sequence[str], place: str, needs_frame: bool = True) -> Layout:
    columns = find_columns(names, _NAMES)
    corners_from_0 = find_columns(names, {role: [role] for role in ("x0", "y0", "x1", "y1")})
    if len(corners_from_0) == 4:
        columns |= dict(zip(_LAYOUTS[0][0], corners_from_0.values(), strict=True))
    box = next((box for box in _LAYOUTS if columns.keys() >= set(box[0])), None)
    lacking = [
        what
        for what, found in (
            ("the frame number (frame)", "frame" in columns or not needs_frame),
            ("the track id (id, track_id or tracker_id)", "id" in columns),
            ("the box (x_min, y_min, x_max, y_max; or x, y, w, h; or cx, cy, w, h)", box),
        )
        if not found
    ]
    if lacking or box is None:
        raise InputError(f"{place} names no column for {' or '.join(lacking)}")
    layout = Layout(columns, *box)
    for column in (*layout.numbers, columns["id"]):
        if names.count(names[column]) > 1:
            raise InputError(f"{place} has two columns named {names[column]}; rename or delete one")
    return layout


def read(table: Table, columns: Sequence[str] | None = None) -> dict[str, Boxes]:
    """The boxes by the value in the video column, which is "" if there is none. `columns` overrides the header."""
    names = columns or table.header or ()
    layout = find_layout(names, "--columns" if columns else f"{table.path}:{len(table.titles) + 1}: the header")
    numbers, texts = table.columns(layout.numbers, layout.texts)
    text = {role: texts[column] for role, column in layout.columns.items() if column in texts}
    frames, corners = numbers[layout.columns["frame"]], layout.corners(numbers)
    # An index counts from 0 even if frame 0 has no box, and so do supervision's recipe and `viref track`.
    is_index = re.search("index|idx", names[layout.columns["frame"]], re.IGNORECASE)
    from_0 = is_index or {"tracker_id", "x_min"} <= set(names) or list(names) == OWN_HEADER

    def part(rows: np.ndarray) -> Boxes:
        return Boxes(
            f"a table of {layout}",
            lambda row: table.place(int(rows[row])),
            frames[rows],
            Coded(text["id"].values, text["id"].codes[rows]),
            corners[rows],
            Coded(text["class"].values, text["class"].codes[rows]) if "class" in text else None,
            first_frame=int(not from_0 and (frames == 1).any()),
            numbering=Numbering.VIDEO if list(names) == OWN_HEADER else Numbering.UNKNOWN,
            sizes_assumed=not columns and layout.to_corners is from_corner_and_size,
        )

    videos = text.get("video")
    if videos is None or len(set(videos.values) - {""}) < 2:
        return {"": part(np.arange(len(frames)))}
    distinct, codes = np.unique(videos.values, return_inverse=True)
    codes = codes[videos.codes]
    if not distinct[0]:
        raise InputError(f"{table.place(int(np.argmin(codes)))}: this row names no video, unlike others; mend it")
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    for rows in groups:
        if len(rows) == 1 and not text["id"].values[text["id"].codes[rows[0]]]:
            raise InputError(f"{table.place(int(rows[0]))}: this row has no id and a video of its own; delete it")
    return {str(name): part(rows) for name, rows in zip(distinct, groups, strict=True)}

"""A table whose header names its columns, as trackers, pandas and supervision's CSVSink write it."""

from collections.abc import Callable, Sequence

import numpy as np

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, from_centre_and_size, from_corner_and_size
from viref_jax.tracks.table import Table, find_columns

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


def is_header(cells: Sequence[str]) -> bool:
    """Loose on purpose: a track file that lacks a column is to be refused by name, not passed over."""
    roles = find_columns(cells, _NAMES).keys() - {"class", "video"}
    return len(roles) >= 4 or ({"frame", "id"} <= roles and len(cells) >= 6)


def read(table: Table) -> Boxes:
    header = table.header or ()
    columns = find_columns(header, _NAMES)
    corners_from_0 = find_columns(header, {role: [role] for role in ("x0", "y0", "x1", "y1")})
    if len(corners_from_0) == 4:
        columns |= dict(zip(_LAYOUTS[0][0], corners_from_0.values(), strict=True))
    layout = next((layout for layout in _LAYOUTS if columns.keys() >= set(layout[0])), None)
    lacking = [
        what
        for what, found in (
            ("the frame number (frame)", "frame" in columns),
            ("the track id (id, track_id or tracker_id)", "id" in columns),
            ("the box (x_min, y_min, x_max, y_max; or x, y, w, h; or cx, cy, w, h)", layout),
        )
        if not found
    ]
    if lacking or layout is None:
        raise InputError(f"{table.path}:{len(table.titles) + 1}: the header names no column for {' or '.join(lacking)}")
    sides, to_corners = layout
    for role in ("frame", "id", *sides):
        if header.count(header[columns[role]]) > 1:
            raise InputError(f"{table.path}: two columns are named {header[columns[role]]}; rename or delete one")

    numbers, texts = table.columns(
        [columns[role] for role in ("frame", *sides)],
        [columns[role] for role in ("id", "class", "video") if role in columns],
    )
    text = {role: texts[column] for role, column in columns.items() if column in texts}
    if "video" in text and len(videos := sorted(set(text["video"].values) - {""})) > 1:
        raise InputError(f"{table.path}: it mixes the videos {videos[0]} and {videos[1]}; give each its own file")
    frames = numbers[columns["frame"]]
    return Boxes(
        table.place,
        frames,
        text["id"],
        to_corners(np.column_stack([numbers[columns[side]] for side in sides])),
        text.get("class"),
        first_frame=int((frames == 1).any()),
    )

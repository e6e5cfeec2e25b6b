"""UA-DETRAC: an XML file for each sequence, with a <frame> of <target> elements for each frame."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, from_corner_and_size
from viref_jax.tracks.formats.xml_files import number, parsing
from viref_jax.tracks.table import Coded

_SIDES = ("left", "top", "width", "height")


def read(path: Path) -> Boxes:
    """The boxes of <ignored_region> lie outside any <frame>, and are no objects."""
    frames, ids, labels, boxes = [], [], [], []
    with parsing(path), path.open("rb") as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag != "frame":
                continue
            frame = number(element.get("num"), "a frame's num", path)
            for target in element.iter("target"):
                place, box, attribute = f"{path}, frame {frame:g}", target.find("box"), target.find("attribute")
                if box is None:
                    raise InputError(f"{place}: target {target.get('id')} has no <box>")
                kind = "others" if attribute is None else attribute.get("vehicle_type", "others")
                frames.append(frame)
                ids.append(target.get("id", ""))
                labels.append("vehicle" if kind.lower() == "others" else kind)
                boxes.append([number(box.get(side), side, place) for side in _SIDES])
            element.clear()
    return Boxes(
        "UA-DETRAC",
        lambda row: f"{path}, frame {frames[row]:g}",
        np.array(frames, float),
        Coded.of(ids),
        from_corner_and_size(np.array(boxes).reshape(-1, 4)),
        Coded.of(labels),
        first_frame=1,
        is_annotation=True,
    )

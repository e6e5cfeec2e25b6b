"""ILSVRC 2015 VID: a folder for each sequence, with one XML file for each frame."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes
from viref_jax.tracks.formats.xml_files import frame_size, number, parsing
from viref_jax.tracks.table import Coded

_FPS = 20.0  # the files state none; the paper counts every sequence at this rate
_VEHICLES = {
    "n02691156": "airplane",
    "n02834778": "bicycle",
    "n02924116": "bus",
    "n02958343": "car",
    "n03790512": "motorcycle",
    "n04468005": "train",
    "n04530566": "watercraft",
}
_SIDES = ("xmin", "ymin", "xmax", "ymax")


def read(files: Sequence[Path]) -> Boxes:
    sources, ids, names, corners, size = [], [], [], [], None
    for file in files:
        with parsing(file):
            root = ElementTree.fromstring(file.read_bytes())
        if root.tag != "annotation":
            raise InputError(f"{file}: expected ILSVRC's <annotation>, not <{root.tag}>")
        if size is None and (element := root.find("size")) is not None:
            size = frame_size(element, file)
        for thing in root.findall("object"):
            track, box = thing.findtext("trackid"), thing.find("bndbox")
            if track is None or box is None:
                raise InputError(f"{file}: an <object> lacks its <trackid> or <bndbox>, so it is part of no track")
            sources.append(file)
            ids.append(track.strip())
            names.append(thing.findtext("name", "").strip())
            corners.append([number(box.findtext(side), side, file) for side in _SIDES])
    classes = Coded.of(names)
    return Boxes(
        "ILSVRC VID",
        lambda row: str(sources[row]),
        np.array([float(file.stem) for file in sources]),
        Coded.of(ids),
        np.array(corners).reshape(-1, 4),
        classes._replace(values=[_class_name(name) for name in classes.values]),
        size=size,
        fps=_FPS,
        is_annotation=True,
    )


def _class_name(name: str) -> str:
    # The other 23 classes are animals, whose WordNet ids begin with n01 or n02.
    return _VEHICLES.get(name, "animal" if name.startswith(("n01", "n02")) else name)

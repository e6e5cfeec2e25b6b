"""What the class numbers in a track file mean: the lists of well-known data sets, or a user's file of names."""

import re
from collections.abc import Mapping
from pathlib import Path

from viref_jax.errors import InputError
from viref_jax.tracks.table import open_text

# The 80 classes of detectors trained on COCO, from 0.
_COCO = ["person", "bike", "car", "motorcycle", "vehicle", "bus", "vehicle", "truck", "vehicle"]
_COCO += ["object"] * 5 + ["animal"] * 10 + ["object"] * 56
# MOT16, 17 and 20, from 1: pedestrian, person on vehicle, car, bicycle, motorbike, other vehicle, static person,
# distractor, three kinds of occluder, reflection, crowd.
_MOT = ["person", "person", "car", "bike", "motorcycle", "vehicle", "person", "unknown", *["object"] * 3]
_MOT += ["unknown"] * 2
# VisDrone, from 0: ignored region, pedestrian, people, bicycle, car, van, truck, tricycle, awning-tricycle, bus, motor,
# others.
_VISDRONE = ["unknown", "person", "person", "bike", "car", "van", "truck", "tricycle", "tricycle", "bus", "motorcycle"]
_VISDRONE += ["unknown"]
KNOWN_LISTS = {"coco": dict(enumerate(_COCO)), "mot": dict(enumerate(_MOT, 1)), "visdrone": dict(enumerate(_VISDRONE))}

_NUMBER = r"(?P<number>[0-9]{1,9})(\.0+)?"
_NUMBERED = re.compile(rf"{_NUMBER}[\s:,;=|]+(?P<name>.+)"), re.compile(rf"(?P<name>[^,;\t|]+)[,;\t|] *{_NUMBER}")
_HEADER = re.compile(r"(class(es)?|labels?|category|categories)?[ _]?(names?)?", re.IGNORECASE)


def read_class_names(classes: str, first: int = 0) -> Mapping[int, str]:
    """A known list, or a file with one name a line, each with or without its number (as in "0: person")."""
    if classes.casefold() in KNOWN_LISTS:
        return KNOWN_LISTS[classes.casefold()]
    if not Path(classes).is_file():
        raise InputError(f"--classes {classes}: no such file; give {', '.join(KNOWN_LISTS)} or a file of class names")
    with open_text(Path(classes)) as file:
        bare = (re.sub(r"""["']|(^|\s)#.*""", "", line).strip(" \t\n,;") for line in file)
        lines = [line for line in bare if line]
    for pattern in _NUMBERED:
        if numbered := [match for line in lines if (match := pattern.fullmatch(line))]:
            return {int(match["number"]): match["name"] for match in numbered}
    # A header taken for a name would move every class by one.
    names = lines[1:] if lines and _HEADER.fullmatch(lines[0]) else lines
    if not names or any(re.search(r"[:,;\t]|^[0-9.]+$", name) for name in names):
        raise InputError(f"{classes}: expected one class name a line, alone or with its number, as in '0: person'")
    return dict(enumerate(names, first))

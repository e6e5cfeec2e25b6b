"""From the class names and numbers in track files to the few classes of `Scene`."""

import re
from collections.abc import Mapping
from pathlib import Path

from viref_jax.errors import InputError
from viref_jax.tracks.scene import CLASSES
from viref_jax.tracks.table import MISSING, open_text

_OTHER_NAMES = {
    "unknown": "misc other others ignore ignored undefined",
    "person": "people pedestrian human man woman child boy girl player goalkeeper referee worker walker rider adult",
    "car": "van suv sedan taxi minivan automobile hatchback jeep",
    "truck": "lorry pickup trailer",
    "bus": "buses minibus coach",
    "vehicle": "train tram airplane aeroplane plane aircraft boat ship watercraft tractor forklift tricycle",
    "bike": "bicycle cyclist bicyclist biker cycle",
    "motorcycle": "motorbike motor motorcyclist moped scooter",
    "animal": "bird cat dog horse sheep cow cattle elephant bear zebra giraffe antelope fox panda hamster lion lizard "
    "monkey rabbit snake squirrel tiger turtle whale fish deer pig goat chicken duck rat",
}
_CLASS_OF = {name: name for name in CLASSES} | {
    name: label for label, names in _OTHER_NAMES.items() for name in names.split()
}

# The 80 classes of detectors trained on COCO, from 0.
_COCO = ["person", "bike", "car", "motorcycle", "vehicle", "bus", "vehicle", "truck", "vehicle"]
_COCO += ["object"] * 5 + ["animal"] * 10 + ["object"] * 56
# MOT16, 17 and 20, from 1: pedestrian, person on vehicle, car, bicycle, motorbike, other vehicle, static person,
# distractor, three kinds of occluder, reflection, crowd.
_MOT = ["person", "person", "car", "bike", "motorcycle", "vehicle", "person", "unknown", *["object"] * 3]
_MOT += ["unknown"] * 2
KNOWN_LISTS = {"coco": dict(enumerate(_COCO)), "mot": dict(enumerate(_MOT, 1))}

_NUMBER = r"(?P<number>[0-9]{1,9})(\.0+)?"
_NUMBERED = re.compile(rf"{_NUMBER}[\s:,;=|]+(?P<name>.+)"), re.compile(rf"(?P<name>[^,;\t|]+)[,;\t|] *{_NUMBER}")
_HEADER = re.compile(r"(class(es)?|labels?|category|categories)?[ _]?(names?)?", re.IGNORECASE)


def class_of(name: str) -> str:
    """The class of a name such as "Pedestrian", "Person_sitting" or "cars". A thing that we don't know is an object."""
    return "unknown" if name.strip().casefold() in MISSING else _known_class(name) or "object"


def parse_label(name: str) -> str:
    if (label := _known_class(name)) is None:
        raise InputError(f"--label {name}: no such class; choose from {', '.join(CLASSES[1:])}")
    return label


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


def _known_class(name: str) -> str | None:
    # The last word is the noun of "police car"; "hot dog" and "teddy bear" are COCO's two traps.
    words = re.findall(r"[a-z]+", name.casefold())
    if words in (["hot", "dog"], ["teddy", "bear"]):
        return "object"
    spellings = (spelling for word in reversed(words) for spelling in (word, word.removesuffix("s")))
    return next((_CLASS_OF[spelling] for spelling in spellings if spelling in _CLASS_OF), None)

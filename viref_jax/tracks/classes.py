"""The one class table: the classes of a track, their groups, and the names that files and detectors use for them."""

import re

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.errors import InputError

# Stores and indexes hold positions in this tuple, so a new class goes at its end.
CLASSES = ("unknown", "person", "car", "truck", "bus", "vehicle", "bike", "motorcycle", "animal", "object")

LARGE_VEHICLES = ("truck", "bus", "vehicle")  # the class "vehicle" is any other: a tractor, a tram, a boat
MOTOR_VEHICLES = ("car", *LARGE_VEHICLES)  # what people sit in
TWO_WHEELERS = ("bike", "motorcycle")  # what people ride on
VEHICLES = (*MOTOR_VEHICLES, *TWO_WHEELERS)

# Many files call every motor vehicle a car, and whatever their list lacks an object. Over so many metres, as
# measured by the shape of the given class, such a track may be of one of the other classes.
_LOOSE_CLASSES = (("car", ("bus",), 5.5), ("object", TWO_WHEELERS, 0.7), ("object", MOTOR_VEHICLES, 1.5))

_OTHER_NAMES = {
    "unknown": "misc other others ignore ignored undefined nan na none null",
    "person": "people pedestrian human man woman child boy girl player goalkeeper referee worker walker rider adult "
    "skater baby",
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


def class_of(name: str) -> str:
    """The class of a name such as "Pedestrian", "Person_sitting" or "cars". A thing that we don't know is an object."""
    if name.strip().casefold() in ("", "n/a", "#n/a"):
        return "unknown"
    return _known_class(name) or "object"


def may_be(
    labels: Int[np.ndarray, " track"], lengths: Float[np.ndarray, " track"], other: str
) -> Bool[np.ndarray, " track"]:
    """Which tracks may, by the length of their footprints, be of another class than their file gives."""
    found = np.zeros(len(labels), bool)
    for given, others, metres in _LOOSE_CLASSES:
        if other in others:
            found |= (labels == CLASSES.index(given)) & (lengths > metres)
    return found


def parse_label(name: str) -> str:
    if (label := _known_class(name)) is None:
        raise InputError(f"--label {name}: no such class; choose from {', '.join(CLASSES[1:])}")
    return label


def _known_class(name: str) -> str | None:
    # The last word is the noun of "police car"; "hot dog" and "teddy bear" are COCO's two exceptions.
    # A remark in brackets, as in TAO's "bus_(vehicle)", counts last.
    noun, _, remark = name.casefold().partition("(")
    words = re.findall(r"[a-z]+", f"{remark} {noun}")
    if words in (["hot", "dog"], ["teddy", "bear"]):
        return "object"
    spellings = (spelling for word in reversed(words) for spelling in (word, word.removesuffix("s")))
    return next((_CLASS_OF[spelling] for spelling in spellings if spelling in _CLASS_OF), None)

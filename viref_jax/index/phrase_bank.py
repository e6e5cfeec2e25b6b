"""A track's class and a noun phrase for it, by comparing its embedding with a fixed bank of phrases."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from viref_jax.data.phrases import Phrase, with_article
from viref_jax.language.lexicon import COLOURS, NOUNS
from viref_jax.tracks.classes import MOTOR_VEHICLES, class_of

# The probability that a choice needs before it is said.
_SURE_OF_CLASS = 0.7
_SURE_OF_COLOUR = 0.6
_SURE_OF_GARMENT = 0.7
_SURE_OF_OUTERWEAR = 0.8

_NOUNS = "person car van truck bus tractor plane boat bike motorcycle dog cat horse bird animal bag cone sign".split()  # noqa: SIM905
# The words that stand for a noun in the bank, where they are not just the noun.
_WORDS = {
    "person": ("person", "man", "woman", "pedestrian"),
    "car": ("car", "parked car", "hatchback"),
    "bike": ("bicycle",),
    "cone": ("traffic cone",),
}
_ROAD_VEHICLES = ("car", "van", "truck", "bus")
_COLOURS = ("black", "white", "grey", "red", "blue", "green", "yellow", "orange", "brown", "beige")
_CLOTH = (*_COLOURS, "pink", "purple", "light blue", "striped")
_PAINT = (*_COLOURS, "silver")
_SHADES = {"light blue": "blue", "silver": "grey"}  # offered so that they are not taken for white
_GARMENTS = ("jacket", "coat", "shirt", "sweater")

# What a colour may be seen as in poor light. Words that are not here, such as "brown" or "dark", rule nothing out.
_PASSES_FOR = {
    "black": "grey brown blue green purple",
    "white": "grey beige",
    "red": "orange pink brown",
    "blue": "black grey purple",
    "green": "",
    "yellow": "orange beige",
    "orange": "red yellow",
    "pink": "red purple",
    "purple": "pink blue",
}
_RUN_OF_COLOURS = rf"((?:(?:{'|'.join(sorted(COLOURS))})(?: and)?(?: |$))+)"
_COLOURS_OF_TOP = (
    rf"\b(?:in|wearing|with) (?:an? )?{_RUN_OF_COLOURS}(?:$|(?:t-)?(?:{'|'.join(_GARMENTS)}|top|hoodie|dress)\b)"
)
_COLOURS_OF_BODY = rf"^an? (?:\w+ )??{_RUN_OF_COLOURS}"


class _Entry(NamedTuple):
    text: str
    noun: str
    colour: str = ""
    garment: str = ""


_ENTRIES = (
    *(_Entry(with_article(word), noun) for noun in _NOUNS for word in _WORDS.get(noun, [noun])),
    *(
        _Entry(f"a person in {with_article(f'{colour} {garment}')}", "person", _SHADES.get(colour, colour), garment)
        for colour in _CLOTH
        for garment in _GARMENTS
    ),
    *(
        _Entry(with_article(f"{colour} {noun}"), noun, _SHADES.get(colour, colour))
        for colour in _PAINT
        for noun in _ROAD_VEHICLES
    ),
)
BANK = tuple(entry.text for entry in _ENTRIES)


def classify(logits: Float[np.ndarray, " bank"]) -> str:
    """One of `CLASSES`; "unknown" when unsure."""
    scored = zip(_ENTRIES, logits, strict=True)
    classes = _shares((class_of(entry.noun), logit) for entry, logit in scored if not entry.colour)
    is_vehicle = sum(classes[label] for label in MOTOR_VEHICLES) >= _SURE_OF_CLASS
    return _sure(classes, _SURE_OF_CLASS) or ("vehicle" if is_vehicle else "unknown")


def name(logits: Float[np.ndarray, " bank"], label: str) -> str:
    """Such as "a person in a red jacket" or "a white van": true to the track's class, and silent where unsure."""
    scored = list(zip(_ENTRIES, logits, strict=True))
    noun = _sure(_shares((entry.noun, logit) for entry, logit in scored if not entry.colour), _SURE_OF_CLASS)
    if not noun or label not in NOUNS[noun].classes:
        noun = "object" if label == "unknown" else label

    nouns = _ROAD_VEHICLES if noun == "vehicle" else (noun,)
    coloured = [(entry, logit) for entry, logit in scored if entry.colour and entry.noun in nouns]
    colour = _sure(_shares((entry.colour, logit) for entry, logit in coloured), _SURE_OF_COLOUR)
    if not colour:
        return with_article(noun)
    if noun != "person":
        return with_article(f"{colour} {noun}")

    garments = _shares((entry.garment, logit) for entry, logit in coloured)
    garment = _sure(garments, _SURE_OF_GARMENT)
    if not garment and garments["jacket"] + garments["coat"] >= _SURE_OF_OUTERWEAR:
        garment = "jacket"
    return "a person in " + with_article(f"{colour} {garment or 'top'}")


def belie(names: Sequence[str], phrase: Phrase) -> Bool[np.ndarray, " name"]:
    """Which names hold a colour that cannot pass for any that the phrase gives to the top, or to the vehicle."""
    found = re.search(_COLOURS_OF_TOP if phrase.noun == "person" else _COLOURS_OF_BODY, phrase.text)
    asked = set(found[1].split()) - {"and"} if found else set()
    if not asked or not asked <= _PASSES_FOR.keys():
        return np.zeros(len(names), bool)
    others = set(_CLOTH).difference(asked, *(_PASSES_FOR[colour].split() for colour in asked), ["striped"])
    return np.array([not others.isdisjoint(name.split()) for name in names], bool)


def _shares(logits: Iterable[tuple[str, float]]) -> dict[str, float]:
    """A softmax over all the logits, summed by key."""
    totals: dict[str, float] = {}
    for key, logit in logits:
        totals[key] = np.logaddexp(totals.get(key, -np.inf), logit)
    whole = np.logaddexp.reduce([-np.inf, *totals.values()])
    return {key: float(np.exp(total - whole)) for key, total in totals.items()}


def _sure(shares: Mapping[str, float], needed: float) -> str:
    return next((key for key, share in shares.items() if share >= needed), "")

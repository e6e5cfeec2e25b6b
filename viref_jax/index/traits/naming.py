"""A noun phrase for each track, of traits that a search for it will confirm."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from jaxtyping import Float

from viref_jax.index.traits import colour
from viref_jax.index.traits.evidence import Evidence
from viref_jax.index.traits.reading import trait_of
from viref_jax.language.words import with_article
from viref_jax.tracks.classes import MOTOR_VEHICLES

_NARROWER = {"car": ("van",), "truck": ("van",), "animal": ("dog", "cat", "horse", "bird")}
_NEUTRAL = ("black", "grey", "white")  # as a second colour, these are mostly shadow or background
_SURE_OF_GARMENT = 0.9


def name_tracks(evidence: Evidence, labels: Sequence[str]) -> tuple[str, ...]:
    """Such as "a person in a red jacket and blue jeans" or "a white van". Names never give a sex or an age."""
    namer = _Namer(evidence)
    return tuple(
        namer.person(track) if label == "person" else namer.thing(track, label) for track, label in enumerate(labels)
    )


class _Namer:
    def __init__(self, evidence: Evidence) -> None:
        self._probability = cache(lambda noun, look: trait_of(noun, look, bool).judge(evidence).probability)
        self._beliefs = cache(lambda surface: surface.beliefs(evidence)[-1])

    def person(self, track: int) -> str:
        top = self._colour(track, colour.TOP, "person", "in {}")
        if not top:
            return "a person"
        garments = (
            one
            for one in ("jacket", "t-shirt")
            if self._probability("person", f"in a {one}")[track] >= _SURE_OF_GARMENT
        )
        name = "a person in " + with_article(f"{top} {next(garments, 'top')}")
        for garment in ("jeans", "trousers"):
            bottom = self._colour(track, colour.BOTTOM, "person", f"in {{}} {garment}")
            if bottom not in ("", top, "dark", "light") and (garment == "trousers" or "blue" in bottom):
                return f"{name} and {bottom} {garment}"
        return name

    def thing(self, track: int, label: str) -> str:
        nouns = (noun for noun in _NARROWER.get(label, ()) if self._probability(noun, "")[track] >= 0.5)
        noun = next(nouns, "object" if label == "unknown" else label)
        paint = self._colour(track, colour.PAINT, noun, "{}") if label in MOTOR_VEHICLES else ""
        return with_article(f"{paint} {noun}".strip())

    def _colour(self, track: int, surface: colour.Surface, noun: str, look: str) -> str:
        choices = _colour_names(self._beliefs(surface)[track])
        return next((name for name in choices if self._probability(noun, look.format(name))[track] >= 0.5), "")


def _colour_names(belief: Float[np.ndarray, " shade"]) -> Iterable[str]:
    """The two likeliest colours, then the first, then vaguer names for it."""
    shades = np.argsort(-belief)[:2]
    first, second = (colour.COLOUR_OF_SHADE[shade] for shade in shades)
    basic, other = first.split()[-1], second.split()[-1]
    is_two_tone = not colour.may_appear_as(basic, shades[1]) and {basic, other}.isdisjoint(_NEUTRAL)
    return *[f"{basic} and {other}"] * is_two_tone, first, basic, "dark", "light"

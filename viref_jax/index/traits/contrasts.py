"""Traits that SigLIP decides: some phrases against their rivals. A phrase's own logit says little.

Each phrase has its own bias, so each contrast has its own margins. docs/appearance.md says how they were set.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from viref_jax.index.traits.evidence import Evidence, Verdict, decided
from viref_jax.language.lexicon import terms
from viref_jax.language.words import with_article

# Sizes are the root of a box's area, in pixels. A standing person of size 24 is about 40 pixels tall.
LEAST_SIZE = 24
CLOSE_SIZE = 110  # from here on, the lack of glasses or a phone shows
_LOWEST_SCORE = -5.0


class Contrast(NamedTuple):
    claims: tuple[str, ...]
    rivals: tuple[str, ...]
    no: float  # the margin, in nats, below which the trait is absent
    yes: float  # and above which it is present
    size_to_refute: float = LEAST_SIZE
    part: str = ""  # that must be in sight

    @property
    def texts(self) -> tuple[str, ...]:
        return self.claims + self.rivals

    def judge(self, evidence: Evidence) -> Verdict:
        margin = _pooled(evidence.logits(self.claims)) - _pooled(evidence.logits(self.rivals))
        sizes = np.nan_to_num(evidence.sizes, nan=2 * LEAST_SIZE) * evidence.is_seen
        if self.part:
            sizes *= evidence.shares(self.part).sum(axis=1) != 0
        finite = [limit for limit in (self.no, self.yes) if math.isfinite(limit)]
        log_probability = -np.logaddexp(0, np.mean(finite) - margin)
        is_yes, is_no = (margin > self.yes) & (sizes >= LEAST_SIZE), (margin < self.no) & (sizes >= self.size_to_refute)
        return Verdict(decided(np.exp(log_probability), is_yes, is_no), np.maximum(log_probability, _LOWEST_SCORE))


def _pooled(logits: Float[np.ndarray, "track text"]) -> Float[np.ndarray, " track"]:
    return np.logaddexp.reduce(logits, axis=1) - np.log(logits.shape[1])


def people(*looks: str) -> tuple[str, ...]:
    return tuple(f"a person {look}" for look in looks)


def against(claim: str, choices: tuple[str, ...], no: float, yes: float) -> Contrast:
    """One of the choices, or a phrase like them, against the others."""
    return Contrast((claim,), tuple(choice for choice in choices if choice != claim), no, yes)


def _worn(claims: str, rivals: str, no: float, yes: float, part: str = "") -> Contrast:
    sides = (people(*(f"in {garment}" for garment in side.split(", "))) for side in (claims, rivals))
    return Contrast(next(sides), next(sides), no, yes, part=part)


_WOMEN = ("a woman", "a female pedestrian", "a photo of a woman walking")
_MEN = ("a man", "a male pedestrian", "a photo of a man walking")
ADULTS = ("a person", "a man", "a woman")
_AGES = ("an old person", "a middle-aged person", "a young adult")
_HAIR = (*people("with dark hair", "with blonde hair", "with grey hair"), "a bald person")
EMPTY_HANDED = people("with empty hands", "in a jacket", "in a shirt")
# What else puts wheels or a seat into a person's box.
LOOKALIKES = people("riding a bike", "in a wheelchair", "with a stroller", "riding a motorcycle", "sitting")

# Sex and age show poorly in a small crop or from behind, so these are slow to refute.
PEOPLE = {
    "woman": Contrast(_WOMEN, _MEN, -5.5, 1),
    "man": Contrast(_MEN, _WOMEN, -3.5, 2.5),
    "child": Contrast(("a child",), ADULTS[1:], -2, 7, size_to_refute=CLOSE_SIZE),
    "old": against(_AGES[0], _AGES, -3, 2.5)._replace(size_to_refute=CLOSE_SIZE),
    "young": against(_AGES[2], _AGES, -3, 2.5)._replace(size_to_refute=CLOSE_SIZE),
}
HAIR = {
    "dark": against(_HAIR[0], _HAIR, -1, 2),
    "blonde": against(_HAIR[1], _HAIR, -1.5, 1.5),
    "grey": against(_HAIR[2], _HAIR, -1.5, 1.7),
    "bald": against(_HAIR[3], _HAIR, -1.5, 3),
    "long": Contrast(people("with long hair"), people("with short hair"), -2.5, 1),
    "short": Contrast(people("with short hair"), people("with long hair"), -1.5, 2),
}
GARMENTS = {
    "jacket": _worn("a jacket, a coat", "a t-shirt", -2.5, 0),
    "t-shirt": _worn("a t-shirt", "a jacket, a coat, a sweater", -1.8, 0.8),
    "sweater": _worn("a sweater", "a jacket, a coat, a t-shirt", -2, 0.7),
    "suit": _worn("a suit", "a jacket, a shirt", -1.5, 2.5),
    "dress": _worn("a dress", "trousers, a coat", -2, 1.5),
    "jeans": _worn("jeans", "trousers", -3.2, -1.3, "bottom"),
    "trousers": _worn("trousers, jeans", "shorts, a skirt", -1.5, 1, "bottom"),
    "shorts": _worn("shorts", "trousers, jeans", -1, 1.8, "bottom"),
    "skirt": _worn("a skirt", "trousers, jeans", -1, 2, "bottom"),
    "hat": Contrast(people("wearing a hat"), _HAIR, 1, 2.8),
    "helmet": Contrast(people("with a helmet"), _HAIR, 3, 6),
}
LOADS = {
    "bag": Contrast(
        people("with a shoulder bag", "with a handbag", "with a backpack", "with a shopping bag"),
        EMPTY_HANDED,
        -0.6,
        1.3,
    ),
    "backpack": Contrast(people("with a backpack"), EMPTY_HANDED, 0, 2),
}
NOUNS = tuple(map(with_article, sorted(terms("person car van truck bus bicycle motorcycle dog cat horse bird bag"))))
CAR_TYPES = ("a sedan", "a hatchback", "an SUV", "a van", "a truck", "a bus")

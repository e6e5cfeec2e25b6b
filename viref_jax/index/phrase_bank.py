"""A fixed bank of phrases. It gives a track its class, and the logit that a generic phrase gets."""

import numpy as np
from jaxtyping import Float

from viref_jax.language.words import with_article
from viref_jax.tracks.classes import CLASSES, MOTOR_VEHICLES, class_of

_SURE_OF_CLASS = 0.7  # probability

_NOUNS = "person car van truck bus tractor plane boat bike motorcycle dog cat horse bird animal bag cone sign".split()  # noqa: SIM905
# The words that stand for a noun in the bank, where they are not just the noun.
_WORDS = {
    "person": ("person", "man", "woman", "pedestrian"),
    "car": ("car", "parked car", "hatchback"),
    "bike": ("bicycle",),
    "cone": ("traffic cone",),
}
_CLASS_OF = {with_article(word): CLASSES.index(class_of(noun)) for noun in _NOUNS for word in _WORDS.get(noun, [noun])}
_COLOURS = ("black", "white", "grey", "red", "blue", "green", "yellow", "orange", "brown", "beige")

# Indexes hold baselines that were computed from these phrases.
BANK = (
    *_CLASS_OF,
    *(
        f"a person in {with_article(f'{colour} {garment}')}"
        for colour in (*_COLOURS, "pink", "purple", "light blue", "striped")
        for garment in ("jacket", "coat", "shirt", "sweater")
    ),
    *(with_article(f"{colour} {noun}") for colour in (*_COLOURS, "silver") for noun in ("car", "van", "truck", "bus")),
)


def classify(logits: Float[np.ndarray, " bank"]) -> str:
    """One of `CLASSES`; "unknown" when unsure."""
    of_nouns = logits[: len(_CLASS_OF)]
    shares = np.bincount(list(_CLASS_OF.values()), np.exp(of_nouns - np.logaddexp.reduce(of_nouns)), len(CLASSES))
    if shares.max() >= _SURE_OF_CLASS:
        return CLASSES[shares.argmax()]
    return "vehicle" if shares[np.isin(CLASSES, MOTOR_VEHICLES)].sum() >= _SURE_OF_CLASS else "unknown"

"""Whether a part of an object has a colour, against all other colours, by its pixels and by SigLIP together.

Pixels know which part a colour is on, which SigLIP confuses. SigLIP knows paint from windows, and shade from dye.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from viref_jax.features.colours import SHADES
from viref_jax.index.traits.evidence import Evidence, Verdict, decided
from viref_jax.language.words import with_article

_DARK = "black, dark grey, navy, maroon, dark green, brown"
# For each colour: the shades that are that colour, and those that it may appear as in other light.
_COLOURS = {
    "black": ("black", "dark grey, navy"),
    "grey": ("grey, dark grey", "white, black, light blue"),
    "dark grey": ("dark grey", "black, grey"),
    "light grey": ("grey", "white, light blue"),
    "white": ("white", "grey, beige, light blue"),
    "red": ("red, maroon", "pink, orange"),
    "dark red": ("maroon", "red, brown, purple"),
    "pink": ("pink", "red, purple, beige"),
    "orange": ("orange", "brown, yellow, red"),
    "brown": ("brown", "black, maroon, orange, olive, beige"),
    "beige": ("beige", "white, brown, grey"),
    "yellow": ("yellow", "olive, orange, beige"),
    "olive": ("olive", "dark green, brown, green"),
    "green": ("green, dark green, light green, olive", "teal"),
    "dark green": ("dark green", "olive, green, teal"),
    "light green": ("light green", "green, yellow"),
    "teal": ("teal", "light blue, green, dark green"),
    "blue": ("blue, navy, light blue", "teal, black"),
    "light blue": ("light blue", "blue, white, teal"),
    "dark blue": ("navy", "blue, black"),
    "purple": ("purple", "pink, maroon, navy"),
    "dark": (_DARK, "purple, olive, blue, teal"),
    "light": ("white, beige, light blue, light green, pink", "grey, yellow"),
}
_SYNONYMS = {
    "silver": "light grey", "maroon": "dark red", "burgundy": "dark red", "navy": "dark blue", "violet": "purple",
    "cyan": "teal", "turquoise": "teal", "khaki": "beige", "tan": "beige", "cream": "beige", "ivory": "white",
    "gold": "yellow", "golden": "yellow", "blonde": "beige", "pale": "light", "light brown": "beige",
    "light red": "pink", "navy blue": "dark blue", "olive green": "olive", "redd": "red", "blu": "blue",
    "whit": "white", "purpl": "purple", "orang": "orange",  # what is left of "reddish" and the like
}  # fmt: skip
_SHADE_WORDS = {"pale": "light", "deep": "dark"}
_PROMPTS = tuple({"navy": "navy blue", "olive": "olive green"}.get(shade, shade) for shade in SHADES)

_TEMPERATURE = 1.5  # SigLIP is surer of a shade than it has reason to be
_ALONE = 2.5  # the weight of SigLIP's logits where no pixels were measured
_TRUSTED = 0.5  # the `siglip_weight` from which SigLIP may veto a colour, or decide alone
_VETO = 0.05  # the probability by SigLIP below which a colour is not confirmed
_SPILL = 0.2  # how much a pixel speaks for a colour that may appear as it
_PIXEL_FLOOR = 0.01
_YES = 0.55  # probability
_NO = 0.12
_SIGLIP_DOUBT = 0.15  # the probability by SigLIP alone that keeps a colour open when the pixels show its lookalike
_SECOND_COLOUR = 0.2  # the share of a part's pixels from which a colour is one of two
_TRACE = 0.06  # and below which it is not one of two
_TINT = 0.03


def _mask(shades: str) -> Float[np.ndarray, " shade"]:
    return np.isin(SHADES, shades.split(", ")).astype(np.float32)


_MASKS = {colour: (_mask(own), _mask(lookalikes)) for colour, (own, lookalikes) in _COLOURS.items()}
COLOUR_OF_SHADE = tuple(_SYNONYMS.get(shade, shade) for shade in SHADES)
_APPEARS_AS = np.eye(len(SHADES)) + _SPILL * np.array([_MASKS[colour][1] for colour in COLOUR_OF_SHADE])


def colour_named(words: str) -> str:
    """The colour that "navy", "pale blue" or "bright reddish" names; empty if none."""
    plain = [word.removesuffix("ish") for word in words.replace("-", " ").split()]
    plain = [_SHADE_WORDS.get(word, word) for word in plain]
    endings = (" ".join(plain[first:]) for first in range(len(plain)))
    return next((name for ending in endings if (name := _SYNONYMS.get(ending, ending)) in _COLOURS), "")


def may_appear_as(colour: str, shade: int) -> bool:
    return any(mask[shade] for mask in _MASKS[colour])


class Surface(NamedTuple):
    """What has the colour."""

    part: str  # one of `PARTS`; empty where the pixels are mostly of other things, as with a bicycle
    phrases: tuple[str, ...]  # each with {} for a colour
    siglip_weight: float = 0.6  # against 1 for the pixels

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(_fill(phrase, prompt) for prompt in _PROMPTS for phrase in self.phrases)

    def beliefs(self, evidence: Evidence) -> tuple[Float[np.ndarray, "track shade"], ...]:
        """The pixels' shares, which are NaN if not measured; the probabilities by SigLIP; and those by both."""
        count = len(evidence.sizes)
        logits = evidence.logits(self.texts).reshape(count, len(SHADES), len(self.phrases)).mean(axis=2) / _TEMPERATURE
        shares = evidence.shares(self.part) if self.part else np.full(logits.shape, np.nan)
        both = self.siglip_weight * logits + 1.5 * np.log(shares @ _APPEARS_AS.T + _PIXEL_FLOOR)
        return shares, _softmax(logits), _softmax(np.where(np.isnan(both), _ALONE * logits, both))


TOP = Surface("top", ("a person in a {} jacket", "a person in a {} shirt"))
BOTTOM = Surface("bottom", ("a person in {} trousers",), 0.15)  # SigLIP mostly gives the colour of the top
HEAD = Surface("head", ("a person in a {} hat",), 0.3)
PAINT = Surface("body", ("a {} car",), 1.0)


class Colour(NamedTuple):
    surface: Surface
    colours: tuple[str, ...]  # more than one for "black and white"

    @property
    def texts(self) -> tuple[str, ...]:
        return self.surface.texts

    def judge(self, evidence: Evidence) -> Verdict:
        shares, by_siglip, by_both = self.surface.beliefs(evidence)
        own, lookalikes = (np.array([_MASKS[colour][n] for colour in self.colours]).T for n in (0, 1))
        share, probability = shares @ own, by_both @ own  # (track, colour)
        likeliest = (by_siglip[:, :, None] * own[None]).max(axis=1)
        is_open = (probability >= _NO) | (share >= _SECOND_COLOUR)
        is_open |= (probability + by_both @ lookalikes >= 0.5) & (likeliest >= _SIGLIP_DOUBT)
        is_open |= np.isnan(share) & (likeliest >= _VETO)
        is_dark = own.T @ (1 - _mask(_DARK)) == 0  # a camera shows such a colour as black with a tint
        is_open |= is_dark[None] & (share >= _TINT) & (by_both[:, [SHADES.index("black")]] >= 0.5)
        if len(self.colours) == 1:
            is_yes, is_no = probability[:, 0] >= _YES, ~is_open[:, 0]
            fit = np.fmax(probability[:, 0], share[:, 0])
        else:
            is_yes = (share >= _SECOND_COLOUR).all(axis=1) & (share.sum(axis=1) >= _YES)
            is_blurred = (shares @ lookalikes.prod(axis=1) >= 0.5)[:, None]  # thin stripes of black and white are grey
            is_no = ((share < _TRACE) & ~is_open & ~is_blurred).any(axis=1) | ~is_open.any(axis=1)
            fit = np.minimum(np.fmax(probability, share).min(axis=1) * len(self.colours), 1)
        in_sight = evidence.shares(self.surface.part or "body").sum(axis=1) != 0
        in_sight &= evidence.is_seen
        if self.surface.siglip_weight < _TRUSTED:
            in_sight &= ~np.isnan(share[:, 0])
        elif len(self.colours) == 1:
            is_yes &= by_siglip @ own[:, 0] >= _VETO
        # Pixels cannot tell dark brown from black, so SigLIP also orders the tracks by itself.
        score = np.log(fit + 0.02) + self.surface.siglip_weight * np.log(by_siglip @ own + 0.002).mean(axis=1)
        return Verdict(decided(fit, is_yes & in_sight, is_no & in_sight), score)


def _fill(phrase: str, colour: str) -> str:
    return phrase.replace("a {}", with_article(colour)).replace("{}", colour)


def _softmax(logits: Float[np.ndarray, "track shade"]) -> Float[np.ndarray, "track shade"]:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)

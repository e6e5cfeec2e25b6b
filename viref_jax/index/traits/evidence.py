"""What a trait is judged from, and the three-valued verdicts that come of it: yes, no, or cannot tell."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Bool, Float

from viref_jax.features.colours import PARTS


class Evidence(NamedTuple):
    embeddings: Float[np.ndarray, "track width"]
    colours: Float[np.ndarray, "track part shade"]  # NaN in an index that was made before these were measured
    sizes: Float[np.ndarray, " track"]  # likewise
    vectors: Mapping[str, Float[np.ndarray, " width"]]  # of the phrases that the traits need, scaled to give logits

    @property
    def is_seen(self) -> Bool[np.ndarray, " track"]:
        """A track that never shows has an embedding of zeros. A few values tell that, and are quicker to read."""
        return abs(self.embeddings[:, :8]).sum(axis=1) > 0

    def logits(self, texts: Sequence[str]) -> Float[np.ndarray, "track text"]:
        return self.embeddings @ np.array([self.vectors[text] for text in texts], np.float32).T

    def shares(self, part: str) -> Float[np.ndarray, "track shade"]:
        return self.colours[:, PARTS.index(part)]


class Verdict(NamedTuple):
    probability: Float[np.ndarray, " track"]  # NaN where the pixels cannot tell
    score: Float[np.ndarray, " track"]  # nats; orders the tracks, also those that cannot be told


class Trait(Protocol):
    @property
    def texts(self) -> tuple[str, ...]:
        """The phrases whose vectors it needs."""

    def judge(self, evidence: Evidence) -> Verdict: ...


class All(NamedTuple):
    """One "no" decides. Of no traits, nothing can be told."""

    traits: tuple[Trait, ...] = ()

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(text for trait in self.traits for text in trait.texts)

    def judge(self, evidence: Evidence) -> Verdict:
        if not self.traits:
            return Verdict(np.full(len(evidence.sizes), np.nan), np.zeros(len(evidence.sizes)))
        probabilities, scores = map(np.array, zip(*(trait.judge(evidence) for trait in self.traits), strict=True))
        return Verdict(_weakest(probabilities), scores.sum(axis=0))


class Either(NamedTuple):
    traits: tuple[Trait, ...]

    @property
    def texts(self) -> tuple[str, ...]:
        return All(self.traits).texts

    def judge(self, evidence: Evidence) -> Verdict:
        probabilities, scores = map(np.array, zip(*(trait.judge(evidence) for trait in self.traits), strict=True))
        return Verdict(1 - _weakest(1 - probabilities), scores.max(axis=0))


def decided(
    probability: Float[np.ndarray, " track"], is_yes: Bool[np.ndarray, " track"], is_no: Bool[np.ndarray, " track"]
) -> Float[np.ndarray, " track"]:
    """The probability, held clear of both 0.5 and certainty; NaN where it is neither a yes nor a no."""
    return np.select([is_yes, is_no], [np.clip(probability, 0.7, 0.99), np.clip(probability, 0.01, 0.3)], np.nan)


def _weakest(probabilities: Float[np.ndarray, "trait track"]) -> Float[np.ndarray, " track"]:
    least = np.fmin.reduce(probabilities, axis=0)
    return np.where(least < 0.5, least, probabilities.min(axis=0))

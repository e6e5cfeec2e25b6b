"""How well a noun phrase fits each track's looks."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from viref_jax.backbones import siglip
from viref_jax.data.phrases import Phrase
from viref_jax.index.looks import NO_MATCH, Looks, embed_texts, observe

__all__ = ["NO_MATCH", "Looks", "match", "observe"]


def match(phrases: Sequence[Phrase], looks: Looks, model: str = siglip.DEFAULT) -> Float[np.ndarray, "phrase track"]:
    """How much better each phrase fits each track than a generic phrase does, as a log ratio in nats.

    `model` must be the one that observed the tracks.
    """
    vectors = embed_texts(model, tuple(phrase.text for phrase in phrases))
    return np.einsum("pw,tw->pt", vectors, looks.embeddings) - looks.baselines[None]

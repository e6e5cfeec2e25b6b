"""What tracks look like: one embedding and one name for each."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from jaxtyping import Float

from viref_jax.backbones import siglip
from viref_jax.index import phrase_bank
from viref_jax.index.cache import Arrays, cached_arrays
from viref_jax.tracks.scene import Scene

# A phrase is in the footage only if some track scores above this, in nats.
NO_MATCH = -1.0

# Softens the baseline from the bank's best phrase towards the mean of those for the track's own kind of object.
# Otherwise a track pays for happening to be described well by the bank.
_BASELINE_TEMPERATURE = 3.0
_TEXT_BATCH = 8


@dataclass(frozen=True, eq=False)
class Looks:
    """All that searching and describing need of the pixels. A row depends on its own track alone."""

    embeddings: Float[np.ndarray, "track width"]
    baselines: Float[np.ndarray, " track"]  # the logit of a generic phrase
    labels: tuple[str, ...]  # the track's own class, or else the one seen; "unknown" when unsure
    names: tuple[str, ...]  # "a person in a red jacket"


def observe(scene: Scene, model: str = siglip.DEFAULT) -> Looks:
    """Looks at every track of a scene with video: all the work that does not depend on a sentence."""
    from viref_jax.features.appearance import embed_tracks  # a search of an index needs no image library

    embeddings = embed_tracks(scene, model)
    is_seen = embeddings.any(axis=1)
    logits = embeddings @ cached_arrays("phrases", model, phrase_bank.BANK, lambda: _bank(model))["vectors"].T
    baselines = np.logaddexp.reduce(logits / _BASELINE_TEMPERATURE, axis=1) - np.log(len(phrase_bank.BANK))
    # A track that never shows has equal logits, so nothing is sure of it; it is neither a match nor ruled out.
    baselines = np.where(is_seen, _BASELINE_TEMPERATURE * baselines, -NO_MATCH).astype(np.float32)
    labels = tuple(
        phrase_bank.classify(row) if track.label == "unknown" else track.label
        for track, row in zip(scene.tracks, logits, strict=True)
    )
    return Looks(embeddings, baselines, labels, tuple(map(phrase_bank.name, logits, labels)))


@lru_cache(maxsize=256)
def embed_texts(model: str, texts: tuple[str, ...]) -> Float[np.ndarray, "text width"]:
    """Scaled to give logits."""
    network = siglip.load(model)
    return network.scale * np.asarray(network.embed_texts(texts))


def _bank(model: str) -> Arrays:
    padded = phrase_bank.BANK + phrase_bank.BANK[: -len(phrase_bank.BANK) % _TEXT_BATCH]
    batches = [embed_texts(model, padded[first : first + _TEXT_BATCH]) for first in range(0, len(padded), _TEXT_BATCH)]
    return {"vectors": np.concatenate(batches)[: len(phrase_bank.BANK)]}

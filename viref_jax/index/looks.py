"""What tracks look like: an embedding, the colours of their parts, and a name for each."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from viref_jax.backbones import siglip
from viref_jax.index import phrase_bank
from viref_jax.index.text_vectors import text_vectors
from viref_jax.index.traits.evidence import Evidence
from viref_jax.index.traits.naming import name_tracks
from viref_jax.tracks.scene import Scene

# A phrase is in the footage only if some track scores above this, in nats.
NO_MATCH = -1.0
COLUMNS = ("embeddings", "baselines", "colours", "sizes")  # the fields of `Looks` that an index holds as columns

# Softens the baseline from the bank's best phrase towards the mean of those for the track's own kind of object.
# Otherwise a track pays for happening to be described well by the bank.
_BASELINE_TEMPERATURE = 3.0


@dataclass(frozen=True, eq=False)
class Looks:
    """All that searching and describing need of the pixels. A row depends on no other row."""

    embeddings: Float[np.ndarray, "track width"]
    baselines: Float[np.ndarray, " track"]  # the logit of a generic phrase
    labels: tuple[str, ...]  # the track's own class, or else the one seen; "unknown" when unsure
    names: tuple[str, ...]  # "a person in a red jacket"
    colours: Float[np.ndarray, "track part shade"]  # these two are of `Appearance`; NaN in an index of format 1
    sizes: Float[np.ndarray, " track"]

    def evidence(self, model: str, texts: Iterable[str]) -> Evidence:
        return Evidence(self.embeddings, self.colours, self.sizes, text_vectors(model, texts))


def observe(scene: Scene, model: str = siglip.DEFAULT) -> Looks:
    """Looks at every track of a scene with video: all the work that does not depend on a sentence."""
    from viref_jax.features.appearance import observe_tracks  # a search of an index needs no image library

    evidence = Evidence(*observe_tracks(scene, model), text_vectors(model))
    is_seen, logits = evidence.is_seen, evidence.logits(phrase_bank.BANK)
    baselines = np.logaddexp.reduce(logits / _BASELINE_TEMPERATURE, axis=1) - np.log(len(phrase_bank.BANK))
    # A track that never shows has equal logits, so nothing is sure of it; it is neither a match nor ruled out.
    baselines = np.where(is_seen, _BASELINE_TEMPERATURE * baselines, -NO_MATCH).astype(np.float32)
    labels = tuple(
        phrase_bank.classify(row) if track.label == "unknown" else track.label
        for track, row in zip(scene.tracks, logits, strict=True)
    )
    names = name_tracks(evidence, labels)
    return Looks(evidence.embeddings, baselines, labels, names, evidence.colours, evidence.sizes)

"""Each track's appearance: an image embedding, the colours of its parts, and a noun phrase."""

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

# The score in nats that a track must exceed to match a phrase.
NO_MATCH = -1.0
COLUMNS = ("embeddings", "baselines", "colours", "sizes")  # the fields of `Looks` that an index holds as columns

# Temperature of the soft maximum over the phrase bank's logits. A hard maximum would penalise a track that one of the
# bank's phrases happens to describe well.
_BASELINE_TEMPERATURE = 3.0


@dataclass(frozen=True, eq=False)
class Looks:
    """What search and describe need from the pixels. Each track's row is computed independently."""

    embeddings: Float[np.ndarray, "track width"]
    baselines: Float[np.ndarray, " track"]  # the logit of a generic phrase
    labels: tuple[str, ...]  # the track file's class, or else one guessed from pixels; "unknown" when unsure
    names: tuple[str, ...]  # "a person in a red jacket"
    colours: Float[np.ndarray, "track part shade"]  # this and `sizes`: see `Appearance`; NaN in format 1 indexes
    sizes: Float[np.ndarray, " track"]

    def evidence(self, model: str, texts: Iterable[str]) -> Evidence:
        return Evidence(self.embeddings, self.colours, self.sizes, text_vectors(model, texts))


def observe(scene: Scene, model: str = siglip.DEFAULT) -> Looks:
    """Computes the appearance of every track of a scene with video. None of it depends on a sentence."""
    from viref_jax.features.appearance import observe_tracks  # imported late: searching needs no image library

    evidence = Evidence(*observe_tracks(scene, model), text_vectors(model))
    is_seen, logits = evidence.is_seen, evidence.logits(phrase_bank.BANK)
    baselines = np.logaddexp.reduce(logits / _BASELINE_TEMPERATURE, axis=1) - np.log(len(phrase_bank.BANK))
    # A track without a usable crop has logits of 0. This baseline scores it NO_MATCH, which is neutral.
    baselines = np.where(is_seen, _BASELINE_TEMPERATURE * baselines, -NO_MATCH).astype(np.float32)
    labels = tuple(
        phrase_bank.classify(row) if track.label == "unknown" else track.label
        for track, row in zip(scene.tracks, logits, strict=True)
    )
    names = name_tracks(evidence, labels)
    return Looks(evidence.embeddings, baselines, labels, names, evidence.colours, evidence.sizes)

"""Whether each track looks as a sentence says."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from viref_jax.backbones import siglip
from viref_jax.data.phrases import Phrase
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.looks import NO_MATCH, Looks, observe
from viref_jax.index.text_vectors import text_vectors
from viref_jax.index.traits.contrasts import LEAST_SIZE
from viref_jax.index.traits.evidence import All
from viref_jax.index.traits.reading import trait_of
from viref_jax.search.results import SEEN

__all__ = ["NO_MATCH", "Judgement", "Looks", "judge", "match", "observe"]

_NO_VIDEO = "this needs --video"


class Judgement(NamedTuple):
    probability: Float[np.ndarray, " track"]  # NaN where the pixels cannot tell, or there are none
    score: Float[np.ndarray, " track"]  # nats; orders the tracks, also those that are not judged
    explain: Callable[[int], str]  # what was seen of a track


def match(phrases: Sequence[Phrase], looks: Looks, model: str = siglip.DEFAULT) -> Float[np.ndarray, "phrase track"]:
    """How much better each phrase fits each track than a generic phrase does, as a log ratio in nats.

    `model` must be the one that observed the tracks.
    """
    vectors = text_vectors(model, (phrase.text for phrase in phrases))
    return np.array([looks.embeddings @ vectors[phrase.text] - looks.baselines for phrase in phrases])


def judge(asked: Sequence[tuple[str, str]], catalogue: Catalogue) -> list[Judgement]:
    """For each (noun, look), such as ("man", "in a red jacket"). An empty look asks whether it is that noun."""
    count, looks, model = len(catalogue.trajectories.ids), catalogue.looks, catalogue.image_model
    if not (asked and looks and model):
        return [Judgement(np.full(count, np.nan), np.zeros(count), lambda track: _NO_VIDEO)] * len(asked)
    traits = tuple(trait_of(noun, look, lambda word: siglip.load(model).is_word(word)) for noun, look in asked)
    evidence, seen = looks.evidence(model, All(traits).texts), catalogue.looked_at

    def explained(probability: Float[np.ndarray, " track"]) -> Callable[[int], str]:
        def explain(track: int) -> str:
            row = np.searchsorted(seen, track)
            if row == len(seen) or seen[row] != track:
                return _NO_VIDEO
            is_untold = np.isnan(probability[track])
            if is_untold and looks.sizes[row] < LEAST_SIZE:
                return "too small or too hidden to tell"
            return f"{'the picture does not tell; ' * bool(is_untold)}{SEEN} {looks.names[row]}"

        return explain

    judged = []
    for trait in traits:
        probability, score = np.full(count, np.nan), np.full(count, NO_MATCH)
        probability[seen], score[seen] = trait.judge(evidence)
        judged.append(Judgement(probability, score, explained(probability)))
    return judged

"""How well a noun phrase fits each track's looks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from viref_jax.backbones import siglip
from viref_jax.data.phrases import Phrase
from viref_jax.index import phrase_bank
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.looks import NO_MATCH, Looks, embed_texts, observe
from viref_jax.language import lexicon
from viref_jax.language.query import Object
from viref_jax.relations.wordings import say_object

__all__ = ["NO_MATCH", "Judgement", "Looks", "judge", "match", "observe"]


class Judgement(NamedTuple):
    probability: Float[np.ndarray, " track"]  # NaN where the pixels cannot tell, or there are none
    score: Float[np.ndarray, " track"]  # nats; orders the tracks, also those that are not judged
    explain: Callable[[int], str]  # what was seen of a track


def match(phrases: Sequence[Phrase], looks: Looks, model: str = siglip.DEFAULT) -> Float[np.ndarray, "phrase track"]:
    """How much better each phrase fits each track than a generic phrase does, as a log ratio in nats.

    `model` must be the one that observed the tracks.
    """
    vectors = embed_texts(model, tuple(phrase.text for phrase in phrases))
    return np.einsum("pw,tw->pt", vectors, looks.embeddings) - looks.baselines[None]


def judge(asked: Sequence[tuple[str, str]], catalogue: Catalogue) -> list[Judgement]:
    """For each (noun, look), such as ("man", "in a red jacket"). An empty look asks whether it is that noun."""
    count, looks = len(catalogue.trajectories.ids), catalogue.looks
    if not (asked and looks and catalogue.image_model):
        return [Judgement(np.full(count, np.nan), np.zeros(count), lambda track: "this needs --video")] * len(asked)
    names = dict(zip(catalogue.looked_at.tolist(), looks.names, strict=True))
    phrases = [
        Phrase(
            say_object(Object(noun, (look,) * bool(look))),
            getattr(lexicon.NOUNS.get(noun), "plain", noun),
            frozenset(),
            True,
        )
        for noun, look in asked
    ]
    judged = []
    for phrase, matched in zip(phrases, match(phrases, looks, catalogue.image_model), strict=True):
        probability, score = np.full(count, np.nan), np.full(count, NO_MATCH)
        probability[catalogue.looked_at[phrase_bank.belie(looks.names, phrase)]] = 0.1
        score[catalogue.looked_at] = matched
        judged.append(Judgement(probability, score, lambda track: f"looks like {names.get(track, 'nothing known')}"))
    return judged

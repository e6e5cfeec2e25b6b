"""Runs a trained model on tracks and text: scores sentences against pairs, and generates sentences for them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from viref_jax.data.phrases import parse
from viref_jax.errors import InputError
from viref_jax.features.streams import Features, PairBatch, tables_of
from viref_jax.features.windows import Pairs, Windows, cut
from viref_jax.inference.beam import beam_search
from viref_jax.inference.scoring import score
from viref_jax.inference.tiles import over_tiles
from viref_jax.language.vocabulary import Tokens, split
from viref_jax.models.folder import Model
from viref_jax.runtime.prefetch import prefetch

# Windows read at a time, which bounds memory. A sample of pixel features is 200 times larger than one of boxes.
_BOX_WINDOWS, _PIXEL_WINDOWS = 4096, 256


class Generated(NamedTuple):
    text: str
    score: float


def words_of(model: Model, text: str) -> Sequence[str]:
    """The form of a sentence that this model ranks by."""
    return parse(text).plain if model.wording.plain else split(text)


def encode(model: Model, text: str) -> Tokens:
    tokens = model.vocabulary.encode(words_of(model, text), model.wording.plain)
    return tokens if model.wording.score_end else tokens[:-1]


def score_windows(
    model: Model, features: Features, windows: Windows, texts: Sequence[str]
) -> Float[np.ndarray, "sentence window"]:
    sentences = [encode(model, text) for text in texts]
    scores = np.empty((len(texts), len(windows.pair)), np.float32)
    for part, batch in batches(model, features, windows):
        scores[:, part] = score(model.network, batch, sentences)
    return scores


def log_priors(model: Model, features: Features, windows: Windows) -> Float[np.ndarray, " window"]:
    """How likely each window is to be spoken of at all. No sentence scores higher; 0 in a model without a prior."""
    priors = np.zeros(len(windows.pair), np.float32)
    if model.network.shape.prior:
        for part, batch in batches(model, features, windows):
            priors[part] = over_tiles(
                model.network, batch, 128, lambda pairs: -np.logaddexp(0, -np.asarray(pairs.related))
            )
    return priors


def pool(scores: Float[np.ndarray, "sentence window"], windows: Windows) -> Float[np.ndarray, "sentence pair"]:
    """A pair's mean probability over its windows. A sum or a maximum would favour pairs for lasting longer."""
    firsts = windows.firsts()
    counts = np.diff(firsts, append=len(windows.pair))
    return np.logaddexp.reduceat(scores, firsts, axis=1) - np.log(counts, dtype=np.float32)


def score_pairs(
    model: Model, features: Features, pairs: Pairs, texts: Sequence[str]
) -> Float[np.ndarray, "sentence pair"]:
    if not len(pairs):
        return np.empty((len(texts), 0), np.float32)
    windows = cut(features.trajectories, pairs, model.sampling)
    return pool(score_windows(model, features, windows, texts), windows)


def log_likelihoods(
    model: Model, features: Features, pairs: Pairs, texts: Sequence[str]
) -> Float[np.ndarray, "sentence pair"]:
    """Eq. 6 as it stands, for pairs known to be spoken of: a prior only weighs a pair's windows against each other."""
    windows = cut(features.trajectories, pairs, model.sampling)
    priors = log_priors(model, features, windows)[None]
    return pool(score_windows(model, features, windows, texts), windows) - pool(priors, windows)


def generate(
    model: Model,
    features: Features,
    windows: Windows,
    *,
    plain: bool = False,
    beams: int | None = None,
) -> list[list[Generated]]:
    """Each window's sentences, best first: as people write, guessed looks and all, or else in the plain form."""
    vocabulary, wording = model.vocabulary, model.wording
    bonus = 0.0 if plain else wording.word_bonus
    generated: list[list[Generated]] = [[] for _ in windows.pair]
    for part, batch in batches(model, features, windows):
        found = beam_search(
            model.network,
            batch,
            vocabulary.start(plain),
            vocabulary.spoken,
            beams or wording.beams,
            wording.longest,
            bonus,
        )
        for window, beam, scores in zip(part, found.words.tolist(), found.scores.tolist(), strict=True):
            sentences = map(Generated, map(vocabulary.decode, beam), scores)
            generated[window] = [sentence for sentence in sentences if sentence.score > -np.inf]
    return generated


def batches(model: Model, features: Features, windows: Windows) -> Iterator[tuple[Int[np.ndarray, " part"], PairBatch]]:
    tables = tables_of(model.streams)
    for table in tables:
        given = features.store.backbones.get(table) if features.store else None
        if given != model.backbones[table]:
            raise InputError(
                f"this model was trained on '{table}' features of {model.backbones[table]}, "
                f"but was given {f'those of {given}' if given else 'none'}"
            )
    order, size = np.argsort(windows.samples, kind="stable"), _PIXEL_WINDOWS if tables else _BOX_WINDOWS
    parts = (order[first : first + size] for first in range(0, len(order), size))
    return prefetch(((part, features.read(model.streams, windows.take(part), model.sampling)) for part in parts), 1)

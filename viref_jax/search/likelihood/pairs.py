"""Scores windows from any videos of a catalogue."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from viref_jax.features.windows import Pairs, Windows, cut
from viref_jax.index.catalogue import Catalogue
from viref_jax.inference.scorer import Scorer, pool
from viref_jax.models.folder import Model
from viref_jax.search.likelihood.query import known_words


def score_windows(
    model: Model, catalogue: Catalogue, wordings: Sequence[Sequence[str]], windows: Windows, precision: str = "float32"
) -> Float[np.ndarray, " window"]:
    """The log of prior times likelihood, summed over the wordings."""
    trajectories, stores = catalogue.trajectories, catalogue.stores
    # Pixel features are stored by video, so windows are grouped by video. Without them, all form one group.
    videos = trajectories.video[windows.tracks[:, 0]] * bool(stores)
    scores = np.empty(len(videos), np.float32)
    for video in np.unique(videos):
        scorer, part = Scorer(model, catalogue.features(video), precision), videos == video
        scores[part] = np.logaddexp.reduce(scorer.score(wordings, windows.take(part)).joint(), axis=0)
    return scores


def pair_likelihoods(model: Model, catalogue: Catalogue, sentence: str, pairs: Pairs) -> Float[np.ndarray, " pair"]:
    windows = cut(catalogue.trajectories, pairs, model.sampling)
    return pool(score_windows(model, catalogue, [known_words(model, sentence)], windows)[None], windows)[0]

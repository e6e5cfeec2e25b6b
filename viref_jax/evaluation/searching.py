"""What users get, as against the model alone: the scores of `search`, and the sentences of `describe`."""

from collections.abc import Iterable

import numpy as np
from jaxtyping import Float

from viref_jax.errors import InputError
from viref_jax.features.streams import Features
from viref_jax.features.windows import Pairs
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.footage import Footage
from viref_jax.models.folder import SHIPPED, Model
from viref_jax.relations.wordings import parse_query
from viref_jax.search.corpus import Corpus
from viref_jax.search.description import describe
from viref_jax.search.scores import scores_of


class SearchedVideo:
    """One video of some features. Pairs have the track numbers of those features."""

    def __init__(self, model: Model, features: Features, video: int) -> None:
        if not len(features.trajectories.rows):
            raise InputError("searching and describing need boxes, and these features came without; give --tracks")
        own = None if str(model.folder) == str(SHIPPED.resolve()) else model
        self._first = features.trajectories.tracks_of(video).start
        trajectories = features.trajectories.only(video)
        footage = Footage(trajectories.videos[0].name, Features(trajectories, features.store))
        self._corpus = Corpus(Catalogue.of(footage, own), own)

    def scores(self, texts: Iterable[str], pairs: Pairs) -> Float[np.ndarray, "sentence pair"]:
        return np.array([self._scores(text, pairs - self._first) for text in texts])

    def describe(self, pairs: Pairs) -> list[str]:
        """An empty sentence for a pair that is never in view together."""
        ids, texts = self._corpus.catalogue.trajectories.ids, []
        for main, context in pairs - self._first:
            try:
                texts.append(describe(self._corpus, ids[main], ids[context], top=1)[0].text)
            except InputError:
                texts.append("")
        return texts

    def _scores(self, text: str, pairs: Pairs) -> Float[np.ndarray, " pair"]:
        try:
            return scores_of(self._corpus, parse_query(text), text, pairs)
        except InputError:  # a sentence that search refuses finds nothing
            return np.full(len(pairs), -np.inf)

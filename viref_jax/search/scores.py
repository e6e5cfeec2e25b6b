"""The score that a search gives to chosen objects. `Searcher.score` and `evaluate` share it."""

import numpy as np
from jaxtyping import Float, Int

from viref_jax.language.query import Query
from viref_jax.search.corpus import Corpus
from viref_jax.search.engine import Search


def uses_likelihood(corpus: Corpus, query: Query) -> bool:
    """A model of one's own ranks sentences about one object or two. The checks alone answer other questions."""
    is_plain = not any(one.is_place or one.group or one.id is not None for one in query.objects)
    is_plain &= not (query.counts or query.superlative or query.at_least)
    return bool(corpus.model) and is_plain and len(query.objects) <= 2


def scores_of(
    corpus: Corpus, query: Query, sentence: str | Query, tracks: Int[np.ndarray, "row object"]
) -> Float[np.ndarray, " row"]:
    """Minus infinity for tracks that are never there together."""
    if uses_likelihood(corpus, query):
        from viref_jax.search.likelihood.ranked import likelihood_scores

        return likelihood_scores(corpus, sentence, tracks)
    search = Search(corpus, query)
    scores = np.full(len(tracks), -np.inf)
    for _, found in search.best_of(tracks[:, : search.leading]):
        scores[found.occurrences.origin] = found.score
    return scores

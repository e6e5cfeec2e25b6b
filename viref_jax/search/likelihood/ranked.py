"""A search ordered by the model's score. The relation checks still give each result its verdict."""

import logging

import numpy as np
from jaxtyping import Float, Int

from viref_jax.language.query import Query
from viref_jax.relations.wordings import say
from viref_jax.search.corpus import Corpus
from viref_jax.search.engine import TOP, Search
from viref_jax.search.intervals import number_rows
from viref_jax.search.likelihood.query import read_query
from viref_jax.search.likelihood.ranking import Ranking
from viref_jax.search.results import MATCH, POSSIBLE, Results, Spans

_log = logging.getLogger(__name__)


def rank(corpus: Corpus, query: Query, sentence: str | Query, top: int | None, *, exact: bool) -> Results:
    """Returned scores are always exact. Without `exact`, a search of a large index may miss some of the top pairs."""
    search, ranking = Search(corpus, query), _ranking(corpus, sentence, top or TOP)
    if search.leading != len(ranking.query.roles):  # as when the second object occurs only in a negation
        return search.find(top)
    if ranking.query.unused:
        _log.warning("The model ignores these words: %s", ", ".join(ranking.query.unused))
    best = ranking.exact() if exact else ranking.shortlisted()
    judged = search.judge(corpus.catalogue.candidates.pairs[best.candidates, : search.leading])
    matches = [judged[row]._replace(score=float(best.scores[row])) for row in sorted(judged)]
    found = {verdict: [one for one in matches if one.verdict == verdict] for verdict in (MATCH, POSSIBLE)}
    mains = {verdict: len({one[:2] for one in some}) for verdict, some in found.items()}
    good = [one for one in matches if one.good]
    seconds = np.array([(one.start_s, one.end_s) for one in good], float).reshape(-1, 2)
    spans = Spans([one.video for one in good], seconds, np.array([one.verdict == MATCH for one in good], bool))
    return Results(matches, query, spans, mains)


def likelihood_scores(
    corpus: Corpus, sentence: str | Query, tracks: Int[np.ndarray, "row object"]
) -> Float[np.ndarray, " row"]:
    ranking, pairs = _ranking(corpus, sentence, len(tracks)), corpus.catalogue.candidates.pairs
    wanted = tracks[:, [0, -1 if ranking.query.context else 0]]
    numbers = number_rows(np.concatenate([wanted, pairs]))
    if len(chosen := np.flatnonzero(np.isin(numbers[len(wanted) :], numbers[: len(wanted)]))):
        ranking.score(chosen)
    scores = dict(zip(numbers[len(wanted) + ranking.best.candidates], ranking.best.scores, strict=True))
    return np.array([scores.get(number, -np.inf) for number in numbers[: len(wanted)]], np.float64)


def _ranking(corpus: Corpus, sentence: str | Query, top: int) -> Ranking:
    assert corpus.model
    text = sentence if isinstance(sentence, str) else say(sentence)
    return Ranking(corpus.catalogue, read_query(corpus.model, text, corpus.catalogue), top)

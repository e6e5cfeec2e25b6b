"""VIREF's part in a checked search: it ranks wordings that no relation covers, and proposes descriptions."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from viref_jax.relations.wordings import say
from viref_jax.search.corpus import Corpus
from viref_jax.search.plan import Hint, Plan
from viref_jax.search.verdicts import Scored

if TYPE_CHECKING:
    from viref_jax.models.folder import Model

_SHORTLIST = 1024  # occurrences that the model scores
_WEIGHT = 0.25  # keeps a log-likelihood within the gap between two verdicts
_CONTEXTS, _BEAMS = 4, 8


def model_of(corpus: Corpus) -> "Model":
    return corpus.model or _shipped()


def preferred(corpus: Corpus, plan: Plan, found: Scored) -> Scored:
    """Adds VIREF's log-likelihood of the sentence to each merit, if the relation of the first two is unchecked."""
    is_open = any(isinstance(part, Hint) and set(part.objects) == {0, 1} for part in plan.parts)
    if not is_open or not len(found.keys):
        return found
    from viref_jax.search.likelihood.pairs import pair_likelihoods

    rows = np.argsort(-found.score, kind="stable")[:_SHORTLIST]
    rows = rows[found.occurrences.tracks[rows, 1] >= 0]
    pairs = found.occurrences.tracks[rows, :2].astype(np.int64)
    likelihoods = pair_likelihoods(model_of(corpus), corpus.catalogue, say(plan.query), pairs)
    gains = np.full(len(found.merit), likelihoods.min(initial=0))
    gains[rows] = likelihoods
    return found._replace(merit=found.merit + _WEIGHT * gains)


def proposals(corpus: Corpus, main: int, others: Sequence[int]) -> list[tuple[int, str]]:
    """What a researcher's own model says of the object and its nearest others, as (other, sentence)."""
    if corpus.model is None or not others:
        return []
    from viref_jax.inference.scorer import Scorer

    scorer = Scorer(corpus.model, corpus.catalogue.features(0))
    windows = scorer.windows(np.array([(main, other) for other in others])).closest()
    windows = windows.take(np.argsort(windows.distance, kind="stable")[:_CONTEXTS])
    beams = scorer.generate(windows, plain=corpus.model.wording.plain, beams=_BEAMS)
    return [(other, one.text) for other, beam in zip(windows.tracks[:, 1].tolist(), beams, strict=True) for one in beam]


@cache
def _shipped() -> "Model":
    from viref_jax.models.folder import load_model

    return load_model()

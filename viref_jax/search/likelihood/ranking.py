"""Finds a query's best candidates while running the model on few of them.

A candidate's score is its noun phrases' fit, plus the log of the mean over its windows of
prior * nearness * P(sentence | window). Only the last factor needs the model. It is at most 1, so the others give
an upper bound on the score: the candidate's ceiling.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from viref_jax.features.windows import Windows
from viref_jax.index.catalogue import Catalogue
from viref_jax.inference import screening
from viref_jax.inference.scorer import pool
from viref_jax.search.likelihood.estimate import Estimate
from viref_jax.search.likelihood.pace import pace_probability
from viref_jax.search.likelihood.pairs import score_windows
from viref_jax.search.likelihood.query import ModelQuery

_FIRST_BATCH, _LARGEST_BATCH = 512, 16384  # candidates, in an exact search

_ROUND_SIZE = 256  # candidates scored between two fits of the estimate, for every 40 results wanted
_FEWEST_ROUNDS, _MOST_ROUNDS = 4, 24
_SHORTLIST_ROUNDS = 32  # windows in the shortlist, as a multiple of a round's size
_ROWS_AT_ONCE = 1 << 16
_WEIGHT_GAP = 1.0  # score gap, in nats, at which a window's regression weight falls to 1/4


class Ranked(NamedTuple):
    candidates: Int[np.ndarray, " n"]  # positions in the catalogue
    scores: Float[np.ndarray, " n"]
    moments: Float[np.ndarray, "n 2"]  # start and end of each candidate's best window


class Ranking:
    """The state of one search: the candidates scored so far, and the best of them."""

    def __init__(self, catalogue: Catalogue, query: ModelQuery, top: int) -> None:
        self._catalogue, self.query, self._top = catalogue, query, top
        main, context = catalogue.candidates.pairs.T
        self._fits = query.main.scores[main] + (query.context.scores[context] if query.context else 0)
        self._fits[(main == context) == bool(query.context)] = -np.inf
        # Set to minus infinity once a candidate is scored, so that it is not chosen again.
        self._ceilings = self._fits + (catalogue.candidates.ceilings if query.is_near else 0)
        self.best = Ranked(np.empty(0, np.int64), np.empty(0, np.float32), np.empty((0, 2)))

    def exact(self) -> Ranked:
        """Scores candidates in order of decreasing ceiling, until no remaining one could enter the top."""
        order = self._remaining()
        order, size = order[np.argsort(-self._ceilings[order], kind="stable")], _FIRST_BATCH
        while len(chosen := order[:size][self._ceilings[order[:size]] > self._cutoff()]):
            self.score(chosen)
            order, size = order[size:], min(2 * size, _LARGEST_BATCH)
        return self.best

    def shortlisted(self) -> Ranked:
        """Scores the candidates with the highest estimated scores, in rounds, until the top stops changing.

        The estimate is refitted each round to the windows scored so far. So it needs no training in advance, and it
        is most accurate near the best matches.
        """
        size, remaining = _ROUND_SIZE * -(-self._top // 40), self._remaining()
        if len(remaining) <= 2 * size * _FEWEST_ROUNDS:
            return self.exact()
        # The first round is a varied sample, weighted towards high ceilings (the Gumbel top-k trick).
        draw = self._ceilings[remaining] / 2 + np.random.default_rng(0).gumbel(size=len(remaining))
        scored = [self.score(self._choose_round(remaining, draw, size))]
        rebuilds = True
        for number in range(1, _MOST_ROUNDS + 1):
            if len(self._remaining()) <= size:
                return self.exact()
            estimate = self._fit_estimate(*map(np.concatenate, zip(*scored, strict=True)))
            if rebuilds:
                shortlist = self._shortlist(estimate, _SHORTLIST_ROUNDS * size)
            pairs, estimates = self._estimated_scores(shortlist, estimate)
            before = self.best.candidates
            if len(chosen := self._choose_round(pairs, estimates, size)):
                scored.append(self.score(chosen))
            # When a round leaves the top unchanged, rebuild the shortlist. Stop if a new one changes nothing either.
            is_unchanged = np.array_equal(before, self.best.candidates)
            if is_unchanged and rebuilds and number >= _FEWEST_ROUNDS:
                break
            rebuilds = is_unchanged and number + 1 >= _FEWEST_ROUNDS
        return self.best

    def score(self, chosen: Int[np.ndarray, " n"]) -> tuple[Int[np.ndarray, " window"], Float[np.ndarray, " window"]]:
        """Scores candidates and updates `best`. Returns their windows' rows and log-likelihoods."""
        rounds = screening.pays(self.query.model.network, len(chosen), self._top)
        new, rows, likelihoods = self._run_model(chosen, "bfloat16" if rounds else "float32")

        def score_again(which: Int[np.ndarray, " m"]) -> Float[np.ndarray, " m"]:
            _, scores, new.moments[which] = self._run_model(chosen[which], "float32")[0]
            return scores

        if rounds:
            new = new._replace(scores=screening.screen(new.scores, score_again, self._top, self._cutoff()))
        both = Ranked(*map(np.concatenate, zip(self.best, new, strict=True)))
        kept = np.lexsort((both.candidates, -both.scores))[: self._top]
        self.best = Ranked(*(column[kept] for column in both))
        self._ceilings[chosen] = -np.inf
        return rows, likelihoods

    def _choose_round(
        self, pairs: Int[np.ndarray, " n"], estimates: Float[np.ndarray, " n"], size: int
    ) -> Int[np.ndarray, " m"]:
        """The highest-scoring candidates, trimmed to about a multiple of `size` windows so that tiles are full."""
        indices = _largest(estimates, size)
        pairs = pairs[indices[np.argsort(-estimates[indices])]]
        pairs = pairs[np.sort(np.unique(pairs, return_index=True)[1])]
        counts = self._catalogue.candidates.counts[pairs]
        return pairs[np.cumsum(counts) - counts < max(counts.sum() // size, 1) * size]

    def _run_model(
        self, chosen: Int[np.ndarray, " n"], precision: str
    ) -> tuple[Ranked, Int[np.ndarray, " window"], Float[np.ndarray, " window"]]:
        candidates, (windows, rows) = self._catalogue.candidates, self._catalogue.windows(chosen)
        likelihoods = self._score_windows(windows, precision) - candidates.priors[rows]
        scores = likelihoods + self._log_priors(rows)
        peaks = rows[np.lexsort((-scores, windows.pair))[windows.firsts()]]
        ranked = Ranked(chosen, pool(scores[None], windows)[0] + self._fits[chosen], candidates.moments[peaks])
        return ranked, rows, likelihoods

    def _score_windows(self, windows: Windows, precision: str) -> Float[np.ndarray, " window"]:
        trajectories = self._catalogue.trajectories
        scores = score_windows(self.query.model, self._catalogue, self.query.wordings, windows, precision)
        for fit, tracks in zip(self.query.roles, windows.tracks.T, strict=False):
            if fit.pace:
                scores += np.log(pace_probability(fit.pace, trajectories, tracks, windows.start, windows.end))
        return scores

    def _log_priors(self, rows: Int[np.ndarray, " n"]) -> Float[np.ndarray, " n"] | int:
        """Each window's log prior and nearness, which ignore the words. 0 for a sentence about one object."""
        candidates = self._catalogue.candidates
        priors = candidates.priors[rows] if self.query.context else 0
        return priors + (candidates.nearness[rows] if self.query.is_near else 0)

    def _cutoff(self) -> float:
        """The lowest score in a full top, less a margin for rounding. Candidates with a lower ceiling are pruned."""
        return self.best.scores[-1] - 1e-3 if len(self.best.scores) == self._top else -np.inf

    def _remaining(self) -> Int[np.ndarray, " n"]:
        """The unscored candidates that could still enter the top."""
        return np.flatnonzero(self._ceilings > self._cutoff())

    def _base_scores(self, rows: Int[np.ndarray, " n"]) -> tuple[Int[np.ndarray, " n"], Float[np.ndarray, " n"]]:
        """The windows' candidates, and the part of each window's score that needs no model."""
        pairs = self._catalogue.owners[rows]
        counts = self._catalogue.candidates.counts[pairs]
        return pairs, self._fits[pairs] + self._log_priors(rows) - np.log(counts, dtype=np.float32)

    def _fit_estimate(self, rows: Int[np.ndarray, " n"], likelihoods: Float[np.ndarray, " n"]) -> Estimate:
        gap = np.maximum(self.best.scores[-1] - likelihoods - self._base_scores(rows)[1], 0)
        return Estimate.fit(self._catalogue.candidates.sketches[rows], likelihoods, (1 + gap / _WEIGHT_GAP) ** -2)

    def _estimated_scores(
        self, rows: Int[np.ndarray, " n"], estimate: Estimate
    ) -> tuple[Int[np.ndarray, " n"], Float[np.ndarray, " n"]]:
        """The windows' candidates and estimated scores; minus infinity for scored or pruned candidates."""
        pairs, base = self._base_scores(rows)
        estimates = base + estimate(self._catalogue.candidates.sketches, rows)
        return pairs, np.where(self._ceilings[pairs] > self._cutoff(), estimates, -np.inf)

    def _shortlist(self, estimate: Estimate, count: int) -> Int[np.ndarray, " window"]:
        """The rows of the `count` windows with the highest estimates, computed in blocks to limit memory."""
        rows = np.flatnonzero(np.repeat(self._ceilings > self._cutoff(), self._catalogue.candidates.counts))
        parts = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
        estimates = np.concatenate([self._estimated_scores(part, estimate)[1] for part in parts])
        return np.sort(rows[_largest(estimates, count)])


def _largest(values: Float[np.ndarray, " n"], count: int) -> Int[np.ndarray, " count"]:
    """Indices of the `count` largest values, unsorted and without those of minus infinity."""
    indices = np.argpartition(values, -count)[-count:] if len(values) > count else np.arange(len(values))
    return indices[values[indices] > -np.inf]

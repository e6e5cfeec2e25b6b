"""Finds a query's best candidates while scoring few of them.

A candidate's score is its noun phrases' fit, plus the log of the mean over its windows of
prior * nearness * P(sentence | window). The last factor is the costly one, and it is at most 1.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from viref_jax.features.windows import Windows
from viref_jax.index.catalogue import Catalogue
from viref_jax.inference.scorer import pool
from viref_jax.search.likelihood.estimate import Estimate
from viref_jax.search.likelihood.pace import keeps_pace
from viref_jax.search.likelihood.pairs import score_windows
from viref_jax.search.likelihood.query import ModelQuery

_FIRST_BATCH, _LARGEST_BATCH = 512, 16384  # candidates, in an exact search

_ROUND = 256  # candidates scored between two estimates, for a top of up to 40
_FEWEST_ROUNDS, _MOST_ROUNDS = 4, 24
_SHORTLIST = 32  # rounds' worth of windows
_ROWS_AT_ONCE = 1 << 16
_FOCUS = 1.0  # nats below the top at which a window teaches the estimate a quarter as much


class Ranked(NamedTuple):
    candidates: Int[np.ndarray, " n"]  # positions in the catalogue
    scores: Float[np.ndarray, " n"]
    moments: Float[np.ndarray, "n 2"]  # of each one's best window


class Ranking:
    """The state of one search: the candidates scored so far, and the best of them."""

    def __init__(self, catalogue: Catalogue, query: ModelQuery, top: int) -> None:
        self._catalogue, self.query, self._top = catalogue, query, top
        main, context = catalogue.candidates.pairs.T
        self._fits = query.main.scores[main] + (query.context.scores[context] if query.context else 0)
        self._fits[(main == context) == bool(query.context)] = -np.inf
        # Minus infinity once a candidate is scored.
        self._ceilings = self._fits + (catalogue.candidates.ceilings if query.is_near else 0)
        self.best = Ranked(np.empty(0, np.int64), np.empty(0, np.float32), np.empty((0, 2)))

    def exact(self) -> Ranked:
        """Scores candidates by falling ceiling, until none that is left could enter the top."""
        order = self._open()
        order, size = order[np.argsort(-self._ceilings[order], kind="stable")], _FIRST_BATCH
        while len(chosen := order[:size][self._ceilings[order[:size]] > self._floor()]):
            self.score(chosen)
            order, size = order[size:], min(2 * size, _LARGEST_BATCH)
        return self.best

    def shortlisted(self) -> Ranked:
        """Scores the candidates that an estimate favours, in rounds, until that stops changing the top.

        The estimate is fitted anew each round to the windows scored so far. So it needs nothing prepared for a model
        or a sentence, and it grows sharp around the best matches.
        """
        size, hopeful = _ROUND * -(-self._top // 40), self._open()
        if len(hopeful) <= 2 * size * _FEWEST_ROUNDS:
            return self.exact()
        # Gumbel noise draws without replacement: mostly likely pairs, but of every kind.
        draw = self._ceilings[hopeful] / 2 + np.random.default_rng(0).gumbel(size=len(hopeful))
        lessons = [self.score(self._round(hopeful, draw, size))]
        sweeps = True
        for number in range(1, _MOST_ROUNDS + 1):
            if len(self._open()) <= size:
                return self.exact()
            estimate = self._fit(*map(np.concatenate, zip(*lessons, strict=True)))
            if sweeps:
                shortlist = self._sweep(estimate, _SHORTLIST * size)
            pairs, hopes = self._hopes(shortlist, estimate)
            before = self.best.candidates
            if len(chosen := self._round(pairs, hopes, size)):
                lessons.append(self.score(chosen))
            # Once the shortlist has nothing more to give, a new one is drawn up from all windows.
            is_idle = np.array_equal(before, self.best.candidates)
            if is_idle and sweeps and number >= _FEWEST_ROUNDS:
                break
            sweeps = is_idle and number + 1 >= _FEWEST_ROUNDS
        return self.best

    def score(self, chosen: Int[np.ndarray, " n"]) -> tuple[Int[np.ndarray, " window"], Float[np.ndarray, " window"]]:
        """Enters candidates in the ranking. Returns their windows' rows and log-likelihoods."""
        windows, rows = self._catalogue.windows(chosen)
        likelihoods = self._score_windows(windows) - self._catalogue.candidates.priors[rows]
        scores = likelihoods + self._beforehand(rows)
        peaks = rows[np.lexsort((-scores, windows.pair))[windows.firsts()]]
        new = chosen, pool(scores[None], windows)[0] + self._fits[chosen], self._catalogue.candidates.moments[peaks]
        both = Ranked(*map(np.concatenate, zip(self.best, new, strict=True)))
        kept = np.lexsort((both.candidates, -both.scores))[: self._top]
        self.best = Ranked(*(column[kept] for column in both))
        self._ceilings[chosen] = -np.inf
        return rows, likelihoods

    def _round(self, pairs: Int[np.ndarray, " n"], hopes: Float[np.ndarray, " n"], size: int) -> Int[np.ndarray, " m"]:
        """The most hopeful candidates, less the last few if their windows would start another tile for every core."""
        places = _largest(hopes, size)
        pairs = pairs[places[np.argsort(-hopes[places])]]
        pairs = pairs[np.sort(np.unique(pairs, return_index=True)[1])]
        counts = self._catalogue.candidates.counts[pairs]
        return pairs[np.cumsum(counts) - counts < max(counts.sum() // size, 1) * size]

    def _score_windows(self, windows: Windows) -> Float[np.ndarray, " window"]:
        trajectories = self._catalogue.trajectories
        scores = score_windows(self.query.model, self._catalogue, self.query.wordings, windows)
        for fit, tracks in zip(self.query.roles, windows.tracks.T, strict=False):
            if fit.pace:
                scores += np.log(keeps_pace(fit.pace, trajectories, tracks, windows.start, windows.end))
        return scores

    def _beforehand(self, rows: Int[np.ndarray, " n"]) -> Float[np.ndarray, " n"] | int:
        """How likely each window is to be meant, whatever the words. An object alone has no relation to rate."""
        candidates = self._catalogue.candidates
        priors = candidates.priors[rows] if self.query.context else 0
        return priors + (candidates.nearness[rows] if self.query.is_near else 0)

    def _floor(self) -> float:
        """What a ceiling must exceed, with room for rounding."""
        return self.best.scores[-1] - 1e-3 if len(self.best.scores) == self._top else -np.inf

    def _open(self) -> Int[np.ndarray, " n"]:
        return np.flatnonzero(self._ceilings > self._floor())

    def _known(self, rows: Int[np.ndarray, " n"]) -> tuple[Int[np.ndarray, " n"], Float[np.ndarray, " n"]]:
        """The windows' candidates, and the part of each window's score that needs no model."""
        pairs = self._catalogue.owners[rows]
        counts = self._catalogue.candidates.counts[pairs]
        return pairs, self._fits[pairs] + self._beforehand(rows) - np.log(counts, dtype=np.float32)

    def _fit(self, rows: Int[np.ndarray, " n"], likelihoods: Float[np.ndarray, " n"]) -> Estimate:
        shortfall = np.maximum(self.best.scores[-1] - likelihoods - self._known(rows)[1], 0)
        return Estimate.fit(self._catalogue.candidates.sketches[rows], likelihoods, (1 + shortfall / _FOCUS) ** -2)

    def _hopes(
        self, rows: Int[np.ndarray, " n"], estimate: Estimate
    ) -> tuple[Int[np.ndarray, " n"], Float[np.ndarray, " n"]]:
        """The windows' candidates and estimated scores; minus infinity for those that are out."""
        pairs, known = self._known(rows)
        hopes = known + estimate(self._catalogue.candidates.sketches, rows)
        return pairs, np.where(self._ceilings[pairs] > self._floor(), hopes, -np.inf)

    def _sweep(self, estimate: Estimate, count: int) -> Int[np.ndarray, " window"]:
        """The rows of the most promising windows, in one pass that holds few sketches at a time."""
        rows = np.flatnonzero(np.repeat(self._ceilings > self._floor(), self._catalogue.candidates.counts))
        parts = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
        return np.sort(rows[_largest(np.concatenate([self._hopes(part, estimate)[1] for part in parts]), count)])


def _largest(values: Float[np.ndarray, " n"], count: int) -> Int[np.ndarray, " count"]:
    """Where the largest finite values are, in no order."""
    places = np.argpartition(values, -count)[-count:] if len(values) > count else np.arange(len(values))
    return places[values[places] > -np.inf]

"""Finds the best of many candidates from their scores in bfloat16, and scores only the contenders in float32."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int

_LEAST_MARGIN = 0.05  # nats; about six standard deviations of the error at the paper's sizes
_SAFETY = 3  # the margin is at least this many times the largest error seen


def screen(
    rough: Float[np.ndarray, " candidate"],
    exact: Callable[[Int[np.ndarray, " n"]], Float[np.ndarray, " n"]],
    top: int,
    cutoff: float = -np.inf,
) -> Float[np.ndarray, " candidate"]:
    """The exact scores of all that may be among the best `top` and above `cutoff`; minus infinity for the others."""
    scores, margin = np.full(len(rough), -np.inf, np.float32), _LEAST_MARGIN
    known = np.zeros(len(rough), bool)
    while True:
        bar = max(cutoff, np.sort(np.where(known, scores, rough))[-top:][0] if len(rough) >= top else -np.inf)
        if not len(contenders := np.flatnonzero(~known & ~(rough + margin < bar))):
            return scores
        scores[contenders], known[contenders] = exact(contenders), True
        finite = np.isfinite(scores) & np.isfinite(rough)
        margin = max(margin, _SAFETY * abs(scores[finite] - rough[finite]).max(initial=0))

"""Finds the best of many candidates from their scores in bfloat16, and scores only the contenders in float32."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int

from viref_jax.models import cpu
from viref_jax.models.network import Network
from viref_jax.runtime import accelerator

_LEAST_MARGIN = 0.05  # nats; about five standard deviations of the error at the paper's sizes
_LEAST_SHARE = 4  # candidates for each one wanted
_SAFETY = 3  # the margin is at least this many times the largest error seen


def pays(network: Network, candidates: int, top: int) -> bool:
    """Only on a CPU does the arithmetic of a large VIREF outweigh reading its inputs twice."""
    by_columns = not accelerator.present() and cpu.takes_columns(network)
    return by_columns and candidates > _LEAST_SHARE * top and accelerator.has_fast_bfloat16()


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

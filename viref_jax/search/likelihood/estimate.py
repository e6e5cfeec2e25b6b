"""A cheap stand-in for the relation model on one sentence, fitted to the windows that were really scored."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Int8

from viref_jax.index.candidates import SKETCH_SCALE
from viref_jax.inference.tiles import exact_products

_RIDGE = 0.005 * SKETCH_SCALE**2
_OPTIMISM = 3.0  # standard errors
_BLOCK, _ROWS_AT_ONCE = 1024, 8192  # in fitting and in use; fixed, so that each is compiled once


class Estimate(NamedTuple):
    """Ridge regression from a window's sketch to log P(sentence | window), raised where it is unsure.

    Without that, a kind of window that was never scored could stay underrated for good.
    """

    centre: Float[np.ndarray, " hidden"]
    slope: Float[np.ndarray, " hidden"]
    doubt: Float[np.ndarray, "hidden hidden"]  # times a centred sketch, a vector as long as its allowance for error

    @classmethod
    def fit(
        cls,
        sketches: Int8[np.ndarray, "window hidden"],
        likelihoods: Float[np.ndarray, " window"],
        weights: Float[np.ndarray, " window"],
    ) -> Self:
        # The products go to XLA, because the threads of NumPy's BLAS would spin on the cores that scoring needs.
        centre = np.average(sketches, axis=0, weights=weights).astype(np.float32)
        table = np.c_[sketches - centre[None], likelihoods - np.average(likelihoods, weights=weights)]
        table = (table * np.sqrt(weights)[:, None]).astype(np.float32)
        blocks = np.pad(table, ((0, -len(table) % _BLOCK), (0, 0))).reshape(-1, _BLOCK, table.shape[1])
        moments = np.array([_moments(block) for block in blocks], np.float64).sum(axis=0)
        spread, agreement = moments[:-1, :-1], moments[:-1, -1]
        root = np.linalg.inv(np.linalg.cholesky(spread + _RIDGE * np.eye(len(centre)))).T  # of the inverse
        slope = root @ (agreement @ root)
        residual = max(moments[-1, -1] - 2 * slope @ agreement + slope @ spread @ slope, 0)
        doubt = _OPTIMISM * np.sqrt(residual / weights.sum()) * root
        return cls(centre, slope.astype(np.float32), doubt.astype(np.float32))

    def __call__(
        self, sketches: Int8[np.ndarray, "window hidden"], rows: Int[np.ndarray, " n"]
    ) -> Float[np.ndarray, " n"]:
        """For these rows, up to a constant. Few sketches are in memory at a time."""
        parts = np.pad(rows, (0, -len(rows) % _ROWS_AT_ONCE)).reshape(-1, _ROWS_AT_ONCE)
        hopes = [_predict(self, np.take(sketches, part, axis=0)) for part in parts]
        return np.concatenate([np.empty(0, np.float32), *hopes])[: len(rows)]


@jax.jit
@exact_products
def _moments(table: Float[Array, "window column"]) -> Float[Array, "column column"]:
    return table.T @ table


@jax.jit
@exact_products
def _predict(estimate: Estimate, sketches: Int8[Array, "window hidden"]) -> Float[Array, " window"]:
    inputs = sketches - estimate.centre[None]
    return inputs @ estimate.slope + jnp.linalg.norm(inputs @ estimate.doubt, axis=1)

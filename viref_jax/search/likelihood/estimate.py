"""A linear approximation of the model's score for one sentence, fitted to the windows scored so far."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Int8

from viref_jax.index.candidates import SKETCH_SCALE
from viref_jax.models.precision import exact_products

_RIDGE = 0.005 * SKETCH_SCALE**2
_STANDARD_ERRORS = 3.0  # added to each prediction
_FIT_ROWS, _PREDICT_ROWS = 1024, 8192  # fixed block sizes, so that each function is compiled once


class Estimate(NamedTuple):
    """Ridge regression from a window's sketch to log P(sentence | window), as an upper confidence bound.

    The bound favours windows unlike those scored so far, which could otherwise be underestimated and never scored.
    """

    centre: Float[np.ndarray, " hidden"]
    slope: Float[np.ndarray, " hidden"]
    error_factor: Float[np.ndarray, "hidden hidden"]  # norm(centred sketch @ error_factor) is the confidence margin

    @classmethod
    def fit(
        cls,
        sketches: Int8[np.ndarray, "window hidden"],
        likelihoods: Float[np.ndarray, " window"],
        weights: Float[np.ndarray, " window"],
    ) -> Self:
        # XLA does the large products, because NumPy's BLAS threads would busy-wait on the cores that scoring needs.
        centre = np.average(sketches, axis=0, weights=weights).astype(np.float32)
        table = np.c_[sketches - centre[None], likelihoods - np.average(likelihoods, weights=weights)]
        table = (table * np.sqrt(weights)[:, None]).astype(np.float32)
        blocks = np.pad(table, ((0, -len(table) % _FIT_ROWS), (0, 0))).reshape(-1, _FIT_ROWS, table.shape[1])
        moments = np.array([_moments(block) for block in blocks], np.float64).sum(axis=0)
        gram, cross = moments[:-1, :-1], moments[:-1, -1]
        # root @ root.T is the inverse of the regularised Gram matrix.
        root = np.linalg.inv(np.linalg.cholesky(gram + _RIDGE * np.eye(len(centre)))).T
        slope = root @ (cross @ root)
        residual = max(moments[-1, -1] - 2 * slope @ cross + slope @ gram @ slope, 0)
        error_factor = _STANDARD_ERRORS * np.sqrt(residual / weights.sum()) * root
        return cls(centre, slope.astype(np.float32), error_factor.astype(np.float32))

    def __call__(
        self, sketches: Int8[np.ndarray, "window hidden"], rows: Int[np.ndarray, " n"]
    ) -> Float[np.ndarray, " n"]:
        """The upper bound for these rows, up to a constant. Sketches are read in blocks to limit memory."""
        parts = np.pad(rows, (0, -len(rows) % _PREDICT_ROWS)).reshape(-1, _PREDICT_ROWS)
        predictions = [_predict(self, np.take(sketches, part, axis=0)) for part in parts]
        return np.concatenate([np.empty(0, np.float32), *predictions])[: len(rows)]


@jax.jit
@exact_products
def _moments(table: Float[Array, "window column"]) -> Float[Array, "column column"]:
    return table.T @ table


@jax.jit
@exact_products
def _predict(estimate: Estimate, sketches: Int8[Array, "window hidden"]) -> Float[Array, " window"]:
    inputs = sketches - estimate.centre[None]
    return inputs @ estimate.slope + jnp.linalg.norm(inputs @ estimate.error_factor, axis=1)

"""Checks "standing" and "running" against a person's measured speed.

These words are common in searches, but too rare in the benchmark's sentences for a model to learn them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from viref_jax.tracks.trajectories import HEIGHT, VX, VY, WIDTH, Trajectories

_SAMPLE_TIMES = np.linspace(0, 1, 9)  # as fractions of a window
_SHARPNESS = 4.0  # exponent: at twice the limit, the odds of "faster" are 16 to 1
_ERROR_RATE = 0.01  # the chance that speed in the picture is wrong, as with a moving camera


class Pace(NamedTuple):
    limit: float  # body sizes a second
    faster: bool


_PACES = dict.fromkeys(("standing", "sitting", "waiting", "stopped", "stationary"), Pace(0.25, faster=False))
_PACES["running"] = Pace(2.0, faster=True)  # about 2.2 m/s for an adult seen from the side
_WALKING = Pace(0.25, faster=True)


def pace_of(words: Sequence[str], alone: bool = False) -> Pace | None:
    """The pace that the words name. None if they name none or several ("standing and then walking").

    The model has learned "walking" from pairs, so it is checked only in a sentence about one person (`alone`).
    """
    known = _PACES | {"walking": _WALKING if alone else None}
    paces = {known[word] for word in words if word in known}
    return paces.pop() if len(paces) == 1 else None


def pace_probability(
    pace: Pace,
    trajectories: Trajectories,
    tracks: Int[np.ndarray, " n"],
    start: Float[np.ndarray, " n"],
    end: Float[np.ndarray, " n"],
) -> Float[np.ndarray, " n"]:
    """The probability that each track has this pace, averaged from `start` to `end`. At least `_ERROR_RATE`."""
    rows = trajectories.at(tracks[:, None], start[:, None] + (end - start)[:, None] * _SAMPLE_TIMES).T
    odds = (np.hypot(rows[VX], rows[VY]) / np.sqrt(rows[WIDTH] * rows[HEIGHT]) / pace.limit) ** _SHARPNESS
    share = ((odds if pace.faster else 1) / (1 + odds)).mean(axis=0)
    return _ERROR_RATE + (1 - _ERROR_RATE) * share

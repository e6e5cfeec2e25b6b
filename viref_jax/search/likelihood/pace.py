"""Checks "standing" and "running" against how fast a person really moves.

The benchmark says these of people too seldom for a model to learn them, though users search by them all the time.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from viref_jax.tracks.trajectories import HEIGHT, VX, VY, WIDTH, Trajectories

_MOMENTS = np.linspace(0, 1, 9)  # within a window
_SHARPNESS = 4.0  # twice as fast as a limit is 16 times as likely to be beyond it
_MISLEADING = 0.01  # the chance that speed in the picture deceives, as it does under a moving camera


class Pace(NamedTuple):
    limit: float  # body sizes a second
    faster: bool


_PACES = dict.fromkeys(("standing", "sitting", "waiting", "stopped", "stationary"), Pace(0.25, faster=False))
_PACES["running"] = Pace(2.0, faster=True)  # about 2.2 m/s for an adult seen from the side
_WALKING = Pace(0.25, faster=True)


def pace_of(words: Sequence[str], alone: bool = False) -> Pace | None:
    """What the words say of a person, unless they say two things ("standing and then walking").

    The model has learned "walking" from pairs, so that is checked only of a person `alone`.
    """
    known = _PACES | {"walking": _WALKING if alone else None}
    paces = {known[word] for word in words if word in known}
    return paces.pop() if len(paces) == 1 else None


def keeps_pace(
    pace: Pace,
    trajectories: Trajectories,
    tracks: Int[np.ndarray, " n"],
    start: Float[np.ndarray, " n"],
    end: Float[np.ndarray, " n"],
) -> Float[np.ndarray, " n"]:
    """The share of the time from `start` to `end` for which each track fits the pace; never quite 0."""
    rows = trajectories.at(tracks[:, None], start[:, None] + (end - start)[:, None] * _MOMENTS).T
    odds = (np.hypot(rows[VX], rows[VY]) / np.sqrt(rows[WIDTH] * rows[HEIGHT]) / pace.limit) ** _SHARPNESS
    share = ((odds if pace.faster else 1) / (1 + odds)).mean(axis=0)
    return _MISLEADING + (1 - _MISLEADING) * share

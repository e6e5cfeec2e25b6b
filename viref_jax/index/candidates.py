"""The candidates of one video for ranking by a model, with the parts of their scores that need no sentence.

A candidate is an ordered pair of tracks that overlap in time. A track paired with itself stands for the object alone.
"""

import dataclasses
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, Int8

from viref_jax.features.streams import Features
from viref_jax.features.windows import Pairs, Windows, cut, overlapping_pairs
from viref_jax.inference.scorer import Scorer, pool
from viref_jax.models.folder import Model

SKETCH_SCALE = 127
_PAIRS_AT_ONCE = 1 << 16


class Candidates(NamedTuple):
    """A candidate's windows are contiguous, and in the order of the candidates."""

    pairs: Pairs
    counts: Int[np.ndarray, " pair"]  # of windows
    ceilings: Float[np.ndarray, " pair"]  # upper bound on the score: priors plus nearness, pooled over the windows
    moments: Float[np.ndarray, "window 2"]  # start and end, in seconds
    samples: Int[np.ndarray, " window"]
    priors: Float[np.ndarray, " window"]  # the model's log prior, a term of every score
    nearness: Float[np.ndarray, " window"]  # penalty for the distance between the two, in nats; at most 0
    sketches: Int8[np.ndarray, "window hidden"]  # tanh of the encoder's last state, quantised


def list_candidates(model: Model, features: Features) -> Candidates:
    """`features` holds one video."""
    tracks = np.arange(len(features.trajectories.ids))
    pairs = overlapping_pairs(features.trajectories, 0)
    # An object alone has no closest approach, so its windows cover all of its track.
    tiling = dataclasses.replace(model.sampling, stretch=model.sampling.seconds)
    alone = np.stack([tracks, tracks], axis=1)
    parts = [_empty(model)]
    for chosen, sampling in ((pairs, model.sampling), (alone, tiling)):
        for first in range(0, len(chosen), _PAIRS_AT_ONCE):
            parts.append(
                _encode(model, features, cut(features.trajectories, chosen[first : first + _PAIRS_AT_ONCE], sampling))
            )
    return Candidates(*(np.concatenate(column, dtype=column[0].dtype) for column in zip(*parts, strict=True)))


def _empty(model: Model) -> Candidates:
    return Candidates(
        pairs=np.empty((0, 2), np.int32),
        counts=np.empty(0, np.int32),
        ceilings=np.empty(0, np.float32),
        moments=np.empty((0, 2), np.float64),
        samples=np.empty(0, np.int32),
        priors=np.empty(0, np.float32),
        nearness=np.empty(0, np.float32),
        sketches=np.empty((0, model.network.architecture.hidden), np.int8),
    )


def _encode(model: Model, features: Features, windows: Windows) -> Candidates:
    priors, states = Scorer(model, features).encode(windows)
    sketches = np.rint(SKETCH_SCALE * np.tanh(states)).astype(np.int8)
    firsts = windows.firsts()
    pairs, counts = windows.tracks[firsts], np.diff(firsts, append=len(priors))
    # The benchmark has pairs that are far apart, but a search usually means two objects near each other.
    nearness = np.where(np.not_equal(*windows.tracks.T), -np.log1p(windows.distance**2), 0).astype(np.float32)
    ceilings = np.where(pairs[:, 0] == pairs[:, 1], 0, pool((priors + nearness)[None], windows)[0])
    moments = np.stack([windows.start, windows.end], axis=1)
    return Candidates(pairs, counts, ceilings, moments, windows.samples, priors, nearness, sketches)

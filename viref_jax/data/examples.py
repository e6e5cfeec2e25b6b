"""Expressions tied to the tracks that they speak of, and their division by video."""

import hashlib
import logging
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from viref_jax.data.expressions import Expression
from viref_jax.errors import InputError, some_of
from viref_jax.features.windows import Pairs
from viref_jax.tracks.scene import TrackId
from viref_jax.tracks.trajectories import Trajectories

log = logging.getLogger(__name__)


class Examples(NamedTuple):
    video: Int[np.ndarray, " example"]  # position in `Trajectories.videos`
    pairs: Pairs
    texts: np.ndarray  # of strings

    def take(self, which: Any) -> "Examples":
        return Examples(*(column[which] for column in self))


def listed_pairs(expressions: Sequence[Expression]) -> dict[str, set[tuple[TrackId, TrackId]]]:
    """The main and context ids that expressions name, by video."""
    pairs: dict[str, set[tuple[TrackId, TrackId]]] = {}
    for row in expressions:
        pairs.setdefault(row.video, set()).add((row.main, row.context))
    return pairs


def without_tracks(expressions: Sequence[Expression], videos: Collection[str]) -> dict[str, int]:
    """How many expressions each absent video has."""
    return dict(sorted(Counter(row.video for row in expressions if row.video not in videos).items()))


def resolve(expressions: Sequence[Expression], trajectories: Trajectories) -> Examples:
    """Leaves out videos without tracks, with a warning. An unknown track in a known video is an error."""
    videos = {video.name for video in trajectories.videos}
    absent = without_tracks(expressions, videos)
    listing = some_of([f"{name} ({count})" for name, count in absent.items()], 5)
    kept = [row for row in expressions if row.video in videos]
    if not kept:
        place = expressions[0].place if expressions else "expressions"
        raise InputError(f"{place}: no video that these expressions name has tracks: {listing}")
    if absent:
        log.warning(
            "Left out %d expressions, as %d videos have no tracks: %s", sum(absent.values()), len(absent), listing
        )
    pairs = np.empty((len(kept), 2), np.int64)
    for number, row in enumerate(kept):
        try:
            pairs[number] = trajectories.find(row.video, row.main), trajectories.find(row.video, row.context)
        except InputError as error:
            raise InputError(f"{row.place}: {error}") from error
    return Examples(trajectories.video[pairs[:, 0]], pairs, np.array([row.text for row in kept], object))


def hold_out(examples: Examples, trajectories: Trajectories, fold: int, folds: int) -> tuple[Examples, Examples]:
    """The examples outside and inside one fold. Whole videos are assigned in the order of their names' hashes."""
    videos = sorted(
        set(examples.video), key=lambda video: hashlib.sha256(trajectories.videos[video].name.encode()).digest()
    )
    inside = np.isin(examples.video, videos[fold::folds] if 0 <= fold < folds else [])
    if inside.all() or not inside.any():
        raise InputError(
            f"cannot set fold {fold} of {folds} aside from {len(videos)} training videos; "
            "name a validation file, or none, with --config.data.validation"
        )
    return examples.take(~inside), examples.take(inside)

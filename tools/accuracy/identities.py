"""IDF1 (Ristani et al. 2016): the share of boxes that are found under the right identity."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from viref_jax.tracks.scene import Track
from viref_jax.tracks.tracking.detections import overlaps


class Identities(NamedTuple):
    idf1: float
    precision: float
    recall: float


def score_identities(truth: Sequence[Track], found: Sequence[Track], iou: float = 0.5) -> Identities:
    """Each true track is matched with at most one found track, for the whole video."""
    agreed = np.zeros((len(truth), len(found)))
    true_frames, found_frames = _by_frame(truth), _by_frame(found)
    for frame in true_frames.keys() & found_frames.keys():
        (rows, true_boxes), (columns, boxes) = (zip(*one[frame], strict=True) for one in (true_frames, found_frames))
        agreed[np.ix_(rows, columns)] += overlaps(np.array(true_boxes), np.array(boxes)) >= iou
    right = float(agreed[linear_sum_assignment(agreed, maximize=True)].sum())
    wanted, given = (sum(len(track.frames) for track in tracks) for tracks in (truth, found))
    return Identities(2 * right / max(wanted + given, 1), right / max(given, 1), right / max(wanted, 1))


def _by_frame(tracks: Sequence[Track]) -> dict[int, list[tuple[int, np.ndarray]]]:
    frames = defaultdict(list)
    for number, track in enumerate(tracks):
        for frame, box in zip(track.frames.tolist(), track.boxes, strict=True):
            frames[frame].append((number, box))
    return frames

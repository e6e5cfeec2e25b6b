"""Restores boxes that show only a part of their object, which would else seem to slow down or to jump away.

Boxes are the centre, the width and the height, for each tick of some stretches.
"""

import numpy as np
from jaxtyping import Bool, Float

from viref_jax.tracks.segments import Segments
from viref_jax.tracks.trajectories import HEIGHT, SEEN, WIDTH, Trajectories, X, Y


def extend_past_frame(
    boxes: Float[np.ndarray, "4 tick"],
    frame: Float[np.ndarray, "2 1"],
    time: Segments,
    zoom: Float[np.ndarray, " tick"] | None = None,
) -> tuple[Float[np.ndarray, "4 tick"], Bool[np.ndarray, " tick"]]:
    """Gives each box that the frame cuts the size that it had when whole. Also returns which were cut.

    `zoom` is the size of a pixel in the steady view, for a camera that moves.
    """
    centres, sizes = boxes[:2].copy(), np.maximum(boxes[2:], 1e-3)
    margin = 1 + 0.04 * sizes
    low, high = centres - sizes / 2 < margin, centres + sizes / 2 > frame - margin
    for axis in range(2):
        whole = time.nearest(~(low | high)[axis])
        missing = np.maximum(sizes[axis, whole] * (1 if zoom is None else zoom[whole] / zoom) - sizes[axis], 0)
        centres[axis] += missing / 2 * (high[axis].astype(np.float32) - low[axis])
        sizes[axis] += missing
    return np.concatenate([centres, sizes]), (low | high).any(axis=0)


def shortfall(values: Float[np.ndarray, " tick"], time: Segments) -> Float[np.ndarray, " tick"]:
    """How far each value is under the mean of its segment's higher values."""
    usual = np.full_like(values, -np.inf)
    for _ in range(2):
        higher = values >= usual - 1e-4
        usual = time.spread(
            np.add.reduceat(values * higher, time.starts, dtype=np.float64) / np.add.reduceat(higher, time.starts)
        )
    return usual - values


def restore_heights(
    boxes: Float[np.ndarray, "4 tick"], short: Bool[np.ndarray, " tick"], time: Segments
) -> Float[np.ndarray, "4 tick"]:
    """Gives the boxes that are too short the height of the last whole one.

    Legs may be hidden behind a car, or the person may bend down. The box grows whichever way keeps it nearer its place.
    """
    _, y, _, height = boxes
    whole = time.nearest(~short)
    missing = np.maximum(height[whole] - height, 0)
    return np.stack([boxes[0], np.clip(y[whole], y - missing / 2, y + missing / 2), boxes[2], height + missing])


def has_hidden_feet(
    trajectories: Trajectories, track: int, seconds: Float[np.ndarray, " moment"]
) -> Bool[np.ndarray, " moment"]:
    """Whether the box's lower edge is inside a nearer object's box, so that the true edge may be lower."""
    spans = trajectories.spans
    others = np.flatnonzero((spans[:, 0] <= seconds.max()) & (spans[:, 1] >= seconds.min()))
    own, other = trajectories.at(np.array([track]), seconds)[None], trajectories.at(others[:, None], seconds[None])
    below_top = own[..., Y] + own[..., HEIGHT] / 2 - (other[..., Y] - other[..., HEIGHT] / 2)
    covers = (abs(own[..., X] - other[..., X]) < other[..., WIDTH] / 2) & (other[..., SEEN] > 0)
    return (covers & (below_top > 0) & (below_top < 0.85 * other[..., HEIGHT])).any(axis=0)

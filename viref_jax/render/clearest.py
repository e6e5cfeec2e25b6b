"""Chooses the frame of a moment in which its marked objects can best be seen."""

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image

from viref_jax.render.moments import Moment, boxes_at

_OFF_CENTRE_COST = 0.4  # a frame from either end of a moment is as bad as one with a fifth of an object hidden
_UNSEEN_COST = 10.0  # for each marked object that is out of view
_COLOUR_COST = 4.0  # for the mean difference of an object's colours from its usual ones, with values from 0 to 1
_COMPARED = np.arange(-8, 9, 4)  # ticks around the best one; few and near, since each frame must be decoded
_PATCH = (3, 6)  # pixels to which a box is shrunk


def clearest_frame(moment: Moment) -> tuple[float, UInt8[np.ndarray, "height width 3"] | None]:
    """Its time and pixels. Boxes tell where another tracked object is in the way, and colours where a post is."""
    costs, times = _costs(moment), moment.ticks()
    near = costs.argmin() + (_COMPARED if moment.video and moment.marked else np.zeros(1, np.int64))
    near = near[(near >= 0) & (near < len(times))]
    near = near[costs[near] < costs.min() + _UNSEEN_COST / 2]
    frames = list(moment.frames(times[near]))
    if len(frames) < 3:  # too few to tell what is usual
        return frames[costs[near].argmin()]
    patches = np.array([_patches(moment, time, pixels) for time, pixels in frames if pixels is not None])
    unusual = abs(patches - np.median(patches, axis=0)).mean(axis=2).max(axis=1)
    return frames[(costs[near] + _COLOUR_COST * unusual).argmin()]


def _costs(moment: Moment) -> Float[np.ndarray, " time"]:
    times = moment.ticks()
    marked, present = (boxes_at(moment.trajectories, tracks, times) for tracks in (moment.marked, moment.present()))
    off_centre = abs(times - (moment.start + moment.end) / 2) / max(moment.end - moment.start, 1)
    hidden, unseen = _hidden_shares(marked, present).max(axis=0, initial=0), np.isnan(marked[..., 0]).sum(axis=0)
    return hidden + _OFF_CENTRE_COST * off_centre + _UNSEEN_COST * unseen


def _patches(
    moment: Moment, time: float, pixels: UInt8[np.ndarray, "height width 3"]
) -> Float[np.ndarray, "marked value"]:
    image, (_, width, height, _) = Image.fromarray(pixels), moment.trajectories.videos[0]
    boxes = np.nan_to_num(boxes_at(moment.trajectories, moment.marked, np.array([time]))[:, 0]).reshape(-1, 2)
    boxes = (np.clip(boxes / np.array([[width, height]]), 0, 1) * np.array([image.size])).reshape(-1, 4)
    patches = [np.asarray(image.resize(_PATCH, Image.Resampling.BOX, tuple(box))) for box in boxes]
    return np.reshape(patches, (len(boxes), -1)) / 255


def _hidden_shares(
    boxes: Float[np.ndarray, "track time 4"], others: Float[np.ndarray, "other time 4"]
) -> Float[np.ndarray, "track time"]:
    """The largest share of each box that one nearer box covers. A nearer object stands lower in the picture."""
    own, other = boxes[:, None], others[None]
    sides = np.minimum(own[..., 2:], other[..., 2:]) - np.maximum(own[..., :2], other[..., :2])
    shares = sides.clip(min=0).prod(axis=-1) / (own[..., 2:] - own[..., :2]).prod(axis=-1)
    return np.where(other[..., 3] > own[..., 3], shares, 0).max(axis=1, initial=0)

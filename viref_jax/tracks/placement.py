"""From the boxes in a track file to pixels of the video's frame."""

import logging

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, Size
from viref_jax.tracks.setting import Setting

_PERCENT_REACH = (50, 110)  # the farthest edge of boxes in percent; a few may stray past the frame
_TINY = 8  # pixels; detectors seldom find narrower objects

_log = logging.getLogger(__name__)


def lack_area(corners: Float[np.ndarray, "row 4"]) -> Bool[np.ndarray, " row"]:
    left, top, right, bottom = corners.T
    return (right <= left) | (bottom <= top)


def are_fractions(corners: Float[np.ndarray, "row 4"]) -> bool:
    """Whether the boxes are fractions of the frame. The majority decides, since a few may stray far outside it."""
    return bool(np.count_nonzero(np.maximum(corners[:, 2], corners[:, 3]) <= 2) > len(corners) / 2)


def fit_to_frame(
    boxes: Boxes, tracks: Int[np.ndarray, " row"], kept: Bool[np.ndarray, " row"], size: Size, setting: Setting
) -> Float[np.ndarray, "row 4"]:
    """Corners in the frame's pixels, clipped to it."""
    corners = np.clip(boxes.corners, -1e9, 1e9)
    drawn_on = setting.track_size or boxes.size
    if boxes.size and not setting.track_size and abs(size.aspect / boxes.size.aspect - 1) > 0.03:
        raise InputError(
            f"{setting.origin}: its boxes were drawn on frames of {boxes.size}, but the video is {size}, another "
            f"shape; if it is the same video, stretched, give --track-size {boxes.size}"
        )
    used = np.compress(kept, corners, axis=0)
    if are_fractions(used):
        drawn_on = Size(1, 1)
    elif drawn_on is None and len(used):
        _check_not_percent(used, tracks[kept], size, setting)
        _check_resolution(used, tracks[kept], size, setting)
    if drawn_on not in (None, size):
        corners *= np.tile(np.divide(size, drawn_on), 2)
    if boxes.angles is not None:
        corners = _upright(corners, boxes.angles)
    return np.clip(corners, 0, np.tile(size, 2)).astype(np.float32)


def _check_not_percent(
    corners: Float[np.ndarray, "row 4"], tracks: Int[np.ndarray, " row"], size: Size, setting: Setting
) -> None:
    """Boxes in percent look like pixels in the frame's top left corner. Real objects may keep to that corner too."""
    if len(corners) < 20 or max(size) < 300:
        return
    edges = np.maximum(corners[:, 2], corners[:, 3])
    if not _PERCENT_REACH[0] < np.quantile(edges, 0.99) < _PERCENT_REACH[1]:
        return
    signs = (
        np.median((corners[:, 2:] - corners[:, :2]).min(axis=1)) < _TINY,
        (corners % 1 != 0).any(axis=1).mean() > 0.5,
        len(np.unique(tracks)) >= 4,
        abs(edges.max() - 100) < 0.01,  # clipped to the frame
    )
    message = (
        f"{setting.origin}: its boxes keep within about 100x100 of the {size} frame, so they look like percent; "
        f"if they are, give --track-size 100x100; if they are pixels, give --track-size {size}"
    )
    if sum(signs) >= 2:
        raise InputError(message)
    if any(signs):
        _log.warning("%s", message)


def _check_resolution(
    corners: Float[np.ndarray, "row 4"], tracks: Int[np.ndarray, " row"], size: Size, setting: Setting
) -> None:
    reach = Size(int(corners[:, 2].max()), int(corners[:, 3].max()))
    fix = f"if they were made at another resolution, give it as --track-size WxH; if not, give --track-size {size}"
    beyond = (corners[:, 0] + corners[:, 2] > 2 * size.width) | (corners[:, 1] + corners[:, 3] > 2 * size.height)
    if beyond.sum() > max(10, 0.15 * len(beyond)) and len(np.unique(tracks[beyond])) > 1:
        raise InputError(
            f"{setting.origin}: {beyond.mean():.0%} of the boxes lie outside the {size} frame, reaching {reach}; {fix}"
        )
    if setting.video and not setting.is_virat and max(np.divide(reach, size)) < 0.7:
        message = f"{setting.origin}: all boxes lie in the top left {reach} of the {size} video; {fix}"
        # Boxes that all lie in one corner suggest another resolution, but only if there are many tracks.
        if len(np.unique(tracks)) >= 8:
            raise InputError(message)
        _log.warning("%s", message)


def _upright(corners: Float[np.ndarray, "row 4"], degrees: Float[np.ndarray, " row"]) -> Float[np.ndarray, "row 4"]:
    """The upright boxes around boxes that are rotated about their top left corners."""
    angles = np.radians(np.nan_to_num(degrees, posinf=0, neginf=0))
    width, height = (corners[:, 2:] - corners[:, :2]).T
    top_edge = width[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    left_edge = height[:, None] * np.c_[-np.sin(angles), np.cos(angles)]
    points = corners[:, :2] + np.stack([np.zeros_like(top_edge), top_edge, left_edge, top_edge + left_edge])
    return np.hstack([points.min(axis=0), points.max(axis=0)])

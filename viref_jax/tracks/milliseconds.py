"""Notices a frame column that holds milliseconds, which would make everything seem to stand still."""

import logging

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes
from viref_jax.tracks.setting import Setting

_SAMPLE_ROWS = 50_000
_FEWEST_GAPS = 10
_HIGHEST_FPS = 120  # above it, a frame lasts so few milliseconds that the two readings cannot be told apart
_TRAVEL = 1.5  # box sizes that a track must cover for its speed to count
_USUAL_SPEED = 1.5  # box sizes a second, of someone who walks

_log = logging.getLogger(__name__)


def check_not_milliseconds(
    boxes: Boxes, tracks: Int[np.ndarray, " row"], kept: Bool[np.ndarray, " row"], setting: Setting, fps: float
) -> None:
    """Sparse keyframes also have frame numbers far apart, but their objects move far from one to the next."""
    if boxes.is_annotation or setting.frame_step or fps > _HIGHEST_FPS:
        return
    rows = np.flatnonzero(kept)[:_SAMPLE_ROWS]
    frames, period = np.clip(boxes.frames[rows], -1e15, 1e15), 1000 / fps
    gaps = np.diff(np.unique(frames))
    if len(gaps) < _FEWEST_GAPS or (gap := np.median(gaps)) < 0.85 * period:
        return
    speed = fps * _speed(frames, tracks[rows], np.clip(boxes.corners[rows], -1e9, 1e9))
    # Read as milliseconds, speeds are `period` times as high. Which reading is nearer the usual speed, by ratio?
    midpoint, is_one_period = _USUAL_SPEED / np.sqrt(period), abs(gap - period) < 1
    if speed < midpoint * (1 if is_one_period else 0.5):
        fault = f"its frame numbers rise in steps of {gap:g} while the objects hardly move, so they look like"
        if setting.video:
            fix = f"multiply them by {fps:g} / 1000 to count the video's frames"
        else:
            fix = "if they are, give --fps 1000"
        raise InputError(f"{setting.origin}: {fault} milliseconds; {fix}; if they count frames, give --frame-step 1")
    if is_one_period and not speed > 1.5 * midpoint and not setting.video:
        _log.warning(
            "%s: its frame numbers rise in steps of %g; if they are milliseconds, give --fps 1000", setting.origin, gap
        )


def _speed(
    frames: Float[np.ndarray, " row"], tracks: Int[np.ndarray, " row"], corners: Float[np.ndarray, "row 4"]
) -> float:
    """Box sizes a frame, as the upper quartile over the steps of the tracks that travel. NaN if none does."""
    order = np.lexsort((frames, tracks))
    frames, tracks, corners = frames[order], tracks[order], corners[order]
    centres = (corners[:, :2] + corners[:, 2:]) / 2
    sizes = np.sqrt(abs(np.prod(corners[:, 2:] - corners[:, :2], axis=1))) + 1e-9
    _, starts, owners = np.unique(tracks, return_index=True, return_inverse=True)
    extents = np.hypot(*(np.maximum.reduceat(centres, starts) - np.minimum.reduceat(centres, starts)).T)
    travels = extents[owners] > _TRAVEL * sizes
    steps = np.flatnonzero((np.diff(tracks) == 0) & (np.diff(frames) > 0) & travels[1:])
    distances = np.hypot(*(centres[steps + 1] - centres[steps]).T) / sizes[steps]
    return float(np.quantile(distances / (frames[steps + 1] - frames[steps]), 0.75)) if len(steps) else np.nan

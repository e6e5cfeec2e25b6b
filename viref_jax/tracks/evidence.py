"""Checks an assumed order of columns against the boxes: read rightly, objects move smoothly and keep their size."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, Size
from viref_jax.tracks.placement import are_fractions

_SAMPLE_ROWS = 50_000
_FEWEST_STEPS = 20  # from one box of a track to the next, for a verdict on their smoothness
_SMOOTH, _ERRATIC = 0.3, 2.0  # median steps, in box sizes


def check_layout(
    boxes: Boxes, tracks: Int[np.ndarray, " row"], kept: Bool[np.ndarray, " row"], size: Size, origin: str
) -> Boxes:
    """The boxes, read again as corners if their sizes turn out to be right and bottom edges."""
    if not (boxes.sizes_assumed or boxes.columns_assumed) or not kept.any():
        return boxes
    rows = np.flatnonzero(kept)[:_SAMPLE_ROWS]
    frames, tracks, corners = boxes.frames[rows], tracks[rows], np.clip(boxes.corners[rows], -1e9, 1e9)
    if boxes.sizes_assumed and _sizes_are_corners(corners, _steps(tracks, frames), size, origin):
        layout = f"{boxes.layout}, but with right and bottom edges in place of width and height"
        with np.errstate(all="ignore"):
            boxes = replace(boxes, corners=_as_corners(boxes.corners), layout=layout)
        corners = _as_corners(corners)
    if boxes.columns_assumed:
        as_read, swapped = (_median_step(corners, _steps(*key)) for key in ((tracks, frames), (frames, tracks)))
        if as_read > 1 and swapped < _SMOOTH:
            raise InputError(f"{origin}: its boxes form tracks only if the frame and id columns change places")
        if as_read > _ERRATIC:
            raise InputError(f"{origin}: the boxes of each id jump about from frame to frame")
    return boxes


def _as_corners(corners: Float[np.ndarray, "row 4"]) -> Float[np.ndarray, "row 4"]:
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])


def _steps(tracks: np.ndarray, frames: np.ndarray) -> Int[np.ndarray, "2 step"]:
    """Pairs of rows that hold one track in two consecutive frames."""
    order = np.lexsort((frames, tracks))
    with np.errstate(all="ignore"):
        linked = (np.diff(tracks[order]) == 0) & (np.diff(frames[order]) == 1)
    return np.stack([order[:-1][linked], order[1:][linked]])


def _median_step(corners: Float[np.ndarray, "row 4"], steps: Int[np.ndarray, "2 step"]) -> float:
    if steps.shape[1] < _FEWEST_STEPS:
        return np.nan
    before, after = corners[steps]
    sizes = np.sqrt(np.abs(np.prod(before[:, 2:] - before[:, :2], axis=1))) + 1e-9
    return float(np.median(np.hypot(*(after - before)[:, :2].T) / sizes))


def _sizes_are_corners(
    corners: Float[np.ndarray, "row 4"], steps: Int[np.ndarray, "2 step"], size: Size, origin: str
) -> bool:
    other = _as_corners(corners)
    if len(corners) < 10 or (other[:, 2:] > other[:, :2]).all(axis=1).mean() < 0.98:
        return False
    # How much width and height change along the tracks, under each reading.
    change, other_change = (
        np.abs(np.diff((boxes[:, 2:] - boxes[:, :2])[steps], axis=0)).sum() for boxes in (corners, other)
    )
    if other_change < 0.5 * change or change < 0.5 * other_change:
        return bool(other_change < change)
    edges = 1.05 * np.array((1, 1) if are_fractions(other) else size)
    overflow, other_overflow = ((boxes[:, 2:] > edges).any(axis=1).mean() for boxes in (corners, other))
    if overflow > 0.1 and other_overflow < 0.01:
        return True
    if len(np.unique(corners[:, :2], axis=0)) > 2 and (corners[:, :2] > edges / 4).any():
        raise InputError(
            f"{origin}: every box is wider than its left edge and taller than its top edge, so its sizes may be right "
            "and bottom edges; give --columns with x1,y1,x2,y2 if they are, or with x,y,w,h if not"
        )
    return False

"""Chooses the few boxes in which each track is best seen."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.tracks.scene import Scene

_CANDIDATES = 64  # boxes judged per track, however long it lasts
_WORST_KEPT = 0.6  # of the quality of a track's best box
_SHARP_SIZE = 160  # pixels; larger boxes gain no detail once resized
_SECONDS_PER_VIEW = 0.5  # boxes closer in time show the same, so a flicker gets one
_STEP_AT_REST = 0.02  # in box sizes: spreads the views of an object that never moves over time
_SAME_OBJECT = 0.8  # intersection over union from which another box is a duplicate, and hides nothing


class Sighting(NamedTuple):
    frame: int
    box: Float[np.ndarray, " 4"]
    nearer: Float[np.ndarray, "other 4"]  # the boxes that hide some of it


def best_sightings(scene: Scene, count: int) -> list[list[Sighting]]:
    """For each track, at most `count` boxes: large, uncut, unoccluded, and spread along its way.

    A track that never shows in the picture gets none.
    """
    frames = np.concatenate([np.zeros(0, np.int64), *(track.frames for track in scene.tracks)])
    order = np.argsort(frames, kind="stable")
    frames = frames[order]
    boxes = np.concatenate([np.zeros((0, 4)), *(track.boxes for track in scene.tracks)])[order]
    owners = np.repeat(np.arange(len(scene.tracks)), [len(track.frames) for track in scene.tracks])[order]

    chosen = []
    for number, track in enumerate(scene.tracks):
        candidates = np.unique(np.linspace(0, len(track.frames) - 1, _CANDIDATES).round().astype(np.int64))
        firsts, lasts = np.searchsorted(frames, track.frames[candidates][None] + np.array([[0], [1]]))
        rows = firsts[:, None] + np.arange((lasts - firsts).max())[None]  # (candidate, box of its frame)
        is_real = rows < lasts[:, None]
        rows = np.where(is_real, rows, 0)
        own = track.boxes[candidates]
        overlap = _overlap(own, boxes[rows], is_real & (owners[rows] != number))
        # A box lower in the picture is nearer and occludes the object; one behind it only clutters the crop.
        is_nearer = (overlap > 0) & (boxes[rows, 3] > own[:, None, 3])
        quality = _completeness(own, scene) * np.exp(-3 * (np.where(is_nearer, 1, 0.5) * overlap).sum(axis=-1))
        quality *= np.sqrt(np.minimum(np.sqrt(_area(own)) / _SHARP_SIZE, 1))
        good = np.flatnonzero((quality > 0) & (quality >= _WORST_KEPT * quality.max()))
        views = min(count, 1 + int(np.ptp(track.frames) / scene.fps / _SECONDS_PER_VIEW))
        parts = [good[part] for part in _stretches(own[good], views)]
        best = [part[quality[part].argmax()] for part in parts]
        chosen.append([Sighting(int(track.frames[candidates[n]]), own[n], boxes[rows[n, is_nearer[n]]]) for n in best])
    return chosen


def _stretches(boxes: Float[np.ndarray, "box 4"], count: int) -> list[Int[np.ndarray, " _"]]:
    """Splits a track's boxes by the way covered, so that a long stay behind a post is not most of what is seen."""
    steps = abs(np.diff(boxes, axis=0, prepend=boxes[:1])).mean(axis=1) / np.sqrt(_area(boxes)) + _STEP_AT_REST
    progress = np.cumsum(steps) - steps / 2
    parts = (count * progress / steps.sum()).astype(np.int64)
    return [np.flatnonzero(parts == part) for part in np.unique(parts)]


def _area(boxes: Float[np.ndarray, "*shape 4"]) -> Float[np.ndarray, "*shape"]:
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(axis=-1)


def _completeness(boxes: Float[np.ndarray, "box 4"], scene: Scene) -> Float[np.ndarray, " box"]:
    corner = np.array([[scene.width, scene.height] * 2])
    inside = _area(np.clip(boxes, 0, corner)) / _area(boxes)
    # Many trackers clip their boxes, so one that touches the border has probably lost a part.
    touches = ((boxes < 1) | (boxes > corner - 1)).any(axis=-1)
    return inside * np.where(touches, 0.5, 1)


def _overlap(
    boxes: Float[np.ndarray, "box 4"], others: Float[np.ndarray, "box other 4"], is_other: Bool[np.ndarray, "box other"]
) -> Float[np.ndarray, "box other"]:
    """The fraction of each box that each other one covers."""
    own = boxes[:, None]
    corners = np.maximum(own[..., :2], others[..., :2]), np.minimum(own[..., 2:], others[..., 2:])
    shared = _area(np.concatenate(corners, axis=-1))
    is_duplicate = shared >= _SAME_OBJECT * (_area(own) + _area(others) - shared)
    return (is_other & ~is_duplicate) * shared / _area(own)

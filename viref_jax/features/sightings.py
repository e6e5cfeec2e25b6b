"""Chooses the few boxes in which each track is best seen."""

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.tracks.scene import Scene

_CANDIDATES = 64  # boxes judged per track, however long it lasts
_WORST_KEPT = 0.6  # of the quality of a track's best box
_SHARP_SIZE = 160  # pixels; larger boxes gain no detail once resized


def best_sightings(scene: Scene, count: int) -> list[Int[np.ndarray, " sighting"]]:
    """For each track, the positions of at most `count` boxes: large, uncut, unoccluded, and spread over time.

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
        quality = _completeness(own, scene) * _visibility(own, boxes[rows], is_real & (owners[rows] != number))
        quality *= np.sqrt(np.minimum(np.sqrt(_area(own)) / _SHARP_SIZE, 1))
        good = np.flatnonzero((quality > 0) & (quality >= _WORST_KEPT * quality.max()))
        parts = [part for part in np.array_split(good, count) if len(part)]
        chosen.append(candidates[[part[quality[part].argmax()] for part in parts]])
    return chosen


def _area(boxes: Float[np.ndarray, "*shape 4"]) -> Float[np.ndarray, "*shape"]:
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(axis=-1)


def _completeness(boxes: Float[np.ndarray, "box 4"], scene: Scene) -> Float[np.ndarray, " box"]:
    corner = np.array([[scene.width, scene.height] * 2])
    inside = _area(np.clip(boxes, 0, corner)) / _area(boxes)
    # Many trackers clip their boxes, so one that touches the border has probably lost a part.
    touches = ((boxes < 1) | (boxes > corner - 1)).any(axis=-1)
    return inside * np.where(touches, 0.5, 1)


def _visibility(
    boxes: Float[np.ndarray, "box 4"], others: Float[np.ndarray, "box other 4"], is_other: Bool[np.ndarray, "box other"]
) -> Float[np.ndarray, " box"]:
    own = boxes[:, None]
    shared = np.concatenate([np.maximum(own[..., :2], others[..., :2]), np.minimum(own[..., 2:], others[..., 2:])], -1)
    # A box lower in the picture is nearer and occludes the object; one behind it only clutters the crop.
    weight = np.where(others[..., 3] > own[..., 3], 1, 0.5)
    return np.exp(-3 * (is_other * weight * _area(shared) / _area(own)).sum(axis=-1))

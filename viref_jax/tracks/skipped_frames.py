"""Notices tracks that number only every n-th frame of their video, which would make time shrink."""

import logging
from pathlib import Path

import numpy as np
from jaxtyping import Float, UInt8

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Numbering
from viref_jax.tracks.scene import Scene
from viref_jax.video.frames import read_frames, resized

_MOST_TRACKS, _MOVES_PER_TRACK, _FEWEST_MOVES = 8, 3, 3
_PATCH = (8, 8)
_LEAST_CHANGE = 8  # mean grey levels, which is above noise

_log = logging.getLogger(__name__)

Box = Float[np.ndarray, " 4"]


def check_every_frame_tracked(scene: Scene, numbering: Numbering, length: int, origin: str) -> None:
    """Refuses tracks that end early as if frames were skipped, unless the video shows objects where the boxes are."""
    ends = [int(track.frames[-1]) + 1 for track in scene.tracks]
    count = max(ends, default=0)
    if numbering in (Numbering.VIDEO, Numbering.TIME) or not 5 <= count <= (length + 1) // 2:
        return
    # Three signs, of which any two make a refusal and the first or last alone a warning.
    counts_tracked = numbering is not Numbering.UNKNOWN
    step = next((n for n in range(2, 61 if counts_tracked else 11) if abs(count * n - length) < n), None)
    end_together = count >= 15 and ends.count(count) > 1
    signs = counts_tracked + bool(step) + end_together
    if not (counts_tracked or end_together) or (scene.video and _boxes_follow_objects(scene, scene.video)):
        return
    cover = f"{origin}: the tracks end after {count:,} of the video's {length:,} frames"
    if signs >= 2:
        raise InputError(
            f"{cover}; if only one frame in {step or 'N'} was tracked, give --frame-step {step or 'N'}, "
            "and if every frame was, --frame-step 1"
        )
    _log.warning("%s; if only one frame in N was tracked, give --frame-step N", cover)


def _boxes_follow_objects(scene: Scene, video: Path) -> bool:
    """Whether, when a box has moved off its place, its contents have gone with it and left that place changed."""
    moves = _moves(scene)
    wanted: dict[int, list[Box]] = {}
    for start, end, old, new in moves:
        wanted.setdefault(start, []).append(old)
        wanted.setdefault(end, []).extend([old, new])
    patches = {
        (frame, *box): _patch(picture, box)
        for frame, picture in read_frames(video, sorted(wanted))
        for box in wanted[frame]
    }
    followed = 0
    for start, end, old, new in moves:
        at_old, at_new = (np.abs(patches[end, *box] - patches[start, *old]).mean() for box in (old, new))
        followed += at_old > _LEAST_CHANGE and at_new < 0.75 * at_old
    return len(moves) >= _FEWEST_MOVES and followed > len(moves) / 2


def _moves(scene: Scene) -> list[tuple[int, int, Box, Box]]:
    """Two frames and a track's boxes in them, the second being the first that is a box's size from the other."""
    moves = []
    for track in sorted(scene.tracks, key=lambda track: -np.ptp(track.boxes[:, :2], axis=0).max())[:_MOST_TRACKS]:
        # Early frames are much alike whatever the step, so the moves start later.
        for start in np.unique(np.linspace(0.25, 0.65, _MOVES_PER_TRACK) * len(track.frames) // 1).astype(np.int64):
            box = track.boxes[start]
            apart = (np.abs(track.boxes[start:, :2] - box[:2]) >= box[2:] - box[:2]).any(axis=1)
            if apart.any():
                end = start + np.argmax(apart)
                moves.append((int(track.frames[start]), int(track.frames[end]), box, track.boxes[end]))
    return moves


def _patch(picture: UInt8[np.ndarray, "height width 3"], box: Box) -> Float[np.ndarray, "8 8 3"]:
    (left, top), (right, bottom) = np.floor(box[:2]).astype(np.int64), np.ceil(box[2:]).astype(np.int64)
    return resized(picture[top:bottom, left:right], _PATCH).astype(np.float32)

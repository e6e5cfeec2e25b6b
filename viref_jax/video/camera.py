"""Follows the camera's own pan, zoom and shake from frame to frame, and tells when it travels or the video cuts.

Frames are aligned with keyframes and not with each other, so error does not add up while the camera stays on a scene.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8
from numpy.linalg import inv

from viref_jax.video.frames import resized
from viref_jax.video.registration import (
    Alignment,
    Homography,
    Picture,
    consensus,
    overall_shifts,
    refine,
    search,
    similarity,
    transformed,
    unmoved,
)

_AREA = 320 * 180  # pixels of the grey pictures that are compared; all lengths below are in those
_DEAD_BAND = 0.3  # a camera that seems to have moved less has not
_PLAIN_SHARE, _CLEAR_SHARE, _WEAK_SHARE = 0.6, 0.5, 0.15  # of the textured patches
_FEWEST_CELLS, _LEAST_WIDTH = 6, 0.6  # of 16, and of the picture's; what fills less may be one moving object
_SPARSE_TEXTURE = 0.35  # of all patches; with fewer textured, moving objects may hold most of the texture
_KEYFRAMES = 32
PARALLAX_SECONDS = 2.0  # over which a homography must explain the picture, unless the camera travels
_PARALLAX_SHARE, _PARALLAX_SHIFT = 0.33, 4.0
_PATIENCE_SECONDS = 8.0  # how long passing objects may hide most of the scene from an unsteady camera
_MAX_STRETCH = 1.03  # between the axes, beyond what turning the camera gives
_MAX_DEPTH_RATIO = 4.0  # between the corners, in the steady view; a pan of about 50 degrees


class Pose(NamedTuple):
    to_reference: Homography  # from this frame's pixels to those of its view's first frame
    view: int  # positions in different views cannot be compared
    cut: bool = False  # nothing of the frame before is in this one
    travelling: bool = False  # the camera changes its place; `to_reference` is then the identity


@dataclass(eq=False)
class _Sample:
    picture: Picture
    pose: Homography  # to the reference, in centred pixels of the small picture
    seconds: float


class _Anchor(NamedTuple):
    """The last state in which the scene was seen clearly, to return to after something has hidden it."""

    keyframe: _Sample
    pose: Homography
    keyframes: list[_Sample]
    view: int
    seconds: float


def small_size(width: int, height: int) -> tuple[int, int]:
    """The size at which frames are compared."""
    scale = min(math.sqrt(_AREA / (width * height)), 1)
    return max(round(width * scale), 48), max(round(height * scale), 48)


class CameraFollower:
    """Give it the frames of one video in order, at least two a second. A still camera gets exactly the identity."""

    def __init__(self, width: int, height: int) -> None:
        self.size = small_size(width, height)
        across, down = self.size[0] / width, self.size[1] / height
        self._to_small = np.array([[across, 0, -self.size[0] / 2], [0, down, -self.size[1] / 2], [0, 0, 1]])
        self._recent: deque[_Sample] = deque()
        self._keyframes: list[_Sample] = []  # oldest first
        self._anchor: _Anchor | None = None
        self._view = self._views = 0
        self._lost = self._travelling = False
        self._explained_at = 0.0

    def update(self, frame: UInt8[np.ndarray, "height width *rgb"], seconds: float) -> Pose:
        """`frame` is RGB or grey, at any size; `self.size` is quickest."""
        picture = Picture(resized(frame, self.size))
        was_lost, self._lost = self._lost, False
        if not self._recent:
            self._recent.append(_Sample(picture, np.eye(3), seconds))
            self._keyframes.append(self._recent[0])
        elif _is_still(self._recent[-1].picture, picture) and not was_lost:
            self._travelling, self._explained_at = False, seconds
            self._recent = deque([last := replace(self._recent[-1], seconds=seconds)])
            if seconds - self._keyframes[0].seconds >= PARALLAX_SECONDS:
                self._anchor = _Anchor(last, last.pose, self._keyframes, self._view, seconds)
        else:
            self._follow(_Sample(picture, self._recent[-1].pose, seconds), was_lost)
        pose = self._recent[-1].pose
        full = np.eye(3) if np.array_equal(pose, np.eye(3)) else inv(self._to_small) @ pose @ self._to_small
        return Pose(full / full[2, 2], self._view, self._lost and not self._travelling, self._travelling)

    def _follow(self, now: _Sample, was_lost: bool) -> None:
        last, was_travelling = self._recent[-1], self._travelling
        expected = self._expected_step(now.seconds)
        now.pose = last.pose @ inv(expected)
        keyframe = self._align_with_keyframe(now) or self._return_to_anchor(now)
        if keyframe is None:
            now.pose = last.pose
            step = _step(last.picture, now.picture, expected)
            if step is not None:
                now.pose = last.pose @ inv(step)
                keyframe = self._align_with_keyframe(now)
            elif min(last.picture.patches.cells(), now.picture.patches.cells()) >= 2 * _FEWEST_CELLS:
                self._lost = True
        at_keyframe = keyframe is not None and now.pose is keyframe.pose
        if not at_keyframe and _distance(now.pose, last.pose, now.picture) < _DEAD_BAND:
            now.pose = last.pose

        if self._lost:
            self._travelling = was_lost or was_travelling
            self._recent.clear()
        elif keyframe is not None and now.seconds - keyframe.seconds >= PARALLAX_SECONDS:
            self._travelling, self._explained_at = False, now.seconds
            self._anchor = _Anchor(keyframe, now.pose, self._keyframes, self._view, now.seconds)
        else:
            self._travelling = self._shows_parallax(now)
        self._recent.append(now)
        while now.seconds - self._recent[0].seconds > PARALLAX_SECONDS and len(self._recent) > 2:
            self._recent.popleft()

        if self._lost or self._travelling or _is_too_oblique(now):
            self._make_reference(now, new_view=not was_travelling)
        elif keyframe is None:
            self._add_keyframe(now)

    def _expected_step(self, seconds: float) -> Homography:
        """The last step between frames once more."""
        if len(self._recent) < 2 or self._travelling or self._recent[-1].pose is self._recent[-2].pose:
            return np.eye(3)
        before, last = self._recent[-2], self._recent[-1]
        step = inv(last.pose) @ before.pose
        ratio = min((seconds - last.seconds) / max(last.seconds - before.seconds, 1e-3), 2)
        return np.eye(3) + ratio * (step / step[2, 2] - np.eye(3))

    def _align_with_keyframe(self, now: _Sample) -> _Sample | None:
        """Corrects `now.pose` by a keyframe of the same part of the scene: the oldest, or else the newest."""
        similar = [keyframe for keyframe in self._keyframes if _overlaps(keyframe, now, 0.6)]
        for keyframe in dict.fromkeys(similar[:1] + similar[-1:]):
            found = refine(keyframe.picture, now.picture, inv(now.pose) @ keyframe.pose)
            if _is_clear(found):
                now.pose = _pose_by(keyframe, found)
                return keyframe
        return None

    def _return_to_anchor(self, now: _Sample) -> _Sample | None:
        if self._anchor is None or self._anchor.seconds == self._recent[-1].seconds:
            return None
        keyframe, pose, keyframes, view, _ = self._anchor
        found = refine(keyframe.picture, now.picture, inv(pose) @ keyframe.pose)
        if not _is_clear(found):
            return None
        if view != self._view:
            self._recent = deque([replace(keyframe, seconds=now.seconds)])
        self._keyframes, self._view, now.pose = keyframes, view, _pose_by(keyframe, found)
        return keyframe

    def _shows_parallax(self, now: _Sample) -> bool:
        """Whether no turn or zoom of the camera explains the last seconds. Large objects alone must not count."""
        before = next((sample for sample in self._recent if _overlaps(sample, now, 0.75)), self._recent[-1])
        found = refine(before.picture, now.picture, inv(now.pose) @ before.pose)
        moved = _distance(now.pose, before.pose, now.picture) > _PARALLAX_SHIFT
        if moved and _stretch(found.transform) > _MAX_STRETCH:
            return True
        is_bare = not _is_clear(unmoved(before.picture, before.picture))
        if is_bare or found.share > _PARALLAX_SHARE or unmoved(before.picture, now.picture).share > _WEAK_SHARE:
            self._explained_at = now.seconds
            return False
        if self._travelling or (moved and found.share < _WEAK_SHARE):
            return True
        return now.seconds - self._explained_at > (PARALLAX_SECONDS if moved else _PATIENCE_SECONDS)

    def _make_reference(self, now: _Sample, new_view: bool) -> None:
        back = inv(now.pose)
        self._recent = deque(replace(sample, pose=back @ sample.pose) for sample in self._recent)
        self._recent[-1].pose = np.eye(3)
        self._keyframes = [self._recent[-1]]
        if new_view:
            self._view = self._views = self._views + 1

    def _add_keyframe(self, now: _Sample) -> None:
        """Of each part of the scene the oldest picture stays, against drift, and the newest, as the light changes."""
        similar = [keyframe for keyframe in self._keyframes if _overlaps(keyframe, now, 0.6)]
        if len(similar) > 1 and _overlaps(similar[-1], now, 0.9):
            self._keyframes.remove(similar[-1])
        elif len(self._keyframes) == _KEYFRAMES:
            del self._keyframes[_KEYFRAMES // 2]
        self._keyframes.append(now)


def _step(before: Picture, after: Picture, expected: Homography) -> Homography | None:
    """The camera's motion between two frames. Where the background and a large object disagree, the still one wins."""

    def guesses() -> Iterator[Homography]:
        yield consensus(search(before, after, expected), expected)
        yield np.eye(3)
        for shift in overall_shifts(before, after):
            yield consensus(search(before, after, shift), shift)

    def merit(found: Alignment) -> float:
        foreseen = _distance(found.transform, expected, before) < 1
        return found.share * found.cells * (3 if foreseen else 1)

    tried = []
    for guess in guesses():
        tried.append(refine(before, after, guess))
        if _is_clear(tried[-1], _PLAIN_SHARE):
            return tried[-1].transform
    best = max(tried, key=merit)
    if _is_clear(best, _WEAK_SHARE):
        return best.transform
    was_still = _distance(expected, np.eye(3), before) < 2
    return np.eye(3) if was_still and max(found.cells for found in tried) >= _FEWEST_CELLS // 2 else None


def _pose_by(keyframe: _Sample, found: Alignment) -> Homography:
    still = _distance(found.transform, np.eye(3), keyframe.picture) < 2 * _DEAD_BAND
    return keyframe.pose if still else keyframe.pose @ inv(found.transform)


def _is_still(before: Picture, after: Picture) -> bool:
    """On a plain background moving objects can outvote the scene, so there a minority of unmoved patches decides."""
    found = unmoved(before, after)
    is_sparse = before.patches.textured.mean() < _SPARSE_TEXTURE
    is_spread = found.cells >= _FEWEST_CELLS // 2 and found.rows > 1  # a caption stays put in one row during a pan
    return _is_clear(found) or bool(is_sparse and is_spread and found.share > _WEAK_SHARE)


def _is_clear(found: Alignment, share: float = _CLEAR_SHARE) -> bool:
    return found.share > share and found.cells >= _FEWEST_CELLS and found.width > _LEAST_WIDTH


def _distance(first: Homography, second: Homography, picture: Picture) -> float:
    """How far two poses of a picture are apart, in its own pixels, halfway to its corners."""
    points = picture.corners / 2
    return float(abs(transformed(inv(second) @ first, points) - points).max())


def _overlaps(first: _Sample, second: _Sample, share: float) -> bool:
    """Whether two pictures have this share of the scene in common, at much the same zoom."""
    corners = transformed(inv(second.pose) @ first.pose, first.picture.corners)
    centre, size = corners.mean(), 2 * first.picture.half_size
    zoom = (abs(corners[2] - corners[0]) + abs(corners[3] - corners[1])) / 2 / abs(size)
    common = max(1 - abs(centre.real) / size.real, 0) * max(1 - abs(centre.imag) / size.imag, 0)
    return bool(common > share and abs(math.log(zoom + 1e-9)) < 0.55 * (1 - share))


def _stretch(transform: Homography) -> float:
    """Turning by an angle stretches the picture's centre by 1 / cos of it. More shows flat ground from a new place."""
    centred = similarity(shift=-complex(*transform[:2, 2])) @ transform
    longer, shorter = np.linalg.svd(centred[:2, :2], compute_uv=False)
    return float(longer / shorter / math.sqrt(1 + abs(transform[2, :2] @ transform[:2, 2])))


def _is_too_oblique(sample: _Sample) -> bool:
    corners = sample.picture.corners
    depths = sample.pose[2] @ [corners.real, corners.imag, np.ones(4)]
    return bool(depths.max() > _MAX_DEPTH_RATIO * depths.min())

"""Box coordinates from which the camera's pan and zoom are taken out, so that what stands still keeps its place."""

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.linalg import inv

from viref_jax.tracks.tracking.detections import interpolate, sides
from viref_jax.video.camera_path import CameraPath
from viref_jax.video.registration import Homography, transformed


class SteadyView:
    """Knows where the picture lies in each frame. For a still camera these are the picture's own coordinates.

    It chains the camera's steps as zooms and shifts, which keep boxes upright and do not distort in a long pan.
    """

    def __init__(self, width: int, height: int, camera: CameraPath | None = None) -> None:
        self._size = np.array([[width, height]], float)
        self._camera = None if camera is None or camera.is_still else camera
        self._frames = np.zeros(1, np.int64) if self._camera is None else self._camera.frames
        centre = complex(width, height) / 2
        points = centre + centre * np.array([-0.5, 0.5])
        scale, corner, path = 1.0, 0j, [(0.0, 0.0, width, height)]
        for before, after in zip(self._frames[:-1].tolist(), self._frames[1:].tolist(), strict=True):
            first, second = transformed(self.homography(after, before), points)
            zoom = abs(second - first) / abs(centre)
            scale, corner = scale * zoom, corner + scale * ((first + second) / 2 - zoom * centre)
            path.append((corner.real, corner.imag, corner.real + scale * width, corner.imag + scale * height))
        self._path = np.array(path, float)

    def homography(self, source: int, target: int) -> Homography:
        """From one frame's pixels to another's. The identity where the two cannot be compared."""
        frames = np.array([source, target], float)
        if self._camera is None or np.ptp(self._camera.view[self._camera.nearest(frames)]):
            return np.eye(3)
        first, second = self._camera.at(frames)
        return np.eye(3) if (first == second).all() else inv(second) @ first

    def bounds(self, frames: Int[np.ndarray, " frame"]) -> Float[np.ndarray, "frame 4"]:
        """The picture's edges."""
        return interpolate(frames, self._frames, self._path)

    def from_picture(
        self, boxes: Float[np.ndarray, "box 4"], frames: Int[np.ndarray, " #box"]
    ) -> Float[np.ndarray, "box 4"]:
        bounds = self.bounds(frames)
        return np.tile(bounds[:, :2], 2) + boxes * np.tile(sides(bounds) / self._size, 2)

    def to_picture(
        self, boxes: Float[np.ndarray, "box 4"], frames: Int[np.ndarray, " #box"]
    ) -> Float[np.ndarray, "box 4"]:
        """Cut to the frame, and at least a pixel wide and high."""
        bounds = self.bounds(frames)
        boxes = (boxes - np.tile(bounds[:, :2], 2)) * np.tile(self._size / sides(bounds), 2)
        corners = boxes[:, :2].clip(0, self._size - 1)
        return np.hstack([corners, boxes[:, 2:].clip(corners + 1, self._size)])

    def shows(self, boxes: Float[np.ndarray, "box 4"], frames: Int[np.ndarray, " box"]) -> Bool[np.ndarray, " box"]:
        """Whether a good part of each box is in the picture."""
        bounds = self.bounds(frames)
        inside = np.minimum(boxes[:, 2:], bounds[:, 2:]) - np.maximum(boxes[:, :2], bounds[:, :2])
        return (inside > 0.25 * sides(boxes)).all(axis=1)

    def carry(self, boxes: Float[np.ndarray, "box 4"], source: int, target: int) -> Float[np.ndarray, "box 4"]:
        """Where things that stand still in one frame are in another."""
        if self._camera is None:
            return boxes
        return self.to_picture(self.from_picture(boxes, np.array([source])), np.array([target]))

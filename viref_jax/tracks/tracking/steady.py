"""Box coordinates from which the camera's pan and zoom are taken out, so that what stands still keeps its place."""

from collections.abc import Iterable, Iterator

import numpy as np
from jaxtyping import Float

from viref_jax.tracks.tracking.detections import Keyframe, interpolate


class SteadyView:
    """Knows where the picture lies at each time. For a still camera these are the picture's own coordinates."""

    def __init__(self, width: int, height: int) -> None:
        self._frame = np.array([0.0, 0.0, width, height])
        self._path = np.zeros(1), self._frame[None]

    def follow(self, keyframes: Iterable[Keyframe], seconds: Float[np.ndarray, " frame"]) -> Iterator[Keyframe]:
        """The keyframes with their boxes in this view. It learns the camera's path from them as they pass."""
        scale, offset, before = 1.0, np.zeros(2), 0.0  # picture = scale * steady + offset
        times, path = [0.0], [self._frame]
        for keyframe in keyframes:
            zoom, *shift = keyframe.camera_step
            scale, offset = zoom * scale, zoom * offset + shift
            if keyframe.after_cut:
                scale, offset = 1.0, np.zeros(2)
            bounds, now = (self._frame - np.tile(offset, 2)) / scale, float(seconds[keyframe.frame])
            if (bounds != path[-1]).any():
                times += [before, now]
                path += [path[-1], bounds]
            found, before = keyframe.detections, now
            boxes = (found.boxes - np.tile(offset, 2)[None]) / scale
            yield keyframe._replace(detections=found._replace(boxes=boxes))
        self._path = np.array(times), np.array(path)

    def bounds(self, seconds: Float[np.ndarray, " time"]) -> Float[np.ndarray, "time 4"]:
        """The picture's edges."""
        return interpolate(seconds, *self._path)

    def to_picture(
        self, boxes: Float[np.ndarray, "time 4"], seconds: Float[np.ndarray, " time"]
    ) -> Float[np.ndarray, "time 4"]:
        """Cut to the frame, and at least a pixel wide and high."""
        bounds = self.bounds(seconds)
        fractions = (boxes - np.tile(bounds[:, :2], 2)) / np.tile(bounds[:, 2:] - bounds[:, :2], 2)
        last = self._frame[None, 2:]
        corners = (fractions[:, :2] * last).clip(0, last - 1)
        return np.hstack([corners, (fractions[:, 2:] * last).clip(corners + 1, last)])

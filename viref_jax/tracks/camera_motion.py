"""The camera's own motion on the clock of trajectories, and the boxes that a steady camera would have seen."""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.tracks.scene import Scene
from viref_jax.tracks.segments import Stretches
from viref_jax.tracks.trajectories import READINGS, TICKS_PER_SECOND, ticks

_SMOOTHED_SECONDS = 2.0  # how far a jump in an object's place reaches into its speed


class CameraMotion(NamedTuple):
    """For each tick from the video's start. The last holds for all later ones, so a still camera needs only one."""

    to_reference: Float[np.ndarray, "tick 3 3"]  # homographies from pixels to those of one steady view
    travelling: Bool[np.ndarray, " tick"]  # the camera changes its place, so that objects' motion is unknown
    view: Int[np.ndarray, " tick"]  # 0 is the first frame's; a cut or travel starts another

    @classmethod
    def without_turns(cls, travelling: Bool[np.ndarray, " tick"]) -> Self:
        count = len(travelling) if travelling.any() else 1
        views = np.cumsum(np.diff(travelling[:count], prepend=False), dtype=np.int32)
        return cls(np.tile(np.eye(3, dtype=np.float32), (count, 1, 1)), travelling[:count], views)

    @classmethod
    def from_video(cls, scene: Scene) -> Self:
        from viref_jax.video.camera_path import camera_path

        assert scene.video is not None
        path = camera_path(scene.video, scene.fps)
        if path.is_still:
            return cls.without_turns(np.zeros(1, bool))
        count = int(ticks(scene.seconds(np.array([track.frames[-1] for track in scene.tracks]))).max()) + 1
        # A row of `Trajectories` is the mean of several readings, and shake differs between them.
        seconds = np.arange(count) / TICKS_PER_SECOND + READINGS
        times = scene.timestamps
        frames = seconds * scene.fps if times is None else np.interp(seconds, times, np.arange(len(times)))
        samples = path.nearest(frames)
        middle = samples[len(READINGS) // 2]
        frames = np.where(path.view[samples] == path.view[middle][None], frames, path.frames[middle][None])
        transforms = path.at(frames).mean(axis=0).astype(np.float32)
        return cls(transforms, path.travelling[middle], path.view[middle].astype(np.int32))

    @property
    def keeps_its_view(self) -> bool:
        return not (self.travelling.any() or self.view.any())

    @property
    def is_still(self) -> bool:
        return self.keeps_its_view and bool((self.to_reference == np.eye(3)[None]).all())

    def along(self, stretches: Stretches) -> "CameraMotion":
        """The same for each tick of these stretches."""
        tick = np.minimum(stretches.tick, len(self.view) - 1)
        return CameraMotion(*(column[tick] for column in self))

    def hides_motion(self, stretches: Stretches) -> Bool[np.ndarray, " tick"]:
        """While the camera travels, and where a track runs on through a change of view."""
        _, travelling, view = self.along(stretches)
        changes = (view != view[stretches.later(-0.2)]) | (travelling != travelling[stretches.later(-0.2)])
        return travelling | (stretches.mean(changes, -_SMOOTHED_SECONDS, _SMOOTHED_SECONDS) > 0)

    def hides_zones(self, stretches: Stretches) -> Bool[np.ndarray, " tick"]:
        """Zones are drawn on the first frame, so they have no place in another view."""
        return self.hides_motion(stretches) | (self.along(stretches).view != 0)


def steadied(
    boxes: Float[np.ndarray, "4 tick"], transforms: Float[np.ndarray, "tick 3 3"]
) -> Float[np.ndarray, "4 tick"]:
    """Boxes, as centre and size, in the steady view."""
    moved = np.einsum("tij,jt->it", transforms, np.stack([*boxes[:2], np.ones_like(boxes[0])]))
    zoom = np.sqrt(abs(np.linalg.det(transforms) / moved[2] ** 3))
    return np.concatenate([moved[:2] / moved[2:], boxes[2:] * zoom[None]]).astype(np.float32)

"""The camera's motion through a whole video, estimated once and cached."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, Real

from viref_jax.runtime.cache import Arrays, cached
from viref_jax.video import CAMERA_VERSION
from viref_jax.video.camera import PARALLAX_SECONDS, CameraFollower, Pose
from viref_jax.video.digest import video_digest
from viref_jax.video.frames import VideoInfo, probe, read_frames
from viref_jax.video.registration import transformed

_STEADY_RATE, _SHAKING_RATE = 5, 15  # frames compared each second
_SHAKE = 0.002  # of the picture's longer side: a step that differs more from the one before is shake
_CHEAP_PIXELS = 1e9  # decoding this many takes a few seconds; a longer video is spot-checked first
_SPOTS, _SPOT_SECONDS, _BUSIEST_SECONDS = 100, 4, 8

_log = logging.getLogger(__name__)


class CameraPath(NamedTuple):
    """The poses at some of a video's frames; between two of one view they change evenly."""

    frames: Int[np.ndarray, " sample"]
    to_reference: Float[np.ndarray, "sample 3 3"]  # homographies from pixels to those of the view's first frame
    view: Int[np.ndarray, " sample"]
    travelling: Bool[np.ndarray, " sample"]

    @property
    def is_still(self) -> bool:
        return bool((self.to_reference == np.eye(3)).all() and not self.view.any() and not self.travelling.any())

    def nearest(self, frames: Real[np.ndarray, "*shape"]) -> Int[np.ndarray, "*shape"]:
        """Positions in the samples."""
        return np.asarray(np.searchsorted((self.frames[1:] + self.frames[:-1]) / 2, frames))

    def at(self, frames: Real[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape 3 3"]:
        place = np.interp(frames, self.frames, np.arange(len(self.frames)))
        before, after = np.floor(place).astype(np.int64), np.ceil(place).astype(np.int64)
        part = np.where(self.view[before] == self.view[after], place - before, self.nearest(frames) - before)
        return self.to_reference[before] + part[..., None, None] * (
            self.to_reference[after] - self.to_reference[before]
        )


def camera_path(video: Path, fps: float) -> CameraPath:
    """Of a video file or a folder of frames. `fps` counts only where the video states no rate."""
    info = probe(video)
    rate = info.fps or fps

    def estimate() -> Arrays:
        if info.frames * info.width * info.height > _CHEAP_PIXELS and _passes_spot_check(video, info, rate):
            return _path_of([0], [Pose(np.eye(3), 0)], rate)._asdict()
        return _follow(video, info, rate)._asdict()

    return CameraPath(**cached("camera", (CAMERA_VERSION, video_digest(video), rate), estimate))


def _follow(video: Path, info: VideoInfo, rate: float) -> CameraPath:
    from tqdm import tqdm

    follower = CameraFollower(info.width, info.height)
    frames: list[int] = []
    poses: list[Pose] = []

    def wanted() -> Iterator[int]:
        yield 0
        shaking_until = -1.0
        while frames[-1] < info.frames - 1:
            if _is_shaking(frames[-3:], poses[-3:], info):
                shaking_until = frames[-1] + rate
            step = rate / (_SHAKING_RATE if frames[-1] < shaking_until else _STEADY_RATE)
            yield min(frames[-1] + max(round(step), 1), info.frames - 1)

    quiet = None if _log.isEnabledFor(logging.INFO) else True  # None: only on a terminal
    with tqdm(total=info.frames, desc=f"Following the camera of {video.name}", delay=3, disable=quiet) as progress:
        for number, frame in read_frames(video, wanted(), follower.size):
            frames.append(number)
            poses.append(follower.update(frame, number / rate))
            progress.update(number + 1 - progress.n)
    return _path_of(frames, poses, rate)


def _is_shaking(frames: list[int], poses: list[Pose], info: VideoInfo) -> bool:
    if len(poses) < 3 or poses[0].view != poses[-1].view:
        return False
    centre = np.array([complex(info.width, info.height) / 2])
    first, middle, last = (transformed(pose.to_reference, centre)[0] for pose in poses)
    return bool(abs(np.interp(frames[1], frames[::2], [first, last]) - middle) > _SHAKE * max(info.width, info.height))


def _path_of(numbers: list[int], poses: list[Pose], rate: float) -> CameraPath:
    frames, views = np.array(numbers), np.array([pose.view for pose in poses])
    transforms = np.array([pose.to_reference for pose in poses])
    # Parallax takes time to show, so travel began before it was seen. The same margin bridges lapses.
    seen = np.array([-np.inf, *(frame for frame, pose in zip(numbers, poses, strict=True) if pose.travelling), np.inf])
    following = np.searchsorted(seen, frames)
    ahead, ago = (seen[following] - frames) / rate, (frames - seen[following - 1]) / rate
    travelling = (ahead <= 1.5 * PARALLAX_SECONDS) | (ago <= PARALLAX_SECONDS / 2)
    transforms[travelling] = np.eye(3)
    # Of a run of equal poses the ends are enough.
    same = (transforms[1:] == transforms[:-1]).all(axis=(1, 2)) & (np.diff(views) == 0) & ~np.diff(travelling)
    keep = ~(np.append(same, False) & np.insert(same, 0, False))
    return CameraPath(frames[keep], transforms[keep], views[keep], travelling[keep])


def _passes_spot_check(video: Path, info: VideoInfo, rate: float) -> bool:
    """Whether the camera is still in the first second, at spots all along, and where the picture changes most."""
    second = max(round(rate), 1)
    spots = np.arange(0, info.frames, max(_SPOT_SECONDS * second, info.frames // _SPOTS))
    starts = np.zeros(1, np.int64)
    if video.is_file():
        from viref_jax.video.timeline import timeline_of

        timeline = timeline_of(video)
        spots = timeline.keyframes[np.searchsorted(timeline.keyframes, spots, side="right") - 1]  # quick to decode
        # A pan changes every pixel, so its frames take the most bytes.
        sizes = timeline.change_bytes
        busiest = np.argsort(-np.add.reduceat(sizes, np.arange(0, len(sizes), second)))[:_BUSIEST_SECONDS]
        starts = np.append(starts, busiest * second * info.frames // len(sizes))
    within = np.linspace(0, second, _STEADY_RATE).astype(np.int64)
    numbers = np.union1d(np.append(spots, info.frames), starts[:, None] + within).clip(max=info.frames - 1)

    follower = CameraFollower(info.width, info.height)
    poses = (follower.update(frame, n / rate) for n, frame in read_frames(video, np.unique(numbers), follower.size))
    return all(pose.view == 0 and (pose.to_reference == np.eye(3)).all() for pose in poses)

"""A video's tracks: from the cache if they are there, and else from a scan that resumes where the last one stopped."""

import hashlib
import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from jaxtyping import Float

from viref_jax.backbones import detector as detectors
from viref_jax.errors import InputError
from viref_jax.tracks.scene import Scene, Track
from viref_jax.tracks.tracking import VERSION
from viref_jax.tracks.tracking.cache import Cache, opened_cache
from viref_jax.tracks.tracking.detections import Keyframe
from viref_jax.tracks.tracking.joining import join
from viref_jax.tracks.tracking.linking import link
from viref_jax.tracks.tracking.progress import Listener, reporting
from viref_jax.tracks.tracking.scanning import Scanner
from viref_jax.tracks.tracking.selection import select
from viref_jax.tracks.tracking.smoothing import smooth
from viref_jax.tracks.tracking.steady import SteadyView
from viref_jax.tracks.tracking.views import Views
from viref_jax.video.camera_path import camera_path
from viref_jax.video.digest import video_digest
from viref_jax.video.frames import probe

_FAINTEST = 0.7  # a lone detection with less confidence is a flicker

_log = logging.getLogger(__name__)


def track_video(
    video: Path,
    name: str,
    detector: str = detectors.DEFAULT,
    fps: float | None = None,
    listener: Listener | None = None,
) -> Scene:
    """`fps` is for a folder of frames, or a raw stream that states no rate."""
    info = probe(video)
    if not (fps := info.fps or fps):
        raise InputError(f"{video}: its frame rate cannot be told; give --fps N")
    seconds = np.arange(info.frames) / fps if info.timestamps is None else info.timestamps
    key = hashlib.sha256(repr((video_digest(video), float(fps), detectors.identity(detector), VERSION)).encode())
    with opened_cache(key.hexdigest()[:32], name) as cache:
        if (tracks := cache.tracks()) is None:
            views = Views(detectors.load(detector), info.width, info.height)
            steady = SteadyView(info.width, info.height, camera_path(video, fps))
            _scan(Scanner(video, seconds, views, steady), cache, seconds, name, listener)
            cache.finish(tracks_from(cache.keyframes(), seconds, steady))
            tracks = cache.tracks() or []
    if not tracks:
        _log.warning("%s: no people, vehicles or animals were found in it", video)
    return Scene(name, info.width, info.height, fps, tuple(tracks), video, info.timestamps)


def _scan(
    scanner: Scanner, cache: Cache, seconds: Float[np.ndarray, " frame"], name: str, listener: Listener | None
) -> None:
    state = cache.resume()
    with reporting(name, float(seconds[state.frame]) if state else 0.0, float(seconds[-1]), listener) as report:
        for chunk in scanner.chunks(state):
            cache.add(chunk)
            report(float(seconds[chunk.state.frame]))


def tracks_from(keyframes: Iterable[Keyframe], seconds: Float[np.ndarray, " frame"], view: SteadyView) -> list[Track]:
    """With ids from 1 in order of appearance, and a box in every frame unless the camera has turned away."""
    steadied = (
        Keyframe(frame, found._replace(boxes=view.from_picture(found.boxes, np.array([frame]))), after_cut)
        for frame, found, after_cut in keyframes
    )
    joined = join([one for one in link(steadied, seconds) if one.confidence.sum() >= _FAINTEST], view)
    tracks: list[Track] = []
    for found, label in select(sorted(joined, key=lambda one: one.seconds[0]), float(seconds[-1])):
        frames = np.arange(found.frames[0], found.frames[-1] + 1)
        boxes = smooth(found, seconds[frames], view.bounds(found.frames))
        shown = view.shows(boxes, frames) | np.isin(frames, found.frames)
        frames, boxes = frames[shown], view.to_picture(boxes[shown], frames[shown])
        tracks.append(Track(len(tracks) + 1, label, frames, boxes, np.interp(frames, found.frames, found.confidence)))
    return tracks

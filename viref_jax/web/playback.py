"""Decides how a browser plays a video: the file itself, segments that the server cuts, or its tracks alone."""

import math
from pathlib import Path
from typing import Any

from viref_jax.render.clips import SEGMENT_TYPE, segment_seconds
from viref_jax.tracks.trajectories import Trajectories
from viref_jax.video.frames import probe
from viref_jax.video.timeline import opened, timeline_of

# FFmpeg's names of the containers and codecs that some browser plays. The page falls back to segments if it cannot.
_MEDIA_TYPES = {"mov,mp4,m4a,3gp,3g2,mj2": "video/mp4", "matroska,webm": "video/webm"}
_CODECS = {"h264", "hevc", "vp8", "vp9", "av1"}


def playback(trajectories: Trajectories, video: Path | None) -> dict[str, Any]:
    fps = trajectories.videos[0].fps
    return {
        "duration_s": duration(trajectories, video),
        "direct": video is not None and media_type(video, fps) is not None,
        "segments": video and {"seconds": segment_seconds(fps), "type": SEGMENT_TYPE},
    }


def duration(trajectories: Trajectories, video: Path | None) -> float:
    """Seconds up to the end of the last frame."""
    fps = trajectories.videos[0].fps
    if video is None:
        return float(trajectories.spans.max(initial=0)) + 1 / fps
    info = probe(video)
    return info.frames / fps if info.timestamps is None else float(info.timestamps[-1]) + 1 / fps


def media_type(video: Path, fps: float) -> str | None:
    """None unless a browser may play the file, and would show each frame at the time that its tracks have."""
    if video.is_dir():
        return None
    timeline = timeline_of(video)
    if timeline.stamps is None or timeline.stamps[0] != 0 or timeline.shifts is not None:
        return None
    if not math.isclose(timeline.fps or 0, fps, rel_tol=1e-6):
        return None
    with opened(video) as (container, stream):
        is_plain = stream.cctx.codec.canonical_name in _CODECS and len(container.streams.video) == 1
        return _MEDIA_TYPES.get(container.format.name) if is_plain else None

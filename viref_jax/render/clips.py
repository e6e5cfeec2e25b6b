"""H.264 video, which every browser plays: a moment as a short clip, and a whole video as segments."""

import io
import itertools
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from viref_jax.render.drawing import even_size, film
from viref_jax.render.moments import Moment

SEGMENT_TYPE = 'video/mp4; codecs="avc1.42c028"'  # Constrained Baseline, which x264's fastest preset writes

_CLIP_SIDE, _SEGMENT_SIDE = 960, 1280
_CLIP_RATES = (10, 30)  # the fewest and the most pictures a second
_SEGMENT_SECONDS, _SEGMENT_FRAMES = 1, 3  # at least; nothing plays until a whole segment is cut


def clip(moment: Moment) -> bytes:
    """An MP4 file with the boxes drawn in, whose time 0 is the moment's start."""
    facts = moment.trajectories.videos[0]
    fps = facts.fps if moment.video else 20.0
    rate = max(fps / math.ceil(fps / _CLIP_RATES[1]), _CLIP_RATES[0])
    frames = map(av.VideoFrame.from_image, film(moment, rate, _CLIP_SIDE))
    return _encode(frames, rate, even_size(facts[1:3], _CLIP_SIDE), {"preset": "superfast", "crf": "25"}, {})


def segment_seconds(fps: float) -> float:
    """The length of a segment, which is a whole number of frames."""
    return _segment_frames(fps) / fps


def segments(moment: Moment) -> Iterator[bytes]:
    """The moment's frames without boxes, from one decoder, as fragmented MP4 files that a browser can join."""
    _, width, height, fps = moment.trajectories.videos[0]
    times = moment.start + np.arange(max(round((moment.end - moment.start) * fps), 1)) / fps
    frames = (av.VideoFrame.from_ndarray(pixels) for _, pixels in moment.frames(times) if pixels is not None)
    size = even_size((width, height), min(max(width, height), _SEGMENT_SIDE))
    fragmented = {"movflags": "frag_keyframe+empty_moov+default_base_moof"}
    for _ in times[:: _segment_frames(fps)]:
        part = itertools.islice(frames, _segment_frames(fps))
        yield _encode(part, fps, size, {"preset": "ultrafast", "crf": "23"}, fragmented)


def _segment_frames(fps: float) -> int:
    return max(math.ceil(_SEGMENT_SECONDS * fps), _SEGMENT_FRAMES)


def _encode(
    frames: Iterable[av.VideoFrame], rate: float, size: tuple[int, int], encoder: dict[str, str], muxer: dict[str, str]
) -> bytes:
    file, reformatter = io.BytesIO(), VideoReformatter()
    with av.open(file, "w", format="mp4", options=muxer) as container:
        stream = container.add_stream("h264", rate=Fraction(rate).limit_denominator(1001), options=encoder)
        codec = stream.cctx
        codec.width, codec.height, codec.pix_fmt = *size, "yuv420p"
        # Players guess the colours of an untagged video from its size.
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        for rgb in frames:
            yuv = reformatter.reformat(
                rgb, *size, format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            container.mux(stream.encode(yuv))
        container.mux(stream.encode())
    return file.getvalue()

"""Pictures from a video file or a folder of numbered frames. Frames count from 0, in the order they are shown."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, UInt8

from viref_jax.errors import InputError

_SUFFIXES = """
.mp4 .m4v .mov .qt .3gp .3g2 .f4v .avi .divx .mkv .webm .wmv .asf .flv .ogv .mxf .nut .rm .rmvb .dv .y4m .ivf
.mpg .mpeg .vob .mod .tod .ts .mts .m2ts .m2t .wtv .dav
.h264 .264 .avc .h265 .265 .hevc .m1v .m2v .mpv .mjpeg .mjpg .obu
"""
VIDEO_SUFFIXES = frozenset(_SUFFIXES.split())
_FRAME_NAME = re.compile(r"(?!\.)(.*?)([0-9]+)\.(?:jpe?g|png|bmp|tiff?|webp|ppm|pgm)", re.IGNORECASE)
# What `render.results.file_stem` calls a picture or clip: rank, video and ids, as in 01-gate-7-3.png.
RESULT_NAME = re.compile(r"[0-9]{2,4}-(?P<video>\w+)(-\w+)+\.(png|mp4)")


class VideoInfo(NamedTuple):
    width: int  # of the upright picture with square pixels, as `read_frames` gives it
    height: int
    fps: float | None  # the mean rate; None for a folder of frames, or a raw stream that states none
    frames: int
    timestamps: Float[np.ndarray, " frame"] | None = None  # seconds from the first frame, where the rate varies
    stored_size: tuple[int, int] | None = None  # the upright size that OpenCV gives, where pixels are not square


def probe(path: Path) -> VideoInfo:
    """Reads a video's size and timing, decoding only its first pictures."""
    if path.is_dir():
        files = frame_files(path)
        height, width, _ = _read_picture(files[0]).shape
        return VideoInfo(width, height, None, len(files))
    from viref_jax.video.timeline import timeline_of

    timeline = timeline_of(path)
    size, stored = timeline.shape.upright_size, timeline.shape.upright_stored_size
    return VideoInfo(*size, timeline.fps, timeline.frames, timeline.timestamps, None if stored == size else stored)


def stated_start(path: Path) -> datetime | None:
    """When the recording began, if its file says so. A camera whose clock was never set does not."""
    if path.is_dir():
        return None
    from viref_jax.video.timeline import opened

    with opened(path) as (container, _):
        tags = {key.casefold(): value for key, value in container.metadata.items()}
    for key in ("com.apple.quicktime.creationdate", "creation_time"):  # the first has the local time zone
        with contextlib.suppress(KeyError, ValueError):
            if (start := datetime.fromisoformat(tags[key])).year > 2000:
                return start
    return None


def is_converted(path: Path) -> bool:
    """Whether `read_frames` tone-maps, deinterlaces or stretches this video's pictures."""
    if path.is_dir():
        return False
    from viref_jax.video.colour import is_standard_range
    from viref_jax.video.timeline import opened

    if probe(path).stored_size:
        return True
    with opened(path) as (container, stream):
        frame = next(container.decode(stream))
        return frame.interlaced_frame or not is_standard_range(frame.color_trc, frame.color_primaries)


def read_frames(
    path: Path, numbers: Iterable[int], size: tuple[int, int] | None = None
) -> Iterator[tuple[int, UInt8[np.ndarray, "height width 3"]]]:
    """Yields the frames with these numbers, which must rise, as upright RGB; scaled to `size` if that is given."""
    info = probe(path)
    wanted = _checked(numbers, path, info.frames)
    if not path.is_dir():
        from viref_jax.video import decoding

        yield from decoding.decode(path, wanted, size)
        return
    files = frame_files(path)
    for number in wanted:
        picture = _read_picture(files[number])
        if picture.shape[:2] != (info.height, info.width):
            raise InputError(f"{files[number]}: its size differs from the first frame's {info.width}x{info.height}")
        yield number, resized(picture, size) if size else picture


def resized(
    picture: UInt8[np.ndarray, "height width *rgb"], size: tuple[int, int]
) -> UInt8[np.ndarray, "rows columns *rgb"]:
    from PIL import Image

    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BILINEAR, reducing_gap=2))


def is_frame_name(name: str) -> bool:
    return _FRAME_NAME.fullmatch(name) is not None


def frame_files(folder: Path) -> tuple[Path, ...]:
    return _frame_files(folder.absolute(), folder.stat().st_mtime_ns)


@functools.lru_cache(maxsize=4)
def _frame_files(folder: Path, _changed: int) -> tuple[Path, ...]:
    matches = [match for file in folder.iterdir() if (match := _FRAME_NAME.fullmatch(file.name))]
    matches = [match for match in matches if not RESULT_NAME.fullmatch(match[0])] or matches
    matches.sort(key=lambda match: int(match[2]))
    if not matches:
        raise InputError(f"{folder}: it holds no numbered frames, such as 000001.jpg")
    for before, after in itertools.pairwise(matches):
        if before[1] != after[1] or int(after[2]) != int(before[2]) + 1:
            raise InputError(
                f"{folder}: {after[0]} follows {before[0]}, but the frames of one video must be numbered without gaps"
            )
    return tuple(folder / match[0] for match in matches)


def _checked(numbers: Iterable[int], path: Path, length: int) -> Iterator[int]:
    last = -1
    for number in map(int, numbers):
        if number <= last:
            raise ValueError(f"frame numbers must rise from 0, but {number} follows {last}")
        if number >= length:
            raise InputError(f"{path}: frame {number} is wanted, but it has {length} frames; it is cut off or changed")
        yield number
        last = number


def _read_picture(path: Path) -> UInt8[np.ndarray, "height width 3"]:
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as image:
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip rather than scale
                return np.repeat((np.asarray(image) >> 8).astype(np.uint8)[..., None], 3, axis=-1)
            return np.array(image.convert("RGB"))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: this picture cannot be read ({error})") from error

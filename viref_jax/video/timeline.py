"""The number and time of each frame in a video file, from a pass over its packets that decodes next to nothing."""

import functools
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from jaxtyping import Bool, Float, Int

from viref_jax.errors import InputError
from viref_jax.video.pictures import Shape

_CLOCK_JUMP_SECONDS = 10  # as in FFmpeg, a longer step in a broadcast format is a new clock and not a pause


@dataclass(frozen=True, eq=False)
class Timeline:
    shape: Shape
    fps: float | None  # None for a raw stream that states no rate
    frames: int
    keyframes: Int[np.ndarray, " keyframe"]  # frame numbers at which decoding can start
    change_bytes: Int[np.ndarray, " packet"]  # each packet's size in the file's order, or 0 for a keyframe's
    timestamps: Float[np.ndarray, " frame"] | None = None  # seconds, where the rate varies
    stamps: Int[np.ndarray, " frame"] | None = None  # presentation times in the stream's unit, if they can be trusted
    shifts: Int[np.ndarray, " packet"] | None = None  # what to add to each packet's time, if the clock restarts


class _Packet(NamedTuple):
    pts: int | None
    dts: int | None
    key: bool
    size: int


def timeline_of(path: Path) -> Timeline:
    if not path.is_file():
        raise InputError(f"{path}: no such video")
    status = path.stat()
    return _scan(path.absolute(), status.st_size, status.st_mtime_ns)


@contextmanager
def opened(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        # A playlist under a video's name must not make us fetch anything.
        with av.open(str(path.absolute()), container_options={"protocol_whitelist": "file"}) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.cctx is None:
                raise InputError(f"{path}: it holds no video that can be decoded")
            yield container, stream
    except av.FFmpegError as error:
        raise InputError(f"{path}: this is no video, or it is cut off or damaged ({error.strerror})") from error


def _holds_picture(packet: av.Packet) -> bool:
    return packet.size > 0 and not packet.is_discard


@functools.lru_cache(maxsize=32)
def _scan(path: Path, _bytes: int, _changed: int) -> Timeline:
    with opened(path) as (container, stream):
        first, packets = _read_packets(path, container, stream)
        shape, fps, unit = Shape.of(first[0], stream), _stated_rate(container, stream), float(stream.time_base or 0)
        # H.264 may give each field of an interlaced frame its own packet, and then the container counts fields.
        coded_rate = stream.cctx.framerate
        fields = stream.cctx.name == "h264" and (first[0].interlaced_frame or 2 * (coded_rate or 0) == fps)
        # AVI keeps no presentation times, so those of reordered frames are FFmpeg's guesses.
        guessed = _is_raw(container) or (container.format.name == "avi" and stream.cctx.has_b_frames)
        may_jump = Flags.ts_discont in Flags(container.format.flags)

    sizes = np.array([0 if packet.key else packet.size for packet in packets], np.int64)
    if fps and not guessed and first[0].pts is not None and all(packet.pts is not None for packet in packets):
        times, keys = np.array([packet.pts for packet in packets]), np.array([packet.key for packet in packets])
        shifts = _clock_shifts(times, np.array([packet.dts for packet in packets], float), keys, unit, may_jump)
        times += shifts
        stamps = np.sort(times[times >= first[0].pts])  # a recording may begin with frames that cannot be decoded
        if fields:
            stamps = _frame_stamps(path, stamps, first, shifts)
        if len(stamps) and np.diff(stamps).all():
            keyframes = np.union1d([0], np.flatnonzero(np.isin(stamps, times[keys])))
            fps, timestamps = _rate((stamps - stamps[0]) * unit, fps)
            restarts = shifts if shifts.any() else None
            return Timeline(shape, fps, len(stamps), keyframes, sizes, timestamps, stamps, restarts)

    frames = len(_decoded_stamps(path, None)) if fields else len(packets)
    if frames < len(packets) and coded_rate:
        fps = float(coded_rate)
    return Timeline(shape, fps, frames, np.zeros(1, np.int64), sizes)


def _read_packets(
    path: Path, container: InputContainer, stream: av.VideoStream
) -> tuple[list[av.VideoFrame], list[_Packet]]:
    """The first two pictures, and all packets in the file's order. Refuses a file that is cut off."""
    first: list[av.VideoFrame] = []
    packets, whole = [], True
    ends: dict[int, int] = {}
    for packet in container.demux():
        if packet.pts is not None:
            ends[packet.stream_index] = max(ends.get(packet.stream_index, 0), packet.pts + (packet.duration or 0))
        if packet.stream_index != stream.index:
            continue
        if len(first) < 2:
            first += stream.decode(packet)
        if _holds_picture(packet):
            packets.append(_Packet(packet.pts, packet.dts, packet.is_keyframe, packet.size))
            whole = not packet.is_corrupt
    if not first:
        raise InputError(f"{path}: no picture of it can be decoded; the video is cut off or damaged")
    end = max((float(at * (container.streams[index].time_base or 0)) for index, at in ends.items()), default=0)
    promised = _promised_seconds(container, stream)
    if not whole or end < promised - 0.25 - 2 / (_stated_rate(container, stream) or 25):
        of_all = f" of {promised:.1f}" if promised else ""
        raise InputError(f"{path}: the video is cut off after {end:.1f}{of_all} seconds; copy or export it again")
    return first, packets


def _is_raw(container: InputContainer) -> bool:
    """Whether it is a bare stream of pictures, whose times FFmpeg makes up at 25 a second."""
    return Flags.no_timestamps in Flags(container.format.flags) or container.format.name.endswith("_pipe")


def _stated_rate(container: InputContainer, stream: av.VideoStream) -> float | None:
    if not _is_raw(container):
        return float(stream.guessed_rate or stream.average_rate or 25)
    rate = stream.cctx.framerate
    return float(rate) if rate and stream.cctx.name != "mjpeg" else None


def _clock_shifts(
    pts: Int[np.ndarray, " packet"],
    dts: Float[np.ndarray, " packet"],
    keys: Bool[np.ndarray, " packet"],
    unit: float,
    may_jump: bool,
) -> Int[np.ndarray, " packet"]:
    """What to add to the packets' times so that each of several joined recordings follows the one before."""
    shifts, steps = np.zeros_like(pts), np.diff(pts)
    if not steps.any():
        return shifts
    period = int(np.median(np.diff(np.unique(pts))))
    restarts = keys[1:] & (steps * unit < -1)
    if may_jump:
        restarts |= (np.diff(dts) < 0) | (steps > max(_CLOCK_JUMP_SECONDS / unit, 10 * period))
    bounds = [0, *(np.flatnonzero(restarts) + 1), len(pts)]
    for before, part in itertools.pairwise(itertools.starmap(slice, itertools.pairwise(bounds))):
        shifts[part] = (pts[before] + shifts[before]).max() + period - pts[part].min()
    return shifts


def _frame_stamps(
    path: Path, stamps: Int[np.ndarray, " packet"], first: list[av.VideoFrame], shifts: Int[np.ndarray, " packet"]
) -> Int[np.ndarray, " frame"]:
    """The times of whole frames, where a packet may hold a frame or a field.

    Evenly spaced packets all hold the same, which the first two frames show. Only a mixture has to be decoded.
    """
    steps = np.diff(stamps)
    if len(first) > 1 and len(steps) and steps.max() < 1.25 * steps.min():
        return stamps[::2] if first[1].pts in stamps[2:3] else stamps
    return np.intersect1d(stamps, [stamp for stamp in _decoded_stamps(path, shifts) if stamp is not None])


def _decoded_stamps(path: Path, shifts: Int[np.ndarray, " packet"] | None) -> list[int | None]:
    with opened(path) as (container, stream):
        stream.cctx.thread_type = "AUTO"
        return [frame.pts for packet in packets_of(container, stream, shifts) for frame in stream.decode(packet)]


def packets_of(
    container: InputContainer, stream: av.VideoStream, shifts: Int[np.ndarray, " packet"] | None
) -> Iterator[av.Packet]:
    """The stream's packets from its start, on one clock."""
    remaining = iter(() if shifts is None else shifts.tolist())
    for packet in container.demux(stream):
        if _holds_picture(packet) and packet.pts is not None:
            packet.pts += next(remaining, 0)
        yield packet


def _promised_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """The length that the file's header states, or 0 for formats whose length is an estimate."""
    if container.format.name == "avi":
        return float(stream.frames * (stream.time_base or 0))
    if container.format.name.startswith(("mov", "matroska")):
        return (container.duration or 0) / av.time_base
    return 0.0


def _rate(seconds: Float[np.ndarray, " frame"], nominal: float) -> tuple[float, Float[np.ndarray, " frame"] | None]:
    """The frame rate, and the times themselves if no steady rate places every frame to within half a frame."""
    numbers = np.arange(len(seconds))
    mean = float(numbers[-1] / seconds[-1]) if seconds[-1] > 0 else nominal
    for fps in (nominal, mean):
        if abs(seconds * fps - numbers).max() < 0.5:
            return fps, None
    return mean, seconds

"""Video files through PyAV. A pass over the packets, which decodes nothing, lets us seek to an exact frame number."""

import functools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from jaxtyping import Float, Int, UInt8

from viref_jax.errors import InputError

_WORTH_A_SEEK = 16  # frames saved; a seek empties the decoder's pipeline


@dataclass(frozen=True, eq=False)
class Timeline:
    stored_size: tuple[int, int]
    transposed: bool  # this and the two steps, 1 or -1, turn a stored picture upright
    row_step: int
    column_step: int
    fps: float
    frames: int
    timestamps: Float[np.ndarray, " frame"] | None
    stamps: Int[np.ndarray, " frame"] | None  # presentation times in the stream's unit, if they can be trusted
    keyframes: Int[np.ndarray, " keyframe"]  # frame numbers at which decoding can start

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.stored_size[::-1] if self.transposed else self.stored_size


def timeline_of(path: Path) -> Timeline:
    if not path.is_file():
        raise InputError(f"{path}: no such video")
    status = path.stat()
    return _scan(path.absolute(), status.st_size, status.st_mtime_ns)


def decode(path: Path, numbers: Iterable[int]) -> Iterator[tuple[int, UInt8[np.ndarray, "height width 3"]]]:
    timeline = timeline_of(path)
    reformatter = VideoReformatter()
    frames = _frames_from(path, timeline, 0)
    reached = -1
    for number in numbers:
        start = timeline.keyframes[np.searchsorted(timeline.keyframes, number, side="right") - 1]
        if start > reached + _WORTH_A_SEEK:
            frames = _frames_from(path, timeline, start)
        reached, frame = next((entry for entry in frames if entry[0] >= number), (-1, None))
        if frame is None or reached != number or frame.is_corrupt:
            raise InputError(f"{path}: frame {number} cannot be decoded; the video is cut off or damaged")
        picture = reformatter.reformat(frame, *timeline.stored_size, format="rgb24").to_ndarray()
        picture = picture.swapaxes(0, 1) if timeline.transposed else picture
        yield number, np.ascontiguousarray(picture[:: timeline.row_step, :: timeline.column_step], np.uint8)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        # A playlist under a video's name must not make us fetch anything.
        with av.open(str(path.absolute()), container_options={"protocol_whitelist": "file"}) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise InputError(f"{path}: it holds no video that can be decoded")
            yield container, stream
    except av.FFmpegError as error:
        raise InputError(f"{path}: this is no video, or it is cut off or damaged ({error.strerror})") from error


def _frames_from(path: Path, timeline: Timeline, start: int) -> Iterator[tuple[int, av.VideoFrame]]:
    """Numbered frames from keyframe `start`, or from an earlier one."""
    stamps = timeline.stamps
    with _opened(path) as (container, stream):
        stream.thread_type = "AUTO"
        packets = container.demux(stream)
        if stamps is not None and start > 0:
            packets = _packets_from(container, stream, stamps, timeline.keyframes[timeline.keyframes <= start])
        for count, frame in enumerate(frame for packet in packets for frame in stream.decode(packet)):
            if stamps is None:
                yield count, frame
            elif frame.pts is not None and frame.pts >= stamps[start]:
                yield int(np.searchsorted(stamps, frame.pts)), frame


def _packets_from(
    container: InputContainer,
    stream: av.VideoStream,
    stamps: Int[np.ndarray, " frame"],
    keyframes: Int[np.ndarray, " n"],
) -> Iterator[av.Packet]:
    """Packets from the last of `keyframes` on. Formats without an index seek roughly, so aim earlier after a miss."""
    goal = stamps[keyframes[-1]]
    for aim in (goal, *stamps[keyframes[-2:-4:-1]], stamps[0] - (goal - stamps[0])):
        container.seek(int(aim), stream=stream)
        packets = container.demux(stream)
        first = next((p for p in packets if p.is_keyframe and p.pts is not None and p.pts >= goal), None)
        if first is not None and first.pts == goal:
            yield first
            yield from packets
            return


@functools.lru_cache(maxsize=32)
def _scan(path: Path, _bytes: int, _changed: int) -> Timeline:
    with _opened(path) as (container, stream):
        first, times, keys, whole = None, [], [], True
        ends: dict[int, int] = {}
        for packet in container.demux():
            if packet.pts is not None:
                ends[packet.stream_index] = max(ends.get(packet.stream_index, 0), packet.pts + (packet.duration or 0))
            if packet.stream_index != stream.index:
                continue
            if first is None:
                first = next(iter(stream.decode(packet)), None)
            if packet.size and not packet.is_discard:
                times.append(packet.pts)
                keys.append(packet.is_keyframe)
                whole = not packet.is_corrupt
        if first is None:
            raise InputError(f"{path}: no picture of it can be decoded; the video is cut off or damaged")
        nominal = float(stream.guessed_rate or stream.average_rate or 25)
        end = max((float(at * (container.streams[index].time_base or 0)) for index, at in ends.items()), default=0)
        promised = _promised_seconds(container, stream)
        if not whole or end < promised - 0.25 - 2 / nominal:
            of_all = f" of {promised:.1f}" if promised else ""
            raise InputError(f"{path}: the video is cut off after {end:.1f}{of_all} seconds; copy or export it again")

        # AVI keeps no presentation times, so those of reordered frames are FFmpeg's guesses.
        guessed = container.format.name == "avi" and stream.codec_context.has_b_frames
        size, turn = (first.width, first.height), _orientation(first)
        if guessed or first.pts is None or None in times or len(set(times)) < len(times):
            return Timeline(size, *turn, nominal, len(times), None, None, np.zeros(1, np.int64))
        every = np.array(times, np.int64)
        stamps = np.sort(every[every >= first.pts])  # a recording may begin with frames that cannot be decoded
        keyframes = np.union1d([0], np.searchsorted(stamps, every[keys]))
        fps, timestamps = _rate((stamps - stamps[0]) * float(stream.time_base or 0), nominal)
        return Timeline(size, *turn, fps, len(stamps), timestamps, stamps, keyframes)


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


def _orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """The display matrix sends (x, y) to (a x + c y, b x + d y); cameras write quarter turns and mirrorings."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)
    down, across = (b, c) if transposed else (d, a)
    return transposed, -1 if down < 0 else 1, -1 if across < 0 else 1

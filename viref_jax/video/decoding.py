"""Decodes the frames of a video file by number, and seeks where that saves work."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from jaxtyping import Int, UInt8

from viref_jax.errors import InputError
from viref_jax.video.pictures import displayed
from viref_jax.video.timeline import Timeline, opened, packets_of, timeline_of

_WORTH_A_SEEK = 16  # frames saved; a seek empties the decoder's pipeline


def decode(
    path: Path, numbers: Iterable[int], size: tuple[int, int] | None = None
) -> Iterator[tuple[int, UInt8[np.ndarray, "height width 3"]]]:
    timeline = timeline_of(path)
    shape = timeline.shape.scaled_to(size) if size else timeline.shape
    reformatter = VideoReformatter()
    number, reached = 0, -1

    def wanted() -> int:
        return number

    frames = _frames_from(path, timeline, 0, wanted)
    for number in numbers:
        start = timeline.keyframes[np.searchsorted(timeline.keyframes, number, side="right") - 1]
        if start > reached + _WORTH_A_SEEK:
            frames = _frames_from(path, timeline, start, wanted)
        reached, frame = next((entry for entry in frames if entry[0] >= number), (-1, None))
        if frame is None or reached != number or frame.is_corrupt:
            raise InputError(f"{path}: frame {number} cannot be decoded; the video is cut off or damaged")
        yield number, displayed(frame, shape, reformatter)


def _frames_from(
    path: Path, timeline: Timeline, start: int, wanted: Callable[[], int]
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Numbered frames from keyframe `start`, or from an earlier one. Those before `wanted()` may be left out."""
    stamps = timeline.stamps
    with opened(path) as (container, stream):
        stream.cctx.thread_type = "AUTO"
        packets = packets_of(container, stream, timeline.shifts)
        if stamps is not None and start > 0 and timeline.shifts is not None:
            # A time may occur twice in the file, so pass over packets instead of seeking.
            goal = stamps[start]
            packets = itertools.dropwhile(lambda packet: packet.pts != goal, packets)
        elif stamps is not None and start > 0:
            packets = _packets_from(container, stream, stamps, timeline.keyframes[timeline.keyframes <= start])
        # Only in H.264 is it sure that no frame needs one that is marked as no reference. A packet may be half a frame.
        if stamps is not None and stream.cctx.name == "h264" and len(stamps) == len(timeline.change_bytes):
            packets = _skipping(stream, packets, lambda: stamps[wanted()])
        for count, frame in enumerate(frame for packet in packets for frame in stream.decode(packet)):
            if stamps is None:
                yield count, frame
            elif frame.pts is not None and frame.pts >= stamps[start]:
                yield int(np.searchsorted(stamps, frame.pts)), frame


def _skipping(stream: av.VideoStream, packets: Iterable[av.Packet], goal: Callable[[], int]) -> Iterator[av.Packet]:
    """Tells the decoder to skip each packet that is shown before the time `goal()`, unless other frames refer to it."""
    for packet in packets:
        stream.cctx.skip_frame = "NONREF" if packet.pts is not None and packet.pts < goal() else "DEFAULT"
        yield packet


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

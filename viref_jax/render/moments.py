"""A stretch of one video with some objects marked: where their boxes are, and which frames show them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int, UInt8

from viref_jax.errors import InputError
from viref_jax.search.inventory import noun_of
from viref_jax.tracks.camera_motion import CameraMotion
from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.trajectories import HEIGHT, SEEN, TICKS_PER_SECOND, WIDTH, Trajectories, X, Y
from viref_jax.tracks.zones import Zone
from viref_jax.video.frames import is_converted, probe, read_frames

if TYPE_CHECKING:
    from viref_jax.index.footage import Footage
    from viref_jax.search.description import Description
    from viref_jax.search.results import Match

LONGEST = 30.0  # seconds that are shown of a result
_SHORTEST = 1.0


class Moment(NamedTuple):
    trajectories: Trajectories  # of one video
    video: Path | None
    marked: tuple[int, ...]  # track numbers: the main object, the context object, then any others
    start: float  # seconds
    end: float
    zones: Mapping[str, Zone] = MappingProxyType({})  # the marked ones, in pixels of the video's first frame
    camera: CameraMotion | None = None  # moves the zones; None if it stands still

    @classmethod
    def of(cls, footage: "Footage", result: "Match | Description") -> Self:
        trajectories = footage.features.trajectories
        marked = tuple(trajectories.find(footage.name, id_) for id_ in result.objects)
        return cls(trajectories, footage.video, marked, *shown_part(result))

    def name(self, track: int) -> str:
        """Such as "car 7"."""
        return f"{noun_of(CLASSES[self.trajectories.labels[track]])} {str(self.trajectories.ids[track])[:16]}"

    def ticks(self) -> Float[np.ndarray, " time"]:
        """The ticks from the last one before the start to the first one after the end."""
        first, last = math.floor(self.start * TICKS_PER_SECOND), math.ceil(self.end * TICKS_PER_SECOND)
        return np.arange(first, last + 1) / TICKS_PER_SECOND

    def present(self) -> Int[np.ndarray, " track"]:
        """The tracks whose spans overlap this moment."""
        return np.flatnonzero(
            (self.trajectories.spans[:, 0] <= self.end) & (self.trajectories.spans[:, 1] >= self.start)
        )

    def zones_at(self, time: float) -> Mapping[str, Zone]:
        """In pixels of the frame at that time. Zones have no place once the camera has left its first view."""
        if self.camera is None:
            return self.zones
        tick = min(round(time * TICKS_PER_SECOND), len(self.camera.view) - 1)
        if self.camera.view[tick] or self.camera.travelling[tick]:
            return {}
        to_frame, moved = np.linalg.inv(self.camera.to_reference[tick]), {}
        for name, zone in self.zones.items():
            points = np.c_[zone.points, np.ones(len(zone.points))] @ to_frame.T
            if (points[:, 2] > 0).all():  # in front of the camera
                moved[name] = zone._replace(points=points[:, :2] / points[:, 2:])
        return moved

    def frames(
        self, times: Float[np.ndarray, " time"], size: tuple[int, int] | None = None
    ) -> Iterator[tuple[float, UInt8[np.ndarray, "height width 3"] | None]]:
        """For each of the increasing `times`, the nearest frame and its time. Without video, the pixels are None.

        The decoder scales them to `size` where it can, which is much quicker than scaling them afterwards.
        """
        if self.video is None:
            yield from ((time, None) for time in times.tolist())
            return
        info, (_, width, height, fps) = probe(self.video), self.trajectories.videos[0]
        clock = np.arange(info.frames) / fps if info.timestamps is None else info.timestamps
        is_too_short = self.trajectories.spans.max(initial=0) > clock[-1] + 1 / fps
        if is_too_short or (width, height) not in (info[:2], info.stored_size):
            raise InputError(f"{self.video}: it has changed since its tracks were read; run `viref index` again")
        nearest = np.rint(np.interp(times, clock, np.arange(info.frames))).astype(np.int64)
        numbers, counts = np.unique(nearest, return_counts=True)
        if size and (self.video.is_dir() or is_converted(self.video)):  # scaling would blend interlaced fields
            size = None
        for (number, pixels), count in zip(read_frames(self.video, numbers, size), counts, strict=True):
            yield from [(float(clock[number]), pixels)] * count


def shown_span(start: float, end: float, peak: float | None = None) -> tuple[float, float]:
    """Cuts a long result down to the part around its peak, or else its middle, and pads a very short one."""
    length = min(max(end - start, _SHORTEST), LONGEST)
    if peak is not None and end - start > length:
        start = min(max(peak - length / 2, start), end - length)
    else:
        start = max((start + end - length) / 2, 0)
    return round(start, 3), round(start + length, 3)


def shown_part(result: "Match | Description") -> tuple[float, float]:
    return shown_span(result.start_s, result.end_s, getattr(result, "peak_s", None))


def boxes_at(
    trajectories: Trajectories, tracks: Sequence[int] | Int[np.ndarray, " track"], times: Float[np.ndarray, " time"]
) -> Float[np.ndarray, "track time 4"]:
    """Left, top, right and bottom, interpolated between ticks; NaN where an object is not in view."""
    numbers = np.asarray(tracks, np.int64)[:, None]
    tick, part = np.divmod(times * TICKS_PER_SECOND, 1)
    before, after = (trajectories.at(numbers, (tick + step) / TICKS_PER_SECOND) for step in (0, 1))
    rows = before + (after - before) * part[:, None]
    centre, half = rows[..., [X, Y]], rows[..., [WIDTH, HEIGHT]] / 2
    return np.where(rows[..., [SEEN]] >= 0.5, np.concatenate([centre - half, centre + half], axis=-1), np.nan)

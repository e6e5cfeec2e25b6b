"""Named streams, read for a set of windows into arrays that a model takes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from viref_jax.errors import InputError
from viref_jax.features.geometry import BOX_WIDTHS, Distortion, box_streams
from viref_jax.features.ground_streams import GROUND_WIDTHS, GroundAndEvents, ground_streams
from viref_jax.features.store import Store
from viref_jax.features.windows import AUTHORS_LENGTH, Sampling, Windows
from viref_jax.relations.detection import find_events
from viref_jax.runtime.padding import bucket
from viref_jax.tracks.camera_motion import CameraMotion
from viref_jax.tracks.ground import Ground
from viref_jax.tracks.scene import sample_period
from viref_jax.tracks.trajectories import Trajectories
from viref_jax.tracks.travel import travel_in_boxes

# Each pixel stream's table in the store, and whose rows it reads.
PIXEL_STREAMS = {
    **{
        f"{role}_{table}": (table, role)
        for table in ("crop", "mask", "crop_mean", "clip")
        for role in ("main", "context")
    },
    "frame": ("frame", "scene"),
    "pair_clip": ("pair_clip", "pair"),
    "pair_frame": ("pair_frame", "pair"),
}
_SAMPLED = ("crop", "mask", "frame")  # the tables with a row per sample; the others hold means


def tables_of(streams: Iterable[str]) -> set[str]:
    """The store's pixel tables that these streams read."""
    known = [*BOX_WIDTHS, *GROUND_WIDTHS, *PIXEL_STREAMS]
    for name in streams:
        if name not in known:
            raise InputError(f"there is no stream {name!r}; choose from {', '.join(known)}")
    tables = {PIXEL_STREAMS[name][0] for name in streams if name in PIXEL_STREAMS}
    return tables | {"blank"} if tables.intersection(_SAMPLED) else tables


class Stream(NamedTuple):
    """A table of distinct rows and indices into it, so that a track's row is projected once for all of its pairs."""

    table: Float[np.ndarray, "row width"]
    rows: Int[np.ndarray, "window time"]

    def dense(self) -> Float[np.ndarray, "window time width"]:
        return np.take(self.table, self.rows, axis=0)


class PairBatch(NamedTuple):
    streams: tuple[Stream, ...]
    lengths: Int[np.ndarray, " window"]


@dataclass(frozen=True)
class Features:
    """Tracks, and the store with their pixel features if they have any."""

    trajectories: Trajectories
    store: Store | None = None
    stored_ground: Callable[[int], GroundAndEvents] | None = None  # by video; an index need not find them again

    @cached_property
    def ground_and_events(self) -> Callable[[int], GroundAndEvents]:
        """By video. Each is computed when it is first read, and kept."""
        return cache(self.stored_ground or partial(_find_ground_and_events, self.trajectories))

    def widths(self, streams: Sequence[str], windows: Windows) -> tuple[int, ...]:
        batch = self.read(streams, windows.take([0]), Sampling())
        return tuple(stream.table.shape[1] for stream in batch.streams)

    def read(
        self,
        streams: Sequence[str],
        windows: Windows,
        sampling: Sampling,
        width: int | None = None,
        distortion: Distortion | None = None,
    ) -> PairBatch:
        """Reads the windows' samples, padded to `width` moments or else to a bucket."""
        width = width or _padded_length(windows.samples, sampling)
        times = windows.times(width)
        boxes: dict[str, np.ndarray] = {}
        if set(streams) - PIXEL_STREAMS.keys() and not len(self.trajectories.rows):
            raise InputError("these features came without boxes, which this model reads; give it --tracks")
        if BOX_WIDTHS.keys() & streams:
            boxes |= box_streams(self.trajectories, windows.tracks, times, distortion)
        if GROUND_WIDTHS.keys() & streams:
            boxes |= ground_streams(self.trajectories, self.ground_and_events, windows.tracks, times, distortion)
        in_order = np.arange(times.size, dtype=np.int32).reshape(times.shape)
        return PairBatch(
            tuple(
                Stream(boxes[name].reshape(times.size, -1), in_order)
                if name in boxes
                else self._pixels(*PIXEL_STREAMS[name], windows, times)
                for name in streams
            ),
            lengths_of(windows.samples, sampling).astype(np.int32),
        )

    def _pixels(self, table: str, role: str, windows: Windows, times: Float[np.ndarray, "window time"]) -> Stream:
        assert self.store
        numbers: dict[tuple[int, int, int], int] = {}  # (video, owner, place in its series) -> row
        values: list[np.ndarray] = []
        rows = np.zeros(times.shape, np.int32)  # row 0 is all zeros, for padding
        for window, (tracks, samples) in enumerate(zip(windows.tracks, windows.samples, strict=True)):
            video = int(self.trajectories.video[tracks[0]])
            name, _, _, fps = self.trajectories.videos[video]
            main, context = (tracks - self.trajectories.tracks_of(video).start).tolist()
            owner = {"main": main, "context": context, "scene": 0, "pair": min(main, context)}[role]
            series = self.store.series(name, table, owner)
            if table in _SAMPLED:
                wanted = np.rint(times[window, :samples] / sample_period(fps)).astype(np.int64)
            else:
                wanted = np.full(samples, max(main, context) if role == "pair" else 0)
            places = np.where(np.isin(wanted, series.index), np.searchsorted(series.index, wanted), -1)
            if table not in _SAMPLED and places[0] < 0:
                ids = " and ".join(str(self.trajectories.ids[track]) for track in tracks)
                raise InputError(f"the features of {name} hold no {table} for tracks {ids}")
            for time, place in enumerate(places.tolist()):
                key = (video, owner if place >= 0 else -1, place)
                if key not in numbers:
                    values.append(series.values[place] if place >= 0 else self.store.series(name, "blank", 0).values[0])
                    numbers[key] = len(values)
                rows[window, time] = numbers[key]
        return Stream(np.stack([np.zeros_like(values[0]), *values]), rows)


def _find_ground_and_events(trajectories: Trajectories, video: int) -> GroundAndEvents:
    one = trajectories.only(video)
    ground = Ground.of(one, CameraMotion.without_turns(travel_in_boxes(one)))
    return GroundAndEvents.of(ground, find_events(ground))


def _padded_length(samples: Int[np.ndarray, " window"], sampling: Sampling) -> int:
    longest = int(lengths_of(samples, sampling).max())
    return longest if sampling.rule in ("window", "once") or longest == AUTHORS_LENGTH else bucket(longest, 8)


def lengths_of(samples: Int[np.ndarray, " window"], sampling: Sampling) -> Int[np.ndarray, " window"]:
    """The steps that the encoder takes."""
    return np.maximum(samples, AUTHORS_LENGTH) if sampling.rule == "authors" else samples

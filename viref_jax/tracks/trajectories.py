"""Every track's place, size and motion on one steady clock, whatever the video's frame rate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.errors import InputError, some_of
from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.scene import Scene, Track, TrackId

VERSION = 1  # raise it whenever `Trajectories.of` gives other values; stores and indexes then recompute theirs
TICKS_PER_SECOND = 5
# Columns of `Trajectories.rows`: the box's centre and size in pixels, its velocity in pixels a second, and 1 where the
# tracker saw the object (0 in a gap, across which the rest is interpolated).
X, Y, WIDTH, HEIGHT, VX, VY, SEEN = range(7)

# Seconds around a tick at which a box is read. Their mean steadies a jittery box.
READINGS = np.array([[-1], [0], [1]]) / (3 * TICKS_PER_SECOND)

_VELOCITY_REACH = 3  # ticks to each side: long enough to average out a tracker's jitter
_SHORTEST_GAP = 1.0  # seconds without a box that count as an absence


class VideoFacts(NamedTuple):
    name: str
    width: int
    height: int
    fps: float


@dataclass(frozen=True, eq=False)
class Trajectories:
    """The tracks of one or more videos as flat arrays. Elsewhere, a "track" number is a position in these."""

    videos: tuple[VideoFacts, ...]
    video: Int[np.ndarray, " track"]  # position in `videos`; never falls
    ids: tuple[TrackId, ...]
    labels: Int[np.ndarray, " track"]  # position in CLASSES
    spans: Float[np.ndarray, "track 2"]  # seconds of the first and the last box
    offsets: Int[np.ndarray, " track_and_end"]  # where each track's rows begin, then where the last one's end
    rows: Float[np.ndarray, "tick 7"]  # empty where features were imported without their boxes

    @classmethod
    def of(cls, scene: Scene) -> Self:
        rows = [_resample(scene, track) for track in scene.tracks]
        return cls(
            videos=(VideoFacts(scene.name, scene.width, scene.height, scene.fps),),
            video=np.zeros(len(rows), np.int64),
            ids=tuple(track.id for track in scene.tracks),
            labels=np.array([CLASSES.index(track.label) for track in scene.tracks], np.int64),
            spans=np.array([scene.seconds(track.frames[[0, -1]]) for track in scene.tracks]).reshape(-1, 2),
            offsets=np.cumsum([0, *map(len, rows)]),
            rows=np.concatenate([np.zeros((0, 7), np.float32), *rows]),
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        firsts = np.cumsum([0, *(len(part.videos) for part in parts)])
        return cls(
            videos=tuple(video for part in parts for video in part.videos),
            video=np.concatenate([part.video + first for part, first in zip(parts, firsts, strict=False)]),
            ids=tuple(track for part in parts for track in part.ids),
            labels=np.concatenate([part.labels for part in parts]),
            spans=np.concatenate([part.spans for part in parts]),
            offsets=np.cumsum(np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])),
            rows=np.concatenate([part.rows for part in parts]),
        )

    def only(self, video: int) -> Self:
        first, end = np.searchsorted(self.video, [video, video + 1])
        offsets = self.offsets[first : end + 1]
        columns = self.ids[first:end], self.labels[first:end], self.spans[first:end], offsets - offsets[0]
        return type(self)(
            (self.videos[video],), self.video[first:end] * 0, *columns, self.rows[offsets[0] : offsets[-1]]
        )

    def tracks_of(self, video: int) -> range:
        return range(*np.searchsorted(self.video, [video, video + 1]))

    def find(self, video: str, track: TrackId) -> int:
        """The number of the track that has this id in the user's file."""
        if (video, track) not in self._numbers:
            known = [str(id_) for name, id_ in self._numbers if name == video]
            raise InputError(f"{video} has no track {track}; its ids are {some_of(known, 20) or 'none'}")
        return self._numbers[video, track]

    def at(
        self, tracks: Int[np.ndarray, "*#shape"], seconds: Float[np.ndarray, "*#shape"]
    ) -> Float[np.ndarray, "*shape 7"]:
        """The row nearest in time. Outside its span a track rests where it began or ended, unseen."""
        held, within = self.row_at(tracks, seconds)
        rows = np.take(self.rows, held, axis=0)
        rows[..., SEEN] *= within
        return rows

    def row_at(
        self, tracks: Int[np.ndarray, "*#shape"], seconds: Float[np.ndarray, "*#shape"]
    ) -> tuple[Int[np.ndarray, "*shape"], Bool[np.ndarray, "*shape"]]:
        """The position in `rows` that is nearest in time, and whether the time is within the track's span."""
        wanted = ticks(seconds) - ticks(self.spans[tracks, 0])
        held = np.clip(wanted, 0, self.offsets[tracks + 1] - self.offsets[tracks] - 1)
        return np.asarray(self.offsets[tracks] + held), np.asarray(wanted == held)

    @cached_property
    def _numbers(self) -> dict[tuple[str, TrackId], int]:
        return {
            (self.videos[video].name, id_): n for n, (video, id_) in enumerate(zip(self.video, self.ids, strict=True))
        }


def ticks(seconds: Float[Any, "*shape"]) -> Int[Any, "*shape"]:  # arrays or NumPy scalars
    return np.floor(seconds * TICKS_PER_SECOND + 0.5).astype(np.int64)


def _resample(scene: Scene, track: Track) -> Float[np.ndarray, "tick 7"]:
    seconds = scene.seconds(track.frames)
    first, last = ticks(seconds[[0, -1]])
    steps = np.arange(last - first + 1)
    clock = (first + steps) / TICKS_PER_SECOND
    rows = np.empty((len(steps), 7), np.float32)

    readings = clock + READINGS
    corners = np.stack([np.interp(readings, seconds, side) for side in track.boxes.T], axis=-1).mean(axis=0)
    centres = (corners[:, :2] + corners[:, 2:]) / 2
    rows[:, [X, Y]] = centres
    rows[:, [WIDTH, HEIGHT]] = corners[:, 2:] - corners[:, :2]

    before, after = np.maximum(steps - _VELOCITY_REACH, 0), np.minimum(steps + _VELOCITY_REACH, steps[-1])
    rows[:, [VX, VY]] = (centres[after] - centres[before]) * TICKS_PER_SECOND / np.maximum(after - before, 1)[:, None]

    following = np.minimum(np.searchsorted(seconds, clock), len(seconds) - 1)
    nearest = np.minimum(abs(seconds[following] - clock), abs(clock - seconds[np.maximum(following - 1, 0)]))
    rows[:, SEEN] = nearest <= max(_SHORTEST_GAP, 1.5 / scene.fps) / 2
    return rows

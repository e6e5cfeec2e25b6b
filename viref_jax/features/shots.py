"""Plans which frames and boxes make each pixel feature, and cuts those inputs from a video in one pass."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int, UInt8

from viref_jax.errors import InputError
from viref_jax.features import pictures
from viref_jax.features.store import CLIP_TABLES
from viref_jax.tracks.scene import Scene, Track, sample_period
from viref_jax.video.frames import read_frames

CLIP_LENGTH = 16
CLIP_STRIDE = 8


class Shot(NamedTuple):
    """One input of a network. Shots with the same table, owner and index are averaged."""

    table: str
    owner: int
    index: int  # type: ignore[assignment]  # hides tuple.index
    frames: range  # one for an image, none for a black one; a clip under 16 frames repeats its last
    tracks: tuple[int, ...]  # whose boxes it shows; none for the whole frame


def plan(scene: Scene, tables: Mapping[str, set[tuple[int, int]]]) -> list[Shot]:
    """The shots of these tables, in the order of their last frames. A per-pair table maps to its pairs."""
    samples, frames = sample_frames(scene)
    shots = [Shot("blank", 0, 0, range(0), ())]
    shots += [Shot("frame", 0, k, range(f, f + 1), ()) for k, f in zip(samples.tolist(), frames.tolist(), strict=True)]
    for n, track in enumerate(scene.tracks):
        visible = _visible(scene, track).frames
        present = np.isin(frames, visible)
        for sample, frame in zip(samples[present].tolist(), frames[present].tolist(), strict=True):
            for table, index in (("crop", sample), ("mask", sample), ("crop_mean", 0)):
                shots.append(Shot(table, n, index, range(frame, frame + 1), (n,)))
        if not present.any():  # too short to hold a sample, so its middle frame stands for it
            middle = int(visible[len(visible) // 2]) if len(visible) else None
            shots.append(Shot("crop_mean", n, 0, range(0) if middle is None else range(middle, middle + 1), (n,)))
        if "clip" in tables:
            shots += [Shot("clip", n, 0, clip, (n,)) for clip in _clips([track])]
    for table in ("pair_clip", "pair_frame"):
        for low, high in sorted(tables.get(table, ())):
            shown = (low, high) if table == "pair_clip" else ()
            shots += [Shot(table, low, high, clip, shown) for clip in _clips([scene.tracks[low], scene.tracks[high]])]
    return sorted((shot for shot in shots if shot.table in tables), key=lambda shot: shot.frames.stop)


def sample_frames(scene: Scene) -> tuple[Int[np.ndarray, " sample"], Int[np.ndarray, " sample"]]:
    """The samples from the first track's entry to the last one's exit, and the frame of each."""
    first = min((track.frames[0] for track in scene.tracks), default=0)
    last = max((track.frames[-1] for track in scene.tracks), default=-1)
    if scene.timestamps is None:
        frames = np.arange(0, last + 1, max(int(scene.fps), 1))
    else:
        seconds = np.arange(0, scene.timestamps[-1] + 0.5 / scene.fps, sample_period(scene.fps))
        frames = np.searchsorted((scene.timestamps[:-1] + scene.timestamps[1:]) / 2, seconds)
    (samples,) = np.nonzero((first <= frames) & (frames <= last))
    return samples, frames[samples]


def cut(scene: Scene, shots: Sequence[Shot]) -> Iterator[tuple[Shot, UInt8[np.ndarray, "... 3"]]]:
    """Each shot's pixels. Holds one frame, and the small copies of a clip's worth."""
    tracks = [_visible(scene, track) for track in scene.tracks]
    ending: dict[int, list[Shot]] = defaultdict(list)
    for shot in shots:
        if shot.frames:
            ending[shot.frames[-1]].append(shot)
        else:
            yield shot, pictures.black(pictures.IMAGE_SIZE)
    in_clips = {frame for clip in {shot.frames for shot in shots if shot.table in CLIP_TABLES} for frame in clip}
    recent: deque[tuple[int, pictures.Picture]] = deque(maxlen=CLIP_LENGTH)

    def boxes(shot: Shot, frame: int) -> list[pictures.Box]:
        return [box for n in shot.tracks for box in tracks[n].boxes[tracks[n].frames == frame]]

    for number, frame in _read(scene, sorted(in_clips | ending.keys())):
        if number in in_clips:
            recent.append((number, pictures.letterbox(frame, pictures.CLIP_SIZE)))
        for shot in ending.get(number, ()):
            if shot.table in CLIP_TABLES:
                clip = [
                    pictures.blacken(small, boxes(shot, n), scene.width, scene.height) if shot.tracks else small
                    for n, small in recent
                    if n in shot.frames
                ]
                yield shot, np.stack(clip + clip[-1:] * (CLIP_LENGTH - len(clip)))
            elif shot.table == "frame":
                yield shot, pictures.letterbox(frame, pictures.IMAGE_SIZE)
            elif shot.table == "mask":
                yield shot, pictures.mask(boxes(shot, number)[0], scene.width, scene.height)
            else:
                yield shot, pictures.crop(frame, boxes(shot, number)[0])


def _read(scene: Scene, numbers: Sequence[int]) -> Iterator[tuple[int, pictures.Picture]]:
    assert scene.video is not None
    for number, frame in read_frames(scene.video, numbers):
        if frame.shape[:2] != (scene.height, scene.width):
            raise InputError(
                f"{scene.video}: frame {number} is {frame.shape[1]}x{frame.shape[0]}, but the tracks are for "
                f"{scene.width}x{scene.height}; give the video that was tracked"
            )
        yield number, frame


def _clips(tracks: Sequence[Track]) -> list[range]:
    """Over the time from the first of these tracks to enter until the last to leave."""
    start, stop = int(min(track.frames[0] for track in tracks)), int(max(track.frames[-1] for track in tracks)) + 1
    firsts = range(start, stop - CLIP_LENGTH + 1, CLIP_STRIDE)
    return [range(first, first + CLIP_LENGTH) for first in firsts] or [range(start, stop)]


def _visible(scene: Scene, track: Track) -> Track:
    """The track with its boxes clipped to the frame, less those of which nothing is left."""
    boxes = np.clip(track.boxes.astype(np.float64), 0, [scene.width, scene.height] * 2)
    left = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    return Track(track.id, track.label, track.frames[left], boxes[left])

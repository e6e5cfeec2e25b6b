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


class Input(NamedTuple):
    """Describes one network input. The features of those with the same table, owner and index are averaged."""

    table: str
    owner: int
    index: int  # type: ignore[assignment]  # hides tuple.index
    frames: range  # one for an image, none for a black one; a clip under 16 frames repeats its last
    tracks: tuple[int, ...]  # whose boxes it shows; none for the whole frame


def plan(scene: Scene, tables: Mapping[str, set[tuple[int, int]]]) -> list[Input]:
    """The inputs of these tables, in the order of their last frames. A per-pair table maps to its pairs."""
    samples, frames = sample_frames(scene)
    specs = [Input("blank", 0, 0, range(0), ())]
    specs += [Input("frame", 0, k, range(f, f + 1), ()) for k, f in zip(samples.tolist(), frames.tolist(), strict=True)]
    for n, track in enumerate(scene.tracks):
        visible = _visible(scene, track).frames
        present = np.isin(frames, visible)
        for sample, frame in zip(samples[present].tolist(), frames[present].tolist(), strict=True):
            for table, index in (("crop", sample), ("mask", sample), ("crop_mean", 0)):
                specs.append(Input(table, n, index, range(frame, frame + 1), (n,)))
        if not present.any():  # the track falls between samples, so use its middle frame
            middle = int(visible[len(visible) // 2]) if len(visible) else None
            specs.append(Input("crop_mean", n, 0, range(0) if middle is None else range(middle, middle + 1), (n,)))
        if "clip" in tables:
            specs += [Input("clip", n, 0, clip, (n,)) for clip in _clips([track])]
    for table in ("pair_clip", "pair_frame"):
        for low, high in sorted(tables.get(table, ())):
            shown = (low, high) if table == "pair_clip" else ()
            specs += [Input(table, low, high, clip, shown) for clip in _clips([scene.tracks[low], scene.tracks[high]])]
    return sorted((spec for spec in specs if spec.table in tables), key=lambda spec: spec.frames.stop)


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


def cut(scene: Scene, specs: Sequence[Input]) -> Iterator[tuple[Input, UInt8[np.ndarray, "... 3"]]]:
    """Each input's pixels. Keeps one full frame and one clip of downscaled frames in memory."""
    tracks = [_visible(scene, track) for track in scene.tracks]
    ending: dict[int, list[Input]] = defaultdict(list)
    for spec in specs:
        if spec.frames:
            ending[spec.frames[-1]].append(spec)
        else:
            yield spec, pictures.black(pictures.IMAGE_SIZE)
    in_clips = {frame for clip in {spec.frames for spec in specs if spec.table in CLIP_TABLES} for frame in clip}
    recent: deque[tuple[int, pictures.Picture]] = deque(maxlen=CLIP_LENGTH)

    def boxes(spec: Input, frame: int) -> list[pictures.Box]:
        return [box for n in spec.tracks for box in tracks[n].boxes[tracks[n].frames == frame]]

    for number, frame in scene_frames(scene, sorted(in_clips | ending.keys())):
        if number in in_clips:
            recent.append((number, pictures.letterbox(frame, pictures.CLIP_SIZE)))
        for spec in ending.get(number, ()):
            if spec.table in CLIP_TABLES:
                clip = [
                    pictures.blacken(small, boxes(spec, n), scene.width, scene.height) if spec.tracks else small
                    for n, small in recent
                    if n in spec.frames
                ]
                yield spec, np.stack(clip + clip[-1:] * (CLIP_LENGTH - len(clip)))
            elif spec.table == "frame":
                yield spec, pictures.letterbox(frame, pictures.IMAGE_SIZE)
            elif spec.table == "mask":
                yield spec, pictures.mask(boxes(spec, number)[0], scene.width, scene.height)
            else:
                yield spec, pictures.crop(frame, boxes(spec, number)[0])


def scene_frames(scene: Scene, numbers: Sequence[int]) -> Iterator[tuple[int, pictures.Picture]]:
    assert scene.video is not None
    for number, frame in read_frames(scene.video, numbers):
        if frame.shape[:2] != (scene.height, scene.width):
            raise InputError(
                f"{scene.video}: frame {number} is {frame.shape[1]}x{frame.shape[0]}, but the tracks are for "
                f"{scene.width}x{scene.height}; give the video that was tracked"
            )
        yield number, frame


def _clips(tracks: Sequence[Track]) -> list[range]:
    """The frame ranges of the clips from the tracks' first box to their last."""
    start, stop = int(min(track.frames[0] for track in tracks)), int(max(track.frames[-1] for track in tracks)) + 1
    firsts = range(start, stop - CLIP_LENGTH + 1, CLIP_STRIDE)
    return [range(first, first + CLIP_LENGTH) for first in firsts] or [range(start, stop)]


def _visible(scene: Scene, track: Track) -> Track:
    """The track with its boxes clipped to the frame, without those that lie wholly outside it."""
    boxes = np.clip(track.boxes.astype(np.float64), 0, [scene.width, scene.height] * 2)
    left = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    return Track(track.id, track.label, track.frames[left], boxes[left])

"""Goes through a video, and runs the detector only where and when the picture changes.

Frames are chosen a chunk at a time and then detected together, which fills an accelerator's batches. What the detector
finds steers the choice only from the next chunk on, so the result does not depend on the size of a batch.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from PIL import Image
from scipy.optimize import linear_sum_assignment

from viref_jax.runtime.prefetch import prefetch
from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.tracking import change
from viref_jax.tracks.tracking.colours import colour_distance
from viref_jax.tracks.tracking.detections import (
    OTHER,
    VEHICLE,
    Detections,
    Keyframe,
    centres,
    covered,
    overlaps,
    sizes,
    without_duplicates,
)
from viref_jax.tracks.tracking.steady import SteadyView
from viref_jax.tracks.tracking.views import LOWEST_CONFIDENCE, Views
from viref_jax.video.frames import read_frames

_SAMPLE_SECONDS = 0.4
_FAST_SAMPLE_SECONDS = 0.1  # where an object moves...
_FAST = 1.0  # ...by more than this many box sizes between two samples
# Seconds between detections while only a clock or a tree changes, by the share of the picture that it takes.
_RESTLESS_SHARE, _RESTLESS_SECONDS = (0.005, 0.03), (20.0, 4.0)
_CHUNK_FRAMES, _CHUNK_SECONDS = 16, 60.0
_MOST_TILES = 4  # of a frame
_UNCHANGED = 0.03  # the share of a box that may differ
_FADING = 0.85  # of a kept box's scores, each time that the detector does not find it again


class State(NamedTuple):
    """All that the scan after a chunk depends on."""

    frame: int  # the last that was sampled
    detected: int  # the last that the detector saw
    reference: UInt8[np.ndarray, "rows columns 3"]  # that frame's thumbnail
    restless: Bool[np.ndarray, "rows columns"]  # keeps changing, though no object is there
    known: Detections  # in that frame


class Chunk(NamedTuple):
    keyframes: list[Keyframe]
    state: State


@dataclass
class _Sample:
    frame: int
    previous: int  # the frame that was sampled before it
    picture: Image.Image
    changes: Bool[np.ndarray, "rows columns"]  # since the last detection
    after_cut: bool = False
    found: Detections = field(default_factory=lambda: Detections.concatenate([]))


def sample_frames(seconds: Float[np.ndarray, " frame"]) -> Int[np.ndarray, " sample"]:
    """Evenly spaced frames where the rate is steady, and always the last."""
    period = np.median(np.diff(seconds)) if len(seconds) > 1 else 1.0
    slots = np.floor((seconds / period + 0.5) / max(round(_SAMPLE_SECONDS / period), 1))
    return np.union1d(np.flatnonzero(np.diff(slots, prepend=-1)), [len(seconds) - 1])


class Scanner:
    def __init__(self, video: Path, seconds: Float[np.ndarray, " frame"], views: Views, steady: SteadyView) -> None:
        self._video, self._seconds, self._views, self._steady = video, seconds, views, steady
        # A second reader follows the first, for the frames between samples. It decodes nothing until it is asked.
        self._asked: deque[int] = deque()
        self._between = read_frames(video, iter(self._asked.popleft, None))

    def chunks(self, state: State | None = None) -> Iterator[Chunk]:
        """From the video's start, or from after the chunk that left this state."""
        frames = sample_frames(self._seconds)
        frames = frames[frames > state.frame] if state else frames
        pictures = ((frame, self._reduced(pixels)) for frame, pixels in read_frames(self._video, frames))
        stream = prefetch(((frame, picture, change.thumbnail(picture)) for frame, picture in pictures), depth=8)
        while state is None or state.frame < len(self._seconds) - 1:
            samples, after = self._choose(stream, state)
            keyframes = self._detect(samples, state.detected if state else -1, after)
            known = keyframes[-1].detections if keyframes else after.known
            if after.detected < after.frame == len(self._seconds) - 1:
                keyframes.append(Keyframe(after.frame, self._carried(known, after.detected, after.frame)))
            state = after._replace(known=known, restless=self._restless(samples, keyframes, after.restless))
            yield Chunk(keyframes, state)

    def _reduced(self, pixels: UInt8[np.ndarray, "height width 3"]) -> Image.Image:
        picture = Image.fromarray(pixels)
        return picture.reduce(self._views.reduction) if self._views.reduction > 1 else picture

    def _choose(
        self, stream: Iterator[tuple[int, Image.Image, np.ndarray]], state: State | None
    ) -> tuple[list[_Sample], State]:
        """The next samples that differ from the last one that was detected."""
        chosen = []
        if state is None:
            frame, picture, pixels = next(stream)
            nowhere = np.zeros(pixels.shape[:2], bool)
            chosen.append(_Sample(frame, -1, picture, ~nowhere))
            state = State(frame, frame, pixels, nowhere, Detections.concatenate([]))
        reference, until = change.Reference(state.reference), self._seconds[state.frame] + _CHUNK_SECONDS
        patience = np.interp(state.restless.mean(), _RESTLESS_SHARE, _RESTLESS_SECONDS)
        for frame, picture, pixels in stream:
            to_mask = np.diag([*self._to_mask(state.restless)[:2], 1])
            motion = to_mask @ self._steady.homography(frame, state.detected) @ np.linalg.inv(to_mask)
            changes = reference.changes_after(motion, pixels)
            overdue = self._seconds[frame] - self._seconds[state.detected] >= patience
            if (changes if overdue else changes & ~state.restless).any():
                cut = changes.mean() > 0.15 and change.is_cut(reference.pixels, pixels)
                chosen.append(_Sample(frame, state.frame, picture, changes, bool(cut)))
                reference, state = change.Reference(pixels), state._replace(detected=frame, reference=pixels)
            state = state._replace(frame=frame)
            if len(chosen) == _CHUNK_FRAMES or self._seconds[frame] >= until:
                break
        return chosen, state

    def _detect(self, samples: list[_Sample], detected: int, state: State) -> list[Keyframe]:
        self._look(samples)
        extra: list[_Sample] = []
        before = state.known, detected
        for sample in samples:
            extra += self._if_fast(self._carried(*before, sample.frame), sample)
            before = sample.found, sample.frame
        self._look(extra)
        samples = sorted(samples + extra, key=lambda sample: sample.frame)

        tiles = [self._tiles_for(sample, state.restless) for sample in samples]
        wanted = [(sample.picture, tile) for sample, its in zip(samples, tiles, strict=True) for tile in its]
        magnified = iter(self._views.tiles(wanted))
        keyframes, known = [], state.known
        for sample, its in zip(samples, tiles, strict=True):
            if sample.previous > detected:  # nothing had changed until then
                keyframes.append(Keyframe(sample.previous, self._carried(known, detected, sample.previous)))
            known = self._carried(known, detected, sample.frame)
            known = self._merge(sample, [next(magnified) for _ in its], its, known)
            keyframes.append(Keyframe(sample.frame, known, sample.after_cut))
            detected = sample.frame
        return keyframes

    def _carried(self, found: Detections, source: int, target: int) -> Detections:
        return found._replace(boxes=self._steady.carry(found.boxes, source, target))

    def _look(self, samples: Sequence[_Sample]) -> None:
        for sample, found in zip(samples, self._views.whole([sample.picture for sample in samples]), strict=True):
            sample.found = found

    def _if_fast(self, before: Detections, sample: _Sample) -> Iterator[_Sample]:
        """More frames before this sample, if something has moved too far to be linked safely."""
        if sample.previous < 0 or sample.after_cut:
            return
        if not _moves_fast(*(one.take(self._changed(sample, one)) for one in (before, sample.found))):
            return
        parts = round((self._seconds[sample.frame] - self._seconds[sample.previous]) / _FAST_SAMPLE_SECONDS)
        for frame in np.unique(np.linspace(sample.previous, sample.frame, parts + 1).round())[1:-1]:
            self._asked.append(int(frame))
            yield _Sample(int(frame), sample.previous, self._reduced(next(self._between)[1]), sample.changes)

    def _tiles_for(self, sample: _Sample, restless: Bool[np.ndarray, "rows columns"]) -> Float[np.ndarray, "tile 4"]:
        """Over small objects that move, and over small changes that no larger object explains."""
        views, found = self._views, sample.found
        if not views.small:
            return np.zeros((0, 4))
        if sample.previous < 0:
            return views.sweep()
        moving = found.take(self._changed(sample, found)).boxes
        small, large = moving[views.is_small(moving)], moving[~views.is_small(moving)]
        blobs = change.blobs(sample.changes & ~restless) / self._to_mask(restless)
        reach = large + sizes(large)[:, None] * np.array([-1, -0.5, 1, 0.5])  # where it was, and its shadow
        blobs = blobs[(sizes(blobs) < 1.5 * views.small) & ~(covered(blobs, reach) > 0.5).any(axis=1)]
        targets = np.vstack([small, blobs[np.argsort(-sizes(blobs), kind="stable")[:200]]])
        return views.cover(targets, _MOST_TILES)

    def _merge(
        self, sample: _Sample, magnified: Sequence[Detections], tiles: Float[np.ndarray, "tile 4"], known: Detections
    ) -> Detections:
        """What was found, and what was known before in places that have not changed."""
        kept = known.take(~self._changed(sample, known) & (not sample.after_cut))
        missed = ~self._views.is_small(kept.boxes) | self._views.within(kept.boxes, tiles)
        kept = kept._replace(scores=kept.scores * np.where(missed, _FADING, 1)[:, None])
        found = self._views.combined(sample.found, magnified, tiles)
        found = found.take(_is_wanted(found) | self._changed(sample, found))
        is_found = (overlaps(kept.boxes, found.boxes) > 0.4) & (kept.family[:, None] == found.family[None])
        both = Detections.concatenate(
            [found, kept.take((kept.confidence >= LOWEST_CONFIDENCE) & ~is_found.any(axis=1))]
        )
        return without_duplicates(both)

    def _restless(
        self, samples: Sequence[_Sample], keyframes: Sequence[Keyframe], before: Bool[np.ndarray, "rows columns"]
    ) -> Bool[np.ndarray, "rows columns"]:
        """Where the chunk's frames changed again and again, and no moving object was found."""
        if len(samples) < 4:
            return before
        share = np.mean([change.grown(sample.changes, 3) for sample in samples], axis=0)
        restless = change.grown(share >= 0.5, 3) | (before & change.grown(share > 0, 3))
        found = Detections.concatenate([keyframe.detections for keyframe in keyframes])
        first, last = (overlaps(found.boxes, keyframes[end].detections.boxes) > 0.8 for end in (0, -1))
        is_scenery = (found.family == OTHER) | ((found.family == VEHICLE) & first.any(axis=1) & last.any(axis=1))
        objects = change.painted(before.shape, found.boxes[~is_scenery] * self._to_mask(before))
        return restless & ~objects & (restless.mean() < 0.5)

    def _changed(self, sample: _Sample, found: Detections) -> Bool[np.ndarray, " box"]:
        return change.changed_share(sample.changes, found.boxes * self._to_mask(sample.changes)) > _UNCHANGED

    def _to_mask(self, mask: Bool[np.ndarray, "rows columns"]) -> Float[np.ndarray, " 4"]:
        return np.tile(mask.shape[::-1] / self._views.frame[2:], 2)


def _is_wanted(found: Detections) -> Bool[np.ndarray, " box"]:
    """Other things than these are kept only while they move, in case they are misnamed."""
    return (found.family != OTHER) | (found.scores[:, CLASSES.index("object")] >= LOWEST_CONFIDENCE)


def _moves_fast(before: Detections, after: Detections) -> bool:
    """Whether a sure object is far from every box of the frame before, but looks like one that has gone."""
    before, after = (one.take(one.family != OTHER) for one in (before, after))
    size = (sizes(before.boxes)[:, None] + sizes(after.boxes)[None]) / 2
    distance = np.linalg.norm(centres(before.boxes)[:, None] - centres(after.boxes)[None], axis=-1) / size
    unlike = colour_distance(before.colours[:, None], after.colours[None])
    rows, columns = linear_sum_assignment(np.minimum(distance, 6) + 5 * unlike)
    family = after.family[columns]
    sure = (np.minimum(before.confidence[rows], after.confidence[columns]) > 0.9) & (before.family[rows] == family)
    moved = distance[rows, columns]
    return bool(
        (sure & (unlike[rows, columns] < 0.3) & (moved > _FAST) & (moved < np.where(family == VEHICLE, 6, 3))).any()
    )

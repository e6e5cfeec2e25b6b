"""Joins the tracks that another tracker broke, in the way that our own tracklets are joined."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int
from PIL import Image

from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.scene import Scene, Track
from viref_jax.tracks.tracking import change
from viref_jax.tracks.tracking.colours import BINS, histograms
from viref_jax.tracks.tracking.joining import join
from viref_jax.tracks.tracking.steady import SteadyView
from viref_jax.tracks.tracking.tracklets import Tracklet
from viref_jax.video.frames import read_frames

_SPACING = 0.3  # seconds between the boxes that are used; closer ones share their errors
_LOOKS = 8  # of each track, for its colours

_log = logging.getLogger(__name__)


def join_broken(scene: Scene) -> Scene:
    """A joined track has the id of its first part, and no box in the gaps."""
    colours, cuts = _look(scene)
    tracklets = [_tracklet(scene, number, colours[number], cuts) for number in range(len(scene.tracks))]
    chains = sorted(one.parts for one in join(tracklets, SteadyView(scene.width, scene.height)))
    _log.info("%s: joined %d tracks into %d", scene.name, len(scene.tracks), len(chains))
    return replace(scene, tracks=tuple(_whole([scene.tracks[part] for part in chain]) for chain in chains))


def _look(scene: Scene) -> tuple[Float[np.ndarray, "track bin"], Int[np.ndarray, " cut"]]:
    """The sum of each track's histograms, and the first frames seen after cuts."""
    colours, cuts = np.zeros((len(scene.tracks), BINS), np.float32), []
    wanted = defaultdict(list)
    for number, track in enumerate(scene.tracks):
        for row in np.unique(np.linspace(0, len(track.frames) - 1, _LOOKS).astype(int)):
            wanted[int(track.frames[row])].append((number, track.boxes[row]))
    before = None
    for frame, picture in read_frames(scene.video, sorted(wanted)) if scene.video else ():
        numbers, boxes = map(np.array, zip(*wanted[frame], strict=True))
        colours[numbers] += histograms(picture, boxes)
        pixels = change.thumbnail(Image.fromarray(picture))
        if before is not None and change.is_cut(before, pixels):
            cuts.append(frame)
        before = pixels
    return colours, np.array(cuts, np.int64)


def _tracklet(scene: Scene, number: int, colours: Float[np.ndarray, " bin"], cuts: Int[np.ndarray, " cut"]) -> Tracklet:
    track = scene.tracks[number]
    seconds = scene.seconds(track.frames)
    rows = np.union1d(np.unique((seconds - seconds[0]) // _SPACING, return_index=True)[1], [len(seconds) - 1])
    votes = len(rows) * np.eye(len(CLASSES))[CLASSES.index(track.label)]
    shot = int(np.searchsorted(cuts, track.frames[0], "right"))
    return Tracklet(
        track.frames[rows], seconds[rows], track.boxes[rows], np.ones(len(rows)), votes, colours, 0.0, shot, (number,)
    )


def _whole(parts: Sequence[Track]) -> Track:
    label = max(parts, key=lambda part: (part.label != "unknown", len(part.frames))).label
    frames, boxes = np.concatenate([part.frames for part in parts]), np.concatenate([part.boxes for part in parts])
    return Track(parts[0].id, label, frames, boxes)

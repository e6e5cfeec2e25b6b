"""Track ids: their order, and the splitting of an id that a tracker used again for another object."""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.errors import some_of
from viref_jax.tracks.classes import CLASSES, MOTOR_VEHICLES
from viref_jax.tracks.scene import TrackId, parse_track_id
from viref_jax.tracks.table import MISSING, Coded

# Seconds without a box, after which an id means another object if it comes back...
_GAP_IF_OTHER_CLASS = 1.0  # ...as a vehicle after a person, or the reverse
_GAP_IF_FAR = 60.0  # ...far from where it was, and from where it was heading
_GAP_IF_MOVED = 300.0  # ...anywhere but in the same place
_FAR = 3.0  # box sizes
_SAME_PLACE = 0.25  # box sizes
_HEADING_BOXES = 5  # before a gap, from which the velocity is taken
_FEWEST_IN_RESTART = 3  # ids that jump at one moment
# Gaps are interpolated, so they take memory like boxes. This bounds it for a small file with huge gaps.
_MOST_GAP_HOURS = 50

_log = logging.getLogger(__name__)


def id_order(id_: TrackId) -> tuple[bool, TrackId]:
    return isinstance(id_, str), id_


def identify(cells: Coded) -> tuple[list[TrackId], Int[np.ndarray, " row"]]:
    """The ids in order, and each row's position among them: -1 where the tracker gave the box no identity."""
    parsed = [parse_track_id(cell) for cell in cells.values]
    real = {id_ for id_ in parsed if (id_ >= 0 if isinstance(id_, int) else id_.casefold() not in MISSING)}
    ids = sorted(real, key=id_order)
    position = {id_: number for number, id_ in enumerate(ids)}
    return ids, np.array([position.get(id_, -1) for id_ in parsed], np.int64)[cells.codes]


def find_reuse(
    tracks: Int[np.ndarray, " box"],
    frames: Int[np.ndarray, " box"],
    corners: Float[np.ndarray, "box 4"],
    classes: Int[np.ndarray, " box"],
    fps: float,
) -> Bool[np.ndarray, " box"]:
    """The boxes at which an id passes to another object. Boxes are in order of track and frame."""
    reused = np.zeros(len(tracks), bool)
    after = np.flatnonzero(np.diff(tracks) == 0) + 1
    if not len(after):
        return reused
    before = after - 1
    centres = (corners[:, :2] + corners[:, 2:]) / 2
    sizes = np.sqrt(np.prod(corners[:, 2:] - corners[:, :2], axis=1))
    size = np.maximum(sizes[before], sizes[after])
    skipped = frames[after] - frames[before]
    shift = centres[after] - centres[before]
    moved = np.hypot(*shift.T) > _SAME_PLACE * size

    earlier = np.maximum(before - _HEADING_BOXES, np.searchsorted(tracks, tracks[before]))
    travel = (centres[before] - centres[earlier]) * (skipped / np.maximum(frames[before] - frames[earlier], 1))[:, None]
    far = (np.hypot(*shift.T) > _FAR * size) & (np.hypot(*(shift - travel).T) > _FAR * size + np.hypot(*travel.T) / 2)

    # Where boxes are sparse throughout, as keyframes are, the usual spacing is no gap.
    gap = np.where(skipped > 5 * np.median(skipped), skipped / fps, 0)
    other_class = _changes_class(tracks, classes, after, gap > _GAP_IF_OTHER_CLASS)
    restart = _spans_restart(frames[before], frames[after], far)
    reused[after] = moved & (other_class | restart | (far & (gap > _GAP_IF_FAR)) | (gap > _GAP_IF_MOVED))
    return reused


def find_costly_gaps(
    tracks: Int[np.ndarray, " box"], frames: Int[np.ndarray, " box"], reused: Bool[np.ndarray, " box"], fps: float
) -> Bool[np.ndarray, " box"]:
    """The boxes after gaps of over a minute, if such gaps outlast the rest of the tracks by many hours."""
    skipped = np.where((np.diff(tracks, prepend=-1) == 0) & ~reused, np.diff(frames, prepend=0), 0)
    long = skipped > max(_GAP_IF_FAR * fps, 1)
    return long & (skipped[long].sum() - skipped[~long].sum() > _MOST_GAP_HOURS * 3600 * fps)


def name_parts(ids: Sequence[TrackId], taken: Sequence[TrackId]) -> list[TrackId]:
    """An id's first part keeps it. Later parts of 7 are 7_2, 7_3 and so on, passing over ids that are `taken`."""
    used, parts, names = set(taken), Counter[TrackId](), []
    for id_ in ids:
        parts[id_] += 1
        while parts[id_] > 1 and f"{id_}_{parts[id_]}" in used:
            parts[id_] += 1
        names.append(id_ if parts[id_] == 1 else f"{id_}_{parts[id_]}")
    return names


def report_parts(origin: str, cause: str, names: Sequence[TrackId]) -> None:
    if names:
        listed = some_of([str(name) for name in names], 5)
        _log.warning("%s: %s, so %d later parts are tracks of their own: %s", origin, cause, len(names), listed)


def _changes_class(
    tracks: Int[np.ndarray, " box"],
    classes: Int[np.ndarray, " box"],
    after: Int[np.ndarray, " link"],
    is_gap: Bool[np.ndarray, " link"],
) -> Bool[np.ndarray, " link"]:
    """Which gaps have mostly a person on one side and mostly a motor vehicle on the other."""
    sign = np.array([(name == "person") - (name in MOTOR_VEHICLES) for name in CLASSES])
    begins = np.diff(tracks, prepend=-1) != 0
    begins[after[is_gap]] = True
    run = np.cumsum(begins) - 1
    means = np.bincount(run, sign[classes]) / np.bincount(run)
    return means[run[after - 1]] * means[run[after]] < -0.5


def _spans_restart(
    starts: Int[np.ndarray, " link"], ends: Int[np.ndarray, " link"], far: Bool[np.ndarray, " link"]
) -> Bool[np.ndarray, " link"]:
    """Which links between a track's boxes span a moment at which most ids jump, in tracks that are otherwise smooth."""
    if not _FEWEST_IN_RESTART <= far.sum() <= 0.05 * len(far):
        return np.zeros(len(far), bool)
    moments = np.unique(starts[far])

    def spanning(links: Bool[np.ndarray, " link"] | slice) -> Int[np.ndarray, " moment"]:
        begun, ended = (np.searchsorted(np.sort(edge[links]), moments, "right") for edge in (starts, ends))
        return begun - ended

    jumping = spanning(far)
    restarts = moments[(jumping >= _FEWEST_IN_RESTART) & (jumping >= spanning(slice(None)) / 2)]
    return np.searchsorted(restarts, starts) < np.searchsorted(restarts, ends)

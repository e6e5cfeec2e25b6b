"""The one step from any reader's boxes to a `Scene`: it drops unusable rows, and refuses inconsistent files."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from viref_jax.errors import InputError
from viref_jax.tracks import identities
from viref_jax.tracks.boxes import Boxes, from_corner_and_size
from viref_jax.tracks.classes import CLASSES, class_of, parse_label
from viref_jax.tracks.evidence import check_layout
from viref_jax.tracks.metadata import check_fps, check_frame_size, reconcile, tracked_size
from viref_jax.tracks.milliseconds import check_not_milliseconds
from viref_jax.tracks.placement import fit_to_frame, lack_area
from viref_jax.tracks.rows import Rows
from viref_jax.tracks.scene import Scene, Track, TrackId, parse_track_id
from viref_jax.tracks.setting import Setting
from viref_jax.tracks.skipped_frames import check_every_frame_tracked
from viref_jax.tracks.table import Coded
from viref_jax.tracks.timing import count_frames, first_number
from viref_jax.video.frames import probe

MAX_TRACKS_PER_FRAME = 1000
MAX_PAIRS = 20_000_000  # ordered pairs that overlap in time
MAX_TRACK_HOURS = 3000  # of all tracks of a video together, each from its first box to its last

_log = logging.getLogger(__name__)


def clean(boxes: Boxes, setting: Setting) -> Scene:
    info = probe(setting.video) if setting.video else None
    size, fps = reconcile(setting.origin, boxes, setting.size, setting.fps, info)
    tracked = tracked_size(boxes, size, setting.size, info)
    ids, tracks = identities.identify(boxes.ids)
    rows = Rows(boxes)
    with _doubting_columns(boxes):
        if rows.kept.any() and (tracks[rows.kept] < 0).all():
            raise InputError(f"{setting.origin}: no box has a track id, so these are detections; run a tracker on them")
        rows.drop(tracks < 0, "without a track id")
        rows.drop(~np.isfinite(boxes.frames) | ~np.isfinite(boxes.corners).all(axis=1), "with a missing number")
        boxes = check_layout(boxes, tracks, rows.kept, setting.track_size or boxes.size or tracked, setting.origin)
        if info is None or (boxes.frames[rows.kept] > info.frames).any():
            check_not_milliseconds(boxes, tracks, rows.kept, setting, fps)
        frames = count_frames(boxes, tracks, rows, setting, fps, info.frames if info else None)
        _drop_flat_boxes(boxes, rows)
        corners = fit_to_frame(boxes, tracks, rows.kept, tracked, setting)
        corners *= np.tile(np.divide(size, tracked), 2)
        rows.drop(lack_area(corners), "outside the frame")
        order = _sort_without_repeats(boxes, tracks, frames, rows)
        rows.report(boxes.layout and f"{boxes.layout}; frames from {first_number(boxes, setting)}", setting)
    classes = _classes(boxes, order, setting)
    columns = tracks[order], frames[order], np.take(corners, order, axis=0), classes
    found = _assemble(ids, *columns, fps, setting, trust_ids=boxes.is_annotation)
    scene = Scene(setting.name, *size, fps, found, setting.video, info.timestamps if info else None)
    if info and setting.frame_step is None:
        check_every_frame_tracked(scene, boxes.numbering, info.frames, setting.origin)
    return scene


def scene_from_boxes(
    rows: ArrayLike,
    *,
    fps: float | None,
    size: tuple[int, int] | None,
    name: str = "video",
    labels: str | Mapping[TrackId, str] | Sequence[str] | None = None,
    video: str | Path | None = None,
) -> Scene:
    """Cleans rows of (frame from 0, id, left, top, width, height) as if a file held them.

    `labels` is one class name for all tracks, a name by track id, or a name for each row. `fps` and `size` may be None
    where `video` tells them.
    """
    try:
        table = np.asarray(rows)
        table = table.reshape(0, 6) if table.size == 0 else table
        if table.ndim != 2 or table.shape[1] != 6:
            raise ValueError(f"their shape is {table.shape}")
        frames, places = table[:, 0].astype(float), table[:, 2:].astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: boxes must be rows of (frame, id, left, top, width, height); {error}") from error
    ids = Coded.of(map(str, table[:, 1].tolist()))
    classes = None
    if isinstance(labels, Mapping):
        by_id = {parse_track_id(str(track)): str(label) for track, label in labels.items()}
        classes = Coded([by_id.get(parse_track_id(track), "") for track in ids.values], ids.codes)
    elif labels is not None and not isinstance(labels, str):
        classes = Coded.of(map(str, labels))
        if len(classes.codes) != len(table):
            raise InputError(f"{name}: {len(classes.codes)} labels for {len(table)} rows; give one a row, or a dict")
    setting = Setting(
        name,
        origin=name,
        size=None if size is None else check_frame_size(size, "size"),
        fps=None if fps is None else check_fps(fps, "fps"),
        video=None if video is None else Path(video),
        label=parse_label(labels) if isinstance(labels, str) else "unknown",
    )
    boxes = Boxes("", lambda row: f"{name}, row {row}", frames, ids, from_corner_and_size(places), classes)
    return clean(boxes, setting)


@contextmanager
def _doubting_columns(boxes: Boxes) -> Iterator[None]:
    """Where the columns were assumed, any fault may only mean that they hold something else. The message says so."""
    try:
        yield
    except InputError as error:
        if not boxes.columns_assumed:
            raise
        raise InputError(f"{error}. It was read as {boxes.layout}; name other columns with --columns") from error


def _drop_flat_boxes(boxes: Boxes, rows: Rows) -> None:
    flat = lack_area(boxes.corners) & rows.kept
    if flat.sum() > max(10, rows.kept.sum() / 2):
        raise InputError(
            f"{boxes.place(int(np.argmax(flat)))}: this box has no area, like most of the others; "
            "check that the columns hold what the format or the header says"
        )
    rows.drop(flat, "of no size")


def _assemble(
    ids: Sequence[TrackId],
    tracks: Int[np.ndarray, " box"],
    frames: Int[np.ndarray, " box"],
    corners: Float[np.ndarray, "box 4"],
    classes: Int[np.ndarray, " box"],
    fps: float,
    setting: Setting,
    *,
    trust_ids: bool,
) -> tuple[Track, ...]:
    """One track for each object, from boxes in order of id and frame."""
    reused = np.zeros(len(tracks), bool) if trust_ids else identities.find_reuse(tracks, frames, corners, classes, fps)
    costly = identities.find_costly_gaps(tracks, frames, reused, fps)
    starts = np.flatnonzero((np.diff(tracks, prepend=-1) != 0) | reused | costly)
    ends = np.append(starts, len(tracks))[1:]
    _check_limits(setting.origin, frames, frames[starts], frames[ends - 1], fps)
    names = identities.name_parts([ids[track] for track in tracks[starts]], taken=ids)
    for cause, cuts in (("ids come back as other objects", reused), ("tracks have very long gaps", costly)):
        identities.report_parts(setting.origin, cause, [names[part] for part in np.flatnonzero(cuts[starts])])
    found = (
        Track(name, _most_frequent(classes[start:end]) or setting.label, frames[start:end], corners[start:end])
        for name, start, end in zip(names, starts, ends, strict=True)
    )
    return tuple(sorted(found, key=lambda track: identities.id_order(track.id)))


def _sort_without_repeats(
    boxes: Boxes, tracks: Int[np.ndarray, " row"], frames: Int[np.ndarray, " row"], rows: Rows
) -> Int[np.ndarray, " kept"]:
    """The kept rows by track and frame. Of several for one track and frame, the first stays."""
    order = np.flatnonzero(rows.kept)
    keys = tracks[order] * (frames.max(initial=0) + 1) + frames[order]
    ranks = np.argsort(keys, kind="stable")
    order = order[ranks]
    repeats = np.flatnonzero(np.diff(keys[ranks]) == 0) + 1
    clashes = repeats[(boxes.corners[order[repeats]] != boxes.corners[order[repeats - 1]]).any(axis=1)]
    if len(clashes) > max(10, 0.05 * len(order)):
        raise InputError(
            f"{boxes.place(int(order[clashes[0]]))}: this track already has another box in this frame, as in "
            f"{len(clashes) - 1:,} more rows; give each object its own id and each video its own file"
        )
    repeated = np.zeros(len(tracks), bool)
    repeated[order[repeats]] = True
    rows.drop(repeated, "repeating a track's frame")
    return np.delete(order, repeats)


def _check_limits(
    origin: str,
    frames: Int[np.ndarray, " row"],
    firsts: Int[np.ndarray, " track"],
    lasts: Int[np.ndarray, " track"],
    fps: float,
) -> None:
    if (crowd := np.unique(frames, return_counts=True)[1].max(initial=0)) > MAX_TRACKS_PER_FRAME:
        raise InputError(
            f"{origin}: {crowd:,} tracks in one frame is past the limit of {MAX_TRACKS_PER_FRAME:,}; "
            "leave out the boxes of low confidence"
        )
    if (track_seconds := (lasts - firsts).sum() / fps) > MAX_TRACK_HOURS * 3600:
        raise InputError(
            f"{origin}: its tracks last {track_seconds / 3600:,.0f} hours in all, past the limit of "
            f"{MAX_TRACK_HOURS:,}; check the frame rate, or split the video"
        )
    apart = np.searchsorted(np.sort(lasts), firsts).sum()  # pairs of tracks that do not overlap in time
    if (pairs := len(firsts) * (len(firsts) - 1) - 2 * apart) > MAX_PAIRS:
        raise InputError(
            f"{origin}: {pairs:,} pairs of tracks overlap in time, past the limit of {MAX_PAIRS:,}; "
            "split the video, or leave out the tracks of low confidence"
        )


def _classes(boxes: Boxes, order: Int[np.ndarray, " kept"], setting: Setting) -> Int[np.ndarray, " kept"]:
    """Each box's position in CLASSES."""
    if boxes.classes is None:
        return np.zeros(len(order), np.int64)
    names = boxes.class_names or setting.class_names or boxes.likely_class_names
    codes = boxes.classes.codes[order]
    meanings = np.zeros(len(boxes.classes.values), np.int64)
    numbers = []
    for code in np.flatnonzero(np.bincount(codes)).tolist():
        value = parse_track_id(boxes.classes.values[code])
        if isinstance(value, str):
            meanings[code] = CLASSES.index(class_of(value))
        elif names and value in names:
            meanings[code] = CLASSES.index(class_of(names[value]))
        elif value >= 0 and names and names is setting.class_names:
            row = int(order[np.argmax(codes == code)])
            raise InputError(f"{boxes.place(row)}: class {value} is not among the {len(names)} that --classes names")
        elif value >= 0 and not names:
            numbers.append(value)
    if numbers and (setting.label == "unknown" or len(set(numbers)) > 1):
        _log.warning("%s: its classes are bare numbers; give --classes coco or a file of names", setting.origin)
    return meanings[codes]


def _most_frequent(classes: Int[np.ndarray, " box"]) -> str | None:
    """The most frequent class other than "unknown", since a detector's class varies between frames."""
    votes = np.bincount(classes, minlength=len(CLASSES))[1:]
    return CLASSES[1 + votes.argmax()] if votes.any() else None

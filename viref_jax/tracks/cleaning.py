"""The one step from any reader's boxes to a `Scene`: it drops what is harmless and refuses what is misleading."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.typing import ArrayLike

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, Size, from_corner_and_size
from viref_jax.tracks.classes import class_of, parse_label
from viref_jax.tracks.metadata import check_fps, check_frame_size, reconcile, tracked_size
from viref_jax.tracks.scene import CLASSES, Scene, Track, TrackId, parse_track_id
from viref_jax.tracks.table import MISSING, Coded
from viref_jax.video.frames import probe

MAX_TRACKS_PER_FRAME = 1000
MAX_PAIRS = 20_000_000  # ordered; a search holds them all in memory
MAX_DAYS = 7
MAX_TRACK_HOURS = 3000  # of all tracks of a video together, each from its first box to its last

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setting:
    """All that is known of a video apart from its boxes."""

    name: str
    origin: str  # the file or folder that messages name
    size: Size | None = None
    fps: float | None = None
    video: Path | None = None
    track_size: Size | None = None
    first_frame: int | None = None
    label: str = "unknown"
    class_names: Mapping[int, str] | None = None
    may_huddle: bool = False  # a known data set, whose boxes may keep to one corner without raising doubt


def clean(boxes: Boxes, setting: Setting) -> Scene:
    info = probe(setting.video) if setting.video else None
    size, fps = reconcile(setting.origin, boxes, setting.size, setting.fps, info)
    ids, tracks = _identify(boxes.ids)
    rows = _Rows(len(tracks), setting.origin)
    if boxes.ignored is not None:
        rows.kept &= ~boxes.ignored
    if rows.kept.any() and (tracks[rows.kept] < 0).all():
        raise InputError(f"{setting.origin}: no box has a track id, so these are detections; run a tracker on them")
    rows.drop(tracks < 0, "without a track id")
    rows.drop(np.count_nonzero(~np.isfinite([boxes.frames, *boxes.corners.T]), axis=0) > 0, "with a missing number")
    frames = _count_frames(boxes, rows, setting.first_frame, fps, info.frames if info else None)

    flat = _lack_area(boxes.corners)
    if (flat & rows.kept).sum() > max(10, rows.kept.sum() / 2):
        raise InputError(
            f"{boxes.place(int(np.argmax(flat & rows.kept)))}: this box has no area, like most of the others; "
            "check that the columns hold what the format or the header says"
        )
    rows.drop(flat, "of no size")
    tracked = tracked_size(boxes, size, setting.size, info)
    corners = _fit_to_frame(boxes, tracks, rows.kept, tracked, setting)
    corners *= np.tile(np.divide(size, tracked), 2)
    rows.drop(_lack_area(corners), "outside the frame")

    order = _sort_without_repeats(boxes, tracks, frames, rows)
    tracks, frames, corners = tracks[order], frames[order], np.take(corners, order, axis=0)
    starts = np.flatnonzero(np.diff(tracks, prepend=-1))
    ends = np.append(starts, len(tracks))[1:]
    _check_limits(setting.origin, frames, frames[starts], frames[ends - 1], fps)
    labels = _vote_on_labels(boxes, order, tracks, len(ids), setting)
    rows.report()
    found = tuple(
        Track(ids[tracks[start]], labels[tracks[start]], frames[start:end], corners[start:end])
        for start, end in zip(starts, ends, strict=True)
    )
    return Scene(setting.name, *size, fps, found, setting.video, info.timestamps if info else None)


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
    return clean(Boxes(lambda row: f"{name}, row {row}", frames, ids, from_corner_and_size(places), classes), setting)


class _Rows:
    """Which rows are still in, and why the others are not."""

    def __init__(self, count: int, origin: str) -> None:
        self.kept = np.ones(count, bool)
        self.origin = origin
        self._reasons: list[str] = []

    def drop(self, rows: Bool[np.ndarray, " row"], reason: str) -> None:
        if count := np.count_nonzero(rows & self.kept):
            self._reasons.append(f"{count:,} {reason}")
            self.kept &= ~rows

    def report(self) -> None:
        if self._reasons and not self.kept.any():
            raise InputError(f"{self.origin}: none of its boxes can be used: {', '.join(self._reasons)}")
        if self._reasons:
            _log.warning("%s: left out boxes: %s", self.origin, ", ".join(self._reasons))
        elif not self.kept.any():
            _log.warning("%s: it holds no tracks", self.origin)


def _lack_area(corners: Float[np.ndarray, "row 4"]) -> Bool[np.ndarray, " row"]:
    left, top, right, bottom = corners.T
    return (right <= left) | (bottom <= top)


def _identify(cells: Coded) -> tuple[list[TrackId], Int[np.ndarray, " row"]]:
    """The ids in order, and each row's position among them: -1 where the tracker gave the box no identity."""
    parsed = [parse_track_id(cell) for cell in cells.values]
    real = {id_ for id_ in parsed if (id_ >= 0 if isinstance(id_, int) else id_.casefold() not in MISSING)}
    ids = sorted(real, key=lambda id_: (isinstance(id_, str), id_))
    position = {id_: number for number, id_ in enumerate(ids)}
    return ids, np.array([position.get(id_, -1) for id_ in parsed], np.int64)[cells.codes]


def _count_frames(
    boxes: Boxes, rows: _Rows, first: int | None, fps: float, length: int | None
) -> Int[np.ndarray, " row"]:
    """Frame numbers from 0."""
    if first is None:
        first = 0 if (boxes.frames == 0).any() else boxes.first_frame
    frames = np.where(rows.kept, boxes.frames - first, 0)
    for wrong, fault in (
        (frames != np.floor(frames), "is no whole number; the column must count frames, not seconds"),
        (frames < 0, f"comes before the first, {first}; mend the row or set --first-frame"),
        (
            frames > MAX_DAYS * 86400 * fps,
            f"is past the limit of {MAX_DAYS} days; split the tracks or set --first-frame",
        ),
    ):
        if wrong.any():
            row = int(np.argmax(wrong))
            raise InputError(f"{boxes.place(row)}: frame {boxes.frames[row]:.12g} {fault}")
    if length is not None:
        late = frames >= length
        if len(np.unique(frames[late])) > max(2, fps / 2):
            raise InputError(
                f"{rows.origin}: the tracks run to frame {frames.max() + first:.0f}, but the video has {length}; "
                "it is cut off or another video, so give the one that the tracker saw"
            )
        rows.drop(late, "past the video's end")
    return frames.astype(np.int64)


def _fit_to_frame(
    boxes: Boxes, tracks: Int[np.ndarray, " row"], kept: Bool[np.ndarray, " row"], size: Size, setting: Setting
) -> Float[np.ndarray, "row 4"]:
    """Corners in the frame's pixels, clipped to it."""
    corners = np.clip(boxes.corners, -1e9, 1e9)
    drawn_on = setting.track_size or boxes.size
    if boxes.size and not setting.track_size and abs(size.aspect / boxes.size.aspect - 1) > 0.03:
        raise InputError(
            f"{setting.origin}: its boxes were drawn on frames of {boxes.size}, but the video is {size}, another "
            f"shape; if it is the same video, stretched, give --track-size {boxes.size}"
        )
    used = np.compress(kept, corners, axis=0)
    if len(used) and used.max() <= 2:
        drawn_on = Size(1, 1)  # fractions of the frame
    elif drawn_on is None and len(used):
        _check_resolution(used, tracks[kept], size, setting)
    if drawn_on not in (None, size):
        corners *= np.tile(np.divide(size, drawn_on), 2)
    return np.clip(corners, 0, np.tile(size, 2)).astype(np.float32)


def _check_resolution(
    corners: Float[np.ndarray, "row 4"], tracks: Int[np.ndarray, " row"], size: Size, setting: Setting
) -> None:
    reach = Size(int(corners[:, 2].max()), int(corners[:, 3].max()))
    fix = f"if they were made at another resolution, give it as --track-size WxH; if not, give --track-size {size}"
    beyond = (corners[:, 0] + corners[:, 2] > 2 * size.width) | (corners[:, 1] + corners[:, 3] > 2 * size.height)
    if beyond.sum() > max(10, 0.15 * len(beyond)) and len(np.unique(tracks[beyond])) > 1:
        raise InputError(
            f"{setting.origin}: {beyond.mean():.0%} of the boxes lie outside the {size} frame, reaching {reach}; {fix}"
        )
    if setting.video and not setting.may_huddle and max(np.divide(reach, size)) < 0.7:
        message = f"{setting.origin}: all boxes lie in the top left {reach} of the {size} video; {fix}"
        # A few objects may well keep to one corner; many hardly do.
        if len(np.unique(tracks)) >= 8:
            raise InputError(message)
        _log.warning("%s", message)


def _sort_without_repeats(
    boxes: Boxes, tracks: Int[np.ndarray, " row"], frames: Int[np.ndarray, " row"], rows: _Rows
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
    apart = np.searchsorted(np.sort(lasts), firsts).sum()  # couples of which one ends before the other begins
    if (pairs := len(firsts) * (len(firsts) - 1) - 2 * apart) > MAX_PAIRS:
        raise InputError(
            f"{origin}: {pairs:,} pairs of tracks overlap in time, past the limit of {MAX_PAIRS:,}; "
            "check that no id is used again for another object, or split the video"
        )


def _vote_on_labels(
    boxes: Boxes, order: Int[np.ndarray, " kept"], tracks: Int[np.ndarray, " kept"], count: int, setting: Setting
) -> list[str]:
    """Each track's most frequent class, since a detector may change its mind from frame to frame."""
    if boxes.classes is None:
        return [setting.label] * count
    names = boxes.class_names or setting.class_names
    codes = boxes.classes.codes[order]
    meanings = np.zeros(len(boxes.classes.values), np.int64)
    numbers = []
    for code in np.flatnonzero(np.bincount(codes)).tolist():
        value = parse_track_id(boxes.classes.values[code])
        if isinstance(value, str):
            meanings[code] = CLASSES.index(class_of(value))
        elif names and value in names:
            meanings[code] = CLASSES.index(class_of(names[value]))
        elif value >= 0 and names and not boxes.class_names:
            row = int(order[np.argmax(codes == code)])
            raise InputError(f"{boxes.place(row)}: class {value} is not among the {len(names)} that --classes names")
        elif value >= 0 and not names:
            numbers.append(value)
    if numbers and (setting.label == "unknown" or len(set(numbers)) > 1):
        _log.warning("%s: its classes are bare numbers; give --classes coco or a file of names", setting.origin)
    votes = np.bincount(tracks * len(CLASSES) + meanings[codes], minlength=count * len(CLASSES))
    votes = votes.reshape(count, len(CLASSES))
    votes[:, CLASSES.index("unknown")] = 0
    return [CLASSES[vote.argmax()] if vote.any() else setting.label for vote in votes]

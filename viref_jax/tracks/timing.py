"""From the frame numbers in a track file to the video's frames, counted from 0."""

import numpy as np
from jaxtyping import Int

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Boxes, Numbering
from viref_jax.tracks.rows import Rows
from viref_jax.tracks.setting import Setting

MAX_DAYS = 7


def first_number(boxes: Boxes, setting: Setting) -> int:
    """The file's number for the video's first frame."""
    if setting.first_frame is not None:
        return setting.first_frame
    return 0 if (boxes.frames == 0).any() else boxes.first_frame


def count_frames(
    boxes: Boxes, tracks: Int[np.ndarray, " row"], rows: Rows, setting: Setting, fps: float, length: int | None
) -> Int[np.ndarray, " row"]:
    """Each row's frame. `length` is the number of frames in the video, if there is one."""
    first, step = first_number(boxes, setting), setting.frame_step or 1
    numbers = np.where(rows.kept, boxes.frames - first, 0)
    for wrong, fault in (
        (numbers != np.floor(numbers), "is no whole number; the column must count frames, not seconds"),
        (numbers < 0, f"comes before the first, {first}; mend the row or set --first-frame"),
        (
            numbers > MAX_DAYS * 86400 * fps / step,
            f"is past the limit of {MAX_DAYS} days; split the tracks or set --first-frame",
        ),
    ):
        if wrong.any():
            row = int(np.argmax(wrong))
            raise InputError(f"{boxes.place(row)}: frame {boxes.frames[row]:.12g} {fault}")
    frames = numbers.astype(np.int64) * step + (step - 1) * (boxes.numbering is Numbering.STRIDES)
    if boxes.numbering is Numbering.TIME and boxes.fps:
        frames = _change_rate(frames, tracks, rows, fps / boxes.fps)
    if length is None or not rows.kept.any():
        return frames
    late = frames >= length
    if len(np.unique(frames[late])) > max(2, fps / 2 / step):
        cause = f"--frame-step {step} is too large, or " * (step > 1)
        raise InputError(
            f"{setting.origin}: the tracks run to frame {frames.max() + first}, but the video has {length}; "
            f"{cause}it is cut off or another video, so give the one that the tracker saw"
        )
    rows.drop(late, "past the video's end")
    return frames


def _change_rate(
    ticks: Int[np.ndarray, " row"], tracks: Int[np.ndarray, " row"], rows: Rows, ratio: float
) -> Int[np.ndarray, " row"]:
    """The nearest frames of a video that has `ratio` frames a tick. Ticks that share a frame become one box."""
    if abs(ratio - 1) * ticks.max(initial=0) < 1:
        return ticks
    frames = np.round(ticks * ratio).astype(np.int64)
    rows.kept[1:] &= (np.diff(frames) != 0) | (np.diff(tracks) != 0)
    return frames

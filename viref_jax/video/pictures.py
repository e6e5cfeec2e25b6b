"""A decoded frame as a player shows it: upright, with square pixels, in standard range, and without combing."""

from typing import NamedTuple, Self

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter
from jaxtyping import UInt8

from viref_jax.video.colour import to_standard_range

_MAX_PIXEL_ASPECT = 8  # beyond it the tag is damaged, and would ask for a huge picture


class Shape(NamedTuple):
    stored_size: tuple[int, int]
    display_width: int  # of the stored picture, once its pixels are square
    transposed: bool  # this and the two steps, 1 or -1, turn a stored picture upright
    row_step: int
    column_step: int

    @classmethod
    def of(cls, frame: av.VideoFrame, stream: av.VideoStream) -> Self:
        aspect = stream.sample_aspect_ratio or 1
        width = round(frame.width * aspect) if 1 / _MAX_PIXEL_ASPECT <= aspect <= _MAX_PIXEL_ASPECT else frame.width
        return cls((frame.width, frame.height), max(width, 1), *_orientation(frame))

    @property
    def upright_size(self) -> tuple[int, int]:
        return self._upright(self.display_width, self.stored_size[1])

    @property
    def upright_stored_size(self) -> tuple[int, int]:
        return self._upright(*self.stored_size)

    def scaled_to(self, upright_size: tuple[int, int]) -> Self:
        width, height = self._upright(*upright_size)
        return self._replace(stored_size=(width, height), display_width=width)

    def _upright(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.transposed else (width, height)


def displayed(frame: av.VideoFrame, shape: Shape, reformatter: VideoReformatter) -> UInt8[np.ndarray, "height width 3"]:
    # Tone mapping would magnify the errors of the fast conversion, which is exact enough for 8 bits.
    precise = frame.format.components[0].bits > 8
    flags = Interpolation.BILINEAR | (Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT if precise else 0)
    # The reformatter follows the frame's own matrix (BT.601, 709 or 2020) and range.
    rgb = reformatter.reformat(frame, shape.display_width, shape.stored_size[1], format="rgb24", interpolation=flags)
    picture = np.asarray(rgb.to_ndarray(), np.uint8)
    if frame.interlaced_frame:
        picture = _top_field(picture)
    picture = to_standard_range(picture, frame.color_trc, frame.color_primaries)
    picture = picture.swapaxes(0, 1) if shape.transposed else picture
    return np.ascontiguousarray(picture[:: shape.row_step, :: shape.column_step])


def _top_field(picture: UInt8[np.ndarray, "height width 3"]) -> UInt8[np.ndarray, "height width 3"]:
    """Interpolates the odd rows. It reads no other frame, so the result does not depend on where decoding began."""
    field = picture[::2]
    whole = np.repeat(field, 2, axis=0)
    whole[1:-1:2] = (field[:-1].astype(np.uint16) + field[1:]) >> 1
    return whole[: len(picture)]


def _orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """The display matrix sends (x, y) to (a x + c y, b x + d y); cameras write quarter turns and mirrorings."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)
    down, across = (b, c) if transposed else (d, a)
    return transposed, -1 if down < 0 else 1, -1 if across < 0 else 1

"""The networks' inputs: letterboxed crops and frames, masks, and frames with all but some boxes blackened."""

from collections.abc import Iterable

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image

IMAGE_SIZE = 224
CLIP_SIZE = 112

Picture = UInt8[np.ndarray, "height width 3"]
Square = UInt8[np.ndarray, "size size 3"]
Box = Float[np.ndarray, " 4"]  # left, top, right, bottom, within the frame and with an area


def black(size: int) -> Square:
    return np.zeros((size, size, 3), np.uint8)


def letterbox(picture: Picture, size: int, fill: int = 0, resample: int = Image.Resampling.BILINEAR) -> Square:
    """Scaled to fit a square, and centred on the grey level `fill`."""
    left, top, width, height = _fit(picture.shape[1], picture.shape[0], size)
    square = np.full((size, size, 3), fill, np.uint8)
    scaled = Image.fromarray(picture).resize((width, height), resample)
    square[top : top + height, left : left + width] = np.asarray(scaled)
    return square


def crop(frame: Picture, box: Box) -> Square:
    return letterbox(frame[_region(box)], IMAGE_SIZE)


def mask(box: Box, width: int, height: int) -> Square:
    """The box in white, in a frame stretched to a square."""
    square = black(IMAGE_SIZE)
    square[_region(box * IMAGE_SIZE / np.array([width, height] * 2))] = 255
    return square


def blacken(square: Square, boxes: Iterable[Box], width: int, height: int) -> Square:
    """Keeps only these boxes of a letterboxed frame, which was `width` by `height`."""
    left, top, new_width, new_height = _fit(width, height, len(square))
    kept = np.zeros_like(square)
    for box in boxes:
        region = _region(box * [new_width, new_height, new_width, new_height] / ([width, height] * 2) + [left, top] * 2)
        kept[region] = square[region]
    return kept


def _fit(width: int, height: int, size: int) -> tuple[int, int, int, int]:
    """Left, top, width and height within the square."""
    new_width, new_height = (max(round(side * size / max(width, height)), 1) for side in (width, height))
    return (size - new_width) // 2, (size - new_height) // 2, new_width, new_height


def _region(box: Box) -> tuple[slice, slice]:
    """The rows and columns that a box touches, so that even a tiny box has a pixel."""
    left, top = np.floor(box[:2]).astype(int)
    right, bottom = np.ceil(box[2:]).astype(int)
    return slice(top, bottom), slice(left, right)

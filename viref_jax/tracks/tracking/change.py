"""Where a picture differs from an earlier one, and whether it belongs to another shot. Works on thumbnails."""

from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, UInt8
from PIL import Image
from scipy import ndimage

_THUMBNAIL_PIXELS = 480 * 270
_THRESHOLD = 12  # grey levels, beyond the range of a pixel's neighbours
_SHAKE = 0.02  # of the longer side: the rim that comes and goes as a camera shakes, and is not compared
_FEWEST_PIXELS = 4  # of the nine around a pixel; fewer are noise


def thumbnail(picture: Image.Image) -> UInt8[np.ndarray, "rows columns 3"]:
    return np.asarray(picture.reduce(max(round((picture.width * picture.height / _THUMBNAIL_PIXELS) ** 0.5), 1)))


class Reference:
    """A thumbnail that later ones are compared with."""

    def __init__(self, pixels: UInt8[np.ndarray, "rows columns 3"]) -> None:
        self.pixels = pixels

    def changes_after(
        self, motion: Float[np.ndarray, "3 3"], pixels: UInt8[np.ndarray, "rows columns 3"]
    ) -> Bool[np.ndarray, "rows columns"]:
        """`motion` is the camera's: a homography from the places in `pixels` to those in this thumbnail."""
        if np.allclose(motion, np.eye(3)):
            return self.changes(pixels)
        coefficients = (motion / motion[2, 2]).ravel()[:8].tolist()
        moved = Image.fromarray(self.pixels).transform(
            pixels.shape[1::-1], Image.Transform.PERSPECTIVE, coefficients, Image.Resampling.BILINEAR
        )
        margin = max(round(_SHAKE * max(pixels.shape)), 1)
        inner = np.zeros(pixels.shape[:2], bool)
        inner[margin:-margin, margin:-margin] = True
        return Reference(np.asarray(moved)).changes(pixels) & inner

    def changes(self, pixels: UInt8[np.ndarray, "rows columns 3"]) -> Bool[np.ndarray, "rows columns"]:
        """Ignores a change of exposure, and a shift by one pixel, as from a trembling camera or leaf."""
        gain = np.median((self.pixels[::8, ::8] + np.float32(8)) / (pixels[::8, ::8] + np.float32(8)), axis=(0, 1))
        levels = np.round((np.arange(256)[None] + 8) * gain.clip(0.5, 2)[:, None] - 8).clip(0, 255).astype(np.uint8)
        exposed = np.asarray(Image.fromarray(pixels).point(levels.ravel().tolist()))
        low, high = self._range
        outside = (exposed < low) | (exposed > high)
        outside = outside[..., 0] | outside[..., 1] | outside[..., 2]
        if np.count_nonzero(outside) < _FEWEST_PIXELS:
            return np.zeros_like(outside)
        return _over_neighbours(np.add, outside.astype(np.uint8)) >= _FEWEST_PIXELS

    @cached_property
    def _range(self) -> tuple[UInt8[np.ndarray, "rows columns 3"], UInt8[np.ndarray, "rows columns 3"]]:
        low, high = (_over_neighbours(extreme, self.pixels) for extreme in (np.minimum, np.maximum))
        return np.maximum(low, _THRESHOLD) - _THRESHOLD, np.minimum(high, 255 - _THRESHOLD) + _THRESHOLD


def _over_neighbours(combine: np.ufunc, values: UInt8[np.ndarray, "*shape"]) -> UInt8[np.ndarray, "*shape"]:
    """Combines each 3x3 neighbourhood, several times faster than SciPy's filters."""
    for _ in range(2):
        padded = np.concatenate([values[:1], values, values[-1:]])
        values = combine(combine(padded[:-2], padded[1:-1]), padded[2:]).swapaxes(0, 1)
    return values


def is_cut(before: UInt8[np.ndarray, "rows columns 3"], after: UInt8[np.ndarray, "rows columns 3"]) -> bool:
    """Whether two pictures, a moment apart, share little detail in any part, however far the camera has turned."""
    a, b = (_detail(pixels) for pixels in (before, after))
    spectrum = np.fft.rfft2(a).conj() * np.fft.rfft2(b)
    shift = np.unravel_index(np.fft.irfft2(spectrum / (abs(spectrum) + 1e-6) ** 0.5, a.shape).argmax(), a.shape)
    return max(_agreement(a, b), _agreement(np.roll(a, shift, axis=(0, 1)), b)) < 0.25


def _detail(pixels: UInt8[np.ndarray, "rows columns 3"]) -> Float[np.ndarray, "fewer_rows fewer_columns"]:
    grey = np.asarray(Image.fromarray(pixels).convert("L").reduce(4), np.float32)
    return ndimage.gaussian_filter(grey, 1) - ndimage.gaussian_filter(grey, 4)


def _agreement(a: Float[np.ndarray, "rows columns"], b: Float[np.ndarray, "rows columns"]) -> float:
    """The share of the picture in which the two correlate. Where both are blank, they agree."""
    ab, aa, bb = (ndimage.uniform_filter(product, 15) + 1 for product in (a * b, a * a, b * b))
    return float(np.mean(ab > 0.7 * np.sqrt(aa * bb)))


def changed_share(
    mask: Bool[np.ndarray, "rows columns"], boxes: Float[np.ndarray, "box 4"]
) -> Float[np.ndarray, " box"]:
    """Of each box, given in the mask's pixels."""
    return np.array([window.mean() if window.size else 1.0 for window in (mask[_window(box)] for box in boxes)])


def painted(shape: tuple[int, ...], boxes: Float[np.ndarray, "box 4"]) -> Bool[np.ndarray, "rows columns"]:
    mask = np.zeros(shape, bool)
    for box in boxes:
        mask[_window(box)] = True
    return mask


def blobs(mask: Bool[np.ndarray, "rows columns"]) -> Float[np.ndarray, "blob 4"]:
    """The boxes of the connected parts."""
    parts = ndimage.find_objects(ndimage.label(grown(mask, 2))[0])
    return np.array([(x.start, y.start, x.stop, y.stop) for y, x in parts], np.float32).reshape(-1, 4)


def grown(mask: Bool[np.ndarray, "rows columns"], pixels: int) -> Bool[np.ndarray, "rows columns"]:
    return ndimage.maximum_filter(mask, 2 * pixels + 1)


def _window(box: Float[np.ndarray, " 4"]) -> tuple[slice, slice]:
    left, top, right, bottom = np.maximum(box, 0).astype(int)
    return slice(top, bottom + 1), slice(left, right + 1)

"""Aligns two small grey pictures by a homography, from a grid of patches so that moving objects can be outvoted."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Complex, Float, UInt8
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

Homography = Float[np.ndarray, "3 3"]
Points = Complex[np.ndarray, "*point"]  # x + iy, in pixels from the picture's centre

PATCH = 16  # pixels
_MIN_CONTRAST = 0.8  # standard deviation in grey levels
_MIN_CORRELATION = 0.8
_STILL_PIXELS, _ALIGNED_PIXELS = 0.15, 0.5
_REACH = 8  # of the search around each patch, in pixels of the halved picture
_TRIALS = 96
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Of each step, above all in stretch, shear and perspective, which a few patches cannot show. A patch weighs about 0.1.
_DAMPING = np.diag([0, 0, 0, 0, 0.3, 0.3, 0.3, 0.3]) + 1e-2 * np.eye(8)


class Alignment(NamedTuple):
    transform: Homography  # from the template to the picture
    share: float  # of the template's textured patches in view, those that it aligns
    cells: int  # of a 4x4 grid over the template, those in which it aligns two patches or more
    width: float  # of the part of the template that is in view, the share that those patches span
    rows: int = 0  # of that grid, those that hold such a patch; only `unmoved` counts them


class Flow(NamedTuple):
    """The patches that were found again."""

    start: Points
    end: Points


def transformed(transform: Homography, points: Points) -> Points:
    x, y, w = (row[0] * points.real + row[1] * points.imag + row[2] for row in transform)
    return np.asarray((x + 1j * y) / np.maximum(w, 1e-6))


def similarity(factor: complex = 1, shift: complex = 0) -> Homography:
    """z -> factor * z + shift."""
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag], [0, 0, 1.0]])


class Picture:
    """A frame, and what aligning another frame with it needs. Each part is computed when first used."""

    def __init__(self, frame: UInt8[np.ndarray, "height width *rgb"]) -> None:
        grey = frame @ _LUMA if frame.ndim == 3 else frame
        smooth = ndimage.gaussian_filter(grey, 0.8, output=np.float32, radius=2)
        self.pixels = smooth - ndimage.uniform_filter(smooth, 13)  # an even slope, as in the sky, shows no motion
        self._grain = _tiles(grey - smooth)[::3]
        height, width = grey.shape
        self.half_size = complex(width - 1, height - 1) / 2
        self.corners = self.half_size.real * np.array([-1, 1, 1, -1]) + 1j * self.half_size.imag * np.array(
            [-1, -1, 1, 1]
        )

    def contains(self, points: Points) -> Bool[np.ndarray, "*point"]:
        return (abs(points.real) <= self.half_size.real) & (abs(points.imag) <= self.half_size.imag)

    def sample(self, points: Points) -> Float[np.ndarray, "*point"]:
        at = points + self.half_size
        return ndimage.map_coordinates(self.pixels, [at.imag, at.real], order=1, mode="nearest")

    @cached_property
    def least_contrast(self) -> float:
        """Of a patch that shows more than sensor noise, which the smoothest parts of the picture measure."""
        return max(_MIN_CONTRAST, float(np.quantile(self._grain.std(axis=1), 0.2)))

    @cached_property
    def grid(self) -> Points:
        rows, columns = np.indices(self.pixels.shape, np.float32)
        return (columns + 1j * rows - self.half_size).astype(np.complex64)

    @cached_property
    def patches(self) -> "_Patches":
        return _Patches(self)


class _Patches:
    """The textured patches of a picture, scaled to zero mean and unit length so that exposure does not matter."""

    def __init__(self, picture: Picture) -> None:
        values, lengths = _normalised(_tiles(picture.pixels))
        self.textured = lengths[:, 0] > picture.least_contrast * PATCH
        self.values, self.points = values[self.textured], _tiles(picture.grid)[self.textured]
        self.centres = self.points.mean(axis=1)
        at, size = self.centres + picture.half_size, 2 * picture.half_size
        self.cell = (4 * at.imag // size.imag * 4 + 4 * at.real // size.real).astype(np.int64)
        slopes = np.stack([_tiles(slope)[self.textured] for slope in np.gradient(picture.pixels)[::-1]], axis=1)
        slopes = (slopes - slopes.mean(axis=2, keepdims=True)) / lengths[self.textured, None]
        self.slopes = slopes - (slopes @ self.values[..., None]) * self.values[:, None]  # patch, xy, pixel
        tensors = self.slopes @ self.slopes.swapaxes(1, 2)
        self.strength = np.trace(tensors, axis1=1, axis2=2) + 1e-3
        self.tensors = tensors / self.strength[:, None, None]  # an edge counts only across its direction
        self.inverses = np.linalg.inv(self.tensors + 0.02 * np.eye(2, dtype=np.float32))

    def compare(self, seen: Float[np.ndarray, "patch pixel"]) -> tuple[np.ndarray, ...]:
        """One Lucas-Kanade step for each patch: `tensors` times its shift, the shift's length, and the correlation."""
        seen = _normalised(seen)[0]
        pull = -(self.slopes @ seen[..., None])[..., 0] / self.strength[:, None]
        distance = np.sqrt(np.einsum("pi,pij,pj->p", pull, self.inverses, pull))
        return pull, distance, np.einsum("pk,pk->p", seen, self.values)

    def cells(self, chosen: Bool[np.ndarray, " patch"] | slice = slice(None)) -> int:
        return int((np.bincount(self.cell[chosen]) >= 2).sum())

    def width(self, chosen: Bool[np.ndarray, " patch"], visible: float) -> float:
        return float(np.ptp(self.centres.real[chosen]) / max(visible - PATCH, PATCH)) if chosen.any() else 0.0

    def share(self, chosen: Bool[np.ndarray, " patch"], among: Bool[np.ndarray, " patch"] | bool = True) -> float:
        """The lesser of the shares across and down, since an edge looks still while it slides along itself."""
        weights = np.einsum("pii->ip", self.tensors) * among
        return float(((weights * chosen).sum(axis=1) / (weights.sum(axis=1) + 1e-6)).min())


def unmoved(template: Picture, picture: Picture) -> Alignment:
    """How much of the template is exactly where it was."""
    patches = template.patches
    _, distance, correlation = patches.compare(_tiles(picture.pixels)[patches.textured])
    still = (distance < _STILL_PIXELS) & (correlation > _MIN_CORRELATION)
    width, rows = patches.width(still, 2 * template.half_size.real), len(np.unique(patches.cell[still] // 4))
    return Alignment(np.eye(3), patches.share(still), patches.cells(still), width, rows)


def refine(template: Picture, picture: Picture, transform: Homography, steps: int = 4) -> Alignment:
    """Gauss-Newton steps from a transform that is right to about a pixel, with outlying patches weighted down."""
    patches, unit = template.patches, abs(template.half_size)
    x, y = patches.centres.real / unit, patches.centres.imag / unit
    one, zero = np.ones_like(x), np.zeros_like(x)
    jacobians = np.array([[one, zero, x, -y, x, y, -x * x, -x * y], [zero, one, y, x, -y, x, -x * y, -y * y]])
    jacobians = jacobians.transpose(2, 0, 1)  # patch, xy, parameter
    for step in range(steps):
        points = transformed(transform.astype(np.float32), patches.points)
        in_view = np.asarray(picture.contains(points[:, [0, PATCH - 1, -PATCH, -1]]).all(axis=1))
        pull, distance, correlation = patches.compare(picture.sample(points))
        trust = in_view * np.clip((correlation - 0.6) / 0.35, 0, 1) ** 2
        normal = jacobians.swapaxes(1, 2) @ patches.tensors @ jacobians
        gradient = np.einsum("pik,pi->pk", jacobians, pull)
        weights, change = trust, np.zeros(8)
        for tolerance in (0.6, 0.3, 0.15):
            change = np.linalg.solve(np.tensordot(weights, normal, 1) + _DAMPING, weights @ gradient)
            left = pull - (patches.tensors @ (jacobians @ change)[..., None])[..., 0]
            distance = np.sqrt(np.einsum("pi,pij,pj->p", left, patches.inverses, left))
            weights = trust / (1 + (distance / tolerance) ** 2) ** 2
        across, down, zoom, turn, stretch, shear, yaw, pitch = change / unit
        update = [[zoom + stretch, shear - turn, across * unit], [shear + turn, zoom - stretch, down * unit]]
        transform = transform @ (np.eye(3) + np.array([*update, [yaw / unit, pitch / unit, 0]]))
        if abs(change).max() < (0.1 if step else 0.05):
            break
    aligned = in_view & (distance < _ALIGNED_PIXELS) & (correlation > _MIN_CORRELATION)
    width = patches.width(aligned, 2 * template.half_size.real - abs(transform[0, 2]))
    return Alignment(transform / transform[2, 2], patches.share(aligned, in_view), patches.cells(aligned), width)


def overall_shifts(template: Picture, picture: Picture) -> list[Homography]:
    """The two highest peaks of phase correlation, as one may be an object's. They reach half the picture."""
    before, after = template.pixels[::2, ::2], picture.pixels[::2, ::2]
    window = np.outer(*(np.hanning(length) ** 0.5 for length in before.shape)).astype(np.float32)
    cross = fft.rfft2(after * window) * fft.rfft2(before * window).conj()
    surface = ndimage.gaussian_filter(fft.irfft2(cross / (abs(cross) + 1e-3), before.shape), 1.5, mode="wrap")
    peaks = np.argwhere(surface == ndimage.maximum_filter(surface, 5, mode="wrap"))
    shape = np.array([before.shape])
    best = (peaks[np.argsort(-surface[*peaks.T])[:2]] + shape // 2) % shape - shape // 2
    return [similarity(shift=2 * complex(across, down)) for down, across in best]


def search(template: Picture, picture: Picture, guess: Homography) -> Flow:
    """Looks for each patch of the halved template around where `guess` puts it, by normalised correlation."""
    side, grid = PATCH * 3 // 4, template.grid[::2, ::2]
    span, lags = side + 2 * _REACH, 2 * _REACH + 1
    warped = np.pad(picture.sample(transformed(guess.astype(np.float32), grid)), _REACH, mode="edge")
    wanted, lengths = _normalised(_tiles(template.pixels[::2, ::2], side, _REACH))
    centres = _tiles(grid, side, _REACH).mean(axis=1)
    keep = (lengths[:, 0] > template.least_contrast * side) & picture.contains(transformed(guess, centres))
    areas = _tiles(warped, span, _REACH)[keep].reshape(-1, span, span)
    spectra = fft.rfft2(areas) * fft.rfft2(wanted[keep].reshape(-1, side, side), (span, span)).conj()
    box = (abs(np.arange(span) - np.arange(lags)[:, None] - (side - 1) / 2) < side / 2).astype(np.float32)
    spread = box @ areas**2 @ box.T - (box @ areas @ box.T / side) ** 2
    scores = fft.irfft2(spectra, (span, span))[:, :lags, :lags] / np.sqrt(
        np.maximum(spread, (_MIN_CONTRAST * side / 2) ** 2)
    )

    row, column = np.divmod(scores.reshape(len(scores), lags * lags).argmax(axis=1), lags)
    index = np.flatnonzero((np.minimum(row, column) > 0) & (np.maximum(row, column) < lags - 1))
    row, column, near = row[index], column[index], np.arange(-1, 2)[:, None]
    across, down = scores[index, row, column + near], scores[index, row + near, column]
    shift = column - _REACH + _vertex(across) + 1j * (row - _REACH + _vertex(down))
    found = across[1] > _MIN_CORRELATION
    start = centres[keep][index][found]
    return Flow(start, transformed(guess, start + 2 * shift[found]))


def consensus(flow: Flow, guess: Homography) -> Homography:
    """`guess`, followed by the similarity that most of the flow agrees on (RANSAC)."""
    start, end = transformed(guess, flow.start), flow.end
    if len(start) < 4:
        return guess
    first, second = np.random.default_rng(0).integers(len(start), size=(2, _TRIALS, 1))
    factors = np.where(first == second, 1, (end[first] - end[second]) / (start[first] - start[second] + 1e-9))
    errors = abs(factors * (start - start[first]) + end[first] - end)
    agreeing = errors[np.minimum(errors, 2).sum(axis=1).argmin()] < 2
    if agreeing.sum() < 4:
        return guess
    factor, shift = np.linalg.lstsq(np.stack([start, np.ones_like(start)], axis=1)[agreeing], end[agreeing])[0]
    return similarity(factor, shift) @ guess if abs(factor - 1) < 0.5 else guess


def _vertex(scores: Float[np.ndarray, "3 patch"]) -> Float[np.ndarray, " patch"]:
    """Where a parabola through three neighbouring scores peaks, from the middle one."""
    return (scores[2] - scores[0]) / (2 * (2 * scores[1] - scores[0] - scores[2]) + 1e-6)


def _tiles(values: np.ndarray, side: int = PATCH, step: int = PATCH) -> np.ndarray:
    """Square tiles, each as one row, on a grid that is centred in the picture."""
    top, left = ((length - side) % step // 2 for length in values.shape)
    return sliding_window_view(values, (side, side))[top::step, left::step].reshape(-1, side * side)


def _normalised(
    tiles: Float[np.ndarray, "patch pixel"],
) -> tuple[Float[np.ndarray, "patch pixel"], Float[np.ndarray, "patch 1"]]:
    centred = tiles - tiles.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("pk,pk->p", centred, centred))[:, None] + 1e-3
    return centred / lengths, lengths

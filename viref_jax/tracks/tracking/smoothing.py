"""From a joined track's sparse and jittery boxes to a steady box in every frame."""

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage
from scipy.linalg import solveh_banded

from viref_jax.tracks.tracking.detections import centres, interpolate, sides, sizes
from viref_jax.tracks.tracking.tracklets import Tracklet

_PLACE_SECONDS, _SHAPE_SECONDS = 0.2, 0.45  # over which jitter is averaged out
_REST_SECONDS = 2.0  # before and after a moment, in which a box at rest...
_REST_DRIFT = 0.06  # ...moves by less than this many box sizes
_TICK = 0.25  # seconds


def smooth(
    track: Tracklet, seconds: Float[np.ndarray, " frame"], bounds: Float[np.ndarray, "box 4"]
) -> Float[np.ndarray, "frame 4"]:
    """The box at each of these times, which span the track. `bounds` are the picture's edges at its own boxes."""
    times = track.seconds
    if len(times) < 3:
        return interpolate(seconds, times, track.boxes)
    # Where the frame cuts a box, its sides change quickly and rightly.
    at_edge = (abs(track.boxes - bounds) < 2).any(axis=1)
    weights = track.confidence**2
    for _ in range(2):  # the second time with less weight on boxes that show a part of the object, or two objects
        place = _spline(times, centres(track.boxes), weights, _PLACE_SECONDS)
        shape = np.exp(_spline(times, np.log(sides(track.boxes)), weights, _SHAPE_SECONDS))
        error = np.log(sides(track.boxes) / shape) / np.array([[0.3, 0.1]])
        weights = track.confidence**2 / np.where(at_edge, 1, 1 + (error**2).sum(axis=1))
    shape[at_edge] = _spline(times, sides(track.boxes), weights, _PLACE_SECONDS)[at_edge]
    boxes = interpolate(seconds, times, np.hstack([place - shape / 2, place + shape / 2]))

    ticks = np.linspace(times[0], times[-1], round((times[-1] - times[0]) / _TICK) + 2)
    resting, rest = _rests(interpolate(ticks, times, track.boxes))
    if not resting.any():
        return boxes
    pull = np.interp(seconds, ticks, ndimage.uniform_filter1d(resting.astype(float), 3))[:, None]  # eases into a rest
    return (1 - pull) * boxes + pull * interpolate(seconds, ticks[resting], rest[resting])


def _spline(
    times: Float[np.ndarray, " box"],
    values: Float[np.ndarray, "box 2"],
    weights: Float[np.ndarray, " box"],
    width: float,
) -> Float[np.ndarray, "box 2"]:
    """Whittaker's smoother: weighted least squares with a penalty on acceleration, at uneven times."""
    steps = np.diff(times)
    span = (steps[:-1] + steps[1:]) / 2
    slopes = [1 / steps[:-1], -1 / steps[:-1] - 1 / steps[1:], 1 / steps[1:]]  # whose sum is the change of velocity
    bands = np.zeros((3, len(times)))
    bands[0] = weights * np.minimum(np.gradient(times), 0.5)
    target = bands[0][:, None] * values
    for first in range(3):
        for second in range(first, 3):
            bands[second - first, first : first + len(span)] += width**4 * slopes[first] * slopes[second] / span
    return solveh_banded(bands, target, lower=True)


def _rests(boxes: Float[np.ndarray, "tick 4"]) -> tuple[Bool[np.ndarray, " tick"], Float[np.ndarray, "tick 4"]]:
    """The ticks at which the object stands still, and one box for each run of them."""
    reach = round(_REST_SECONDS / _TICK)
    typical = np.column_stack([ndimage.median_filter(side, 2 * reach + 1, mode="nearest") for side in boxes.T])
    places = np.pad(centres(typical), ((reach // 2, reach // 2), (0, 0)), "edge")
    resting = np.hypot(*(places[reach:] - places[:-reach]).T) < _REST_DRIFT * sizes(typical)
    for (run,) in ndimage.find_objects(ndimage.label(resting)[0]):
        middle = np.median(boxes[run], axis=0, keepdims=True)
        strays = np.hypot(*(centres(typical[run]) - centres(middle)).T) > 2 * _REST_DRIFT * sizes(middle)
        if run.stop - run.start < reach:
            resting[run] = False
        elif not strays.any():  # else it creeps, and the running median stays
            typical[run] = middle
    return resting, typical

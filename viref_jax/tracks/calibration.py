"""A camera above level ground, fitted to the sizes of boxes and to the pace of people who walk.

Boxes here are (u, v, width, height), with the centre (u, v) measured right and down from the middle of the picture.
All four are in units of the picture's longer side. On the ground, x runs to the right and y away from the camera.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

# Length, width and height in metres, and the standard deviation of the logarithm of a class's size.
SHAPES = {
    "person": (0.7, 0.45, 1.7, 0.07),
    "car": (4.4, 1.8, 1.5, 0.13),
    "truck": (7.0, 2.3, 2.7, 0.35),
    "bus": (11.0, 2.5, 3.1, 0.2),
    "vehicle": (5.5, 2.1, 2.1, 0.45),
    "bike": (1.7, 0.6, 1.4, 0.25),
    "motorcycle": (2.0, 0.7, 1.4, 0.2),
    "animal": (1.0, 0.4, 0.7, 0.7),
    "object": (0.6, 0.5, 0.6, 0.9),
}
UNEVEN_GROUND = 0.2  # metres that kerbs and slopes put the ground above or below its plane
STRIDE_SECONDS = 1.6  # between the two boxes from which a walker's pace is taken

_USUAL_FOCAL_LENGTH = 1.3  # of a square picture; at 16:9 it gives a view 54 degrees wide
_FOCAL_LENGTHS = np.array([0.5, 0.65, 0.8, 1.0, 1.2, 1.45, 1.8, 2.5, 4.0, 12.0], np.float32)  # times the usual one
_PITCHES = np.radians(np.arange(-10, 91, 5, dtype=np.float32))
_LEAST_DROP = 0.2  # metres from the camera down to any foot
_WALKING_SPEED = 1.3  # metres a second


class Camera(NamedTuple):
    """The fields are numbers, or arrays that broadcast against the boxes to try many cameras at once."""

    focal: Float[np.ndarray, "..."]  # in units of the picture's longer side
    pitch: Float[np.ndarray, "..."]  # radians below the horizontal
    height: Float[np.ndarray, "..."]  # metres


class View(NamedTuple):
    """What a box says about its object, given the camera's focal length and pitch."""

    across: Float[np.ndarray, "*box"]  # x of the footprint's centre, times the scale
    ahead: Float[np.ndarray, "*box"]  # y, times the scale
    drop: Float[np.ndarray, "*box"]  # the camera's height, times the scale
    scale: Float[np.ndarray, "*box"]  # picture units a metre, if the object has the usual size of its class
    depth: Float[np.ndarray, "*box"]  # metres that the footprint extends along y
    misfit: Float[np.ndarray, "*box"]  # logarithm of the box's aspect ratio over the nearest that its class can have


class Samples(NamedTuple):
    """A few whole boxes from each of some tracks."""

    boxes: Float[np.ndarray, "4 track sample"]
    later: Float[np.ndarray, "4 track sample"]  # STRIDE_SECONDS later
    walks: Bool[np.ndarray, "track sample"]  # a person who moves between the two
    shapes: Float[np.ndarray, "4 track 1"]


def view(camera: Camera, boxes: Float[np.ndarray, "4 *box"], shapes: Float[np.ndarray, "4 *#box"]) -> View:
    """Takes each object for an upright block, turned whichever way explains its box's aspect ratio."""
    u, v, box_width, box_height = boxes
    length, width, height, _ = shapes
    sin, cos = np.sin(camera.pitch), np.cos(camera.pitch)
    rise = height * (cos - v / camera.focal * sin)  # what the object's height adds to the box's
    slant = np.maximum(abs(sin + v / camera.focal * cos), 0.01)  # what a metre along y adds to it
    aside = abs(u) / camera.focal
    aspect = box_width / box_height

    # However a footprint is turned, its extents along x and y have about the same sum.
    both, lean = 1.1 * (length + width), aside * height * sin
    depth = (both + lean - aspect * abs(rise)) / np.maximum(aspect * slant + 1 - aside * cos, 0.2)
    depth = np.minimum(np.maximum(depth, width), length)
    tall = abs(rise) + depth * slant
    narrowest = np.minimum(both - depth, length)  # a rounded object hardly widens towards the picture's sides
    wide = np.minimum(np.maximum(aspect * tall, narrowest), narrowest + aside * depth * cos + lean)
    scale = box_height / tall

    foot = v + scale * rise / 2
    return View(
        across=u * (1 - scale * height * sin / (2 * camera.focal)),
        ahead=camera.focal * cos - foot * sin,
        drop=np.maximum(camera.focal * sin + foot * cos, _LEAST_DROP * scale),
        scale=scale,
        depth=depth,
        misfit=np.log(aspect * tall / wide),
    )


def fit_camera(samples: Samples, shorter_side: float) -> Camera:
    """The most probable camera: for each focal length the pitch is searched from coarse to fine."""
    # A picture that is cropped to a strip is as wide as before, so the usual focal length goes by its area.
    focal = _FOCAL_LENGTHS[:, None] * _USUAL_FOCAL_LENGTH * shorter_side**0.5
    pitches, step = np.tile(_PITCHES, (len(focal), 1)), _PITCHES[1] - _PITCHES[0]
    for _ in range(3):
        costs, _ = _cost(focal, pitches, samples)
        best = np.take_along_axis(pitches, costs.argmin(axis=1)[:, None], axis=1)
        step /= 3
        pitches = np.minimum(best + step * np.arange(-2, 3, dtype=np.float32)[None], _PITCHES[-1])
    costs, heights = _cost(focal, pitches, samples)
    chosen = np.unravel_index((costs + 1.5 * _loss(np.log(_FOCAL_LENGTHS[:, None]) / 0.4)).argmin(), costs.shape)
    return Camera(*(np.asarray(value) for value in (focal[chosen[0], 0], pitches[chosen], heights[chosen])))


def _cost(
    focal: Float[np.ndarray, "focal 1"], pitch: Float[np.ndarray, "focal pitch"], samples: Samples
) -> tuple[Float[np.ndarray, "focal pitch"], Float[np.ndarray, "focal pitch"]]:
    """Each camera's negative log posterior, and its best height."""
    camera = Camera(focal[..., None, None], pitch[..., None, None], np.ones(()))
    seen = view(camera, samples.boxes, samples.shapes)
    spread = samples.shapes[3, :, 0]

    # Every box gives the camera's height. They should agree closely within a track, and roughly between tracks.
    heights = np.log(seen.drop / seen.scale)
    by_track = heights.mean(axis=-1)
    height = _robust_mean(by_track, spread)
    uneven = UNEVEN_GROUND / 2 / np.exp(height)[..., None]
    between, within = np.hypot(spread[None, None] + 0.02, uneven), np.hypot(0.02 + spread[None, None] / 3, uneven / 2)
    cost = np.log(between).sum(axis=-1)
    is_person = samples.shapes[2, :, 0] == np.float32(SHAPES["person"][2])
    for group in filter(np.any, (is_person, ~is_person)):  # a place's cars may all be small, or their boxes all loose
        own = _robust_mean(by_track[..., group], spread[group])
        cost += _loss((by_track[..., group] - own[..., None]) / between[..., group]).sum(axis=-1)
        cost += _loss((own - height) / np.hypot(spread[group].min(), 0.1))
    cost += 3 * _loss((heights - by_track[..., None]) / within[..., None]).mean(axis=-1).sum(axis=-1)
    cost += 3 * np.log(within).sum(axis=-1)
    cost += 10 * (heights < np.log(1.01 * _LEAST_DROP)).mean(axis=-1).sum(axis=-1)  # objects above the horizon
    cost += _loss(seen.misfit / (0.18 + spread[:, None] / 2)).mean(axis=-1).sum(axis=-1) / np.sqrt(len(spread))

    # Sizes say little about the focal length, which stretches y. But people walk at one pace in every direction.
    if samples.walks.any():
        shapes = np.broadcast_to(samples.shapes, samples.boxes.shape)[:, samples.walks]
        camera = Camera(focal[..., None], pitch[..., None], np.ones(()))
        here, there = (view(camera, boxes[:, samples.walks], shapes) for boxes in (samples.boxes, samples.later))
        strides = np.hypot(
            here.across / here.drop - there.across / there.drop, here.ahead / here.drop - there.ahead / there.drop
        )
        paces = np.log(strides / (STRIDE_SECONDS * _WALKING_SPEED) + 1e-6) + height[..., None]
        usual = _robust_mean(paces, np.full(paces.shape[-1], 0.2, np.float32))
        cost += _loss((paces - usual[..., None]) / 0.17).sum(axis=-1) * 2 / samples.walks.shape[1]
        cost += _loss(usual / 0.25)

    cost += 0.5 * ((pitch - 0.4) / 0.7) ** 2
    cost += 0.5 * (np.minimum(height - np.log(1.5), 0) / 0.25) ** 2  # few cameras are below eye level
    cost += 2 * np.maximum(np.log(6) - height, 0)  # hidden legs look like distance from there, so it takes evidence
    return cost, np.exp(height)


def _loss(deviations: Float[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    """Of Student's t with four degrees of freedom, so that a child or a wrong box does little harm."""
    return 2.5 * np.log1p(deviations**2 / 4)


def _robust_mean(values: Float[np.ndarray, "*shape n"], spread: Float[np.ndarray, " n"]) -> Float[np.ndarray, "*shape"]:
    weights = np.broadcast_to(spread**-2, values.shape)
    for _ in range(3):
        mean = (values * weights).sum(axis=-1) / weights.sum(axis=-1)
        weights = 1 / (4 * spread**2 + (values - mean[..., None]) ** 2)
    return mean

"""The box streams: each object's place, size, motion and class, and the pair's relation.

Lengths are in body sizes (the root of a box's area), which makes them nearly free of perspective and resolution.
A change here changes what trained weights mean, so it needs new stream names.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.tracks.classes import CLASSES, LARGE_VEHICLES, TWO_WHEELERS
from viref_jax.tracks.trajectories import HEIGHT, SEEN, VX, VY, WIDTH, Trajectories, X, Y

_KINDS = (("person",), ("car",), LARGE_VEHICLES, TWO_WHEELERS, ("object",))
_KIND_OF_CLASS = np.array([[name in kind for name in CLASSES] for kind in _KINDS], np.float32)
REACH = 4.0  # seconds before and after a sample over which travel is measured; tells "parked" from "waiting"

BOX_WIDTHS = {"main_box": 18 + len(_KINDS), "context_box": 18 + len(_KINDS), "relation": 26 + 2 * len(_KINDS)}

Plane = Float[np.ndarray, "2 window time"]  # x and y
Value = Float[np.ndarray, "window time"]
Feature = Float[np.ndarray, "window #time"]  # a class does not vary over time


class Distortion(NamedTuple):
    """Augmentation of each window, to imitate other cameras and real trackers."""

    mirror: Bool[np.ndarray, " window"]
    zoom: Float[np.ndarray, "window 2"]  # factors for x and y
    pan: Float[np.ndarray, "window 2"]  # in frame sizes
    pace: Float[np.ndarray, " window"]  # factor for all motion
    jitter: Float[np.ndarray, "window role time 6"]  # added to centre, size and velocity, in body sizes
    classless: Bool[np.ndarray, "window role"]


class _Object(NamedTuple):
    centre: Plane  # pixels from the middle of the frame
    extent: Plane
    velocity: Plane
    came: Plane  # displacement over the last REACH seconds
    goes: Plane
    size: Value
    growth: Value
    at_edge: Value
    seen: Value
    kind: Float[np.ndarray, "kind window 1"]


def box_streams(
    trajectories: Trajectories,
    tracks: Int[np.ndarray, "window 2"],
    times: Float[np.ndarray, "window time"],
    distortion: Distortion | None = None,
) -> dict[str, Float[np.ndarray, "window time width"]]:
    sizes = np.array([(video.width, video.height) for video in trajectories.videos], np.float32)
    frame = sizes[trajectories.video[tracks[:, 0]]].T[..., None]
    main, context = (_object(trajectories, tracks[:, role], times, frame, role, distortion) for role in range(2))
    clock = (times - (times[:, :1] + times[:, -1:]) / 2).astype(np.float32)
    return {
        "main_box": stack(_object_features(main, frame)),
        "context_box": stack(_object_features(context, frame)),
        "relation": stack([*_pair_features(main, context), np.arcsinh(clock / 2)]),
    }


def _object(
    trajectories: Trajectories,
    tracks: Int[np.ndarray, " window"],
    times: Value,
    frame: Float[np.ndarray, "2 window 1"],
    role: int,
    distortion: Distortion | None,
) -> _Object:
    before, now, after = (
        trajectories.at(tracks[:, None], times + lag).transpose(2, 0, 1) for lag in (-REACH, 0, REACH)
    )
    place = now[[X, Y]]
    centre, extent, velocity = place - frame / 2, now[[WIDTH, HEIGHT]], now[[VX, VY]]
    came, goes = place - before[[X, Y]], after[[X, Y]] - place
    growth = np.log(after[WIDTH] * after[HEIGHT] / (before[WIDTH] * before[HEIGHT])) / 2
    at_edge = (2 * abs(centre) + extent > 0.99 * frame).any(axis=0).astype(np.float32)
    kind = _KIND_OF_CLASS[:, trajectories.labels[tracks], None]
    if distortion:
        noise = distortion.jitter[:, role].transpose(2, 0, 1)
        shake = noise * np.sqrt(extent[0] * extent[1])
        zoom = distortion.zoom.T[..., None].copy()
        extent = extent * zoom * np.exp(noise[2:4])
        zoom[0, distortion.mirror] *= -1
        centre = (centre + shake[:2]) * zoom + distortion.pan.T[..., None] * frame
        pace = zoom * distortion.pace[:, None]
        velocity, came, goes = (velocity + shake[4:]) * pace, (came + shake[:2]) * pace, (goes - shake[:2]) * pace
        growth = growth - noise[2:4].mean(axis=0)
        kind = kind * ~distortion.classless[:, role, None]
    return _Object(
        centre, extent, velocity, came, goes, np.sqrt(extent[0] * extent[1]), growth, at_edge, now[SEEN], kind
    )


def _object_features(body: _Object, frame: Float[np.ndarray, "2 window 1"]) -> list[Feature]:
    return [
        *(3 * body.centre / frame),
        *(np.log(body.extent / frame[1]) + 2.5),
        2 * np.log(body.extent[0] / body.extent[1]),
        *np.arcsinh(2 * body.velocity / body.size),
        *_heading(body),
        _log_speed(body.velocity, body.size),
        _log_speed(body.came, REACH * body.size),
        _log_speed(body.goes, REACH * body.size),
        *np.arcsinh((body.came + body.goes) / (2 * body.size)),
        _cross(_direction(body.came, body.size / 2), _direction(body.goes, body.size / 2)),  # turning
        np.arcsinh(4 * body.growth),
        body.at_edge,
        body.seen,
        *body.kind,
    ]


def _pair_features(main: _Object, context: _Object) -> list[Feature]:
    size = (main.size + context.size) / 2
    offset = (main.centre - context.centre) / size
    towards = _direction(offset, 0.1)
    drift = (main.velocity - context.velocity) / size
    headings = _heading(main), _heading(context)
    gap = (abs(main.centre - context.centre) - (main.extent + context.extent) / 2) / size
    return [
        *np.arcsinh(offset),
        *towards,
        *np.arcsinh(2 * gap),  # negative where the boxes overlap
        np.arcsinh(2 * offset[1] + (main.extent[1] - context.extent[1]) / size),  # between their feet: depth
        np.log(_length(offset) + 0.2),
        *(2 * np.log(main.extent / context.extent)),
        np.arcsinh(2 * _dot(drift, towards)),  # parting speed
        _log_speed(drift, 1.0),
        _dot(*headings),
        _cross(*headings),
        # How far the main object is ahead and to the side, seen along each one's heading.
        *(np.arcsinh(product(heading, offset)) for heading in headings for product in (_dot, _cross)),
        *(_dot(heading, towards) for heading in headings),
        *(np.arcsinh(abs(_cross(heading, offset))) for heading in headings),
        *(_log_speed(body.velocity, body.size) for body in (main, context)),
        main.seen * context.seen,
        *main.kind,
        *context.kind,
    ]


def _heading(body: _Object) -> Plane:
    """The direction of current and recent motion; its length tends to 0 for an object at rest."""
    return _direction(body.velocity + (body.came + body.goes) / (4 * REACH), 0.1 * body.size)


def _direction(vector: Plane, softness: Value | float) -> Plane:
    return vector / np.sqrt(_dot(vector, vector) + softness**2)


def _log_speed(velocity: Plane, size: Value | float) -> Value:
    return np.log(_length(velocity) / size + 0.05) / 1.5 + 1


def _length(vector: Plane) -> Value:
    return np.sqrt(_dot(vector, vector))


def _dot(a: Plane, b: Plane) -> Value:
    return a[0] * b[0] + a[1] * b[1]


def _cross(a: Plane, b: Plane) -> Value:
    return a[0] * b[1] - a[1] * b[0]


def stack(values: list[Feature]) -> Float[np.ndarray, "window time width"]:
    return np.ascontiguousarray(np.array(np.broadcast_arrays(*values), np.float32).transpose(1, 2, 0))

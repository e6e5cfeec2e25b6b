"""The ground streams: a pair's distances and speeds in metres, and the events that the relations' rules find.

Their values follow `tracks/ground.py` and the rules, so a model that reads them records `VERSION`. Any other change
here changes what trained weights mean, and needs new stream names.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from viref_jax.features.geometry import REACH, Distortion, stack
from viref_jax.relations import table
from viref_jax.relations.events import Events
from viref_jax.tracks.ground import DEPTH, ERROR, SPEED_ERROR, UNKNOWN_SPEED, VX, VY, Ground, X, Y
from viref_jax.tracks.segments import Segments
from viref_jax.tracks.trajectories import Trajectories

VERSION = table.VERSION

_ACTIONS = (
    *("moving", "standing", "parked", "waiting", "walking", "running", "driving", "fast", "slow", "stopping"),
    *("starting", "turning left", "turning right", "turning back", "going straight"),
)
# Symmetric, or with their converse in the list, so that one order of the pair says it all.
_MUTUAL = (
    *("near", "next to", "behind", "in front of", "following", "leading", "side by side", "together"),
    *("standing together", "same direction", "opposite direction", "meeting", "parting", "crossing paths"),
)
_DIRECTED = (
    *("approaching", "moving away from", "passing", "overtaking", "carrying", "waiting at", "getting in"),
    "getting out",
)
# The columns of the "events" stream: the roles that a relation is said of (0 main, 1 context, -1 none), and its name.
_SUBJECTS = {(0, -1): _ACTIONS, (1, -1): _ACTIONS, (0, 1): _MUTUAL + _DIRECTED, (1, 0): _DIRECTED}
EVENT_COLUMNS = [(roles, name) for roles, names in _SUBJECTS.items() for name in names]

GROUND_WIDTHS = {"ground": 32, "events": len(EVENT_COLUMNS)}

_OTHER_SIDE = {"turning left": "turning right", "turning right": "turning left"}
_MIRRORED = [EVENT_COLUMNS.index((roles, _OTHER_SIDE.get(name, name))) for roles, name in EVENT_COLUMNS]
_COLUMN_OF = np.array(
    [
        [EVENT_COLUMNS.index((roles, name)) if name in names else -1 for name in table.RELATIONS]
        for roles, names in _SUBJECTS.items()
    ]
)
_SLACK = 1.0  # seconds by which a sample may miss an event; samples are farther apart than some events last


class GroundAndEvents(NamedTuple):
    """Of one video. The events are sorted by their first two tracks, to be looked up by those."""

    ground: Ground
    events: Events
    keys: Int[np.ndarray, " event"]

    @classmethod
    def of(cls, ground: Ground, events: Events) -> Self:
        keys = _keys(events.tracks[:, :2])
        order = np.argsort(keys)
        return cls(ground, events.take(order), keys[order])


def ground_version(streams: Iterable[str]) -> int | None:
    """None if these streams include no ground stream."""
    return VERSION if GROUND_WIDTHS.keys() & streams else None


def ground_streams(
    trajectories: Trajectories,
    of_video: Callable[[int], GroundAndEvents],
    tracks: Int[np.ndarray, "window 2"],
    times: Float[np.ndarray, "window time"],
    distortion: Distortion | None = None,
) -> dict[str, Float[np.ndarray, "window time width"]]:
    """`of_video` is asked only for the videos of these windows."""
    moments = times[None, None] + np.array([-REACH, 0, REACH])[:, None, None, None]
    rows = np.empty((3, 2, *times.shape, 9), np.float32)
    has_speed, lengths = np.empty(tracks.T.shape, bool), np.empty(tracks.T.shape, np.float32)
    events = np.empty((*times.shape, len(EVENT_COLUMNS)), np.float32)
    videos = trajectories.video[tracks[:, 0]]
    for video in np.unique(videos).tolist():
        found, part = of_video(video), np.flatnonzero(videos == video)
        own = tracks[part] - trajectories.tracks_of(video).start
        rows[:, :, part] = found.ground.at(own.T[None, ..., None], moments[:, :, part])
        has_speed[:, part], lengths[:, part] = found.ground.has_speed[own.T], found.ground.footprints[own.T, 0]
        events[part] = _confidences(found, own, times[part])
    if distortion:
        events = np.where(distortion.mirror[:, None, None], events[..., _MIRRORED], events)
    return {"ground": _in_metres(rows, has_speed, lengths, distortion), "events": 2 * events}


def _in_metres(
    rows: Float[np.ndarray, "3 role window time 9"],
    has_speed: Bool[np.ndarray, "role window"],
    lengths: Float[np.ndarray, "role window"],
    distortion: Distortion | None,
) -> Float[np.ndarray, "window time width"]:
    """`rows` are the ground's before, at and after each sample. Places and velocities are complex, x + iy."""
    before, place, after = rows[..., X] + 1j * rows[..., Y]
    located, now = rows[..., ERROR] > 0, rows[1]  # in a long gap a track has no place
    velocity = now[..., VX] + 1j * now[..., VY]
    mean_velocity = (after - before) * (located[0] & located[2]) / (2 * REACH)
    offset = (place[0] - place[1]) * located[1].all(axis=0)
    if distortion:
        offset = _distorted(offset[None], distortion)[0]
        pace = distortion.pace[None, :, None]
        velocity, mean_velocity = (_distorted(each, distortion) * pace for each in (velocity, mean_velocity))

    heading, towards = _direction(velocity + mean_velocity / 2), _direction(offset)
    drift, turn = velocity[0] - velocity[1], heading[0] * heading[1].conj()
    along = offset[None] * heading.conj() / 2  # how far the main object is ahead and to the left, along each heading
    return stack(
        [
            *np.arcsinh([*velocity.real, *velocity.imag]),
            *np.log(abs(np.array([*velocity, *mean_velocity, drift])) + 0.1) / 1.5,
            *(has_speed[..., None] & located[1] & (now[..., SPEED_ERROR] < UNKNOWN_SPEED)),
            *np.log(lengths[..., None]),
            *(2 * now[..., DEPTH] / lengths[..., None] - 1),  # end-on to the camera, or side-on
            *np.arcsinh([offset.real / 2, offset.imag / 2, (drift * towards.conj()).real]),
            np.log(abs(offset) + 0.5) - 1.5,
            *(towards.real, towards.imag, turn.real, turn.imag),
            *np.arcsinh([*along.real, *along.imag, *abs(along.imag)]),
            *(towards[None] * heading.conj()).real,
            located[1].all(axis=0),
        ]
    )


def _distorted(
    vectors: Complex[np.ndarray, "role window time"], distortion: Distortion
) -> Complex[np.ndarray, "role window time"]:
    """A zoom changes no metres. Its two factors differ a little, and that stands for the error in depth."""
    across = np.where(distortion.mirror, -1, 1)[None, :, None]
    deep = (distortion.zoom[:, 1] / distortion.zoom[:, 0])[None, :, None]
    return across * vectors.real + 1j * deep * vectors.imag


def _direction(vectors: Complex[np.ndarray, "*shape"]) -> Complex[np.ndarray, "*shape"]:
    """Its length tends to 0 for a vector too short to have a direction."""
    return vectors / np.hypot(abs(vectors), 0.3)


def _confidences(
    found: GroundAndEvents, tracks: Int[np.ndarray, "window 2"], times: Float[np.ndarray, "window time"]
) -> Float[np.ndarray, "window time column"]:
    wanted = _keys(np.c_[tracks, np.full(len(tracks), -1)][:, list(_SUBJECTS)]).ravel()
    first, end = np.searchsorted(found.keys, [wanted, wanted + 1])
    runs = Segments(end - first)
    window, subject = np.divmod(runs.spread(np.arange(len(wanted))), len(_SUBJECTS))
    event = runs.spread(first) + runs.step

    events = found.events
    column = _COLUMN_OF[subject, events.relation[event]]
    during = (events.start[event, None] - _SLACK < times[window]) & (times[window] < events.end[event, None] + _SLACK)
    hit, time = np.nonzero(during & (column[:, None] >= 0))
    confidences = np.zeros((*times.shape, len(EVENT_COLUMNS)), np.float32)
    np.maximum.at(confidences, (window[hit], time, column[hit]), events.confidence[event[hit]])
    return confidences


def _keys(tracks: Int[np.ndarray, "*shape 2"]) -> Int[np.ndarray, "*shape"]:
    return (tracks[..., 0].astype(np.int64) << 32) + tracks[..., 1]

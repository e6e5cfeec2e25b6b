"""Where the objects of one video are on the ground, in metres, estimated from their boxes alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from viref_jax.tracks.calibration import SHAPES, STRIDE_SECONDS, UNEVEN_GROUND, Camera, Samples, fit_camera, view
from viref_jax.tracks.camera_motion import CameraMotion, steadied
from viref_jax.tracks.chains import join_broken_tracks
from viref_jax.tracks.classes import CLASSES, may_be
from viref_jax.tracks.partial_boxes import extend_past_frame, has_hidden_feet, restore_heights, shortfall
from viref_jax.tracks.segments import Segments, Stretches, stretches_of, window_sums
from viref_jax.tracks.trajectories import TICKS_PER_SECOND, Trajectories, ticks

# Columns of `Ground.rows`. X runs to the right and Y away from the camera, in metres; VX and VY are in metres a second.
# ERROR and SPEED_ERROR are standard deviations. SEEN is 1 in view, across short gaps too; elsewhere the row is zeros.
# CUT is 1 where the frame's edge cuts the box. DEPTH is the footprint's extent along Y.
X, Y, VX, VY, ERROR, SPEED_ERROR, SEEN, CUT, DEPTH = range(9)

UNKNOWN_SPEED = 100.0  # the SPEED_ERROR where motion cannot be told

_SHAPES = np.array([SHAPES.get(label, SHAPES["object"]) for label in CLASSES], np.float32)
_PERSON, _CAR = CLASSES.index("person"), CLASSES.index("car")
_FITTED_TRACKS, _FITTED_BOXES = 40, 6
_PART_TICKS = 300_000  # located at a time, which bounds the memory for a long video
_SHORTEST_TICKS = 5  # of a stretch that shows a speed
_DRIFT_SECONDS = 4.0
_WANTED_SPEED_ERROR = 0.08  # metres a second; smoothing widens until it gets there


@dataclass(frozen=True, eq=False)
class Ground:
    trajectories: Trajectories  # of one video
    rows: Float[np.ndarray, "tick 9"]  # one for each of `trajectories.rows`
    has_speed: Bool[np.ndarray, " track"]  # not if the track is too short or too jittery
    footprints: Float[np.ndarray, "track 2"]  # length and width in metres
    kinds: Int[np.ndarray, " track"]  # position in CLASSES; a track without a class is a person or a car by its shape
    stretches: Stretches
    camera: Camera
    motion: CameraMotion | None = None  # the camera's own; None if it stands still
    # Where the tracker changed an object's id: the ground with such tracks joined, and each track's number in it.
    joined: "tuple[Ground, Int[np.ndarray, ' track']] | None" = None

    @classmethod
    def of(cls, trajectories: Trajectories, motion: CameraMotion | None = None, camera: Camera | None = None) -> Self:
        """A `camera` that was fitted to these trajectories before spares most of the work."""
        if motion is not None and motion.is_still:
            motion = None
        chains = join_broken_tracks(trajectories)
        if chains is None:
            return cls._estimate(trajectories, motion, camera)
        whole, chain = cls._estimate(chains.trajectories, motion, camera), chains.chain
        by_track = whole.has_speed[chain], whole.footprints[chain], whole.kinds[chain]
        stretches = stretches_of(trajectories)
        return cls(trajectories, whole.rows[chains.places], *by_track, stretches, whole.camera, motion, (whole, chain))

    @classmethod
    def _estimate(cls, trajectories: Trajectories, motion: CameraMotion | None, camera: Camera | None) -> Self:
        stretches = stretches_of(trajectories)
        rows = np.zeros((len(trajectories.rows), 9), np.float32)
        has_speed = np.zeros(len(trajectories.ids), bool)
        if not len(stretches.track):
            camera = Camera(np.ones(()), np.zeros(()), np.ones(()))
            return cls(
                trajectories, rows, has_speed, _SHAPES[trajectories.labels, :2], trajectories.labels, stretches, camera
            )

        places, track = stretches.rows_in(trajectories), stretches.spread(stretches.track)
        frame = np.array([[trajectories.videos[0].width], [trajectories.videos[0].height]], np.float32)
        boxes, travelling = trajectories.rows[places, :4].T, np.zeros(len(places), bool)
        swept = np.zeros(len(places), bool)
        if motion is None:
            boxes, cut = extend_past_frame(boxes, frame, stretches)
        else:
            transforms, travelling = motion.along(stretches).to_reference, motion.hides_motion(stretches)
            zoom = steadied(np.stack([*boxes[:2], *np.ones_like(boxes[2:])]), transforms)[2]
            boxes, cut = extend_past_frame(boxes, frame, stretches, zoom)
            swept = _is_swept(boxes, cut, transforms, stretches)
            boxes = steadied(boxes, transforms)
        boxes[:2] -= frame / 2
        boxes /= frame.max()

        upright = _track_means(np.log(boxes[3] / boxes[2]), track, ~cut, len(has_speed)) > np.log(1.3)
        kinds = np.where(trajectories.labels == 0, np.where(upright, _PERSON, _CAR), trajectories.labels)
        shapes = _SHAPES[kinds]
        shapes[trajectories.labels == 0, 3] *= 1.5
        is_person = kinds[track] == _PERSON
        squat = is_person & (shortfall(np.log(boxes[3] / boxes[2]), stretches) > 0.5)
        collapsed = boxes[3] < 0.75 * stretches.mean(boxes[3], -0.6, 0.6)
        camera = camera or fit_camera(
            _samples(trajectories, boxes, cut | squat | collapsed, is_person & ~travelling, shapes, stretches),
            float(frame.min() / frame.max()),
        )
        sizes = np.ones(len(has_speed), np.float32)
        for part, own in stretches.in_parts(_PART_TICKS):
            short = is_person[own] & ~cut[own] & _too_short(camera, boxes[:, own], shapes[track[own]].T, part)
            short |= collapsed[own]
            found, found_sizes = _locate(camera, restore_heights(boxes[:, own], short, part), cut[own], shapes, part)
            is_brief = part.last - part.first + 1 < _SHORTEST_TICKS
            found[SPEED_ERROR, travelling[own] | swept[own] | is_brief] = UNKNOWN_SPEED
            found[ERROR] += 0.4 * short + swept[own]
            rows[places[own]], sizes[part.track] = found.T, found_sizes[part.track]
            shows_speed = found[SPEED_ERROR] < np.maximum(0.6, np.hypot(found[VX], found[VY]) / 4)
            is_known = found[SPEED_ERROR] < UNKNOWN_SPEED
            has_speed |= _track_means(shows_speed * 1.0, track[own], is_known, len(has_speed)) > 0.5
        return cls(trajectories, rows, has_speed, shapes[:, :2] * sizes[:, None], kinds, stretches, camera, motion)

    @cached_property
    def role_classes(self) -> Int[np.ndarray, " track"]:
        """For choosing roles. An "object" that is large enough may be a vehicle, as if it had no class."""
        labels = self.trajectories.labels
        return np.where(may_be(labels, self.footprints[:, 0], "bike"), CLASSES.index("unknown"), labels)

    def at(
        self, tracks: Int[np.ndarray, "*#shape"], seconds: Float[np.ndarray, "*#shape"]
    ) -> Float[np.ndarray, "*shape 9"]:
        """The row nearest in time. Outside its span a track rests where it began or ended, unseen."""
        held, within = self.trajectories.row_at(tracks, seconds)
        rows = np.take(self.rows, held, axis=0)
        rows[..., SEEN] *= within
        return rows

    def under(self, pixels: Float[np.ndarray, "point 2"]) -> Complex[np.ndarray, " point"]:
        """The places on the ground, as x + iy, that these points of the first frame show. The sky counts as far."""
        u, v = self._centred(pixels.T)
        focal, pitch, height = self.camera
        drop = np.maximum(focal * np.sin(pitch) + v * np.cos(pitch), 0.005 * focal)
        return (u + 1j * (focal * np.cos(pitch) - v * np.sin(pitch))) * height / drop

    def foot_points(
        self, boxes: Float[np.ndarray, "4 box"], tracks: Int[np.ndarray, " box"]
    ) -> Complex[np.ndarray, " box"]:
        """`under` the middle of each box's footprint. Boxes are centre and size, in the steady view."""
        video = self.trajectories.videos[0]
        scaled = np.concatenate([self._centred(boxes[:2]), boxes[2:] / max(video.width, video.height)])
        seen = view(self.camera, scaled, _SHAPES[self.kinds[tracks]].T)
        return (seen.across + 1j * seen.ahead) * self.camera.height / seen.drop

    def _centred(self, pixels: Float[np.ndarray, "2 point"]) -> Float[np.ndarray, "2 point"]:
        frame = np.array([[self.trajectories.videos[0].width], [self.trajectories.videos[0].height]])
        return (pixels - frame / 2) / frame.max()


def _too_short(
    camera: Camera, boxes: Float[np.ndarray, "4 tick"], shapes: Float[np.ndarray, "4 tick"], stretches: Segments
) -> Bool[np.ndarray, " tick"]:
    """The runs in which an object looks clearly shorter than it is, given where its foot seems to be."""
    seen = view(camera, boxes, shapes)
    lack = shortfall(np.log(seen.scale / seen.drop), stretches) - UNEVEN_GROUND / 2 / camera.height
    first, last = stretches.runs(lack > 0.07)
    return stretches.fill(first, last, window_sums(lack > 0.22, first, last)) > 0


def _is_swept(
    boxes: Float[np.ndarray, "4 tick"],
    cut: Bool[np.ndarray, " tick"],
    transforms: Float[np.ndarray, "tick 3 3"],
    stretches: Segments,
) -> Bool[np.ndarray, " tick"]:
    """Where the frame's edge moves over a box that was not whole just before or after. It then moves with the edge."""
    before, after = (steadied(boxes, transforms[stretches.later(seconds)]) for seconds in (-0.6, 0.6))
    is_panning = np.hypot(*(after - before)[:2]) > 0.25 * before[3]
    return is_panning & (stretches.mean(~cut, -0.2, 0.2) == 0)


def _track_means(
    values: Float[np.ndarray, " tick"], track: Int[np.ndarray, " tick"], trusted: Bool[np.ndarray, " tick"], count: int
) -> Float[np.ndarray, " track"]:
    weights = trusted + 1e-3
    return (np.bincount(track, values * weights, count) / (np.bincount(track, weights, count) + 1e-9)).astype(
        np.float32
    )


def _samples(
    trajectories: Trajectories,
    boxes: Float[np.ndarray, "4 tick"],
    cut: Bool[np.ndarray, " tick"],
    may_walk: Bool[np.ndarray, " tick"],
    shapes: Float[np.ndarray, "track 4"],
    stretches: Stretches,
) -> Samples:
    """Boxes spread along the stretches that say most: long, whole, moving, and of a class with a steady size."""
    boxes = np.stack([stretches.mean(values, -0.4, 0.4) for values in boxes])  # jitter would pass for strides
    later = stretches.later(STRIDE_SECONDS)
    change = np.hypot(*(boxes[:2, later] - boxes[:2])) / boxes[3] + 3 * abs(np.log(boxes[3, later] / boxes[3]))
    full_stride = later - stretches.index == ticks(np.array(STRIDE_SECONDS))
    walks = may_walk & full_stride & ~cut & ~cut[later] & (change > 0.3)

    weights = np.where(cut, 1e-4, 0.05 + np.minimum(change, 1))
    totals = np.add.reduceat(weights, stretches.starts)
    worth = np.minimum(totals, 30) / shapes[stretches.track, 3]
    chosen = np.argsort(-worth, kind="stable")[:_FITTED_TRACKS]
    chosen = chosen[worth[chosen] >= worth[chosen[0]] / 300]
    shares = (np.arange(4 * _FITTED_BOXES) + 0.5) / (4 * _FITTED_BOXES)
    wanted = (np.cumsum(totals) - totals)[chosen, None] + np.outer(totals[chosen], shares)
    candidates = np.minimum(np.searchsorted(np.cumsum(weights), wanted), len(weights) - 1)
    picked = np.zeros((len(chosen), _FITTED_BOXES), np.int64)
    for row, (stretch, index) in enumerate(zip(chosen, candidates, strict=True)):
        seconds = (stretches.first_tick[stretch] + stretches.step[index]) / TICKS_PER_SECOND
        hidden = has_hidden_feet(trajectories, int(stretches.track[stretch]), seconds)
        clear = index if hidden.all() else index[~hidden]
        picked[row] = clear[(shares[2::4] * len(clear)).astype(np.int64)]
    return Samples(
        boxes[:, picked], boxes[:, later[picked]], walks[picked], shapes[stretches.track[chosen]].T[..., None]
    )


def _locate(
    camera: Camera,
    boxes: Float[np.ndarray, "4 tick"],
    cut: Bool[np.ndarray, " tick"],
    shapes: Float[np.ndarray, "track 4"],
    stretches: Stretches,
) -> tuple[Float[np.ndarray, "9 tick"], Float[np.ndarray, " track"]]:
    """The columns of `Ground.rows`, and each object's size as a multiple of its class's."""
    track = stretches.spread(stretches.track)
    seen = view(camera, boxes, shapes[track].T)

    # From above, the row of an object's foot gives its distance. At eye level a kerb upsets that, and size is safer.
    by_foot, by_size = np.log(seen.drop / camera.height), np.log(seen.scale)
    foot_error, spread = UNEVEN_GROUND / camera.height, shapes[:, 3]
    size = _track_means(by_size - by_foot, track, ~cut, len(shapes)) * spread**2 / (spread**2 + foot_error**2)
    by_size -= size[track]
    trust = 1 / (1 + (camera.height / 2.6) ** 4)
    scale = np.exp(by_foot + trust * (by_size - by_foot))
    x, y = seen.across / scale, seen.ahead / scale

    # Jitter is mostly along the line of sight, so y is smoothed first and x follows it along that line.
    steady_y, vy, y_error, vy_error = _smooth(y, stretches)
    x += (steady_y - y) * boxes[0] / camera.focal * np.cos(camera.pitch)
    steady_x, vx, x_error, vx_error = _smooth(x, stretches)

    # Boxes also err slowly, by about a twentieth of their height. Near the horizon that is metres along y.
    drift = abs(steady_y) * min(0.085 / float(camera.height), 0.025)
    vy_error = np.hypot(vy_error, drift / _DRIFT_SECONDS)
    disagreement = np.minimum(abs(by_size - by_foot), 0.3) * trust * abs(steady_y) / 3
    error = np.sqrt(x_error**2 + y_error**2 + disagreement**2 + drift**2 + 0.1**2) + 0.2 * cut
    along_motion = np.sqrt(((vx * vx_error) ** 2 + (vy * vy_error) ** 2 + 1e-9) / (vx**2 + vy**2 + 1e-6))
    along_motion += 0.15 * np.hypot(vx, vy) * cut
    sizes = np.exp(np.clip(size, -2 * spread, 2 * spread))
    columns = [steady_x, steady_y, vx, vy, error, along_motion, np.ones_like(x), cut, seen.depth * sizes[track]]
    return np.stack(columns, dtype=np.float32), sizes


def _smooth(values: Float[np.ndarray, " tick"], segments: Segments) -> tuple[Float[np.ndarray, " tick"], ...]:
    """Value, rate and the errors of both, from a line fitted around each tick over a window that grows with jitter."""
    # A third difference is blind to steady acceleration. Of white noise it has sqrt(20) times the deviation.
    near, far = (values[segments.later(lag)] - values[segments.later(-lag)] for lag in (0.2, 0.6))
    inner = (segments.step >= 3) & (segments.last - segments.index >= 3)
    jitter = segments.mean(abs(far - 3 * near) * inner, -3, 3) / (segments.mean(inner, -3, 3) + 1e-6) / 3
    pace = abs(segments.mean(far, -1, 1)) / 1.2
    wanted = _WANTED_SPEED_ERROR + 0.03 * pace
    reach = np.clip(np.round((1.5 * (jitter * TICKS_PER_SECOND / wanted) ** 2) ** (1 / 3)), 2, 10).astype(np.int64)

    low, high = segments.clamp(segments.index - reach), segments.clamp(segments.index + reach)
    count, middle = high - low + 1, (low + high) / 2 - segments.first
    mean = window_sums(values, low, high) / count
    squares = np.maximum(count * (count**2 - 1) / 12, 0.5)
    slope = (window_sums(values * segments.step, low, high) - count * middle * mean) / squares
    return (
        mean + slope * (segments.step - middle),
        slope * TICKS_PER_SECOND,
        jitter / np.sqrt(count / 2),
        jitter * TICKS_PER_SECOND / np.sqrt(squares),
    )

"""A piece of a track, and the motion model by which pieces and detections are matched. Costs are in nats."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.tracks.tracking.detections import FAMILIES, PERSON, VEHICLE, centres, family_scores, sides

# Standard deviations, in box sizes and seconds.
JITTER = 0.1  # of a detected centre
SPEED = np.full(len(FAMILIES), 2.0)  # of an object that was seen once
SPEED[[PERSON, VEHICLE]] = 1.3, 3.0
ACCELERATION = 0.7  # the change of velocity in a second
_USUAL_STEP = 0.5  # seconds between detections, at most
_END_SECONDS = 1.2  # from which the velocity at an end is fitted


class Ends(NamedTuple):
    """The first or last moments of tracklets."""

    frame: Int[np.ndarray, " end"]
    seconds: Float[np.ndarray, " end"]
    centre: Float[np.ndarray, "end 2"]
    sides: Float[np.ndarray, "end 2"]
    velocity: Float[np.ndarray, "end 2"]  # pixels a second
    velocity_variance: Float[np.ndarray, " end"]  # in box sizes

    @classmethod
    def of(cls, ends: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*ends, strict=True)))

    def take(self, rows: Int[np.ndarray, " n"]) -> Self:
        return type(self)(*(column[rows] for column in self))

    @property
    def size(self) -> Float[np.ndarray, " end"]:
        return np.sqrt(self.sides.prod(axis=1))

    @property
    def speed(self) -> Float[np.ndarray, " end"]:
        """In box sizes a second."""
        return np.hypot(*self.velocity.T) / self.size

    def crosses_edge(self, bounds: Float[np.ndarray, "end 4"], direction: int) -> Bool[np.ndarray, " end"]:
        """Whether the box is on its way out of the picture, with time running forward (1) or back (-1)."""
        outward = direction * self.velocity
        ahead = self.centre + np.sign(outward) * self.sides / 2 + 0.3 * outward
        return (((ahead < bounds[:, :2]) | (ahead > bounds[:, 2:])) & (abs(outward) > 0.25 * self.size[:, None])).any(
            axis=1
        )


@dataclass(frozen=True, eq=False)
class Tracklet:
    frames: Int[np.ndarray, " box"]
    seconds: Float[np.ndarray, " box"]
    boxes: Float[np.ndarray, "box 4"]
    confidence: Float[np.ndarray, " box"]
    votes: Float[np.ndarray, " class"]  # the sum of its detections' scores
    colours: Float[np.ndarray, " bin"]  # the sum of their histograms, weighted by how clearly each was seen
    hidden: float = 0.0  # seconds in the gaps that were joined
    shot: int = 0  # the number of cuts before it
    parts: tuple[int, ...] = ()  # for a caller to tell which tracklets were joined

    def then(self, later: Self) -> Self:
        gap = max(float(later.seconds[0] - self.seconds[-1]) - _USUAL_STEP, 0.0)
        return replace(
            self,
            frames=np.append(self.frames, later.frames),
            seconds=np.append(self.seconds, later.seconds),
            boxes=np.vstack([self.boxes, later.boxes]),
            confidence=np.append(self.confidence, later.confidence),
            votes=self.votes + later.votes,
            colours=self.colours + later.colours,
            hidden=self.hidden + gap + later.hidden,
            parts=self.parts + later.parts,
        )

    @cached_property
    def family(self) -> int:
        return int(family_scores(self.votes).argmax())

    @cached_property
    def start(self) -> Ends:
        return self._fit(slice(0, max(np.searchsorted(self.seconds, self.seconds[0] + _END_SECONDS), 2)), 0)

    @cached_property
    def end(self) -> Ends:
        return self._fit(
            slice(min(np.searchsorted(self.seconds, self.seconds[-1] - _END_SECONDS) - len(self.frames), -2), None), -1
        )

    def _fit(self, rows: slice, at: int) -> Ends:
        """A straight line through these boxes, with a prior that the object stands still."""
        boxes, times = self.boxes[rows], self.seconds[rows] - self.seconds[at]
        points, offsets = centres(boxes), times - times.mean()
        weight = offsets @ offsets + (JITTER / SPEED[self.family]) ** 2
        velocity = offsets @ points / weight
        centre = (points.mean(axis=0) - velocity * times.mean() + points[at]) / 2
        fitted = (
            self.frames[at],
            self.seconds[at],
            centre,
            np.median(sides(boxes), axis=0),
            velocity,
            JITTER**2 / weight,
        )
        return Ends(*(np.asarray(value)[None] for value in fitted))


def surprise(
    squared: Float[np.ndarray, "*pair"], variance: Float[np.ndarray, "..."] | float, axes: int = 2
) -> Float[np.ndarray, "*pair"]:
    """The cost of a squared error under Student's t, whose heavy tails forgive a wrong box or a sudden turn."""
    freedom = 6
    return (freedom + axes) / 2 * np.log1p(squared / variance / freedom)


def shape_cost(
    a: Float[np.ndarray, "*#pair 2"], b: Float[np.ndarray, "*#pair 2"], seconds: Float[np.ndarray, "*#pair"]
) -> Float[np.ndarray, "*#pair"]:
    """Of a change in width and height. Strides and turns change the width more."""
    squared = np.log(a / b) ** 2
    return surprise(squared[..., 0], 0.25**2 + 0.02 * seconds, 1) + surprise(
        squared[..., 1], 0.1**2 + 0.01 * seconds, 1
    )

"""Links the detections of successive keyframes into tracklets. A doubtful link is left for `joining` to decide."""

from collections.abc import Iterable, Iterator

import numpy as np
from jaxtyping import Bool, Float
from scipy.optimize import linear_sum_assignment

from viref_jax.tracks.tracking.colours import colour_cost
from viref_jax.tracks.tracking.detections import (
    Detections,
    Keyframe,
    centres,
    covered,
    family_mismatch,
    family_scores,
    overlaps,
    sides,
    sizes,
)
from viref_jax.tracks.tracking.tracklets import ACCELERATION, JITTER, SPEED, Tracklet, shape_cost, surprise

_HIGHEST_COST = 9.0  # nats
_CONFIDENCE_WEIGHT = 5.0  # of a change in confidence, which keeps a real object apart from clutter beside it
_SURE = 0.9  # confidence
_CROSSING_OVERLAP = 0.15
_MARGIN = 2.0  # by which a link must beat its best rival


class _Growing:
    """A tracklet, with a Kalman filter of its centre. Both axes share one covariance, in box sizes."""

    def __init__(
        self, box: Float[np.ndarray, " 4"], colours: Float[np.ndarray, " bin"], family: int, shot: int
    ) -> None:
        self.state = np.stack([centres(box), np.zeros(2)])  # place and velocity
        self.covariance = np.diag([JITTER, SPEED[family]]) ** 2
        self.sides, self.recent_colours, self.shot = sides(box), colours, shot
        self.rows: list[tuple[float, ...]] = []  # frame, seconds, box and confidence
        self.votes = self.colours = np.zeros(1, np.float32)

    @property
    def confidence(self) -> float:
        return self.rows[-1][-1]

    def predict(self, seconds: float) -> None:
        step = np.array([[1, seconds], [0, 1]])
        noise = ACCELERATION**2 * np.array([[seconds**3 / 3, seconds**2 / 2], [seconds**2 / 2, seconds]])
        self.state, self.covariance = step @ self.state, step @ self.covariance @ step.T + noise

    def correct(self, box: Float[np.ndarray, " 4"], colours: Float[np.ndarray, " bin"], clarity: float) -> None:
        gain = self.covariance[0] / (self.covariance[0, 0] + JITTER**2)
        self.state = self.state + np.outer(gain, centres(box) - self.state[0])
        self.covariance = self.covariance - np.outer(gain, self.covariance[0])
        self.sides = (self.sides + sides(box)) / 2
        self.recent_colours = self.recent_colours + 0.4 * clarity * (colours - self.recent_colours)

    def finished(self) -> Tracklet:
        rows = np.array(self.rows)
        return Tracklet(
            rows[:, 0].astype(int), rows[:, 1], rows[:, 2:6], rows[:, 6], self.votes, self.colours, shot=self.shot
        )


def link(keyframes: Iterable[Keyframe], seconds: Float[np.ndarray, " frame"]) -> Iterator[Tracklet]:
    """Holds only the tracklets that are still growing."""
    growing: list[_Growing] = []
    shot, before = 0, 0.0
    for frame, found, after_cut in keyframes:
        shot += after_cut
        elapsed, before = seconds[frame] - before, seconds[frame]
        # Keyframes are far apart only while nothing moves.
        elapsed = min(elapsed, 1.0)
        for one in growing:
            one.predict(elapsed)
        links = {} if after_cut or not growing else _match(_costs(growing, found, elapsed))
        if links:
            crowded = _crowded(growing, found, links)
            links = {row: number for row, number in links.items() if not crowded[row]}
        continued = set(links.values())
        yield from (one.finished() for number, one in enumerate(growing) if number not in continued)

        hidden = covered(found.boxes, found.boxes) * (1 - np.eye(len(found.boxes)))
        confidence, family = found.confidence, found.family
        clarity = confidence * np.maximum(1 - 2 * (hidden * (family[:, None] == family[None])).sum(axis=1), 0.1)
        previous, growing = growing, []
        for row, (box, scores, colours) in enumerate(zip(*found, strict=True)):
            if row in links:
                one = previous[links[row]]
                one.correct(box, colours, float(clarity[row]))
            else:
                one = _Growing(box, colours, int(family[row]), shot)
            one.rows.append((frame, seconds[frame], *box.tolist(), float(confidence[row])))
            one.votes, one.colours = one.votes + scores, one.colours + clarity[row] * colours
            growing.append(one)
    yield from (one.finished() for one in growing)


def _costs(growing: list[_Growing], found: Detections, elapsed: float) -> Float[np.ndarray, "tracklet box"]:
    places, shapes, colours, votes, variance, confidence = (
        np.array(column)[:, None]
        for column in zip(
            *(
                (one.state[0], one.sides, one.recent_colours, one.votes, one.covariance[0, 0], one.confidence)
                for one in growing
            ),
            strict=True,
        )
    )
    variance = variance + JITTER**2
    squared = ((places - centres(found.boxes)[None]) ** 2).sum(axis=-1) / (
        np.sqrt(shapes.prod(axis=-1)) * sizes(found.boxes)[None]
    )
    return (
        surprise(squared, variance)
        + np.log(variance / JITTER**2 / 4) / 2
        + shape_cost(shapes, sides(found.boxes)[None], np.full((1, 1), elapsed))
        + _CONFIDENCE_WEIGHT * abs(confidence - found.confidence[None])
        + colour_cost(colours, found.colours[None])
        + family_mismatch(family_scores(votes).argmax(axis=-1), found.family[None])
    )


def _crowded(growing: list[_Growing], found: Detections, links: dict[int, int]) -> Bool[np.ndarray, " box"]:
    """The boxes into which another object has just vanished, or out of which one has come. Either may be in front."""
    lost = [one for number, one in enumerate(growing) if number not in links.values() and one.confidence > _SURE]
    boxes = np.array([[*(one.state[0] - one.sides / 2), *(one.state[0] + one.sides / 2)] for one in lost])
    families = np.array([family_scores(one.votes).argmax() for one in lost], int)
    new = found.take(~np.isin(np.arange(len(found.boxes)), list(links)) & (found.confidence > _SURE))
    boxes, families = np.vstack([boxes.reshape(-1, 4), new.boxes]), np.append(families, new.family)
    return ((overlaps(found.boxes, boxes) > _CROSSING_OVERLAP) & (found.family[:, None] == families[None])).any(axis=1)


def _match(costs: Float[np.ndarray, "tracklet box"]) -> dict[int, int]:
    """The tracklet of each box in the best assignment, where no exchange of partners is nearly as good."""
    gains = np.maximum(_HIGHEST_COST - costs, 0)
    rows, columns = linear_sum_assignment(gains, maximize=True)
    links = {}
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        own = gains[row, column]
        exchanges = gains[row, columns] + gains[rows, column] - gains[rows, columns]
        rivals = [*exchanges[rows != row], *np.delete(gains[row], columns), *np.delete(gains[:, column], rows)]
        if own > 0 and max(rivals, default=0) < max(own - _MARGIN, 1e-9):
            links[column] = row
    return links

"""The objects found in one frame, and the geometry of their boxes."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int, Real

from viref_jax.tracks.classes import CLASSES, LARGE_VEHICLES, TWO_WHEELERS
from viref_jax.tracks.tracking.colours import BINS

# A detector confuses the classes within a family, so a track may pass between them. "unknown" is any other thing that
# the detector knows, and may be of any family: seen from above, a car is often a "cell phone".
FAMILIES = (("person",), ("car", *LARGE_VEHICLES), TWO_WHEELERS, ("animal",), ("unknown", "object"))
PERSON, VEHICLE, TWO_WHEELER, ANIMAL, OTHER = range(len(FAMILIES))
_DUPLICATE_OVERLAP = 0.6
_IN_FAMILY = np.array([[name in family for family in FAMILIES] for name in CLASSES], np.float32)


class Detections(NamedTuple):
    boxes: Float[np.ndarray, "box 4"]  # left, top, right, bottom, in pixels
    scores: Float[np.ndarray, "box class"]  # the probability of each of CLASSES
    colours: Float[np.ndarray, "box bin"]

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        empty = (np.zeros((0, width), np.float32) for width in (4, len(CLASSES), BINS))
        return cls(*(np.concatenate(columns, dtype=np.float32) for columns in zip(empty, *parts, strict=True)))

    def take(self, rows: Bool[np.ndarray, " box"] | Int[np.ndarray, " n"] | slice) -> Self:
        return type(self)(*(column[rows] for column in self))

    @property
    def confidence(self) -> Float[np.ndarray, " box"]:
        return confidence_of(self.scores)

    @property
    def family(self) -> Int[np.ndarray, " box"]:
        return family_scores(self.scores).argmax(axis=1)


class Keyframe(NamedTuple):
    """A frame whose objects are known, from the detector or because the picture has not changed."""

    frame: int
    detections: Detections
    after_cut: bool = False


def family_scores(scores: Float[np.ndarray, "*box class"]) -> Float[np.ndarray, "*box family"]:
    return scores @ _IN_FAMILY


def confidence_of(scores: Float[np.ndarray, "box class"]) -> Float[np.ndarray, " box"]:
    """That there is an object. Doubt whether a vehicle is some other thing does not lower it."""
    families = family_scores(scores)
    return np.maximum(families.max(axis=1), families[:, VEHICLE] + families[:, OTHER])


def family_mismatch(a: Int[np.ndarray, "*#pair"], b: Int[np.ndarray, "*#pair"]) -> Float[np.ndarray, "*#pair"]:
    """The cost, in nats, of one object's being seen in both families."""
    return np.select([a == b, (a != OTHER) & (b != OTHER), (a == PERSON) | (b == PERSON)], [0.0, 8.0, 5.0], 1.0)


def centres(boxes: Float[np.ndarray, "*box 4"]) -> Float[np.ndarray, "*box 2"]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: Float[np.ndarray, "*box 4"]) -> Float[np.ndarray, "*box 2"]:
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 1e-3)


def sizes(boxes: Float[np.ndarray, "*box 4"]) -> Float[np.ndarray, "*box"]:
    """The side of a square of the same area: about 1.1 m for a person. Distances are measured in it."""
    return np.sqrt(sides(boxes).prod(axis=-1))


def interpolate(
    wanted: Real[np.ndarray, " wanted"], times: Real[np.ndarray, " box"], boxes: Float[np.ndarray, "box 4"]
) -> Float[np.ndarray, "wanted 4"]:
    return np.column_stack([np.interp(wanted, times, side) for side in boxes.T])


def covered(a: Float[np.ndarray, "a 4"], b: Float[np.ndarray, "b 4"]) -> Float[np.ndarray, "a b"]:
    """The share of each box of `a` that lies in each box of `b`."""
    common = np.minimum(a[:, None, 2:], b[None, :, 2:]) - np.maximum(a[:, None, :2], b[None, :, :2])
    return np.maximum(common, 0).prod(axis=-1) / sides(a).prod(axis=-1)[:, None]


def overlaps(a: Float[np.ndarray, "a 4"], b: Float[np.ndarray, "b 4"]) -> Float[np.ndarray, "a b"]:
    """Intersection over union."""
    share = covered(a, b)
    return share / (1 + (sizes(b)[None] / sizes(a)[:, None]) ** 2 - share)


def without_duplicates(found: Detections) -> Detections:
    """Non-maximum suppression within each family."""
    found = found.take(np.argsort(-found.confidence, kind="stable"))
    family = found.family
    alike = (family[:, None] == family[None]) | (family[:, None] == OTHER) | (family[None] == OTHER)
    same = alike & (overlaps(found.boxes, found.boxes) > _DUPLICATE_OVERLAP)
    kept = np.ones(len(family), bool)
    for row in range(len(kept)):
        kept[row] = not (same[row, :row] & kept[:row]).any()
    return found.take(kept)

"""Random distortions of training windows that keep their sentences true."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viref_jax.features.geometry import Distortion
from viref_jax.features.windows import Windows

_OTHER_SIDE = {"left": "right", "right": "left"}


@dataclass(frozen=True)
class Augmentation:
    """For box streams. Sizes are standard deviations, and shares are of the examples."""

    mirror: float = 0.0  # share flipped, with "left" and "right" swapped
    zoom: float = 0.0  # log of the factor by which the view is scaled
    pan: float = 0.0  # frame sizes
    pace: float = 0.0  # log of the factor by which all motion is sped up
    jitter: float = 0.0  # body sizes, at most
    broken: float = 0.0  # share whose window loses up to half of its length, as when a tracker drops an id
    classless: float = 0.0  # share without classes, and again of single objects without one


def mirrored(words: Sequence[str]) -> list[str]:
    # "Right behind" names no side, and in "left behind" it is a verb.
    intensified = ("behind", "after", "next", "beside", "before", "in", "ahead")
    following = (*words[1:], "")
    return [w if after in intensified else _OTHER_SIDE.get(w, w) for w, after in zip(words, following, strict=False)]


def disguise(
    windows: Windows, candidates: int, width: int, augmentation: Augmentation, random: np.random.Generator
) -> tuple[Windows, Distortion]:
    """The `candidates` windows of one example lie side by side, and share their camera and tracker."""
    count = len(windows.start)

    def shared(values: np.ndarray) -> np.ndarray:
        return np.repeat(values, candidates, axis=0)

    def happens(share: float) -> np.ndarray:
        return shared(random.random(count // candidates) < share)

    def normal(size: float, *shape: int) -> np.ndarray:
        return shared(size * random.standard_normal((count // candidates, *shape), np.float32))

    lost = random.random((2, count)) * happens(augmentation.broken) * (windows.end - windows.start) / 4
    shakiness = shared(augmentation.jitter * random.random(count // candidates, np.float32) ** 2)
    distortion = Distortion(
        mirror=happens(augmentation.mirror),
        zoom=np.exp(normal(augmentation.zoom, 1) + normal(augmentation.zoom / 4, 2)),
        pan=normal(augmentation.pan, 2),
        pace=np.exp(normal(augmentation.pace)),
        jitter=random.standard_normal((count, 2, width, 6), np.float32) * shakiness[:, None, None, None],
        classless=happens(augmentation.classless)[:, None] | (random.random((count, 2)) < augmentation.classless / 2),
    )
    return windows._replace(start=windows.start + lost[0], end=windows.end - lost[1]), distortion

"""What the detector is shown of a frame: all of it, scaled down, and magnified tiles where small things move."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float
from PIL import Image

from viref_jax.backbones.detector import Detector
from viref_jax.tracks.classes import CLASSES, class_of
from viref_jax.tracks.tracking.colours import histograms
from viref_jax.tracks.tracking.detections import (
    Detections,
    centres,
    confidence_of,
    covered,
    overlaps,
    sides,
    without_duplicates,
)

LOWEST_CONFIDENCE = 0.5

_VIEW_PIXELS = 768 * 576  # of the whole frame as the detector sees it
_SHORTEST_SIDE = 432  # a smaller frame is enlarged
_TILE = np.array([512, 384])
_MAGNIFICATION = 2.15  # of a tile against the whole view: a 1080p frame's own pixels
_SMALL = 40  # pixels of the whole view, under which the detector misses objects
_LUGGAGE = ("backpack", "handbag", "suitcase")


class Views:
    """Regions and boxes are in the frame's pixels. The pictures may be smaller than the frame."""

    def __init__(self, detector: Detector, width: int, height: int) -> None:
        self._detector = detector
        self._classes = np.eye(len(CLASSES), dtype=np.float32)[[_class_number(name) for name in detector.class_names]]
        self.frame = np.array([0, 0, width, height], np.float32)
        scale = min((_VIEW_PIXELS / (width * height)) ** 0.5, max(_SHORTEST_SIDE / min(width, height), 1))
        self._view = np.maximum(np.round(self.frame[2:] * scale), 1).astype(int)
        self._tile = np.minimum(_TILE, self._view * _MAGNIFICATION).astype(int)
        self._tile_region = self._tile / (scale * _MAGNIFICATION)
        self.small = _SMALL / scale if scale < 0.8 else 0.0  # a frame that is seen almost in full gets no tiles
        self.reduction = max(int(1.1 / (scale * _MAGNIFICATION)), 1)  # of a picture, that loses nothing of a tile

    def whole(self, pictures: Sequence[Image.Image]) -> list[Detections]:
        return self._detect([(picture, self.frame) for picture in pictures], self._view)

    def tiles(self, wanted: Sequence[tuple[Image.Image, Float[np.ndarray, " 4"]]]) -> list[Detections]:
        """The small objects that lie whole in each tile. The whole view shows the larger ones better."""
        return [
            found.take(self.within(found.boxes, tile[None]) & (sides(found.boxes).max(axis=1) < 3 * self.small))
            for found, (_, tile) in zip(self._detect(wanted, self._tile), wanted, strict=True)
        ]

    def combined(
        self, whole: Detections, magnified: Sequence[Detections], tiles: Float[np.ndarray, "tile 4"]
    ) -> Detections:
        """Each object from one view: a small one from the first tile that holds it, and a large one from the whole."""
        parts = [whole.take(~(self.is_small(whole.boxes) & self.within(whole.boxes, tiles)))]
        for number, found in enumerate(magnified):
            is_known = (overlaps(found.boxes, parts[0].boxes) > 0.3).any(axis=1)
            parts.append(found.take(~is_known & ~self.within(found.boxes, tiles[:number])))
        return Detections.concatenate(parts)

    def is_small(self, boxes: Float[np.ndarray, "box 4"]) -> Bool[np.ndarray, " box"]:
        return sides(boxes).max(axis=1) < self.small

    def within(self, boxes: Float[np.ndarray, "box 4"], tiles: Float[np.ndarray, "tile 4"]) -> Bool[np.ndarray, " box"]:
        """Which boxes keep clear of some tile's edges, other than the frame's own."""
        return covered(boxes, self._inner(tiles)).max(axis=1, initial=0) > 0.999

    def cover(self, targets: Float[np.ndarray, "target 4"], most: int) -> Float[np.ndarray, "tile 4"]:
        """Few tiles that hold as many of these boxes as they can."""
        tiles = self._around(centres(targets))
        holds = covered(targets, self._inner(tiles)) > 0.999
        chosen: list[int] = []
        while holds.any() and len(chosen) < most:
            chosen.append(int(holds.sum(axis=0).argmax()))
            holds[holds[:, chosen[-1]]] = False
        return tiles[chosen]

    def sweep(self) -> Float[np.ndarray, "tile 4"]:
        """Overlapping tiles over all of the frame."""
        counts = np.ceil((self.frame[2:] - self.small) / (self._tile_region - self.small)).astype(int)
        axes = map(np.linspace, self._tile_region / 2, self.frame[2:] - self._tile_region / 2, counts)
        return self._around(np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2))

    def _around(self, points: Float[np.ndarray, "tile 2"]) -> Float[np.ndarray, "tile 4"]:
        corners = np.round(points - self._tile_region / 2).clip(0, np.maximum(self.frame[2:] - self._tile_region, 0))
        return np.hstack([corners, np.minimum(corners + self._tile_region, self.frame[2:])])

    def _inner(self, tiles: Float[np.ndarray, "tile 4"]) -> Float[np.ndarray, "tile 4"]:
        return tiles + np.where(abs(tiles - self.frame) < 1, -1, 1) * np.array([1, 1, -1, -1]) * self.small / 16

    def _detect(
        self, wanted: Sequence[tuple[Image.Image, Float[np.ndarray, " 4"]]], size: np.ndarray
    ) -> list[Detections]:
        if not wanted:
            return []
        shrink = np.tile(wanted[0][0].size / self.frame[2:], 2)
        limits = np.tile(wanted[0][0].size, 2)
        images = [
            picture.resize(tuple(size), Image.Resampling.BILINEAR, tuple(np.minimum(region * shrink, limits)))
            for picture, region in wanted
        ]
        pixels = np.stack([np.asarray(image) for image in images])
        found = []
        for image, (_, region), boxes, probabilities in zip(
            pixels, wanted, *self._detector.detect(pixels), strict=True
        ):
            scores = probabilities @ self._classes
            kept = confidence_of(scores) >= LOWEST_CONFIDENCE
            boxes = boxes[kept].clip(0, 1)
            placed = np.tile(region[:2], 2) + boxes * np.tile(sides(region), 2)
            one = Detections(placed, scores[kept], histograms(image, boxes * np.tile(size, 2)))
            found.append(without_duplicates(one))
        return found


def _class_number(name: str) -> int:
    label = class_of(name)
    return CLASSES.index("unknown" if label == "object" and name not in _LUGGAGE else label)

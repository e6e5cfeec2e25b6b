"""Videos of coloured blocks on a grey ground, and a detector that finds the blocks in the pixels."""

from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from scipy import ndimage

from viref_jax.backbones.detector import Candidates

RED, GREEN, BLUE, GREY = (220, 30, 30), (30, 200, 30), (30, 30, 220), (70, 70, 70)


class Block(NamedTuple):
    """Moves in straight lines between its (second, x, y) marks, and is there from the first to the last."""

    colour: tuple
    marks: list
    size: tuple = (16, 40)

    def box(self, second):
        times, *place = np.transpose(self.marks)
        corner = np.array([np.interp(second, times, axis) for axis in place])
        return np.r_[corner, corner + self.size] if times[0] <= second <= times[-1] else None


def ground(size, seed=0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=size[::-1]), 5)
    return np.repeat((128 + 30 * noise / noise.std()).clip(0, 255).astype(np.uint8)[..., None], 3, axis=-1)


def paint(background, blocks, second):
    picture = background.copy()
    for block in blocks:
        if (box := block.box(second)) is not None:
            left, top, right, bottom = np.maximum(box.round().astype(int), 0)
            picture[top:bottom, left:right] = block.colour
    return picture


def write(path, pictures, fps=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=fps, options={"preset": "ultrafast", "crf": "12", "g": "30"})
        for number, picture in enumerate(pictures):
            if not number:
                stream.cctx.height, stream.cctx.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")))
        container.mux(stream.encode())
    return Path(path)


def film(path, blocks, seconds, size=(576, 432), fps=10):
    background = ground(size)
    return write(path, (paint(background, blocks, frame / fps) for frame in range(round(seconds * fps))), fps)


class BlockDetector:
    """A tall block is a person, and a wide one a car. Like a real detector, it misses what is small."""

    class_names = ("person", "car")

    def __init__(self):
        self.images = 0

    def detect(self, images):
        self.images += len(images)
        boxes, probabilities = np.zeros((len(images), 20, 4), np.float32), np.zeros((len(images), 20, 2), np.float32)
        for number, image in enumerate(images[:, ::2, ::2]):
            dull = (image[..., 0] < 80).astype(int) + (image[..., 1] < 80) + (image[..., 2] < 80)
            masks = ((image[..., channel] > 160) & (dull == 2) for channel in range(3))
            parts = [part for mask in masks if mask.any() for part in ndimage.find_objects(ndimage.label(mask)[0])]
            for row, (y, x) in enumerate(part for part in parts if part[0].stop - part[0].start >= 10):
                boxes[number, row] = np.divide([x.start, y.start, x.stop, y.stop], image.shape[1::-1] * 2)
                probabilities[number, row, int(x.stop - x.start > y.stop - y.start)] = 0.95
        return Candidates(boxes, probabilities)

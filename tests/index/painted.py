"""Four coloured boxes on video, and a colour meter that stands in for SigLIP."""

import numpy as np
from PIL import Image, ImageDraw

from tests.drawn import line

COLOURS = ("red", "green", "blue")
SIZE = (320, 240)
# Two look-alike couples: in each, the odd id follows the even one.
WORN = {1: "red", 2: "blue", 3: "blue", 4: "red"}
TRACKS = [line(n, 0, 5, (90 - 60 * (n % 2), 50 + 130 * (n > 2)), (35, 0), fps=4) for n in WORN]


class ColourMeter:
    width, image_size, batch_size, scale = 4, 32, 4, 20.0

    def __init__(self, checkpoint):
        self.checkpoint, self.images = checkpoint, 0

    def embed_images(self, images):
        images = np.reshape(list(images), (-1, self.image_size, self.image_size, 3))
        self.images += len(images)
        return np.c_[images[:, 16, 16] > 100, np.ones(len(images))] / np.sqrt(2)

    def embed_texts(self, texts):
        kinds = ("person", "man", "pedestrian")
        return np.array([[*(c in text for c in COLOURS), any(kind in text for kind in kinds)] for text in texts]) / 2


def paint(frames, worn=WORN):
    frames.mkdir(parents=True, exist_ok=True)
    for frame in TRACKS[0].frames:
        image = Image.new("RGB", SIZE)
        for track in TRACKS:
            ImageDraw.Draw(image).rectangle(track.boxes[frame].tolist(), worn[track.id])
        image.save(frames / f"{frame:03}.png")
    return frames

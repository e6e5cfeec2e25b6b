"""Pictures and videos of made-up scenery, through a camera whose motion is known."""

import av
import numpy as np
from PIL import Image
from scipy import ndimage

WIDTH, HEIGHT = 240, 160


def scenery(seed=0, size=(500, 1200)):
    noise = np.random.default_rng(seed).normal(size=size)
    texture = 2 * ndimage.gaussian_filter(noise, 2) + 5 * ndimage.gaussian_filter(noise, 6)
    return Image.fromarray((128 + 120 * texture).clip(0, 255).astype(np.uint8))


def window(x=0.0, y=0.0, scale=1.0, roll=0.0):
    """From a picture's pixels to the scenery's, for a camera that is moved so far from its resting place."""
    cos, sin = scale * np.cos(roll), scale * np.sin(roll)
    to_centre = np.array([[1, 0, -WIDTH / 2], [0, 1, -HEIGHT / 2], [0, 0, 1]])
    return np.array([[cos, -sin, 300 + x], [sin, cos, 250 + y], [0, 0, 1]]) @ to_centre


def seen(image, transform):
    coefficients = (transform / transform[2, 2]).ravel()[:8]
    return np.array(
        image.transform((WIDTH, HEIGHT), Image.Transform.PERSPECTIVE, coefficients, Image.Resampling.BICUBIC)
    )


def from_a_train(image, seconds):
    """Bands of scenery that pass by the faster the nearer they are."""
    bands = [seen(image, window(x=speed * seconds)) for speed in (3, 12, 25, 45)]
    return np.concatenate([np.split(band, 4)[n] for n, band in enumerate(bands)])


def write(path, pictures, fps=10, **options):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "veryfast", "crf": "20", **options})
        stream.cctx.width, stream.cctx.height, stream.cctx.thread_count = WIDTH, HEIGHT, 1
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="gray")))
        container.mux(stream.encode())
    return path

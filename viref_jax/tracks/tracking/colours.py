"""What a box looks like, as colour histograms of its top, middle and bottom."""

import numpy as np
from jaxtyping import Float, UInt8

_BANDS, _ROWS, _COLUMNS = 3, 12, 12  # samples in each band
# Bin centres of brightness and of two colour differences. Clothes are mostly dark and dull, so bins are dense there.
_CENTRES = ((15, 45, 90, 150, 225), (-45, -10, 10, 45), (-45, -10, 10, 45))
_TO_YCC = np.array([[0.299, -0.169, 0.5], [0.587, -0.331, -0.419], [0.114, 0.5, -0.081]], np.float32)
_COST_PER_DISTANCE, _USUAL_DISTANCE = 30.0, 0.2  # between two sightings of one object
BINS = _BANDS * int(np.prod([len(centres) for centres in _CENTRES]))


def histograms(
    picture: UInt8[np.ndarray, "height width 3"], boxes: Float[np.ndarray, "box 4"]
) -> Float[np.ndarray, "box bin"]:
    """Each sums to 1. Only the middle of a box is sampled, since its sides are mostly background."""
    down, across = np.linspace(0.1, 0.9, _BANDS * _ROWS)[None], np.linspace(0.25, 0.75, _COLUMNS)[None]
    rows = (boxes[:, 1:2] * (1 - down) + boxes[:, 3:4] * down).astype(int).clip(0, picture.shape[0] - 1)
    columns = (boxes[:, 0:1] * (1 - across) + boxes[:, 2:3] * across).astype(int).clip(0, picture.shape[1] - 1)
    pixels = picture[rows[:, :, None], columns[:, None, :]].reshape(-1, _ROWS * _COLUMNS, 3) @ _TO_YCC
    # Each sample is shared between the two nearest bins of each channel.
    luma, blue, red = (
        np.stack([np.interp(pixels[..., channel], centres, unit) for unit in np.eye(len(centres))], axis=-1)
        for channel, centres in enumerate(_CENTRES)
    )
    counts = np.einsum("bsy,bsu,bsv->byuv", luma, blue, red, optimize=True)
    return (counts.reshape(-1, BINS) / (_BANDS * _ROWS * _COLUMNS)).astype(np.float32)


def colour_cost(a: Float[np.ndarray, "*#pair bin"], b: Float[np.ndarray, "*#pair bin"]) -> Float[np.ndarray, "*#pair"]:
    """In nats, of their being one object's. It is negative where the colours speak for that."""
    return _COST_PER_DISTANCE * (colour_distance(a, b) - _USUAL_DISTANCE)


def colour_distance(
    a: Float[np.ndarray, "*#pair bin"], b: Float[np.ndarray, "*#pair bin"]
) -> Float[np.ndarray, "*#pair"]:
    """Hellinger's: 0 for equal histograms, 1 for those that share no colour."""
    return np.sqrt(np.maximum(1 - np.einsum("...b,...b->...", np.sqrt(a), np.sqrt(b)), 0))

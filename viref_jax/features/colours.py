"""The colours of the parts of a box, as shares of its pixels: cheap evidence that complements SigLIP's."""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

# Indexes hold shares in the order of these two tuples.
PARTS = ("head", "top", "bottom", "body")  # "body" is the middle of any object, such as a vehicle's paint
SHADES = (
    "black", "dark grey", "grey", "white", "red", "maroon", "pink", "orange", "brown", "beige", "yellow", "olive",
    "green", "dark green", "light green", "teal", "light blue", "blue", "navy", "purple",
)  # fmt: skip

_GREYS = {52: "black", 92: "dark grey", 190: "grey", np.inf: "white"}  # by the value, of 255, that they stay below
# By the hue, in degrees, that they stay below: the names of the dark, dull, vivid and pale tones.
_HUES = {
    14: ("maroon", "maroon", "red", "pink"),
    42: ("brown", "brown", "orange", "beige"),
    66: ("olive", "olive", "yellow", "beige"),
    90: ("olive", "olive", "green", "light green"),
    165: ("dark green", "green", "green", "light green"),
    195: ("teal", "teal", "teal", "light blue"),
    252: ("navy", "blue", "blue", "light blue"),
    310: ("purple", "purple", "purple", "purple"),
    342: ("purple", "purple", "pink", "pink"),
    np.inf: ("maroon", "maroon", "red", "pink"),
}
_DARKEST_RED = 45  # below this value a warm tint is that of dark brown
_GREY_SHADES = np.array([SHADES.index(name) for name in _GREYS.values()])
_HUE_SHADES = np.array([[SHADES.index(name) for name in tones] for tones in _HUES.values()])

# Left, top, right and bottom of each of `PARTS`, as fractions of the box.
_WHOLE_BODY = np.array(
    [[0.3, 0.01, 0.7, 0.1], [0.22, 0.2, 0.78, 0.48], [0.15, 0.58, 0.85, 0.88], [0.1, 0.15, 0.9, 0.85]]
)
_UPPER_BODY = np.array([[0.35, 0.02, 0.65, 0.15], [0.2, 0.35, 0.8, 0.75], [0, 0, 0, 0], [0.1, 0.15, 0.9, 0.85]])
_STANDING = 1.45  # least height over width of a box that holds legs
_STANDING_IF_CUT = 2.3  # the same, for a box at the picture's lower edge
_SAMPLES = 40  # points along each side of a box
_SURROUNDINGS = 0.3  # of a box's width and height, on each side
_LEAST_VISIBLE = 0.4  # of a part
_LEAST_PIXELS = 24  # in a part

_NORMAL_WHITE = 190  # the value that a well exposed picture's brightest tenth begins at
_MOST_GAIN = 2.0
_DARKNESS = 55  # where a box and its surroundings stay below this value, everything looks black
_COLOURLESS = 6  # the chroma, of 255, that a grey-scale picture stays below


class Lighting(NamedTuple):
    gains: Float[np.ndarray, " 3"]  # for red, green and blue; they undo under-exposure and a colour cast
    has_colour: bool

    @classmethod
    def of(cls, frame: UInt8[np.ndarray, "height width 3"]) -> Self:
        step = max(min(frame.shape[:2]) // 100, 1)
        pixels = frame[::step, ::step].reshape(-1, 3).astype(np.float32)
        value, chroma = pixels.max(axis=1), np.ptp(pixels, axis=1)
        bright = float(np.quantile(value, 0.9))
        whites = pixels[(value >= np.median(value)) & (chroma < 0.2 * value)]
        white = np.median(whites, axis=0) if len(whites) > len(pixels) / 20 else np.ones(3)
        balance = white.mean() / white
        exposure = np.clip(_NORMAL_WHITE / max(bright, 1), 1, _MOST_GAIN)
        return cls(exposure * balance, bool(np.ptp(pixels * balance[None], axis=1).max() >= _COLOURLESS))

    def corrected(self, pixels: UInt8[np.ndarray, "rows columns 3"]) -> UInt8[np.ndarray, "rows columns 3"]:
        """A pixel that would overflow is scaled down as a whole, which keeps its hue."""
        scaled = pixels * self.gains.astype(np.float32)[None, None]
        return (scaled * (255 / np.maximum(scaled.max(axis=-1, keepdims=True), 255))).astype(np.uint8)


class Colours(NamedTuple):
    shares: Float[np.ndarray, "part shade"]  # a part's sum to 1; or to 0 if it is hidden, tiny, unlit or grey-scale
    visible: float  # the fraction of the box that is in the picture and behind no other box


def measure_colours(
    frame: UInt8[np.ndarray, "height width 3"],
    lighting: Lighting,
    box: Float[np.ndarray, " 4"],
    nearer: Float[np.ndarray, "other 4"],
) -> Colours:
    """Leaves out the pixels in `nearer` boxes, and discounts those of the colours that surround the box."""
    size, corner = box[2:] - box[:2], np.array(frame.shape[1::-1])
    margin = round(_SURROUNDINGS * _SAMPLES)
    steps = (np.arange(-margin, _SAMPLES + margin) + 0.5) / _SAMPLES
    places = np.stack(np.meshgrid(steps, steps), axis=-1)  # as fractions of the box
    points = box[None, None, :2] + places * size[None, None]
    x, y = np.clip(points.astype(int), 0, corner[None, None] - 1).transpose(2, 0, 1)
    pixels = lighting.corrected(frame[y, x])

    is_visible = _within(points, np.r_[0.0, 0, corner][None])[0] & ~_within(points, nearer).any(axis=0)
    is_own = _within(places, np.array([[0.0, 0, 1, 1]]))[0]
    has_legs = size[1] / size[0] >= (_STANDING_IF_CUT if abs(box[3] - corner[1]) < 3 else _STANDING)
    bins = np.ravel_multi_index(tuple(pixels.transpose(2, 0, 1) // 32), (8, 8, 8))
    around = _frequencies(bins, is_visible & ~is_own)
    is_lit = lighting.has_colour and np.quantile(pixels.max(axis=-1), 0.95) >= _DARKNESS
    shades, shares = shade_of(pixels), np.zeros((len(PARTS), len(SHADES)), np.float32)
    for row, in_part in zip(shares, _within(places, _WHOLE_BODY if has_legs else _UPPER_BODY), strict=True):
        seen = in_part & is_visible
        is_enough = seen.sum() * size.prod() / _SAMPLES**2 >= _LEAST_PIXELS
        if is_lit and is_enough and seen.sum() >= _LEAST_VISIBLE * in_part.sum():
            inside = _frequencies(bins, seen)[seen]
            weights = (inside / (inside + around[seen])) ** 3
            row[:] = np.bincount(shades[seen], weights, len(SHADES)) / weights.sum()
    return Colours(shares, float(is_visible[is_own].mean()))


def shade_of(pixels: UInt8[np.ndarray, "*shape 3"]) -> Int[np.ndarray, "*shape"]:
    """Positions in `SHADES`."""
    red, green, blue = np.moveaxis(pixels.astype(np.float32), -1, 0)
    value, chroma = pixels.max(axis=-1), np.ptp(pixels, axis=-1)
    hue = np.degrees(np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue)) % 360
    is_weak = chroma < 0.5 * value
    vivid_from = np.where((hue >= 14) & (hue < 42), 95, 135)  # orange in shade is more common than a strong brown
    tone = np.select([value < 95, value < np.where(is_weak, 170, vivid_from), is_weak], [0, 1, 3], 2)
    coloured = _HUE_SHADES[np.searchsorted(list(_HUES), hue, side="right"), tone]
    is_brown = (coloured == SHADES.index("maroon")) & (value < _DARKEST_RED)
    coloured = np.where(is_brown, SHADES.index("brown"), coloured)
    grey = _GREY_SHADES[np.searchsorted(list(_GREYS), value, side="right")]
    return np.where(chroma < 12 + 0.11 * value, grey, coloured)


def _within(
    points: Float[np.ndarray, "row column 2"], boxes: Float[np.ndarray, "box 4"]
) -> Bool[np.ndarray, "box row column"]:
    is_between = (points[None] >= boxes[:, None, None, :2]) & (points[None] < boxes[:, None, None, 2:])
    return is_between[..., 0] & is_between[..., 1]


def _frequencies(
    bins: Int[np.ndarray, "row column"], chosen: Bool[np.ndarray, "row column"]
) -> Float[np.ndarray, "row column"]:
    """How common each point's colour is among the chosen points."""
    return np.bincount(bins[chosen], minlength=bins.max() + 1)[bins] / max(chosen.sum(), 1)

"""Paints the sample scenes. Objects of one class look alike unless given a colour, so only motion tells them apart."""

import math
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path

import av
import numpy as np
from etils import epath
from PIL import Image, ImageColor, ImageDraw, ImageFilter

from viref_jax.runtime.files import replacing
from viref_jax.sample.scenes import BAY_COLUMNS, BAY_LINES, CAR_PARK, HEIGHT, PAVEMENT, ROAD, SIZES, SLANT, WIDTH
from viref_jax.tracks.scene import Scene, Track, TrackId

_USUAL_COLOURS = {"person": "#3f6fb0", "car": "#d5dae0"}
_OVERSAMPLING = 3  # Pillow draws without antialiasing, so we draw large and shrink
_POSES = 10  # in a stride of two steps
_SHADOW = (20, 25, 35, 80)

_Colour = str | tuple[int, ...]


def paint(scene: Scene, colours: Mapping[TrackId, str] | None = None) -> Iterator[Image.Image]:
    """Every frame of a sample scene. `colours` holds a shirt's or a car's CSS colour, for any of the track ids."""
    for frame in range(max(track.frames[-1] for track in scene.tracks) + 1):
        image = _ground().copy()
        present = [(track, box) for track in scene.tracks for box in track.boxes[track.frames == frame].tolist()]
        for track, box in sorted(present, key=lambda entry: entry[1][3]):  # the nearer hides the farther
            _place(image, track, box, (colours or {}).get(track.id, _USUAL_COLOURS[track.label]))
        yield image


def write_video(path: Path, scene: Scene, colours: Mapping[TrackId, str] | None = None) -> None:
    """Writes `paint`'s frames as an H.264 mp4 that browsers play."""
    with replacing(epath.Path(path)) as scratch, av.open(str(scratch), "w", format="mp4") as container:
        stream = container.add_stream("h264", rate=round(scene.fps), options={"preset": "veryfast", "crf": "18"})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = scene.width, scene.height, "yuv420p"
        for image in paint(scene, colours):
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())


def _place(image: Image.Image, track: Track, box: list[float], colour: str) -> None:
    left, top, right, bottom = map(round, box)
    height = bottom - top
    # The frame's edge cuts a box short, so the figure's width comes from its height.
    width = round(height * SIZES[track.label][0] / SIZES[track.label][1])
    left = right - width if left == 0 else left
    # A stride covers 0.8 body heights, so feet keep pace with the ground at any speed.
    pose = int(left / (0.8 * (track.boxes[0, 3] - track.boxes[0, 1])) * _POSES) % _POSES
    leftwards = bool(track.boxes[-1, 0] < track.boxes[0, 0])
    figure = _figure(track.label, colour, (width, height), pose if track.label == "person" else 0, leftwards)
    image.paste(figure, (left, top), figure)


class _Canvas:
    """Draws in units of its own choosing, with smooth edges."""

    def __init__(self, size: tuple[int, int], units: tuple[int, int]) -> None:
        self._image = Image.new("RGBA", (size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING))
        self._draw = ImageDraw.Draw(self._image)
        self._scale = np.divide(self._image.size, units)

    def box(self, colour: _Colour, *corners: float, radius: float = 0) -> None:
        self._draw.rounded_rectangle(self._pixels(corners), radius * self._scale[0], colour)

    def oval(self, colour: _Colour, *corners: float) -> None:
        self._draw.ellipse(self._pixels(corners), colour)

    def shape(self, colour: _Colour, *points: float) -> None:
        self._draw.polygon(self._pixels(points), colour)

    def line(self, colour: _Colour, *points: float, width: float) -> None:
        self._draw.line(self._pixels(points), colour, round(width * self._scale[0]), joint="curve")

    def finish(self) -> Image.Image:
        return self._image.reduce(_OVERSAMPLING)

    def _pixels(self, coordinates: tuple[float, ...]) -> list[float]:
        return (np.reshape(coordinates, (-1, 2)) * self._scale).ravel().tolist()


def _shade(colour: str, light: float) -> tuple[int, ...]:
    return tuple(min(round(channel * light), 255) for channel in ImageColor.getrgb(colour)[:3])


@lru_cache(maxsize=1024)
def _figure(label: str, colour: str, size: tuple[int, int], pose: int, leftwards: bool) -> Image.Image:
    canvas = _Canvas(size, SIZES[label])
    if label == "person":
        _draw_person(canvas, colour, math.sin(2 * math.pi * pose / _POSES))
    else:
        _draw_car(canvas, colour)
    return canvas.finish().transpose(Image.Transpose.FLIP_LEFT_RIGHT) if leftwards else canvas.finish()


def _draw_person(canvas: _Canvas, colour: str, swing: float) -> None:
    skin = "#d9a582"
    canvas.oval(_SHADOW, 0, 35.5, 16, 40)
    canvas.line(_shade(colour, 0.6), 8, 11, 8 + 2.5 * swing, 17, 8.5 + 5 * swing, 22, width=2.6)
    for trousers, step in (("#222834", -swing), ("#39414f", swing)):
        canvas.line(trousers, 8, 21, 8.8 + 3 * step, 29, 7.5 + 5 * step, 37, width=3.6)
        canvas.oval("#16181d", 5.6 + 5 * step, 36, 10.8 + 5 * step, 38.6)
    canvas.box(_shade(colour, 0.85), 3.6, 8.5, 12.2, 23, radius=3)
    canvas.box(colour, 5.4, 8.5, 12.2, 23, radius=3)
    canvas.line(_shade(colour, 1.22), 8, 10.5, 8 - 2.5 * swing, 16.5, 8.5 - 5 * swing, 21, width=2.8)
    canvas.oval(skin, 7.2 - 5.2 * swing, 20.4, 9.8 - 5.2 * swing, 23.2)
    canvas.oval("#33261f", 4.6, 0.2, 11.6, 7.4)
    canvas.oval(skin, 6.6, 2.6, 11.8, 8.8)


def _draw_car(canvas: _Canvas, colour: str) -> None:
    canvas.box(_SHADOW, 0, 22, 70, 36, radius=7)
    canvas.box(_shade(colour, 0.76), 1, 13, 69, 31, radius=5)  # flank
    canvas.box(colour, 1, 7, 69, 22, radius=6)  # bonnet and boot
    canvas.shape(_shade(colour, 0.84), 10, 8, 19, 1, 42, 1, 53, 8, 52, 21, 9, 21)  # cabin
    canvas.shape("#4b6178", 42, 1.5, 52.5, 8, 51.5, 20, 41, 11.5)  # windscreen
    canvas.shape("#3a4c5f", 19, 1.5, 10.5, 8, 9.5, 20, 18, 11.5)
    canvas.box(_shade(colour, 1.1), 18, 0.5, 42, 11.5, radius=2.5)  # roof
    canvas.shape("#2b3947", 19.5, 13, 29, 13, 29, 19.6, 12.5, 19.6)
    canvas.shape("#2b3947", 31, 13, 40, 13, 48, 19.6, 31, 19.6)
    canvas.line(_shade(colour, 0.6), 30, 21.5, 30, 30, width=0.5)
    canvas.box("#fff3c4", 65, 21, 69, 24, radius=1)
    canvas.box("#c23b32", 1, 21, 4, 24, radius=1)
    for axle in (15, 55):
        canvas.oval("#17191d", axle - 5.5, 24, axle + 5.5, 34.5)
        canvas.oval("#9aa1a9", axle - 2.6, 27, axle + 2.6, 32)


@cache
def _ground() -> Image.Image:
    rng = np.random.default_rng(0)
    canvas = _Canvas((WIDTH, HEIGHT), (WIDTH, HEIGHT))
    canvas.box("#86a868", 0, 0, WIDTH, HEIGHT)
    _draw_car_park(canvas)
    _draw_road(canvas)
    _draw_pavement(canvas, rng)
    for x in range(15, WIDTH, 52):
        _draw_bush(canvas, x + rng.uniform(-12, 12), rng.uniform(12, 19), rng.uniform(11, 17))
    image = canvas.finish().convert("RGB")
    grain = Image.fromarray(rng.integers(0, 256, (HEIGHT, WIDTH), np.uint8)).filter(ImageFilter.GaussianBlur(0.5))
    return Image.blend(image, grain.convert("RGB"), 0.05)


def _draw_car_park(canvas: _Canvas) -> None:
    canvas.box("#c9c6bc", 0, CAR_PARK[0] - 2, WIDTH, CAR_PARK[1] + 2)
    canvas.box("#858a91", 0, CAR_PARK[0], WIDTH, CAR_PARK[1])
    for column in BAY_COLUMNS:
        ends = [(column + SLANT * (y - BAY_LINES[1]), y) for y in BAY_LINES]
        for x, y in ends:
            canvas.line("#e9eaea", x - 42, y, x + 38, y, width=1.2)
        canvas.line("#e9eaea", ends[0][0] + 38, ends[0][1], ends[-1][0] + 38, ends[-1][1], width=1.4)


def _draw_road(canvas: _Canvas) -> None:
    top, bottom = ROAD
    canvas.box("#c9c6bc", 0, top - 2, WIDTH, top)
    canvas.box("#575c65", 0, top, WIDTH, bottom)
    for y in (top + 4, bottom - 4):
        canvas.line("#cdb863", 0, y, WIDTH, y, width=1)
    for x in range(8, WIDTH, 56):
        canvas.line("#e9eaea", x, (top + bottom) / 2, x + 28, (top + bottom) / 2, width=1.8)


def _draw_pavement(canvas: _Canvas, rng: np.random.Generator) -> None:
    top, bottom = PAVEMENT
    canvas.box("#e4e0d5", 0, ROAD[1], WIDTH, top)
    canvas.box("#bdb5a6", 0, top, WIDTH, bottom)
    depth, length = 17.25, 40
    for y in np.arange(top, bottom, depth):
        for x in np.arange(0, WIDTH + 3 * length, length) + SLANT * (y - top):
            far, near, shift = y + 0.5, y + depth - 0.5, SLANT * depth
            slab = (x, far, x + length - 1, far, x + length - 1 + shift, near, x + shift, near)
            canvas.shape(_shade("#d6cfc0", rng.uniform(0.975, 1.025)), *slab)


def _draw_bush(canvas: _Canvas, x: float, y: float, radius: float) -> None:
    canvas.oval("#6d8f55", x - 1.4 * radius, y + 0.3 * radius, x + radius, y + 1.15 * radius)
    for colour, size in (("#3f6b3f", 1.0), ("#4f7f49", 0.78), ("#649456", 0.45)):
        centre_x, centre_y, reach = x + 0.4 * radius * (1 - size), y - 0.6 * radius * (1 - size), size * radius
        canvas.oval(colour, centre_x - 1.1 * reach, centre_y - reach, centre_x + 1.1 * reach, centre_y + reach)

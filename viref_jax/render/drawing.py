"""Draws a moment: boxes, paths and zones over the video's frames, or on a plain ground where there is no video."""

import textwrap
from collections.abc import Iterator

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from viref_jax.render.clearest import clearest_frame
from viref_jax.render.fonts import lettering, typeset
from viref_jax.render.moments import Moment, boxes_at

# Orange and blue stay apart under every common colour blindness. All three are light enough for dark text.
COLOURS = {"main": "#ff8a2b", "context": "#3eb0ff", "other": "#c39bff"}
ZONE_COLOUR = "#f5e663"
_GROUND, _GRID, _UNMARKED, _INK = "#1d232c", "#29313c", "#9aa6b5", "#11151b"
_NO_VIDEO = "No video: tracks only"
_OVERSAMPLING = 2  # Pillow draws slanted lines without antialiasing, so we draw large and shrink
_CLOSEST = 240  # pixels of the frame; a narrower close-up is only blur
_CLOSE_UP_MARGIN = 1.5  # a close-up's size over that of the boxes in it
_WIDE = np.array([1, 9 / 16])  # the shape of the page's thumbnails


def still(moment: Moment, longest_side: int = 1280, *, close_up: bool = False) -> Image.Image:
    """One frame with the marked boxes, and their paths through the whole moment."""
    time, pixels = clearest_frame(moment)
    view = _View(moment, time, longest_side, close_up)
    image = view.with_paths(view.ground() if pixels is None else view.crop(pixels))
    return view.with_boxes(view.with_zones(image, time), time)


def film(moment: Moment, rate: float, longest_side: int) -> Iterator[Image.Image]:
    """The moment's pictures at a steady `rate` a second."""
    view = _View(moment, (moment.start + moment.end) / 2, longest_side, close_up=False)
    ground = view.with_paths(view.ground())
    times = moment.start + np.arange(max(round((moment.end - moment.start) * rate), 1)) / rate
    for time, pixels in moment.frames(times, ground.size):
        image = ground.copy() if pixels is None else view.crop(pixels)
        yield view.with_boxes(view.with_zones(image, time), time)


def captioned(image: Image.Image, text: str, note: str) -> Image.Image:
    """Adds a strip below, with `text` large and `note` small."""
    unit = max(image.width // 46, 10)
    lines = [(line, unit, "white") for line in textwrap.wrap(text, int(1.7 * image.width / unit), max_lines=3)]
    lines.append((note, unit * 2 // 3, _UNMARKED))
    sheet = Image.new("RGB", (image.width, image.height + unit + sum(size * 3 // 2 for _, size, _ in lines)), _INK)
    sheet.paste(image)
    draw, top = ImageDraw.Draw(sheet), image.height + unit // 2
    for line, size, colour in lines:
        line, font = typeset(line, size)
        draw.text((unit * 3 // 4, top), line, colour, font)
        top += size * 3 // 2
    return sheet


def even_size(shape: ArrayLike, longest_side: int) -> tuple[int, int]:
    """A width and height of this shape. Video encoders need even sides."""
    sides = np.asarray(shape)
    width, height = 2 * np.maximum(np.rint(sides / sides.max() * longest_side / 2), 1)
    return int(width), int(height)


class _View:
    """The part of the frame that is shown, at the size that it is shown."""

    def __init__(self, moment: Moment, time: float, longest_side: int, close_up: bool) -> None:
        """The boxes at `time` decide the part that a close-up shows, and the places of the tags."""
        self._moment = moment
        self._roles = [list(COLOURS)[min(place, 2)] for place in range(len(moment.marked))]
        self._frame = np.array(moment.trajectories.videos[0][1:3], float)
        boxes = boxes_at(moment.trajectories, moment.marked, np.array([time]))[:, 0]
        self._corner: Float[np.ndarray, " 2"]
        self._corner, self._extent = self._close_up(boxes) if close_up else (np.zeros(2), self._frame)
        self._size = even_size(self._extent, longest_side)
        self._stroke = max(round(longest_side / 360), 3)
        self._text_size = max(round(longest_side / 60), 18)
        # In a close-up of real frames, tags would hide what is to be judged.
        self._has_tags = not (close_up and moment.video)
        # One tag goes above its box and the other below, away from each other, and stays there as they move.
        self._upper = "context" if len(boxes) and boxes[0, 1] > boxes[-1, 1] else "main"

    def crop(self, pixels: np.ndarray) -> Image.Image:
        image = Image.fromarray(pixels)
        corners = np.clip(np.array([self._corner, self._corner + self._extent]) / self._frame, 0, 1) * image.size
        return image.resize(self._size, Image.Resampling.BICUBIC, tuple(corners.ravel()), reducing_gap=1.0)

    def ground(self) -> Image.Image:
        image = Image.new("RGB", self._size, _GROUND)
        draw, longest = ImageDraw.Draw(image), max(self._size)
        for line in range(0, longest, longest // 16):
            draw.line((line, 0, line, longest), _GRID)
            draw.line((0, line, longest, line), _GRID)
        return image

    def with_paths(self, image: Image.Image) -> Image.Image:
        """Where the marked objects touch the ground, with an arrowhead on each that gets anywhere."""
        moment, stroke = self._moment, self._stroke * _OVERSAMPLING
        for role, boxes in zip(self._roles, boxes_at(moment.trajectories, moment.marked, moment.ticks()), strict=True):
            boxes = self._place(boxes) * _OVERSAMPLING
            # Two objects often walk the same line, so the context's runs just below.
            feet = np.c_[boxes[:, [0, 2]].mean(axis=1), boxes[:, 3] + 2 * stroke * (role == "context")]
            mask = Image.new("L", (image.width * _OVERSAMPLING, image.height * _OVERSAMPLING))
            draw = ImageDraw.Draw(mask)
            for run in np.ma.clump_unmasked(np.ma.masked_invalid(feet[:, 0])):
                draw.line(feet[run].ravel().tolist(), 255, stroke, joint="curve")
            if len(head := _arrowhead(feet[np.isfinite(feet[:, 0])], 4.5 * stroke)):
                draw.polygon(head.ravel().tolist(), 255)
            image.paste(COLOURS[role], mask=mask.reduce(_OVERSAMPLING))
        return image

    def with_zones(self, image: Image.Image, time: float) -> Image.Image:
        """Outlines each marked zone or line, with its name below it, where objects that stand on it hide nothing."""
        draw = ImageDraw.Draw(image)
        for name, zone in self._moment.zones_at(time).items():
            points = self._place(np.tile(zone.points, 2))[:, :2]
            outline = points if zone.is_line else np.r_[points, points[:2]]
            draw.line(outline.ravel().tolist(), ZONE_COLOUR, self._stroke, joint="curve")
            if (points.max(axis=0) >= 0).all() and (points.min(axis=0) <= self._size).all():
                self._tag(draw, name[:32], ZONE_COLOUR, np.tile(points[points[:, 1].argmax()], 2), above=False)
        return image

    def with_boxes(self, image: Image.Image, time: float) -> Image.Image:
        moment, stroke, draw = self._moment, self._stroke, ImageDraw.Draw(image)
        if moment.video is None:  # nothing else would show what is around
            others = np.setdiff1d(moment.present(), moment.marked).astype(np.int64)
            boxes = self._place(boxes_at(moment.trajectories, others, np.array([time]))[:, 0])
            for track, box in zip(others.tolist(), boxes, strict=True):
                if np.isfinite(box[0]):
                    draw.rectangle(box.tolist(), outline=_UNMARKED)
                    letters = lettering(moment.name(track), self._text_size * 3 // 4)
                    draw.bitmap((round(box[0]), round(box[1]) - 2 - letters.height), letters, _UNMARKED)
        boxes = self._place(boxes_at(moment.trajectories, moment.marked, np.array([time]))[:, 0])
        for role, track, box in reversed(list(zip(self._roles, moment.marked, boxes, strict=True))):
            if np.isfinite(box[0]):
                box = box + np.array([-1, -1, 1, 1]) * stroke  # the line goes around the object, not over it
                draw.rectangle(box.tolist(), outline=COLOURS[role], width=stroke)
                if self._has_tags:
                    self._tag(draw, moment.name(track), COLOURS[role], box, above=role == self._upper)
        if moment.video is None:
            text, font = typeset(_NO_VIDEO, self._text_size)
            corner = image.width - self._text_size // 2, self._text_size // 3
            draw.text(corner, text, _UNMARKED, font, anchor="ra", stroke_width=3, stroke_fill=_GROUND)
        return image

    def _tag(self, draw: ImageDraw.ImageDraw, text: str, colour: str, box: np.ndarray, above: bool) -> None:
        text, font = typeset(text, self._text_size)
        size = np.array([font.getlength(text) + 4 * self._stroke, 1.35 * font.size])
        corner = np.array([box[0], box[1] - size[1] if above else box[3] + 3 * self._stroke])
        corner = np.clip(corner, 0, np.maximum(self._size - size, 0))
        draw.rectangle([*corner, *(corner + size)], colour)
        draw.text(tuple(corner + size / 2), text, _INK, font, anchor="mm")

    def _place(self, boxes: Float[np.ndarray, "box 4"]) -> Float[np.ndarray, "box 4"]:
        return (boxes - np.tile(self._corner, 2)) * np.tile(self._size / self._extent, 2)

    def _close_up(self, boxes: Float[np.ndarray, "box 4"]) -> tuple[Float[np.ndarray, " 2"], Float[np.ndarray, " 2"]]:
        """The corner and size of a part that holds the boxes with room around; 16:9 if the frame allows."""
        corners = boxes[np.isfinite(boxes[:, 0])].reshape(-1, 2)
        if not len(corners):
            return np.zeros(2), self._frame
        width = max(*(_CLOSE_UP_MARGIN * np.ptp(corners, axis=0) / _WIDE), _CLOSEST)
        extent = np.minimum(width * _WIDE, self._frame)
        return np.clip((corners.min(axis=0) + corners.max(axis=0) - extent) / 2, 0, self._frame - extent), extent


def _arrowhead(points: Float[np.ndarray, "point 2"], length: float) -> Float[np.ndarray, "corner 2"]:
    """A triangle at the end of a path; nothing for a path that stays within `length` of its end."""
    away = points[np.linalg.norm(points - points[-1:], axis=1) > length]
    if not len(away):
        return away
    along = (points[-1] - away[-1]) * length / np.linalg.norm(points[-1] - away[-1])
    across = along[::-1] * [0.45, -0.45]
    return points[-1] + np.array([along, across, -across])

"""Finds a font that has the letters of a text. Pillow draws an empty square for each one that its font lacks."""

import contextlib
import importlib.util
from functools import cache, lru_cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

# Matplotlib's font. Importing Matplotlib takes longer than drawing a picture, so only other letters than ASCII's do.
_MATPLOTLIB = Path(getattr(importlib.util.find_spec("matplotlib"), "origin", "")).parent
_BUNDLED = _MATPLOTLIB / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"


@lru_cache(maxsize=1024)
def typeset(text: str, size: int) -> tuple[str, ImageFont.FreeTypeFont]:
    """The text on one line, and its font. A letter that the best installed font lacks is spelled as its code."""
    text = " ".join(text.split())
    if text.isascii() and text.isprintable() and _BUNDLED.is_file():  # Debian keeps Matplotlib's data elsewhere
        return text, _font(str(_BUNDLED), size)
    import matplotlib

    path = str(Path(matplotlib.get_data_path(), "fonts", "ttf", _BUNDLED.name))
    if not set(map(ord, text)) <= _letters(path):
        path = max([path, *_installed()], key=lambda font: len(_letters(font).intersection(map(ord, text))))
    spelled = (letter if ord(letter) in _letters(path) else ascii(letter)[1:-1] for letter in text)
    return "".join(spelled), _font(path, size)


@lru_cache(maxsize=1024)
def lettering(text: str, size: int) -> Image.Image:
    """A mask of the text, for one that is drawn on every frame. Pasting it is many times quicker than setting it."""
    text, font = typeset(text, size)
    mask = Image.new("L", (int(font.getlength(text)) + 2, sum(font.getmetrics())))
    ImageDraw.Draw(mask).text((0, 0), text, 255, font)
    return mask


@cache
def _installed() -> list[str]:
    """Upright sans-serif fonts first."""
    from matplotlib.font_manager import findSystemFonts

    return sorted(findSystemFonts(), key=lambda path: ("Sans" not in path, "Regular" not in path, path))


@cache
def _letters(path: str) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    with contextlib.suppress(OSError, RuntimeError):
        if (font := FT2Font(path)).scalable:
            return frozenset(font.get_charmap())
    return frozenset()


@cache
def _font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)

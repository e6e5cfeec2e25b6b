"""Finds a font that has the letters of a text. Pillow draws an empty square for each one that its font lacks."""

import contextlib
from functools import cache, lru_cache
from pathlib import Path

import matplotlib
from matplotlib.ft2font import FT2Font
from PIL import ImageFont

_BUNDLED = str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))


@lru_cache(maxsize=1024)
def typeset(text: str, size: int) -> tuple[str, ImageFont.FreeTypeFont]:
    """The text on one line, and its font. A letter that the best installed font lacks is spelled as its code."""
    text, path = " ".join(text.split()), _BUNDLED
    if not set(map(ord, text)) <= _letters(path):
        path = max([_BUNDLED, *_installed()], key=lambda font: len(_letters(font).intersection(map(ord, text))))
    spelled = (letter if ord(letter) in _letters(path) else ascii(letter)[1:-1] for letter in text)
    return "".join(spelled), _font(path, size)


@cache
def _installed() -> list[str]:
    """Upright sans-serif fonts first."""
    from matplotlib.font_manager import findSystemFonts

    return sorted(findSystemFonts(), key=lambda path: ("Sans" not in path, "Regular" not in path, path))


@cache
def _letters(path: str) -> frozenset[int]:
    with contextlib.suppress(OSError, RuntimeError):
        if (font := FT2Font(path)).scalable:
            return frozenset(font.get_charmap())
    return frozenset()


@cache
def _font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)

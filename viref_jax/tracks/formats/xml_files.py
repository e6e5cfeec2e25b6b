"""What the XML formats share."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from viref_jax.errors import InputError
from viref_jax.tracks.boxes import Size
from viref_jax.tracks.metadata import check_frame_size
from viref_jax.tracks.table import check_size


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    check_size(path)
    try:
        yield
    except ParseError as error:
        raise InputError(f"{path}:{error.position[0]}: the XML is cut off or damaged ({error})") from error
    except InputError:
        raise
    except (OSError, LookupError, ValueError) as error:  # the last two for an encoding that the parser lacks
        raise InputError(f"{path}: it cannot be read ({error})") from error


def number(text: str | None, name: str, place: str | Path) -> float:
    try:
        return float(text) if text != "" else math.nan  # type: ignore[arg-type]
    except (TypeError, ValueError):
        fault = "is missing" if text is None else f"is {text[:40]!r}, which is no number"
        raise InputError(f"{place}: {name} {fault}") from None


def frame_size(element: Element, path: Path) -> Size:
    return check_frame_size([number(element.findtext(side), side, path) for side in ("width", "height")], str(path))

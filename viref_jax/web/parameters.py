"""Reads a request's query string, and refuses what is past the limits before any work is done."""

from starlette.datastructures import QueryParams

from viref_jax.errors import InputError
from viref_jax.render.moments import LONGEST
from viref_jax.tracks.scene import TrackId, parse_track_id
from viref_jax.web.answers import Span

MAX_CHARACTERS = 1000
MAX_TOP = 100


def text(query: QueryParams, name: str) -> str:
    if not query.get(name):
        raise InputError(f"the parameter {name} is missing")
    if len(query[name]) > MAX_CHARACTERS:
        raise InputError(f"{name} is longer than {MAX_CHARACTERS} characters")
    return query[name]


def top(query: QueryParams, default: int) -> int:
    given = query.get("top", str(default))
    if not (given.isdecimal() and len(given) < 9 and 1 <= int(given) <= MAX_TOP):
        raise InputError(f"top must be a whole number from 1 to {MAX_TOP}")
    return int(given)


def pair(query: QueryParams) -> tuple[TrackId, TrackId | None]:
    return parse_track_id(text(query, "main")), parse_track_id(text(query, "context")) if query.get("context") else None


def span(query: QueryParams, *, marked: bool) -> Span:
    video, ends = text(query, "video"), (text(query, "start"), text(query, "end"))
    try:
        start, end = map(float, ends)
    except ValueError:
        raise InputError("start and end must be numbers of seconds") from None
    if not 0 <= start < end <= start + LONGEST + 1e-3:
        raise InputError(f"start must be 0 or more, and end must follow it by at most {LONGEST:g} seconds")
    return Span(video, tuple(id_ for id_ in pair(query) if id_ is not None) if marked else (), start, end)

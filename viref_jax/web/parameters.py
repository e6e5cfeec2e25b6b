"""Reads a request's query string, and refuses what is past the limits before any work is done."""

import math
from typing import NamedTuple

from starlette.datastructures import QueryParams

from viref_jax.errors import InputError
from viref_jax.render.moments import LONGEST
from viref_jax.tracks.scene import TrackId, parse_track_id

MAX_CHARACTERS = 1000
MAX_TOP, MAX_OFFSET, MAX_MARKED = 100, 10_000, 24

_QUESTION = ("q", "video", "from", "to", "all")


class Question(NamedTuple):
    """A search as a request names it."""

    sentence: str
    video: str | None = None
    start: str | None = None  # in any form that --from takes
    end: str | None = None
    every: bool = False  # every occurrence, and not only the best one of the same objects


class Span(NamedTuple):
    """A moment as a request names it."""

    video: str
    marked: tuple[TrackId, ...]
    start: float
    end: float


def text(query: QueryParams, name: str) -> str:
    if (given := optional(query, name)) is None:
        raise InputError(f"the parameter {name} is missing")
    return given


def optional(query: QueryParams, name: str) -> str | None:
    if len(query.get(name, "")) > MAX_CHARACTERS:
        raise InputError(f"{name} is longer than {MAX_CHARACTERS} characters")
    return query.get(name) or None


def whole(query: QueryParams, name: str, default: int, least: int, most: int) -> int:
    given = query.get(name, str(default))
    if not (given.isdecimal() and len(given) < 9 and least <= int(given) <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most}")
    return int(given)


def top(query: QueryParams, default: int) -> int:
    return whole(query, "top", default, 1, MAX_TOP)


def question(query: QueryParams, *others: str) -> Question:
    """Refuses any parameter but its own and `others`: a misspelt filter would otherwise widen the search unnoticed."""
    if unknown := query.keys() - {*_QUESTION, *others}:
        raise InputError(f"there is no parameter {min(unknown)[:50]}; choose from {', '.join((*_QUESTION, *others))}")
    if repeated := [name for name in query if len(query.getlist(name)) > 1]:
        raise InputError(f"the parameter {repeated[0]} is given more than once")
    video, start, end = (optional(query, name) for name in ("video", "from", "to"))
    return Question(text(query, "q"), video, start, end, bool(whole(query, "all", 0, 0, 1)))


def pair(query: QueryParams) -> tuple[TrackId, TrackId | None]:
    context = optional(query, "context")
    return parse_track_id(text(query, "main")), None if context is None else parse_track_id(context)


def span(query: QueryParams, *, marked: bool) -> Span:
    video, ends = text(query, "video"), (text(query, "start"), text(query, "end"))
    try:
        start, end = map(float, ends)
    except ValueError:
        raise InputError("start and end must be numbers of seconds") from None
    if not (math.isfinite(start) and 0 <= start < end <= start + LONGEST + 1e-3):
        raise InputError(f"start must be 0 or more, and end must follow it by at most {LONGEST:g} seconds")
    ids = (*pair(query), *map(parse_track_id, query.getlist("other"))) if marked else ()
    if len(ids) > MAX_MARKED:
        raise InputError(f"at most {MAX_MARKED} objects can be marked")
    return Span(video, tuple(id_ for id_ in ids if id_ is not None), start, end)

"""Times as users give them: within a video, or as a date and a time of day."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, time
from typing import NamedTuple, Self

from viref_jax.errors import InputError, some_of

type Time = float | str | datetime

_IN_VIDEO = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:\.\d*)?)\s*s?")
_FORMS = "give seconds (90), minutes and seconds (1:30), a time of day (T14:30) or a date and time (2024-05-17T14:30)"


class Period(NamedTuple):
    """Each end is seconds from a video's start, a time of day, a date and time, or None for no limit."""

    start: float | time | datetime | None = None
    end: float | time | datetime | None = None

    @classmethod
    def of(cls, start: Time | None, end: Time | None) -> Self:
        period = cls(*(None if one is None else parse_time(one) for one in (start, end)))
        if isinstance(period.start, float) and isinstance(period.end, float) and period.start > period.end:
            raise InputError(f"--from {start} is after --to {end}")
        return period

    def in_video(self, name: str, started: datetime | None) -> tuple[float, float]:
        start, end = (
            default if limit is None else seconds_into(name, started, limit)
            for limit, default in zip(self, (-math.inf, math.inf), strict=True)
        )
        if isinstance(self.start, time) and isinstance(self.end, time):
            # The first such period that is not over when the video begins. It may run through midnight.
            end %= _DAY
            start = end - (end - start) % _DAY
        return start, end


_DAY = 86400


def parse_time(given: Time) -> float | time | datetime:
    if isinstance(given, datetime):
        return given
    text = str(given).strip()
    if match := _IN_VIDEO.fullmatch(text):
        return sum(float(part or 0) * unit for part, unit in zip(match.groups(), (3600, 60, 1), strict=True))
    try:
        return time.fromisoformat(text[1:]) if text[:1] in "Tt" else datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text!r} is no time; {_FORMS}") from None


def seconds_into(name: str, started: datetime | None, moment: float | time | datetime) -> float:
    """A time without a zone is read on the recording's own clock, and one without a date on its first day."""
    if isinstance(moment, float):
        return moment
    if started is None:
        raise InputError(f"it is not known when {name} began; give --started, or a time within the video")
    moment = datetime.combine(started, moment) if isinstance(moment, time) else moment
    clock = started if moment.tzinfo and started.tzinfo else started.replace(tzinfo=moment.tzinfo)
    return (moment - clock).total_seconds()


def parse_starts(given: Time | Mapping[str, Time], names: Sequence[str]) -> dict[str, datetime]:
    """When recordings began, by name. One time alone is for the only video."""
    if not isinstance(given, Mapping):
        if len(names) != 1:
            raise InputError(f"there are {len(names)} videos; give each one's start as --started NAME=TIME")
        given = {names[0]: given}
    starts = {}
    for name, value in given.items():
        if name not in names:
            raise InputError(f"--started: there is no video {name}; there are {some_of(names)}")
        try:
            starts[name] = value if isinstance(value, datetime) else datetime.fromisoformat(str(value).strip())
        except ValueError:
            raise InputError(f"--started: {value!r} is no date and time; write it like 2024-05-17T08:30") from None
    return starts

"""What a search returns."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from viref_jax.language.query import Query
from viref_jax.relations.wordings import say
from viref_jax.tracks.scene import TrackId

MATCH, POSSIBLE, NEAR_MISS = VERDICTS = "match", "possible match", "near miss"
GIVEN = "tracked as"  # opens what was measured of a class or an id that the track file gave
SEEN = "looks like"  # likewise, of what the pixels show


class Check(NamedTuple):
    part: str  # of the sentence
    held: bool | None  # None where it could not be checked
    measured: str

    def __str__(self) -> str:
        verdict = {True: "", False: "no, ", None: "unchecked, "}[self.held]
        return f"{self.part}: {verdict}{self.measured}"


class Match(NamedTuple):
    """One occurrence. The fields are the keys of `--json`."""

    video: str
    main: TrackId
    context: TrackId | None  # None for a sentence about one object
    score: float  # nats; orders the results of one sentence
    start_s: float
    end_s: float
    good: bool  # every part that can be checked holds, and at least one could be
    confidence: float  # from 0 to 1; at least 0.5 if it is good
    unchecked: tuple[str, ...]
    objects: tuple[TrackId, ...]
    checks: tuple[Check, ...]
    time: str | None = None  # the date and time of `start_s` in ISO 8601, where the recording's start is known
    peak_s: float | None = None  # in a count of five or more at once: a time at which all of `objects` fit

    @property
    def verdict(self) -> str:
        return NEAR_MISS if not self.good else POSSIBLE if self.unchecked else MATCH


class Spans(NamedTuple):
    """When the matches and possible matches take place, also those beyond the end of the list."""

    videos: Sequence[str]
    seconds: Float[np.ndarray, "occurrence 2"]
    is_match: Bool[np.ndarray, " occurrence"]  # or else a possible match


class Results(list[Match]):
    """Best first. The totals count all that was found, also beyond the end of the list."""

    def __init__(self, matches: Iterable[Match], query: Query, spans: Spans, main_objects: dict[str, int]) -> None:
        super().__init__(matches)
        self.query, self.spans = query, spans
        self.occurrences = {MATCH: int(spans.is_match.sum()), POSSIBLE: int((~spans.is_match).sum())}
        self.main_objects = main_objects  # the same for different main objects

    @property
    def how_many(self) -> dict[str, int]:
        """The answer to "how many" or "how many times", by verdict."""
        return self.occurrences if self.query.every else self.main_objects

    @property
    def understood(self) -> str:
        return say(self.query)


def as_json(result: Any) -> dict[str, Any]:
    """A match or a description with its checks as objects."""
    return result._asdict() | {"checks": [check._asdict() for check in result.checks]}

"""From a rule's margins, tick by tick, to events."""

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.relations.definition import DOUBTFUL_MARGIN, SURE, Evidence
from viref_jax.relations.events import HOLDS, NO_RELATION, Events
from viref_jax.relations.motion import Motion
from viref_jax.relations.pairs import Group
from viref_jax.tracks.segments import Segments
from viref_jax.tracks.trajectories import TICKS_PER_SECOND


def events_from(subject: Motion | Group, evidence: Evidence, shortest: float, momentary: bool = False) -> Events:
    """The runs in which the margin holds for `shortest` seconds, and the doubtful runs that contain none of those."""
    time, margin = subject.time, evidence.margin
    possible = margin > DOUBTFUL_MARGIN
    if not possible.any():
        return Events.empty()
    needed = max(round(shortest * TICKS_PER_SECOND), 1)

    holds = margin >= 0
    first, last = time.runs(holds, TICKS_PER_SECOND)
    count = _sums(holds, first, last)
    lasts = (count >= needed) & (count >= 0.5 * (last - first + 1))
    first, last = first[lasts], last[lasts]
    outer_first, outer_last = time.runs(possible, TICKS_PER_SECOND)
    doubtful = first.searchsorted(outer_first) == first.searchsorted(outer_last, "right")
    doubtful &= outer_last - outer_first + 1 >= 0.6 * needed
    sure = np.arange(len(first) + doubtful.sum()) < len(first)
    first, last = np.concatenate([first, outer_first[doubtful]]), np.concatenate([last, outer_last[doubtful]])

    if not len(first):
        return Events.empty()

    # From here on only the ticks of events are read.
    runs = Segments(last - first + 1)
    ticks = runs.ranges(first)

    # An event that holds ranks by its mean margin, and lower if it is untypical, brief or poorly located.
    level = runs.means(margin[ticks].clip(DOUBTFUL_MARGIN, SURE))
    strength = np.maximum(level, 0.05)
    if evidence.typical is not None:
        strength *= 0.25 + 0.75 * np.clip(runs.means(evidence.typical[ticks]) / SURE, 0, 1)
    strength *= runs.lengths / (runs.lengths + needed + (0 if momentary else TICKS_PER_SECOND))
    strength /= 1 + runs.means(subject.error[ticks]) ** 2 / 1.5
    confidence = 1 / (1 + np.exp(-np.where(sure, strength + 0.01, np.minimum(level, 0) * 0.9 - 0.15)))

    measures = np.zeros((len(first), 2))
    for column, values in enumerate(evidence.measures):
        measures[:, column] = runs.means(values[ticks])
    segment = time.starts.searchsorted(first, "right") - 1
    spans = (np.array([first, last]) + (subject.first_tick - time.starts)[segment][None]) / TICKS_PER_SECOND
    return events_of(subject.tracks[segment], spans, confidence, measures)


def except_where(hidden: Bool[np.ndarray, " tick"], evidence: Evidence) -> Evidence:
    """No event, not even a doubtful one, where the camera's motion leaves nothing to go by."""
    margin, undecided = (
        None if values is None else np.where(hidden, np.float32(-SURE), values)
        for values in (evidence.margin, evidence.undecided)
    )
    return evidence._replace(margin=margin, undecided=undecided)  # type: ignore[arg-type]


def undecided_events(subject: Motion | Group, evidence: Evidence, shortest: float, decided: Events) -> Events:
    """Where boxes cannot tell, for the tuples of which the relation is never seen to hold."""
    if evidence.undecided is None:
        return Events.empty()
    places = (len(subject.ground.kinds) + 1) ** np.arange(subject.tracks.shape[1])
    known = np.sort(decided.tracks[decided.confidence >= HOLDS, : len(places)] @ places)
    asked = subject.tracks @ places
    is_open = subject.time.spread(known.searchsorted(asked) == known.searchsorted(asked, "right"))
    if not (is_open & (evidence.undecided >= 0)).any():
        return Events.empty()
    events = events_from(subject, Evidence(np.where(is_open, evidence.undecided, -SURE)), min(shortest, 1.2))
    return as_undecided(events.take(events.confidence >= HOLDS))


def as_undecided(events: Events) -> Events:
    """They neither hold nor fail, and have no measures. Search reports such a part as unchecked."""
    return events._replace(confidence=0.49 * events.confidence, measures=np.full_like(events.measures, np.nan))


def _sums(
    holds: Bool[np.ndarray, " tick"], first: Int[np.ndarray, " run"], last: Int[np.ndarray, " run"]
) -> Int[np.ndarray, " run"]:
    where = holds.nonzero()[0]
    return where.searchsorted(last, "right") - where.searchsorted(first)


def events_of(
    tracks: Int[np.ndarray, "event arity"],
    spans: Float[np.ndarray, "2 event"],
    confidence: Float[np.ndarray, " event"],
    measures: Float[np.ndarray, "event 2"],
) -> Events:
    padded = np.full((len(tracks), 3), -1, np.int32)
    padded[:, : tracks.shape[1]] = tracks
    relation = np.full(len(tracks), NO_RELATION, np.int16)
    return Events(relation, padded, spans[0], spans[1], confidence.astype(np.float32), measures.astype(np.float32))

"""Applies the rules to the tracks of one video, and turns their margins into events."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.relations.definition import SURE, Evidence, Relation, above, all_of, below
from viref_jax.relations.events import DOUBTFUL, HOLDS, NO_RELATION, Events
from viref_jax.relations.motion import Motion
from viref_jax.relations.pairs import Group, Pair
from viref_jax.relations.surroundings import near_pairs
from viref_jax.relations.table import POSITIONS, RELATIONS
from viref_jax.tracks.ground import Ground
from viref_jax.tracks.segments import Segments, stretches_of
from viref_jax.tracks.trajectories import TICKS_PER_SECOND, Trajectories

_CHUNK_TICKS = 60_000  # of tuples at a time
_DOUBTFUL_MARGIN = float(np.log(DOUBTFUL / (1 - DOUBTFUL)))


def find_events(ground: Ground) -> Events:
    """The events of every stored relation, in the order of the table. Symmetric relations come in both orders."""
    if not len(ground.stretches.track):
        return Events.empty()
    motion = Motion(ground, ground.stretches)
    stored = [relation for relation in RELATIONS.values() if relation.stored and not relation.mirrors]
    found = [_apply(relation, motion) for relation in stored if relation.arity == 1]

    pairs = _overlapping(motion, near_pairs(motion))
    moves = np.logical_or.reduceat((motion.moving > _DOUBTFUL_MARGIN) & motion.has_speed, motion.time.starts)
    for in_motion in (False, True):
        relations = [relation for relation in stored if relation.arity == 2 and (in_motion or relation.at_rest)]
        for chunk in _chunks(motion, pairs[moves[pairs].any(axis=1) == in_motion]):
            pair = Pair(motion, chunk)
            exchanged = pair.exchanged()
            for relation in relations:
                events = _apply(relation, pair)
                if not relation.symmetric:
                    events = Events.join([events, _apply(relation, exchanged)])
                found.append(events)
                if relation.converse:
                    found.append(_exchanged(events, relation.converse))
    events = _without_riders(Events.join(found))
    return events.take(np.argsort(events.relation, kind="stable"))


def detect(name: str, ground: Ground, tracks: Int[np.ndarray, "n arity"]) -> Events:
    """The events of any relation, stored or not, among the given tuples of tracks."""
    relation = RELATIONS[name]
    if relation.mirrors and relation.converse:
        return _exchanged(detect(relation.converse, ground, tracks[:, ::-1]), name)
    return _among(ground, tracks, partial(_apply, relation))


def within(ground: Ground, pairs: Int[np.ndarray, "n 2"], low: float, high: float) -> Events:
    """While the gap between the footprints, which is the first measure, is from `low` to `high` metres."""

    def find(pair: Pair) -> Events:
        return _events(pair, Evidence(_in_range(pair.gap, low, high, pair.blur), (pair.gap,)), 0.0)

    return _among(ground, pairs, find)


def at_speed(ground: Ground, tracks: Int[np.ndarray, "n ..."], low: float, high: float) -> Events:
    """While the speed, which is the first measure, is from `low` to `high` metres a second."""

    def find(it: Motion) -> Events:
        speed = it.time.mean(it.speed, -0.6, 0.6)
        margin = _in_range(speed, low, high, 0.05 + 0.05 * speed + it.speed_error / 2)
        return _events(it, Evidence(np.where(it.has_speed, margin, -0.5), (speed,)), 0.8)

    return _among(ground, tracks.reshape(-1, 1), find)


def in_view(trajectories: Trajectories) -> Events:
    """The stretches in which each track is seen, across gaps of up to 3 s."""
    stretches = stretches_of(trajectories)
    spans = np.stack([stretches.first_tick, stretches.first_tick + stretches.lengths - 1]) / TICKS_PER_SECOND
    count = len(stretches.track)
    return _columns(stretches.track[:, None], spans, np.ones(count), np.zeros((count, 2)))


def _without_riders(events: Events) -> Events:
    """One who rides has a walker's box and a runner's speed, but is doing neither."""
    rides = events.take((events.relation == POSITIONS["riding"]) & (events.confidence >= HOLDS))
    on_foot = np.flatnonzero(np.isin(events.relation, [POSITIONS["walking"], POSITIONS["running"]]))
    on_foot = on_foot[np.isin(events.tracks[on_foot, 0], rides.tracks[:, 0])]
    kept = np.ones(len(events.start), bool)
    for event in on_foot:
        own = rides.tracks[:, 0] == events.tracks[event, 0]
        shared = np.minimum(rides.end[own], events.end[event]) - np.maximum(rides.start[own], events.start[event])
        kept[event] = np.maximum(shared, 0).sum() < (events.end[event] - events.start[event]) / 3
    return events.take(kept)


def _in_range(
    values: Float[np.ndarray, " tick"], low: float, high: float, width: Float[np.ndarray, " tick"]
) -> Float[np.ndarray, " tick"]:
    return all_of(above(values, low if low > 0 else -np.inf, width), below(values, high, width))


def _among(ground: Ground, tracks: Int[np.ndarray, "n arity"], find: Callable[..., Events]) -> Events:
    """Calls `find` on the Motion, the Pairs or the Groups of the tuples."""
    wanted = np.isin(ground.stretches.track, tracks)
    if not wanted.any():
        return Events.empty()
    motion = Motion(ground, ground.stretches.take(wanted))
    if tracks.shape[1] == 1:
        return find(motion)

    tuples = tracks[(np.diff(np.sort(tracks, axis=1), axis=1) > 0).all(axis=1)].astype(np.int64)
    for role in range(tracks.shape[1]):  # replaces each track by each of its stretches
        low, high = (np.searchsorted(motion.time.track, tuples[:, role], side) for side in ("left", "right"))
        copies = Segments(high - low)
        tuples = np.repeat(tuples, copies.lengths, axis=0)
        tuples[:, role] = copies.spread(low) + copies.step
        tuples = tuples[_shared_ticks(motion, tuples[:, : role + 1]) > 0]
    kind = Pair if tracks.shape[1] == 2 else Group
    return Events.join([find(kind(motion, chunk)) for chunk in _chunks(motion, tuples)])


def _shared_ticks(motion: Motion, stretches: Int[np.ndarray, "n arity"]) -> Int[np.ndarray, " n"]:
    firsts = motion.first_tick[stretches]
    return (firsts + motion.time.lengths[stretches]).min(axis=1) - firsts.max(axis=1)


def _overlapping(motion: Motion, stretches: Int[np.ndarray, "n 2"]) -> Int[np.ndarray, "kept 2"]:
    """No stored relation of two holds, even doubtfully, for a single tick."""
    return stretches[_shared_ticks(motion, stretches) > 1]


def _chunks(motion: Motion, stretches: Int[np.ndarray, "n arity"]) -> Iterator[Int[np.ndarray, "some arity"]]:
    if len(stretches):
        chunk = np.cumsum(_shared_ticks(motion, stretches)) // _CHUNK_TICKS
        yield from np.split(stretches, np.flatnonzero(np.diff(chunk)) + 1)


def _apply(relation: Relation, subject: Motion | Group) -> Events:
    labels = subject.ground.trajectories.labels
    if not _fit(relation, labels, subject.tracks).any():
        return Events.empty()
    events = _events(subject, relation.rule(subject), relation.shortest, relation.momentary)
    if not len(events.start):
        return events
    events = events.take(_fit(relation, labels, events.tracks))
    events.relation[:] = POSITIONS[relation.name]
    # A track without a class can take any role, but it ranks low in one that its shape speaks against.
    odd = ~_fit(relation, subject.ground.kinds, events.tracks) & (events.confidence > HOLDS)
    events.confidence[odd] = HOLDS + (events.confidence[odd] - HOLDS) / 5
    return events


def _fit(
    relation: Relation, labels: Int[np.ndarray, " track"], tracks: Int[np.ndarray, "n arity"]
) -> Bool[np.ndarray, " n"]:
    """Whether each tuple's classes can take the relation's roles."""
    return np.logical_and.reduce([allowed[labels[tracks[:, role]]] for role, allowed in enumerate(relation.allowed)])


def _events(subject: Motion | Group, evidence: Evidence, shortest: float, momentary: bool = False) -> Events:
    """The runs in which the margin holds for `shortest` seconds, and the doubtful runs that contain none of those."""
    time, margin = subject.time, evidence.margin
    possible = margin > _DOUBTFUL_MARGIN
    if not possible.any():
        return Events.empty()
    needed = max(round(shortest * TICKS_PER_SECOND), 1)

    holds = margin >= 0
    first, last = time.runs(holds, TICKS_PER_SECOND)
    count = _sums(holds, first, last)
    lasts = (count >= needed) & (count >= 0.5 * (last - first + 1))
    first, last = first[lasts], last[lasts]
    outer_first, outer_last = time.runs(possible, TICKS_PER_SECOND)
    doubtful = np.searchsorted(first, outer_first) == np.searchsorted(first, outer_last, side="right")
    doubtful &= outer_last - outer_first + 1 >= 0.6 * needed
    sure = np.arange(len(first) + doubtful.sum()) < len(first)
    first, last = np.append(first, outer_first[doubtful]), np.append(last, outer_last[doubtful])

    if not len(first):
        return Events.empty()

    # From here on only the ticks of events are read.
    runs = Segments(last - first + 1)
    ticks = runs.spread(first) + runs.step

    level = runs.means(np.clip(margin[ticks], _DOUBTFUL_MARGIN, SURE))
    strength = np.maximum(level, 0.05)
    if evidence.typical is not None:
        strength *= 0.25 + 0.75 * np.clip(runs.means(evidence.typical[ticks]) / SURE, 0, 1)
    if not momentary:
        strength *= runs.lengths / (runs.lengths + needed + TICKS_PER_SECOND)
    strength /= 1 + runs.means(subject.error[ticks]) ** 2 / 4
    confidence = 1 / (1 + np.exp(-np.where(sure, strength + 0.01, np.minimum(level, 0) * 0.9 - 0.15)))

    measures = np.zeros((len(first), 2))
    for column, values in enumerate(evidence.measures):
        measures[:, column] = runs.means(values[ticks])
    segment = np.searchsorted(time.starts, first, side="right") - 1
    spans = (np.stack([first, last]) + (subject.first_tick - time.starts)[segment][None]) / TICKS_PER_SECOND
    return _columns(subject.tracks[segment], spans, confidence, measures)


def _sums(
    holds: Bool[np.ndarray, " tick"], first: Int[np.ndarray, " run"], last: Int[np.ndarray, " run"]
) -> Int[np.ndarray, " run"]:
    where = np.flatnonzero(holds)
    return np.searchsorted(where, last, side="right") - np.searchsorted(where, first)


def _columns(
    tracks: Int[np.ndarray, "event arity"],
    spans: Float[np.ndarray, "2 event"],
    confidence: Float[np.ndarray, " event"],
    measures: Float[np.ndarray, "event 2"],
) -> Events:
    padded = np.full((len(tracks), 3), -1, np.int32)
    padded[:, : tracks.shape[1]] = tracks
    relation = np.full(len(tracks), NO_RELATION, np.int16)
    return Events(relation, padded, spans[0], spans[1], confidence.astype(np.float32), measures.astype(np.float32))


def _exchanged(events: Events, name: str) -> Events:
    return events._replace(relation=np.full_like(events.relation, POSITIONS[name]), tracks=events.tracks[:, [1, 0, 2]])

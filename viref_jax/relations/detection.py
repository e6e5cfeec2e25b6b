"""Applies the rules to the tracks of one video, and turns their margins into events."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.relations.definition import DOUBTFUL_MARGIN, Evidence, Relation, above, all_of, below
from viref_jax.relations.events import HOLDS, Events
from viref_jax.relations.margins import events_from, events_of, except_where, undecided_events
from viref_jax.relations.motion import Motion
from viref_jax.relations.pairs import Group, Pair
from viref_jax.relations.rules.company import retraces
from viref_jax.relations.surroundings import HEADWAY, near_pairs, successors
from viref_jax.relations.table import POSITIONS, RELATIONS
from viref_jax.tracks.ground import Ground
from viref_jax.tracks.segments import Segments, stretches_of
from viref_jax.tracks.trajectories import TICKS_PER_SECOND, Trajectories, ticks

_CHUNK_TICKS = 60_000  # of tuples at a time
_MOMENTARY = np.array([*(relation.momentary for relation in RELATIONS.values()), False])  # the last is NO_RELATION


def find_events(ground: Ground) -> Events:
    """The events of every stored relation, in the order of the table. Symmetric relations come in both orders."""
    if ground.joined:
        return _by_member(find_events(ground.joined[0]), ground, ground.joined[1])
    if not len(ground.stretches.track):
        return Events.empty()
    motion = Motion(ground, ground.stretches)
    stored = [relation for relation in RELATIONS.values() if relation.stored and not relation.mirrors]
    found = [_apply(relation, motion) for relation in stored if relation.arity == 1]

    pairs = _overlapping(motion, near_pairs(motion))
    moves = np.logical_or.reduceat((motion.moving > DOUBTFUL_MARGIN) & motion.has_speed, motion.time.starts)
    for in_motion in (False, True):
        relations = [relation for relation in stored if relation.arity == 2 and (in_motion or relation.at_rest)]
        chunks = _chunks(motion, pairs[moves[pairs].any(axis=1) == in_motion])
        found += [_of_pairs(relations, motion, chunk) for chunk in chunks]
    unseen = _following_unseen(motion)
    for name, converse in (("following", "leading"), ("behind", "in front of")):
        found += [
            unseen._replace(relation=np.full_like(unseen.relation, POSITIONS[name])),
            _exchanged(unseen, converse),
        ]
    events = _without_riders(Events.join(found))
    return events.take(np.argsort(events.relation, kind="stable"))


def detect(name: str, ground: Ground, tracks: Int[np.ndarray, "n arity"]) -> Events:
    """The events of any relation, stored or not, among the given tuples of tracks."""
    relation = RELATIONS[name]
    if relation.mirrors and relation.converse:
        return _exchanged(detect(relation.converse, ground, tracks[:, ::-1]), name)
    return among(ground, tracks, partial(_apply, relation))


def within(ground: Ground, pairs: Int[np.ndarray, "n 2"], low: float, high: float) -> Events:
    """While the gap between the footprints, which is the first measure, is from `low` to `high` metres."""

    def find(pair: Pair) -> Events:
        return events_from(pair, Evidence(in_range(pair.gap, low, high, pair.blur), (pair.gap,)), 0.0)

    return among(ground, pairs, find)


def at_speed(ground: Ground, tracks: Int[np.ndarray, "n ..."], low: float, high: float) -> Events:
    """While the speed, which is the first measure, is from `low` to `high` metres a second."""

    def find(it: Motion) -> Events:
        speed = it.time.mean(it.speed, -0.6, 0.6)
        margin = in_range(speed, low, high, 0.05 + 0.05 * speed + it.speed_error / 2)
        evidence = Evidence(np.where(it.has_speed, margin, -0.5), (speed,))
        return events_from(it, except_where(it.is_hidden_by_camera, evidence), 0.8)

    return among(ground, tracks.reshape(-1, 1), find)


def in_view(trajectories: Trajectories) -> Events:
    """The stretches in which each track is seen, across gaps of up to 3 s."""
    stretches = stretches_of(trajectories)
    spans = np.stack([stretches.first_tick, stretches.first_tick + stretches.lengths - 1]) / TICKS_PER_SECOND
    count = len(stretches.track)
    return events_of(stretches.track[:, None], spans, np.ones(count), np.zeros((count, 2)))


def _by_member(events: Events, ground: Ground, chain: Int[np.ndarray, " track"]) -> Events:
    """Events of joined tracks, for the ids that the objects had at the time. A momentary one is not split."""
    members = np.lexsort((ground.trajectories.spans[:, 0], chain))
    spans = ticks(ground.trajectories.spans[members]) / TICKS_PER_SECOND
    bounds = np.searchsorted(chain[members], np.arange(chain.max() + 2))
    until = np.where(np.diff(chain[members], append=-1) == 0, np.roll(spans[:, 0], -1), np.inf)
    for role in range(3):
        chains = events.tracks[:, role]
        copies = Segments(np.where(chains < 0, 1, np.diff(bounds)[chains]))
        member, used = copies.spread(bounds[np.maximum(chains, 0)]) + copies.step, copies.spread(chains >= 0)
        events = events.take(copies.spread(np.arange(len(chains))))
        middle = (events.start + events.end) / 2
        start, end = np.maximum(events.start, spans[member, 0]), np.minimum(events.end, spans[member, 1])
        at_middle = (spans[member, 0] <= middle) & (middle < until[member])
        kept = np.where(
            _MOMENTARY[events.relation], at_middle & (start <= end), (start < end) | at_middle & (start == end)
        )
        events.tracks[used, role], events.start[used], events.end[used] = members[member[used]], start[used], end[used]
        events = events.take(kept | ~used)
    return events


def _of_pairs(relations: Sequence[Relation], motion: Motion, stretches: Int[np.ndarray, "n 2"]) -> Events:
    """In both orders."""
    pair, found = Pair(motion, stretches), []
    exchanged = pair.exchanged()
    for relation in relations:
        both = [_apply(relation, one) for one in (pair, exchanged)[: 1 if relation.symmetric else 2]]
        found += both
        if relation.converse:
            found += [_exchanged(events, relation.converse) for events in both]
    return Events.join(found)


def _following_unseen(motion: Motion) -> Events:
    """Following, of pairs that are hardly or never in view together."""
    pairs, found = successors(motion), [Events.empty()]
    for seconds in np.arange(1, HEADWAY + 0.1, 0.4):
        delay = round(seconds * TICKS_PER_SECOND)
        firsts = motion.first_tick[pairs] + np.array([[0, delay]])
        shared = (firsts + motion.time.lengths[pairs]).min(axis=1) - firsts.max(axis=1)
        if len(some := pairs[shared > TICKS_PER_SECOND]):
            pair = Pair(motion, some, delay)
            evidence = except_where(pair.is_hidden_by_camera, retraces(pair, seconds))
            events = events_from(pair, evidence, RELATIONS["following"].shortest)
            found.append(events._replace(start=events.start - seconds))  # from when the first of the two is there
    events = Events.join(found)
    events = events.take(_fit(RELATIONS["following"], motion.ground.role_classes, events.tracks))
    events = events.take(np.argsort(-events.confidence, kind="stable"))
    return events.take(np.unique(events.tracks, axis=0, return_index=True)[1])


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


def in_range(
    values: Float[np.ndarray, " tick"], low: float, high: float, width: Float[np.ndarray, " tick"]
) -> Float[np.ndarray, " tick"]:
    return all_of(above(values, low if low > 0 else -np.inf, width), below(values, high, width))


def among(ground: Ground, tracks: Int[np.ndarray, "n arity"], find: Callable[..., Events]) -> Events:
    """Calls `find` on the Motion, the Pairs or the Groups of the tuples."""
    if ground.joined:
        whole, chain = ground.joined
        events = _by_member(among(whole, np.unique(chain[tracks], axis=0), find), ground, chain)
        shape = (len(chain),) * tracks.shape[1]
        found, asked = (np.ravel_multi_index(tuple(part.T), shape) for part in (events.tracks[:, : len(shape)], tracks))
        return events.take(np.isin(found, asked))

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
    labels, is_for_all = subject.ground.role_classes, relation.allowed.all()
    if not (is_for_all or _fit(relation, labels, subject.tracks).any()):
        return Events.empty()
    evidence = relation.rule(subject)
    if relation.needs_motion and subject.ground.motion is not None:
        evidence = except_where(subject.is_hidden_by_camera, evidence)
    events = events_from(subject, evidence, relation.shortest, relation.momentary)
    if evidence.undecided is not None:
        undecided = undecided_events(subject, evidence, relation.shortest, events)
        events = Events.join([events, undecided]) if len(undecided.start) else events
    events.relation[:] = POSITIONS[relation.name]
    if is_for_all or not len(events.start):
        return events
    events = events.take(_fit(relation, labels, events.tracks))
    # A track without a class can take any role, but it ranks low in one that its shape speaks against.
    odd = ~_fit(relation, subject.ground.kinds, events.tracks) & (events.confidence > HOLDS)
    events.confidence[odd] = HOLDS + (events.confidence[odd] - HOLDS) / 5
    return events


def _fit(
    relation: Relation, labels: Int[np.ndarray, " track"], tracks: Int[np.ndarray, "n arity"]
) -> Bool[np.ndarray, " n"]:
    """Whether each tuple's classes can take the relation's roles."""
    return np.logical_and.reduce([allowed[labels[tracks[:, role]]] for role, allowed in enumerate(relation.allowed)])


def _exchanged(events: Events, name: str) -> Events:
    return events._replace(relation=np.full_like(events.relation, POSITIONS[name]), tracks=events.tracks[:, [1, 0, 2]])

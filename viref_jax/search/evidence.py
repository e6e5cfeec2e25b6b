"""The events that speak for a clause: read from the catalogue, or detected on demand."""

from collections.abc import Callable
from functools import partial

import numpy as np
from jaxtyping import Bool, Int

from viref_jax.language.conditions import DISTANCE, IN_VIEW, SPEED
from viref_jax.language.query import Clause, Query, Range
from viref_jax.relations.detection import at_speed, detect, within
from viref_jax.relations.events import HOLDS, Events
from viref_jax.relations.table import RELATIONS
from viref_jax.relations.zones import detect_at_zone
from viref_jax.search import intervals
from viref_jax.search.corpus import Corpus
from viref_jax.search.groups import find_groups
from viref_jax.search.plan import GROUP, MEASURED, UntrackedLoad, traits_of
from viref_jax.tracks.ground import Ground

_CROWD = 6  # from this size on, members need only be near each other, and not be companions
_BRIDGED = 2.0  # seconds between moving and standing in which the motion still counts as known


class Evidence:
    """For one query. It keeps the groups that it finds, so that results can name their members."""

    def __init__(self, corpus: Corpus, query: Query) -> None:
        self.catalogue, self._zones, self._query = corpus.catalogue, corpus.zones, query
        self.unknowns = corpus.unknowns
        self.groups: list[Int[np.ndarray, " member"]] = []

    def stored(self, clause: Clause, allowed: Bool[np.ndarray, "role track"]) -> Events:
        if isinstance(clause, UntrackedLoad):
            return self._without_a_tracked_load(clause.of)
        if clause.relation == IN_VIEW:
            return self.catalogue.in_view
        if clause.relation == MEASURED:
            return self._measured()
        if clause.relation == GROUP:
            return self._groups(self._query.objects[clause.objects[0]].group or Range(), allowed[0])
        return self.catalogue.events_of(clause.relation)

    def detected(self, clause: Clause, tracks: Int[np.ndarray, "n arity"]) -> Events:
        """Among these tuples, which are sorted by their first track."""
        trajectories, found = self.catalogue.trajectories, []
        videos, firsts = np.unique(trajectories.video[tracks[:, 0]], return_index=True)
        for video, tuples in zip(videos.tolist(), np.split(tracks, firsts[1:]), strict=False):
            first = trajectories.tracks_of(video).start
            events = self._detector(clause, video)(self.catalogue.ground(video), tuples - first)
            found.append(events._replace(tracks=np.where(events.tracks >= 0, events.tracks + first, -1)))
        return Events.join(found)

    def stand_ins(self, clause: Clause, allowed: Bool[np.ndarray, "role track"]) -> Events:
        """Where the camera's own motion keeps the clause from being checked."""
        if self.is_at_zone(clause):
            return self.unknowns.hidden(True)
        if not traits_of(clause, self._query).needs_motion:
            return Events.empty()
        if clause.relation == SPEED:
            return self.unknowns.hidden(False)
        return self.unknowns.of_relation(RELATIONS[clause.relation], allowed)

    def is_at_zone(self, clause: Clause) -> bool:
        return self._query.objects[clause.objects[-1]].is_place

    def _detector(self, clause: Clause, video: int) -> Callable[[Ground, np.ndarray], Events]:
        last = self._query.objects[clause.objects[-1]]
        if last.is_place:
            zone = self._zones[self.catalogue.trajectories.videos[video].name][last.noun]
            return partial(detect_at_zone, clause.relation, zone, clause.metres)
        if clause.relation == DISTANCE:
            return partial(within, **(clause.metres or Range())._asdict())
        if clause.relation == SPEED:
            return partial(at_speed, **(clause.speed or Range())._asdict())
        return partial(detect, clause.relation)

    def _without_a_tracked_load(self, relation: str) -> Events:
        """While such objects are in view. One who only ever goes at a walking pace does not ride."""

        def tracks_in(name: str) -> Int[np.ndarray, " track"]:
            events = self.catalogue.events_of(name)
            return np.unique(events.tracks[events.confidence >= HOLDS])

        excluded = tracks_in(relation)
        if relation == "riding":
            excluded = np.union1d(excluded, np.setdiff1d(tracks_in("walking"), tracks_in("fast")))
        return self.catalogue.in_view.take(~np.isin(self.catalogue.in_view.tracks[:, 0], excluded))

    def _measured(self) -> Events:
        events = Events.join([self.catalogue.events_of(name) for name in ("moving", "standing")])
        events = events.take(events.confidence >= HOLDS)
        spans = np.c_[events.start, events.end]
        run = intervals.runs(events.tracks[:, :1], spans, _BRIDGED)
        start, end = intervals.hulls(run, spans).T
        events = events.take(intervals.best_of_each(run, events.confidence))._replace(start=start, end=end)
        return Events.join([events, self.unknowns.hidden(False)])

    def _groups(self, size: Range, allowed: Bool[np.ndarray, " track"]) -> Events:
        if size.low >= _CROWD:
            return self._linked(self.catalogue.events_of("near"), size, allowed)
        events = self._linked(self.catalogue.events_of("together"), size, allowed)
        if not self.catalogue.changing_views:
            return events
        possible = self._linked(self.unknowns.while_hidden("next to"), size, allowed)
        possible.measures[:, 0] = np.nan
        return Events.join([events, possible])

    def _linked(self, links: Events, size: Range, allowed: Bool[np.ndarray, " track"]) -> Events:
        first, second = links.tracks[:, :2].T
        links = links.take((first < second) & allowed[first] & allowed[second] & (links.confidence >= HOLDS))
        events, members = find_groups(links, size)
        events.measures[:, 1] += len(self.groups)
        self.groups += members
        return events

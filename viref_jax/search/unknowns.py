"""Stand-ins for the events that a travelling camera hides. Their measures are NaN: nothing was checked."""

from functools import cache

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.index.catalogue import Catalogue
from viref_jax.relations.definition import Relation
from viref_jax.relations.events import HOLDS, Events
from viref_jax.relations.margins import events_of
from viref_jax.search import intervals
from viref_jax.tracks.segments import stretches_of
from viref_jax.tracks.trajectories import TICKS_PER_SECOND

MOTION_REASON = "the camera itself travels or jumps here, so the picture does not show how objects move"
ZONE_REASON = "the camera has left the view on which the zones were drawn"


class Unknowns:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self.hidden, self.while_hidden = cache(self._hidden), cache(self._while_hidden)

    def of_relation(self, relation: Relation, allowed: Bool[np.ndarray, "role track"]) -> Events:
        """Wherever it could hold unseen. Pairs that are near each other rank first."""
        hidden = self.hidden(False)
        if not len(hidden.start):
            return hidden
        fits = allowed & relation.allowed.take(self._catalogue.trajectories.labels, axis=1)
        first, *others = (hidden.take(role[hidden.tracks[:, 0]]) for role in fits)
        if not others:
            return first
        found = [self.while_hidden("near")]
        if not (relation.momentary or relation.at_rest):  # one can follow or approach another from afar
            video = self._catalogue.trajectories.video
            pairs, picks = _shared(first, video[first.tracks[:, :1]], others[0], video[others[0].tracks[:, :1]])
            pairs.tracks[:, 1] = others[0].tracks[picks, 0]
            found.append(pairs)
        pairs = Events.join(found)
        main, context = pairs.tracks[:, :2].T
        return pairs.take(fits[0, main] & fits[1, context] & (main != context))

    def _while_hidden(self, relation: str) -> Events:
        """The parts of the events that hold in which the first object's motion is hidden, as stand-ins."""
        hidden, events = self.hidden(False), self._catalogue.events_of(relation)
        events = events.take((events.confidence >= HOLDS) & np.isin(events.tracks[:, 0], hidden.tracks[:, 0]))
        found, _ = _shared(events, events.tracks[:, :1], hidden, hidden.tracks[:, :1])
        return found._replace(measures=np.full_like(found.measures, np.nan))

    def touch(self, tracks: Int[np.ndarray, " row"], spans: intervals.Spans, zones: bool) -> Bool[np.ndarray, " row"]:
        """Whether each track is hidden at some time in its span."""
        hidden = self.hidden(zones)
        rows, _ = intervals.overlapping(tracks[:, None], spans, hidden.tracks[:, :1], np.c_[hidden.start, hidden.end])
        return np.isin(np.arange(len(tracks)), rows)

    def _hidden(self, zones: bool) -> Events:
        """The times at which each track's motion is unknown, or with `zones` its place among the zones."""
        found = []
        for video, motion in self._catalogue.changing_views.items():
            stretches = stretches_of(self._catalogue.only(video).trajectories)
            first, last = stretches.runs(motion.hides_zones(stretches) if zones else motion.hides_motion(stretches))
            tracks = stretches.spread(stretches.track)[first] + self._catalogue.trajectories.tracks_of(video).start
            spans = stretches.tick[np.stack([first, last])] / TICKS_PER_SECOND
            found.append(
                events_of(tracks[:, None], spans, np.full(len(first), HOLDS), np.full((len(first), 2), np.nan))
            )
        return Events.join(found)


def is_stand_in(measures: Float[np.ndarray, "*row 2"]) -> Bool[np.ndarray, "*row"]:
    return np.asarray(np.isnan(measures[..., 0]))


def _shared(
    events: Events, keys: intervals.Keys, others: Events, other_keys: intervals.Keys
) -> tuple[Events, intervals.Rows]:
    """The events, cut to the time that they share with each other event of their key, and which other that is."""
    rows, picks = intervals.overlapping(
        keys, np.c_[events.start, events.end], other_keys, np.c_[others.start, others.end]
    )
    start, end = np.maximum(events.start[rows], others.start[picks]), np.minimum(events.end[rows], others.end[picks])
    return events.take(rows)._replace(start=start, end=end), picks

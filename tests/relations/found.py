"""Short ways from staged paths to the relations that hold."""

from itertools import permutations

import numpy as np

from viref_jax.relations.detection import detect, find_events
from viref_jax.relations.events import HOLDS
from viref_jax.relations.table import POSITIONS, RELATIONS
from viref_jax.sample.filming import NO_FAULTS, Viewpoint, film
from viref_jax.tracks.ground import Ground
from viref_jax.tracks.trajectories import Trajectories


def seen_from(actors, viewpoint=None, faults=NO_FAULTS, seed=0):
    return Ground.of(Trajectories.of(film(actors, viewpoint or Viewpoint(), faults, seed)[0]))


def all_tuples(ground, arity):
    return np.array(list(permutations(range(len(ground.kinds)), arity)), np.int64).reshape(-1, arity)


def events_named(ground, name, stored=False):
    """The events that hold, as an index would have them."""
    if stored or name in ("walking", "running"):  # only the search of a whole video tells these from riding
        events = find_events(ground)
    else:
        events = detect(name, ground, all_tuples(ground, RELATIONS[name].arity))
    return events.take((events.relation == POSITIONS[name]) & (events.confidence >= HOLDS))


def holding(ground, name, stored=False):
    ids = ground.trajectories.ids
    return {tuple(ids[track] for track in tracks if track >= 0) for tracks in events_named(ground, name, stored).tracks}

"""Events: which relation holds of which tracks, from when to when, and how surely."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, Shaped

HOLDS = 0.5  # the confidence from which a relation holds
DOUBTFUL = 0.15  # from here up to HOLDS an event is a near miss: neither the relation nor its negation holds
NO_RELATION = -1  # the `relation` of events that come from a distance, a speed or being in view


class Events(NamedTuple):
    relation: Int[np.ndarray, " event"]  # position in RELATIONS
    tracks: Int[np.ndarray, "event 3"]  # in the relation's order; unused places are -1
    start: Float[np.ndarray, " event"]  # seconds
    end: Float[np.ndarray, " event"]
    confidence: Float[np.ndarray, " event"]
    measures: Float[np.ndarray, "event 2"]  # what the relation's `explain` reads

    @classmethod
    def empty(cls) -> "Events":
        return cls(
            np.zeros(0, np.int16),
            np.zeros((0, 3), np.int32),
            np.zeros(0),
            np.zeros(0),
            np.zeros(0, np.float32),
            np.zeros((0, 2), np.float32),
        )

    @classmethod
    def join(cls, parts: Sequence["Events"]) -> "Events":
        parts = [part for part in parts if len(part.start)]
        return cls(*(np.concatenate(columns) for columns in zip(cls.empty(), *parts, strict=True)))

    def take(self, chosen: Shaped[np.ndarray, " n"] | slice) -> "Events":
        """The events at these positions, or where this mask is True."""
        if isinstance(chosen, slice):
            return Events(*(column[chosen] for column in self))
        rows = chosen.nonzero()[0] if chosen.dtype == bool else chosen
        return Events(*(column.take(rows, axis=0) for column in self))  # several times faster than indexing

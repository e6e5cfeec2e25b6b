"""Groups: sets of objects that are linked, directly or through each other, by keeping together."""

import numpy as np
from jaxtyping import Int

from viref_jax.language.query import Range
from viref_jax.relations.events import Events
from viref_jax.search import intervals

_STEP = 0.5  # seconds between two looks at who belongs together
_SHORTEST = 2.0  # seconds


def find_groups(links: Events, size: Range) -> tuple[Events, list[Int[np.ndarray, " member"]]]:
    """An event for each member of each group, and the groups' members. Its measures are group size and number."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not len(links.start):
        return Events.empty(), []
    first, last = np.ceil(links.start / _STEP).astype(np.int64), np.floor(links.end / _STEP).astype(np.int64)
    link, step = intervals.expand(np.maximum(last - first + 1, 0))
    steps = int(last.max()) + 1

    # A node is a track at one time step.
    nodes, ends = np.unique(
        links.tracks[link, :2] * np.int64(steps) + (first[link] + step)[:, None], return_inverse=True
    )
    tracks, times = np.divmod(nodes, steps)
    edges = ends.reshape(-1, 2).T
    count, component = connected_components(coo_array((np.ones(len(link)), tuple(edges)), (len(nodes),) * 2), False)
    sizes = np.bincount(component, minlength=count)
    confidence = np.bincount(component[edges[0]], links.confidence[link], count) / np.bincount(component[edges[0]])

    # Components with the same members at consecutive steps are one group. A sum of random marks identifies a set.
    marks, time = np.zeros(count, np.int64), np.zeros(count)
    np.add.at(marks, component, np.random.default_rng(0).integers(1 << 40, size=tracks.max(initial=0) + 1)[tracks])
    time[component] = times * _STEP
    spans = np.c_[time, time]
    group = intervals.runs(np.unique(marks, return_inverse=True)[1][:, None], spans, gap=_SHORTEST)
    spans, example = intervals.hulls(group, spans), intervals.best_of_each(group, confidence)
    fitting = (np.diff(spans)[:, 0] >= _SHORTEST) & (sizes[example] >= size.low) & (sizes[example] <= size.high)
    spans, example = spans[fitting], example[fitting]

    by_component, firsts = tracks[np.argsort(component, kind="stable")], np.cumsum(sizes) - sizes
    number, place = intervals.expand(sizes[example])
    members = by_component[firsts[example][number] + place]
    events = Events(
        np.full(len(members), -1, np.int16),
        np.pad(members[:, None], ((0, 0), (0, 2)), constant_values=-1).astype(np.int32),
        spans[number, 0],
        spans[number, 1],
        confidence[example][number].astype(np.float32),
        np.c_[sizes[example][number], number].astype(np.float32),
    )
    return events, np.split(members, np.cumsum(sizes[example]))[:-1]

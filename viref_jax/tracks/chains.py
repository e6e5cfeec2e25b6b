"""Joins tracks of one video that are plainly one object, whose id the tracker changed.

A turn or a meeting that such a break cuts in two shows in neither half.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from viref_jax.tracks.segments import Segments
from viref_jax.tracks.trajectories import HEIGHT, SEEN, TICKS_PER_SECOND, VX, VY, WIDTH, Trajectories, X, Y, ticks

_LONGEST_BREAK = 1.6  # seconds
_SHORTEST_TRACK = 0.5  # seconds
_CANDIDATES = 64  # how many of the tracks that begin next are tried


class Chains(NamedTuple):
    trajectories: Trajectories  # a track for each chain, with the id of its first member
    chain: Int[np.ndarray, " track"]  # of each original track
    places: Int[np.ndarray, " tick"]  # where each original row is in `trajectories.rows`


def join_broken_tracks(trajectories: Trajectories) -> Chains | None:
    """None if no track continues another."""
    earlier, later = _links(trajectories)
    if not len(earlier):
        return None
    head = np.arange(len(trajectories.ids))
    for link in np.argsort(trajectories.spans[later, 0]):
        head[later[link]] = head[earlier[link]]
    heads, chain = np.unique(head, return_inverse=True)
    spans = trajectories.spans[heads]
    np.maximum.at(spans[:, 1], chain, trajectories.spans[:, 1])
    offsets = np.append(0, np.cumsum(np.diff(ticks(spans)) + 1))

    members = Segments(np.diff(trajectories.offsets))
    starts = offsets[chain] + ticks(trajectories.spans[:, 0]) - ticks(spans[chain, 0])
    places = members.spread(starts) + members.step
    rows = np.zeros((offsets[-1], trajectories.rows.shape[1]), np.float32)
    rows[places] = trajectories.rows
    for last, first in zip(starts[earlier] + members.lengths[earlier] - 1, starts[later], strict=True):
        rows[last + 1 : first, :SEEN] = np.linspace(rows[last, :SEEN], rows[first, :SEEN], first - last + 1)[1:-1]
    ids = tuple(trajectories.ids[track] for track in heads)
    labels, video = trajectories.labels[heads], trajectories.video[heads]
    joined = replace(trajectories, video=video, ids=ids, labels=labels, spans=spans, offsets=offsets, rows=rows)
    return Chains(joined, chain, places)


def _links(trajectories: Trajectories) -> tuple[Int[np.ndarray, " link"], Int[np.ndarray, " link"]]:
    """The pairs in which one track begins where the other was heading, alike in size and pace, and no third fits."""
    spans, offsets = trajectories.spans, trajectories.offsets
    lasting = np.flatnonzero((spans[:, 1] - spans[:, 0] >= _SHORTEST_TRACK) & (np.diff(offsets) > 0))
    lasting = lasting[np.argsort(spans[lasting, 0], kind="stable")]
    low, high = (np.searchsorted(spans[lasting, 0], spans[lasting, 1] + wait, "right") for wait in (0, _LONGEST_BREAK))
    tried = Segments(np.minimum(high - low, _CANDIDATES))
    earlier, later = tried.spread(lasting), lasting[tried.spread(low) + tried.step]

    end, start = trajectories.rows[offsets[earlier + 1] - 1], trajectories.rows[offsets[later]]
    seconds = (ticks(spans[later, 0]) - ticks(spans[earlier, 1]))[:, None] / TICKS_PER_SECOND
    size = (end + start)[:, [WIDTH, HEIGHT]] / 2
    velocity, change = (end + start)[:, [VX, VY]] / 2, (end - start)[:, [VX, VY]]
    miss = abs(end[:, [X, Y]] + velocity * seconds - start[:, [X, Y]])
    fits = (miss < (0.35 + 0.2 * seconds) * size + 0.15 * abs(velocity)).all(axis=1)
    fits &= np.hypot(*change.T) < 0.6 * size[:, 1] + 0.7 * np.hypot(*velocity.T)
    fits &= abs(end - start)[:, HEIGHT] < 0.25 * size[:, 1]
    fits &= trajectories.labels[earlier] == trajectories.labels[later]
    earlier, later = earlier[fits], later[fits]
    alone = (np.bincount(earlier)[earlier] == 1) & (np.bincount(later)[later] == 1)
    return earlier[alone], later[alone]

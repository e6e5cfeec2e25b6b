"""The times at which many objects fit a query at once, as in "more than five people in the yard"."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from viref_jax.search import intervals
from viref_jax.search.verdicts import MATCH, POSSIBLE, Scored

_INSTANT = 0.01  # seconds


class Peak(NamedTuple):
    time: float
    tracks: intervals.Rows  # that fit then, best first


def at_once(each: Scored, least: int, video: Int[np.ndarray, " track"]) -> tuple[Scored, list[Peak]]:
    """From the occurrences of single objects, one row for each period with `least` of them or more.

    Also returns each period's peak. A row is that of the weakest track that is needed there, and its `origin` is its
    position in that list. A possible match leaves out the times of the matches.
    """
    tracks, spans = each.occurrences.tracks[:, 0], each.occurrences.spans
    chosen, members, periods = np.empty(0, np.int64), [], np.empty((0, 2))
    for verdict in (MATCH, POSSIBLE):
        rows = intervals.rows_of(each.verdict <= verdict)
        taken = video[tracks[chosen], None], periods
        videos, found, peaks = _periods(tracks[rows], spans[rows], least, video, taken)
        period, present = intervals.overlapping(videos, np.c_[peaks, peaks], video[tracks[rows], None], spans[rows])
        for peak, own in zip(peaks, np.split(rows[present], np.flatnonzero(np.diff(period)) + 1), strict=False):
            own = own[intervals.best_of_each(tracks[own], each.score[own])]
            own = own[intervals.highest(each.score[own], None)]
            chosen = np.append(chosen, own[least - 1])
            members.append(Peak(float(peak), tracks[own]))
        periods = np.concatenate([periods, found])
    listed = each.take(chosen)
    return listed._replace(
        occurrences=listed.occurrences._replace(spans=periods, origin=np.arange(len(chosen)))
    ), members


def _periods(
    tracks: intervals.Rows,
    spans: intervals.Spans,
    least: int,
    video: Int[np.ndarray, " track"],
    taken: tuple[intervals.Keys, intervals.Spans],
) -> tuple[intervals.Keys, intervals.Spans, Float[np.ndarray, " period"]]:
    """Each period's video and span, and a moment of it with the most tracks. `taken` periods are left out."""
    run = intervals.runs(tracks[:, None], spans)  # so that a track counts once
    videos = np.tile(video[tracks[intervals.best_of_each(run, spans[:, 0])]], 2)
    times, steps = intervals.hulls(run, spans).T.ravel(), np.repeat([1, -1], len(videos) // 2)
    order = np.lexsort((times, videos))
    videos, times, counts = videos[order], times[order], np.cumsum(steps[order])
    # From one start or end to the next, the count stays the same.
    enough = intervals.rows_of((counts[:-1] >= least) & (np.diff(times) > _INSTANT))
    middles = (times[enough] + times[enough + 1]) / 2
    enough = np.delete(enough, intervals.overlapping(videos[enough, None], np.c_[middles, middles], *taken)[0])
    pieces = np.c_[times[enough], times[enough + 1]]
    period = intervals.runs(videos[enough, None], pieces)
    peak = intervals.best_of_each(period, 1.0 * counts[enough])
    return videos[enough[peak], None], intervals.hulls(period, pieces), pieces[peak].mean(axis=1)

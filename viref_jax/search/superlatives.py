"""The measures by which "fastest", "first", "nearest" and the like pick one occurrence."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from viref_jax.index.catalogue import Catalogue
from viref_jax.relations.zones import metres_from
from viref_jax.search import intervals
from viref_jax.search.corpus import Corpus
from viref_jax.search.plan import Plan
from viref_jax.search.verdicts import NEAR_MISS, Scored
from viref_jax.tracks import ground
from viref_jax.tracks.trajectories import SEEN, X

_SAMPLES = np.linspace(0, 1, 25)  # shares of an occurrence's span at which it is measured

Tracks = Int[np.ndarray, "row object"]
Values = Float[np.ndarray, " row"]


class Measure(NamedTuple):
    of: Callable[[Catalogue, Tracks, intervals.Spans], Values]  # NaN where it cannot be told
    sign: int  # 1 if the largest wins
    template: str


def _speed(catalogue: Catalogue, tracks: Tracks, spans: intervals.Spans) -> Values:
    rows = _ground_rows(catalogue, tracks[:, 0], spans)
    speeds = np.hypot(rows[..., ground.VX], rows[..., ground.VY])
    is_known = (rows[..., ground.SEEN] > 0) & (rows[..., ground.SPEED_ERROR] < np.maximum(0.6, speeds / 3))
    # The mean while it moves, so that a halt does not make a car slow.
    return _mean(speeds, (is_known & (spans[:, 1:] - spans[:, :1] >= 1)) * np.where(speeds > 0.4, 1, 1e-3))


def _distance(catalogue: Catalogue, tracks: Tracks, spans: intervals.Spans) -> Values:
    """The least, to the second object or else to the camera."""
    rows = _ground_rows(catalogue, tracks[:, 0], spans)
    offsets = rows[..., [ground.X, ground.Y]]
    if tracks.shape[1] > 1 and (tracks[:, 1] >= 0).all():
        offsets = offsets - _ground_rows(catalogue, tracks[:, 1], spans)[..., [ground.X, ground.Y]]
    distances = np.where(rows[..., ground.SEEN] > 0, np.linalg.norm(offsets, axis=-1), np.nan)
    return np.fmin.reduce(distances, axis=1)


def _distance_to_place(corpus: Corpus, place: str, tracks: Int[np.ndarray, " row"], spans: intervals.Spans) -> Values:
    """The least. Objects are placed by the picture, on which the zone was drawn."""
    trajectories, distances = corpus.catalogue.trajectories, np.full(len(tracks), np.nan)
    for video in np.unique(trajectories.video[tracks]).tolist():
        rows, floor = np.flatnonzero(trajectories.video[tracks] == video), corpus.catalogue.ground(video)
        boxes = np.concatenate(trajectories.at(tracks[rows, None], _times(spans[rows])))
        own = np.repeat(tracks[rows] - trajectories.tracks_of(video).start, len(_SAMPLES))
        metres = metres_from(corpus.zones[corpus.names[video]][place], floor, floor.foot_points(boxes.T[:4], own))
        distances[rows] = np.fmin.reduce(np.where(boxes[:, SEEN] > 0, metres, np.nan).reshape(len(rows), -1), axis=1)
    return distances


def _across(catalogue: Catalogue, tracks: Tracks, spans: intervals.Spans) -> Values:
    trajectories = catalogue.trajectories
    rows = trajectories.at(tracks[:, :1], _times(spans))
    widths = np.array([video.width for video in trajectories.videos])[trajectories.video[tracks[:, 0]]]
    return 100 * _mean(rows[..., X], rows[..., SEEN]) / widths


def _start(catalogue: Catalogue, tracks: Tracks, spans: intervals.Spans) -> Values:
    return spans[:, 0]


def _duration(catalogue: Catalogue, tracks: Tracks, spans: intervals.Spans) -> Values:
    return spans[:, 1] - spans[:, 0]


_MEASURES = {
    name: Measure(of, sign, template)
    for largest, least, of, template in (
        ("fastest", "slowest", _speed, "{:.1f} m/s"),
        ("last", "first", _start, "at {:.1f} s"),
        ("farthest", "nearest", _distance, "{:.1f} m away"),
        ("rightmost", "leftmost", _across, "{:.0f}% of the way across the picture"),
        ("longest", "shortest", _duration, "for {:.1f} s"),
    )
    for name, sign in ((largest, 1), (least, -1))
}


class Contest(NamedTuple):
    """Each main object's best occurrence by a measure, best first."""

    rows: intervals.Rows
    values: Values
    merits: Values
    heats: intervals.Rows  # only the objects of one heat can be compared


def contest(name: str, corpus: Corpus, found: Scored, plan: Plan) -> Contest:
    measure, (tracks, spans, *_) = _MEASURES[name], found.occurrences
    reference = plan.reference if measure.of is _distance else None
    if reference and (place := plan.query.objects[reference]).is_place:
        values = _distance_to_place(corpus, place.noun, tracks[:, 0], spans)
    else:
        values = measure.of(corpus.catalogue, tracks[:, [0, reference] if reference else [0]], spans)
    merits, heats = measure.sign * values, np.zeros(len(values), np.int64)
    if measure.of is _start:  # videos can only be put in order if it is known when they began
        videos = corpus.catalogue.trajectories.video[tracks[:, 0]]
        if corpus.started.keys() >= set(corpus.names):
            merits += measure.sign * np.array([corpus.started[video].timestamp() for video in corpus.names])[videos]
        else:
            heats = videos

    # A possible match may not be of the kind, so it competes only where there is no match.
    rows = np.flatnonzero((found.verdict == found.verdict.min()) & np.isfinite(merits))
    rows = rows[intervals.best_of_each(found.keys[rows, 0].astype(np.int64), merits[rows])]
    rows = rows[np.argsort(-merits[rows], kind="stable")]
    return Contest(rows, values[rows], merits[rows], heats[rows])


def standings(name: str, ordinal: int, corpus: Corpus, found: Scored, plan: Plan, top: int) -> tuple[Scored, list[str]]:
    """The one in the `ordinal` place, then those closest to it as near misses, and what was measured of each."""
    rows, values, merits, heats = contest(name, corpus, found, plan)
    order = np.argsort(heats, kind="stable")
    winners = order[np.arange(len(order)) - np.searchsorted(heats[order], heats[order]) == ordinal - 1]
    wanted = np.full(len(corpus.names), np.inf)
    wanted[heats[winners]] = merits[winners]
    shortfall = abs(wanted[heats] - merits)
    chosen = np.argsort(shortfall, kind="stable")[:top]
    listed, is_beaten = found.take(rows[chosen]), shortfall[chosen] > 0
    listed = listed._replace(
        verdict=np.where(is_beaten, NEAR_MISS, listed.verdict),
        confidence=np.where(is_beaten, listed.confidence / 4, listed.confidence),
        merit=-np.log1p(np.arange(len(chosen), dtype=np.float64)),
    )
    return listed, [_MEASURES[name].template.format(value) for value in values[chosen]]


def _times(spans: intervals.Spans) -> Float[np.ndarray, "row sample"]:
    return spans[:, :1] + (spans[:, 1:] - spans[:, :1]) * _SAMPLES[None]


def _mean(values: Float[np.ndarray, "row sample"], weights: Float[np.ndarray, "row sample"]) -> Values:
    totals = weights.sum(axis=1)
    return (values * weights).sum(axis=1) / np.where(totals > 0, totals, np.nan)


def _ground_rows(
    catalogue: Catalogue, tracks: Int[np.ndarray, " row"], spans: intervals.Spans
) -> Float[np.ndarray, "row sample column"]:
    trajectories, times = catalogue.trajectories, _times(spans)
    videos = trajectories.video[tracks]
    order = np.argsort(videos, kind="stable")
    parts = [
        catalogue.ground(video).at(tracks[rows, None] - trajectories.tracks_of(video).start, times[rows])
        for rows in np.split(order, np.flatnonzero(np.diff(videos[order])) + 1)
        for video in [int(videos[rows[0]])]
    ]
    return np.concatenate(parts)[np.argsort(order)]

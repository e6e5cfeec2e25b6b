"""Which joined tracks are real objects, and of what class."""

from collections.abc import Iterator, Sequence

import numpy as np

from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.tracking.detections import FAMILIES, OTHER, VEHICLE, covered, family_scores, sizes
from viref_jax.tracks.tracking.tracklets import Tracklet

_FEWEST_BOXES = 3  # of a track that moves
_SHORTEST_STAY = 2.0  # seconds, of one that does not
_MOST_HIDDEN, _MOST_HIDDEN_IF_PARKED = 0.5, 0.85  # of a track's time
# What a track's better boxes must score, by how many box sizes it travels. Scenery that fools the detector stays put.
_TRAVEL, _CONFIDENCE, _VEHICLE_CONFIDENCE = (0.7, 4.0), (0.94, 0.75), (0.85, 0.7)
# A detector's "truck", "bus" or "boat" is often a car from an unusual side, while its "car" is seldom one of those.
_PRIOR = np.array([{"car": 2.0, "vehicle": 0.3}.get(name, 1.0) for name in CLASSES])


def select(tracks: Sequence[Tracklet], length: float) -> Iterator[tuple[Tracklet, str]]:
    """Drops flickers, second boxes on one object, and furniture. `length` is the video's, in seconds."""
    tracks = [track for track in tracks if _is_lasting(track, length)]
    spans = np.array([track.seconds[[0, -1]] for track in tracks]).reshape(-1, 2)
    for track, (start, end) in zip(tracks, spans, strict=True):
        others = (tracks[other] for other in np.flatnonzero((spans[:, 0] <= end) & (spans[:, 1] >= start)))
        label = _label(track)
        if label and not any(_is_part_of(track, other) for other in others if other is not track):
            yield track, label


def _travel(track: Tracklet) -> float:
    """In box sizes. A box that only grows or shrinks has not moved."""
    ranges = np.ptp(track.boxes, axis=0)
    return float(np.hypot(*np.minimum(ranges[:2], ranges[2:])) / np.median(sizes(track.boxes)))


def _is_lasting(track: Tracklet, length: float) -> bool:
    lasts, travel = track.seconds[-1] - track.seconds[0], _travel(track)
    enough = (len(track.frames) >= _FEWEST_BOXES and travel > _TRAVEL[0]) or lasts >= min(_SHORTEST_STAY, length / 2)
    is_parked = track.family == VEHICLE and travel < _TRAVEL[0]
    is_seen = track.hidden <= lasts * (_MOST_HIDDEN_IF_PARKED if is_parked else _MOST_HIDDEN)
    needed = np.interp(travel, _TRAVEL, _VEHICLE_CONFIDENCE if track.family == VEHICLE else _CONFIDENCE)
    return bool(enough and is_seen and np.quantile(track.confidence, 0.6) >= needed)


def _label(track: Tracklet) -> str | None:
    """Another thing counts if it is luggage, or if it moves by itself, for then the detector has misnamed it."""
    shares = family_scores(track.votes) / track.votes.sum()
    moves = _travel(track) > _TRAVEL[0]
    family = int(shares[:OTHER].argmax())
    if shares[family] >= (0.1 if moves else 0.5):
        votes = dict(zip(CLASSES, track.votes * _PRIOR, strict=True))
        votes["car"] += votes["unknown"] + votes["object"]  # of a vehicle that is hard to make out, the likeliest
        return max(FAMILIES[family], key=votes.__getitem__)
    if CLASSES[track.votes.argmax()] == "object":
        return "object"
    return "unknown" if _travel(track) > 1.5 else None


def _is_part_of(track: Tracklet, other: Tracklet) -> bool:
    """Whether it stays inside a stronger track of its family, or is a thing that stays on any object."""
    is_thing = track.family == OTHER != other.family
    if not is_thing and (other.family != track.family or other.confidence.sum() <= track.confidence.sum()):
        return False
    rows = np.linspace(0, len(track.frames) - 1, min(len(track.frames), 40)).astype(int)
    theirs = np.column_stack([np.interp(track.seconds[rows], other.seconds, side, 0, 0) for side in other.boxes.T])
    inside = covered(track.boxes[rows], theirs).diagonal() > (0.3 if is_thing else 0.7)
    return bool(inside.mean() > 0.7)

"""Relations between an object and a zone or a line, which is like an object that never moves."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float, Int

from viref_jax.language.patterns import Wording
from viref_jax.language.query import Range
from viref_jax.relations.definition import SURE, Evidence, Margin, above, all_of, below, surely
from viref_jax.relations.detection import among, events_from, in_range
from viref_jax.relations.events import Events
from viref_jax.relations.margins import except_where
from viref_jax.relations.motion import Motion
from viref_jax.tracks.ground import Ground
from viref_jax.tracks.zones import Zone

_CLEAR = 0.25  # metres past a border at which an object is on its other side


Points = Complex[np.ndarray, " point"]


def _edges_of(zone: Zone, ground: Ground) -> list[tuple[complex, complex]]:
    corners = ground.under(zone.points).tolist()
    return list(pairwise(corners if zone.is_line else [*corners, corners[0]]))


def _depth(feet: Points, edges: list[tuple[complex, complex]], is_line: bool) -> Float[np.ndarray, " point"]:
    """Metres inside a zone, or to the left of a line; negative on the other side."""
    distance, side, crossings = np.full(len(feet), np.inf), np.ones(len(feet)), 0
    for start, end in edges:
        along = (feet - start) / (end - start + 1e-9)
        to_edge = abs(along - np.clip(along.real, 0, 1)) * abs(end - start)
        side, distance = np.where(to_edge < distance, np.sign(along.imag), side), np.minimum(distance, to_edge)
        is_level = (start.imag > feet.imag) != (end.imag > feet.imag)
        crossings += is_level & ((along.imag > 0) == (end.imag > start.imag))
    return distance * (side if is_line else np.where(crossings % 2, 1, -1))


def _outside(depth: Float[np.ndarray, " point"], is_line: bool) -> Float[np.ndarray, " point"]:
    return abs(depth) if is_line else np.maximum(-depth, 0)


def metres_from(zone: Zone, ground: Ground, feet: Points) -> Float[np.ndarray, " point"]:
    return _outside(_depth(feet, _edges_of(zone, ground), zone.is_line), zone.is_line)


class Visit:
    """Where some objects are with respect to one zone, tick by tick."""

    def __init__(self, it: Motion, zone: Zone) -> None:
        self.it, self._is_line = it, zone.is_line
        self._edges = _edges_of(zone, it.ground)
        # The user drew the zone on the picture, so objects are placed by the picture too, and not by their size.
        feet = it.ground.foot_points(it.steady_box, it.track)
        self._feet = it.time.mean(feet.real, -0.2, 0.2) + 1j * it.time.mean(feet.imag, -0.2, 0.2)

    @cached_property
    def depth(self) -> Float[np.ndarray, " tick"]:
        return _depth(self._feet, self._edges, self._is_line)

    @cached_property
    def gap(self) -> Float[np.ndarray, " tick"]:
        """Metres from the object's footprint to the zone."""
        return np.maximum(_outside(self.depth, self._is_line) - (self.it.length + self.it.width) / 4, 0)

    @cached_property
    def inside(self) -> Margin:
        return below(self.gap, 0.3, 0.1) if self._is_line else above(self.depth, 0, 0.1)

    @cached_property
    def near(self) -> Margin:
        return below(self.gap, self.it.by_kind(2.5, 4), 0.3 + self.it.error / 2)

    @cached_property
    def closing(self) -> Float[np.ndarray, " tick"]:
        """Metres a second by which the gap shrinks."""
        return (self.gap[self.it.time.later(-0.6)] - self.gap[self.it.time.later(0.6)]) / 1.2

    def changes_side(self, direction: int) -> Margin:
        """Around each step over the border: inwards (1), outwards (-1) or either way (0)."""
        time = self.it.time
        # It keeps its side until it is clearly on the other, so that jitter on the border crosses nothing.
        is_clear = abs(self.depth) > _CLEAR
        last_clear = time.nearest(is_clear)
        before = last_clear[time.later(-0.2)]
        steps = (np.sign(self.depth[last_clear]) - np.sign(self.depth[before])) * is_clear / 2
        crosses = steps == direction if direction else steps != 0
        if self._is_line:  # and does not go round its end
            crosses &= self._meets_line(self._feet[before], self._feet)
        return surely(time.mean(crosses, -0.6, 1.0) > 0)

    def goes_through(self, within: Margin) -> Margin:
        """The runs of `within` that it is seen to begin and to end, and for which it keeps moving."""
        time = self.it.time
        first, last = time.runs(within > 0, 5)
        is_whole = (first > time.first[first]) & (last < time.last[last])
        halts = np.cumsum(self.it.still > 0)
        return surely(time.fill(first, last, 1.0 * (is_whole & (halts[last] - halts[first] < 10))) > 0)

    def crossing(self) -> Margin:
        return self.changes_side(0) if self._is_line else self.goes_through(self.inside)

    def over_border(self, direction: int) -> Margin:
        """A line has no inside, so going in or out through it is crossing it."""
        return self.changes_side(0 if self._is_line else direction)

    def _meets_line(self, a: Complex[np.ndarray, " tick"], b: Complex[np.ndarray, " tick"]) -> np.ndarray:
        meets = np.zeros(len(a), bool)
        for start, end in self._edges:
            p, q = ((point - start) / (end - start + 1e-9) for point in (a, b))
            where = p.real + (q.real - p.real) * p.imag / (p.imag - q.imag + 1e-12)
            meets |= (p.imag * q.imag <= 0) & (where >= 0) & (where <= 1)
        return meets


class ZoneRelation(NamedTuple):
    meaning: str
    rule: Callable[[Visit], Margin]
    momentary: bool = False
    needs_motion: bool = False
    wording: Wording | None = None  # None if it is worded as the relation of this name between two objects


def _heads(visit: Visit, sign: int) -> Margin:
    closing = above(sign * visit.closing, 0.2 + 0.55 * visit.it.speed, 0.05 + 0.05 * visit.it.speed)
    return all_of(visit.it.moving, closing, below(visit.gap, visit.it.by_kind(12, 30), 1))


_AT = ZoneRelation("Inside it, or within 2.5 m of it; 4 m for a vehicle.", lambda visit: visit.near)
_WAITING = ZoneRelation("Stands at it.", lambda visit: all_of(visit.near, visit.it.still), needs_motion=True)
_INSIDE = ZoneRelation(
    "Its feet or wheels are in the zone, or on the line.",
    lambda visit: visit.inside,
    wording=Wording(
        "inside X",
        "(in|inside|inside of|within|on) PLACE; (visiting|occupying) PLACE; setting foot (in|on) PLACE",
        denied_by="outside [of] PLACE; STAY (out of|off) PLACE",
    ),
)
_ENTERING = ZoneRelation(
    "Comes in over a zone's border, or crosses a line.",
    lambda visit: visit.over_border(1),
    momentary=True,
    wording=Wording(
        "entering X",
        "entering [into|in|to] PLACE; (into|onto|in to) PLACE; GO inside PLACE;"
        "GO back (in|into) PLACE; arriving (in|at) PLACE",
    ),
)
_EXITING = ZoneRelation(
    "Goes out over a zone's border, or crosses a line.",
    lambda visit: visit.over_border(-1),
    momentary=True,
    wording=Wording(
        "exiting X", "(exiting|leaving|departing) [from] PLACE; GO (out from|off) PLACE; [GO] out of PLACE"
    ),
)
_CROSSING = ZoneRelation(
    "Goes over a line, or through a zone without a halt.",
    Visit.crossing,
    momentary=True,
    wording=Wording(
        "crossing X",
        "(crossing|traversing) [over] PLACE; (GO|cutting) (across|over|through) PLACE; (through|via) PLACE;"
        "GO in and out of PLACE",
    ),
)

ZONE_RELATIONS = {
    "inside": _INSIDE,
    **dict.fromkeys(("near", "next to"), _AT),
    "far from": ZoneRelation("More than 10 m from it.", lambda visit: above(visit.gap, 10, 0.5 + visit.it.error)),
    "waiting at": _WAITING,
    "entering": _ENTERING,
    "exiting": _EXITING,
    "getting in": _ENTERING._replace(wording=None),
    "getting out": _EXITING._replace(wording=None),
    "crossing": _CROSSING,
    "passing": ZoneRelation("Comes near it and goes on without a halt.", lambda v: v.goes_through(v.near), True, True),
    "approaching": ZoneRelation("Heads for it, within 12 m; 30 m for a vehicle.", lambda v: _heads(v, 1), False, True),
    "moving away from": ZoneRelation("Heads away from it, likewise.", lambda v: _heads(v, -1), False, True),
    "distance": ZoneRelation("Within a given distance of it.", lambda visit: np.full(len(visit.gap), SURE)),
}


def detect_at_zone(
    name: str, zone: Zone, metres: Range | None, ground: Ground, tracks: Int[np.ndarray, "n 1"]
) -> Events:
    """The first measure is the distance to the zone, which `metres` may limit."""
    return among(ground, tracks, partial(_find, ZONE_RELATIONS[name], zone, metres or Range()))


def _find(relation: ZoneRelation, zone: Zone, metres: Range, it: Motion) -> Events:
    visit = Visit(it, zone)
    margin = all_of(relation.rule(visit), in_range(visit.gap, *metres, 0.15 + it.error / 2))
    evidence = Evidence(margin, (visit.gap,))
    if it.ground.motion is not None:
        evidence = except_where(it.ground.motion.hides_zones(it.time), evidence)
    return events_from(it, evidence, 0.4, relation.momentary)

"""One object comes to another, goes by it or goes from it."""

import numpy as np

from viref_jax.relations.definition import (
    ANY,
    MOVERS,
    Evidence,
    Margin,
    above,
    all_of,
    any_of,
    below,
    relation,
    surely,
    worded,
)
from viref_jax.relations.motion import shared
from viref_jax.relations.pairs import Pair
from viref_jax.relations.rules.places import APART
from viref_jax.relations.surroundings import REACH
from viref_jax.tracks.segments import window_sums
from viref_jax.tracks.trajectories import TICKS_PER_SECOND

_AT = "at {0} m"


def _closes_in(pair: Pair, sign: int) -> Evidence:
    """Approaching (1), or the same with time reversed (-1)."""
    a, time = pair.a, pair.time
    bearing = sign * pair.offset * a.heading.conj()
    closing = sign * ((a.velocity - pair.b.velocity) * pair.direction.conj()).real
    soon = [pair.gap[time.later(seconds * sign)] for seconds in (0, 1, 2, 3.4, 5, 7, 10)]
    heads_there = all_of(
        a.moving,
        above(closing, np.maximum(0.3, 0.35 * a.speed), 0.1),
        below(abs(bearing.imag), pair.b.length / 2 + pair.by_kind(0.8, 1, 1) * bearing.real, pair.blur),
        above(bearing.real, 0, pair.blur),
        above(pair.distance[time.later(-2 * sign)] - pair.distance[time.later(2 * sign)], 1.2 + pair.error, 0.25),
    )
    gets_near = all_of(
        below(pair.gap, pair.by_kind(REACH - 2, REACH, REACH), pair.blur),
        below(all_of(*soon), pair.by_kind(5, 8, 11), 0.6),
    )
    is_cut_short = abs(time.later(6 * sign) - time.index) < 6 * TICKS_PER_SECOND
    aimed = below(abs(bearing.imag), pair.b.length / 2 + 0.6 * bearing.real, pair.blur)
    undecided = all_of(heads_there, aimed, surely(is_cut_short), below(pair.gap, REACH + 2, pair.blur))
    # One who goes up to the other and stays is a plainer case than one who goes by.
    return Evidence(all_of(heads_there, gets_near), (a.speed,), below(soon[-1], 5, 0.9), undecided)


@relation(
    "approaching",
    MOVERS,
    ANY,
    cannot_tell="it heads that way, but the tracks end before it gets near",
    measured="at {0} m/s",
    opposite="moving away from",
    shortest=1.2,
)
@worded(
    "approaching X",
    "(approaching|nearing) [X|PLACE]; GO [straight] (towards|to|up to|over to|closer to|nearer to) (X|PLACE);"
    "(heading|making) for (X|PLACE); closing in [on X]; catching up [(with|to) X]; gaining on X;"
    "(coming|getting|drawing) (near|close to) (X|PLACE); towards (X|PLACE)",
    implied_by="(returning|going back|coming back|walking back) to (X|PLACE); reaching (X|PLACE)",
    passive="approached by X",
)
def approaching(pair: Pair) -> Evidence:
    """Heads for the other, and gets near it."""
    return _closes_in(pair, 1)


@relation(
    "moving away from",
    MOVERS,
    ANY,
    cannot_tell="it comes from there, but the tracks do not show it near",
    loosely=("behind", "passing"),
    measured="at {0} m/s",
    opposite="approaching",
    shortest=1.2,
)
@worded(
    "moving away from X",
    "GO [further|farther] away from (X|PLACE); GO (from|off from) (X|PLACE); (leaving|departing [from]) X;"
    "leaving (X behind|behind X); (retreating|receding) from (X|PLACE)",
    implied_by="(fleeing|escaping) [from] X",
    passive="left behind by X",
)
def moving_away_from(pair: Pair) -> Evidence:
    """Was near the other, and heads away from it."""
    return _closes_in(pair, -1)


@shared
def _goes_by(pair: Pair, seconds: float) -> Margin:
    """Within so many seconds each way, b was ahead of a and will be behind it, and a keeps going."""
    a = pair.a
    before, after = ((pair.offset_in(shift) * a.heading.conj()).real for shift in (-seconds, seconds))
    clear = 0.4 + 0.15 * (a.length + pair.b.length)
    return all_of(above(before, clear, pair.blur), below(after, -clear, pair.blur), a.moving)


def _goes_by_unseen(pair: Pair) -> Margin:
    """At its present pace a vehicle went by just before both were in view, or will just after; or it shows no pace."""
    a, time = pair.a, pair.time
    place = pair.offset * a.heading.conj()
    closing = ((a.velocity - pair.b.velocity) * a.heading.conj()).real
    unseen = np.where(place.real > 0, time.last - time.index, time.index - time.first) / TICKS_PER_SECOND
    wait = np.maximum(abs(place.real) - a.length / 2, 0.1) / np.maximum(closing, 1e-3)
    out_of_view = all_of(
        a.moving,
        surely(unseen < 1),
        below(wait, unseen + 3, 0.3),
        any_of(above(abs(place.imag), 0.8, 0.2), surely(place.real < 0)),
        below(abs(place.imag), pair.by_kind(0, 9, 13), pair.blur),
    )
    shifts = abs(pair.offset[time.later(1)] - pair.offset[time.later(-1)])
    unsteady = all_of(surely(~(a.has_speed & pair.b.has_speed)), above(shifts, 3, 0.5), pair.closer_than(0, 4, 5))
    return all_of(surely(a.is_vehicle), any_of(out_of_view, unsteady))


@relation(
    "passing",
    MOVERS,
    ANY,
    measured=_AT,
    cannot_tell="it goes by at some distance, or the tracks do not show the moment at which it does",
    loosely=(r"^(?!.*pass).* by$", "next to"),
    momentary=True,
    shortest=0.4,
)
@worded(
    "passing X",
    "(passing|bypassing) [by] [X|PLACE]; passing in front of X;"
    "passing (beside|near|near to|next to|close to|close by|alongside) (X|PLACE); passing (through|across) X;"
    "GO [right|straight] (past|by) (X|PLACE); GO (past|by) [X]; GO past through X; past (X|PLACE)",
    passive="being passed by X",
)
def passing(pair: Pair) -> Evidence:
    """Goes by the other, which may stand or move, within 4 to 5 m on foot, or up to 13 m in traffic."""
    keeps_going = all_of(*(pair.a.moving[pair.time.later(seconds)] for seconds in (-1.2, -0.6, 0.6, 1.2)))
    goes_by_at_all = any_of(
        _goes_by(pair, 2), all_of(_goes_by(pair, 4), any_of(pair.same_way, surely(pair.vehicles > 0)))
    )
    walks_past = ~pair.a.is_vehicle & (pair.b.still > 0)
    goes_by = np.where(walks_past, all_of(goes_by_at_all, _abreast(pair, 3.8, 5, 5)), goes_by_at_all)
    return Evidence(
        all_of(goes_by, keeps_going, _abreast(pair, 3.8, 9, 13)),
        (pair.passing_gap,),
        typical=below(pair.passing_gap, 7, 1.2),
        undecided=any_of(_goes_by_unseen(pair), all_of(goes_by_at_all, keeps_going, _abreast(pair, 5.2, 12, 17))),
    )


def _abreast(pair: Pair, people: float, mixed: float, vehicles: float) -> Margin:
    """They go by each other about now, with a gap of under so many metres."""
    limit = pair.by_kind(people, mixed, vehicles) - np.minimum(0.8 * pair.error, 1) * (pair.vehicles == 0)
    return below(pair.passing_gap, limit, 0.3 + 0.1 * pair.passing_gap + 0.4 * pair.error)


@relation(
    "opposite direction",
    MOVERS,
    MOVERS,
    cannot_tell="they go opposite ways, but are not seen to pass each other closely",
    measured=_AT,
    opposite="same direction",
    symmetric=True,
    momentary=True,
    shortest=0.4,
)
@worded(
    "going in the opposite direction to X",
    "[GO] [in|on|at|to] the (opposite|opposing|other) (direction|directions|way|ways) [(to|of|from|as|with|than) X];"
    "GO (opposite [to|of]|against) MOVER; VEHICLE (meeting|crossing with) VEHICLE",
)
def opposite_direction(pair: Pair) -> Evidence:
    """Both move, in opposite directions, and go by each other within about 4 m on foot or 15 m for vehicles."""
    way = (pair.a.heading - pair.b.heading).conj() / 2
    before, after = ((pair.offset_in(shift) * way).real for shift in (-2.4, 2.4))
    go_by = all_of(above(before, 0, pair.blur), below(after, 0, pair.blur))
    margin = all_of(pair.opposite_ways, go_by, _abreast(pair, 3.8, 12, 15))
    return Evidence(margin, (pair.passing_gap,), undecided=all_of(pair.opposite_ways, pair.closer_than(4.8, 15, 22)))


@relation("overtaking", MOVERS, MOVERS, measured=_AT, momentary=True, shortest=1.0)
@worded(
    "overtaking X",
    "(overtaking|outrunning|outpacing) [X]; (getting|pulling) ahead of X; taking over X",
    passive="overtaken by X",
)
def overtaking(pair: Pair) -> Evidence:
    """Comes from behind one that goes the same way, and gets ahead of it."""
    faster = above(pair.a.speed, 1.08 * pair.b.speed + 0.1, 0.08)
    return Evidence(all_of(pair.same_way, faster, _goes_by(pair, 4), _abreast(pair, 3, 5, 7)), (pair.passing_gap,))


@relation(
    "crossing paths",
    MOVERS,
    MOVERS,
    loosely=(r"cross\w*( by| with| in front of)?$", "passing"),
    measured="at {0} degrees",
    symmetric=True,
    momentary=True,
    shortest=0.6,
)
@worded(
    "crossing paths with X",
    "crossing (paths|ways) [with X]; crossing [with] X; (crossing|cutting across) the (path|way) of X;"
    "(crossing|cutting) in front of X",
)
def crossing_paths(pair: Pair) -> Evidence:
    """Their ways cross at an angle, and both go over the crossing within 4 s of each other."""
    a, b = pair.a, pair.b
    cross = (a.velocity.conj() * b.velocity).imag
    cross = np.where(abs(cross) < 1e-3, 1e-3, cross)
    waits = [np.clip((pair.offset.conj() * other.velocity).imag / cross, -9, 9) for other in (b, a)]  # to the crossing
    there = [
        role.later(np.round(wait * TICKS_PER_SECOND).astype(np.int64)) for role, wait in zip((a, b), waits, strict=True)
    ]
    margin = all_of(
        pair.both_moving,
        below(abs(pair.alignment - 90), 48, 7),
        below(any_of(*map(abs, waits)), 2.4, 0.3),
        below(abs(there[0].position - there[1].position), 1 + 0.15 * (a.speed + b.speed), 0.25),
        below(pair.gap, REACH, 1),
    )
    return Evidence(margin, (pair.alignment,))


@relation("going round", MOVERS, ANY, measured=APART, shortest=2.0)
@worded("going round X", "GO (round|around) X; (circling|orbiting) [round|around] X", passive="circled by X")
def going_round(pair: Pair) -> Evidence:
    """Keeps near one that stands while going more than half way round it."""
    time = pair.time
    circling = all_of(pair.a.moving, pair.b.still, pair.closer_than(4, 4, 8))
    step = (
        np.angle(pair.offset[time.later(0.2)] * pair.offset.conj(), deg=True) * (circling > 0) * (pair.distance > 0.6)
    )
    first, last = time.runs(circling > 0, TICKS_PER_SECOND)
    swept = time.fill(first, last, abs(window_sums(step, first, last)))
    return Evidence(all_of(circling, above(swept, 200, 15)), (pair.gap,))

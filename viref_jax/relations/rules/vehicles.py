"""Stopping, parking and boarding."""

import numpy as np
from jaxtyping import Float

from viref_jax.relations.definition import (
    ANY,
    CARS,
    MOVERS,
    PEOPLE,
    SURE,
    VEHICLES,
    Evidence,
    Margin,
    above,
    all_of,
    any_of,
    below,
    fails_throughout,
    relation,
    surely,
    worded,
)
from viref_jax.relations.pairs import Pair, Role
from viref_jax.relations.rules.course import crosses_the_edge
from viref_jax.relations.rules.places import APART
from viref_jax.relations.surroundings import is_handed_over
from viref_jax.tracks.trajectories import TICKS_PER_SECOND

_CHANGE = {"momentary": True, "shortest": 0.6}


@relation("stopping for", MOVERS, MOVERS, **_CHANGE)
@worded(
    "stopping for X",
    "(stopping|waiting) for X to (passing|crossing|going) [by|past];"
    "(stopping|halting|pausing|braking) for X; (yielding|giving way) [to X];"
    "(stopping|waiting) to letting X (passing|crossing|going) [by|past]; letting X (passing|crossing|going) [by|past]",
)
def stopping_for(pair: Pair) -> Evidence:
    """Stops, and stands while the other crosses its way just ahead."""
    a, b, time = pair.a, pair.b, pair.time
    if fails_throughout(a.stopping):
        return Evidence(a.stopping)
    place = pair.offset * a.facing.conj()
    crosses = all_of(
        a.still,
        b.moving,
        above(abs((b.heading * a.facing.conj()).imag), 0.65, 0.08),
        above(place.real, a.length / 2, pair.blur),
        below(pair.gap, pair.by_kind(2.5, 8, 10), pair.blur),
        below(abs(place.imag), a.width / 2 + 1 + 0.5 * b.speed, pair.blur),
    )
    return Evidence(all_of(a.stopping, any_of(*(crosses[time.later(seconds)] for seconds in range(7)))))


@relation("stopping behind", MOVERS, ANY, measured="{0} m behind", **_CHANGE)
@worded("stopping behind X", "(stopping|halting|pulling up|coming to a (stop|halt)) [right] behind X")
def stopping_behind(pair: Pair) -> Evidence:
    """Stops with the other standing just ahead, in its way and not facing it."""
    a, b, rest = pair.a, pair.b, pair.time.later(1.2)
    if fails_throughout(a.stopping):
        return Evidence(a.stopping)
    place = pair.offset * a.facing.conj()
    queues = all_of(
        b.still,
        above(place.real, (a.length + b.width) / 2, pair.blur),
        below(abs(place.imag), (a.width + b.width) / 4 + 0.5 + 0.08 * place.real, pair.blur),
        pair.closer_than(2, 3, 7),
        above((a.facing * b.facing.conj()).real, -0.3, 0.06),
    )
    return Evidence(all_of(a.stopping, queues[rest]), (pair.gap[rest],))


@relation("waiting at", MOVERS, ANY, measured=APART, at_rest=True, shortest=3.0)
@worded("waiting at X", "waiting at (X|PLACE); PERSON waiting (by|beside|next to) VEHICLE")
def waiting_at(pair: Pair) -> Evidence:
    """Stands for 3 s or more within 2 m of the other, which stands too. A vehicle must also be seen to drive."""
    not_parked = surely(~pair.a.is_vehicle | (pair.a.facing != 0))
    return Evidence(all_of(pair.both_still, pair.closer_than(1.5, 2, 2), not_parked), (pair.gap,))


def _pulls(pair: Pair, change: Margin, sign: int) -> Evidence:
    if fails_throughout(change):
        return Evidence(change)
    rest = pair.time.later(1.2 * sign)
    place = pair.offset * pair.a.facing.conj()
    beside = all_of(
        pair.b.still,
        pair.closer_than(3, 3, 3),
        below(abs(place.real), 0.6 * pair.a.length + 0.4 * abs(place.imag), pair.blur),
    )
    return Evidence(all_of(change, beside[rest]), (pair.gap[rest],))


@relation(
    "pulling in beside",
    VEHICLES,
    ANY,
    loosely=("parking", "next to", "parked"),
    measured=APART,
    opposite="pulling out beside",
    **_CHANGE,
)
@worded("pulling in beside X", "(pulling (in|up)|drawing up|parking) (beside|next to|alongside) X")
def pulling_in_beside(pair: Pair) -> Evidence:
    """A vehicle comes to rest alongside one that stands."""
    return _pulls(pair, pair.a.stopping, 1)


@relation("pulling out beside", VEHICLES, ANY, measured=APART, opposite="pulling in beside", **_CHANGE)
@worded("pulling out beside X", "(pulling (out|away)|driving off) [from] (beside|next to|alongside) X")
def pulling_out_beside(pair: Pair) -> Evidence:
    """A vehicle sets off from alongside one that stands."""
    return _pulls(pair, pair.a.starting, -1)


def _boards(pair: Pair, sign: int) -> Evidence:
    """Getting in (1), or the same with time reversed (-1)."""
    motion = pair.a.motion
    wait = (motion.time.last if sign > 0 else motion.time.first)[pair.a.index] - pair.a.index
    moment = np.flatnonzero((wait == 0) & pair.b.is_vehicle & ~pair.a.is_vehicle)
    margin = np.full(len(wait), -SURE, np.float32)
    if len(moment):
        person, vehicle = (Role(motion, role.index[moment]) for role in pair.roles)
        margin[moment] = _vanishes_at(person, vehicle, pair.gap[moment], sign)
    return Evidence(margin[pair.time.later(3 * sign)])


def _vanishes_at(person: Role, vehicle: Role, gap: Float[np.ndarray, " tick"], sign: int) -> Margin:
    """From the two at the last tick of the person's stretch (1), or the first (-1)."""

    def after(role: Role, seconds: float) -> Role:
        return role.later(round(sign * seconds * TICKS_PER_SECOND))

    # The vehicle hides the person's legs, so the picture tells more here than the ground.
    motion, inner, outer = person.motion, person.steady_box, vehicle.steady_box
    apart = abs(inner[:2] - outer[:2])
    shared = np.clip((inner[2:] + outer[2:]) / 2 - apart, 0, np.minimum(inner[2:], outer[2:]))
    overlap = shared.prod(axis=0) / inner[2:].prod(axis=0)
    possible = all_of(
        any_of(above(overlap, 0.1, 0.05), below(gap + person.error, 0.8, 0.2)),
        below(gap, 4 + 2 * person.error, 0.8),
        surely(abs(after(vehicle, 1).tick - vehicle.tick) == TICKS_PER_SECOND),
        above(abs(after(person, -3).tick - person.tick), 1.5 * TICKS_PER_SECOND, 1),
        any_of(*(after(vehicle, seconds).still for seconds in (0, -2, -4))),
        -crosses_the_edge(motion, sign)[person.index],
    )

    # Signs that the tracker did not just lose the person, each from 0 to 1.
    drives_off = _ramp(
        any_of(*(abs(after(vehicle, delay).position - vehicle.position) for delay in (10, 30, 60))), 2, 6
    )
    earlier = [after(person, -seconds).steady_box for seconds in (1, 2, 4, 7, 12, 20)]
    came = _ramp(any_of(*(abs(box[:2] - inner[:2]).sum(axis=0) / box[3] for box in earlier)), 0.3, 1.5)
    sinks = _ramp(1 - inner[3] / any_of(*(box[3] for box in earlier[:4])), 0.1, 0.35)
    slows = _ramp(abs(earlier[0][0] - inner[0]) / earlier[0][3], 0.6, 0.2)
    comes_back = abs(person.tick / TICKS_PER_SECOND - motion.ground.trajectories.spans[person.track, int(sign > 0)]) > 1
    support = 1.5 * drives_off + 1.5 * came + 1.2 * sinks + slows + overlap - gap / 4 - comes_back - 2
    handed_over = is_handed_over(motion, sign)[person.index]
    return all_of(2 * possible, support, np.where(handed_over, -1.0, SURE))


def _ramp(value: Float[np.ndarray, " tick"], low: float, high: float) -> Float[np.ndarray, " tick"]:
    return np.clip((value - low) / (high - low), 0, 1)


@relation("getting in", PEOPLE, CARS, opposite="getting out", **_CHANGE)
@worded(
    "getting into X",
    "(getting|climbing|hopping|jumping) (in|into|in to|inside|on|onto|aboard|back in|back into) [CAR];"
    "PERSON (stepping|going) (into|inside) CAR; PERSON entering CAR; boarding [CAR]",
    converse="CAR picking (up PERSON|PERSON up)",
)
def getting_in(pair: Pair) -> Evidence:
    """A person's track ends at a standing vehicle, and no other takes it up. Surer if the vehicle then drives off."""
    return _boards(pair, 1)


@relation("getting out", PEOPLE, CARS, opposite="getting in", **_CHANGE)
@worded(
    "getting out of X",
    "(getting|climbing|hopping|jumping|stepping) (out [(of|from) CAR]|off [[of] CAR]|down from CAR);"
    "PERSON GO out (of|from) CAR;"
    "PERSON (exiting|leaving) [from] CAR; (alighting|disembarking|emerging|dismounting) [from CAR]",
    converse="CAR (dropping|letting) ((off|out) PERSON|PERSON (off|out))",
)
def getting_out(pair: Pair) -> Evidence:
    """A person's track begins at a standing vehicle, and continues no other. Surer if the vehicle has just come."""
    return _boards(pair, -1)

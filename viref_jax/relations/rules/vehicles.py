"""Stopping, parking and boarding."""

import numpy as np

from viref_jax.relations.definition import (
    ANY,
    CARS,
    MOVERS,
    PEOPLE,
    VEHICLES,
    Evidence,
    Margin,
    above,
    all_of,
    any_of,
    below,
    relation,
    surely,
)
from viref_jax.relations.pairs import Pair
from viref_jax.relations.rules.course import crosses_the_edge
from viref_jax.relations.rules.places import APART
from viref_jax.relations.surroundings import is_handed_over
from viref_jax.tracks.trajectories import TICKS_PER_SECOND

_CHANGE = {"momentary": True, "shortest": 0.6}


@relation("stopping for", "stopping for {1}", MOVERS, MOVERS, **_CHANGE)
def stopping_for(pair: Pair) -> Evidence:
    """Stops, and stands while the other crosses its way just ahead."""
    a, b, time = pair.a, pair.b, pair.time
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


@relation("stopping behind", "stopping behind {1}", MOVERS, ANY, measured="{0} m behind", **_CHANGE)
def stopping_behind(pair: Pair) -> Evidence:
    """Stops with the other standing just ahead, in its way and not facing it."""
    a, b, rest = pair.a, pair.b, pair.time.later(1.2)
    place = pair.offset * a.facing.conj()
    queues = all_of(
        b.still,
        above(place.real, (a.length + b.width) / 2, pair.blur),
        below(abs(place.imag), (a.width + b.width) / 4 + 0.5 + 0.08 * place.real, pair.blur),
        pair.closer_than(2, 3, 7),
        above((a.facing * b.facing.conj()).real, -0.3, 0.06),
    )
    return Evidence(all_of(a.stopping, queues[rest]), (pair.gap[rest],))


@relation("waiting at", "waiting at {1}", MOVERS, ANY, measured=APART, at_rest=True, shortest=3.0)
def waiting_at(pair: Pair) -> Evidence:
    """Stands for 3 s or more within 2 m of the other, which stands too. A vehicle must also be seen to drive."""
    not_parked = surely(~pair.a.is_vehicle | (pair.a.facing != 0))
    return Evidence(all_of(pair.both_still, pair.closer_than(1.5, 2, 2), not_parked), (pair.gap,))


def _pulls(pair: Pair, change: Margin, sign: int) -> Evidence:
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
    "pulling in beside {1}",
    VEHICLES,
    ANY,
    measured=APART,
    opposite="pulling out beside",
    **_CHANGE,
)
def pulling_in_beside(pair: Pair) -> Evidence:
    """A vehicle comes to rest alongside one that stands."""
    return _pulls(pair, pair.a.stopping, 1)


@relation(
    "pulling out beside",
    "pulling out from beside {1}",
    VEHICLES,
    ANY,
    measured=APART,
    opposite="pulling in beside",
    **_CHANGE,
)
def pulling_out_beside(pair: Pair) -> Evidence:
    """A vehicle sets off from alongside one that stands."""
    return _pulls(pair, pair.a.starting, -1)


def _boards(pair: Pair, sign: int) -> Evidence:
    """Getting in (1), or the same with time reversed (-1)."""
    person, car, motion = pair.a, pair.b, pair.a.motion
    end = (motion.time.last if sign > 0 else motion.time.first)[person.index]
    wait = end - person.index
    last, car_then = person.later(wait), car.later(wait)
    spans = pair.ground.trajectories.spans
    seconds = last.tick / TICKS_PER_SECOND
    for_good = abs(seconds - spans[person.track, int(sign > 0)]) < 1
    video_goes_on = abs(seconds - (spans.max() if sign > 0 else spans.min())) > 0.7

    p, c = last.box, car_then.box
    overlap = np.clip((p[2:] + c[2:]) / 2 - abs(p[:2] - c[:2]), 0, np.minimum(p[2:], c[2:])).prod(axis=0) / p[2:].prod(
        axis=0
    )
    gap = pair.gap[pair.time.clamp(pair.time.index + wait)]
    vanishes = all_of(
        surely((abs(wait) <= 3 * TICKS_PER_SECOND) & (abs(car_then.tick - last.tick) <= TICKS_PER_SECOND)),
        surely(video_goes_on & car.is_vehicle & ~person.is_vehicle),
        above((motion.time.last - motion.time.first)[person.index], 1.5 * TICKS_PER_SECOND, 1),
        above(overlap, 0.15, 0.08),
        below(gap, 1.5 + last.error, 0.4),
        any_of(car_then.still, car.later(wait - sign * 2 * TICKS_PER_SECOND).still),
        -crosses_the_edge(motion, sign)[person.index],
    )
    vanishes = all_of(vanishes, np.where(is_handed_over(motion, sign)[person.index], -1.0, 5.0))

    # One who only goes behind a vehicle does not slow down at it, and the vehicle stays.
    gone = any_of(
        *(abs(car.later(wait + sign * delay * TICKS_PER_SECOND).position - car_then.position) for delay in (10, 30, 60))
    )
    drives = np.clip(above(gone, 4, 1), -1, 1)
    slows = np.clip(below(motion.time.mean(motion.speed, *sorted((0, -1.0 * sign)))[end], 0.8, 0.25), -2, 1)
    support = 1.0 + 1.3 * drives + 0.8 * slows + overlap - gap / 2 - 1.0 * ~for_good
    return Evidence(all_of(vanishes, support), typical=support)


@relation("getting in", "getting into {1}", PEOPLE, CARS, opposite="getting out", **_CHANGE)
def getting_in(pair: Pair) -> Evidence:
    """A person's track ends at a standing vehicle, and no other takes it up. Surer if the vehicle then drives off."""
    return _boards(pair, 1)


@relation("getting out", "getting out of {1}", PEOPLE, CARS, opposite="getting in", **_CHANGE)
def getting_out(pair: Pair) -> Evidence:
    """A person's track begins at a standing vehicle, and continues no other. Surer if the vehicle has just come."""
    return _boards(pair, -1)

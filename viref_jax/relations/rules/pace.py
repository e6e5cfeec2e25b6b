"""Whether and how fast one object moves."""

import numpy as np

from viref_jax.relations.definition import (
    ANY,
    MOVERS,
    VEHICLES,
    WALKERS,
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
from viref_jax.relations.motion import RUNNING_SPEED, Motion
from viref_jax.tracks.classes import CLASSES

_SPEED = "{0} m/s"
_UNSTEADY = "its track is too unsteady or too far away to show a speed"
# Metres a second under which a class is slow, and over which it is fast.
_PACES = {"person": (0.9, 1.9), "animal": (0.9, 2.5), "object": (0.9, 1.9), "bike": (2.5, 6.0)}
_SLOW, _FAST = np.array([_PACES.get(label, (4.0, 10.0)) for label in CLASSES], np.float32).T


def _shows_no_speed(it: Motion) -> Margin:
    """Only of vehicles. People's tracks that show none are mostly a tracker's false alarms."""
    return surely(it.is_vehicle & ~it.has_speed)


@relation("moving", ANY, measured=_SPEED, cannot_tell=_UNSTEADY, opposite="standing", shortest=0.8)
@worded(
    "moving",
    "(moving|going|travelling|heading|coming|proceeding|advancing|continuing|rolling|passing)"
    " [along|by|past|around|about|through];"
    "GO (along|by|past|around|about); in motion; on the move",
    implied_by="crossing; (reversing|backing) [up|out|in]; (slowing|braking) [down]; (accelerating|decelerating);"
    "speeding up; skating; skateboarding; flying; sailing; GO (forward|forwards|backward|backwards)",
    adjective="moving",
)
def moving(it: Motion) -> Evidence:
    """Changes its place on the ground."""
    return Evidence(it.moving, (it.speed,), undecided=_shows_no_speed(it))


@relation("standing", ANY, opposite="moving", at_rest=True, shortest=1.6)
@worded(
    "standing",
    "(standing|stopped|resting|idling) [still|around]; (staying|remaining|keeping|holding) (still|put);"
    " stationary;"
    "motionless; static; still; idle; immobile; at rest; at a (standstill|halt|stop)",
    implied_by="sitting [down|still]; lying [down]",
    adjective="standing",
)
def standing(it: Motion) -> Evidence:
    """Stays in one place."""
    return Evidence(it.still)


@relation("parked", VEHICLES, cannot_tell=_UNSTEADY, opposite="driving", at_rest=True, shortest=1.6)
@worded("parked", "parked [up]; parking [up]", adjective="parked")
def parked(it: Motion) -> Evidence:
    """A vehicle stands all the time that it is seen, for 5 s at the start or end of it, or for a minute."""
    seconds, open_ends = it.run_lengths(it.still > 0)
    needed = np.array([60, 5, 1.5], np.float32)[open_ends]
    return Evidence(
        all_of(it.still, above(seconds, needed, needed / 4)), typical=2.0 * open_ends, undecided=_shows_no_speed(it)
    )


@relation("waiting", MOVERS, opposite="moving", at_rest=True, shortest=3.0)
@worded("waiting", "waiting [around]", implied_by="(queuing|queueing) [up]", adjective="waiting")
def waiting(it: Motion) -> Evidence:
    """Stands for 3 s or more. A vehicle must also be seen to drive, or it is only parked."""
    seconds, open_ends = it.run_lengths(it.still > 0)
    not_parked = np.where(
        open_ends == 2, -1.0, np.where(open_ends == 1, below(seconds, 60, 30), below(seconds, 180, 30))
    )
    return Evidence(all_of(it.still, any_of(surely(~it.is_vehicle), not_parked)))


@relation("loitering", WALKERS, at_rest=True, shortest=20.0)
@worded(
    "loitering",
    "(loitering|lingering|lurking) [around|about]; PERSON (hanging|milling) [around|about|out]",
    adjective="loitering",
)
def loitering(it: Motion) -> Evidence:
    """Stays within about 5 m of one spot for 20 s or more, standing or wandering."""
    x, y = it.position.real, it.position.imag
    centre = it.time.mean(x, -10, 10) + 1j * it.time.mean(y, -10, 10)
    strays = any_of(*(abs(it.position[it.time.later(seconds)] - centre) for seconds in (-10, -5, 0, 5, 10)))
    margin = all_of(below(strays, 5, 0.7), surely(it.has_speed))
    return Evidence(any_of(*(margin[it.time.later(seconds)] for seconds in (-5, -2.4, 0, 2.4, 5))))


@relation("walking", WALKERS, measured=_SPEED, opposite="standing")
@worded(
    "walking",
    "(walking|strolling|striding|marching|stepping|ambling); on foot",
    implied_by="wandering; pacing; trotting",
    adjective="walking",
)
def walking(it: Motion) -> Evidence:
    """A person or an animal moves at under 2.6 m/s."""
    return Evidence(all_of(it.moving, below(it.time.mean(it.speed, -1, 1), RUNNING_SPEED, 0.2)), (it.speed,))


@relation("running", WALKERS, measured=_SPEED, opposite="walking", shortest=1.2)
@worded("running", "(running|jogging|sprinting|dashing)", adjective="running")
def running(it: Motion) -> Evidence:
    """A person or an animal moves at over 2.6 m/s, and no faster than legs can."""
    speed = it.time.mean(it.speed, -1, 1)
    too_fast = np.where(it.ground.kinds[it.track] == CLASSES.index("animal"), 20, 9)
    fast_enough = above(speed - it.speed_error * it.has_speed, RUNNING_SPEED, 0.2)
    return Evidence(all_of(it.moving, fast_enough, below(speed, too_fast, 1)), (it.speed,))


@relation("driving", VEHICLES, cannot_tell=_UNSTEADY, measured=_SPEED, opposite="parked", shortest=0.8)
@worded("driving", "(driving|cruising|driven); VEHICLE (running|riding|cycling|pedalling)")
def driving(it: Motion) -> Evidence:
    """A vehicle moves."""
    return Evidence(it.moving, (it.speed,), typical=above(it.speed, 0, 1), undecided=_shows_no_speed(it))


@relation("fast", ANY, measured=_SPEED, opposite="slow")
@worded(
    "going fast",
    "[GO] (fast|quickly|quick|rapidly|swiftly|briskly|speedy); [GO] at [high|full] speed; in a (hurry|rush);"
    "(speeding|rushing|hurrying|racing|zooming)",
    implied_by="[GO] too fast",
    adjective="fast",
)
def fast(it: Motion) -> Evidence:
    """Over 1.9 m/s on foot, 6 m/s on a bicycle, or 10 m/s (36 km/h) for a motor vehicle."""
    limit = _FAST[it.ground.kinds[it.track]]
    return Evidence(all_of(it.moving, above(it.time.mean(it.speed, -1, 1), limit, limit / 7)), (it.speed,))


@relation("slow", ANY, measured=_SPEED, opposite="fast", shortest=3.0)
@worded(
    "going slowly",
    "[GO] (slow|slowly); [GO] at a (low|slow) (speed|pace); (crawling|creeping|dawdling) [along]; barely moving",
    adjective="slow",
)
def slow(it: Motion) -> Evidence:
    """Keeps moving at under 0.9 m/s on foot, 2.5 m/s on a bicycle, or 4 m/s (14 km/h) for a motor vehicle."""
    limit = _SLOW[it.ground.kinds[it.track]]
    return Evidence(all_of(it.moving, below(it.time.mean(it.speed, -1, 1), limit, limit / 10)), (it.speed,))


@relation("stopping", ANY, opposite="starting", momentary=True, shortest=0.6)
@worded(
    "stopping",
    "(stopping|halting|pausing|parking);"
    "(coming|slowing|rolling|braking|pulling) to a [complete|full] (stop|halt|standstill|rest);"
    "(pulling|drawing) (up|over); pulling in; stopping (moving|walking|driving); making a stop",
)
def stopping(it: Motion) -> Evidence:
    """Comes to rest, and stays so for a second or more."""
    return Evidence(it.stopping)


@relation("starting", ANY, opposite="stopping", momentary=True, shortest=0.6)
@worded(
    "starting to move",
    "starting [off|up]; (starting|beginning) [to] (moving|walking|driving);"
    "(setting|moving|driving|pulling|taking) off; pulling (away|out); getting going",
)
def starting(it: Motion) -> Evidence:
    """Sets off from rest."""
    return Evidence(it.starting)

"""Where one object is, and which way it goes."""

import numpy as np
from jaxtyping import Float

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
from viref_jax.relations.motion import Motion, shared
from viref_jax.relations.surroundings import is_handed_over, nearest_of_its_kind
from viref_jax.tracks.trajectories import TICKS_PER_SECOND

_TURN, _U_TURN = 45, 135  # degrees
_TURNS = {"measured": "by {0} degrees", "momentary": True, "shortest": 0.4}
_GOES = {"measured": "{0} m/s", "shortest": 1.2}
_PLACE = {"measured": "{0}% across the picture", "needs_motion": False, "at_rest": True, "shortest": 0.0}


@shared
def _whole_turn(it: Motion) -> Float[np.ndarray, " tick"]:
    """At each tick of a bend, the degrees of its sharpest point: a U-turn begins like a turn to one side."""
    first, last = it.time.runs(abs(it.turn) > 0.6 * _TURN, 2)
    if not len(first):
        return np.zeros_like(it.speed)
    return it.time.fill(first, last, np.maximum.reduceat(abs(it.turn), first))


def _turning_aside(it: Motion, side: int) -> Evidence:
    whole = _whole_turn(it)
    bends = all_of(above(side * it.turn, 0.6 * _TURN, 1), above(whole, _TURN, 8), below(whole, _U_TURN, 8))
    return Evidence(bends, (whole,))


@relation("turning", MOVERS, opposite="going straight", **_TURNS)
@worded(
    "turning",
    "turning [the corner]; (making|taking|performing|doing) a turn; changing (direction|course);"
    "GO (round|around) the corner",
    implied_by="(swerving|veering)",
)
def turning(it: Motion) -> Evidence:
    """Changes its direction of travel by 45 degrees or more."""
    whole = _whole_turn(it)
    return Evidence(above(whole, _TURN, 8), (whole,))


@relation("turning left", MOVERS, opposite="turning right", **_TURNS)
@worded(
    "turning left",
    "turning [off] [to the|to its|to his|to her|to their] left;"
    "(making|taking|performing|doing|hanging) a left [hand] [turn]",
    implied_by="(swerving|veering|bearing) [to the] left",
)
def turning_left(it: Motion) -> Evidence:
    """Turns by 45 to 135 degrees to its own left."""
    return _turning_aside(it, 1)


@relation("turning right", MOVERS, opposite="turning left", **_TURNS)
@worded(
    "turning right",
    "turning [off] [to the|to its|to his|to her|to their] right;"
    "(making|taking|performing|doing|hanging) a right [hand] [turn]",
    implied_by="(swerving|veering|bearing) [to the] right",
)
def turning_right(it: Motion) -> Evidence:
    """Turns by 45 to 135 degrees to its own right."""
    return _turning_aside(it, -1)


@relation("turning back", MOVERS, opposite="going straight", **_TURNS)
@worded(
    "turning back",
    "turning (back|around|round); (making|doing|taking|performing|pulling) a (u-turn|u-turns|u turn|uturn); u-turning;"
    "doubling back; reversing (direction|course); GO back the way (it|he|she|they) came",
)
def turning_back(it: Motion) -> Evidence:
    """Turns by more than 135 degrees, and goes back the way it came."""
    whole = _whole_turn(it)
    return Evidence(above(whole, _U_TURN, 8), (whole,))


@relation("going straight", MOVERS, measured="{0} m/s", opposite="turning", shortest=2.0)
@worded("going straight", "GO straight [on|ahead|through]; GO in a straight line; keeping straight [on]")
def going_straight(it: Motion) -> Evidence:
    """Moves, with no turn in the 10 s before or after."""
    turns = it.time.mean(_whole_turn(it) > 0.8 * _TURN, -10, 10) > 0
    return Evidence(all_of(it.moving, surely(~turns), below(abs(it.turn), 25, 5)), (it.speed,))


def _going(it: Motion, direction: complex, degrees: float) -> Evidence:
    course = it.position[it.time.later(1)] - it.position[it.time.later(-1)]
    off_course = abs(np.angle(course * direction.conjugate(), deg=True))
    return Evidence(all_of(it.moving, below(off_course, degrees, 9)), (it.speed,))


def _going_across(it: Motion, side: int) -> Evidence:
    going = _going(it, complex(side), 60)
    shift = it.steady_box[0, it.time.later(1)] - it.steady_box[0, it.time.later(-1)]
    return going._replace(margin=all_of(going.margin, surely(side * shift > 0)))


@relation("going left", ANY, opposite="going right", **_GOES)
@worded(
    "going left",
    "GO (left|leftward|leftwards); GO (to|towards) the left [side] [of VIEW]; [GO] [from the] right to the left;"
    "GO from the right",
)
def going_left(it: Motion) -> Evidence:
    """Moves across the picture from right to left."""
    return _going_across(it, -1)


@relation("going right", ANY, opposite="going left", **_GOES)
@worded(
    "going right",
    "GO (right|rightward|rightwards); GO (to|towards) the right [side] [of VIEW]; [GO] [from the] left to the right;"
    "GO from the left",
)
def going_right(it: Motion) -> Evidence:
    """Moves across the picture from left to right."""
    return _going_across(it, 1)


@relation("going towards the camera", ANY, opposite="going away from the camera", **_GOES)
@worded(
    "going towards the camera",
    "GO [straight] (towards|to|at|closer to|up to) (the camera|the viewer|us|me);"
    "(approaching|nearing) [the camera|the viewer|us]; (coming|getting) (closer|nearer); oncoming",
)
def going_towards_the_camera(it: Motion) -> Evidence:
    """Comes nearer to the camera; seen from above, moves down the picture."""
    return _going(it, -1j, 50)


@relation("going away from the camera", ANY, opposite="going towards the camera", **_GOES)
@worded(
    "going away from the camera",
    "GO [further|farther] away from (the camera|the viewer|us|me); receding; GO into the distance",
)
def going_away_from_the_camera(it: Motion) -> Evidence:
    """Goes farther from the camera; seen from above, moves up the picture."""
    return _going(it, 1j, 50)


def _percent_across(it: Motion) -> Float[np.ndarray, " tick"]:
    return 100 * it.box[0] / it.ground.trajectories.videos[0].width


@relation("on the left", ANY, opposite="on the right", **_PLACE)
@worded("on the left", "(on|at|in|to) the [far] left [hand] [side|half|part|edge] [of VIEW]")
def on_the_left(it: Motion) -> Evidence:
    """In the left two fifths of the picture."""
    return Evidence(below(across := _percent_across(it), 40, 5), (across,))


@relation("on the right", ANY, opposite="on the left", **_PLACE)
@worded("on the right", "(on|at|in|to) the [far] right [hand] [side|half|part|edge] [of VIEW]")
def on_the_right(it: Motion) -> Evidence:
    """In the right two fifths of the picture."""
    return Evidence(above(across := _percent_across(it), 60, 5), (across,))


@relation("in the middle", ANY, **_PLACE)
@worded("in the middle", "(in|at) the (middle|centre|center) [of VIEW]")
def in_the_middle(it: Motion) -> Evidence:
    """In the middle third of the picture's width."""
    return Evidence(below(abs((across := _percent_across(it)) - 50), 100 / 6, 3.5), (across,))


@shared
def crosses_the_edge(it: Motion, sign: int) -> Margin:
    """Whether the stretch ends (1) by going out of the picture, or begins (-1) by coming into it."""
    return _over_the_edge(it, sign, it.box)


def _over_the_edge(it: Motion, sign: int, boxes: Float[np.ndarray, "4 tick"]) -> Margin:
    """With steady `boxes`, only the object's own motion counts, and not a pan that takes it over the edge."""
    video = it.ground.trajectories.videos[0]
    end = it.time.starts + (it.time.lengths - 1) * (sign > 0)
    centre, size = it.box[:2, end], it.box[2:, end]
    step = (boxes[:2, end] - boxes[:2, it.time.later(-1.0 * sign)[end]]) * (size / np.maximum(boxes[2:, end], 1e-6))
    room = np.where(step > 0, np.array([[video.width], [video.height]]) - centre, centre) - size / 2
    outwards = all_of(below(room / size, 0.15 + 0.6 * abs(step) / size, 0.1), above(abs(step) / size, 0.04, 0.02))
    return it.time.spread(outwards.max(axis=0).astype(np.float32))


def _goes(it: Motion, sign: int) -> Evidence:
    """Leaving (1), or the same with time reversed (-1)."""
    end = it.time.last if sign > 0 else it.time.first
    last_moments = surely(abs(end - it.time.index) <= 2 * TICKS_PER_SECOND)
    spans = it.ground.trajectories.spans
    video_goes_on = abs(it.tick[end] / TICKS_PER_SECOND - (spans.max() if sign > 0 else 0)) > 1
    # One that vanishes in the open may have gone through a door, or the tracker may have lost it.
    vanishes = all_of(surely(video_goes_on & ~is_handed_over(it, sign)), -0.5)
    at_edge = all_of(_over_the_edge(it, sign, it.steady_box), surely(video_goes_on | it.cut[end]))
    goes_out = all_of(last_moments, it.moving, any_of(at_edge, vanishes))

    seconds, open_ends = it.run_lengths(it.still > 0)
    was_parked = (seconds > np.where(open_ends > 0, 3, 60))[it.time.later(-2.4 * sign)]
    pulls_away = all_of(it.starting if sign > 0 else it.stopping, surely(it.is_vehicle & was_parked))
    return Evidence(any_of(goes_out, pulls_away), typical=np.where(pulls_away > 0, 5.0, 2.0))


@relation("arriving", MOVERS, opposite="leaving", momentary=True, shortest=0.6)
@worded(
    "arriving",
    "(arriving|appearing|entering) [VIEW]; (arriving|appearing) (in|on) VIEW; (showing|turning) up; GO into VIEW;GO in",
)
def arriving(it: Motion) -> Evidence:
    """Comes into the picture across its edge; or a vehicle drives up and parks."""
    return _goes(it, -1)


@relation("leaving", MOVERS, opposite="arriving", momentary=True, shortest=0.6)
@worded(
    "leaving",
    "(leaving|exiting|departing|disappearing|vanishing) [[from] VIEW]; GO (away|off|out); GO out of (VIEW|sight)",
    implied_by="(fleeing|escaping)",
)
def leaving(it: Motion) -> Evidence:
    """Goes out of the picture across its edge; or a parked vehicle drives off."""
    return _goes(it, 1)


@relation("alone", ANY, measured="{0} m or more from the next", needs_motion=False, at_rest=True, shortest=2.0)
@worded(
    "alone",
    "[all] alone; left alone; lone; solitary; solo; isolated; unaccompanied;"
    "by (himself|herself|itself|themselves|themself); on (his|her|its|their) own",
    adjective="lone",
)
def alone(it: Motion) -> Evidence:
    """No other person keeps within 3 m of a person, or no other vehicle within 8 m of a vehicle."""
    nearest = nearest_of_its_kind(it)
    clear = np.clip(above(nearest, it.by_kind(3, 8), it.by_kind(0.6, 1.2)), -4, 4)
    return Evidence(it.time.mean(clear, -2, 2), (nearest,))

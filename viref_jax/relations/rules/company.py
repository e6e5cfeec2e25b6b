"""Two objects that keep with each other."""

import numpy as np

from viref_jax.language.patterns import Wording
from viref_jax.relations.definition import (
    ANY,
    MOVERS,
    PEOPLE,
    VEHICLES,
    WALKERS,
    Evidence,
    Margin,
    above,
    all_of,
    any_of,
    below,
    converse,
    fails_throughout,
    relation,
    surely,
    worded,
)
from viref_jax.relations.motion import RUNNING_SPEED, shared
from viref_jax.relations.pairs import Pair
from viref_jax.relations.rules.places import APART
from viref_jax.tracks.trajectories import TICKS_PER_SECOND

_BRIEF = "they are close, but not seen for long enough"


@shared
def _overtakes(pair: Pair) -> Margin:
    """Whether a is ahead of b some seconds before or after."""
    lead = np.where(pair.same_way > 0, pair.on_way.real, 0)
    return any_of(*(below(lead[pair.time.later(seconds)], -1, 0.3) for seconds in (-8, -4, 4, 8)))


def _in_its_tracks(pair: Pair, aside: float) -> Margin:
    """Whether a goes the way that b went a moment ago, round corners too, at most `aside` metres to one side."""
    a, b = pair.a, pair.b
    lag = np.minimum(pair.distance / np.maximum(b.speed, 0.5), 8)
    steps = (lag * TICKS_PER_SECOND).astype(np.int64)
    then = b.later(-steps)
    takes_the_corner = below(abs(np.angle(a.later(steps).heading * b.heading.conj(), deg=True)), 45, 7)
    off_trail = abs(((a.position - then.position) * then.heading.conj()).imag)
    ahead = (pair.offset * (a.heading + b.heading).conj()).real / 2
    return all_of(
        pair.both_moving,
        below(abs(np.angle(a.heading * then.heading.conj(), deg=True)), pair.by_kind(38, 45, 45), 7),
        below(pair.alignment, pair.by_kind(55, 70, 100), 7),
        any_of(below(pair.alignment, 55, 7), takes_the_corner),
        above(ahead, np.maximum((a.length + b.length) / 2 + 0.2, 1.2 * off_trail), pair.blur),
        below(off_trail, aside + pair.by_kind(0.06, 0.1, 0.12) * pair.distance, 0.25 + 0.3 * pair.error),
        below(pair.gap, pair.headway, pair.headway / 8),
        -_overtakes(pair),
    )


@relation(
    "following",
    MOVERS,
    ANY,
    measured="{0} m behind",
    cannot_tell="it goes the same way, but far behind, or to one side where boxes show no lanes",
    opposite="leading",
    shortest=1.2,
)
@worded(
    "following X",
    "(following|trailing|tailing|shadowing) [[behind|after] X]; GO after X",
    converse="following by X",
    implied_by="(tailgating|stalking) [X]",
    passive="followed by X",
)
def following(pair: Pair) -> Evidence:
    """Goes the way the other has just gone, at a like pace: up to 9 m behind on foot, and 32 m or 4.5 s in traffic.
    It may come into view only after the other has left.
    """
    like_pace = below(abs(np.log((pair.a.speed + 0.3) / (pair.b.speed + 0.3))), pair.by_kind(0.65, 0.9, 1.1), 0.1)
    ahead, aside = pair.on_way.real, abs(pair.on_way.imag)
    far_back = all_of(
        pair.same_way,
        like_pace,
        above(ahead, 0.8 * pair.headway, pair.blur),
        below(aside, 0.25 * ahead, pair.blur),
        below(pair.gap, 1.4 * pair.headway, pair.blur),
    )
    next_lane = all_of(
        surely(pair.vehicles == 2),
        pair.same_way,
        like_pace,
        above(ahead, np.maximum(aside, 0.35 * (pair.a.length + pair.b.length)), pair.blur),
        below(aside, 4.5 + 0.12 * ahead, pair.blur),
        below(pair.gap, pair.headway, pair.blur),
        -_overtakes(pair),
    )
    return Evidence(all_of(_in_its_tracks(pair, 1.8), like_pace), (pair.gap,), undecided=any_of(next_lane, far_back))


def retraces(pair: Pair, seconds: float) -> Evidence:
    """Following, where b is taken as it was so many seconds earlier, since it may have left before a came."""
    gap = np.maximum(seconds * pair.b.speed - (pair.a.length + pair.b.length) / 2, 0)
    margin = all_of(
        pair.same_way,
        surely(pair.vehicles != 1),
        below(abs(pair.on_way.real), 0.5 + 0.4 * pair.speed, pair.blur),
        below(abs(pair.on_way.imag), pair.by_kind(1.2, 1.8, 1.8), pair.blur),
        below(gap, pair.headway, pair.headway / 8),
    )
    return Evidence(margin, (gap,), typical=np.zeros_like(margin))


converse(
    "leading",
    "following",
    "Is followed by the other.",
    Wording("leading X", "(leading|preceding) [X]; leading the way [for X]", passive="led by X"),
    measured="{0} m ahead",
)


@relation("chasing", MOVERS, MOVERS, measured="{0} m behind, at {1} m/s", shortest=1.6)
@worded(
    "chasing X",
    "(chasing|pursuing) [[after] X]; (running|sprinting|racing) after X; in pursuit of X",
    passive="chased by X",
)
def chasing(pair: Pair) -> Evidence:
    """Follows at a run one who is as fast; for vehicles, at over 12 m/s and less than a second behind."""
    pace = pair.by_kind(RUNNING_SPEED, RUNNING_SPEED, 12)
    if fails_throughout(fast := above(pair.speed, pace, pace / 12)):
        return Evidence(fast)
    close = any_of(surely(pair.vehicles < 2), below(pair.gap, pair.speed, pair.blur))
    return Evidence(all_of(_in_its_tracks(pair, 2.2), fast, close), (pair.gap, pair.a.speed))


@shared
def _briefly_close(pair: Pair) -> Margin:
    """They go the same way at arm's length, in the few seconds for which both are seen."""
    is_brief = pair.time.spread(pair.time.lengths) <= 3 * TICKS_PER_SECOND
    return all_of(
        surely(is_brief), below(pair.alignment, 40, 7), above(pair.speed, 0.3, 0.1), pair.closer_than(1.2, 1.5, 2.5)
    )


@shared
def _keep_pace(pair: Pair) -> Margin:
    """The offset between them changes little."""
    low, high = pair.time.later(-1.4), pair.time.later(1.4)
    drift = abs(pair.offset[high] - pair.offset[low]) * TICKS_PER_SECOND / np.maximum(high - low, 1)
    return below(drift.astype(np.float32), 0.4 + 0.15 * pair.speed + 0.4 * pair.error, 0.1)


@relation(
    "side by side",
    ANY,
    ANY,
    cannot_tell=_BRIEF,
    loosely=(r"(beside|along)(s|side| side)?$", "next to"),
    measured=APART,
    symmetric=True,
    shortest=1.8,
)
@worded(
    "side by side with X",
    "[GO] (side by side|abreast|shoulder to shoulder) [(with|to|of) X];"
    "GO (beside|besides|alongside|along side|along|parallel to) MOVER",
)
def side_by_side(pair: Pair) -> Evidence:
    """Both go the same way abreast, within 1.6 m on foot or in neighbouring lanes."""
    abreast = below(abs(pair.on_way.real), pair.by_kind(0.7, 1.5, 2.8) + 0.25 * abs(pair.on_way.imag), pair.blur)
    return Evidence(
        all_of(pair.same_way, abreast, pair.closer_than(1.6, 2, 3), _keep_pace(pair)),
        (pair.gap,),
        undecided=_briefly_close(pair),
    )


@relation("together", ANY, ANY, cannot_tell=_BRIEF, measured=APART, symmetric=True, at_rest=True, shortest=2.0)
@worded(
    "together with X",
    "[GO] together [with X]; GO [along] with X; (accompanying|escorting) X; GO (in|as) a (group|pair) [with X];"
    "PERSON walking X; in the company of X",
    implied_by="holding hands [with X]; (hand in hand|arm in arm) [with X]",
)
def together(pair: Pair) -> Evidence:
    """Keep close to each other as companions do, moving or standing."""
    in_file = all_of(pair.same_way, above(abs(pair.on_way.real), pair.by_kind(1.6, 3.5, 9), pair.blur))
    return Evidence(
        all_of(pair.closer_than(1.8, 2, 3), _keep_pace(pair), -in_file, surely(pair.a.has_speed & pair.b.has_speed)),
        (pair.gap,),
        undecided=_briefly_close(pair),
    )


@relation("standing together", ANY, ANY, measured=APART, symmetric=True, at_rest=True, shortest=1.8)
@worded(
    "standing together with X",
    "standing (together [with X]|with X|in a group [with X]); (waiting|staying|loitering) (together [with X]|with X)",
    implied_by="sitting (together [with X]|with X)",
)
def standing_together(pair: Pair) -> Evidence:
    """Both stand, within 1.8 m of each other."""
    return Evidence(all_of(pair.both_still, pair.closer_than(1.8, 1.8, 2.5)), (pair.gap,))


@relation("same direction", ANY, ANY, measured=APART, opposite="opposite direction", symmetric=True, shortest=1.4)
@worded("going in the same direction as X", "[GO] [in|on] the same (direction|way) [(as|of|with|to) X]")
def same_direction(pair: Pair) -> Evidence:
    """Both move, no farther apart than in following, and their headings differ by under 40 degrees."""
    return Evidence(all_of(pair.same_way, below(pair.gap, pair.headway, pair.blur)), (pair.gap,))


def _join(pair: Pair, sign: int) -> Evidence:
    """Meeting (1), or the same with time reversed (-1)."""
    time = pair.time
    joined = np.clip(all_of(pair.closer_than(1.6, 1.6, 3), _keep_pace(pair)), -3, 4)
    margin = all_of(
        above(pair.gap[time.later(-5 * sign)], 2.6 + pair.error, pair.blur),
        above(pair.gap[time.later(-2 * sign)], pair.gap[time.later(sign)] + 0.3, 0.15),
        pair.closer_than(2.5, 2.5, 4),
        time.mean(joined, *sorted((1.0 * sign, 3.0 * sign))),
        surely(abs(time.later(2.4 * sign) - time.index) == round(2.4 * TICKS_PER_SECOND)),
    )
    return Evidence(margin)


@relation("meeting", WALKERS, WALKERS, opposite="parting", symmetric=True, momentary=True, shortest=0.6)
@worded(
    "meeting X",
    "(meeting|joining) [up] [[with] X]; (coming|getting) together [with X]; (gathering|converging) [with X]",
)
def meeting(pair: Pair) -> Evidence:
    """Come together from apart, and then stay together."""
    return _join(pair, 1)


@relation("parting", WALKERS, WALKERS, opposite="meeting", symmetric=True, momentary=True, shortest=0.6)
@worded(
    "parting from X",
    "(parting|separating|splitting) [up|ways|company] [(from|with) X]; GO (apart|[their] separate ways) [from X];"
    "breaking away from X",
)
def parting(pair: Pair) -> Evidence:
    """Were together, and go apart."""
    return _join(pair, -1)


@shared
def _as_one(pair: Pair) -> Margin:
    """Their boxes overlap and keep their offset while they travel. What is off the ground has no place on it."""
    a, b, time = pair.a.steady_box, pair.b.steady_box, pair.time
    offset = (b[0] - a[0]) + 1j * (b[1] - a[1])
    low, high = time.later(-1.4), time.later(1.4)
    travel = np.hypot(a[0, high] - a[0, low], a[1, high] - a[1, low]) + 2 * abs(a[3, high] - a[3, low])
    return all_of(
        pair.a.moving,
        below(abs(offset.real) / (a[2] + b[2]), 0.55, 0.05),
        below(abs(offset.imag) / (a[3] + b[3]), 0.5, 0.05),
        below(abs(offset[high] - offset[low]) / (travel + 1), 0.35, 0.06),
    )


@relation("riding", PEOPLE, VEHICLES | {"animal"}, measured="{0} m/s", shortest=1.6)
@worded(
    "riding X",
    "riding [on] X; PERSON (riding|cycling|biking|pedalling) [[on] BIKE]; PERSON (on|in|driving) BIKE",
    passive="ridden by X",
)
def riding(pair: Pair) -> Evidence:
    """A person is on a bicycle, another vehicle or an animal, and the two move as one."""
    a, b = pair.a.box, pair.b.box
    centred = below(abs(b[0] - a[0]) / b[2], 0.3, 0.05)
    on_top = all_of(above((b[1] - a[1]) / a[3], 0.05, 0.04), above((b[1] + b[3] / 2 - a[1]) / a[3], 0.47, 0.03))
    mount = surely(pair.b.is_vehicle | (pair.ground.trajectories.labels[pair.b.track] > 0))
    return Evidence(all_of(_as_one(pair), centred, on_top, mount), (pair.a.speed,))


@relation("carrying", MOVERS, frozenset({"unknown", "object", "bike"}), measured="{0} m/s", shortest=1.6)
@worded(
    "carrying X",
    "(carrying|holding|pushing|pulling|dragging|wheeling|hauling|lugging|transporting) LOAD; carrying [LOAD]",
    passive="carried by X",
)
def carrying(pair: Pair) -> Evidence:
    """Takes a smaller thing along, so that the two move as one. Boxes do not tell carrying from pushing or pulling."""
    has_class = pair.ground.trajectories.labels[pair.b.track] > 0
    smaller = below(pair.b.box[3] / pair.a.box[3], np.where(has_class, 1.1, 0.6), 0.06)
    return Evidence(all_of(_as_one(pair), smaller, -riding(pair).margin), (pair.a.speed,))

"""Where objects are with respect to each other."""

import numpy as np

from viref_jax.language.patterns import Wording
from viref_jax.relations.definition import (
    ANY,
    SURE,
    Evidence,
    above,
    all_of,
    any_of,
    below,
    converse,
    relation,
    surely,
    worded,
)
from viref_jax.relations.motion import unit
from viref_jax.relations.pairs import Group, Pair

APART = "{0} m apart"
_BORDERLINE = "they are neither clearly near nor far apart"
_PLACE = {"needs_motion": False, "at_rest": True}


@relation(
    "near",
    ANY,
    ANY,
    cannot_tell=_BORDERLINE,
    measured=APART,
    opposite="far from",
    symmetric=True,
    shortest=0.4,
    **_PLACE,
)
@worded(
    "near X",
    "(near|nearby|close by) [[to|of] (X|PLACE)]; close to (X|PLACE); close together [with X];"
    "(by|at|around|beside|next to|in front of) PLACE;"
    "(by|at|around|with) X; STAY (by|at|around) (X|PLACE); in a [close] proximity (to|of) (X|PLACE);"
    "in the vicinity of (X|PLACE); not far from (X|PLACE); STAY close [to X];"
    "measuring (of|from|to|away from) (X|PLACE);"
    "measuring (apart|away) [from X]; around [X]",
    implied_by="(talking|speaking|chatting|conversing|arguing|interacting|playing) [(to|with) X];"
    "(carrying|holding|pushing|pulling|dragging|towing) X; (getting|climbing) (on|onto|off) BIKE;"
    "(hugging|kissing|greeting|fighting) [[with] X]; shaking hands [with X]; having a (conversation|chat) [with X];"
    "(crashing|bumping|colliding|smashing) [(into|with) X];"
    "(crushing|ramming|hitting|touching|striking|attacking|punching|kicking|loading|unloading) X;"
    "leaning (on|against|into) X; breaking into X; (under|underneath|beneath) X; STAY against X",
    denied_by="without X; [left] (unattended|unguarded) [by PERSON]",
)
def near(pair: Pair) -> Evidence:
    """Within 5.5 m between people, 9 m between a person and a vehicle, or 12 m between vehicles."""
    return Evidence(pair.closer_than(5.5, 9, 12), (pair.gap,), below(pair.gap, 7, 1.4), pair.closer_than(8.5, 13, 15))


@relation(
    "next to",
    ANY,
    ANY,
    cannot_tell="they are close, but there is room for another between them",
    measured=APART,
    opposite="far from",
    symmetric=True,
    shortest=0.6,
    **_PLACE,
)
@worded(
    "next to X",
    "[right] (next (to|of)|beside|besides|alongside|along side|adjacent to) X; (alongside|adjacent|beside) [of X];"
    "[at|on|by|to] [the] side of X; aside [of] X; STAY (side by side|abreast) [(with|to|of) X];"
    "parked together [with X]",
    implied_by="STAY parallel to X",
)
def next_to(pair: Pair) -> Evidence:
    """Within 2 m between people, 3.5 m between a person and a vehicle, or 5 m between vehicles; not in single file."""
    in_file = all_of(pair.same_way, above(abs(pair.on_way.real), 0.6 + 1.5 * abs(pair.on_way.imag), pair.blur))
    in_file = all_of(in_file, above(pair.gap, 0.5, 0.2))
    margin, undecided = (all_of(pair.closer_than(*metres), -in_file) for metres in ((2, 3.5, 5), (2.8, 5.5, 7.5)))
    return Evidence(margin, (pair.gap,), below(pair.gap, 4, 0.7), undecided)


@relation(
    "far from",
    ANY,
    ANY,
    cannot_tell=_BORDERLINE,
    measured=APART,
    opposite="near",
    symmetric=True,
    stored=False,
    **_PLACE,
)
@worded(
    "far from X",
    "far [away|apart] [from (X|PLACE)]; (away|distant) from (X|PLACE); STAY (away|apart) from (X|PLACE);"
    "(further|farther) [away] from X; a long way [away] from X; nowhere near X; at a distance from X",
)
def far_from(pair: Pair) -> Evidence:
    """More than 10 m between people, 14 m between a person and a vehicle, or 18 m between vehicles."""
    return Evidence(-pair.closer_than(10, 14, 18), (pair.gap,), undecided=-pair.closer_than(7, 10, 12))


@relation("left of", ANY, ANY, measured=APART, opposite="right of", stored=False, **_PLACE)
@worded("to the left of X", "[(to|on|at) the] left [hand] [side] of X; left to X")
def left_of(pair: Pair) -> Evidence:
    """Farther left in the picture."""
    widths = pair.a.box[2] + pair.b.box[2]
    margin = above(pair.b.box[0] - pair.a.box[0], widths / 4, widths / 14)
    return Evidence(margin, (pair.gap,), typical=below(pair.gap, 12, 2.5))


converse(
    "right of",
    "left of",
    "Farther right in the picture.",
    Wording("to the right of X", "[(to|on|at) the] right [hand] [side] of X; right to X"),
)


@relation(
    "behind",
    ANY,
    ANY,
    measured=APART,
    cannot_tell="they are in line but far apart, or boxes do not show which way one that stands is facing",
    opposite="in front of",
    shortest=0.6,
    **_PLACE,
)
@worded(
    "behind X",
    "[right|far|close|closely] behind [[of] X]; (in|at|on) the (back|rear) of X; (parked|stopped) after X;"
    "STAY back of X",
)
def behind(pair: Pair) -> Evidence:
    """Farther back along their way, if they go or queue in line. If one stands: farther from the camera, in line."""
    a, b = pair.a, pair.b
    # A vehicle keeps its front when it stops, but a person who stands may face anywhere.
    fronts = [role.facing * (role.is_vehicle | (role.moving > 0)) for role in (a, b)]
    way = fronts[0] + fronts[1]
    on_way = pair.offset * unit(way).conj()
    travel = (pair.both_moving > 0) & (pair.alignment < 70)
    in_line = (abs(way) > 0.95) & (abs(on_way.imag) < (a.width + b.width) / 2 + 0.3 * abs(on_way.real))
    along_way = travel | in_line & (abs(on_way.real) > abs(on_way.imag))

    camera = pair.ground.camera
    sight = unit(a.position + b.position + 2j * camera.height * np.sin(camera.pitch))
    offset = np.where(along_way, on_way, -pair.offset * sight.conj())
    widths = np.where(along_way, (a.width + b.width) / 2, a.radius(1j * sight) + b.radius(1j * sight))
    in_place = all_of(
        above(offset.real, pair.by_kind(0.6, 0.8, 1.2), pair.blur),
        below(abs(offset.imag), widths + 0.5 + 0.9 * offset.real, pair.blur),
        np.where(travel & (pair.vehicles == 0), below(abs(offset.imag), 2.8, pair.blur), SURE),
        below(pair.gap, np.where(travel, pair.headway, pair.by_kind(8.5, 12, 15)), pair.blur),
    )
    # Two who both move are behind each other only along a common way, and not by where the camera happens to be.
    margin = all_of(in_place, np.where(travel, below(pair.alignment, 55, 7), -pair.both_moving))
    nose_to_tail = all_of(
        surely((pair.vehicles == 2) & (way == 0) & (a.moving < 0) & (b.moving < 0)),
        above(any_of(*((role.elongation * (pair.direction**2).conj()).real for role in (a, b))), -0.5, 0.1),
        below(pair.gap, 15, pair.blur),
    )
    far_behind = all_of(
        pair.same_way,
        above(on_way.real, 0.5 * pair.headway, pair.blur),
        below(abs(on_way.imag), pair.by_kind(0.25, 0.4, 0.4) * on_way.real, pair.blur),
        below(pair.gap, pair.by_kind(20, 28, 42), pair.blur),
    )
    # Someone who stands may be facing the vehicle that goes by.
    before_a_bystander = all_of(surely(~a.is_vehicle & b.is_vehicle), a.still, b.moving, pair.closer_than(0, 6, 0))
    typical = below(abs(offset.imag) + pair.gap / 5, 3, 1) + 2 * travel
    return Evidence(
        margin,
        (pair.gap,),
        typical,
        any_of(nose_to_tail, far_behind, before_a_bystander, all_of(in_place, surely(pair.vehicles > 0))),
    )


converse(
    "in front of",
    "behind",
    "Ahead along their way, or else nearer to the camera and in line.",
    Wording(
        "in front of X",
        "[right|far] (in front|ahead) [of X]; (in|at|on) the front of X; (in front|ahead) X; (GO|STAY) before X",
    ),
)


@relation("between", ANY, ANY, ANY, measured="{0} m and {1} m from them", symmetric=True, stored=False, **_PLACE)
@worded("between X and X", "[in] between X; in the middle of X")
def between(group: Group) -> Evidence:
    """Close to the line from one to the other, which are at most 20 m apart."""
    it, one, other = (role.position for role in group.roles)
    span = abs(other - one)
    place = (it - (one + other) / 2) * unit(other - one).conj()
    blur = 0.15 + 0.4 * group.error
    margin = all_of(
        below(abs(place.real), span / 2 - any_of(0.3, 0.1 * span), blur),
        below(abs(place.imag), 0.5 + 0.2 * span, blur),
        below(span, 20, 2),
    )
    distances = abs(it - one), abs(it - other)
    return Evidence(margin, (np.minimum(*distances), np.maximum(*distances)), typical=below(span, 20, 4))

"""Where objects are with respect to each other."""

import numpy as np

from viref_jax.relations.definition import ANY, Evidence, above, all_of, any_of, below, converse, relation
from viref_jax.relations.motion import unit
from viref_jax.relations.pairs import Group, Pair
from viref_jax.relations.surroundings import HEADWAY, LONGEST_HEADWAY, REACH

APART = "{0} m apart"
_PLACE = {"needs_motion": False, "at_rest": True}


@relation("near", "near {1}", ANY, ANY, measured=APART, opposite="far from", symmetric=True, shortest=0.4, **_PLACE)
def near(pair: Pair) -> Evidence:
    """Within 4 m of a person, 5 m between a person and a vehicle, or 7 m between vehicles."""
    return Evidence(pair.closer_than(4, 5, 7), (pair.gap,), typical=below(pair.gap, 6, 1.2))


@relation("next to", "next to {1}", ANY, ANY, measured=APART, opposite="far from", symmetric=True, **_PLACE)
def next_to(pair: Pair) -> Evidence:
    """Within 1.6 m of a person, 2.5 m between a person and a vehicle, or 3 m between vehicles; not in single file."""
    in_file = all_of(pair.same_way, above(abs(pair.on_way.real), 0.6 + 1.5 * abs(pair.on_way.imag), pair.blur))
    in_file = all_of(in_file, above(pair.gap, 0.5, 0.2))
    return Evidence(all_of(pair.closer_than(1.6, 2.5, 3), -in_file), (pair.gap,))


@relation("far from", "far from {1}", ANY, ANY, measured=APART, opposite="near", symmetric=True, stored=False, **_PLACE)
def far_from(pair: Pair) -> Evidence:
    """More than 10 m apart, or 15 m between vehicles."""
    return Evidence(-pair.closer_than(10, 10, 15), (pair.gap,))


@relation("left of", "to the left of {1}", ANY, ANY, measured=APART, opposite="right of", stored=False, **_PLACE)
def left_of(pair: Pair) -> Evidence:
    """Farther left in the picture."""
    widths = pair.a.box[2] + pair.b.box[2]
    margin = above(pair.b.box[0] - pair.a.box[0], widths / 4, widths / 14)
    return Evidence(margin, (pair.gap,), typical=below(pair.gap, 12, 2.5))


converse("right of", "to the right of {1}", "left of", "Farther right in the picture.")


@relation("behind", "behind {1}", ANY, ANY, measured=APART, opposite="in front of", **_PLACE)
def behind(pair: Pair) -> Evidence:
    """Farther back along their way, if both go or queue the same way. Else farther from the camera, and in line."""
    a, b = pair.a, pair.b
    queueing = (pair.vehicles == 2) & ((a.facing * b.facing.conj()).real > 0.75)
    share_a_way = (all_of(pair.both_moving, below(pair.alignment, 60, 1)) > 0) | queueing
    line_of_sight = unit(a.position + b.position + 2j * pair.ground.camera.height * np.sin(pair.ground.camera.pitch))
    offset = pair.offset * np.where(share_a_way, unit(a.facing + b.facing), -line_of_sight).conj()
    widths = np.where(
        share_a_way, a.width + b.width, a.radius(1j * line_of_sight) * 2 + b.radius(1j * line_of_sight) * 2
    )
    margin = all_of(
        above(offset.real, pair.by_kind(0.6, 1, 1.5), pair.blur),
        below(abs(offset.imag), widths / 2 + 0.5 + 0.4 * offset.real, pair.blur),
        below(pair.gap, np.clip(0.85 * HEADWAY * pair.speed * share_a_way, REACH - 2, LONGEST_HEADWAY), pair.blur),
    )
    return Evidence(margin, (pair.gap,), typical=below(abs(offset.imag) + pair.gap / 5, 3, 1) + 2 * share_a_way)


converse("in front of", "in front of {1}", "behind", "Ahead along their way, or else nearer to the camera and in line.")


@relation(
    "between",
    "between {1} and {2}",
    ANY,
    ANY,
    ANY,
    measured="{0} m and {1} m from them",
    symmetric=True,
    stored=False,
    **_PLACE,
)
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

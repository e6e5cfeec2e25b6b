"""What the tests of sentences share."""

from dataclasses import replace

from viref_jax.language.query import Join, Not, Query

PLACES = ("gate", "loading bay", "yard", "stop line", "A", "exit")


def in_any_order(part):
    """A query or a condition, such that the order of what holds at one time does not count."""
    match part:
        case Query():
            return replace(part, condition=in_any_order(part.condition))
        case Not():
            return replace(part, part=in_any_order(part.part))
        case Join(how, parts):
            return Join(how, (frozenset if how == "while" else tuple)(map(in_any_order, parts)))
    return part

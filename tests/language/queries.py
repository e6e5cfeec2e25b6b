"""What the tests of sentences share."""

import random
import re
from dataclasses import replace

from viref_jax.language import grammar
from viref_jax.language.patterns import expand, split
from viref_jax.language.query import Join, Not, Query
from viref_jax.relations.table import RELATIONS

PLACES = ("gate", "loading bay", "yard", "stop line", "A", "exit")


COMMON = (
    "a the man car cars gate yard red hat two 5 m seconds walking follows parked left # first group road not nobody"
)
WORDS = sorted(grammar.FUNCTION_WORDS) + 12 * COMMON.split()
WORDINGS = [way for relation in RELATIONS.values() for text in split(relation.wording.patterns) for way in expand(text)]


def random_words(seed):
    """Single words, and pieces of the relations' wordings."""
    rng = random.Random(seed)
    pieces = [rng.choice(WORDINGS if rng.random() < 0.2 else WORDS) for _ in range(rng.randint(1, 10))]
    fillers = ["a car", "a man", "the gate", "it", "two people", "nobody", "each other", "car 3"]
    text = re.sub("GO|STAY", "walking", " ".join([rng.choice(fillers), *pieces]))
    return re.sub("[A-Z]+", lambda _: rng.choice(fillers), text)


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

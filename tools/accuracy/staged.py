"""Relations on staged scenes, seen through random cameras and a tracker's faults."""

from typing import NamedTuple

from tools.accuracy.occurrences import Finder
from viref_jax.relations.table import RELATIONS
from viref_jax.sample.staging import stage


class Outcome(NamedTuple):
    right_first: bool  # the best match is of the staged objects, in their order
    absence_noticed: bool  # nothing matches once they are taken out


def judge(finder: Finder, name: str, seed: int) -> Outcome:
    staged = stage(name, seed)
    orders = [staged.roles]
    if RELATIONS[name].symmetric:
        orders.append((*staged.roles[:-2], *staged.roles[:-3:-1]))
    best = finder([staged.scene])(name)[:1]
    right = any(
        all(id_ in ids for id_, ids in zip(match.ids, order, strict=False)) for match in best for order in orders
    )
    return Outcome(right, not finder([staged.without])(name))

"""The table of all relations, by name. An event names its relation by the position here."""

from viref_jax.relations.definition import DEFINED, Relation
from viref_jax.relations.rules import company, course, encounters, pace, places, vehicles

# Raised whenever the events of some video would change, so that stored ones are found again.
VERSION = 2

_ORDER = [module.__name__ for module in (pace, course, places, company, encounters, vehicles)]

RELATIONS: dict[str, Relation] = dict(sorted(DEFINED.items(), key=lambda item: _ORDER.index(item[1].rule.__module__)))
POSITIONS = {name: position for position, name in enumerate(RELATIONS)}

"""Reads and writes sentences with the wordings that the relations define."""

import functools
from collections.abc import Sequence

from viref_jax.language import naming, parser, realiser
from viref_jax.language.conditions import DISTANCE, IN_VIEW, is_about_each
from viref_jax.language.patterns import Wording, Wordings
from viref_jax.language.query import Clause, Object, Query
from viref_jax.relations.table import RELATIONS
from viref_jax.relations.zones import ZONE_RELATIONS

# Being in view needs no rule: a track says when it holds.
_IN_VIEW = Wording(
    "in view", "(in|on|across) VIEW; in sight; on camera; visible; present; (staying|remaining|spending|doing) [around]"
)


@functools.cache
def _wordings() -> Wordings:
    at_zones = {name: one for name, one in ZONE_RELATIONS.items() if name not in RELATIONS}
    relations = RELATIONS | at_zones
    return Wordings(
        {IN_VIEW: _IN_VIEW} | {name: one.wording for name, one in relations.items() if one.wording},
        momentary={name for name, one in relations.items() if one.momentary},
        symmetric={DISTANCE} | {name for name, one in RELATIONS.items() if one.symmetric and one.arity == 2},
    )


def parse_query(sentence: str, places: Sequence[str] = ()) -> Query:
    """`places` are the names of the user's zones and lines."""
    return parser.parse(sentence, _wordings(), places)


def is_headcount(query: Query) -> bool:
    """Whether the query is one that `Query.at_least` can apply to."""
    return is_about_each(query, _wordings())


def say(query: Query) -> str:
    """A sentence that `parse_query` reads back into the query."""
    return realiser.sentence_of(query, _wordings())


def say_clause(query: Query, clause: Clause) -> str:
    """One clause without its subject: "following a white car"."""
    return realiser.clause_of(query, clause, _wordings())


def say_object(one: Object) -> str:
    return naming.object_of(one)

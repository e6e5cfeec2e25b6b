"""Trackers seldom follow what people carry or ride. Where none did, that is part of how its bearer looks."""

from dataclasses import replace

import numpy as np

from viref_jax.index.catalogue import Catalogue
from viref_jax.language import conditions, lexicon
from viref_jax.language.query import Clause, Condition, Join, Not, Query, clauses_of
from viref_jax.relations.wordings import say_clause
from viref_jax.tracks.classes import CLASSES


def with_loads_as_looks(query: Query, catalogue: Catalogue) -> Query:
    tracked = {CLASSES[label] for label in np.unique(catalogue.trajectories.labels)}
    condition = query.condition
    parts = list(condition.parts) if isinstance(condition, Join) and condition.how in ("while", "and") else [condition]
    for part in parts:
        clause = part.part if isinstance(part, Not) else part
        if isinstance(clause, Clause) and _is_untracked_load(query, clause, tracked):
            how = condition.how if isinstance(condition, Join) else "while"
            rest = conditions.join(how, [other for other in parts if other is not part])
            return with_loads_as_looks(_as_look(query, clause, isinstance(part, Not), rest), catalogue)
    return query


def _is_untracked_load(query: Query, clause: Clause, tracked: set[str]) -> bool:
    if clause.relation not in ("carrying", "riding") or len(clause.objects) != 2 or clause.objects[1] == 0:
        return False
    meaning = lexicon.meaning(query.objects[clause.objects[1]].noun)
    is_elsewhere = sum(clause.objects[1] in other.objects for other in clauses_of(query.condition)) > 1
    return not is_elsewhere and (meaning is None or tracked.isdisjoint(meaning.surely))


def _as_look(query: Query, clause: Clause, is_denied: bool, rest: Condition | None) -> Query:
    bearer, load = clause.objects
    objects, look = list(query.objects), say_clause(query, clause)
    one = objects[bearer]
    objects[bearer] = (
        replace(one, not_looks=(*one.not_looks, look)) if is_denied else replace(one, looks=(*one.looks, look))
    )
    del objects[load]
    rest = conditions.renumber(rest, {position: position - 1 for position in range(load + 1, len(query.objects))})
    return replace(
        query,
        objects=tuple(objects),
        condition=rest,
        interchangeable=[n - (n > load) for n in query.interchangeable if n != load],
    )

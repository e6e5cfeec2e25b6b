"""Rewrites "carrying" and "riding" clauses as appearance where the load (a bag, a bike) has no track of its own."""

from dataclasses import replace

import numpy as np

from viref_jax.index.catalogue import Catalogue
from viref_jax.language import conditions, lexicon
from viref_jax.language.conditions import IN_VIEW
from viref_jax.language.query import Clause, Condition, Join, Not, Object, Query, clauses_of
from viref_jax.relations.events import HOLDS
from viref_jax.relations.wordings import say_clause, say_object
from viref_jax.search.plan import UntrackedLoad
from viref_jax.tracks.classes import CLASSES, TWO_WHEELERS


def with_loads_as_looks(query: Query, catalogue: Catalogue) -> Query:
    """Trackers seldom follow loads, so "a man carrying a bag" may have to be judged from the man's own box."""
    tracked = {CLASSES[label] for label in np.flatnonzero(np.bincount(catalogue.trajectories.labels))}
    condition = query.condition
    how: conditions.How = "and" if isinstance(condition, Join) and condition.how == "and" else "while"
    parts = list(condition.parts) if isinstance(condition, Join) and condition.how == how else [condition]
    # In "a man on a bike passing a car" the bike only identifies the man. It may lack a track though others have one.
    is_modifier = sum(len(clause.objects) > 1 for clause in clauses_of(condition)) > 1
    for number, part in enumerate(parts):
        clause = part.part if isinstance(part, Not) else part
        if not (isinstance(clause, Clause) and _names_a_load(query, clause)):
            continue
        meaning = lexicon.meaning(query.objects[clause.objects[1]].noun)
        has_no_event = is_modifier and not (catalogue.events_of(clause.relation).confidence >= HOLDS).any()
        if meaning is None or tracked.isdisjoint(meaning.surely) or has_no_event:
            rest = conditions.join(how, [other for other in parts if other is not part])
            return with_loads_as_looks(_as_look(query, clause, part is not clause, rest), catalogue)
        if is_modifier and part is clause:
            untracked = UntrackedLoad(IN_VIEW, clause.objects[:1], words=say_clause(query, clause), of=clause.relation)
            parts[number] = Join("or", (clause, untracked))
            query = replace(query, objects=_allow_shared_box(query, clause), condition=conditions.join(how, parts))
    return query


def _names_a_load(query: Query, clause: Clause) -> bool:
    """Whether the clause's second object is carried or ridden, and occurs in no other clause."""
    if clause.relation not in ("carrying", "riding") or len(clause.objects) != 2 or clause.objects[1] == 0:
        return False
    return sum(clause.objects[1] in other.objects for other in clauses_of(query.condition)) == 1


def _allow_shared_box(query: Query, clause: Clause) -> tuple[Object, ...]:
    """The query's objects, where a rider may also be a bike: a tracker may give both one box, with the bike's class."""
    objects, (rider, vehicle) = list(query.objects), (query.objects[position] for position in clause.objects)
    meaning = lexicon.meaning(vehicle.noun)
    if clause.relation == "riding" and meaning and not meaning.surely.isdisjoint(TWO_WHEELERS):
        ridden = replace(vehicle, looks=(*vehicle.looks, f"with {say_object(rider)} on it"))
        objects[clause.objects[0]] = replace(rider, alternatives=(*rider.alternatives, ridden))
    return tuple(objects)


def _as_look(query: Query, clause: Clause, is_negated: bool, rest: Condition | None) -> Query:
    """Removes the load from the query, and adds the clause to its carrier's looks. `rest` is the other clauses."""
    carrier, load = clause.objects
    objects, look = list(query.objects if is_negated else _allow_shared_box(query, clause)), say_clause(query, clause)
    one = objects[carrier]
    objects[carrier] = (
        replace(one, not_looks=(*one.not_looks, look)) if is_negated else replace(one, looks=(*one.looks, look))
    )
    del objects[load]
    rest = conditions.renumber(rest, {position: position - 1 for position in range(load + 1, len(query.objects))})
    return replace(
        query,
        objects=tuple(objects),
        condition=rest,
        interchangeable=[n - (n > load) for n in query.interchangeable if n != load],
    )

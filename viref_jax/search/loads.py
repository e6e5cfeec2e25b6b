"""Trackers seldom follow what people carry or ride. Where none did, that is part of how its bearer looks."""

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
    tracked = {CLASSES[label] for label in np.unique(catalogue.trajectories.labels)}
    condition = query.condition
    how: conditions.How = "and" if isinstance(condition, Join) and condition.how == "and" else "while"
    parts = list(condition.parts) if isinstance(condition, Join) and condition.how == how else [condition]
    # In "a man on a bike passing a car" the bike only says who is meant. It may lack a track though others have one.
    is_aside = sum(len(clause.objects) > 1 for clause in clauses_of(condition)) > 1
    for number, part in enumerate(parts):
        clause = part.part if isinstance(part, Not) else part
        if not (isinstance(clause, Clause) and _names_a_load(query, clause)):
            continue
        meaning = lexicon.meaning(query.objects[clause.objects[1]].noun)
        is_never_borne = is_aside and not (catalogue.events_of(clause.relation).confidence >= HOLDS).any()
        if meaning is None or tracked.isdisjoint(meaning.surely) or is_never_borne:
            rest = conditions.join(how, [other for other in parts if other is not part])
            return with_loads_as_looks(_as_look(query, clause, part is not clause, rest), catalogue)
        if is_aside and part is clause:
            untracked = UntrackedLoad(IN_VIEW, clause.objects[:1], words=say_clause(query, clause), of=clause.relation)
            parts[number] = Join("or", (clause, untracked))
            query = replace(query, objects=_or_its_mount(query, clause), condition=conditions.join(how, parts))
    return query


def _names_a_load(query: Query, clause: Clause) -> bool:
    """Of which the sentence says no more."""
    if clause.relation not in ("carrying", "riding") or len(clause.objects) != 2 or clause.objects[1] == 0:
        return False
    return sum(clause.objects[1] in other.objects for other in clauses_of(query.condition)) == 1


def _or_its_mount(query: Query, clause: Clause) -> tuple[Object, ...]:
    """The query's objects. A tracker may give a rider and a bike one box, with the bike's class."""
    objects, (rider, mount) = list(query.objects), (query.objects[position] for position in clause.objects)
    meaning = lexicon.meaning(mount.noun)
    if clause.relation == "riding" and meaning and not meaning.surely.isdisjoint(TWO_WHEELERS):
        ridden = replace(mount, looks=(*mount.looks, f"with {say_object(rider)} on it"))
        objects[clause.objects[0]] = replace(rider, alternatives=(*rider.alternatives, ridden))
    return tuple(objects)


def _as_look(query: Query, clause: Clause, is_denied: bool, rest: Condition | None) -> Query:
    bearer, load = clause.objects
    objects, look = list(query.objects if is_denied else _or_its_mount(query, clause)), say_clause(query, clause)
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

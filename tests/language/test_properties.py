"""What must hold of every sentence and every query."""

import contextlib
import random
from dataclasses import replace

import pytest

from tests.language.queries import PLACES, in_any_order, random_words
from viref_jax.errors import InputError
from viref_jax.language import conditions
from viref_jax.language.query import Clause, Not, Object, Query, Range, clauses_of
from viref_jax.relations.table import RELATIONS
from viref_jax.relations.wordings import parse_query, say

PEOPLE = [
    Object("person"),
    Object("man", ("tall", "in a red jacket")),
    Object("woman", not_looks=("with a backpack",)),
    Object("person", id=7),
]
CARS = [Object("car"), Object("van", ("white",)), Object("truck", id="T-9"), Object("bus", not_looks=("red",))]
OTHERS = {"person": PEOPLE, "car": CARS, "bike": [Object("bike")], "object": [Object("bag")]}


def fits(one, relation, role):
    kind = next(kind for kind, objects in OTHERS.items() if one in objects)
    if (relation.name, role) in (("riding", 1), ("carrying", 1)):
        return kind == ("bike" if relation.name == "riding" else "object")
    return kind in relation.roles[role] and kind in ("person", "car")


def random_clause(rng, objects):
    """About an object that is there already; its others are new."""
    while True:
        relation = rng.choice(list(RELATIONS.values()))
        if not fits(objects[subject := rng.randrange(len(objects))], relation, 0) or len(objects) + relation.arity > 5:
            continue
        numbers = [subject]
        for role in range(1, relation.arity):
            choices = [one for kind in OTHERS.values() for one in kind if fits(one, relation, role)]
            numbers.append(len(objects))
            objects.append(rng.choice([one for one in choices if one.id is None or one not in objects]))
        seconds = rng.choice([None, None, None, Range(30), Range(0, 120), Range(2.5, 10)])
        return Clause(relation.name, tuple(numbers), None if relation.momentary else seconds)


def random_query(seed):
    rng = random.Random(seed)
    objects = [rng.choice(PEOPLE + CARS)]
    parts = [random_clause(rng, objects) for _ in range(rng.randint(1, 3))]
    if rng.random() < 0.3 and parts[-1].objects[0] == 0 and not parts[-1].seconds:
        parts[-1] = Not(parts[-1], ever=rng.random() < 0.5)
    how = rng.choice(["while", "while", "while", "and", "or", "then"])
    return Query(tuple(objects), conditions.join(how, parts))


def test_what_is_said_is_read_back():
    for query in map(random_query, range(200)):
        read = parse_query(say(query))
        assert (in_any_order(read), read.unchecked, read.corrections) == (in_any_order(query), (), ()), say(query)


@pytest.mark.parametrize("word", ["xyzzy", "furtively", "juggling"])
def test_no_word_is_dropped_in_silence(word):
    for seed in range(50):
        words = say(random_query(seed)).split()
        words.insert(random.Random(seed).randrange(len(words) + 1), word)
        with contextlib.suppress(InputError):  # the word may be taken for a fifth object
            query = parse_query(" ".join(words))
            kept = [*query.unchecked, *(clause.words for clause in clauses_of(query.condition) if not clause.relation)]
            assert word in f"{kept} {query.objects}", " ".join(words)


@pytest.mark.parametrize("form", ["{} that is not {}", "{} which isn't {}", "is there {} not {}?", "{} never {}"])
def test_a_negated_sentence_gives_the_negated_clause(form):
    for seed in range(50):
        rng = random.Random(seed)
        objects = [rng.choice([Object("person"), Object("car")])]
        clause = replace(random_clause(rng, objects), seconds=None)
        subject, predicate = f"a {objects[0].noun}", say(Query(objects, Not(clause))).partition(" is not ")[2]
        assert parse_query(form.format(subject, predicate)) == Query(tuple(objects), Not(clause, "never" in form))


def test_any_words_give_a_query_or_a_message():
    for seed in range(300):
        with contextlib.suppress(InputError):
            query = parse_query(random_words(seed), PLACES)
            assert not query.objects[0].is_place
            for clause in clauses_of(query.condition):
                assert len(set(clause.objects)) == len(clause.objects)
                assert set(clause.objects) <= set(range(len(query.objects)))
                if clause.relation in RELATIONS:
                    assert len(clause.objects) == RELATIONS[clause.relation].arity
            assert say(query)

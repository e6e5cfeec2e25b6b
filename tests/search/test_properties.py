"""What must hold of every search, on scenes of random staged acts."""

import random
import re

import numpy as np
import pytest

from tests.drawn import corpus_of
from tests.language.queries import random_words
from viref_jax.errors import InputError
from viref_jax.language.query import Clause, Join, Not, Object, Query, Range
from viref_jax.relations.table import RELATIONS
from viref_jax.relations.wordings import parse_query, say
from viref_jax.sample.filming import TRACKER_FAULTS, Viewpoint, film
from viref_jax.sample.staging import ACTS
from viref_jax.search.engine import Search
from viref_jax.tracks.zones import Zone

ZONES = {
    "yard": Zone(np.array([[400.0, 250], [900, 250], [900, 500], [400, 500]]), is_line=False),
    "gate": Zone(np.array([[640.0, 100], [640, 700]]), is_line=True),
}
PAIRED = [name for name, relation in RELATIONS.items() if relation.arity == 2]


@pytest.fixture(scope="module")
def corpus():
    rng = random.Random(0)
    actors = [
        actor.moved(turn, to, later=5 * number)
        for number, act in enumerate(rng.sample(list(ACTS.values()), len(ACTS)))
        for turn, to in [(rng.uniform(0, 360), complex(rng.uniform(-8, 8), rng.uniform(-4, 12)))]
        for actor in act
    ]
    return corpus_of(*film(actors, Viewpoint(40, 35), TRACKER_FAULTS)[0].tracks, zones={"drawn": ZONES})


def occurrences(corpus, query):
    """The tracks, and the start and end, of each."""
    found = Search(corpus, parse_query(query) if isinstance(query, str) else query).matches().occurrences
    return [(tuple(tracks), *span) for tracks, span in zip(found.tracks.tolist(), found.spans.tolist(), strict=True)]


def random_condition(rng, objects, depth=1):
    """About the first object, with any other that it needs appended to `objects`."""
    if depth and rng.random() < 0.3:
        how = rng.choice(["while", "and", "or", "then", "until"])
        return Join(how, tuple(random_condition(rng, objects, 0) for _ in range(2)))
    if len(objects) < 3 and rng.random() < 0.5:
        objects.append(Object())
        clause = Clause(rng.choice(["near", "near", *rng.sample(PAIRED, 2)]), (0, len(objects) - 1))
    else:
        name = rng.choice([name for name, relation in RELATIONS.items() if relation.arity == 1])
        clause = Clause(name, seconds=None if RELATIONS[name].momentary else rng.choice([None, Range(4), Range(0, 8)]))
    return Not(clause, ever=rng.random() < 0.5) if rng.random() < 0.25 else clause


def test_no_object_matches_a_clause_and_its_negation_at_one_time(corpus):
    compared = 0
    clauses = [Clause(name, tuple(range(relation.arity))) for name, relation in RELATIONS.items() if relation.arity < 3]
    at_places = [Clause(name, (0, 1)) for name in ("inside", "near", "entering", "crossing")]
    cases = [([Object()] * len(clause.objects), clause) for clause in clauses]
    cases += [([Object(), Object(place, is_place=True)], clause) for clause in at_places for place in ZONES]
    for objects, clause in cases:
        held, denied = (occurrences(corpus, Query(objects, part)) for part in (clause, Not(clause)))
        for tracks, start, end in held:
            spans = [span for others, *span in denied if others[0] == tracks[0]]
            assert all(later >= end or earlier <= start for later, earlier in spans), clause
            compared += len(spans)
    assert compared > 100


@pytest.mark.parametrize(
    ("active", "passive"),
    [
        ("follows", "followed"),
        ("chases", "chased"),
        ("passes", "passed"),
        ("overtakes", "overtaken"),
        ("approaches", "approached"),
        ("leads", "led"),
    ],
)
def test_the_passive_gives_the_same_occurrences(corpus, active, passive):
    doing = occurrences(corpus, f"something {active} something")
    done = occurrences(corpus, f"something is {passive} by something")
    assert doing
    assert sorted(doing) == sorted((tracks[::-1], *span) for tracks, *span in done)


@pytest.mark.parametrize("how", ["while", "and", "then"])
def test_adding_a_clause_never_adds_a_match(corpus, how):
    narrowed = 0
    for seed in range(60):
        rng, objects = random.Random(seed), [Object()]
        first = random_condition(rng, objects)
        if how == "then" and isinstance(first, Not):  # "never, then" only denies it of the time before
            continue
        fewer = {tracks[0] for tracks, *_ in occurrences(corpus, Query(tuple(objects), first))}
        both = Join(how, (first, random_condition(rng, objects, 0)))
        more = {tracks[0] for tracks, *_ in occurrences(corpus, Query(objects, both))}
        assert more <= fewer, both
        narrowed += bool(more) and more < fewer
    assert narrowed > 5


def test_a_query_and_its_sentence_give_the_same_results(corpus):
    answered = 0
    for seed in range(60):
        rng, objects = random.Random(seed), [Object("person")]
        query = Query(objects, random_condition(rng, objects))
        query = Query([Object("person")] * len(objects), query.condition)
        if any(name in repr(query) for name in ("'driving'", "'riding'", "'carrying'", "'getting", "'parked'")):
            continue  # these are not said of people, or not of two
        expected = sorted(occurrences(corpus, query))
        assert sorted(occurrences(corpus, say(query))) == expected, say(query)
        answered += bool(expected)
    assert answered > 15


def test_any_words_are_answered_or_pass_a_stated_limit(corpus):
    for seed in range(150):
        try:
            Search(corpus, parse_query(random_words(seed), list(ZONES))).matches()
        except InputError as error:
            assert re.search("more than|is empty", str(error)), random_words(seed)

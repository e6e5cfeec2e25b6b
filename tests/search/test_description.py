import re

import numpy as np
import pytest

from tests.drawn import corpus_of, line
from tests.street import CAR, STREET
from viref_jax.errors import InputError
from viref_jax.language.query import Clause, clauses_of
from viref_jax.relations.wordings import parse_query
from viref_jax.search.description import describe
from viref_jax.search.engine import Search
from viref_jax.tracks.scene import Track


@pytest.fixture(scope="module")
def street():
    return corpus_of(*STREET)


@pytest.mark.parametrize(("main", "context"), [(1, 2), (2, 1), (3, 4), (4, 3), (5, None)])
def test_a_search_for_a_description_finds_its_object_first(street, main, context):
    best = describe(street, main)[0]
    found = Search(street, parse_query(best.text)).find(1)[0]
    assert (best.context, found.main, found.context, found.verdict) == (context, main, context, "match")


def test_several_sentences_state_different_facts(street):
    said = describe(street, 1, top=10)
    assert [one.context for one in said].count(2) == 1  # not following it, and behind it, and near it


def test_it_speaks_of_the_given_moment():
    walks, stands = line(1, 0, 10, (200, 300), (35, 0)), line(1, 10.1, 20, (550, 300))
    corpus = corpus_of(Track(1, "person", np.r_[walks.frames, stands.frames], np.r_[walks.boxes, stands.boxes]))
    assert "walking" in describe(corpus, 1, at=4)[0].text
    assert re.search("standing|waiting", describe(corpus, 1, at=16)[0].text)
    with pytest.raises(InputError, match="not in view at 50 s"):
        describe(corpus, 1, at=50)


def test_an_object_can_be_described_alone(street):
    assert {one.context for one in describe(street, 1, alone=True)} == {None}


def test_two_far_apart_are_not_said_to_be_close():
    corpus = corpus_of(line(1, 0, 12, (100, 300), (35, 0)), line(2, 0, 12, (700, 300), (35, 0)))
    assert not re.search("behind|following|near|next to", " ".join(one.text for one in describe(corpus, 1, 2, top=9)))


@pytest.mark.parametrize(("label", "noun"), [("person", "person"), ("animal", "animal"), ("unknown", "object")])
def test_only_a_known_vehicle_is_parked(label, noun):
    corpus = corpus_of(line(1, 0, 12, (830, 610), label=label), line(2, 0, 12, (900, 600), **CAR))
    for said in describe(corpus, 1, top=30):
        query = parse_query(said.text)
        assert query.objects[0].noun == noun
        assert Clause("parked", (0,)) not in clauses_of(query.condition)


@pytest.mark.parametrize(
    ("main", "context", "message"), [(9, None, "no track 9"), (1, 1, "its own context"), (1, 5, "never in view")]
)
def test_bad_ids_are_refused(street, main, context, message):
    with pytest.raises(InputError, match=message):
        describe(street, main, context)


def test_each_car_in_a_row_is_told_from_the_others():
    corpus = corpus_of(*(line(n, 0, 10, (170 * n, 400), **CAR) for n in range(1, 7)))
    for main in range(1, 7):
        found = Search(corpus, parse_query(describe(corpus, main, top=1)[0].text)).find()
        assert found[0].main == main
    assert Search(corpus, parse_query("the second parked car from the right")).find(1)[0].main == 5
    assert not any(one.good for one in Search(corpus, parse_query("the ninth parked car from the left")).find())


def test_a_parked_car_is_passed_by_a_walker_and_not_parked_next_to_them(street):
    assert [one.text for one in describe(street, 3, top=9) if one.context] == ["a parked car being passed by a person"]


def test_a_sample_of_rivals_rules_out_no_superlative_that_holds(monkeypatch):
    corpus = corpus_of(*(line(n, 0, 12, (130 + 140 * n, 600), **CAR) for n in range(8)))
    from_all = [describe(corpus, main, top=5) for main in range(8)]
    monkeypatch.setattr("viref_jax.search.description._SAMPLE", 2)
    assert [describe(corpus, main, top=5) for main in range(8)] == from_all
    assert "leftmost" in from_all[0][0].text

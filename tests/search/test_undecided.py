"""What boxes cannot settle gives a possible match: neither a match nor a refusal."""

import pytest

from tests.drawn import corpus_of, line
from tests.street import CAR
from viref_jax.relations.wordings import parse_query
from viref_jax.search.engine import Search


def verdicts(corpus, sentence):
    return {one.objects: one.verdict for one in Search(corpus, parse_query(sentence)).find() if one.good}


@pytest.fixture(scope="module")
def kerb():
    return corpus_of(line(1, 0, 10, (400, 400), **CAR), line(2, 0, 10, (530, 400), **CAR))


def test_either_of_two_parked_cars_may_be_in_front(kerb):
    assert verdicts(kerb, "a car parked behind another car") == dict.fromkeys([(1, 2), (2, 1)], "possible match")
    assert not verdicts(kerb, "a car that is not behind a car")


def test_a_loose_wording_is_a_possible_match_and_the_exact_one_is_none(kerb):
    assert set(verdicts(kerb, "a car parking near a car").values()) == {"possible match"}
    assert not verdicts(kerb, "a car stopping near a car")
    abreast = corpus_of(line(1, 0, 10, (200, 300), (35, 0)), line(2, 0, 10, (200, 322), (35, 0)))
    assert set(verdicts(abreast, "a person walking by a person").values()) == {"possible match"}
    assert not verdicts(abreast, "a person walking past a person")


def test_a_rider_may_have_one_box_with_the_bike():
    corpus = corpus_of(line(1, 0, 8, (200, 450), (90, 0), "bike", (45, 40)), line(2, 0, 8, (550, 400), **CAR))
    assert verdicts(corpus, "a man on a bike passing a car") == {(1, 2): "possible match"}


def test_only_an_oversized_car_may_be_a_bus():
    cars = [line(n, 0, 5, (150 * n, 200 + 60 * n), **CAR) for n in range(1, 6)]
    corpus = corpus_of(*cars, line(9, 0, 5, (1000, 350), label="car", size=(260, 120)))
    assert verdicts(corpus, "a parked bus") == {(9,): "possible match"}

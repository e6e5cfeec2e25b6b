"""Searches of drawn scenes, where the right answer is plain to see."""

import tracemalloc

import numpy as np
import pytest

from tests.drawn import corpus_of, line
from tests.street import CAR, STREET
from viref_jax.errors import InputError
from viref_jax.language.query import Clause, Join, Not, Object, Query
from viref_jax.relations.wordings import parse_query
from viref_jax.search.engine import Search

HOUR = 3600


def find(corpus, sentence, top=None, **more):
    return Search(corpus, parse_query(sentence) if isinstance(sentence, str) else sentence).find(top, **more)


def good(results):
    return [match.objects for match in results if match.good]


@pytest.fixture(scope="module")
def street():
    return corpus_of(*STREET)


@pytest.mark.parametrize(
    ("sentence", "objects"),
    [
        ("a person following another person", [(1, 2)]),
        ("a person followed by another person", [(2, 1)]),
        ("Someone walks behind someone.", [(1, 2)]),
        ("find the guy strolling past a parked SUV!", [(4, 3)]),
        ("a parked car being passed by a pedestrian", [(3, 4)]),
        ("a parked car", [(3,)]),
        ("a car that is not parked", [(5,)]),
        ("a car driving from left to right", [(5,)]),
        ("a car driving from right to left", []),
        ("who is standing still?", [(6,)]),
        ("Anyone running?", [(7,)]),
        ("a person following person 2", [(1, 2)]),
        ("a person following person 4", []),
        ("the fastest person", [(7,)]),
        ("the last car", [(5,)]),
        ("an elephant walking behind a giraffe", []),
        ("a dog following a person", []),
        ("a bus", []),
    ],
)
def test_the_matches_are_those_and_only_those_that_fit(street, sentence, objects):
    assert good(find(street, sentence)) == objects


@pytest.mark.parametrize("sentence", ["xyzzy", "qwerty asdf", "猫"])
def test_nonsense_finds_nothing_at_all(street, sentence):
    assert find(street, sentence) == []


def test_a_near_miss_follows_the_matches_and_says_what_failed(street):
    first, *misses = find(street, "a person following a person")
    assert (first.verdict, first.unchecked) == ("match", ())
    assert [miss.objects for miss in misses] == [(2, 1)]
    assert misses[0].confidence < 0.5 <= first.confidence and misses[0].score < first.score
    assert [check.measured for check in misses[0].checks if check.held is False] == ["leading instead"]


def test_what_cannot_be_checked_is_named_and_never_passes_as_checked(street):
    best = find(street, "a woman in a red jacket zorbily passing a car")[0]
    assert (best.objects, best.verdict) == ((4, 3), "possible match")
    assert set(best.unchecked) == {"woman", "in a red jacket", "zorbily"}


def test_an_unknown_relation_is_ranked_but_unchecked(street):
    found = find(street, "a person signalling to a person")
    assert set(good(found)) == {(1, 2), (2, 1)}
    assert all("signalling" in " ".join(match.unchecked) for match in found if match.good)


def test_a_track_without_a_class_is_no_checked_dog():
    corpus = corpus_of(line(1, 0, 12, (200, 300), (35, 0), label="unknown"))
    assert good(find(corpus, "a dog")) == []
    assert [match.unchecked for match in find(corpus, "a dog going right")] == [("dog",)]


def test_a_load_that_nobody_tracked_is_a_matter_of_looks(street):
    best = find(street, "a person carrying a bag")[0]
    assert (best.context, best.unchecked) == (None, ("carrying a bag",))


def test_a_single_box_neither_stands_nor_fails_to_walk():
    corpus = corpus_of(line(1, 3, 3, (200, 300)), line(2, 0, 12, (600, 300), (35, 0)))
    assert good(find(corpus, "a person standing")) == good(find(corpus, "a person who is not walking")) == []


@pytest.mark.parametrize("tracks", [(), STREET[:1], (STREET[0], STREET[4])])
def test_footage_without_pairs_has_no_matches(tracks):
    assert good(find(corpus_of(*tracks), "a person following a car")) == []
    assert len(find(corpus_of(*tracks), "a person")) == len(tracks)


def test_a_built_query_gives_the_results_of_its_sentence(street):
    passing = Join("while", [Clause("passing", (0, 1)), Clause("parked", (1,))])
    assert find(street, Query([Object("person"), Object("car")], passing)) == find(
        street, "a person passing a parked car"
    )
    assert good(find(street, Query([Object("car")], Not(Clause("parked"))))) == [(5,)]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (Query([]), "from 1 to 4 objects"),
        (Query([Object()], Clause("flying")), "no relation 'flying'; choose from"),
        (Query([Object()], Clause("following")), "a relation of 2"),
        (Query([Object()], Clause("following", (0, 1))), "positions in the query's objects"),
        (Query([Object(), Object("gate", is_place=True)], Clause("inside", (0, 1))), "no zone or line 'gate'"),
    ],
)
def test_a_faulty_query_is_refused(street, query, message):
    with pytest.raises(InputError, match=message):
        find(street, query)


def waypoints(id_, stops, **looks):
    """An hour-long track through (seconds, x, y)."""
    track, (times, *places) = line(id_, 0, HOUR, (0, 0), **looks), np.transpose(stops)
    centres = np.stack([np.interp(np.linspace(0, HOUR, len(track.frames)), times, place) for place in places], axis=1)
    track.boxes[:] += np.tile(centres, 2)
    return track


@pytest.fixture(scope="module")
def car_park():
    """All stay for an hour, as a jittery tracker sees them. 20 walks past car 3 and back; car 21 drives past car 8."""
    parked = [waypoints(n, [(0, 150 + 240 * (n % 5), 150 + 380 * (n // 5))], **CAR) for n in range(10)]
    walker = waypoints(20, [(2225, 740, 195), (2233, 1000, 195), (3000, 1000, 195), (3008, 740, 195)])
    driver = waypoints(21, [(1000, 600, 690), (1003, 760, 580), (1005, 980, 580), (1008, 1200, 690)], **CAR)
    tracks, random = [*parked, walker, driver], np.random.default_rng(0)
    for track in tracks:
        track.boxes[:] += random.normal(0, 0.7, track.boxes.shape)
    return corpus_of(*tracks)


@pytest.mark.parametrize(
    ("sentence", "objects", "moments"),
    [("a person walking past a parked car", (20, 3), [2229, 3004]), ("a car driving past car 8", (21, 8), [1004])],
)
def test_each_event_in_hour_long_tracks_is_found_and_timed(car_park, sentence, objects, moments):
    found = find(car_park, sentence, every=True)
    assert good(found) == [objects] * len(moments)
    assert sorted((match.start_s + match.end_s) / 2 for match in found) == pytest.approx(moments, abs=2)
    assert all(match.end_s - match.start_s < 10 for match in found)
    assert good(find(car_park, sentence)) == [objects]


def test_times_when_nobody_does_something_leave_out_the_one_who_does():
    corpus = corpus_of(line(1, 0, 30, (100, 600)), line(2, 10, 16, (200, 300), (110, 0)))
    periods = sorted((match.start_s, match.end_s) for match in find(corpus, "nobody is running"))
    np.testing.assert_allclose(periods, [(0, 10), (16, 30)], atol=1)


def test_too_many_clauses_are_refused(street):
    with pytest.raises(InputError, match="24 clauses"):
        find(street, Query([Object()], Join("then", [Clause("walking"), Clause("standing")] * 13)))


def test_a_count_is_of_different_objects(car_park):
    found = find(car_park, "how many people walk past a car?")
    assert (found.main_objects["match"], found.occurrences["match"]) == (1, 2)


def test_a_count_lists_its_matches_by_falling_confidence():
    random = np.random.default_rng(0)
    lasting, speeds = random.uniform(2, 15, 40), random.uniform(15, 60, 40)
    corpus = corpus_of(*(line(n, 20 * n, 20 * n + lasting[n], (100, 300), (speeds[n], 0)) for n in range(40)))
    listed, counted = (find(corpus, f"{opening} walking to the right", 40) for opening in ("people", "how many people"))
    assert [one.confidence for one in listed] != sorted((one.confidence for one in listed), reverse=True)
    assert [one.confidence for one in counted] == sorted((one.confidence for one in listed), reverse=True)
    assert [one.score for one in counted] == sorted((one.score for one in counted), reverse=True)


def test_a_days_tracks_are_searched_without_a_table_of_all_pairs():
    count = 10_000  # each shares the view with the one before and the one after
    day = corpus_of(*(line(n, 7 * n, 7 * n + 8, (100, 300), (35, 0)) for n in range(count)))
    tracemalloc.start()
    found = find(day, "a person to the left of a person")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.occurrences["match"] == count - 1
    assert peak < 4 * count**2  # bytes

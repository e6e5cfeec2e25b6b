"""The shipped model on drawn scenes, where the right answer is plain to see."""

import tracemalloc

import numpy as np
import pytest

from tests.drawn import drawn, line
from tests.street import CAR, STREET
from viref_jax.errors import InputError
from viref_jax.features.streams import Features
from viref_jax.index.footage import Footage
from viref_jax.inference.scorer import Scorer
from viref_jax.search.engine import catalogue_of, find

HOUR = 3600


def footage_of(*tracks):
    return Footage("drawn", Features(drawn(*tracks)))


@pytest.fixture(scope="module")
def ask(model):
    street = footage_of(*STREET)
    return lambda sentence, top=3: find(model, sentence, [street], top)


@pytest.mark.parametrize(
    ("sentence", "pair"),
    [
        ("a person following another person", (1, 2)),
        ("a person followed by another person", (2, 1)),
        ("the man that a woman is following", (2, 1)),
        ("Someone walks behind someone.", (1, 2)),
        ("a person walking in front of a person", (2, 1)),
        ("find the guy strolling past a parked SUV!", (4, 3)),
        ("a parked car being passed by a pedestrian", (3, 4)),
    ],
)
def test_the_relation_picks_the_pair(ask, sentence, pair):
    best = ask(sentence).matches[0]
    assert (best.main, best.context, best.good) == (*pair, True)
    assert 0 <= best.start_s < best.end_s <= 12


@pytest.mark.parametrize(
    "typed",
    [
        "A Man walking past a parked GRAY car.",
        '  "a man   walking past a parked grey car?!"\n',
        "The man is walking past the parked grey car",
        "a man zorbily walking past a parked grey car",
    ],
)
def test_spelling_and_punctuation_change_nothing(ask, typed):
    assert ask(typed).matches == ask("a man walking past a parked grey car").matches


@pytest.mark.parametrize(
    ("sentence", "track"),
    [("a parked car", 3), ("a car parked", 3), ("a car driving", 5), ("a person standing", 6), ("Anyone running?", 7)],
)
def test_one_object_needs_no_context(ask, sentence, track):
    matches = ask(sentence).matches
    assert (matches[0].main, matches[0].good) == (track, True)
    assert {match.context for match in matches} == {None}


def test_only_a_sentence_that_says_far_lets_a_pair_be_far_apart_for_free(model):
    # The walker comes no closer than ten sizes: their boxes are 30 pixels in size and 300 apart.
    footage = footage_of(line(1, 0, 6, (500, 300)), line(2, 0, 6, (410, 600), (30, 0)))
    for sentence, cost in {"a person near a person": np.log(101), "a person far from a person": 0}.items():
        best = find(model, sentence, [footage], 1).matches[0]
        scorer = Scorer(model, footage.features)
        unweighted = scorer.score(
            [sentence], scorer.windows(np.array([[best.main - 1, best.context - 1]]))
        ).pair_joint()
        assert best.score == pytest.approx(unweighted.item() - cost, abs=0.01)


def test_a_walker_is_no_good_match_for_running(ask):
    assert [match.main for match in ask("a person running", 7).matches if match.good] == [7]


@pytest.mark.parametrize("sentence", ["", " \t\n", "?!..."])
def test_an_empty_sentence_is_refused(ask, sentence):
    with pytest.raises(InputError, match="the sentence is empty"):
        ask(sentence)


@pytest.mark.parametrize(
    "sentence", ["an elephant walking behind a giraffe", "a dog following a person", "a bus", "qwerty asdf", "猫"]
)
def test_what_is_not_there_has_no_good_match(ask, sentence):
    matches = ask(sentence, 50).matches
    assert matches
    assert not any(match.good for match in matches)


def test_words_that_had_no_say_are_named(ask):
    assert ask("a person walking past a parked car").unused == ()
    assert set(ask("a person in a red jacket zorbily passing a car").unused) == {"red", "jacket", "zorbily"}


def test_a_load_that_nobody_tracked_leaves_its_bearer(ask):
    found = ask("a person carrying a bag")
    assert found.matches[0].context is None
    assert "bag" in found.unused


@pytest.mark.parametrize("tracks", [(), STREET[:1], (STREET[0], STREET[4])])
def test_footage_without_pairs_has_no_matches(model, tracks):
    footage = footage_of(*tracks)
    assert find(model, "a person following a car", [footage], 5).matches == []
    assert len(find(model, "a person", [footage], 5).matches) == len(tracks)


def waypoints(id_, stops, **looks):
    """An hour-long track through (seconds, x, y)."""
    track, (times, *places) = line(id_, 0, HOUR, (0, 0), **looks), np.transpose(stops)
    centres = np.stack([np.interp(np.linspace(0, HOUR, len(track.frames)), times, place) for place in places], axis=1)
    track.boxes[:] += np.tile(centres, 2)
    return track


@pytest.fixture(scope="module")
def car_park():
    """All stay for an hour, as a jittery tracker sees them. 20 walks past car 3, and car 21 drives past car 8."""
    parked = [waypoints(n, [(0, 150 + 240 * (n % 5), 150 + 380 * (n // 5))], **CAR) for n in range(10)]
    walker = waypoints(20, [(2220, 870, 20), (2224, 780, 40), (2228, 780, 175), (2234, 960, 175), (2238, 990, 30)])
    driver = waypoints(21, [(1000, 600, 690), (1003, 760, 580), (1005, 980, 580), (1008, 1200, 690)], **CAR)
    tracks, random = [*parked, walker, driver], np.random.default_rng(0)
    for track in tracks:
        track.boxes[:] += random.normal(0, 0.7, track.boxes.shape)
    return footage_of(*tracks)


@pytest.mark.parametrize(
    ("sentence", "pair", "moment"),
    [
        ("a person walking past a parked car", (20, 3), 2231),
        ("a parked car being passed by a person", (3, 20), 2231),
        ("a car driving past a parked car", (21, 8), 1004),
        ("a person walking", (20, None), 2229),
    ],
)
def test_an_event_in_hour_long_tracks_is_found_and_timed(model, car_park, sentence, pair, moment):
    best = find(model, sentence, [car_park], 1).matches[0]
    assert (best.main, best.context) == pair
    assert (best.start_s + best.end_s) / 2 == pytest.approx(moment, abs=5)
    assert best.end_s - best.start_s < 20


def test_a_days_tracks_are_paired_without_a_table_of_all_pairs(model):
    count = 10_000  # each shares the view with the one before and the one after
    day = footage_of(*(line(n, 7 * n, 7 * n + 8, (100, 300), (35, 0), fps=10) for n in range(count)))
    tracemalloc.start()
    pairs = catalogue_of(model, day).candidates.pairs
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.bincount(abs(pairs[:, 0] - pairs[:, 1])).tolist() == [count, 2 * (count - 1)]
    assert peak < count**2  # bytes

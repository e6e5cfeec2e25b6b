import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.drawn import drawn, line
from tests.relations.found import all_tuples, events_named, seen_from
from viref_jax.relations import detection
from viref_jax.relations.detection import at_speed, detect, find_events, in_view, within
from viref_jax.relations.events import DOUBTFUL, HOLDS
from viref_jax.relations.surroundings import NEIGHBOURS
from viref_jax.relations.table import POSITIONS, RELATIONS
from viref_jax.sample import staging
from viref_jax.sample.filming import TRACKER_FAULTS, Faults
from viref_jax.sample.staging import ACTS, person
from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.ground import Ground
from viref_jax.tracks.scene import Track


@pytest.fixture(scope="module")
def square():
    """Many acts at once, with broken ids."""
    rng = np.random.default_rng(0)
    acts = ["follows", "meet", "gets in", "queues", "overtakes", "cross", "circles", "turns left", "pulls in"]
    places = [(rng.uniform(0, 360), complex(*rng.uniform(-5, 5, 2))) for _ in acts]
    actors = [actor.moved(*place) for act, place in zip(acts, places, strict=True) for actor in ACTS[act]]
    return seen_from(actors, faults=TRACKER_FAULTS._replace(broken=0.4))


def listed(events):
    events = events.take(events.confidence >= HOLDS)
    return sorted(zip(events.relation, map(tuple, events.tracks), events.start, events.end, strict=True))


def test_the_search_of_near_pairs_finds_what_trying_all_pairs_does(square):
    stored = find_events(square)
    for name, relation in RELATIONS.items():
        if relation.stored:
            tried = detect(name, square, all_tuples(square, relation.arity))
            assert listed(stored.take(stored.relation == POSITIONS[name])) == listed(tried), name


def test_events_do_not_depend_on_the_chunks(square, monkeypatch):
    whole = listed(find_events(square))
    monkeypatch.setattr(detection, "_CHUNK_TICKS", 2000)
    assert listed(find_events(square)) == whole


def test_detect_gives_only_the_tuples_asked_for(square):
    near = events_named(square, "near")
    assert {tuple(pair) for pair in detect("near", square, near.tracks[:1, :2]).tracks} == {tuple(near.tracks[0])}
    assert not len(detect("near", square, np.zeros((0, 2), np.int64)).start)


def test_events_lie_within_their_tracks(square):
    events = find_events(square)
    for tracks in events.tracks.T:
        spans = square.trajectories.spans[tracks[tracks >= 0]]
        assert (events.start[tracks >= 0] >= spans[:, 0] - 0.11).all()
        assert (events.end[tracks >= 0] <= spans[:, 1] + 0.11).all()


def test_jitter_and_gaps_do_not_split_an_event():
    for seed in range(5):
        ground = seen_from(ACTS["follows"], faults=Faults(jitter=0.025, missed=0.1, gaps=1), seed=seed)
        events = events_named(ground, "following")
        assert len(events.start) == 1
        assert events.end[0] - events.start[0] > 9


def test_a_pair_that_passes_twice_has_two_events_at_those_times():
    ground = seen_from([person((0, -7, -1.5), (10, 7, -1.5), (20, -7, -1.5)), person((0, 0, 0), (20, 0, 0))])
    events = events_named(ground, "passing")
    assert (events.start + events.end) / 2 == pytest.approx([5, 15], abs=0.6)


def test_a_turn_that_a_new_id_cuts_in_two_is_found_once():
    for seed in range(5):
        ground = seen_from(ACTS["turns left"], faults=Faults(broken=1), seed=seed)
        assert len(ground.trajectories.ids) == 2
        assert len(events_named(ground, "turning left").start) == 1


def test_confidence_falls_with_distance_through_doubt_to_nothing():
    best = []
    for metres in (1, 4.5, 6.3, 12):
        ground = seen_from([staging.line(-metres / 2, 0), staging.line(metres / 2, 0)])
        best.append(detect("near", ground, np.array([[0, 1]])).confidence.max(initial=0))
    assert best[0] > best[1] > HOLDS > best[2] > DOUBTFUL > best[3]


def test_distances_and_speeds_in_metres():
    ground = seen_from([staging.line(-4, 0, 1.3), staging.line(0, 0)])
    close = within(ground, np.array([[0, 1]]), 0, 2)  # the centres are under 2.5 m apart from 7.2 s to 11 s
    assert (close.start[0], close.end[0]) == pytest.approx((7.2, 11), abs=0.5)
    walkers = at_speed(ground, np.arange(2), 1.1, 1.5)
    assert walkers.tracks[walkers.confidence >= HOLDS, 0].tolist() == [0]


def test_a_long_absence_parts_the_time_in_view_and_a_short_one_does_not():
    frames = np.r_[0:50, 65:100, 400:450]
    events = in_view(drawn(Track(1, "person", frames, np.tile([100.0, 100, 120, 145], (len(frames), 1)))))
    assert np.c_[events.start, events.end] == pytest.approx(np.array([[0, 10], [40, 45]]), abs=0.7)


def test_a_crowd_costs_in_step_with_its_size():
    rng = np.random.default_rng(0)
    crowd = drawn(*(line(id_, 0, 1, rng.uniform(300, 400, 2)) for id_ in range(1000)))
    tracemalloc.start()
    events = find_events(Ground.of(crowd))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (events.relation == POSITIONS["near"]).sum() <= 2 * 2 * NEIGHBOURS * 1000
    assert peak < 200e6


_TRACKS = st.tuples(
    st.floats(0, 5),
    st.floats(0, 6),
    st.tuples(st.floats(0, 1280), st.floats(0, 720)),
    st.tuples(st.floats(-300, 300), st.floats(-300, 300)),
    st.sampled_from(CLASSES),
    st.tuples(st.floats(0.5, 2000), st.floats(0.5, 2000)),
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=30)
@given(st.lists(_TRACKS, max_size=4))
def test_any_boxes_give_finite_events(tracks):
    ground = Ground.of(
        drawn(*(line(id_, start, start + lasts, *rest) for id_, (start, lasts, *rest) in enumerate(tracks)))
    )
    events = find_events(ground)
    assert np.isfinite(ground.rows).all()
    assert np.isfinite(events.measures[events.confidence >= HOLDS]).all()
    assert ((events.confidence >= DOUBTFUL) & (events.confidence <= 1) & (events.start <= events.end)).all()

from itertools import permutations

import numpy as np
import pytest

from tests.drawn import drawn, line
from tests.relations.found import holding, seen_from
from tests.street import STREET
from viref_jax.relations.table import RELATIONS
from viref_jax.sample import staging
from viref_jax.sample.filming import NO_FAULTS, TRACKER_FAULTS, Viewpoint
from viref_jax.sample.scenes import make_scene
from viref_jax.sample.staging import ACTS, SCRIPTS, car, person, stage
from viref_jax.tracks.ground import Ground
from viref_jax.tracks.trajectories import Trajectories


def is_right(name, staged):
    """The relation holds of the staged objects and, taken alone, of no others."""
    found = holding(Ground.of(Trajectories.of(staged.scene)), name)
    right = any(all(id_ in ids for id_, ids in zip(tuple_, staged.roles, strict=False)) for tuple_ in found)
    return right and not holding(Ground.of(Trajectories.of(staged.without)), name)


@pytest.mark.parametrize("name", RELATIONS)
def test_a_relation_holds_where_it_is_staged_and_not_in_what_resembles_it(name):
    assert is_right(name, stage(name, 0, NO_FAULTS, Viewpoint(pitch=35, distance=30)))


def test_most_are_right_through_any_camera_and_a_trackers_faults():
    assert np.mean([is_right(name, stage(name, 1, TRACKER_FAULTS)) for name in SCRIPTS]) > 0.85


def test_the_table_is_consistent():
    for name, relation in RELATIONS.items():
        assert relation.meaning.endswith(".")
        assert relation.opposite is None or RELATIONS[relation.opposite].arity == relation.arity
        assert relation.converse is None or RELATIONS[relation.converse].converse == name
        assert relation.wording.says.count("X") == relation.arity - 1
        assert "{" not in relation.explain(np.array([1.0, 2.0]), 3.0)
    assert RELATIONS["following"].explain(np.array([3.04, 0]), 6.0) == "3 m behind, for 6 s"


def test_a_flat_drawing_gives_the_obvious():
    ground = Ground.of(drawn(*STREET))
    expected = {
        "following": {(1, 2)},
        "leading": {(2, 1)},
        "passing": {(4, 3)},
        "parked": {(3,)},
        "driving": {(5,)},
        "standing": {(3,), (6,)},
        "walking": {(1,), (2,), (4,)},
        "running": {(7,)},
        "going left": set(),
        "getting in": set(),
    }
    assert {name: holding(ground, name) for name in expected} == expected


@pytest.mark.parametrize("seed", range(3))
def test_the_sample_scenes_hold_what_their_sentences_say(seed):
    scene, expressions = make_scene("sample", seed)
    ground = Ground.of(Trajectories.of(scene))
    said = {
        "a person following another person": "following",
        "a car following another car": "following",
        "a man walking side by side with another man": "side by side",
        "a person walking in the opposite direction of another person": "opposite direction",
        "a person walking past a parked car": "passing",
        "a car parked next to another car": "next to",
    }
    checked = [(main, context) in holding(ground, said[text]) for main, context, text in expressions if text in said]
    assert len(checked) >= len(said)
    assert all(checked)


def test_people_who_touch_in_the_picture_but_are_12_m_apart_are_not_near():
    ground = seen_from([staging.line(0, -6, 1.2), staging.line(0, 6, 1.2)], Viewpoint(pitch=5, distance=20))
    assert not holding(ground, "near") | holding(ground, "side by side")
    assert holding(ground, "far from") == set(permutations((1, 2)))


def test_following_goes_round_a_corner():
    leader = person((0, -6, -4), (5, 0, -4), (12, 0, 5))
    assert holding(seen_from([leader.moved(later=2.5), leader]), "following") == {(1, 2)}


def test_one_who_overtakes_is_not_following():
    assert not holding(seen_from(ACTS["overtakes"]), "following")


def test_a_rider_is_not_running():
    assert not holding(seen_from(ACTS["rides"]), "running")


def test_a_track_that_breaks_at_a_car_neither_gets_in_nor_out_nor_comes_or_goes():
    before, after = person((0, -7, 1.5), (5, -0.5, 1.5)), person((8, 3.4, 1.5), (12, 8.6, 1.5))
    ground = seen_from([before, after, car((0, 0, 0), (20, 0, 0))])
    for name in ("getting in", "getting out", "arriving", "leaving"):
        assert not holding(ground, name), name


def test_a_single_box_is_neither_standing_nor_moving():
    ground = Ground.of(drawn(line(1, 0, 10, (100, 300), (35, 0)), line(2, 4, 4, (700, 300))))
    assert not holding(ground, "standing")
    assert holding(ground, "moving") == {(1,)}


def test_tracks_without_a_class_take_any_role():
    tracks = [line(id_, 0, 12, (x, 300), (35, 0), label="unknown") for id_, x in ((1, 200), (2, 270))]
    assert holding(Ground.of(drawn(*tracks)), "following") == {(1, 2)}


@pytest.mark.parametrize(("origin", "velocity", "expected"), [(300, 35, {(2, 1)}), (405, -35, set()), (405, 35, set())])
def test_following_holds_across_a_gap_but_not_of_one_who_comes_back_or_carries_on(origin, velocity, expected):
    tracks = line(1, 0, 3, (300, 300), (35, 0)), line(2, 4, 7, (origin, 300), (velocity, 0))
    assert holding(Ground.of(drawn(*tracks)), "following", stored=True) == expected


def test_two_who_go_opposite_ways_are_not_behind_each_other():
    tracks = line(1, 0, 10, (300, 300), (35, 0)), line(2, 0, 10, (650, 350), (-35, 0))
    assert not holding(Ground.of(drawn(*tracks)), "behind")

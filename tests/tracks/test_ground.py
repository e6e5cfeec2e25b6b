from dataclasses import replace

import numpy as np
import pytest

from tests.drawn import drawn
from tests.drawn import line as drawn_line
from viref_jax.sample.filming import Faults, Viewpoint, film
from viref_jax.sample.staging import line, stage
from viref_jax.tracks import trajectories as picture
from viref_jax.tracks.camera_motion import CameraMotion
from viref_jax.tracks.chains import join_broken_tracks
from viref_jax.tracks.ground import CUT, ERROR, SEEN, VX, VY, Ground, X, Y
from viref_jax.tracks.trajectories import Trajectories

WALKERS = [line(n - 3, 2 - n, 1.3).moved(55 * n) for n in range(7)]
EYE_LEVEL = Viewpoint(pitch=4.5, distance=22)


def ground_of(actors, viewpoint, **faults):
    return Ground.of(Trajectories.of(film(actors, viewpoint, Faults(**faults))[0]))


def speeds(rows):
    return np.hypot(rows[..., VX], rows[..., VY])


@pytest.mark.parametrize("viewpoint", [EYE_LEVEL, *(Viewpoint(pitch, 35) for pitch in (15, 40, 65, 90))], ids=str)
def test_distances_and_speeds_are_those_that_were_staged(viewpoint):
    rows = ground_of(WALKERS, viewpoint, jitter=0.02).at(np.arange(7), np.array(3.0))
    found, true = rows[:, X] + 1j * rows[:, Y], np.concatenate([actor.at(np.array([3.0])) for actor in WALKERS])
    errors = abs(np.subtract.outer(found, found) - np.subtract.outer(true, true))
    assert np.median(errors) < 0.2 * np.median(abs(np.subtract.outer(true, true)))
    assert np.median(speeds(rows)) == pytest.approx(1.3, rel=0.2)


def test_cars_alone_give_the_scale():
    cars = [line(0, 4 * n - 4, 8, label="car", seconds=3).moved(20 * n) for n in range(3)]
    rows = ground_of(cars, Viewpoint(30, 35)).at(np.arange(3), np.array(6.0))
    assert speeds(rows) == pytest.approx(8, rel=0.2)


def test_a_track_without_a_class_is_sized_by_its_shape():
    scene, _ = film([line(0, 0, 1.3), line(0, 4, 6, label="car", seconds=3)], Viewpoint())
    scene = replace(scene, tracks=tuple(replace(track, label="unknown") for track in scene.tracks))
    assert Ground.of(Trajectories.of(scene)).footprints[:, 0] == pytest.approx([0.7, 4.4], rel=0.3)


def test_the_error_grows_with_distance():
    rows = ground_of([line(-2, -10, 1), line(2, 30, 1)], EYE_LEVEL, jitter=0.02).at(np.arange(2), np.array(6.0))
    assert rows[1, ERROR] > 2 * rows[0, ERROR]


def test_a_car_does_not_slow_down_as_the_frame_cuts_it():
    rows = ground_of([line(0, 0, 4, label="car")], Viewpoint()).rows
    assert 0 < rows[:, CUT].mean() < 0.5
    assert speeds(rows).min() > 0.8 * np.median(speeds(rows))


def test_hidden_legs_do_not_move_a_person():
    scene, _ = film(WALKERS, Viewpoint(15, 35))
    whole = Ground.of(Trajectories.of(scene)).at(np.array(0), np.array(6.0))
    boxes = scene.tracks[0].boxes
    boxes[50:70, 3] -= 0.45 * (boxes[50:70, 3] - boxes[50:70, 1])
    assert Ground.of(Trajectories.of(scene)).at(np.array(0), np.array(6.0))[Y] == pytest.approx(whole[Y], abs=1)


def test_short_and_jittery_tracks_show_no_speed():
    assert ground_of([line(0, 0, 1), line(3, 0, 1, seconds=0.4)], Viewpoint()).has_speed.tolist() == [True, False]
    assert not ground_of([line(0, 40, seconds=2), *WALKERS], EYE_LEVEL, jitter=0.2).has_speed[0]


def test_outside_its_span_a_track_is_unseen():
    assert ground_of([line(0, 0)], Viewpoint()).at(np.array(0), np.array([6.0, 20.0]))[:, SEEN].tolist() == [1, 0]


def test_points_of_the_picture_are_placed_like_the_objects_on_them():
    ground = ground_of([*WALKERS, line(0, 0)], Viewpoint())  # the last stands where the camera looks
    middle, row = ground.under(np.array([[640.0, 360.0]]))[0], ground.at(np.array(7), np.array(6.0))
    box = ground.trajectories.at(np.array([7]), np.array([6.0]))[:, : picture.VX].T
    assert abs(middle - complex(row[X], row[Y])) < 0.4
    assert abs(middle - ground.foot_points(box, np.array([7]))[0]) < 0.4


def test_a_pan_is_taken_out_and_a_travelling_camera_hides_motion():
    trajectories = drawn(drawn_line(1, 0, 10, (300, 400), (40, 0)))
    pan = np.tile(np.eye(3), (51, 1, 1))
    pan[:, 0, 2] = -40 * np.arange(51) / 5
    assert speeds(Ground.of(trajectories).rows).min() > 1
    assert speeds(Ground.of(trajectories, CameraMotion(pan, np.zeros(51, bool), np.zeros(51, int))).rows).max() < 0.1
    assert not Ground.of(trajectories, CameraMotion.without_turns(np.ones(51, bool))).has_speed[0]


def test_only_a_track_that_plainly_continues_another_is_joined_to_it():
    first = drawn_line(1, 0, 4, (100, 300), (35, 0))
    assert join_broken_tracks(drawn(first, drawn_line(2, 5, 9, (275, 300), (35, 0)))).chain.tolist() == [0, 0]
    assert join_broken_tracks(drawn(first, drawn_line(2, 5, 9, (400, 300), (35, 0)))) is None
    assert join_broken_tracks(drawn(first, drawn_line(2, 4.2, 9, (240, 300), (-35, 0)))) is None
    twins = [drawn_line(id_, 5, 9, (275, 298 + id_), (35, 0)) for id_ in (2, 3)]
    assert join_broken_tracks(drawn(first, *twins)) is None


def test_a_long_video_is_located_in_parts_as_it_is_whole(monkeypatch):
    trajectories = Trajectories.of(stage("following", 0).scene)
    whole = Ground.of(trajectories)
    monkeypatch.setattr("viref_jax.tracks.ground._PART_TICKS", 100)
    parts = Ground.of(trajectories)
    assert len(list(parts.stretches.in_parts(100))) > 2
    np.testing.assert_allclose(parts.rows, whole.rows, atol=1e-3)
    np.testing.assert_allclose(parts.footprints, whole.footprints, rtol=1e-5)
    np.testing.assert_array_equal(parts.has_speed, whole.has_speed)

import numpy as np
import pytest

from viref_jax.sample.filming import SIZES, Faults, Viewpoint, film
from viref_jax.sample.staging import line, stage


def test_a_box_has_the_size_and_place_that_a_pinhole_gives():
    scene, _ = film([line(5, 0)], Viewpoint(pitch=0, distance=20, field=90))  # a focal length of 640 pixels
    left, top, right, bottom = scene.tracks[0].boxes[0]
    assert (left + right) / 2 == pytest.approx(640 + 640 * 5 / 20, abs=1)
    assert bottom == pytest.approx(360)
    assert bottom - top == pytest.approx(640 * SIZES["person"][2] / 20, rel=0.15)


def test_what_is_behind_the_camera_has_no_track():
    assert film([line(0, -40)], Viewpoint(pitch=5, distance=20))[0].tracks == ()


def test_faults_lose_boxes_and_break_ids():
    scene, actor_of = film([line(0, 0, 1)], Viewpoint(), Faults(missed=0.2, broken=1))
    assert actor_of == {1: 0, 2: 0}
    assert 80 < len(np.concatenate([track.frames for track in scene.tracks])) < 115  # of 121


def test_taking_the_pair_out_leaves_the_others_as_they_were():
    staged = stage("following", 3)
    assert {track.id for track in staged.scene.tracks} - {track.id for track in staged.without.tracks} == set.union(
        *staged.roles
    )

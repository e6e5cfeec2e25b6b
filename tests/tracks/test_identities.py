import pytest

from viref_jax.tracks.cleaning import scene_from_boxes
from viref_jax.tracks.trajectories import Trajectories


def run(id_, start, x, speed=2, y=100):
    """Three seconds of one object, from `start` seconds on."""
    return [[10 * start + frame, id_, x + speed * frame, y, 20, 45] for frame in range(30)]


def scene(rows, labels=None):
    return scene_from_boxes(rows, fps=10, size=(1920, 1080), labels=labels)


def ids(rows, labels=None):
    return [track.id for track in scene(rows, labels).tracks]


@pytest.mark.parametrize(
    "rows",
    [
        run(7, 0, 100) + run(7, 20, 500),
        run(7, 0, 100) + run(7, 100, 170),
        run(7, 0, 100, speed=0) + run(7, 3600, 102, speed=0),
        [[0, 7, 100, 100, 20, 45], [5000, 7, 900, 100, 20, 45]],
    ],
    ids=["walks behind a wall", "waits behind a pillar", "stays parked", "keyframes"],
)
def test_one_object_stays_one_track(rows, caplog):
    assert ids(rows) == [7]
    assert not caplog.text


def test_an_id_that_comes_back_elsewhere_is_another_track(caplog):
    rows = run(7, 0, 900) + run(7, 100, 100) + run(7, 3600, 200)
    assert [(track.id, track.frames[0]) for track in scene(rows).tracks] == [(7, 0), ("7_2", 1000), ("7_3", 36000)]
    assert "7_2, 7_3" in caplog.text
    assert ids(rows + run("7_2", 0, 500)) == [7, "7_2", "7_3", "7_4"]


def test_a_person_does_not_come_back_as_a_car():
    found = scene(run(7, 0, 100) + run(7, 6, 220), ["person"] * 30 + ["car"] * 30)
    assert [(track.id, track.label) for track in found.tracks] == [(7, "person"), ("7_2", "car")]


def test_a_restart_without_a_pause_splits_all_but_what_stays_put():
    parked = run(4, 0, 50, speed=0) + run(4, 3, 50, speed=0)
    moving = [row for n in (1, 2, 3) for row in run(n, 0, 300 * n) + run(n % 3 + 1, 3, 300 * n + 60)]
    assert ids(moving + parked) == [1, 2, 3, 4, "1_2", "2_2", "3_2"]


def test_gaps_take_no_more_memory_than_boxes(caplog):
    rows = [[frame, n, 50 * n, 100, 20, 45] for n in range(18) for frame in (0, 5_976_000)]
    assert len(Trajectories.of(scene(rows)).rows) == len(rows)
    assert "very long gaps" in caplog.text

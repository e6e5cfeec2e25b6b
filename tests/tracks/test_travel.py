import numpy as np
import pytest

from tests.drawn import FPS, drawn, line
from viref_jax.tracks.scene import Track
from viref_jax.tracks.source import Source, find_recordings
from viref_jax.tracks.trajectories import Trajectories
from viref_jax.tracks.travel import travel_in_boxes

SECONDS = np.arange(20 * FPS + 1) / FPS
PEOPLE = [line(n, 0, 20, (200 + 220 * n, 200 + 100 * n), size=(14 + 8 * n, 35 + 20 * n)) for n in range(4)]
QUEUE = [line(n, 0, 20, (100 + 180 * n, 400), label="car", size=(100, 45)) for n in range(4)]


def shifted(tracks, across, down=0 * SECONDS):
    shift = np.tile(np.c_[across, down], 2)
    return drawn(*(Track(one.id, one.label, one.frames, one.boxes + shift) for one in tracks))


@pytest.mark.parametrize(
    "trajectories",
    [
        shifted(PEOPLE, 20 * SECONDS),
        shifted(QUEUE, 90 * np.sin(SECONDS)),
        shifted(QUEUE, 25 * SECONDS, 5 * np.sin(7 * SECONDS)),
    ],
    ids=["near and far at one speed", "to and fro", "a bumpy ride"],
)
def test_what_objects_do_not_do_by_themselves_is_the_cameras_motion(trajectories):
    assert travel_in_boxes(trajectories).mean() > 0.9


@pytest.mark.parametrize(
    "trajectories",
    [
        shifted(QUEUE, 25 * SECONDS),
        shifted(QUEUE, 25 * (SECONDS + np.sin(SECONDS))),
        shifted(QUEUE, 25 * (SECONDS + 0.3 * (SECONDS // 2))),
        shifted(PEOPLE, 0 * SECONDS, 3 * np.sin(7 * SECONDS)),
        drawn(
            *(line(n, 0, 20, (640 + 40 * side, 300), (14 * side, 15), "car") for n, side in enumerate((-2, -1, 1, 2)))
        ),
    ],
    ids=["a convoy", "stop and go", "dropped frames", "a swaying pole", "traffic from a vanishing point"],
)
def test_a_fixed_camera_is_not_taken_to_move(trajectories):
    assert not travel_in_boxes(trajectories).any()


@pytest.mark.parametrize(("name", "share"), [("kitti-0000.txt", 1), ("kitti-0015-still.txt", 0)])
def test_kitti(real_data, name, share):
    scene = find_recordings(Source(real_data / "formats" / name, size=(1242, 375), fps=10))[0].read()
    assert travel_in_boxes(Trajectories.of(scene)).mean() == pytest.approx(share, abs=0.2 * share)

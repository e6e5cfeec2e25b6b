import numpy as np
import pytest

from tests.drawn import drawn, line
from viref_jax.errors import InputError
from viref_jax.tracks.scene import Track
from viref_jax.tracks.trajectories import SEEN, Trajectories, X


@pytest.mark.parametrize("fps", [2, 10, 29.97])
def test_a_path_is_the_same_at_any_frame_rate(fps):
    trajectories = drawn(line(1, 0, 10, (100, 200), (30, -10), fps=fps), fps=fps)
    np.testing.assert_allclose(
        trajectories.at(np.array([0]), np.array([5.0]))[0], [250, 150, 20, 45, 30, -10, 1], atol=1e-2
    )


def test_an_object_is_unseen_in_a_gap_and_outside_its_span():
    whole = line(1, 2, 12, (100, 200), (10, 0))
    kept = (whole.frames < 50) | (whole.frames > 80)
    trajectories = drawn(Track(1, "person", whole.frames[kept], whole.boxes[kept]))
    rows = trajectories.at(np.zeros(4, int), np.array([0.0, 3.0, 6.6, 20.0]))
    assert rows[:, SEEN].tolist() == [0, 1, 0, 0]
    np.testing.assert_allclose(rows[:, X], [100, 110, 146, 200], atol=0.3)


def test_joined_videos_keep_their_own_tracks():
    trajectories = Trajectories.join(
        [drawn(line(7, 0, 1, (10, 50)), name="a"), drawn(line(7, 3, 3, (99, 50)), name="b")]
    )
    assert trajectories.at(np.array([trajectories.find("b", 7)]), np.array([3.0]))[0, X] == 99
    with pytest.raises(InputError, match="b has no track 8; its ids are 7"):
        trajectories.find("b", 8)

import numpy as np
import pytest

from viref_jax.errors import InputError
from viref_jax.features.appearance import View, by_typicality, crop, observe_tracks
from viref_jax.features.colours import Colours
from viref_jax.tracks.scene import Scene


def test_a_crop_keeps_its_proportions_on_grey():
    frame = np.zeros((100, 100, 3), np.uint8)
    frame[..., 0] = 255
    is_red = crop(frame, np.array([40.0, -20, 60, 120]), 50)[..., 0] == 255
    assert is_red.sum(axis=0).max() == 50
    assert list(np.flatnonzero(is_red[25])) == list(range(19, 30))  # 22 of 100 pixels wide, with its margin
    assert (crop(frame, np.array([99.9, 0, 100, 100]), 20)[..., 0] == 255).sum() == 20


def test_the_view_of_another_colour_comes_last():
    shares = np.array([[0.8, 0.2, 0], [0, 0, 1], [0.6, 0.4, 0]])
    views = [View(np.zeros((2, 2, 3), np.uint8), Colours(row[None], 1.0), float(n)) for n, row in enumerate(shares)]
    assert by_typicality(views)[-1].size == 1


def test_needs_a_video():
    with pytest.raises(InputError, match="--video"):
        observe_tracks(Scene("street", 640, 480, 10, ()))

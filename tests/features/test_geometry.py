import numpy as np

from tests.drawn import drawn, line
from viref_jax.features.geometry import BOX_WIDTHS, Distortion, box_streams

PAIR, TIMES = np.array([[0, 1]]), np.array([[2.0, 4.0, 6.0]])


def test_streams_have_their_stated_widths_even_for_one_frame_tracks_in_one_place():
    streams = box_streams(drawn(line(1, 4, 4, (50, 50)), line(2, 4, 4, (50, 50))), PAIR, TIMES)
    assert {name: stream.shape for name, stream in streams.items()} == {n: (1, 3, w) for n, w in BOX_WIDTHS.items()}
    assert all(np.isfinite(stream).all() for stream in streams.values())


def test_the_relation_is_free_of_scale_and_place():
    def relation(scale, shift):
        size = (20 * scale, 45 * scale)
        tracks = [
            line(n, 0, 9, (shift + 60 * scale * n, shift), (25 * scale, 3 * n * scale), size=size) for n in (0, 1)
        ]
        return box_streams(drawn(*tracks), PAIR, TIMES)["relation"]

    np.testing.assert_allclose(relation(1, 100), relation(2, 250), atol=1e-3)


def test_mirroring_gives_the_streams_of_the_mirrored_scene():
    scene = drawn(line(1, 0, 9, (200, 300), (30, 5)), line(2, 0, 9, (500, 330), (-9, 2), label="car"))
    flipped = drawn(line(1, 0, 9, (1080, 300), (-30, 5)), line(2, 0, 9, (780, 330), (9, 2), label="car"))
    mirror = Distortion(
        np.array([True]), np.ones((1, 2)), np.zeros((1, 2)), np.ones(1), np.zeros((1, 2, 3, 6)), np.zeros((1, 2), bool)
    )
    for name, expected in box_streams(flipped, PAIR, TIMES).items():
        np.testing.assert_allclose(box_streams(scene, PAIR, TIMES, mirror)[name], expected, atol=1e-3)

import dataclasses

import numpy as np

from tests.drawn import corpus_of, drawn, line
from viref_jax.features import streams
from viref_jax.features.geometry import Distortion
from viref_jax.features.ground_streams import EVENT_COLUMNS, GROUND_WIDTHS, VERSION
from viref_jax.features.streams import Features
from viref_jax.features.windows import Sampling, Windows
from viref_jax.tracks.trajectories import Trajectories

SIZE = (30, 85)  # a person at 50 pixels a metre
# One walks up to another who stands, at 1.3 m/s, and goes past.
WALKER, STANDER = line(1, 0, 12, (100, 400), (65, 0), size=SIZE), line(2, 0, 12, (500, 410), size=SIZE)


def read(features, pairs, start=1.0, end=11.0, distortion=None):
    """Each stream at three moments."""
    count = len(pairs)
    columns = np.full(count, start), np.full(count, end), np.full(count, 3), np.zeros(count)
    windows = Windows(np.arange(count), np.array(pairs), *columns)
    batch = features.read(list(GROUND_WIDTHS), windows, Sampling("window"), distortion=distortion)
    return {name: stream.dense() for name, stream in zip(GROUND_WIDTHS, batch.streams, strict=True)}


def test_streams_have_their_stated_widths_even_for_one_frame_tracks_and_a_track_with_itself():
    found = read(Features(drawn(line(1, 4, 4, (50, 50)), line(2, 4, 4, (50, 50)))), [(0, 1), (1, 1)])
    assert {name: stream.shape for name, stream in found.items()} == {n: (2, 3, w) for n, w in GROUND_WIDTHS.items()}
    assert all(np.isfinite(stream).all() for stream in found.values())


def test_events_stand_at_their_time_and_with_their_roles():
    forward, reverse = read(Features(drawn(WALKER, STANDER)), [(0, 1), (1, 0)], 3.0, 9.0)["events"] > 1

    def holds(events, roles, name):
        return events[:, EVENT_COLUMNS.index((roles, name))].tolist()

    assert holds(forward, (0, -1), "walking") == holds(forward, (1, -1), "standing") == [True] * 3
    assert holds(reverse, (0, -1), "walking") == holds(forward, (1, 0), "approaching") == [False] * 3
    assert holds(forward, (0, 1), "approaching")[::2] == holds(reverse, (1, 0), "approaching")[::2] == [True, False]
    assert holds(forward, (0, 1), "moving away from")[::2] == [False, True]


def test_velocities_are_in_metres_a_second():
    ground = read(Features(drawn(WALKER, STANDER)), [(0, 1)])["ground"]
    np.testing.assert_allclose(np.sinh(ground[0, :, :2]), [[1.3, 0]] * 3, atol=0.25)


def test_mirroring_gives_the_streams_of_the_mirrored_scene():
    corner = WALKER.boxes.copy()
    corner[60:] = corner[60] + np.outer(np.arange(61), [0, -4, 0, -4])
    tracks = dataclasses.replace(WALKER, boxes=corner), STANDER
    flipped = [dataclasses.replace(one, boxes=abs([1280, 0, 1280, 0] - one.boxes[:, [2, 1, 0, 3]])) for one in tracks]
    mirror = Distortion(
        np.array([True]), np.ones((1, 2)), np.zeros((1, 2)), np.ones(1), np.zeros((1, 2, 3, 6)), np.zeros((1, 2), bool)
    )
    mirrored = read(Features(drawn(*tracks)), [(0, 1)], distortion=mirror)
    assert mirrored["events"][0, 1, EVENT_COLUMNS.index(((0, -1), "turning right"))] > 0
    for name, expected in read(Features(drawn(*flipped)), [(0, 1)]).items():
        np.testing.assert_allclose(mirrored[name], expected, atol=1e-2)


def test_a_video_reads_the_same_among_others_and_only_those_that_are_read_are_computed(monkeypatch):
    one, other = drawn(WALKER, STANDER), drawn(STANDER, line(3, 0, 12, (900, 300), (-40, 9)), name="other")
    expected = [read(Features(video), [(1, 0)]) for video in (one, other)]
    computed, find = [], streams.find_events
    monkeypatch.setattr(streams, "find_events", lambda ground: computed.append(ground) or find(ground))
    features = Features(Trajectories.join([other, other, one]))
    for _ in range(2):
        for name, stream in read(features, [(5, 4), (3, 2)]).items():
            np.testing.assert_array_equal(stream, np.concatenate([each[name] for each in expected]))
    assert len(computed) == 2


def test_a_catalogue_lends_its_events(monkeypatch):
    expected = read(Features(drawn(WALKER, STANDER)), [(0, 1)])
    monkeypatch.delattr(streams, "find_events")
    for name, stream in read(corpus_of(WALKER, STANDER).catalogue.features(0), [(0, 1)]).items():
        np.testing.assert_array_equal(stream, expected[name])


def test_the_shipped_model_was_trained_on_todays_streams(model):
    assert model.ground_version == VERSION, "the rules changed; run tools.release.ship_model"

import numpy as np

from viref_jax.features.sightings import best_sightings
from viref_jax.tracks.scene import Scene, Track


def track(frames, left, bottom=200):
    frames = np.asarray(frames)
    left = np.broadcast_to(left, frames.shape)
    return Track(0, "person", frames, np.array([[x, bottom - 100, x + 40, bottom] for x in left], float))


def chosen_frames(*tracks, count=4):
    sightings = best_sightings(Scene("street", 640, 480, 10, tracks), count)
    return [np.array([sighting.frame for sighting in some]) for some in sightings]


def test_spreads_over_a_long_track():
    (frames,) = chosen_frames(track(range(40_000), 100))
    assert list(frames // 10_000) == [0, 1, 2, 3]


def test_avoids_other_tracks_and_the_border():
    entering = track(range(60), np.arange(60) * 2 - 30)
    frames, _ = chosen_frames(entering, track(range(40, 60), 65, bottom=210))
    assert len(frames) >= 3
    assert ((frames > 15) & (frames < 40)).all()


def test_takes_what_there_is():
    short, hidden, _, outside = chosen_frames(
        track([7], 300), track([0, 9], 10), track([0, 9], 10, 221), track([3], 700)
    )
    assert (list(short), list(hidden), list(outside)) == ([7], [0, 9], [])
    assert chosen_frames() == []


def test_a_long_stay_is_not_most_of_what_is_seen():
    walks_then_waits = track(range(400), np.minimum(np.arange(400) * 5 + 10, 410))
    (frames,) = chosen_frames(walks_then_waits)
    assert (frames < 80).sum() >= 3


def test_a_flicker_gets_one_view():
    (frames,) = chosen_frames(track(range(4), [10, 20, 30, 40]))
    assert len(frames) == 1


def test_only_a_nearer_box_of_another_object_hides():
    tracks = track([0], 100), track([0], 120, bottom=230), track([0], 80, bottom=180), track([0], 101, bottom=201)
    (sighting,), *_ = best_sightings(Scene("street", 640, 480, 10, tracks), 1)
    assert sighting.nearer.tolist() == [[120, 130, 160, 230]]

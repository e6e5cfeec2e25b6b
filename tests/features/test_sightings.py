import numpy as np

from viref_jax.features.sightings import best_sightings
from viref_jax.tracks.scene import Scene, Track


def track(frames, left, bottom=200):
    frames = np.asarray(frames)
    left = np.broadcast_to(left, frames.shape)
    return Track(0, "person", frames, np.array([[x, bottom - 100, x + 40, bottom] for x in left], float))


def chosen_frames(*tracks, count=4):
    sightings = best_sightings(Scene("street", 640, 480, 10, tracks), count)
    return [each.frames[positions] for each, positions in zip(tracks, sightings, strict=True)]


def test_spreads_over_a_long_track():
    (frames,) = chosen_frames(track(range(40_000), 100))
    assert list(frames // 10_000) == [0, 1, 2, 3]


def test_avoids_other_tracks_and_the_border():
    entering = track(range(60), np.arange(60) * 2 - 30)
    frames, _ = chosen_frames(entering, track(range(40, 60), 65, bottom=210))
    assert len(frames) == 4
    assert ((frames > 15) & (frames < 40)).all()


def test_takes_what_there_is():
    short, hidden, _, outside = chosen_frames(
        track([7], 300), track([0, 1], 10), track([0, 1], 10, 201), track([3], 700)
    )
    assert (list(short), list(hidden), list(outside)) == ([7], [0, 1], [])
    assert chosen_frames() == []

import numpy as np
import pytest

from tests.tracks.tracking.stage import BLUE, GREEN, GREY, RED, Block, film, ground, paint, write
from viref_jax.errors import InputError
from viref_jax.tracks.tracking.cache import cache_root
from viref_jax.tracks.tracking.pipeline import track_video
from viref_jax.video.frames import read_frames

SIZE = (576, 432)
CAR = (90, 36)


def tracks_of(video, **options):
    return track_video(video, "video", **options).tracks


def error(track, block):
    """The furthest that a box is from the block's, in pixels."""
    return max(abs(box - block.box(frame / 10)).max() for frame, box in zip(track.frames, track.boxes, strict=True))


def spans(tracks):
    return [(track.label, track.frames[0], track.frames[-1]) for track in tracks]


def test_follows_people_behind_a_pillar_and_past_each_other(detector, tmp_path):
    people = [Block(RED, [(0, 150, 200), (10, 450, 200)]), Block(GREEN, [(0, 440, 205), (10, 140, 205)])]
    pillar = Block(GREY, [(0, 270, 100), (10, 270, 100)], (66, 250))
    tracks = tracks_of(film(tmp_path / "a.mp4", [*people, pillar], 10))
    assert spans(tracks) == [("person", 0, 99)] * 2
    assert max(map(error, sorted(tracks, key=lambda track: track.boxes[0, 0]), people)) < 8
    assert detector.images < 30


def test_a_track_ends_where_its_person_gets_in_and_the_parked_car_is_steady(detector, tmp_path):
    car = Block(BLUE, [(0, 300, 200), (16, 300, 200), (20, 450, 200)], CAR)
    driver, flicker = Block(RED, [(0, 150, 210), (5.2, 310, 210)]), Block(GREEN, [(7.9, 50, 50), (8.1, 50, 50)])
    tracks = {track.label: track for track in tracks_of(film(tmp_path / "a.mp4", [car, driver, flicker], 20))}
    assert sorted(spans(tracks.values())) == [("car", 0, 199), ("person", 0, 52)]
    assert not np.ptp(tracks["car"].boxes[:140], axis=0).any()
    assert error(tracks["car"], car) < 6


def test_hardly_detects_where_only_a_clock_and_the_exposure_change(detector, tmp_path):
    background, parked = ground(SIZE), Block(BLUE, [(0, 300, 200), (60, 300, 200)], CAR)
    walker = Block(RED, [(52, 100, 100), (56, 200, 100)])

    def picture(frame):
        clock = Block((255 * (frame // 2 % 2),) * 3, [(0, 20, 20), (60, 20, 20)], (10, 14))
        return (paint(background, [parked, walker, clock], frame / 5) * (1 - frame / 1500)).astype(np.uint8)

    tracks = tracks_of(write(tmp_path / "a.mp4", map(picture, range(300)), fps=5))
    assert spans(tracks) == [("car", 0, 299), ("person", 260, 280)]
    assert detector.images < 50  # of 150 samples


def test_detects_more_often_while_something_moves_fast(detector, tmp_path):
    car = Block(RED, [(0, 10, 200), (2, 480, 200)], CAR)
    (track,) = tracks_of(film(tmp_path / "a.mp4", [car], 2))
    assert detector.images > 15
    assert error(track, car) < 6


def test_finds_a_person_who_is_too_small_for_the_whole_view(detector, tmp_path):
    person = Block(RED, [(0.3, 1500, 100), (3, 1560, 100)], (12, 28))
    (track,) = tracks_of(film(tmp_path / "a.mp4", [person], 3, (1920, 1080)))
    assert spans([track]) == [("person", 4, 29)]
    assert error(track, person) < 4


def test_a_cut_ends_tracks(detector, tmp_path):
    person, grounds = Block(RED, [(0, 200, 200), (6, 350, 200)]), [ground(SIZE, seed) for seed in (1, 2)]
    video = write(tmp_path / "a.mp4", (paint(grounds[frame >= 30], [person], frame / 10) for frame in range(60)))
    (_, _, end), (_, start, _) = spans(tracks_of(video))
    assert 26 <= end < 30 <= start <= 33


def test_look_alikes_keep_their_ids_while_the_camera_swings(detector, tmp_path):
    """The camera moves as far between two detections as the people stand apart."""
    people = [Block(RED, [(0, left, 200), (4, left, 200)]) for left in (300, 340, 380)]
    scene = paint(ground((800, 432)), people, 0)
    offsets = [10 * min(frame % 16, 16 - frame % 16) for frame in range(33)]
    tracks = tracks_of(write(tmp_path / "a.mp4", (scene[:, offset : offset + 576] for offset in offsets)))
    lefts = sorted((track.boxes[:, 0] + offsets).tolist() for track in tracks)
    np.testing.assert_allclose(lefts, np.repeat([[300], [340], [380]], 33, axis=1), atol=6)


def test_a_parked_car_keeps_its_id_but_has_no_box_while_the_camera_is_turned_away(detector, tmp_path):
    scene = paint(ground((800, 432)), [Block(BLUE, [(0, 20, 200), (1, 20, 200)], CAR)], 0)
    offsets = np.interp(range(70), [0, 15, 30, 40, 55, 70], [0, 0, 200, 200, 0, 0]).astype(int)
    (track,) = tracks_of(write(tmp_path / "a.mp4", (scene[:, offset : offset + 576] for offset in offsets)))
    assert set(np.flatnonzero(offsets < 60)) <= set(track.frames) <= set(np.flatnonzero(offsets < 110))


def test_a_shaking_camera_is_no_change(detector, tmp_path):
    scene = paint(ground((600, 450)), [Block(BLUE, [(0, 300, 200), (1, 300, 200)], CAR)], 0)
    offsets = np.random.default_rng(0).integers(0, 8, (40, 2))
    tracks = tracks_of(write(tmp_path / "a.mp4", (scene[y : y + 432, x : x + 576] for x, y in offsets)))
    assert spans(tracks) == [("car", 0, 39)]
    assert detector.images <= 3


@pytest.mark.parametrize("damage", [False, True])
def test_resumes_to_the_same_tracks(detector, tmp_path, damage):
    video = film(tmp_path / "a.mp4", [Block(RED, [(0, 50, 200), (15, 500, 250)])], 15)
    told = []
    (expected,), whole = tracks_of(video, listener=told.append), detector.images
    assert [(one.done, one.seconds_left) for one in (told[0], told[-1])] == [(0, None), (14.9, 0)]

    def stop(progress):
        if progress.done > 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tracks_of(video, detector="other/model", listener=stop)
    before = detector.images
    if damage:
        next(cache_root().rglob("chunk-*")).write_bytes(b"PK")
    (resumed,) = tracks_of(video, detector="other/model")
    np.testing.assert_array_equal(resumed.boxes, expected.boxes)
    assert whole < before < 2 * whole
    assert detector.images == (before + whole if damage else 2 * whole)


def test_a_folder_of_frames_needs_a_rate_and_one_frame_is_enough(detector, tmp_path):
    from PIL import Image

    video = film(tmp_path / "a.mp4", [Block(RED, [(0, 50, 200), (1, 50, 200)])], 0.1)
    (tmp_path / "frames").mkdir()
    for frame, picture in read_frames(video, [0]):
        Image.fromarray(picture).save(tmp_path / "frames" / f"{frame}.png")
    with pytest.raises(InputError, match="give --fps"):
        tracks_of(tmp_path / "frames")
    assert spans(tracks_of(tmp_path / "frames", fps=5)) == spans(tracks_of(video)) == [("person", 0, 0)]

import numpy as np
import platformdirs
import pytest

from tests.scenery import HEIGHT, WIDTH, from_a_train, scenery, seen, window, write
from viref_jax.video import camera_path as paths
from viref_jax.video.camera import CameraFollower
from viref_jax.video.camera_path import camera_path

SCENERY, OTHER = scenery(), scenery(1)
POINTS = np.array([[40, 200, 120], [30, 40, 140], [1, 1, 1]])


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_dir", lambda _: str(tmp_path / "cache"))


def follow(pictures):
    follower = CameraFollower(WIDTH, HEIGHT)
    return [follower.update(picture, n / 5) for n, picture in enumerate(pictures)]


def errors(transforms, windows):
    """Pixels between where the transforms and the truth put some points in the first frame."""
    found, true = np.array(transforms) @ POINTS, np.linalg.inv(windows[0]) @ np.array(windows) @ POINTS
    return abs(found[:, :2] / found[:, 2:] - true[:, :2] / true[:, 2:]).max(axis=(1, 2))


def with_lorry(picture, left, width=110):
    columns = np.arange(max(left, 0), min(left + width, WIDTH))
    picture[30:140, columns] = np.asarray(OTHER)[:110, columns - left]
    return picture


def turned(degrees, focal=300):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    lens = np.array([[focal, 0, WIDTH / 2], [0, focal, HEIGHT / 2], [0, 0, 1]])
    return window() @ lens @ np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]) @ np.linalg.inv(lens)


@pytest.mark.parametrize(
    "windows",
    [
        [window(x=10 * n) for n in range(40)],
        [window(x=0.08 * n) for n in range(60)],
        [window(x=60 * np.sin(n / 5), scale=1 - 0.4 * np.sin(n / 12)) for n in range(40)],
        [window(*jolt[:2] * 6, roll=jolt[2] / 80) for jolt in np.random.default_rng(0).normal(size=(30, 3))],
        [turned(0.8 * n) for n in range(35)],
    ],
    ids=["pan out of the first view", "creep", "pan and zoom", "shake", "turn with perspective"],
)
def test_the_motion_is_found_past_a_moving_object(windows):
    poses = follow(with_lorry(seen(SCENERY, one), 7 * n - 60, 60) for n, one in enumerate(windows))
    assert (errors([pose.to_reference for pose in poses], windows) < 1 + errors([np.eye(3)], windows) / 50).all()
    assert {pose[1:] for pose in poses} == {(0, False, False)}


def test_a_camera_that_comes_back_has_not_drifted():
    windows = [window(x=150 * (1 - np.cos(n * np.pi / 25))) for n in range(151)]
    assert np.array_equal(follow(seen(SCENERY, one) for one in windows)[-1].to_reference, np.eye(3))


@pytest.mark.parametrize("background", [seen(SCENERY, window()), np.full((HEIGHT, WIDTH), 90, np.uint8)])
def test_a_still_camera_gets_exactly_no_correction_despite_noise_dusk_and_a_lorry(background):
    rng = np.random.default_rng(0)
    pictures = (with_lorry(background.copy(), 8 * n - 120) * (1 - n / 80) for n in range(50))
    poses = follow((picture + rng.normal(0, 2, picture.shape)).clip(0, 255).astype(np.uint8) for picture in pictures)
    assert all(np.array_equal(pose.to_reference, np.eye(3)) and pose[1:] == (0, False, False) for pose in poses)


def test_a_burnt_in_caption_does_not_hide_a_pan():
    windows = [window(x=5 * n) for n in range(20)]
    caption = np.asarray(OTHER)[:20, :WIDTH]
    poses = follow(np.concatenate([caption, seen(SCENERY, one)[20:]]) for one in windows)
    assert errors([pose.to_reference for pose in poses], windows).max() < 2


def test_a_cut_starts_a_new_view():
    poses = follow([seen(SCENERY, window(x=4 * n)) for n in range(6)] + [seen(OTHER, window())] * 6)
    assert [pose.view for pose in poses] == [0] * 6 + [1] * 6
    assert [n for n, pose in enumerate(poses) if pose.cut] == [6]
    assert np.array_equal(poses[-1].to_reference, np.eye(3))


def test_a_still_camera_finds_its_view_again_after_something_covered_it():
    own = [seen(SCENERY, window())] * 15
    poses = follow(own + [seen(OTHER, window(x=30 * n)) for n in range(8)] + own)
    assert {pose.view for pose in poses[-14:]} == {0}
    assert np.array_equal(poses[-1].to_reference, np.eye(3))


def test_parallax_is_travel_from_its_start_until_the_camera_halts(tmp_path):
    path = camera_path(write(tmp_path / "train.mp4", (from_a_train(SCENERY, min(n / 10, 5)) for n in range(100))), 10)
    assert path.travelling[path.nearest(np.arange(50))].all()
    assert not path.travelling[path.nearest(np.arange(85, 100))].any()


def test_shake_is_followed_in_every_frame_and_only_once(tmp_path, monkeypatch):
    windows = [window(*jolt) for jolt in np.random.default_rng(0).normal(0, 4, (30, 2))]
    video = write(tmp_path / "shake.mp4", (seen(SCENERY, one) for one in windows))
    camera_path(video, 10)
    monkeypatch.setattr(paths, "CameraFollower", None)
    assert errors(camera_path(video.rename(tmp_path / "moved.mp4"), 10).at(np.arange(30.0)), windows)[5:].max() < 1


@pytest.mark.parametrize("glance", [0, 40])
def test_a_long_video_is_spot_checked_and_a_glance_between_keyframes_is_found(tmp_path, monkeypatch, glance):
    still = seen(SCENERY, window())
    pictures = [seen(SCENERY, window(x=glance * np.sin(n * np.pi / 20))) for n in range(20)]
    video = write(tmp_path / "long.mp4", [still] * 420 + pictures + [still] * 460, g="100", sc_threshold="0")
    compared, update = [], CameraFollower.update
    monkeypatch.setattr(paths, "_CHEAP_PIXELS", 0)
    monkeypatch.setattr(CameraFollower, "update", lambda *given: compared.append(1) or update(*given))
    path = camera_path(video, 10)
    assert path.at(np.array(430.0))[0, 2] == pytest.approx(glance, abs=1)
    assert glance or (path.is_still and len(compared) < 90)


def test_real_clips(real_data):
    assert camera_path(real_data / "pets09/vtest.avi", 10).is_still
    assert camera_path(real_data / "clips/room.mp4", 10).is_still
    assert camera_path(real_data / "clips/dashcam.mp4", 25).travelling.all()
    hovering = camera_path(real_data / "clips/car-park.mp4", 12.5)  # cars fill most of a bare, slowly drifting picture
    assert not hovering.travelling.any() and not hovering.view.any()
    assert abs(hovering.to_reference @ [384, 216, 1] - np.array([[384, 216, 1]])).max() < 25


def test_objects_that_move_together_on_a_plain_background_are_not_the_camera():
    follower = CameraFollower(320, 180)
    for n in range(12):
        picture = np.full((180, 320), 110, np.uint8)
        picture[15:40, 15:70] = picture[110:140, 170:220] = 230
        for top, left in ((55, 15), (55, 60), (90, 30), (125, 10)):
            picture[top : top + 25, left + 3 * n : left + 3 * n + 12] = 20
        pose = follower.update(picture, n / 5)
        assert (pose.view, pose.travelling) == (0, False)
        np.testing.assert_array_equal(pose.to_reference, np.eye(3))


def test_a_caption_does_not_hide_a_pan_over_a_plain_background():
    random, follower = np.random.default_rng(0), CameraFollower(320, 180)
    world, caption = np.full((180, 400), 110, np.uint8), np.kron(random.integers(0, 2, (4, 98)) * 255, np.ones((2, 2)))
    for left in range(10, 380, 32):
        top = random.integers(20, 160)
        world[top : top + 12, left : left + 12] = np.kron(random.integers(0, 255, (3, 3)), np.ones((4, 4)))
    for n in range(12):
        picture = world[:, 4 * n : 4 * n + 320].copy()
        picture[4:12, 4:200] = caption
        pose = follower.update(picture, n / 5)
    assert pose.to_reference[0, 2] > 44 / 2  # so little texture shows the pan only roughly

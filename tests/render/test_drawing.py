import io

import av
import numpy as np
import pytest
from PIL import Image, ImageColor

from viref_jax.errors import InputError
from viref_jax.render import fonts
from viref_jax.render.clearest import clearest_frame
from viref_jax.render.clips import clip
from viref_jax.render.drawing import COLOURS, ZONE_COLOUR, captioned, still
from viref_jax.render.moments import Moment, boxes_at, shown_span
from viref_jax.tracks.camera_motion import CameraMotion
from viref_jax.tracks.scene import Scene, Track
from viref_jax.tracks.trajectories import TICKS_PER_SECOND, Trajectories
from viref_jax.tracks.zones import Zone

STEADY = np.arange(100) / 25
VARYING = np.r_[np.arange(50) / 50, 1 + np.arange(30) / 10]


def columns(picture, row, colour):
    """Where a row of the 320 x 180 frame has this colour, in the frame's pixels."""
    picture = np.asarray(picture).astype(int)
    scale = picture.shape[1] / 320
    return np.flatnonzero(abs(picture[round(row * scale)] - ImageColor.getrgb(colour)).max(axis=1) < 70) / scale


def extent(picture, row, colour):
    return columns(picture, row, colour)[[0, -1]]


@pytest.mark.parametrize("seconds", [STEADY, VARYING], ids=["steady", "varying"])
def test_a_clip_keeps_time_and_its_boxes_stay_on_their_objects(moment_of, seconds):
    with av.open(io.BytesIO(clip(moment_of(seconds, 0.7, 2.2)))) as container:
        frames = list(container.decode(video=0))
    assert (frames[0].time, frames[-1].time) == pytest.approx((0, 1.5), abs=0.1)
    for frame in frames[::4]:
        picture, left = frame.to_ndarray(format="rgb24"), 20 + 30 * (0.7 + frame.time)
        assert extent(picture, 110, "white") == pytest.approx([left, left + 20], abs=2.5)
        assert extent(picture, 110, COLOURS["main"]) == pytest.approx(extent(picture, 110, "white"), abs=2)
        assert extent(picture, 35, COLOURS["context"]) == pytest.approx([200, 230], abs=1.5)


def test_a_clip_states_its_colours_and_keeps_them(moment_of, monkeypatch):
    monkeypatch.setattr("viref_jax.render.clips.film", lambda *_: [Image.new("RGB", (64, 48), (30, 180, 60))])
    with av.open(io.BytesIO(clip(moment_of(STEADY, 1, 2)))) as container:
        frame = next(container.decode(video=0))
    assert frame.colorspace == 1  # BT.709
    np.testing.assert_allclose(frame.to_ndarray(format="rgb24")[24, 32], (30, 180, 60), atol=5)


@pytest.mark.parametrize("video", [True, False])
def test_a_still_shows_the_middle_and_the_whole_path(moment_of, video):
    picture = still(moment_of(STEADY, 1, 3, video))
    assert extent(picture, 110, COLOURS["main"]) == pytest.approx([80, 100], abs=1.5)
    # The path ends at 120, and its arrowhead is 4.5 long.
    assert extent(picture, 120, COLOURS["main"]) == pytest.approx([60, 124.5], abs=1)


ZONES = {
    "yard": Zone(np.array([[150.0, 140], [250, 140], [250, 175], [150, 175]]), is_line=False),
    "gate": Zone(np.array([[280.0, 40], [280, 100]]), is_line=True),
}


@pytest.mark.parametrize("video", [True, False])
def test_zones_and_lines_are_outlined_in_stills_and_clips(moment_of, video):
    moment = moment_of(STEADY, 1, 2, video)._replace(zones=ZONES)
    with av.open(io.BytesIO(clip(moment))) as container:
        frame = next(container.decode(video=0)).to_ndarray(format="rgb24")
    for picture in (still(moment), frame):
        assert extent(picture, 160, ZONE_COLOUR) == pytest.approx([150, 250], abs=1.5)
        assert extent(picture, 70, ZONE_COLOUR) == pytest.approx([280, 280], abs=1.5)


def test_zones_follow_a_pan_and_vanish_after_a_cut(moment_of):
    seconds = np.arange(4 * TICKS_PER_SECOND) / TICKS_PER_SECOND
    to_reference = np.tile(np.eye(3), (len(seconds), 1, 1))
    to_reference[:, 0, 2] = 10 * seconds  # the camera pans right, so the scene slides left
    camera = CameraMotion(to_reference, np.zeros(len(seconds), bool), (seconds >= 3).astype(np.int32))
    moment = moment_of(STEADY, 1, 3, video=False)._replace(zones=ZONES, camera=camera)
    assert extent(still(moment), 160, ZONE_COLOUR) == pytest.approx([130, 230], abs=1.5)
    assert not moment.zones_at(3.5)


def test_a_moment_may_run_past_the_end_of_the_video(moment_of):
    assert extent(still(moment_of(STEADY, 3, 9)), 110, "white") == pytest.approx([139, 159], abs=1.5)


def test_a_video_that_was_cut_short_later_is_refused(moment_of):
    moment = moment_of(STEADY, 0, 1)
    moment_of(STEADY[:10], 0, 1)
    with pytest.raises(InputError, match="changed since"):
        still(moment)


def test_an_absent_object_has_no_box_and_no_path():
    frames = np.r_[0:20, 60:80]
    track = Track("\n$é" * 99, "person", frames, np.array([(2 * n, 100, 2 * n + 20, 120) for n in frames], float))
    trajectories = Trajectories.of(Scene("gap", 320, 180, 10, (track,)))
    boxes = boxes_at(trajectories, [0], np.array([1.05, 4, 9]))[0]
    assert boxes[0] == pytest.approx([21, 100, 41, 120])
    assert np.isnan(boxes[1:]).all()

    path = columns(still(Moment(trajectories, None, (0,), 0, 8)), 120, COLOURS["main"])
    assert np.histogram(path, [0, 50, 80, 110, 320])[0].astype(bool).tolist() == [True, True, False, True]
    assert not len(columns(still(Moment(trajectories, None, (0,), 3.5, 4.5), close_up=True), 120, COLOURS["main"]))


def test_a_close_up_enlarges_small_objects():
    tracks = [Track(n, "person", np.arange(9), np.tile([n, 3780.0, n + 20, 3840], (9, 1))) for n in (3700, 3800)]
    moment = Moment(Trajectories.of(Scene("square", 3840, 3840, 10, tuple(tracks))), None, (0, 1), 0, 1)
    picture = still(moment, 480, close_up=True)
    assert picture.size == (480, 270)
    assert all(np.ptp(extent(picture, 145, colour)) > 15 for colour in (COLOURS["main"], COLOURS["context"]))


def test_a_still_avoids_the_time_when_a_nearer_object_is_in_the_way():
    frames = np.arange(41)
    standing = Track(1, "person", frames, np.tile([100.0, 60, 120, 110], (41, 1)))
    passing = Track(2, "person", frames, np.array([(60 + 2 * n, 65, 80 + 2 * n, 120) for n in frames], float))
    time, _ = clearest_frame(
        Moment(Trajectories.of(Scene("gate", 320, 180, 10, (standing, passing))), None, (0,), 0, 4)
    )
    assert abs(time - 2) == pytest.approx(1, abs=0.21)  # their boxes overlap from 1 to 3 seconds


def test_a_still_avoids_the_time_when_something_untracked_is_in_the_way(moment_of):
    time, _ = clearest_frame(moment_of(STEADY, 1, 3, post=(82, 98)))  # the square is at 80 to 100 after 2 seconds
    assert abs(time - 2) > 0.5


def test_letters_that_no_font_has_are_spelled_out(monkeypatch):
    monkeypatch.setattr(fonts, "_installed", list)
    assert fonts.typeset.__wrapped__("é 車", 18)[0] == "é \\u8eca"


def test_japanese_is_drawn_with_an_installed_font():
    (car, font), (person, _) = fonts.typeset("車", 18), fonts.typeset("人", 18)
    if car != "車":
        pytest.skip("no Japanese font is installed")
    assert bytes(font.getmask(car)) != bytes(font.getmask(person))  # two empty squares would be alike


def test_a_caption_leaves_the_picture_alone_and_has_a_bounded_height(moment_of):
    picture = still(moment_of(STEADY[:5], 0, 1, video=False))
    sheet = captioned(picture, "long\n" * 500, "a\nname")
    assert sheet.crop((0, 0, *picture.size)).tobytes() == picture.tobytes()
    assert picture.height < sheet.height < 1.3 * picture.height


@pytest.mark.parametrize(("span", "shown"), [((2, 10), (2, 10)), ((0, 100), (35, 65)), ((0, 0), (0, 1))])
def test_what_is_shown_lasts_from_one_to_thirty_seconds(span, shown):
    assert shown_span(*span) == shown

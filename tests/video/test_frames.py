from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from viref_jax.errors import InputError
from viref_jax.video import decoding
from viref_jax.video.frames import probe, read_frames

KINDS = {
    "b-frames.mp4": {"bf": "3"},
    "open-gop.mkv": {"x264-params": "open-gop=1:bframes=3:b-adapt=0:scenecut=0"},
    "no-index.ts": {"bf": "2"},
    "reordered.avi": {"bf": "2"},
    "plain.avi": {"codec": "mpeg4"},
    "packed.avi": {"codec": "mpeg4", "bf": "2"},
    "program.mpg": {"codec": "mpeg2video", "bf": "2"},
    "raw.h264": {},
    "raw.m2v": {"codec": "mpeg2video", "bf": "2"},
    "interlaced.ts": {"flags": "+ildct+ilme", "bf": "2"},
}


@pytest.mark.parametrize("name", KINDS)
def test_every_frame_has_its_own_number_with_or_without_seeking(film, tmp_path, name):
    path = film.write(tmp_path / name, frames=100, rate=25, **KINDS[name])
    assert probe(path) == (96, 48, 25, 100, None, None)
    for numbers in (range(100), [99], [1, 47, 48, 95], *([n] for n in range(58, 63))):
        assert [(n, film.number(picture)) for n, picture in read_frames(path, numbers)] == [(n, n) for n in numbers]


def test_a_late_frame_is_reached_without_decoding_the_early_ones(film, tmp_path, monkeypatch):
    path = film.write(tmp_path / "long.mp4", frames=200)
    decoded, frames_from = [], decoding._frames_from
    monkeypatch.setattr(decoding, "_frames_from", lambda *given: (decoded.append(f) or f for f in frames_from(*given)))
    assert [film.number(picture) for _, picture in read_frames(path, [190])] == [190]
    assert 1 <= len(decoded) <= 12


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_frames_that_nothing_needs_are_skipped_and_no_pixel_changes(film, tmp_path, monkeypatch, name):
    noise = np.random.default_rng(0).integers(0, 256, (48, 96, 3), np.uint8)
    monkeypatch.setattr(film, "picture", lambda number: np.roll(noise, number, axis=1))
    path = film.write(tmp_path / name, frames=60, g="60", **{"x264-params": "bframes=3:b-adapt=0:scenecut=0"})
    whole = dict(read_frames(path, range(60)))
    decoded, frames_from = [], decoding._frames_from
    monkeypatch.setattr(decoding, "_frames_from", lambda *given: (decoded.append(f) or f for f in frames_from(*given)))
    for numbers in ([59], [41, 42, 43], range(1, 60, 7)):
        for number, picture in read_frames(path, numbers):
            np.testing.assert_array_equal(picture, whole[number])
    assert len(decoded) < 0.8 * (60 + 44 + 58)


@pytest.mark.parametrize("name", ["ntsc.mp4", "milliseconds.mkv"])
def test_a_fractional_rate_is_steady(film, tmp_path, name):
    info = probe(film.write(tmp_path / name, frames=60, rate=Fraction(30000, 1001)))
    assert info.fps == pytest.approx(29.97, abs=0.01)
    assert info.timestamps is None


@pytest.mark.parametrize("name", ["phone.mp4", "phone.mkv"])
def test_a_varying_rate_gives_timestamps(film, tmp_path, name):
    times = np.cumsum([0, *[40] * 29, *[200] * 30])
    path = film.write(tmp_path / name, frames=60, milliseconds=times)
    np.testing.assert_allclose(probe(path).timestamps, times / 1000, atol=1e-3)
    assert [film.number(picture) for _, picture in read_frames(path, [50, 59])] == [50, 59]


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_pictures_are_turned_upright_as_ffmpeg_reports(film, tmp_path, degrees):
    path = film.write(tmp_path / "turned.mp4", frames=6, rotation=degrees)
    with av.open(str(path)) as container:
        frame = list(container.decode(video=0))[5]
        expected = frame.to_image().rotate(frame.rotation, expand=True)
    assert frame.rotation % 360 == degrees % 360
    assert probe(path)[:2] == expected.size
    np.testing.assert_array_equal(next(read_frames(path, [5]))[1], expected)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", None), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", None), ("a.avi", None)],
)
def test_a_cut_off_video_is_refused(film, tmp_path, name, options):
    path = film.write(tmp_path / name, frames=200, codec="mpeg4", options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="cut off"):
        probe(path)


def test_a_frame_past_the_end_and_files_that_are_no_video_are_refused(film, tmp_path):
    with pytest.raises(InputError, match="frame 30 is wanted, but it has 30"):
        list(read_frames(film.write(tmp_path / "a.mp4"), [30]))
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("hello")
    for path in (tmp_path / "empty.mp4", tmp_path / "text.mp4", tmp_path / "absent.mp4"):
        with pytest.raises(InputError, match=path.name):
            probe(path)


def test_a_folder_of_frames_is_read_in_numeric_order_and_may_have_no_gaps(film, tmp_path):
    for number in range(12):
        Image.fromarray(film.picture(number)).save(tmp_path / f"frame{number + 1}.png")
    assert probe(tmp_path) == (96, 48, None, 12, None, None)
    assert [film.number(picture) for _, picture in read_frames(tmp_path, [1, 9, 11])] == [1, 9, 11]
    (tmp_path / "frame3.png").write_bytes(b"broken")
    with pytest.raises(InputError, match=r"frame3\.png"):
        list(read_frames(tmp_path, [2]))
    (tmp_path / "frame3.png").unlink()
    with pytest.raises(InputError, match=r"frame4\.png follows frame2\.png"):
        probe(tmp_path)


def test_seeking_in_a_real_video_gives_the_pixels_of_plain_decoding(real_data):
    path = real_data / "pets09" / "vtest.avi"
    assert probe(path) == (768, 576, 10, 795, None, None)
    with av.open(str(path)) as container:
        expected = next(f.to_ndarray(format="rgb24") for n, f in enumerate(container.decode(video=0)) if n == 300)
    np.testing.assert_array_equal(next(read_frames(path, [300]))[1], expected)

import av
import numpy as np
import pytest

from viref_jax.tracks.source import Source, find_recordings
from viref_jax.video.frames import probe, read_frames

# FFmpeg's numbers for the matrix, and its weights of red and blue.
MATRICES = {"bt709": (1, 0.2126, 0.0722), "bt601": (6, 0.299, 0.114), "bt2020": (9, 0.2627, 0.0593)}
BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])  # BT.2087
COLOURS = [(200, 50, 50), (60, 160, 70), (50, 70, 200), (128, 128, 128), (30, 30, 30)]


def decoded(path, signal, matrix, bits=8, full=False, **tags):
    """Stores one colour, given as R'G'B' from 0 to 1, without loss, and reads it back."""
    space, red, blue = MATRICES[matrix]
    luma = signal @ [red, 1 - red - blue, blue]
    chroma = np.array([(signal[2] - luma) / (2 - 2 * blue), (signal[0] - luma) / (2 - 2 * red)])
    levels = np.r_[255 * luma, 128 + 255 * chroma] if full else np.r_[16 + 219 * luma, 128 + 224 * chroma]
    frame = av.VideoFrame(64, 16, "yuv420p" if bits == 8 else "yuv420p10le")
    for plane, level in zip(frame.planes, np.rint(levels * 2 ** (bits - 8)), strict=True):
        np.frombuffer(plane, np.uint8 if bits == 8 else "<u2")[:] = level
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", width=64, height=16, pix_fmt=frame.format.name)
        for tag, value in {"colorspace": space, "color_range": 2 if full else 1, **tags}.items():
            setattr(stream.cctx, tag, value)
            setattr(frame, tag, value)
        container.mux([*stream.encode(frame), *stream.encode()])
    return next(read_frames(path, [0]))[1][8, 32].astype(int)


def pq(light):
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    light = light * 203 / 1000
    scene = light * (light @ [0.2627, 0.6780, 0.0593]) ** (-0.2 / 1.2)
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), 0.17883 * np.log(abs(12 * scene - 0.28467)) + 0.55991)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("matrix", ["bt709", "bt601"])
def test_the_matrix_and_range_are_honoured(tmp_path, matrix, full):
    for n, colour in enumerate(COLOURS):
        shown = decoded(tmp_path / f"{n}.mkv", np.divide(colour, 255), matrix, full=full)
        np.testing.assert_allclose(shown, colour, atol=4)


@pytest.mark.parametrize(("transfer", "encode"), [(16, pq), (18, hlg), (14, lambda light: light ** (1 / 2.4))])
def test_hdr_and_wide_gamut_show_the_colours_that_were_filmed(tmp_path, transfer, encode):
    for n, colour in enumerate(COLOURS):
        signal = encode(BT709_TO_BT2020 @ np.divide(colour, 255) ** 2.4)
        shown = decoded(tmp_path / f"{n}.mkv", signal, "bt2020", 10, color_trc=transfer, color_primaries=9)
        np.testing.assert_allclose(shown, colour, atol=10)


def test_a_red_far_brighter_than_white_stays_red(tmp_path):
    signal = pq(BT709_TO_BT2020 @ [8, 0.4, 0.1])
    red, green, blue = decoded(tmp_path / "lamp.mkv", signal, "bt2020", 10, color_trc=16, color_primaries=9)
    assert red > 240 and blue < green < 100


def test_a_moving_edge_in_interlaced_video_is_not_combed(film, tmp_path, monkeypatch):
    combed = np.zeros((48, 96, 3), np.uint8)
    combed[::2, :30] = combed[1::2, :60] = 255
    monkeypatch.setattr(film, "picture", lambda _: combed)
    path = film.write(tmp_path / "combed.mp4", frames=2, flags="+ildct+ilme")
    ((_, picture),) = read_frames(path, [0])
    assert picture[:, :25].min() > 200 and picture[:, 35:].max() < 50


@pytest.mark.parametrize(("rotation", "size", "stored"), [(0, (192, 48), (96, 48)), (90, (48, 192), (48, 96))])
def test_wide_pixels_are_shown_in_their_display_shape(film, tmp_path, rotation, size, stored):
    path = film.write(tmp_path / "wide.mp4", frames=2, aspect=2, rotation=rotation)
    assert (probe(path)[:2], probe(path).stored_size) == (size, stored)
    assert next(read_frames(path, [1]))[1].shape == (*size[::-1], 3)


@pytest.mark.parametrize(
    ("box", "options", "expected"),
    [
        ("60,10,20,30", {}, [120, 10, 160, 40]),
        ("60,10,20,30", {"size": (96, 48)}, [120, 10, 160, 40]),
        ("120,10,40,30", {}, [120, 10, 160, 40]),
        ("20,10,40,30", {"track_size": (192, 48)}, [20, 10, 60, 40]),
        ("0.5,0.25,0.25,0.5", {}, [96, 12, 144, 36]),
    ],
)
def test_boxes_on_wide_pixels_are_stretched_with_the_picture(film, tmp_path, box, options, expected):
    video = film.write(tmp_path / "wide.mp4", frames=2, aspect=2)
    (tmp_path / "wide.csv").write_text(f"frame,id,x,y,w,h\n0,1,{box}\n1,1,{box}\n")
    (recording,) = find_recordings(Source(tmp_path / "wide.csv", video=video, **options))
    scene = recording.read()
    assert (scene.width, scene.height) == (192, 48)
    np.testing.assert_allclose(scene.tracks[0].boxes[0], expected)

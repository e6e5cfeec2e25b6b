"""Milliseconds in the frame column, and boxes in percent."""

import numpy as np
import pytest

from viref_jax.errors import InputError

HD = {"size": (1280, 720)}


def table(numbers, seconds, speed=60, scale=(1, 1), size=(40, 100), header="frame,id,x,y,w,h\n"):
    """Two objects that move right at `speed` pixels a second, and turn back at x = 1,000."""
    rows = [
        (number, n, *np.round(np.tile(scale, 2) * [1000 - abs((99 * n + speed * time) % 1800 - 900), 400, *size], 2))
        for number, time in zip(numbers, seconds, strict=True)
        for n in (1, 2)
    ]
    return header + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("header", ["frame,id,x,y,w,h\n", ""], ids=["named", "mot"])
@pytest.mark.parametrize(
    ("fps", "rate", "speed"), [(25, 25, 60), (29.97, 29.97, 60), (60, 60, 60), (25, 25, 400), (30, 5, 60), (10, 10, 60)]
)
def test_milliseconds_are_refused_and_the_advice_reads_them(write, read, header, fps, rate, speed):
    seconds = np.arange(int(10 * rate) + 1) / rate
    path = write("gate.csv", table(np.rint(1000 * seconds).astype(int), seconds, speed, header=header))
    with pytest.raises(InputError, match=r"milliseconds.*--fps 1000.*--frame-step 1"):
        read(path, fps=fps, **HD)
    scene = read(path, fps=1000, **HD)
    assert scene.seconds(scene.tracks[0].frames) == pytest.approx(seconds, abs=1e-3)
    assert read(path, fps=fps, frame_step=1, **HD).tracks[0].frames[-1] == round(1000 * seconds[-1])


@pytest.mark.parametrize(("fps", "step"), [(25, 25), (25, 40), (30, 30), (30, 33), (50, 20), (25, 100)])
@pytest.mark.parametrize("speed", [40, 90])
def test_sparse_keyframes_are_frames(write, read, caplog, fps, step, speed):
    frames = np.arange(20) * step
    scene = read(write("gate.csv", table(frames, frames / fps, speed)), fps=fps, **HD)
    assert scene.tracks[0].frames.tolist() == frames.tolist()
    assert "milliseconds" not in caplog.text


def test_still_objects_leave_the_unit_open(write, read, caplog):
    assert len(read(write("lot.csv", table(np.arange(20) * 40, np.zeros(20))), fps=25, **HD).tracks) == 2
    assert "if they are milliseconds" in caplog.text


def test_percent_is_refused_and_the_advice_reads_it(write, read):
    frames = np.arange(120)
    pixels = read(write("a/gate.csv", table(frames, frames / 10)), **HD)
    path = write("b/gate.csv", table(frames, frames / 10, scale=(100 / 1280, 100 / 720)))
    with pytest.raises(InputError, match=r"percent.*--track-size 100x100.*--track-size 1280x720"):
        read(path, **HD)
    assert read(path, track_size=(100, 100), **HD).tracks[0].boxes == pytest.approx(pixels.tracks[0].boxes, abs=0.2)
    assert read(path, track_size=(1280, 720), **HD).tracks[0].boxes.max() < 100


def test_small_objects_in_a_corner_are_pixels(write, read):
    frames = np.arange(120)
    scene = read(write("gate.csv", table(frames, frames / 10, scale=(0.08, 0.15), size=(130, 160))), **HD)
    assert scene.tracks[0].boxes[0, [1, 3]].tolist() == [60, 84]

import av
import numpy as np

from viref_jax.sample.painting import paint, write_video
from viref_jax.tracks.scene import Scene, Track

PERSON = Track(1, "person", np.array([1, 2]), np.array([[100.0, 260, 116, 300], [103, 260, 119, 300]]))
CAR = Track(2, "car", np.array([1, 3]), np.array([[300.0, 170, 370, 206], [0, 170, 30, 206]]))
SCENE = Scene("yard", 640, 360, 10, (PERSON, CAR))


def frames(colours=None):
    return np.array([np.asarray(image) for image in paint(SCENE, colours)], np.int16)


def extent(changed):
    rows, columns = np.nonzero(changed.any(axis=-1))
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def test_figures_fill_their_boxes_even_when_cut_by_the_edge():
    empty, _, person, car = frames()
    assert extent(person != empty) == [103, 260, 119, 300]
    assert extent(car != empty) == [0, 170, 30, 206]


def test_a_colour_changes_its_own_track_alone():
    plain, coloured = frames()[1], frames({1: "red"})[1]
    left, top, right, bottom = extent(coloured != plain)
    assert 100 <= left < right <= 116 and 260 <= top < bottom <= 300
    red, green, blue = coloured[275, 110]
    assert red > 200 and max(green, blue) < 40


def test_the_video_holds_the_painted_frames(tmp_path):
    write_video(tmp_path / "yard.mp4", SCENE, {2: "green"})
    with av.open(tmp_path / "yard.mp4") as container:
        stream = container.streams.video[0]
        assert (stream.cctx.name, stream.average_rate) == ("h264", 10)
        decoded = np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(stream)])
    error = abs(decoded - frames({2: "green"}))
    assert error.mean() < 3
    assert error[1, 170:206, 300:370].mean() < 10

import numpy as np
import pytest

from viref_jax.errors import InputError
from viref_jax.tracks.cleaning import scene_from_boxes

GOOD = [[0, 1, 10, 10, 20, 20], [5, 1, 12, 10, 20, 20], [5, 2, 50, 20, 20, 20]]
TRACKS = {1: {0: [10, 10, 30, 30], 5: [12, 10, 32, 30]}, 2: {5: [50, 20, 70, 40]}}


def scene(rows, **options):
    return scene_from_boxes(rows, **{"fps": 10, "size": (96, 48)} | options)


def crowd(scale, frames=10):
    """MOT rows of ten tracks spread over a frame of 96x48, from a tracker that saw it `scale` times as large."""
    boxes = [(frame, n, np.array([9 * n, 4 * n, 8, 8]) * scale) for frame in range(1, frames + 1) for n in range(10)]
    return "".join(f"{frame},{n},{','.join(map(str, box))}\n" for frame, n, box in boxes)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ([1, -1, 5, 5, 9, 9], "1 without a track id"),
        ([1, np.nan, 5, 5, 9, 9], "1 without a track id"),
        ([1, 1, np.nan, 5, 9, 9], "1 with a missing number"),
        ([1, 1, -np.inf, 5, np.inf, 9], "1 with a missing number"),
        ([np.nan, 1, 5, 5, 9, 9], "1 with a missing number"),
        ([1, 3, 5, 5, 0, 9], "1 of no size"),
        ([1, 1, 96, 5, 9, 9], "1 outside the frame"),
        ([1, 1, 5, -9, 9, 9], "1 outside the frame"),
        (GOOD[0], "1 repeating"),
        ([0, 1, 11, 11, 20, 20], "1 repeating"),
    ],
)
def test_a_harmless_row_is_left_out_and_counted(listed, caplog, row, reason):
    assert listed(scene([*GOOD[::-1], row])) == TRACKS
    assert reason in caplog.text


def test_boxes_are_clipped_and_fractions_are_scaled(listed, caplog):
    assert listed(scene([[0, 1, -5, 40, 20, 20]])) == {1: {0: [0, 40, 15, 48]}}
    assert listed(scene([[0, 1, 0.25, 0.5, 0.5, 0.25]])) == {1: {0: [24, 24, 72, 36]}}
    assert not caplog.text


def test_one_stray_box_does_not_turn_fractions_into_pixels(listed):
    rows = [[0, 1, 0.25, 0.5, 0.5, 0.25], [1, 1, 0.25, 0.5, 0.5, 0.25], [0, 2, 0.75, 0.5, 1.4, 0.25]]
    assert listed(scene(rows)) == {1: {0: [24, 24, 72, 36], 1: [24, 24, 72, 36]}, 2: {0: [72, 24, 96, 36]}}


def test_ids_may_be_text_and_labels_come_in_three_forms():
    rows = [[0, "b", 1, 1, 9, 9], [0, 10, 1, 1, 9, 9], *([frame, 9, 1, 1, 9, 9] for frame in range(3))]
    assert [track.id for track in scene(rows).tracks] == [9, 10, "b"]
    for labels, expected in [
        ("Cars", ["car"] * 3),
        ({10: "dog", "b": "hot dog"}, ["unknown", "animal", "object"]),
        (["police van", "", "truck", "bus", "bus"], ["bus", "unknown", "car"]),
    ]:
        assert [track.label for track in scene(rows, labels=labels).tracks] == expected
    assert scene([]).tracks == ()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0, 1, 2, 3]], "shape is"),
        ([[0, -1, 5, 5, 9, 9]], "run a tracker"),
        ([[0, 1, 500, 5, 9, 9]], "none of its boxes can be used: 1 outside"),
        ([*GOOD, [-3, 1, 5, 5, 9, 9]], "row 3: frame -3 comes before"),
        ([*GOOD, [1.7e9, 1, 5, 5, 9, 9]], "limit of 7 days"),
        ([[0, n, 5, 5, 9, 9] for n in range(1001)], "1,001 tracks in one frame"),
        ([[n // 10 + later, n, 5, 5, 9, 9] for n in range(5000) for later in (0, 500)], "24,995,000 pairs of tracks"),
        ([[frame, 1, x, 5, 9, 9] for frame in range(20) for x in (5, 50)], "its own id"),
        ([[frame, 1, 50, 5, -9, 9] for frame in range(20)], "has no area"),
    ],
)
def test_misleading_boxes_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        scene(rows)


def test_tracks_that_last_too_long_in_all_are_refused():
    frames, ids = np.divmod(np.arange(120_000), 20)
    with pytest.raises(InputError, match="3,333 hours in all"):
        scene(np.c_[frames, ids, np.tile([5, 5, 9, 9], (len(ids), 1))], fps=0.01)


@pytest.mark.parametrize(("scale", "message"), [(1.5, "outside the 96x48 frame"), (0.5, "in the top left")])
def test_tracks_of_another_resolution_are_refused_until_it_is_named(
    film, write, read, listed, tmp_path, scale, message
):
    video, tracks = film.write(tmp_path / "a.mp4"), write("a.txt", crowd(scale))
    with pytest.raises(InputError, match=f"{message}.*--track-size"):
        read(tracks, video=video)
    size = (96 * scale, 48 * scale)
    with pytest.raises(InputError, match="--track-size instead"):
        read(tracks, video=video, size=size)
    assert listed(read(tracks, video=video, track_size=size)) == listed(read(write("b.txt", crowd(1)), video=video))


def test_rows_past_the_videos_end(film, write, read, tmp_path, caplog):
    video = film.write(tmp_path / "a.mp4", frames=30)
    assert read(write("a.txt", crowd(1, frames=32)), video=video).tracks[0].frames[-1] == 29
    assert "20 past the video's end" in caplog.text
    with pytest.raises(InputError, match="run to frame 50, but the video has 30"):
        read(write("a.txt", crowd(1, frames=50)), video=video)


@pytest.mark.parametrize(
    ("first", "option", "expected"), [(1, None, 0), (0, None, 0), (5, None, 4), (5, 0, 5), (9, 9, 0)]
)
def test_frames_counted_from_anywhere(write, read, first, option, expected):
    assert read(write("a.txt", f"{first},1,5,5,9,9\n"), first_frame=option).tracks[0].frames.tolist() == [expected]


def test_a_class_number_means_nothing_until_it_is_named(write, read, caplog):
    tracks = write("a.csv", "frame,id,x,y,w,h,class\n0,1,5,5,9,9,1\n0,2,5,5,9,9,-1\n")

    def labels(**options):
        return [track.label for track in read(tracks, **options).tracks]

    assert labels() == ["unknown", "unknown"]
    assert "--classes" in caplog.text
    assert labels(classes="coco", label="car") == ["bike", "car"]
    assert labels(classes="mot") == ["person", "unknown"]
    assert labels(classes=str(write("names.txt", "cat\nLorry\n"))) == ["truck", "unknown"]
    assert labels(classes=str(write("data.yaml", "path: x\nnames:\n  0: cat\n  1: bus\n"))) == ["bus", "unknown"]
    with pytest.raises(InputError, match=r"a\.csv:2: class 1 is not among the 1"):
        labels(classes=str(write("names.txt", "cat\n")))
    with pytest.raises(InputError, match="--label persn"):
        labels(label="persn")


def test_a_size_that_the_file_states_is_scaled_only_to_a_video_of_its_shape(film, write, read, listed, tmp_path):
    video = film.write(tmp_path / "a.mp4")
    tracks = write("seq/gt/gt.txt", "1,1,20,10,40,30\n")
    write("seq/seqinfo.ini", "[Sequence]\nframeRate=10\nimWidth=192\nimHeight=96\n")
    assert listed(read(tracks, video=video)) == {1: {0: [10, 5, 30, 20]}}
    write("seq/seqinfo.ini", "[Sequence]\nframeRate=10\nimWidth=96\nimHeight=192\n")
    with pytest.raises(InputError, match="another shape"):
        read(tracks, video=video)

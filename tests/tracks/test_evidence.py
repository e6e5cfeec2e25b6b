"""A layout is accepted on what the rows show, and the user is told how they were read."""

import logging

import numpy as np
import pytest
from PIL import Image

from viref_jax.errors import InputError
from viref_jax.tracks.source import Source, find_recordings

TRACKS = {n: {f: [90 * n + 4 * f, 100 * n, 90 * n + 4 * f + 20, 100 * n + 45] for f in range(20)} for n in (1, 2, 3)}


def text(row, **by_track):
    """`row` formatted for each box of TRACKS. `by_track` gives more fields, with a value for each track."""
    lines = []
    for n, track in TRACKS.items():
        fields = {name: values[n - 1] for name, values in by_track.items()}
        for f, (x, y, right, bottom) in track.items():
            lines.append(row.format(f=f + 1, id=n, x=x, y=y, right=right, bottom=bottom, **fields))
    return "\n".join(lines)


MOT = "{f},{id},{x},{y},20,45"


@pytest.mark.parametrize(
    ("name", "tail", "a", "b", "options", "labels"),
    [
        ("cam.txt", "{a},-1,-1,0", "010", "...", {"classes": "coco"}, {1: "person", 2: "bike", 3: "person"}),
        ("cam.txt", "{a}", "110", "...", {"classes": "coco"}, {1: "bike", 2: "bike", 3: "person"}),
        ("cam.txt", "{a},0.9", "010", "...", {"classes": "coco"}, {1: "person", 2: "bike", 3: "person"}),
        ("gt.txt", "{a},-1,-1,-1", "110", "...", {}, {1: "unknown", 2: "unknown"}),
        ("cam.txt", "{a},{b},0.5", "100", "139", {}, {1: "person", 2: "car"}),
        ("cam.txt", "{a},{b},0,1", "110", "250", {}, {1: "person", 2: "car"}),
        ("uav0000013_00000_v.txt", "0.8,{b},-1,-1", "...", "169", {}, {1: "person", 2: "truck", 3: "bus"}),
        ("cam.txt", "1,{b},0,0", "...", "025", {"classes": "coco"}, {1: "person", 2: "car", 3: "bus"}),
        ("M0101_gt_whole.txt", "1,1,{b}", "...", "123", {}, {1: "car", 2: "truck", 3: "bus"}),
    ],
    ids=[
        "class",
        "class at the end",
        "class and score",
        "flag",
        "mot17",
        "visdrone",
        "visdrone results",
        "coco",
        "uavdt",
    ],
)
def test_the_columns_after_the_box(write, read, caplog, name, tail, a, b, options, labels):
    caplog.set_level(logging.INFO)
    scene = read(write(name, text(f"{MOT},{tail}", a=a, b=b)), **options)
    assert {track.id: track.label for track in scene.tracks} == labels
    assert ("left out boxes: 20 " in caplog.text) == (len(labels) == 2)


@pytest.mark.parametrize("header", ["", "frame,id,x,y,w,h\n"])
def test_corners_in_place_of_sizes(write, read, listed, caplog, header):
    caplog.set_level(logging.INFO)
    assert listed(read(write("a.txt", header + text("{f},{id},{x},{y},{right},{bottom}")))) == TRACKS
    assert "right and bottom edges" in caplog.text


def test_large_boxes_near_the_origin_are_sizes(write, read):
    scene = read(write("a.txt", "".join(f"{f},1,{f},10,200,300\n" for f in range(1, 30))))
    assert scene.tracks[0].boxes[0].tolist() == [1, 10, 201, 310]


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ("{id},{f},{x},{y},20,45", "id,frame,x,y,w,h"),
        ("{f} 0 {id} {x} {y} 20 45", "frame, _, id, x, y, w, h"),
        ("{x}.0001;{y};{right};{bottom};{f};{id};0.9", ["x1", "y1", "x2", "y2", "frame", "id"]),
    ],
)
def test_another_order_is_refused_until_the_columns_are_named(write, read, listed, row, columns):
    path = write("a.txt", text(row))
    with pytest.raises(InputError, match="--columns"):
        read(path)
    assert listed(read(path, columns=columns)) == listed(read(path.parent, columns=columns)) == TRACKS


@pytest.mark.parametrize("header", ["Bild,Nr,a,b,c,d", "frame,id,x,y,w,h"])
def test_columns_override_a_header(write, read, listed, header):
    path = write("a.csv", f"{header}\n" + text("{id},{f},{x},{y},20,45"))
    assert listed(read(path, columns="id,frame,x,y,w,h")) == TRACKS
    with pytest.raises(InputError, match="--columns frame,x,y,w,h names no column for the track id"):
        read(path, columns="frame,x,y,w,h")


@pytest.mark.parametrize(
    ("row", "columns"),
    [(MOT, None), ("0 {id} {x} {y} 20 45", None), ("{id} {x} {y} {right} {bottom}", "id,x1,y1,x2,y2")],
)
def test_a_file_for_each_frame_is_one_video(tmp_path, write, read, listed, row, columns):
    lines = text(row).splitlines()
    for frame in range(20):
        write(f"gate/{frame + 1:04}.txt", "\n".join(lines[frame::20]))
    assert listed(read(tmp_path, columns=columns)) == TRACKS


def test_numbered_videos_of_crowds_are_not_taken_for_frames(tmp_path, write):
    for number in range(3):
        write(f"MOT20-0{number}.txt", "".join(f"{f},{n},{n},9,9,9\n" for f in (1, 2) for n in range(200)))
    assert len(find_recordings(Source(tmp_path))) == 3


def test_like_files_are_reported_in_one_line(tmp_path, write, caplog):
    caplog.set_level(logging.INFO)
    for number in range(4):
        write(f"cam{number}.txt", text(MOT))
    scenes = [recording.read() for recording in find_recordings(Source(tmp_path, fps=10, size=(640, 480)))]
    assert (len(scenes), len(caplog.records)) == (4, 1)
    assert "read as MOTChallenge text" in caplog.text


@pytest.mark.parametrize(
    ("header", "first"),
    [("frame_index,id,x,y,w,h,_,_", 1), ("frame,id,x,y,w,h,label,confidence", 1), ("frame,id,x,y,w,h,_,_", 0)],
)
def test_an_empty_frame_0(write, read, header, first):
    assert read(write("a.csv", f"{header}\n" + text(MOT + ",person,1"))).tracks[0].frames[0] == first


def test_skipped_frames_are_refused_until_the_step_is_given(tmp_path, film, write, read):
    video = film.write(tmp_path / "a.mp4", frames=60)
    mot = write("a.txt", "".join(f"{f},{n},{f + 30 * n},20,9,20\n" for f in range(1, 21) for n in (1, 2)))
    for frame in range(1, 21):
        labels = write(f"labels/a_{frame}.txt", "0 0.7 0.7 0.1 0.2 1\n").parent
    for path, first in ((mot, 0), (labels, 2)):  # Ultralytics takes the last frame of each stride
        with pytest.raises(InputError, match="--frame-step 3"):
            read(path, video=video)
        assert read(path, video=video, frame_step=3).tracks[0].frames.tolist() == [*range(first, 60, 3)]
        assert read(path, video=video, frame_step=1).tracks[0].frames.tolist() == [*range(20)]
    with pytest.raises(InputError, match="--frame-step 5 is too large"):
        read(mot, video=video, frame_step=5)


@pytest.mark.parametrize("step", [1, 2])
def test_a_half_annotated_video_is_told_from_skipped_frames_by_its_pixels(tmp_path, write, read, step):
    random = np.random.default_rng(0)
    ground, coats = random.integers(90, 130, (60, 200, 3), np.uint8), random.integers(0, 255, (2, 3), np.uint8)
    (tmp_path / "frames").mkdir()
    for frame in range(60):
        picture = ground.copy()
        for n, coat in enumerate(coats):
            picture[30 * n + 5 : 30 * n + 25, 3 * frame : 3 * frame + 9] = coat
        Image.fromarray(picture).save(tmp_path / f"frames/{frame}.png")
    rows = "".join(f"{f + 1},{n},{3 * step * f},{30 * n + 5},9,20\n" for f in range(30) for n in (0, 1))
    given = {"video": tmp_path / "frames", "size": None, "fps": 10, "track_size": (200, 60)}
    if step == 1:
        assert read(write("a.txt", rows), **given).tracks[0].frames.tolist() == [*range(30)]
    else:
        with pytest.raises(InputError, match="--frame-step 2"):
            read(write("a.txt", rows), **given)

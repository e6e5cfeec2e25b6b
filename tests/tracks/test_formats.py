import csv
from collections import Counter
from itertools import permutations

import numpy as np
import pytest

from viref_jax.errors import InputError
from viref_jax.tracks.source import Source, find_recordings

# Each file below holds these two tracks, on frames of 640x480.
TRACKS = {3: {0: [64, 48, 128, 144], 1: [80, 48, 144, 144]}, 7: {1: [320, 240, 480, 360]}}

KITTI_TAIL = "1.5 1.6 3.9 -4.5 1.8 13.4 -2.1"
CVAT = """<?xml version="1.0" encoding="utf-8"?>
<annotations><version>1.1</version>
<meta><task><original_size><width>640</width><height>480</height></original_size></task></meta>
<track id="7" label="Car"><box frame="1" xtl="340" ytl="220" xbr="460" ybr="380" outside="0" rotation="90"/></track>
<track id="3" label="pedestrian">
<box frame="0" xtl="64" ytl="48" xbr="128" ybr="144" outside="0"/>
<box frame="1" xtl="80" ytl="48" xbr="144" ybr="144" outside="0"><attribute name="hat">no</attribute></box>
<box frame="2" xtl="80" ytl="48" xbr="144" ybr="144" outside="1"/>
</track></annotations>"""


def ilsvrc_frame(*objects):
    things = "".join(
        f"<object><trackid>{id_}</trackid><name>{name}</name><bndbox><xmax>{right}</xmax><xmin>{left}</xmin>"
        f"<ymax>{bottom}</ymax><ymin>{top}</ymin></bndbox></object>"
        for id_, name, (left, top, right, bottom) in objects
    )
    return f"<annotation><size><width>640</width><height>480</height></size>{things}</annotation>"


VIRAT = "3 2 0 64 48 64 96 1\n3 2 1 80 48 64 96 1\n7 1 1 320 240 160 120 2\n"
FILES = {
    "virat": {"clip.viratdata.objects.txt": VIRAT},
    "mot": {"clip.txt": "1,3,64,48,64,96,.9,0,-1,-1\n2,3,80,48,64,96,.8,0,-1,-1\n2,7,320,240,160,120,0,2,-1,-1\n"},
    "mot folder": {
        "clip/gt/gt.txt": "1,3,64,48,64,96,1,1,1\n2,3,80,48,64,96,1,1,.5\n2,7,320,240,160,120,1,3,1\n1,9,5,5,5,5,0,8,1",
        "clip/det/det.txt": "1,-1,64,48,64,96,0.9\n",
        "clip/seqinfo.ini": "[Sequence]\nname=clip\nframeRate=10\nimWidth=640\nimHeight=480\n",
    },
    "mot from cvat": {
        "clip/gt/gt.txt": "1,3,64,48,64,96,1,2,1\n2,3,80,48,64,96,1,2,1\n2,7,320,240,160,120,1,1,1\n",
        "clip/gt/labels.txt": "car\nperson\n",
    },
    "kitti": {
        "clip.txt": f"0 -1 DontCare -1 -1 -10 1 1 9 9 {KITTI_TAIL}\n"
        f"0 3 Pedestrian 0 0 -1.7 64 48 128 144 {KITTI_TAIL}\n"
        f"1 3 Person_sitting 0 0 -1.7 80 48 144 144 {KITTI_TAIL}\n1 7 Van 0 0 -1.7 320 240 480 360 {KITTI_TAIL}\n"
    },
    "cvat": {"clip.xml": CVAT},
    "ultralytics": {
        "labels/clip_1.txt": "0 0.15 0.2 0.1 0.2 3\n",
        "labels/clip_2.txt": "0 0.175 0.2 0.1 0.2 3\n2 0.625 0.625 0.25 0.25 7\n",
        "labels/clip_10.txt": "0 0.5 0.5 0.1 0.2\n",
    },
    "ultralytics with confidence": {
        "labels/clip_1.txt": "0 0.15 0.2 0.1 0.2 0.9 3\n",
        "labels/clip_2.txt": "0 0.175 0.2 0.1 0.2 0.8 3\n2 0.625 0.625 0.25 0.25 1 7\n",
        "labels/clip_3.txt": "0 0.5 0.5 0.1 0.2 1\n",
    },
    "supervision": {
        "clip.csv": "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,class_name,frame_index\n"
        "64,48,128,144,0,0.9,3,person,0\n80,48,144,144,0,0.9,3,person,1\n320,240,480,360,2,0.9,7,car,1\n"
        "5,5,9,9,2,0.3,,car,1\n"
    },
    "pandas, centres, from 1": {
        "clip.csv": ",Frame,Track ID,cx,cy,w,h,cls\n0,1,3.0,96,96,64,96,0\n1,2,3.0,112,96,64,96,0\n"
        "2,2,7.0,400,300,160,120,2\n"
    },
    "numpy": {
        "clip.txt": "# frame id x0 y0 x1 y1 class\n0 3e0 64 48 128 144 0\n1 3.00e+00 80 48 144 144 0\n"
        "1 7 320 240 480 360 2\n"
    },
}


@pytest.mark.parametrize("files", FILES.values(), ids=FILES)
def test_each_format_gives_the_same_scene(tmp_path, write, read, listed, files):
    for name, text in files.items():
        write(name, text)
    scene = read(tmp_path, classes="coco")
    assert (scene.name, listed(scene)) == ("clip", TRACKS)
    assert [track.label for track in scene.tracks] == ["person", "car"]


def test_ilsvrc_states_its_own_size_and_counts_as_20_fps(tmp_path, write, read, listed):
    write("clip/000000.xml", ilsvrc_frame((3, "n02084071", TRACKS[3][0])))
    write("clip/000001.xml", ilsvrc_frame((3, "n02084071", TRACKS[3][1]), (7, "n02924116", TRACKS[7][1])))
    last = write("clip/000002.xml", ilsvrc_frame())
    scene = read(tmp_path, fps=None, size=None)
    assert (scene.name, scene.width, scene.height, scene.fps, listed(scene)) == ("clip", 640, 480, 20, TRACKS)
    assert [track.label for track in scene.tracks] == ["animal", "bus"]
    last.write_text("<annotation>\n<size>")
    with pytest.raises(InputError, match=r"000002\.xml:2: the XML is cut off"):
        read(tmp_path)


def test_virat_is_told_from_mot_by_content(write, read):
    as_virat = read(write("a.txt", "".join(f"5 9 {frame} 10 20 30 40 2\n" for frame in range(9))))
    as_mot = read(write("b.txt", "".join(f"{frame} 5 10 20 30 40 1 2\n" for frame in range(1, 10))))
    for scene in (as_virat, as_mot):
        (track,) = scene.tracks
        assert (track.id, track.frames.tolist(), track.boxes[0].tolist()) == (5, [*range(9)], [10, 20, 40, 60])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "x_min,y_min,x_max,y_max,tracker_id\n1,2,30,40,5\n", "no column for the frame number"),
        ("a.csv", "video,frame,id,x,y,w,h\np,0,1,5,5,5,5\nq,1,1,5,5,5,5\n", "mixes the videos p and q"),
        ("a.csv", "a,b,c,d,e,f\n1,1,5,5,5,5\n", "must name the columns"),
        ("a.txt", "1,12.5,40,5,5,1\n", r"a\.txt:1: 12\.5 is no track id"),
        ("a.xml", '<annotations><image id="0"/></annotations>', "CVAT for video"),
        ("a.xml", CVAT.replace('xtl="340"', 'xtl="x"'), "track 7: xtl is 'x'"),
        ("a_1.txt", "0 0.5 0.5 0.1 0.1 4\n", "give the folder"),
        ("a.txt", "Dear diary\n", "no tracks in a known format"),
        ("a.mp4", "\0\0\0 ftyp", "give it as --video"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(write, read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(write(name, text))


def test_real_samples(real_data, read):
    formats = real_data / "formats"
    mot17 = read(formats / "MOT17-02-FRCNN", video=formats / "MOT17-02-FRCNN")
    assert (mot17.width, mot17.height, mot17.fps, mot17.video.name) == (1920, 1080, 30, "img1")
    assert [(track.label, len(track.frames)) for track in mot17.tracks] == [("person", 4)] * 22

    campus = read(formats / "mot15-tud-campus.txt", fps=25)
    assert (len(campus.tracks), campus.tracks[0].boxes[0].tolist()) == (8, [399, 182, 520, 411])

    kitti = read(formats / "kitti-0000.txt", size=(1242, 375))
    counts = Counter(track.label for track in kitti.tracks for _ in track.frames)
    assert counts == {"car": 243 + 292, "bike": 154, "person": 22}

    cvat = read(formats / "cvat-video.xml", size=None)
    assert (cvat.width, cvat.height, [track.id for track in cvat.tracks]) == (1920, 1080, [*range(16)])
    visible = (formats / "cvat-video.xml").read_text().count('outside="0"')
    assert sum(len(track.frames) for track in cvat.tracks) == visible


def test_pets(real_data, read):
    scene = read(real_data / "pets09" / "gt.txt", video=real_data / "pets09" / "vtest.avi", label="person")
    assert (scene.name, scene.width, scene.height, scene.fps, len(scene.tracks)) == ("vtest", 768, 576, 10, 19)
    assert sum(len(np.intersect1d(a.frames, b.frames)) > 0 for a, b in permutations(scene.tracks, 2)) == 166


def test_the_benchmark(benchmark_root, caplog):
    scenes = {recording.name: recording.read() for recording in find_recordings(Source(benchmark_root))}
    assert (len(scenes), sum(len(scene.tracks) for scene in scenes.values())) == (150, 4887)
    pairs = 0
    for scene in scenes.values():
        first, last = np.array([track.frames[[0, -1]] for track in scene.tracks]).T
        pairs += ((first[:, None] <= last) & (first <= last[:, None])).sum() - len(first)
    assert pairs == 231_826
    assert "skipped" not in caplog.text

    ids = {name: {str(track.id) for track in scene.tracks} for name, scene in scenes.items()}
    rows = [row for row in csv.reader((benchmark_root / "refexp.csv").read_text().splitlines()) if row[0] in ids]
    assert len(rows) > 8000
    assert all({main, context} <= ids[video] for video, main, context, _ in rows)

    # Without videos.csv, what the package knows of VIRAT's scenes must agree with it.
    one_of_each = {name[:12]: name for name in scenes if name.startswith("VIRAT")}.values()
    for recording in find_recordings(Source(benchmark_root / "VIRAT Ground Dataset"), one_of_each):
        known, listed = recording.read(), scenes[recording.name]
        assert (known.width, known.height, known.fps) == (listed.width, listed.height, listed.fps)

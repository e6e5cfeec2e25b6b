import csv
import json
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


def rows():
    """Frame from 0, id, class name, left, top, width, height."""
    for id_, track in TRACKS.items():
        for frame, (left, top, right, bottom) in track.items():
            yield frame, id_, {3: "pedestrian", 7: "car"}[id_], left, top, right - left, bottom - top


def coco_video(*names):
    videos = [{"id": n, "name": name, "width": 640, "height": 480} for n, name in enumerate(names)]
    images = [{"id": 10 * n + f, "video_id": n, "frame_index": f} for n in range(len(names)) for f in (0, 1)]
    annotations = [
        {"image_id": 10 * n + frame, "track_id": id_, "category_id": id_, "bbox": box}
        for n in range(len(names))
        for frame, id_, _, *box in rows()
    ]
    annotations.append({"image_id": 0, "track_id": 9, "category_id": 3, "bbox": [1, 1, 9, 9], "iscrowd": 1})
    categories = [{"id": 3, "name": "person"}, {"id": 7, "name": "car_(automobile)"}]
    return json.dumps({"videos": videos, "images": images, "annotations": annotations, "categories": categories})


def scalabel(*names):
    def labels(index):
        for frame, id_, name, x, y, w, h in rows():
            if frame == index:
                yield {"id": f"{id_:08}", "category": name, "box2d": {"x1": x, "y1": y, "x2": x + w, "y2": y + h}}

    return json.dumps([{"videoName": name, "frameIndex": n, "labels": [*labels(n)]} for name in names for n in (0, 1)])


def label_studio(*names):
    result = [
        {"id": str(id_), "type": "videorectangle", "value": {"labels": [label], "framesCount": 2, "sequence": keys}}
        for id_, label in ((3, "Man"), (7, "Car"))
        for keys in [
            [
                {"frame": frame + 1, "enabled": True, "x": x / 6.4, "y": y / 4.8, "width": w / 6.4, "height": h / 4.8}
                for frame, owner, _, x, y, w, h in rows()
                if owner == id_
            ]
        ]
    ]
    videos = (f"/data/upload/4/0a1b2c3d-{name}.mp4" for name in names)
    return json.dumps([{"data": {"video": video}, "annotations": [{"result": result}]} for video in videos])


def table_of_videos(*names):
    lines = (",".join(map(str, (name, *row))) for row in rows() for name in names)
    return "\n".join(["video,frame,id,label,x,y,w,h", *lines])


def cvat_project(*names):
    """Each task has 5 frames, every other one from frame 0, after a larger task that nobody annotated."""
    tasks = "".join(
        f"<task><id>{n}</id><size>5</size><frame_filter>step=2</frame_filter><source>{name}.mp4</source><original_size>"
        f"<width>{640 if n else 1920}</width><height>{480 if n else 1080}</height></original_size></task>"
        for n, name in enumerate(["unused", *names])
    )
    tracks = "".join(
        f'<track id="{id_}" label="{label}" task_id="{n}"><box frame="{frame + 10 * n}" xtl="{x}" ytl="{y}" '
        f'xbr="{x + w}" ybr="{y + h}"/></track>'
        for n in range(1, len(names) + 1)
        for frame, id_, label, x, y, w, h in rows()
    )
    return f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{tracks}</annotations>"


DETRAC = "".join(
    f'<frame num="{frame + 1}"><target_list><target id="{id_}"><box left="{x}" top="{y}" width="{w}" height="{h}"/>'
    f'<attribute vehicle_type="{label}"/></target></target_list></frame>'
    for frame, id_, label, x, y, w, h in rows()
)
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
    "cvat project": {"annotations.xml": cvat_project("clip")},
    "tao": {"train.json": coco_video("train/YFCC100M/clip"), "zones.json": '{"gate": [[1, 2], [3, 4]]}'},
    "bdd100k": {"labels.json": scalabel("clip")},
    "label studio": {"project-4.json": label_studio("clip")},
    "ua-detrac": {
        "clip.xml": '<sequence name="clip"><ignored_region><box left="1" top="1" width="9" height="9"/>'
        f"</ignored_region>{DETRAC}</sequence>"
    },
    "stanford drone": {
        "clip.txt": '3 64 48 128 144 0 0 0 0 "Pedestrian"\n3 80 48 144 144 1 0 1 1 "Pedestrian" "Walking"\n'
        '7 1 1 9 9 0 1 0 1 "Car"\n7 320 240 480 360 1 0 0 0 "Car"\n'
    },
    "a word for a class": {"clip.txt": "1,3,64,48,64,96,man\n2,3,80,48,64,96,man\n2,7,320,240,160,120,van\n"},
    "refer-kitti": {
        "clip/000000.txt": "0 3 0.1 0.1 0.1 0.2\n",
        "clip/000001.txt": "0 3 0.125 0.1 0.1 0.2\n2 7 0.5 0.5 0.25 0.25\n",
    },
    "fairmot": {
        "clip/img1/000001.txt": "0 3 0.15 0.2 0.1 0.2\n",
        "clip/img1/000002.txt": "0 3 0.175 0.2 0.1 0.2\n2 7 0.625 0.625 0.25 0.25\n",
    },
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


@pytest.mark.parametrize("make", [coco_video, scalabel, label_studio, table_of_videos, cvat_project])
def test_one_file_may_hold_several_videos(write, listed, make):
    path = write("all.txt", make("north", "south"))
    recordings = find_recordings(Source(path, fps=10, size=(640, 480)))
    assert [(found.name, listed(found.read())) for found in recordings] == [("north", TRACKS), ("south", TRACKS)]
    before = recordings[0].fingerprint()
    write("all.txt", make("north", "south", "west"))
    assert find_recordings(Source(path, fps=10, size=(640, 480)))[0].fingerprint() != before


def test_label_studio_keyframes(write, read, listed):
    def boxes(keys, fps=10, **value):
        sequence = [{"x": 0, "y": 50, "width": 10, "height": 25, "enabled": True} | key for key in keys]
        task = {"video": "a.mp4", "box": [{"sequence": sequence, "framesCount": 8, "duration": 0.8} | value]}
        return listed(read(write("a.json", json.dumps([task])), fps=fps))[1]

    keys = [{"frame": 1}, {"frame": 3, "x": 20, "enabled": False}, {"frame": 7, "x": 50}]
    assert {frame: box[0] for frame, box in boxes(keys).items()} == {0: 0, 1: 64, 2: 128, 6: 320, 7: 320}
    assert list(boxes(keys, fps=30)) == [0, 3, 6, 18, 21]
    assert boxes([{"frame": 1, "x": 50, "rotation": 90}])[0] == [200, 240, 320, 304]
    with pytest.raises(InputError, match="limit"):
        boxes(keys, framesCount=10**9)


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
        ("a.csv", "video,frame,id,x,y,w,h\np,0,1,5,5,5,5\nq,1,1,5,5,5,5\n,1,1,5,5,5,5\n", "csv:4: this row names no"),
        ("a.json", '[{"frameIndex": 0, "labels": [{"box2d"', "json:1: it is cut off"),
        ("a.txt", '{"frame": 0, "id": 1, "x": 1, "y": 1, "w": 5, "h": 5}', "this JSON holds no video tracks"),
        ("a.json", '[{"frameIndex": 0, "labels": [{"box2d": {"x1": 1}}]}]', "BDD100K.*lacks 'y1'"),
        ("a_gt_ignore.txt", "1,1,5,5,9,9,1,-1,-1\n", "regions to ignore"),
        ("a.csv", "a,b,c,d,e,f\n1,1,5,5,5,5\n", "must name the columns"),
        ("a.txt", "1,12.5,40,5,5,1\n", r"a\.txt:1: 12\.5 is no track id"),
        ("a.xml", '<annotations><image id="0"/></annotations>', "CVAT for video"),
        ("a.xml", CVAT.replace('xtl="340"', 'xtl="x"'), "track 7: xtl is 'x'"),
        ("a_1.txt", "0 0.5 0.5 0.1 0.1 4\n", "give the folder"),
        ("a.txt", "Dear diary\n", "no tracks in a known format"),
        ("a.mp4", "\0\0\0 ftyp", "--size is for a tracker's files"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(write, read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(write(name, text))


def test_real_samples(real_data, read):
    formats = real_data / "formats"
    mot17 = read(formats / "MOT17-02-FRCNN", video=formats / "MOT17-02-FRCNN")
    assert (mot17.width, mot17.height, mot17.fps, mot17.video.name) == (1920, 1080, 30, "img1")
    assert Counter(track.label for track in mot17.tracks) == {"person": 22 + 3 + 7, "bike": 3}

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

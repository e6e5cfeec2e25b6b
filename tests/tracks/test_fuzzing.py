"""Whatever happens to a file, a reader gives a sound scene or an InputError."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from viref_jax.data.expressions import read_expressions
from viref_jax.errors import InputError
from viref_jax.tracks.classes import CLASSES
from viref_jax.tracks.metadata import read_metadata
from viref_jax.video.frames import probe, read_frames

SEEDS = {
    "a.txt": "1,3,64,48,64,96,1,1,1\n2,3,80,48,64,96,1,1,.5\n2,7,320,240,160,120,0,3,1\n",
    "a.viratdata.objects.txt": "3 2 0 64 48 64 96 1\n3 2 1 80 48 64 96 1\n",
    "kitti.txt": "0 3 Car 0 0 -1.7 64 48 128 144 1 1 3 -4 1 13 -2\n1 3 Car 0 0 -1.7 64 48 128 144 1 1 3 -4 1 13 -2\n",
    "a.csv": "frame;id;x1;y1;x2;y2;label\n0;3;64,5;48;128;144;car\n1;b;80;48;144;144;2\n",
    "a.xml": '<annotations><original_size><width>640</width><height>480</height></original_size><track id="3" '
    'label="car"><box frame="0" xtl="64" ytl="48" xbr="128" ybr="144" outside="0" rotation="9"/></track></annotations>',
    "000001.xml": "<annotation><size><width>640</width><height>480</height></size><object><trackid>0</trackid>"
    "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox></object></annotation>",
    "drone.txt": '3 64 48 128 144 0 0 0 0 "Biker"\n3 80 48 144 144 1 1 1 1 "Biker"\n',
    "detrac.xml": '<sequence><frame num="1"><target id="1"><box left="1" top="1" width="9" height="9"/></target>'
    "</frame></sequence>",
    "bdd.json": '[{"frameIndex":0,"labels":[{"id":"1","box2d":{"x1":1,"y1":1,"x2":9,"y2":9}}]}]',
    "tao.json": '{"images":[{"id":1,"frame_index":0}],"annotations":[{"image_id":1,"track_id":1,"bbox":[1,1,9,9]}]}',
    "studio.json": '{"box":[{"framesCount":9,"duration":1,"sequence":[{"frame":1,"x":1,"y":1,"width":9,"height":9}]}]}',
    "a_1.txt": "0 0.15 0.2 0.1 0.2 0.9 3\n2 0.6 0.6 0.25 0.25 0.5 7\n",
}
PIECES = [*(bytes([byte]) for byte in b'0179,;\t \n\r"#-.<&\0\xff'), b"", b"nan", b"inf", b"1e308", b"9" * 30]
damage = st.lists(
    st.tuples(st.integers(0, 9999), st.sampled_from([0, 0, 1, 3, 999]), st.sampled_from(PIECES)), max_size=4
)


@contextlib.contextmanager
def damaged(name, content, edits):
    for place, length, piece in edits:
        start = place % (len(content) + 1)
        content = content[:start] + piece + content[start + length :]
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(InputError):
        (Path(folder) / name).write_bytes(content)
        yield Path(folder) / name


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SEEDS)
@settings(max_examples=100)
@given(edits=damage)
def test_damaged_tracks(read, name, edits):
    with damaged(name, SEEDS[name].encode(), edits) as path:
        scene = read(path.parent if name in ("000001.xml", "a_1.txt") else path, classes="coco")
        assert len({track.id for track in scene.tracks}) == len(scene.tracks)
        for track in scene.tracks:
            assert track.label in CLASSES
            assert (np.diff(track.frames, prepend=-1) > 0).all()
            assert (track.boxes[:, :2] >= 0).all() and (track.boxes[:, 2:] > track.boxes[:, :2]).all()
            assert (track.boxes[:, 2:] <= [[scene.width, scene.height]]).all()


@settings(max_examples=150)
@given(edits=damage)
def test_damaged_expressions_and_metadata(edits):
    with damaged("e.csv", b'video,main,context,text\na,1,2,"a man, near"\nb,2,1,a car\n', edits) as path:
        assert all(row.video and row.text and row.main != row.context for row in read_expressions(path))
    with damaged("m.csv", b"video,width,height,fps\na,640,480,25\nb,96,48,29.97\n", edits) as path:
        assert all(min(*size, fps) > 0 for size, fps in read_metadata(path).values())


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_damaged_videos(film, tmp_path, name):
    content = film.write(tmp_path / name, codec="mpeg4").read_bytes()

    @given(edits=damage)
    def check(edits):
        with damaged(name, content, edits) as path:
            info = probe(path)
            assert info.fps > 0
            for _, picture in read_frames(path, [info.frames - 1]):
                assert picture.shape == (info.height, info.width, 3)

    check()


rows = st.dictionaries(
    st.tuples(st.integers(1, 20), st.integers(0, 5)),
    st.tuples(*[st.integers(12, 800).map(lambda n: n / 4)] * 4),
    min_size=1,
)


@given(
    rows=rows,
    separator=st.sampled_from(",;\t| "),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    header=st.booleans(),
)
def test_what_is_written_is_read_back(read, listed, rows, separator, newline, header):
    lines = [["frame", "id", "x", "y", "w", "h"]] * header + [[*key, *box] for key, box in rows.items()]
    expected = {}
    for (frame, id_), (x, y, w, h) in rows.items():
        expected.setdefault(id_, {})[frame - 1] = [x, y, x + w, y + h]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "a.txt"
        path.write_bytes(newline.join(separator.join(map(str, line)) for line in lines).encode())
        assert listed(read(path, first_frame=1)) == expected

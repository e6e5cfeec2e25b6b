import io
import json
import os

import av
import pytest
from PIL import Image

from viref_jax.errors import InputError
from viref_jax.runtime.files import check_not_input, write_json
from viref_jax.runtime.outputs import is_own_output, save


def png(colour):
    file = io.BytesIO()
    Image.new("RGB", (16, 16), colour).save(file, "png")
    return file.getvalue()


def test_our_picture_is_replaced_until_someone_edits_it(tmp_path):
    path = save(tmp_path / "new" / "found.png", png("red"))
    save(path, png("blue"))
    Image.open(path).verify()
    assert Image.open(path).getpixel((0, 0)) == (0, 0, 255)
    path.write_bytes(edited := path.read_bytes().replace(b"IDAT", b"idat"))
    with pytest.raises(InputError, match="did not write"):
        save(path, png("red"))
    assert path.read_bytes() == edited


def test_our_clip_is_recognised_and_still_plays(tmp_path):
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("mpeg4", width=16, height=16)
        container.mux([*stream.encode(av.VideoFrame(16, 16, "yuv420p")), *stream.encode()])
    path = save(tmp_path / "clip.mp4", file.getvalue())
    assert is_own_output(path)
    with av.open(path) as container:
        assert len(list(container.decode())) == 1


@pytest.mark.parametrize("name", ["demo.csv", "demo.mp4", "found.png"])
def test_a_users_file_stays(tmp_path, name):
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(InputError, match=name):
        save(tmp_path / name, png("red"))
    assert (tmp_path / name).read_bytes() == b"mine"
    save(tmp_path / name, b"mine")  # nothing is lost by writing the same again


def test_an_output_may_be_no_input_under_any_name(tmp_path):
    folder = tmp_path / "tracks"
    folder.mkdir()
    for path in (folder / "gate.csv", tmp_path / "rows.csv", tmp_path / "linked.csv", tmp_path / "old.csv"):
        path.write_text("1,2,3")
    (folder / "scores.csv").write_text("video,score\n")
    (folder / "link.csv").symlink_to(tmp_path / "linked.csv")
    (tmp_path / "soft.csv").symlink_to(folder / "gate.csv")
    (tmp_path / "hard.csv").hardlink_to(tmp_path / "rows.csv")
    inputs = [None, 10.0, folder, str(tmp_path / "rows.csv")]
    for name in ("rows.csv", "hard.csv", "soft.csv", "linked.csv", "tracks/gate.csv", "tracks/../rows.csv"):
        with pytest.raises(InputError, match="would replace"):
            check_not_input(tmp_path / name, inputs, "video,score")
    for name in ("old.csv", "tracks/../old.csv", "tracks/new.csv", "tracks/scores.csv"):
        check_not_input(tmp_path / name, inputs, "video,score")


def test_a_name_that_is_not_utf8_survives_json(tmp_path):
    names = [os.fsdecode(b"caf\xe9"), "café"]
    write_json(tmp_path / "names.json", names)
    assert json.loads((tmp_path / "names.json").read_text("utf-8")) == names

import dataclasses
import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock
import numpy as np
import pytest

import viref_jax
from tests.index.stored import box_model, contents
from tests.street import FRAME, STREET, write_tracks
from viref_jax.errors import InputError
from viref_jax.index import reader as index_module
from viref_jax.index import writer as indexing
from viref_jax.index.manifest import Manifest, update_notes
from viref_jax.index.reader import Index
from viref_jax.models.folder import Wording, save_model
from viref_jax.tracks.source import Source

SENTENCE = "a person following another person"
VIDEOS = {"gate": STREET, "lane": STREET[:2], "yard": STREET[2:5]}


@pytest.fixture(scope="module")
def viref():
    return viref_jax.load()


@pytest.fixture(scope="module")
def made(viref, tmp_path_factory):
    root = tmp_path_factory.mktemp("made")
    for name, tracks in VIDEOS.items():
        write_tracks(root / "tracks" / f"{name}.csv", tracks)
    viref.index(root / "tracks", root / "index", **FRAME)
    return root


@pytest.fixture
def tracks(made, tmp_path):
    return shutil.copytree(made / "tracks", tmp_path / "tracks")


@pytest.fixture
def index(viref, made, tracks, tmp_path):
    folder = shutil.copytree(made / "index", tmp_path / "my índex")
    assert viref.index(tracks, folder, **FRAME).kept == list(VIDEOS)
    return folder


@pytest.fixture
def read(monkeypatch):
    """The videos that indexing has read."""
    names, read_footage = [], indexing.read_footage

    def spy(model, recording, appearance):
        names.append(recording.name)
        return read_footage(model, recording, appearance)

    monkeypatch.setattr(indexing, "read_footage", spy)
    return names


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_an_index_answers_as_its_tracks_did_even_when_they_are_gone(viref, tracks, index):
    found, said = viref.search(SENTENCE, tracks, top=100, **FRAME), viref.describe(tracks, 4, name="yard", **FRAME)
    shutil.rmtree(tracks)
    assert {match.video for match in found} >= {"gate", "lane"}
    assert viref.search(SENTENCE, index, top=100) == found
    assert viref.describe(index, 4, name="yard") == said


def test_only_what_changed_is_redone(viref, tracks, index, read, tmp_path):
    before = contents(index)
    write_tracks(tracks / "lane.csv", STREET[:4])
    write_tracks(tracks / "alley.csv", STREET[5:])
    (tracks / "gate.csv").unlink()
    (tracks / "yard.csv").touch()
    assert viref.index(tracks, index, prune=True, **FRAME) == (["alley"], ["lane"], ["gate"], ["yard"])
    assert read == ["alley", "lane"]
    viref.index(tracks, tmp_path / "fresh", **FRAME)
    assert contents(index) == contents(tmp_path / "fresh") != before
    assert len(list(index.glob("catalogue-*"))) == 1


def test_other_options_redo_a_video(viref, tracks, index):
    assert viref.index(tracks, index, **FRAME | {"fps": 20}).changed == list(VIDEOS)


def test_another_source_adds_unless_told_to_prune(viref, index, tmp_path):
    other = write_tracks(tmp_path / "roof.csv", STREET[:1])
    assert viref.index(other, index, **FRAME) == (["roof"], [], [], list(VIDEOS))
    assert viref.index(other, index, prune=True, **FRAME) == ([], [], list(VIDEOS), ["roof"])
    assert Index(index).names == ("roof",)


def test_an_index_knows_its_model(tracks, index, tmp_path):
    for name, score_end in (("mine", True), ("other", False)):
        save_model(dataclasses.replace(box_model(), wording=Wording(score_end=score_end)), tmp_path / name)
    mine = viref_jax.load(tmp_path / "mine")
    with pytest.raises(InputError, match="another model made this index"):
        mine.search(SENTENCE, index)
    with pytest.raises(InputError, match="another model made this index"):
        mine.index(tracks, index, **FRAME)

    own = tmp_path / "own"
    mine.index(tracks / "lane.csv", own, **FRAME)
    viref_jax.load().index(tracks, own, **FRAME)
    assert viref_jax.load().search(SENTENCE, own, top=100) == mine.search(SENTENCE, tracks, top=100, **FRAME)
    np.testing.assert_equal(Index(own).catalogue.events, Index(index).catalogue.events)
    shutil.rmtree(own / "model")
    (tmp_path / "other").rename(own / "model")
    with pytest.raises(InputError, match="not the model that made the index"):
        Index(own).model()


def test_an_index_for_the_shipped_model_holds_no_model_and_needs_no_jax(tracks, tmp_path):
    program = f"""
import pathlib, sys
from viref_jax.index.manifest import Manifest, update_notes
from viref_jax.index.reader import Index
from viref_jax.index.writer import build_index
from viref_jax.tracks.source import Source
build_index(Source(pathlib.Path("tracks"), **{FRAME}), "new")
index = Index("new")
index.footage("gate"), index.catalogue.ground(0), index.catalogue.events
print(index.model(), {{"jax", "flax"}} & sys.modules.keys())
"""
    environment = os.environ | {"PYTHONPATH": str(Path(viref_jax.__file__).parents[1])}
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=environment).split() == [
        b"None",
        b"set()",
    ]
    assert not (tmp_path / "new/model").exists()


def test_notes_change_without_indexing_and_survive_it(viref, tracks, index, read):
    zones = {"gate": [[0, 0], [5, 5]]}
    update_notes(index, {"lane": {"zones": zones, "started": "2024-05-17 08:30"}, "yard": {"zones": zones}})
    update_notes(index, {"yard": {"zones": None}})
    for notes, message in (({"lane": {"started": "noon"}}, "no date and time"), ({"roof": {}}, "no video roof")):
        with pytest.raises(InputError, match=message):
            update_notes(index, notes)
    assert read == []
    write_tracks(tracks / "lane.csv", STREET[:4])
    assert viref.index(tracks, index, **FRAME).changed == ["lane"]
    noted = [(origin.zones, origin.started) for origin in Index(index).origins.values()]
    assert noted == [(None, None), (zones, "2024-05-17T08:30:00"), (None, None)]


def test_processes_share_the_videos_and_each_others_faults(tracks, tmp_path, read):
    (tracks / "lane.csv").write_text("frame,id,x,y,w,h\n3,1,oops,0,5,5\n")
    values, meeting = {}, threading.Barrier(2, timeout=60)

    def run(process):
        def gather(value):
            values[process] = value
            meeting.wait()
            gathered = [values[0], values[1]]
            meeting.wait()
            return gathered

        with pytest.raises(InputError, match=r"lane\.csv"):
            indexing.build_index(Source(tracks, **FRAME), tmp_path / "shared", job=indexing.Job(process, 2, gather))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run, (0, 1)))
    assert sorted(read) == list(VIDEOS)
    assert Index(tmp_path / "shared").names == ("gate", "yard")


@pytest.mark.parametrize(
    ("step", "call"), [("write_catalogue", 1), ("write_catalogue", 2), ("write_catalogue", 3), ("commit", 1)]
)
def test_an_interrupted_write_leaves_the_last_index_and_goes_on_later(viref, tracks, index, read, step, call):
    owner = Manifest if step == "commit" else indexing
    before, real, calls = contents(index), getattr(owner, step), []

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) < call:
            return real(*arguments)
        if step == "write_catalogue":  # its columns are written, but not its manifest
            real(*arguments)
            (arguments[0] / "catalogue.json").unlink()
        raise KeyboardInterrupt

    write_tracks(tracks / "lane.csv", STREET[:4])
    write_tracks(tracks / "roof.csv", STREET[:2])
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(owner, step, interrupted)
        viref.index(tracks, index, **FRAME)
    assert contents(index) == before

    assert viref.index(tracks, index, **FRAME)[:2] == (["roof"], ["lane"])
    assert len(read) == (3 if step == "write_catalogue" and call < 3 else 2)
    viref.index(tracks, index.parent / "fresh", **FRAME)
    assert contents(index) == contents(index.parent / "fresh")


def test_readers_outlast_a_writer(viref, tracks, index, monkeypatch):
    opened, before, map_catalogue = Index(index), contents(index), index_module.map_catalogue

    def overtaken(*arguments):
        monkeypatch.undo()
        (tracks / "gate.csv").unlink()
        viref.index(tracks, index, prune=True, **FRAME)
        return map_catalogue(*arguments)

    monkeypatch.setattr(index_module, "map_catalogue", overtaken)
    assert Index(index).names == ("lane", "yard")
    assert contents(opened) == before


def test_one_writer_at_a_time(viref, tracks, index):
    with filelock.FileLock(index / "index.lock"), pytest.raises(InputError, match="another process"):
        viref.index(tracks, index, **FRAME)


def test_a_folder_with_an_index_json_of_its_own_is_no_index(viref, tracks):
    (tracks / "index.json").write_text("[]")
    (tracks / "pending").mkdir()
    before = sorted(tracks.iterdir())
    assert viref.search(SENTENCE, tracks, **FRAME)
    with pytest.raises(InputError, match="this is no index, and it is not empty"):
        viref.index(tracks, tracks, **FRAME)
    assert sorted(tracks.iterdir()) == before


@pytest.mark.parametrize("damage", ["flipped", "cut", "gone"])
def test_every_damaged_file_is_reported(index, damage):
    for path in [index / "index.json", *index.glob("catalogue-*/*")]:
        whole = path.read_bytes()
        middle = len(whole) // 2
        path.unlink()
        if damage != "gone":
            path.write_bytes(whole[:middle] + (bytes([whole[middle] ^ 0xFF]) + whole[middle + 1 :]) * (damage != "cut"))
        with pytest.raises(InputError, match=r"my índex.*(damaged|has no)"):
            contents(index)
        path.write_bytes(whole)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("index.json", lambda content: content.update(version=3), "version 3.*upgrade"),
        ("index.json", lambda content: content.pop("catalogue"), "damaged"),
        ("index.json", lambda content: content["videos"].pop("lane"), "damaged"),
        ("catalogue-*/catalogue.json", lambda content: content["columns"].pop("event_start"), "damaged"),
        ("catalogue-*/catalogue.json", lambda content: content["columns"]["spans"].__setitem__(0, "|O"), "damaged"),
        ("catalogue-*/catalogue.json", lambda content: content["videos"][0]["ids"].pop(), "damaged"),
        ("catalogue-*/catalogue.json", lambda content: content["videos"][0]["events"].popitem(), "damaged"),
    ],
)
def test_a_manifest_at_odds_with_the_rest_is_reported(index, name, change, message):
    edit(next(index.glob(name)), change)
    with pytest.raises(InputError, match=message):
        contents(index)

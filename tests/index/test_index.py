import dataclasses
import json
import shutil

import filelock
import pytest

import viref_jax
from tests.street import FRAME, STREET, write_tracks
from viref_jax.errors import InputError
from viref_jax.index import reader as index_module
from viref_jax.index import writer as indexing
from viref_jax.index.reader import Index
from viref_jax.models.folder import save_model
from viref_jax.search.engine import search_catalogue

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


def matches_of(index):
    return search_catalogue(index.model(), SENTENCE, index.catalogue, 100, exact=False).matches


def answers(index):
    return matches_of(Index(index))


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_an_index_answers_as_its_tracks_did_even_when_they_are_gone(viref, tracks, index):
    found, said = viref.search(SENTENCE, tracks, top=100, **FRAME), viref.describe(tracks, 4, name="yard", **FRAME)
    shutil.rmtree(tracks)
    assert {match.video for match in found} == set(VIDEOS)
    assert viref.search(SENTENCE, index, top=100) == found
    assert viref.describe(index, 4, name="yard") == said


def test_only_what_changed_is_redone(viref, tracks, index, read, tmp_path):
    before = viref.search(SENTENCE, index, top=100)
    write_tracks(tracks / "lane.csv", STREET[:4])
    write_tracks(tracks / "alley.csv", STREET[5:])
    (tracks / "gate.csv").unlink()
    (tracks / "yard.csv").touch()
    assert viref.index(tracks, index, **FRAME) == (["alley"], ["lane"], ["gate"], ["yard"])
    assert read == ["alley", "lane"]
    viref.index(tracks, tmp_path / "fresh", **FRAME)
    assert viref.search(SENTENCE, index, top=100) == answers(tmp_path / "fresh") != before
    assert len(list(index.glob("catalogue-*"))) == 1


def test_other_options_redo_a_video(viref, tracks, index):
    assert viref.index(tracks, index, **FRAME | {"fps": 20}).changed == list(VIDEOS)


def test_another_source_adds_unless_told_to_prune(viref, index, tmp_path):
    other = write_tracks(tmp_path / "roof.csv", STREET[:1])
    assert viref.index(other, index, **FRAME) == (["roof"], [], [], list(VIDEOS))
    assert viref.index(other, index, prune=True, **FRAME) == ([], [], list(VIDEOS), ["roof"])
    assert answers(index) == []


def test_an_index_knows_its_model(model, tracks, index, tmp_path):
    save_model(dataclasses.replace(model, wording=dataclasses.replace(model.wording, score_end=False)), tmp_path / "m")
    other = viref_jax.load(tmp_path / "m")
    with pytest.raises(InputError, match="another model made this index"):
        other.search(SENTENCE, index)
    with pytest.raises(InputError, match="another model made this index"):
        other.index(tracks, index, **FRAME)

    other.index(tracks, tmp_path / "theirs", **FRAME)
    expected = other.search(SENTENCE, tracks, top=100, **FRAME)
    shutil.rmtree(index / "model")
    (tmp_path / "m").rename(index / "model")
    assert viref_jax.load().search(SENTENCE, tmp_path / "theirs", top=100) == expected
    with pytest.raises(InputError, match="not the model that made the index"):
        answers(index)


@pytest.mark.parametrize(
    ("step", "call"), [("write_catalogue", 1), ("write_catalogue", 2), ("write_catalogue", 3), ("write_manifest", 1)]
)
def test_an_interrupted_write_leaves_the_last_index_and_goes_on_later(viref, tracks, index, read, step, call):
    before, real, calls = answers(index), getattr(indexing, step), []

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
        patch.setattr(indexing, step, interrupted)
        viref.index(tracks, index, **FRAME)
    assert answers(index) == before

    assert viref.index(tracks, index, **FRAME)[:2] == (["roof"], ["lane"])
    assert len(read) == (3 if step == "write_catalogue" and call < 3 else 2)
    assert answers(index) == viref.search(SENTENCE, tracks, top=100, **FRAME)


def test_a_bad_track_file_leaves_the_index_as_it_was(viref, tracks, index):
    before = answers(index)
    (tracks / "lane.csv").write_text((tracks / "lane.csv").read_text() + "\n3,1,oops,0,5,5,person\n4,9,1,1,5,5,car")
    with pytest.raises(InputError, match=r"lane\.csv"):
        viref.index(tracks, index, **FRAME)
    assert answers(index) == before


def test_readers_outlast_a_writer(viref, tracks, index, monkeypatch):
    opened, before, map_catalogue = Index(index), answers(index), index_module.map_catalogue

    def overtaken(*arguments):
        monkeypatch.undo()
        (tracks / "gate.csv").unlink()
        viref.index(tracks, index, **FRAME)
        return map_catalogue(*arguments)

    monkeypatch.setattr(index_module, "map_catalogue", overtaken)
    assert Index(index).names == ("lane", "yard")
    assert matches_of(opened) == before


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
    for path in [index / "index.json", index / "model/model.json", *index.glob("catalogue-*/*")]:
        whole = path.read_bytes()
        middle = len(whole) // 2
        path.unlink()
        if damage != "gone":
            path.write_bytes(whole[:middle] + (bytes([whole[middle] ^ 0xFF]) + whole[middle + 1 :]) * (damage != "cut"))
        with pytest.raises(InputError, match=r"my índex.*(damaged|has no)"):
            answers(index)
        path.write_bytes(whole)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("index.json", lambda content: content.update(version=2), "version 2.*upgrade"),
        ("index.json", lambda content: content.pop("catalogue"), "damaged"),
        ("index.json", lambda content: content["videos"].pop("lane"), "damaged"),
        ("catalogue-*/catalogue.json", lambda content: content["columns"].pop("pairs"), "damaged"),
        ("catalogue-*/catalogue.json", lambda content: content["columns"]["spans"].__setitem__(0, "|O"), "damaged"),
        ("catalogue-*/catalogue.json", lambda content: content["videos"][0]["ids"].pop(), "damaged"),
    ],
)
def test_a_manifest_at_odds_with_the_rest_is_reported(index, name, change, message):
    edit(next(index.glob(name)), change)
    with pytest.raises(InputError, match=message):
        answers(index)

import csv
import json
import shutil

import av
import numpy as np
import pytest

import viref_jax
from tests.tracks.tracking.stage import BLUE, GREEN, RED, Block, film
from viref_jax.main import main
from viref_jax.tracks.source import Source, find_recordings

WALKER = Block(RED, [(0.8, 100, 200), (6, 260, 200)])
PARKED = Block(BLUE, [(0, 400, 300), (6, 400, 300)], (90, 36))


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    film(folder / "gate.mp4", [WALKER, PARKED], 6)
    film(folder / "yard" / "empty.mp4", [], 2)
    return folder


@pytest.fixture
def videos(originals, tmp_path, detector):
    return shutil.copytree(originals, tmp_path / "videos")


@pytest.fixture
def viref(capsys):
    def run(*words, code=0):
        assert main([str(word) for word in words]) == code
        return capsys.readouterr()

    return run


def test_writes_a_row_for_every_frame_that_reads_back_as_the_same_tracks(viref, videos, tmp_path):
    viref("track", videos / "gate.mp4", "--out", tmp_path / "gate.csv")
    header, *rows = csv.reader((tmp_path / "gate.csv").read_text().splitlines())
    assert header == ["frame", "id", "x", "y", "w", "h", "label", "confidence"]
    assert [int(row[0]) for row in rows if row[6] == "car"] == list(range(60))
    assert [int(row[0]) for row in rows if row[6] == "person"] == list(range(8, 60))
    assert all(0.5 < float(row[7]) <= 1 for row in rows)

    written = find_recordings(Source(tmp_path / "gate.csv", videos / "gate.mp4"))[0].read()
    for read, tracked in zip(
        written.tracks, find_recordings(Source(videos / "gate.mp4"))[0].read().tracks, strict=True
    ):
        assert (read.id, read.label, read.frames.tolist()) == (tracked.id, tracked.label, tracked.frames.tolist())
        np.testing.assert_allclose(read.boxes, tracked.boxes, atol=0.01)


def test_every_command_takes_a_bare_video_and_it_is_tracked_once(viref, videos, tmp_path, detector):
    sentence, bare = "a person walking", ("--video", videos, "--appearance", "none")
    best = json.loads(viref("search", sentence, *bare, "--json").out)[0]
    assert (best["video"], best["main"], best["good"]) == ("gate", 2, True)
    images = detector.images

    assert "person" in viref("describe", *bare, "--name", "gate", "--main", 2).out
    assert json.loads(viref("index", *bare, "--out", tmp_path / "index", "--json").out)["added"] == ["empty", "gate"]
    assert json.loads(viref("index", *bare, "--out", tmp_path / "index", "--json").out)["kept"] == ["empty", "gate"]
    assert json.loads(viref("search", sentence, "--index", tmp_path / "index", "--json").out)[0]["main"] == 2
    viref("track", videos, "--out", tmp_path / "tracks")
    moved = (videos / "gate.mp4").rename(tmp_path / "door.mp4")
    assert viref_jax.load(appearance="none").search(sentence, moved)[0].video == "door"
    assert viref_jax.load(appearance="none").search(sentence, videos) == []
    assert detector.images == images


def test_tracks_of_a_video_with_nothing_in_it_are_empty(viref, videos, tmp_path):
    assert "no people, vehicles or animals" in viref("track", videos / "yard", "--out", tmp_path / "tracks").err
    source = "--tracks", tmp_path / "tracks", "--video", videos, "--appearance", "none"
    assert json.loads(viref("search", "a person", *source, "--json").out) == []
    viref("index", *source, "--out", tmp_path / "index")
    assert json.loads(viref("search", "a person", "--index", tmp_path / "index", "--json").out) == []


def test_replaces_only_its_own_files_and_the_one_that_is_named(viref, videos, tmp_path):
    viref("track", videos, "--out", videos)
    film(videos / "gate.mp4", [PARKED], 3)
    viref("track", videos, "--out", videos)
    assert "person" not in (videos / "gate.csv").read_text()

    edited = (videos / "gate.csv").read_text().replace("car", "van")
    (videos / "gate.csv").write_text(edited)
    assert "edited since" in viref("track", videos, "--out", videos, code=1).err
    video = videos / "gate.mp4"
    assert "would replace the input" in viref("track", video, "--out", video, code=1).err
    again = "track", video, "--tracks", videos / "gate.csv", "--out", videos
    assert "would replace the input" in viref(*again, code=1).err
    assert (videos / "gate.csv").read_text() == edited
    viref("track", video, "--out", videos / "gate.csv")
    assert "car" in (videos / "gate.csv").read_text()


def test_videos_of_one_name_get_a_file_each(viref, videos, tmp_path):
    shutil.copy(videos / "gate.mp4", videos / "yard" / "gate.mp4")
    shutil.copy(videos / "yard" / "empty.mp4", videos / "yard" / "empty.mov")
    written = json.loads(viref("track", videos, "--out", tmp_path / "tracks", "--json").out)
    assert [one["video"] for one in written] == ["empty.mov", "empty.mp4", "videos/gate", "yard/gate"]
    assert len(list((tmp_path / "tracks").rglob("*.csv"))) == 4


def test_processes_share_a_folder_by_video(viref, videos, tmp_path, monkeypatch):
    monkeypatch.setattr("viref_jax.runtime.devices.gather", lambda value: [value])
    for process, expected in enumerate((["empty"], ["empty", "gate"])):
        monkeypatch.setattr("viref_jax.runtime.devices.share", lambda process=process: (process, 2))
        viref("track", videos, "--out", tmp_path / "tracks")
        assert sorted(file.stem for file in (tmp_path / "tracks").iterdir()) == expected


def test_names_what_cannot_be_tracked_and_tracks_the_rest(viref, videos, tmp_path):
    with av.open(str(videos / "sound.mp4"), "w") as container:
        stream = container.add_stream("aac", rate=8000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        sound.sample_rate = 8000
        container.mux(stream.encode(sound) + stream.encode())
    assert "sound.mp4: it holds no video" in viref("track", videos, "--out", tmp_path / "tracks", code=1).err
    assert (tmp_path / "tracks" / "gate.csv").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing.mp4", "--out", "tracks"], "no such video"),
        (["videos", "--out", "all.csv"], "there are 2 videos"),
        (["videos", "--out", "tracks", "--label", "car"], "--label is for a tracker's files"),
        (["nothing", "--out", "tracks"], "it holds no videos"),
        (["--out", "tracks"], "give a video"),
    ],
)
def test_refuses_what_makes_no_sense(viref, videos, monkeypatch, words, message):
    monkeypatch.chdir(videos.parent)
    (videos.parent / "nothing").mkdir()
    assert message in viref("track", *words, code=1).err


def test_joins_another_trackers_broken_tracks_by_colour(viref, tmp_path):
    """Two people go behind one pillar, and each comes back out on the side that they came from."""
    people = [Block(RED, [(0, 200, 200), (3, 280, 200), (6, 200, 200)])]
    people.append(Block(GREEN, [(0, 360, 200), (3, 280, 200), (6, 360, 200)]))
    video = film(tmp_path / "gate.mp4", people, 6)
    rows = [
        f"{frame},{number + 10 * (frame > 30)},{person.box(frame / 10)[0]},200,16,40,person"
        for frame in (*range(25), *range(36, 60))
        for number, person in enumerate(people, 1)
    ]
    (tmp_path / "broken.csv").write_text("\n".join(["frame,id,x,y,w,h,label", *rows]))
    (recording,) = find_recordings(Source(tmp_path / "broken.csv", video, join=True))
    assert [(track.id, round(track.boxes[-1, 0])) for track in recording.read().tracks] == [(1, 203), (2, 357)]
    assert recording.fingerprint() != find_recordings(Source(tmp_path / "broken.csv", video))[0].fingerprint()

    viref("track", video, "--tracks", tmp_path / "broken.csv", "--out", tmp_path / "joined.csv")
    assert len((tmp_path / "joined.csv").read_text().splitlines()) == 1 + 2 * 60

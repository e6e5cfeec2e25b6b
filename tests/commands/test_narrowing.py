"""Places, times, every occurrence and spreadsheets, as a user types them."""

import csv
import dataclasses
import json
from datetime import datetime

import av
import pytest
from PIL import Image, ImageColor

from tests.drawn import line
from tests.street import CAR, FLAGS, STREET, write_tracks
from viref_jax.main import main
from viref_jax.render.drawing import ZONE_COLOUR
from viref_jax.search.times import Period

# 1 walks into the yard and over the line; 2 walks beside both; 3 stands in it.
YARD = (line(1, 0, 16, (200, 300), (35, 0)), line(2, 0, 16, (200, 600), (35, 0)), line(3, 0, 16, (750, 250)))
ZONES = {
    "zones": {"yard": [[500, 200], [900, 200], [900, 400], [500, 400]]},
    "lines": {"gate": [[350, 250], [350, 400]]},
}


@pytest.fixture
def run(capsys):
    def run(*words, status=0):
        assert main([*map(str, words), "--json"]) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out)

    return run


@pytest.fixture
def index(run, tmp_path):
    write_tracks(tmp_path / "tracks" / "street.csv", STREET)
    write_tracks(tmp_path / "tracks" / "yard.csv", YARD)
    run("index", "--tracks", tmp_path / "tracks", *FLAGS, "--out", tmp_path / "index")
    return ["--index", tmp_path / "index"]


def found(results):
    return [(one["video"], one["main"]) for one in results if one["good"] and not one["unchecked"]]


def zones_file(folder, content=None):
    (folder / "zones.json").write_text(json.dumps(content or {"videos": {"yard": ZONES}}))
    return folder / "zones.json"


@pytest.mark.parametrize(
    ("sentence", "mains", "moment"),
    [
        ("a person entering the yard", [1], 300 / 35),
        ("someone crossing the gate", [1], 150 / 35),
        ("a person standing in the yard", [3], 8),
        ("a person leaving the yard", [], None),
        ("a person who never enters the yard", [2, 3], 8),
    ],
)
def test_a_zone_is_an_object_that_never_moves(run, index, tmp_path, sentence, mains, moment):
    results = run("search", sentence, *index, "--zones", zones_file(tmp_path))
    assert sorted(found(results)) == [("yard", main) for main in mains]
    assert moment is None or (results[0]["start_s"] + results[0]["end_s"]) / 2 == pytest.approx(moment, abs=1)


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_picture_shows_only_the_zones_that_the_sentence_names(run, index, tmp_path, is_stored):
    zones = ["--zones", zones_file(tmp_path)]
    if is_stored:
        run("index", "--out", index[1], *zones)
    run("search", "a person entering the yard", *index, *zones * (not is_stored), "--top", 1, "--pictures", tmp_path)
    with Image.open(tmp_path / "01-yard-1.png") as picture:
        assert picture.getpixel((700, 400)) == ImageColor.getrgb(ZONE_COLOUR) != picture.getpixel((350, 390))


def test_an_index_keeps_its_zones_and_takes_new_ones_without_its_sources(run, index, tmp_path):
    sentence = "a person entering the yard"
    assert found(run("search", sentence, *index)) == []
    (tmp_path / "tracks").rename(tmp_path / "gone")
    run("index", "--out", index[1], "--zones", zones_file(tmp_path))
    assert found(run("search", sentence, *index)) == [("yard", 1)]
    lower = {"videos": {"yard": {"Yard": [[0.4, 0.7], [0.7, 0.7], [0.7, 1], [0.4, 1]]}}}
    run("index", "--out", index[1], "--zones", zones_file(tmp_path, lower))
    assert found(run("search", sentence, *index)) == [("yard", 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"zones": {"a": [[1, 2],\n?]}}', "zones.json:2: this is not JSON"),
        ('{"zones": {"a": [[10, 20], [30, 40]]}}', "'a' needs at least 3 different points"),
        ('{"a": [[10, 20], [30, "x"]]}', "'a' is no list of points"),
        ('{"a": [[10, 20], [3000, 40]]}', "outside the 1280x720 picture"),
        ('{"a": [[10, 20], [30, 40]], "a": [[10, 20], [50, 40]]}', "'a' is there twice"),
        ('{"videos": {"lobby": {}}}', "none of its zones is named for a video here"),
    ],
)
def test_a_faulty_zones_file_is_refused(run, index, tmp_path, text, message):
    (tmp_path / "zones.json").write_text(text)
    assert message in run("search", "a person", *index, "--zones", tmp_path / "zones.json", status=1)


def test_name_and_times_narrow_a_search(run, index):
    assert found(run("search", "a person standing", *index, "--name", "yard")) == [("yard", 3)]
    assert found(run("search", "a person standing", *index, "--from", "0:30")) == [("street", 6)]
    assert found(run("search", "a car", *index, "--from", "15", "--to", "25")) == [("street", 5)]
    assert "no video lobby" in run("search", "a car", *index, "--name", "lobby", status=1)
    assert "is after" in run("search", "a car", *index, "--from", "9", "--to", "3", status=1)
    assert "is no time" in run("search", "a car", *index, "--from", "soon", status=1)


def test_results_show_the_time_of_day_where_the_start_is_known(run, index):
    assert "not known when" in run("search", "a car", *index, "--from", "T08:00", status=1)
    run("index", "--out", index[1], "--started", "street=2024-05-17 23:59:50", "--started", "yard=2024-05-17T08:00")
    (late,) = [one for one in run("search", "a car", *index, "--from", "2024-05-18T00:00:05") if one["good"]]
    assert (late["main"], late["time"]) == (5, "2024-05-18T00:00:10")


def test_a_period_of_the_day_may_run_through_midnight():
    assert Period.of("T23:00", "T01:00").in_video("gate", datetime(2024, 5, 18, 0, 30)) == (-5400, 1800)


def test_a_recording_can_state_its_own_start(run, tmp_path):
    with av.open(tmp_path / "gate.mp4", "w") as container:
        container.metadata["creation_time"] = "2024-05-17T06:30:00Z"
        stream = container.add_stream("mpeg4", rate=10, width=320, height=180)
        for _ in range(40):
            container.mux(stream.encode(av.VideoFrame.from_image(Image.new("RGB", (320, 180)))))
        container.mux(stream.encode())
    tracks = write_tracks(tmp_path / "gate.csv", [line(1, 2, 3.9, (250, 130), **CAR)])
    source = ["--tracks", tracks, "--video", tmp_path / "gate.mp4", "--appearance", "none"]
    run("index", *source, "--out", tmp_path / "index")
    for footage in (source, ["--index", tmp_path / "index"]):
        assert run("search", "a car", *footage)[0]["time"] == "2024-05-17T06:30:02+00:00"


def test_a_spreadsheet_keeps_text_as_text_and_no_input_is_replaced(run, tmp_path):
    tracks = write_tracks(tmp_path / "=cmd.csv", [dataclasses.replace(STREET[0], id="@a"), STREET[1]])
    command = ["search", "+a person following a person", "--tracks", tracks, *FLAGS, "--csv"]
    run(*command, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        match, miss = csv.DictReader(file)
    assert [match[key] for key in ("verdict", "video", "main", "context")] == ["match", "'=cmd", "'@a", "2"]
    assert (match["sentence"][:2], miss["verdict"]) == ("'+", "near miss")
    assert "would replace the input" in run(*command, tracks, status=1)

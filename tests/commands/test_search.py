"""`search`, `describe` and `index` as a user types them."""

import dataclasses
import json
import subprocess
import sys

import pytest

from tests.street import FLAGS, STREET, write_tracks
from viref_jax.commands.output import clock
from viref_jax.main import main

SENTENCE = "a person following another person"


@pytest.fixture
def source(tmp_path):
    return ["--tracks", write_tracks(tmp_path / "front gate.csv", STREET), *FLAGS]


@pytest.fixture
def run(capsys):
    def run(*words, status=0):
        assert main(list(map(str, words))) == status
        return capsys.readouterr()

    return run


def test_search_prints_json(run, source):
    matches = json.loads(run("search", SENTENCE, *source, "--top", 3, "--json").out)
    types = {"video": str, "main": int, "context": int, "score": float, "start_s": float, "end_s": float, "good": bool}
    types |= {"confidence": float, "unchecked": list, "objects": list, "checks": list, "time": type(None)}
    types |= {"peak_s": type(None)}
    assert [{key: type(value) for key, value in match.items()} for match in matches] == [types] * 2
    assert matches == sorted(matches, key=lambda match: -match["score"])
    assert [matches[0][key] for key in ("video", "main", "context")] == ["front gate", 1, 2]


def test_describe_prints_json(run, source):
    said = json.loads(run("describe", *source, "--main", 4, "--context", 3, "--json").out)
    assert said[0].keys() >= {"video", "main", "context", "text", "score"}
    assert said == sorted(said, key=lambda one: -one["score"])
    assert (said[0]["main"], said[0]["context"]) == (4, 3)
    assert "car" in said[0]["text"]


def test_the_table_shows_text_ids_without_obeying_them(run, tmp_path):
    tracks = write_tracks(tmp_path / "a.csv", [dataclasses.replace(STREET[0], id="é\x1b[2J"), STREET[1]])
    understood, verdict, _, title, _, best, *_ = run("search", SENTENCE, "--tracks", tracks, *FLAGS).out.splitlines()
    assert (understood, verdict, title) == (f"Understood as: {SENTENCE}", "1 match.", "Matches")
    assert best.split()[:4] == ["1", "a", "é\\x1b[2J,", "2"]


def test_times_read_as_a_player_shows_them():
    assert clock(59.96, 3723.44) == "1:00.0-1:02:03.4"


def test_warnings_stay_out_of_the_json(run, source):
    out, err = run("search", "a purple elephant chasing a car", *source, "--json")
    assert not any(match["good"] for match in json.loads(out))
    assert "No match" in err
    assert "purple" in err


def test_no_pairs_at_all(run, tmp_path):
    source = ["--tracks", write_tracks(tmp_path / "a.csv", STREET[:1]), *FLAGS]
    run("index", *source, "--out", tmp_path / "index")
    for footage in (source, ["--index", tmp_path / "index"]):
        out, err = run("search", SENTENCE, *footage, "--json")
        assert json.loads(out) == []
        assert "No match" in err
        assert json.loads(run("describe", *footage, "--main", 1, "--json").out)[0]["context"] is None


def test_a_search_of_an_index_imports_little(run, source, tmp_path):
    assert json.loads(run("index", *source, "--out", tmp_path / "index", "--json").out)["added"] == ["front gate"]
    assert "kept 1" in run("index", *source, "--out", tmp_path / "index").out
    command = [sys.executable, "-X", "importtime", "-m", "viref_jax.main", "search", SENTENCE, "--json"]
    done = subprocess.run([*command, "--index", tmp_path / "index"], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == json.loads(run("search", SENTENCE, *source, "--json").out)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"av", "PIL", "matplotlib", "jax", "scipy", "tensorflow", "tensorflow_datasets", "torch"}


def test_a_reader_that_leaves_early_gets_no_error(source):
    command = [sys.executable, "-m", "viref_jax.main", "search", SENTENCE, *source]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as search:
        search.stdout.close()
        assert b"Broken pipe" not in search.stderr.read()
    assert search.returncode == 141


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["search", "", "SOURCE"], "the sentence is empty"),
        (["search", "car " * 101, "SOURCE"], "more than 100 words"),
        (["search", SENTENCE], "give the footage as either"),
        (["search", SENTENCE, "SOURCE", "--index", "."], "give the footage as either"),
        (["search", SENTENCE, "--index", "."], "this is no index"),
        (["search", SENTENCE, "--index", ".", "--fps", "5"], "--fps needs --tracks"),
        (["search", SENTENCE, "SOURCE", "--model", "."], "no model folder"),
        (["describe", "SOURCE", "--main", "99"], "no track 99; its ids are 1, 2"),
        (["describe", "SOURCE", "--main", "1", "--top", "0"], "at least 1"),
        (["index", "--out", "index"], "give the footage as --video or --tracks"),
    ],
)
def test_a_mistake_ends_in_one_line(run, source, words, message):
    out, err = run(*(part for word in words for part in (source if word == "SOURCE" else [word])), status=1)
    assert not out
    assert message in err
    assert len([line for line in err.splitlines() if ": read as " not in line]) == 1

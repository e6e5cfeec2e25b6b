import argparse
import json
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest

from viref_jax.commands.pictures import write_pictures
from viref_jax.main import main
from viref_jax.models.network import Architecture
from viref_jax.render.results import file_stem
from viref_jax.sample.dataset import DEMO_PAIR
from viref_jax.search.results import Match

ROWS = "frame,id,x,y,w,h,class\n" + "".join(
    f"{n},1,{80 + 3 * n},100,16,40,person\n{n},../2,130,90,70,36,car\n" for n in range(55)
)


def match_of(video, main, context):
    return Match(video, main, context, 0, 0, 1, True, 1, (), (main, context), ())


@pytest.fixture
def source(tmp_path):
    (tmp_path / "$a^$ b.csv").write_text(ROWS)
    return ["--tracks", str(tmp_path / "$a^$ b.csv"), "--fps", "10", "--size", "320x180", "--top", "1"]


@pytest.mark.parametrize("command", [["search", "a person passing a $^$ car"], ["describe", "--main", "1"]])
def test_a_result_gets_its_files_and_the_json_stays_alone(tmp_path, capsys, source, command):
    folder = tmp_path / "new" / "folder"
    asked = [f"--{kind}={folder}" for kind in ("pictures", "clips", "attention")]
    assert main([*command, *source, "--json", *asked]) == 0
    assert len(json.loads(capsys.readouterr().out)) == 1
    stem = "01-_a_b-1-_2"
    assert {file.name for file in folder.iterdir()} == {f"{stem}.png", f"{stem}.mp4", f"{stem}-attention.png"}


def test_one_object_has_a_picture_but_no_attention(tmp_path, capsys, source):
    folder = tmp_path / "shown"
    assert main(["search", "a person walking", *source, f"--pictures={folder}", f"--attention={folder}"]) == 0
    assert [file.name for file in folder.iterdir()] == ["01-_a_b-1.png"]
    assert "without a context object" in capsys.readouterr().err


def test_a_model_without_attention_says_so(tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr("viref_jax.commands.pictures._log.warning", lambda text, *values: said.append(text % values))
    model = SimpleNamespace(network=SimpleNamespace(architecture=Architecture(kind="viref_a")))
    videos = SimpleNamespace(corpus=lambda name: SimpleNamespace(model=model), footage=lambda name: None)
    options = argparse.Namespace(pictures=None, clips=None, attention=tmp_path, name=None)
    write_pictures(options, "a car near a car", [match_of("clip", 1, 2)], lambda: videos)
    assert "viref_a" in said[0]
    assert not list(tmp_path.iterdir())


def test_long_names_fit_a_file_system():
    assert len(f".{file_stem(1, match_of('影' * 200, 'é' * 200, 'x' * 200))}-attention.png".encode()) < 215


def test_nothing_heavy_is_imported_unless_asked():
    script = (
        "import argparse, sys; from viref_jax.commands import demo, pictures, serve;"
        "pictures.add_picture_options(parser := argparse.ArgumentParser());"
        "pictures.write_pictures(parser.parse_args([]), None, [], None);"
        "print({'av', 'PIL', 'matplotlib', 'jax', 'uvicorn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_demo_finds_the_planted_pair_and_its_next_commands_work(tmp_path, capsys):
    out = tmp_path / "a demo"
    assert main(["demo", "--out", str(out)]) == 0
    printed = capsys.readouterr().out
    assert "main {}, context {},".format(*DEMO_PAIR) in printed
    assert {file.name for file in out.glob("*.png")} == {"found.png", "described.png"}
    index, search, serve = (shlex.split(line)[1:] for line in printed.splitlines() if line.startswith("  viref "))
    assert main(index) == main([*search, "--top", "1"]) == 0
    assert len(list((out / "results").iterdir())) == 2
    assert serve == ["serve", "--index", str(out / "index")]

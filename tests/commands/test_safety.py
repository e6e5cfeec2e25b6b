"""Commands keep users' files, and print users' text as text."""

import logging
import os

import pytest

from viref_jax.commands import demo
from viref_jax.errors import InputError
from viref_jax.main import main


def test_messages_and_log_lines_spell_out_escapes_and_odd_bytes(monkeypatch, capsys):
    name = "é\x1b[2J\r\x9b" + os.fsdecode(b"\xff")

    def run(_):
        print(os.fsdecode(b"caf\xe9"))
        logging.getLogger("viref_jax.tracks").warning("left out %s", name)
        raise InputError(f"no object {name}")

    monkeypatch.setattr(demo, "run", run)
    assert main(["demo"]) == 1
    shown = r"é\x1b[2J\r\x9b\udcff"
    assert capsys.readouterr() == ("caf\\udce9\n", f"left out {shown}\nviref: no object {shown}\n")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("demo --out .", "demo.csv"),
        ("evaluate --expressions rows.csv --tracks tracks --scores ./rows.csv", "rows.csv"),
        ("evaluate --expressions rows.csv --tracks tracks --scores tracks/gate.csv", "tracks/gate.csv"),
    ],
)
def test_a_users_file_is_not_replaced(tmp_path, monkeypatch, capsys, command, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tracks").mkdir()
    (tmp_path / name).write_text("mine")
    assert main(command.split()) == 1
    assert "replace" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "mine"

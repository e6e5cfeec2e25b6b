"""Workdirs that hold a released job, or a user's own files."""

import json
import shutil
from pathlib import Path

import pytest
from etils import epath

from viref_jax.errors import InputError
from viref_jax.models.folder import load_model
from viref_jax.training import workdir
from viref_jax.training.config import defaults, load_config
from viref_jax.training.job import run_job

RELEASED = Path(__file__).parents[1] / "released" / "job"


@pytest.fixture
def released(tmp_path):
    return epath.Path(shutil.copytree(RELEASED / "workdir", tmp_path / "run"))


def config(**overrides):
    return load_config(str(RELEASED / "config.py"), {"data.root": str(RELEASED / "data"), **overrides})


def losses(folder):
    return [json.loads(line)["train/loss"] for line in (folder / "log.jsonl").read_text().splitlines()]


def test_a_released_finished_job_opens_even_with_a_new_setting(released, monkeypatch):
    settings, known = config(), defaults()
    for each in (settings, known):
        with each.unlocked():
            each.train.added = 3
    monkeypatch.setattr(workdir, "defaults", lambda: known)
    assert run_job(settings, released) == json.loads((RELEASED / "workdir/results.json").read_text())
    assert load_model(released).identity == load_model(RELEASED / "workdir").identity
    settings.train.added = 4
    with pytest.raises(InputError, match=r"train\.added was 3 and is now 4"):
        run_job(settings, released)


def test_a_released_stopped_job_resumes_to_the_losses_that_the_release_reached(released):
    (released / "checkpoints/step-4-4").rmtree()
    (released / "log.jsonl").unlink()
    released_start = losses(RELEASED / "workdir")[:2]
    run_job(config(), released, "train")
    assert losses(released)[:2] == released_start
    assert losses(released) == pytest.approx(losses(RELEASED / "workdir"), rel=1e-4)
    assert sorted(path.name for path in (released / "checkpoints").iterdir()) == ["2", "4"]


@pytest.mark.parametrize(
    "name", ["results.json", "log.jsonl", "curves.png", "job.json", "model.json", "checkpoints/1", "features/mine"]
)
@pytest.mark.parametrize("until", ["prepare", "evaluate"])
def test_a_file_of_the_users_is_named_before_anything_is_written(tmp_path, name, until):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=f"{name.partition('/')[0]}: not written by a job"):
        run_job(config(), epath.Path(tmp_path), until)
    assert {path: path.read_text() for path in tmp_path.rglob("*") if path.is_file()} == {tmp_path / name: "{}"}


def test_results_that_a_user_put_beside_a_job_stay(released):
    (released / "results.json").write_text('{"mine": 1}')
    with pytest.raises(InputError, match=r"results\.json: not written by a job"):
        run_job(config(**{"train.steps": "6"}), released)


def test_overrides_take_the_type_of_their_setting():
    typed = config(**{"data.train": "a b/c.csv,2", "train.decay": "True", "optimiser.clip": "2", "words.file": ""})
    assert (typed.data.train, typed.train.decay, typed.optimiser.clip) == (("a b/c.csv", "2"), True, 2.0)
    assert config(**{"data.train": "a", "train.teachers": ""}).train.teachers == ()
    with pytest.raises(InputError, match=r"--config\.train\.steps=many"):
        config(**{"train.steps": "many"})

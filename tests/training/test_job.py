import json
import shutil
import struct
from contextlib import nullcontext
from hashlib import sha256

import filelock
import jax
import pytest
from etils import epath
from tensorboardX.proto.event_pb2 import Event

from tests.training.jobs import checkpoints, rows
from viref_jax.errors import InputError
from viref_jax.models.folder import load_model
from viref_jax.training.workdir import claim


def contents(workdir):
    return {path: path.read_bytes() for path in workdir.rglob("[!.]*") if path.is_file()}


def test_the_job_learns_and_leaves_results_a_model_and_curves(unbroken, data):
    log = rows(unbroken)
    assert [row["step"] for row in log] == [4, 8, 10, 12, 16, 20, 24, 28, 30, 32, 36, 40]
    assert log[-1]["train/likelihood"] < 0.7 * log[0]["train/likelihood"]
    assert log[-1]["validation/discriminative"] < log[2]["validation/discriminative"]
    results = json.loads((unbroken / "results.json").read_text())
    assert results["expressions"] == len((data / "dataset_split/test_refexp.csv").read_text().splitlines())
    assert results["comprehension"]["per_video"]["map"] > results["comprehension"]["chance"]["per_video"]["map"]
    assert list(load_model(unbroken).vocabulary.words[4:]) == (data / "words.txt").read_text().split()
    assert (unbroken / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert checkpoints(unbroken) == [30, 40]
    assert len(list(unbroken.glob("weights-*"))) == 1


def test_tensorboard_has_the_numbers_of_the_log(unbroken):
    (file,) = unbroken.glob("tensorboard/events.out.tfevents.*")
    rest, found = file.read_bytes(), {}
    while rest:
        (length,) = struct.unpack("<Q", rest[:8])
        event, rest = Event.FromString(rest[12 : 12 + length]), rest[16 + length :]
        found |= {(event.step, value.tag): value.simple_value for value in event.summary.value}
    logged = {(row["step"], name): value for row in rows(unbroken) for name, value in row.items() if name != "step"}
    assert found == pytest.approx(logged)


def test_a_finished_job_only_reports_again(viref, unbroken, own_data, tmp_path):
    workdir = shutil.copytree(unbroken, tmp_path / "moved")
    shutil.rmtree(workdir / "features")
    before = contents(workdir)
    output = viref.run(viref.words(workdir, f"data.root={own_data}", command="run"))
    assert "is finished" in output and "mAP" in output
    after = contents(workdir)
    assert after.keys() == before.keys()
    assert [path.name for path in after if after[path] != before[path]] == ["job.json"]


@pytest.mark.parametrize(
    ("validation", "video"),
    [("dataset_split/val_refexp.csv", "sample_val"), ("videos", "sample_val_000")],
)
def test_training_stops_early_and_keeps_the_best(viref, own_data, tmp_path, validation, video):
    # These say a word that training never does, so their loss only rises.
    path = own_data / "dataset_split/val_refexp.csv"
    lines = [line for line in path.read_text().splitlines() if line.startswith(video)]
    path.write_text("".join(f"{line.rpartition(',')[0]},zebra zebra zebra zebra\n" for line in lines))
    settings = [f"data.root={own_data}", f"data.validation={validation}", "train.patience=2"]
    if validation == "videos":
        names = sorted(
            [video, *(f"sample_train_00{n}" for n in range(3))], key=lambda name: sha256(name.encode()).digest()
        )
        settings += ["data.train=dataset_split/train_refexp.csv,dataset_split/val_refexp.csv", "data.folds=4"]
        settings.append(f"data.fold={names.index(video)}")
    output = viref.run(viref.words(tmp_path / "run", *settings))
    assert "Stopped early at step 30. The model is that of step 10." in output
    assert "\r" not in output  # no progress bar, as this is no terminal
    kept = tmp_path / "run" / "checkpoints" / "20" / "record" / "metadata"
    assert json.loads(kept.read_text())["progress"]["model"] == load_model(tmp_path / "run").identity


def test_without_validation_the_model_is_the_last_and_the_profiler_leaves_a_trace(viref, unbroken, tmp_path):
    viref.run(viref.words(tmp_path, "data.validation=none", "train.patience=1", "train.profile=true"))
    assert not any(name.startswith("validation") for row in rows(tmp_path) for name in row)
    assert load_model(tmp_path).identity == load_model(unbroken).identity  # whose last validation was its best
    assert list(tmp_path.glob("tensorboard/plugins/profile/*/*.xplane.pb"))


def test_bfloat16_follows_float32_and_leaves_float32_weights(viref, unbroken, tmp_path):
    viref.run(viref.words(tmp_path, "train.precision=bfloat16", "data.validation=none", "train.steps=10"))
    rounded, exact = ([row["train/loss"] for row in rows(workdir)[:3]] for workdir in (tmp_path, unbroken))
    assert rounded == pytest.approx(exact, rel=0.02) and rounded != pytest.approx(exact, rel=1e-5)
    assert {str(array.dtype) for array in jax.tree.leaves(load_model(tmp_path).network)} == {"float32"}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.hidden=12", "config.model.hidden was 8 and is now 12"),
        ("train.steps=10", "config.train.steps was 20 and is now 10"),
        ("train.decay=true", "with train.decay changes every step's learning rate"),
        ("data.validation=none", "the validation expressions: gone"),
    ],
)
def test_a_changed_config_is_refused_by_name(viref, halfway, setting, message):
    before = contents(halfway)
    assert message in viref.run(viref.words(halfway, setting), expect=1)
    assert contents(halfway) == before


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("annotations/sample_train_001.viratdata.objects.txt", "the tracks or video of sample_train_001: changed"),
        ("dataset_split/train_refexp.csv", "the train expressions: changed"),
        ("words.txt", "the contents of words.file: changed"),
    ],
)
def test_changed_data_is_refused_before_the_store_is_touched(viref, halfway, own_data, file, message):
    (own_data / file).write_text((own_data / file).read_text().partition("\n")[2])
    before = contents(halfway)
    assert message in viref.run(viref.words(halfway, f"data.root={own_data}", command="prepare"), expect=1)
    assert contents(halfway) == before


def test_a_model_without_checkpoints_is_not_trained_over(viref, halfway):
    shutil.rmtree(halfway / "checkpoints")
    assert "would replace this model" in viref.run(viref.words(halfway), expect=1)


def test_a_second_job_is_turned_away(viref, halfway):
    before = contents(halfway)
    with claim(epath.Path(halfway)) as first:
        assert "another job is running here" in viref.run(viref.words(halfway), expect=1)
        first.check_claim()
    assert contents(halfway) == before


def test_where_nothing_locks_the_earlier_job_stops_writing(tmp_path, monkeypatch):
    monkeypatch.setattr(filelock, "FileLock", lambda *_, **__: nullcontext())
    with claim(epath.Path(tmp_path)) as earlier, claim(epath.Path(tmp_path)) as later:
        later.check_claim()
        with pytest.raises(InputError, match="taken this workdir over"), earlier.writing():
            pass

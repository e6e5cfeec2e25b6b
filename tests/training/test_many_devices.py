import csv
import json
import re
import signal
from functools import partial

import numpy as np
import pytest

from tests.backbones.backbone_files import write_narrow_vgg16
from tests.test_pixels_end_to_end import write_clip
from tests.training.jobs import as_accelerator, checkpoints, impatient, rows, signal_at, signal_in, tell_videos
from viref_jax.features.store import Store

TELLING = (tell_videos, tell_videos)


def assert_same_job(workdir, unbroken):
    assert rows(workdir) == [pytest.approx(row, rel=1e-4) for row in rows(unbroken)]
    assert (workdir / "results.json").read_text() == (unbroken / "results.json").read_text()


def scores(file):
    return {tuple(row[:4]): float(row[4]) for row in list(csv.reader(file.read_text().splitlines()))[1:]}


def videos_read(ended):
    assert [each.status for each in ended] == [0, 0], ended
    return [sorted(set(re.findall(r"^read (\w+)$", each.output, re.MULTILINE))) for each in ended]


def files(folder, pattern):
    found = {path.relative_to(folder): path.read_bytes() for path in folder.glob(pattern) if path.is_file()}
    assert found
    return found


def test_four_devices_give_what_one_does(viref, unbroken, tmp_path):
    assert "on 4 x cpu" in viref.run(viref.words(tmp_path, command="run"), cpus=4)
    assert_same_job(tmp_path, unbroken)


def test_two_hosts_of_accelerators_give_what_one_cpu_does(viref, unbroken, tmp_path):
    ended = viref.run_two(viref.words(tmp_path, command="run"), (as_accelerator, as_accelerator))
    assert [each.status for each in ended] == [0, 0], ended
    assert_same_job(tmp_path, unbroken)
    (tmp_path / "results.json").unlink()
    viref.run(viref.words(tmp_path, command="run"), as_accelerator, cpus=2)  # a video for each device
    assert_same_job(tmp_path, unbroken)


def test_two_processes_stop_together_survive_a_loss_and_give_what_one_does(viref, unbroken, data, tmp_path):
    workdir = tmp_path / "run"
    words = viref.words(workdir, command="run")

    for ended in viref.run_two(words, (None, partial(signal_at, 12, signal.SIGTERM))):
        assert ended.status == 143 and "Saved step 17 and stopped" in ended.output, ended.output

    left, lost = viref.run_two(words, (impatient, partial(impatient, partial(signal_at, 23, signal.SIGKILL))))
    assert left.status in (1, -signal.SIGABRT) and lost.status == -signal.SIGKILL, left.output
    assert re.search("lost another process|stopped sending heartbeats", left.output) and "Traceback" not in left.output
    assert checkpoints(workdir) == [17, 20]

    first, second = viref.run_two(words)
    assert (first.status, second.status) == (0, 0), first.output + second.output
    assert "Training from step 20 on 4 x cpu" in first.output and "mAP" not in second.output
    assert_same_job(workdir, unbroken)

    # Moved, and scored on one CPU.
    evaluate = ["evaluate", "--expressions", data / "dataset_split/test_refexp.csv", "--tracks", data, "--json"]
    moved = workdir.rename(tmp_path / "moved")
    results = viref.run_for_json([*evaluate, "--model", moved, "--scores", tmp_path / "one.csv"])
    assert results == json.loads((unbroken / "results.json").read_text())
    ended = viref.run_two([*evaluate, "--model", unbroken, "--scores", tmp_path / "two.csv"], TELLING)
    assert videos_read(ended) == [["sample_test_000"], ["sample_test_001"]]
    assert json.loads(ended[0].stdout) == results and not ended[1].stdout
    assert scores(tmp_path / "one.csv") == pytest.approx(scores(tmp_path / "two.csv"), abs=1e-4)


def test_a_process_that_freezes_like_a_vanished_host_is_missed(viref, tmp_path):
    freeze = partial(impatient, partial(signal_in, "viref_jax.training.dataset", "prepare_store", signal.SIGSTOP))
    left, _ = viref.run_two(viref.words(tmp_path, command="prepare"), (impatient, freeze), second_hangs=True)
    assert left.status in (1, -signal.SIGABRT) and "heartbeat" in left.output, left.output


def test_two_processes_share_out_the_videos_of_an_index(viref, unbroken, data, tmp_path):
    index = ["index", "--tracks", data, "--model", unbroken, "--out"]
    names = sorted(path.name.partition(".")[0] for path in (data / "annotations").iterdir())
    assert videos_read(viref.run_two([*index, tmp_path / "two"], TELLING)) == [names[::2], names[1::2]]
    viref.run([*index, tmp_path / "one"])
    assert files(tmp_path / "two", "catalogue-*/*") == files(tmp_path / "one", "catalogue-*/*")


def test_two_processes_share_out_the_videos_to_extract(viref, tmp_path):
    root, random = tmp_path / "clips", np.random.default_rng(0)
    root.mkdir()
    (root / "train.txt").write_text("\n".join(row for name in "abc" for row in write_clip(root, name, random)))
    settings = [f"data.root={root}", "data.train=train.txt", "data.validation=none", "data.test=none"]
    settings += ["streams=frame", f"features.vgg16={write_narrow_vgg16(tmp_path / 'vgg16.safetensors')}"]
    viref.run(viref.words(tmp_path / "one", *settings, command="prepare"))
    ended = viref.run_two(viref.words(tmp_path / "two", *settings, command="prepare"), TELLING)
    assert videos_read(ended) == [["a", "c"], ["b"]]
    one, two = (Store(tmp_path / name / "features") for name in ("one", "two"))
    for name in "abc":
        assert len(two.series(name, "frame", 0).index) == 4
        np.testing.assert_array_equal(two.series(name, "frame", 0).values, one.series(name, "frame", 0).values)

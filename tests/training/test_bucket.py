import json
import signal
from functools import partial

from tests.training.bucket import download
from tests.training.jobs import checkpoints, outcome, signal_at
from viref_jax.models.folder import load_model


def test_a_job_lives_in_a_bucket_as_in_a_folder(viref, unbroken, data, tmp_path):
    words = partial(viref.words, "gs://viref/run", "features.store=gs://viref/store")
    for ended in viref.run_two(words(command="prepare")):
        assert ended.status == 0, ended.output
    viref.run(words(), partial(signal_at, 22, signal.SIGTERM), expect=143)
    assert "Training from step 23" in viref.run(words(command="run"))

    workdir = download(viref.bucket, "viref/run", tmp_path)
    assert outcome(workdir) == outcome(unbroken)
    assert checkpoints(workdir) == [30, 40] and len(list(workdir.glob("weights-*"))) == 1
    assert load_model(workdir).identity == load_model(unbroken).identity
    assert (workdir / "curves.png").exists() and len(list(workdir.glob("tensorboard/events.*"))) == 2

    expressions = data / "dataset_split/test_refexp.csv"
    places = ["--model=gs://viref/run", "--features=gs://viref/store", f"--expressions={expressions}"]
    results = json.loads(viref.run(["evaluate", "--json", *places]))
    assert results == json.loads((workdir / "results.json").read_text())
    assert results == json.loads((unbroken / "results.json").read_text())

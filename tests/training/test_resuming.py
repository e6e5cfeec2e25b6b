import random
import signal
from functools import partial

import pytest

from tests.training.jobs import (
    checkpoints,
    kill_at_change,
    kill_between_saves,
    limit_files,
    outcome,
    poison_from,
    signal_at,
    signal_in,
)
from viref_jax.models.folder import load_model


def test_killed_jobs_end_bit_for_bit_like_an_unbroken_one(viref, unbroken, tmp_path):
    chance = random.Random(0)

    def kill(mishap, *moment):
        viref.run(viref.words(tmp_path), partial(mishap, *moment), expect=-signal.SIGKILL)

    kill(kill_at_change, tmp_path / "features", chance.randint(5, 20))
    kill(kill_at_change, tmp_path / "checkpoints" / "20", chance.randint(3, 5))
    assert checkpoints(tmp_path) == [10] and list(tmp_path.glob("checkpoints/20.*"))
    kill(kill_between_saves, chance.randint(21, 29))
    kill(kill_at_change, tmp_path / "weights-", chance.randint(2, 4))
    assert "Training from step 30" in viref.run(viref.words(tmp_path))
    assert outcome(tmp_path) == outcome(unbroken)
    assert checkpoints(tmp_path) == [30, 40]
    assert [path.name for path in tmp_path.glob("weights-*")] == [path.name for path in unbroken.glob("weights-*")]


def test_sigterm_and_ctrl_c_save_and_lose_nothing(viref, unbroken, tmp_path):
    # One step is always in flight. The second signal falls in the validation of step 20.
    for number, at, saved in ((signal.SIGTERM, 2, 3), (signal.SIGINT, 20, 20)):
        output = viref.run(viref.words(tmp_path), partial(signal_at, at, number), expect=128 + number)
        assert f"Saved step {saved} and stopped" in output and "Traceback" not in output
    assert "Training from step 20" in viref.run(viref.words(tmp_path))
    assert outcome(tmp_path) == outcome(unbroken)


@pytest.mark.parametrize(
    ("module", "function", "number"),
    [
        ("viref_jax.training.dataset", "prepare_store", signal.SIGINT),
        ("jax._src.compiler", "compile_or_get_cached", signal.SIGTERM),
        ("viref_jax.evaluation.driver", "_outcomes", signal.SIGINT),
    ],
)
def test_a_signal_outside_training_ends_the_job_at_once(viref, halfway, module, function, number):
    words = viref.words(halfway, "train.steps=20", command="run")
    output = viref.run(words, partial(signal_in, module, function, number), expect=128 + number)
    assert "Stopped." in output and "Traceback" not in output


def test_a_full_disk_loses_only_the_steps_since_the_last_save(viref, unbroken, halfway):
    model = load_model(halfway).identity
    output = viref.run(viref.words(halfway), partial(limit_files, 8000), expect=1)
    assert "Is the disk full?" in output and "Traceback" not in output
    assert checkpoints(halfway) == [10, 20]
    assert load_model(halfway).identity == model
    assert "Training from step 20" in viref.run(viref.words(halfway))
    assert outcome(halfway) == outcome(unbroken)


def damage(checkpoint):
    file = max((path for path in checkpoint.rglob("d/*")), key=lambda path: path.stat().st_size)
    file.write_bytes(file.read_bytes()[:100])


def test_a_damaged_latest_checkpoint_gives_way_to_the_one_before(viref, unbroken, halfway):
    damage(halfway / "checkpoints" / "20")
    output = viref.run(viref.words(halfway))
    assert "damaged checkpoint" in output and "Training from step 10" in output
    assert outcome(halfway) == outcome(unbroken)


def test_with_every_checkpoint_damaged_nothing_starts_over(viref, halfway):
    damage(halfway / "checkpoints" / "20")
    manifest = halfway / "checkpoints" / "10" / "record" / "metadata"
    manifest.write_text(manifest.read_text().replace('"stale": 0', '"stale": 1'))
    assert "no checkpoint can be read" in viref.run(viref.words(halfway), expect=1)


def test_a_damaged_model_comes_back_from_the_checkpoint(viref, halfway):
    model = load_model(halfway).identity
    damage(next(halfway.glob("weights-*")))
    viref.run(viref.words(halfway, "train.steps=20"))
    assert load_model(halfway).identity == model


def test_a_loss_that_is_not_finite_stops_the_job_and_spoils_nothing(viref, halfway):
    before = outcome(halfway)
    output = viref.run(viref.words(halfway), partial(poison_from, 22), expect=1)
    assert "at step 23 the loss is not finite" in output
    assert outcome(halfway) == before

"""Saves run beside the steps. Tests hold them on events, and never rely on how long anything takes."""

import signal
import sys
import threading
from functools import partial
from types import SimpleNamespace

import jax
import numpy as np
import pytest

from tests.training.jobs import checkpoints, outcome, poison_from, rows, signal_at
from viref_jax.models.folder import load_model
from viref_jax.training import loop, saving
from viref_jax.training.checkpoints import Checkpoints
from viref_jax.training.progress import Progress


def tell(text):
    sys.stderr.write(f"told {text}\n")


def told(output):
    return [line.removeprefix("told ") for line in output.splitlines() if line.startswith("told ")]


def hold_saves(mishap=None):
    """A checkpoint is written only once the loop has nothing left to do but wait for it."""
    awaited, held = threading.Semaphore(0), []
    save, wait, close, count = Checkpoints.save, saving.Saver.wait, saving.Saver.close, Progress.count
    start = saving.Saver.save

    def held_save(self, checkpoint):
        assert awaited.acquire(timeout=300)
        save(self, checkpoint)
        tell(f"saved {checkpoint.progress.step}")

    def releasing(method):
        def release_first(saver):
            if held:
                awaited.release(held.pop())
            method(saver)

        return release_first

    Checkpoints.save, saving.Saver.wait, saving.Saver.close = held_save, releasing(wait), releasing(close)
    saving.Saver.save = lambda *arguments: (start(*arguments), held.append(1))
    Progress.count = lambda progress, losses: (count(progress, losses), tell(f"step {progress.step}"))
    if mishap:
        mishap()


def steps(first, last):
    return [f"step {step}" for step in range(first, last + 1)]


def test_steps_go_on_during_a_save_and_change_nothing_in_it(viref, unbroken, halfway):
    output = viref.run(viref.words(halfway), hold_saves)
    assert told(output) == [*steps(21, 40), "saved 30", "saved 40"]
    assert output.index("told saved 40") < output.index("Finished at step 40")
    assert outcome(halfway) == outcome(unbroken)
    record = "checkpoints/30/record/metadata"  # has the digest of the arrays
    assert (halfway / record).read_text() == (unbroken / record).read_text()


def test_a_signal_waits_for_the_running_save_and_then_for_its_own(viref, halfway):
    output = viref.run(viref.words(halfway), partial(hold_saves, partial(signal_at, 32, signal.SIGTERM)), expect=143)
    assert told(output) == [*steps(21, 33), "saved 30", "saved 33"]
    assert output.index("told saved 33") < output.index("Saved step 33 and stopped")
    assert checkpoints(halfway) == [30, 33]


def test_an_error_in_a_step_lets_the_running_save_end(viref, halfway):
    before = load_model(halfway).identity
    output = viref.run(viref.words(halfway), partial(hold_saves, partial(poison_from, 32)), expect=1)
    assert output.index("told saved 30") < output.index("at step 33 the loss is not finite")
    assert checkpoints(halfway) == [20, 30] and load_model(halfway).identity != before


def fail_to_publish():
    """The save has failed by the time that the loop goes on."""
    save, count = saving.Saver.save, Progress.count

    def full(*_):
        raise OSError("no space left")

    saving.save_model = full
    saving.Saver.save = lambda saver, *rest: (save(saver, *rest), saver._running.exception())
    Progress.count = lambda progress, losses: (count(progress, losses), tell(f"step {progress.step}"))


@pytest.mark.parametrize("last", [30, 40])
def test_a_failed_save_stops_the_job_at_the_next_step_or_at_its_end(viref, halfway, last):
    output = viref.run(viref.words(halfway, f"train.steps={last}"), fail_to_publish, expect=1)
    assert "Is the disk full?" in output and "Traceback" not in output and "Finished" not in output
    assert told(output) == steps(21, 30)


def spoil_moments():
    save = saving.Saver.save

    def spoilt(saver, state, progress):
        save(saver, state._replace(moments=jax.tree.map(lambda x: np.asarray(x) * np.nan, state.moments)), progress)

    saving.Saver.save = spoilt


def test_a_state_that_is_not_finite_is_not_saved(viref, halfway):
    model = load_model(halfway).identity
    assert "at step 30 the last update is not finite" in viref.run(viref.words(halfway), spoil_moments, expect=1)
    assert checkpoints(halfway) == [10, 20] and load_model(halfway).identity == model


def run_ahead(mishap=None):
    """Queues batches as on an accelerator, and tells how many each fetch of losses covers."""
    fetch = jax.device_get

    def counting(tree):
        if isinstance(tree, list) and tree:
            tell(f"{'steps' if 'loss' in tree[0] else 'validation'} {len(tree)}")
        return fetch(tree)

    loop.accelerator, jax.device_get = SimpleNamespace(present=lambda: True), counting
    if mishap:
        mishap()


def test_an_accelerator_runs_ahead_to_the_same_end(viref, unbroken, halfway):
    fetches = told(viref.run(viref.words(halfway), run_ahead))
    assert fetches == ["steps 4", "steps 6", fetches[2]] * 2 and int(fetches[2].removeprefix("validation ")) > 1
    assert outcome(halfway) == outcome(unbroken)


def test_running_ahead_saves_every_queued_step_and_names_the_one_that_failed(viref, unbroken, halfway):
    output = viref.run(viref.words(halfway), partial(run_ahead, partial(signal_at, 22, signal.SIGTERM)), expect=143)
    assert "Saved step 28 and stopped" in output
    output = viref.run(viref.words(halfway), partial(run_ahead, partial(poison_from, 31)), expect=1)
    assert "at step 32 the loss is not finite" in output
    assert rows(halfway) == [row for row in rows(unbroken) if row["step"] <= 30]

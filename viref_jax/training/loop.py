"""The training loop: data-parallel steps, validation, early stopping, and saving.

Every process sees the same losses, so all come to the same decisions. Only the leading one writes.
"""

import dataclasses
import logging
import math
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing

import jax
import numpy as np
from ml_collections import ConfigDict
from tqdm import tqdm

from viref_jax.errors import InputError
from viref_jax.models.folder import Model, holds_model, save_model
from viref_jax.runtime import devices, sharding
from viref_jax.runtime.prefetch import prefetch
from viref_jax.training.batches import Batch, Batches
from viref_jax.training.checkpoints import Checkpoint, Checkpoints
from viref_jax.training.logs import Logs
from viref_jax.training.progress import Progress
from viref_jax.training.setup import Setup
from viref_jax.training.signals import Signals
from viref_jax.training.workdir import RESULTS, TENSORBOARD, Workdir

log = logging.getLogger(__name__)

_POLL_EVERY = 8  # batches between polls of the other processes for signals; each poll blocks the devices
_PROFILED = range(10, 20)  # steps after a start, by when most shapes are compiled


class Training:
    """Leaves the best model so far in the workdir, or without validation the latest."""

    def __init__(
        self, config: ConfigDict, setup: Setup, workdir: Workdir, checkpoints: Checkpoints, signals: Signals
    ) -> None:
        self._settings, self._setup, self._workdir, self._signals = config.train, setup, workdir, signals
        self._step = jax.jit(setup.trainer.step, donate_argnums=0, out_shardings=sharding.everywhere())
        self._measure = jax.jit(setup.trainer.measure, out_shardings=sharding.everywhere())
        self._checkpoints = checkpoints
        untrained = setup.model.network
        state, best = jax.tree.map(np.array, (setup.trainer.start(untrained), untrained))
        state, self._best, self._progress = self._checkpoints.restore(Checkpoint(state, best, Progress()))
        self._state = sharding.replicate(state)
        self._in_flight: deque[dict[str, jax.Array]] = deque()  # the losses of steps that may still be running
        self._logs = Logs(workdir.path, self._progress.rows) if devices.leads() else None

    def run(self) -> None:
        settings, progress = self._settings, self._progress
        kind = jax.devices()[0].device_kind
        log.info("Training from step %d on %d x %s.", progress.step, jax.device_count(), kind)
        # A kill may have come between a checkpoint and its model, or a later checkpoint may have been lost.
        if progress.model and devices.leads() and not holds_model(self._workdir.path, self._model().identity):
            self._publish()
        with ExitStack() as stack:
            if self._logs:
                stack.callback(self._logs.close)
            batches = stack.enter_context(closing(_feed(self._setup.batches, range(progress.step, settings.steps))))
            steps = stack.enter_context(closing(self._with_progress(batches)))
            while not progress.finished(settings.steps, settings.patience):
                step = progress.step + len(self._in_flight)
                if progress.due(step, settings.check_every, settings.steps):
                    self._check()
                else:
                    self._dispatch(next(steps))
                    self._stop_if_signalled(step)
        devices.barrier("trained")
        self._stop_if_signalled(0)
        self._signals.release()
        ending = "Stopped early" if progress.step < settings.steps else "Finished"
        log.info("%s at step %d. The model is that of step %d.", ending, progress.step, progress.best_step)

    def _with_progress(self, batches: Iterator[Batch]) -> Generator[Batch, None, None]:
        """Shows a progress bar on a terminal, and runs the profiler if asked."""
        hidden = None if devices.leads() else True
        bar = tqdm(batches, "Training", self._settings.steps, initial=self._progress.step, leave=False, disable=hidden)
        with bar, ExitStack() as profiling:
            for number, batch in enumerate(bar):
                if self._settings.profile and number == _PROFILED.start:
                    profiling.enter_context(jax.profiler.trace(str(self._workdir.path / TENSORBOARD)))
                if number == _PROFILED.stop:
                    profiling.close()
                yield batch

    def _dispatch(self, batch: Batch) -> None:
        self._state, losses = self._step(self._state, batch)
        self._signals.hold()
        self._in_flight.append(losses)
        self._collect_losses(leaving=1)  # the devices work on one step while we read the one before

    def _collect_losses(self, leaving: int = 0) -> None:
        progress = self._progress
        while len(self._in_flight) > leaving:
            losses = {name: float(loss) for name, loss in jax.device_get(self._in_flight.popleft()).items()}
            progress.count(losses)
            self._require(math.isfinite(losses["loss"]), "loss")
            if progress.step % self._settings.log_every == 0:
                progress.close_row()
                if self._logs and self._logs.stale():
                    with self._workdir.writing():
                        self._logs.write(progress.rows)

    def _check(self) -> None:
        self._collect_losses()
        progress, losses = self._progress, self._validate()
        self._require(all(map(math.isfinite, losses.values())), "validation loss")
        improved = progress.record_validation(losses, self._settings.monitor)
        if improved:
            self._best = jax.tree.map(np.array, self._setup.trainer.network(self._state))
            progress.model = self._model().identity
        self._save()
        if improved and devices.leads():
            self._publish()
        validation = "".join(f", validation {name} {loss:.4f}" for name, loss in losses.items())
        with tqdm.external_write_mode():
            log.info("Step %d: loss %.4f%s", progress.step, progress.rows[-1]["train/loss"], validation)

    def _validate(self) -> dict[str, float]:
        if not (batches := self._setup.validation):
            return {}
        parts = []
        with closing(_feed(batches, range(batches.per_epoch))) as feed:
            for number, batch in enumerate(feed):
                parts.append(jax.device_get(self._measure(self._state, batch)))
                self._stop_if_signalled(number)
        return {name: float(term.value) for name, term in jax.tree.map(lambda *each: np.sum(each), *parts).items()}

    def _stop_if_signalled(self, number: int) -> None:
        """Saves and ends every process if any has had a signal."""
        if jax.process_count() > 1:
            if number % _POLL_EVERY:
                return
            jax.block_until_ready(self._state)  # collectives must run in the same order in every process
        if received := max(devices.gather(self._signals.received)):
            self._collect_losses()
            self._save()
            devices.barrier("saved")
            log.warning("Saved step %d and stopped. Run the same command again to resume.", self._progress.step)
            raise SystemExit(128 + received)

    def _save(self) -> None:
        state = jax.device_get(self._state)
        self._require(all(np.isfinite(array).all() for array in jax.tree.leaves(state)), "last update")
        if self._logs:
            with self._workdir.writing():
                self._logs.write(self._progress.rows)
                self._checkpoints.save(Checkpoint(state, self._best, self._progress))

    def _publish(self) -> None:
        with self._workdir.writing():
            (self._workdir.path / RESULTS).unlink(missing_ok=True)
            save_model(self._model(), self._workdir.path)

    def _model(self) -> Model:
        return dataclasses.replace(self._setup.model, network=self._best)

    def _require(self, finite: bool, what: str) -> None:
        if not finite:
            raise InputError(
                f"at step {self._progress.step} the {what} is not finite; what {self._workdir.path} holds is from "
                "before. Train in a new workdir with a lower optimiser.learning_rate, or with optimiser.clip=1"
            )


def _feed(batches: Batches, steps: range) -> Generator[Batch, None, None]:
    """Reads this process's part of each batch ahead of its use."""
    share, multiple = devices.share(), jax.device_count()
    return prefetch((sharding.spread(batches(step, share, multiple)) for step in steps), 2)

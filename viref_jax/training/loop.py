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

from viref_jax.runtime import accelerator, devices, sharding
from viref_jax.training.batches import Batch
from viref_jax.training.checkpoints import Checkpoint, Checkpoints
from viref_jax.training.progress import Progress
from viref_jax.training.saving import Saver, not_finite
from viref_jax.training.setup import Setup
from viref_jax.training.signals import Signals
from viref_jax.training.workdir import TENSORBOARD, Workdir

log = logging.getLogger(__name__)

_AHEAD = 4  # batches that stay queued on an accelerator while earlier losses are read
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
        untrained = setup.model.network
        state, best = jax.tree.map(np.array, (setup.trainer.start(untrained), untrained))
        state, best, self._progress = checkpoints.restore(Checkpoint(state, best, Progress()))
        self._state = sharding.replicate(state)
        self._in_flight: deque[dict[str, jax.Array]] = deque()  # the losses of steps that may still be running
        model = dataclasses.replace(setup.model, network=best)
        self._saver = Saver(workdir, checkpoints, setup.trainer, model, self._progress) if devices.leads() else None

    def run(self) -> None:
        settings, progress = self._settings, self._progress
        kind = jax.devices()[0].device_kind
        log.info("Training from step %d on %d x %s.", progress.step, jax.device_count(), kind)
        with ExitStack() as stack:
            if self._saver:
                stack.callback(self._saver.close)
            batches = stack.enter_context(closing(self._setup.batches(range(progress.step, settings.steps))))
            steps = stack.enter_context(closing(self._with_progress(batches)))
            while not progress.finished(settings.steps, settings.patience):
                step = progress.step + len(self._in_flight)
                if progress.due(step, settings.check_every, settings.steps):
                    self._check()
                else:
                    self._dispatch(next(steps))
                    self._stop_if_signalled(step)
            self._wait_for_save()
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
        # A CPU gains nothing from a longer queue, and a signal would have to wait for it.
        ahead = _AHEAD if accelerator.present() else 1
        if len(self._in_flight) >= 2 * ahead:
            self._collect_losses(leaving=ahead)
        if self._saver:
            self._saver.poll()

    def _collect_losses(self, leaving: int = 0) -> None:
        progress = self._progress
        for losses in jax.device_get([self._in_flight.popleft() for _ in range(len(self._in_flight) - leaving)]):
            progress.count({name: float(loss) for name, loss in losses.items()})
            self._require(math.isfinite(losses["loss"]), "loss")
            if progress.step % self._settings.log_every == 0:
                progress.close_row()
                if self._saver:
                    self._saver.log(progress)

    def _check(self) -> None:
        self._collect_losses()
        progress, losses = self._progress, self._validate()
        self._require(all(map(math.isfinite, losses.values())), "validation loss")
        progress.record_validation(losses, self._settings.monitor)
        self._save()
        validation = "".join(f", validation {name} {loss:.4f}" for name, loss in losses.items())
        with tqdm.external_write_mode():
            log.info("Step %d: loss %.4f%s", progress.step, progress.rows[-1]["train/loss"], validation)

    def _validate(self) -> dict[str, float]:
        if not (batches := self._setup.validation):
            return {}
        # These batches do not depend on each other, so CPUs could start their collectives in different orders.
        parts, ahead = [], _AHEAD if accelerator.present() else 0
        with closing(batches(range(batches.per_epoch))) as feed:
            for number, batch in enumerate(feed):
                parts.append(self._measure(self._state, batch))
                if number >= ahead:
                    jax.block_until_ready(parts[number - ahead])
                self._stop_if_signalled(number, parts[-1])
        totals = jax.tree.map(lambda *each: np.sum(each), *jax.device_get(parts))
        return {name: float(term.value) for name, term in totals.items()}

    def _stop_if_signalled(self, number: int, running: object = None) -> None:
        """Saves and ends every process if any has had a signal. `running` holds arrays still being computed."""
        if jax.process_count() > 1:
            if number % _POLL_EVERY:
                return
            jax.block_until_ready((self._state, running))  # collectives must run in the same order in every process
        if received := max(devices.gather(self._signals.received)):
            self._collect_losses()
            self._save()
            self._wait_for_save()
            devices.barrier("saved")
            log.warning("Saved step %d and stopped. Run the same command again to resume.", self._progress.step)
            raise SystemExit(128 + received)

    def _save(self) -> None:
        if self._saver:
            self._saver.save(self._state, self._progress)

    def _wait_for_save(self) -> None:
        if self._saver:
            self._saver.wait()

    def _require(self, finite: bool, what: str) -> None:
        if not finite:
            raise not_finite(what, self._progress, self._workdir)

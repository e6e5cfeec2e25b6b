"""Writes the log, the checkpoints and the best model on a thread, while training goes on."""

import dataclasses
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import jax
import numpy as np

from viref_jax.errors import InputError
from viref_jax.models.folder import Model, holds_model, save_model
from viref_jax.training.checkpoints import Checkpoint, Checkpoints
from viref_jax.training.logs import Logs
from viref_jax.training.progress import Progress
from viref_jax.training.step import Trainer, TrainState
from viref_jax.training.workdir import RESULTS, Workdir


class Saver:
    """For the leading process. One write runs at a time, and a later call raises its error."""

    def __init__(
        self, workdir: Workdir, checkpoints: Checkpoints, trainer: Trainer, best: Model, resumed: Progress
    ) -> None:
        self._workdir, self._checkpoints, self._trainer = workdir, checkpoints, trainer
        self._best, self._best_step = best, resumed.best_step
        # A kill may have come between a checkpoint and its model, or a later checkpoint may have been lost.
        if resumed.model and not holds_model(workdir.path, best.identity):
            self._publish()
        self._identity = resumed.model
        self._logs = Logs(workdir.path, resumed.rows)
        self._thread = ThreadPoolExecutor(1, "saving")
        self._running: Future[None] | None = None

    def save(self, state: TrainState, progress: Progress) -> None:
        """Returns once the last write has ended and the state is copied, so that the next step may reuse its buffers.

        If `progress` has a new best step, that is the step of `state`, whose model is then published.
        """
        self.wait()
        # On a CPU, `device_get` returns views of the device's buffers.
        copied = jax.tree.map(lambda array: np.require(array, requirements="O"), jax.device_get(state))
        self._start(lambda snapshot: self._save(copied, snapshot), progress)

    def log(self, progress: Progress) -> None:
        """Never waits: rows that are skipped go out with the next write."""
        self.poll()
        if not self._running and self._logs.stale():
            self._start(self._log, progress)

    def poll(self) -> None:
        """Raises the error of a write that has failed."""
        if self._running and self._running.done():
            self.wait()

    def wait(self) -> None:
        running, self._running = self._running, None
        if running:
            running.result()

    def close(self) -> None:
        """Lets a running write end, so that nothing is written once the workdir is unlocked."""
        self._thread.shutdown()
        self._logs.close()

    def _start(self, write: Callable[[Progress], None], progress: Progress) -> None:
        snapshot = dataclasses.replace(progress, rows=[dict(row) for row in progress.rows], sums=dict(progress.sums))
        self._running = self._thread.submit(write, snapshot)

    def _log(self, progress: Progress) -> None:
        with self._workdir.writing():
            self._logs.write(progress.rows)

    def _save(self, state: TrainState, progress: Progress) -> None:
        if not all(np.isfinite(array).all() for array in jax.tree.leaves(state)):
            raise not_finite("last update", progress, self._workdir)
        if improved := progress.best_step != self._best_step:
            self._best = dataclasses.replace(self._best, network=self._trainer.network(state))
            self._best_step, self._identity = progress.best_step, self._best.identity
        progress.model = self._identity
        self._log(progress)
        with self._workdir.writing():
            self._checkpoints.save(Checkpoint(state, self._best.network, progress))
        if improved:
            self._publish()

    def _publish(self) -> None:
        with self._workdir.writing():
            (self._workdir.path / RESULTS).unlink(missing_ok=True)
            save_model(self._best, self._workdir.path)


def not_finite(what: str, progress: Progress, workdir: Workdir) -> InputError:
    return InputError(
        f"at step {progress.step} the {what} is not finite; what {workdir.path} holds is from "
        "before. Train in a new workdir with a lower optimiser.learning_rate, or with optimiser.clip=1"
    )

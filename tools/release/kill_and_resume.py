"""Kills a small training job again and again, and checks that it ends bit for bit like an unbroken one.

python -m tools.release.kill_and_resume [--kills 20] [--seed 0]
"""

import argparse
import multiprocessing
import random
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from pathlib import Path

from viref_jax.main import main as viref
from viref_jax.sample.dataset import write_dataset

# Jobs are forked from a process that has imported these, so that the kills hit their work and not their imports.
IMPORTS = ["viref_jax.training.job", "viref_jax.training.loop", "orbax.checkpoint", "tensorflow_datasets"]
_SMALL = "model.hidden=16 model.stem=16 batch.size=8 train.check_every=10 train.patience=1000 data.folds=3"


def kill_repeatedly(start: Callable[[], BaseProcess], workdir: Path, kills: int, seed: int) -> int:
    """Kills in turn in a checkpoint's save, in or after the model's, and at any time. Returns the saves cut off."""

    def saves() -> set[Path]:
        return set(workdir.glob("checkpoints/*tmp*"))

    def saved() -> set[Path]:
        return set(workdir.glob("checkpoints/*[0-9]/record/metadata"))

    def wait_for_new(look: Callable[[], set[Path]], old: set[Path]) -> None:
        while job.is_alive() and not look() - old:
            time.sleep(0.002)

    chance, cut_off, lifetime = random.Random(seed), 0, 0.0
    for kill in range(kills):
        old_saves, old_saved, began = saves(), saved(), time.monotonic()
        job = start()
        if kill % 3 == 0:
            wait_for_new(saves, old_saves)
            time.sleep(chance.uniform(0, 0.02) if kill else 0)
        elif kill % 3 == 1:
            wait_for_new(saved, old_saved)
            lifetime = time.monotonic() - began
            time.sleep(chance.uniform(0, 0.2))
        else:
            time.sleep(chance.uniform(0, lifetime))
        if not job.is_alive():
            raise RuntimeError(f"the job ended with status {job.exitcode} before kill {kill + 1}")
        job.kill()
        job.join()
        cut_off += bool(saves() - old_saves)
    return cut_off


def outcome(workdir: Path) -> dict[str, bytes]:
    """The log, and the manifests that hold digests of the model's and the last checkpoint's every array."""
    last = max(workdir.glob("checkpoints/*[0-9]"), key=lambda path: int(path.name)) / "record" / "metadata"
    return {path.name: path.read_bytes() for path in (workdir / "model.json", workdir / "log.jsonl", last)}


def _train(words: list[str]) -> None:
    sys.exit(viref(["train", "--config", "boxes", *words]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(IMPORTS)
    with tempfile.TemporaryDirectory() as folder:
        data, unbroken, broken = (Path(folder, name) for name in ("data", "unbroken", "broken"))
        write_dataset(data, train=3, test=1)
        settings = [*_SMALL.split(), f"data.root={data}", f"train.steps={20 * options.kills + 20}"]

        def start(workdir: Path) -> BaseProcess:
            words = [f"--workdir={workdir}", *(f"--config.{setting}" for setting in settings)]
            job = context.Process(target=_train, args=(words,))
            job.start()
            return job

        start(unbroken).join()
        cut_off = kill_repeatedly(lambda: start(broken), broken, options.kills, options.seed)
        start(broken).join()
        differing = [name for name, content in outcome(broken).items() if content != outcome(unbroken)[name]]
    verdict = f"{', '.join(differing)} DIFFER" if differing else "weights, optimiser state and log are identical"
    print(f"{options.kills} kills, {cut_off} of them in a checkpoint's save: {verdict}")
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main())

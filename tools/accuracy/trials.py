"""Trains a variant of a config and runs it on held-out expressions, once: its outcome is kept in its workdir."""

import argparse
import json
import logging
from collections.abc import Mapping
from typing import Literal

from etils import epath
from ml_collections import ConfigDict

from viref_jax.commands.job import parse_overrides
from viref_jax.evaluation.driver import Outcome, run_protocols
from viref_jax.evaluation.protocols import choose_protocols
from viref_jax.models.folder import load_model
from viref_jax.runtime.allocator import reuse_freed_memory
from viref_jax.runtime.files import write_json
from viref_jax.training.config import load_config
from viref_jax.training.dataset import Data
from viref_jax.training.job import run_job

ALL_PAIRS_SAMPLE = 12  # expressions a video
TEACHERS = 3
# Its teachers keep a student from overfitting, so it can do with less regularisation and a narrower stem.
STUDENT = {
    "objective.discriminative": 0.5,
    "objective.taught": 3,
    "model.stem": 64,
    "model.dropout": 0,
    "optimiser.weight_decay": 0.05,
}


class Trials:
    """Reads `--config`, `--workdir` and `--config.KEY=VALUE` as `viref` does, beside the parser's own options."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--config", default="boxes")
        parser.add_argument("--workdir", required=True, type=epath.Path, help="gets one folder for each trial")
        self.options, rest = parser.parse_known_args()
        self._overrides = {"features.store": str(self.options.workdir / "features"), **parse_overrides(rest)}
        logging.getLogger("viref_jax").setLevel(logging.ERROR)
        reuse_freed_memory()

    def train(self, name: str, changes: Mapping[str, object]) -> epath.Path:
        workdir = self.options.workdir / name
        run_job(self._config(changes), workdir, until="train")
        return workdir

    def teach(self, prefix: str, changes: Mapping[str, object]) -> dict[str, object]:
        """Trains VIREF-a teachers with these changes, and returns the changes that make their student."""
        teachers = [
            self.train(f"{prefix}-{seed}", {**changes, "model.kind": "viref_a", "seed": seed})
            for seed in range(TEACHERS)
        ]
        return {**changes, **STUDENT, "train.teachers": ",".join(map(str, teachers))}

    def run(
        self, name: str, changes: Mapping[str, object], split: Literal["validation", "test"], *, thorough: bool = False
    ) -> list[Outcome]:
        """`thorough` adds the round trip, and a sample of the all-pairs protocol."""
        workdir = self.train(name, changes)
        kept = workdir / f"{split}.json"
        if not kept.exists():
            dataset = Data(self._config(changes), workdir).prepare()
            held_out = load_model(workdir), dataset.features, getattr(dataset, split)
            write_json(
                kept, run_protocols(*held_out, choose_protocols(ALL_PAIRS_SAMPLE * thorough, round_trip=thorough))
            )
        return [Outcome(*video) for video in json.loads(kept.read_text())]

    def _config(self, changes: Mapping[str, object]) -> ConfigDict:
        config = load_config(self.options.config, self._overrides | {key: str(new) for key, new in changes.items()})
        # The last step's model is the one measured, so held-out videos choose nothing.
        config.train.check_every = config.train.steps
        return config

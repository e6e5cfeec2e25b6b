"""What a config asks for, stage by stage: prepare, train, evaluate."""

import json
import logging
from functools import cache
from typing import Any, Literal

import numpy as np
from etils import epath
from ml_collections import ConfigDict

from viref_jax.errors import InputError
from viref_jax.models.folder import MANIFEST, holds_model, load_model
from viref_jax.runtime import devices
from viref_jax.runtime.files import write_json
from viref_jax.training.checkpoints import Checkpoints, complete_checkpoints
from viref_jax.training.dataset import Data, Dataset
from viref_jax.training.loop import Training
from viref_jax.training.setup import set_up
from viref_jax.training.signals import Signals
from viref_jax.training.workdir import RESULTS, claim

Stage = Literal["prepare", "train", "evaluate"]

log = logging.getLogger(__name__)


def run_job(
    config: ConfigDict, path: epath.Path, until: Stage = "evaluate", signals: Signals | None = None
) -> dict[str, Any] | None:
    """Does what is not yet done in the workdir. Returns the test results, if it evaluated."""
    data = Data(config, path)
    dataset = cache(data.prepare)
    with claim(path) as workdir:
        begun = bool(complete_checkpoints(path))
        digests = data.digests() if begun or until != "prepare" else {}
        if begun:
            workdir.check_unchanged(config, digests)
        elif (path / MANIFEST).exists():
            raise InputError(f"{path}: training would replace this model, which has no checkpoint; use a new --workdir")
        if until == "prepare":
            dataset()
            return None
        devices.barrier("checked")
        if devices.leads():
            workdir.record(config, digests)

        checkpoints = Checkpoints(path)
        if devices.gather(_trained(config, checkpoints, path))[0]:
            log.info("Training in %s is finished.", path)
        else:
            Training(config, set_up(config, dataset()), workdir, checkpoints, signals or Signals()).run()
        if until == "train" or config.data.test == "none":
            return None
        if results := devices.gather(_results(path))[0]:
            return results
        results = _evaluate(config, dataset(), path)
        if devices.leads():
            with workdir.writing():
                write_json(path / RESULTS, results)
        return results


def _trained(config: ConfigDict, checkpoints: Checkpoints, path: epath.Path) -> bool:
    progress = checkpoints.progress()
    if not progress or not progress.finished(config.train.steps, config.train.patience):
        return False
    return holds_model(path, progress.model)


def _evaluate(config: ConfigDict, dataset: Dataset, path: epath.Path) -> dict[str, Any]:
    from viref_jax.evaluation.driver import evaluate  # NLTK takes seconds to import
    from viref_jax.evaluation.protocols import choose_protocols

    test = dataset.test
    assert test
    results = evaluate(
        load_model(path),
        np.unique(test.video).tolist(),
        lambda videos: (dataset.features, test.take(np.isin(test.video, videos))),
        choose_protocols(config.evaluation.all_pairs),
    )
    return results | {"without_tracks": dataset.without_tracks}


def _results(path: epath.Path) -> dict[str, Any] | None:
    """Stored results belong to the current model, as they are removed before it is replaced."""
    try:
        return json.loads((path / RESULTS).read_bytes())
    except (FileNotFoundError, ValueError):
        return None

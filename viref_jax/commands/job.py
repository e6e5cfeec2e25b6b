"""`viref run`, `prepare` and `train`: a job from a config."""

import argparse
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from viref_jax.commands.shared import Commands, add_command
from viref_jax.errors import InputError
from viref_jax.training.signals import Signals

if TYPE_CHECKING:
    from etils import epath

_STAGES = {
    "run": ("evaluate", "prepare what is missing, train, and evaluate into WORKDIR/results.json"),
    "prepare": ("prepare", "read the tracks and videos that a config needs into its feature store"),
    "train": ("train", "prepare what is missing and train"),
}
_DETAILS = """Run the same command again to resume. A trained WORKDIR serves as a --model.
Change any setting with --config.KEY=VALUE, for example:

  --config.data.root=DATA        the folder of track files, videos and dataset_split/
  --config.train.steps=2000
  --config.model.kind=viref_a"""


def declare(commands: Commands) -> None:
    for name, (until, summary) in _STAGES.items():
        parser = add_command(commands, name, summary, _DETAILS)
        parser.add_argument(
            "--config", required=True, metavar="FILE", help="a file, or boxes, viref, viref_a or viref_e"
        )
        parser.add_argument("--workdir", required=True, help="where features, checkpoints, model and results go")
        parser.set_defaults(run=run, until=until, overrides=())


def run(options: argparse.Namespace) -> None:
    with Signals().listening() as signals:
        import fsspec.config
        from etils import epath

        from viref_jax.evaluation.report import report
        from viref_jax.runtime import devices
        from viref_jax.training.config import load_config
        from viref_jax.training.job import run_job
        from viref_jax.training.workdir import CURVES, LOG

        # gcsfs would cache a bucket's listings for ever, and never see what another process wrote.
        fsspec.config.conf.setdefault("gcs", {}).setdefault("use_listings_cache", False)
        if not devices.leads():
            logging.getLogger("viref_jax").setLevel(logging.WARNING)
        config = load_config(options.config, parse_overrides(options.overrides))
        workdir = epath.Path(options.workdir).expanduser()
        results = run_job(config, workdir, options.until, signals)
        if devices.leads() and results:
            print(report(results), flush=True)
        if devices.leads() and options.until != "prepare":
            _draw_curves(workdir / LOG, workdir / CURVES)


def _draw_curves(log: "epath.Path", picture: "epath.Path") -> None:
    if log.exists() and not (picture.exists() and picture.stat().mtime > log.stat().mtime):
        from viref_jax.render.curves import plot_curves

        plot_curves(log, picture)


def parse_overrides(words: Sequence[str]) -> dict[str, str]:
    """Reads `--config.KEY=VALUE` and `--config.KEY VALUE`; config_flags refuses the latter for a boolean."""
    overrides = {}
    remaining = iter(words)
    for word in remaining:
        key, equals, text = word.partition("=")
        value = text if equals else next(remaining, None)
        if not key.startswith("--config.") or value is None:
            raise InputError(f"cannot read {word!r}; a setting is given as --config.KEY=VALUE")
        overrides[key.removeprefix("--config.")] = value
    return overrides

"""Measures a config on whole training videos that it was not trained on. The test split is never read.

python -m tools.accuracy.cross_validate --workdir RUNS --config.data.root=DATA [--config.KEY=VALUE]
"""

import argparse

from tools.accuracy.trials import Trials
from viref_jax.evaluation.driver import combine
from viref_jax.evaluation.report import report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--distil", action="store_true", help="measure a student of three VIREF-a teachers")
    trials = Trials(parser)
    outcomes = []
    for fold in range(trials.options.folds):
        changes: dict[str, object] = {"data.validation": "videos", "data.test": "none"}
        changes |= {"data.fold": fold, "data.folds": trials.options.folds}
        if trials.options.distil:
            changes = trials.teach(f"fold-{fold}-teacher", changes)
        outcomes += trials.run(f"fold-{fold}", changes, "validation", thorough=True)
    print(report(combine(outcomes)))


if __name__ == "__main__":
    main()

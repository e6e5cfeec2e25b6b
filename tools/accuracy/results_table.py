"""Prints the table of variants in docs/model.md: the three models, with and without the discriminative loss.

python -m tools.accuracy.results_table --workdir RUNS --config.data.root=DATA
"""

import argparse
from collections.abc import Sequence

import numpy as np

from tools.accuracy.trials import Trials
from viref_jax.evaluation.comprehension import interval, summarise
from viref_jax.evaluation.driver import Outcome, combine

MODELS = {"viref_a": "VIREF-a", "viref_e": "VIREF-e", "viref": "VIREF"}
LOSSES = {
    "likelihood": {
        "objective.discriminative": 0,
        "model.prior": False,
        "batch.reverse_rival": False,
        "batch.described_rivals": 0,
        "batch.undescribed_rivals": 0,
        "train.monitor": "likelihood",
    },
    "discriminative": {},
}
COLUMNS = ("Model", "Loss", "mAP", "rank-1", "rank-2", "rank-3", "mAP per query", "BLEU-4", "METEOR", "mAP by seed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=2)
    trials = Trials(parser)
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for kind, model in MODELS.items():
        for loss, changes in LOSSES.items():
            variant = {"model.kind": kind, "data.validation": "none", **changes}
            seeds = [
                trials.run(f"{kind}-{loss}-{seed}", variant | {"seed": seed}, "test")
                for seed in range(trials.options.seeds)
            ]
            print(f"| {' | '.join([model, loss, *cells(seeds)])} |", flush=True)


def cells(seeds: Sequence[Sequence[Outcome]]) -> list[str]:
    """Means over the seeds; for mAP and rank-1 also a 95% interval over videos."""
    by_video = np.array(
        [[list(summarise([video.under("comprehension")])["per_video"].values()) for video in run] for run in seeds]
    )  # seed, video, measure
    measures = by_video.mean(axis=0).T
    results = [combine(run) for run in seeds]
    wording = [[result["generation"][name] for result in results] for name in ("bleu4", "meteor")]
    return [
        *("{:.3f} ({:.2f} to {:.2f})".format(values.mean(), *interval(values)) for values in measures[:2]),
        *(f"{values.mean():.3f}" for values in measures[2:]),
        f"{np.mean([result['comprehension']['per_query']['map'] for result in results]):.3f}",
        *("unavailable" if None in values else f"{np.mean(values):.3f}" for values in wording),
        ", ".join(f"{value:.3f}" for value in by_video[..., 0].mean(axis=1)),
    ]


if __name__ == "__main__":
    main()

"""Measures the rules alone, without a sentence. `python -m tools.accuracy` takes the same measures through sentences.

    python -m tools.accuracy.relations [--pets GT_TXT] [--kitti LABELS] [--virat-events DIR]

The staged scenes and simulated squares need no data.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tools.accuracy import boarding, staged, surveyed
from tools.accuracy.occurrences import Finder, by_rules
from viref_jax.sample.filming import Viewpoint
from viref_jax.sample.staging import SCRIPTS

_EYE_LEVEL = Viewpoint(pitch=6.3, distance=15, field=80), Viewpoint(pitch=4.7, distance=20, field=50)


def report_surveys(title: str, finder: Finder, surveys: Sequence[surveyed.Survey], people_only: bool = True) -> None:
    true, false, found, missed = sum(
        np.array([len(cases) for cases in surveyed.judge(find, survey, name, people_only)])
        for survey in surveys
        for find in [finder([survey.scene])]
        for name in surveyed.CLEAR_SECONDS
    )
    print(f"{title}: {true} of {true + false} matches true, {found} of {found + missed} clear cases found")


def report(finder: Finder, options: argparse.Namespace) -> None:
    if options.virat_events:
        find = finder(boarding.read_scenes(options.virat_events))
        for name in boarding.EVENTS:
            print(
                f"VIRAT, {name}: average precision {boarding.average_precision(find, options.virat_events, name):.2f}"
            )
    if options.pets:
        for fps in (7, 10):
            report_surveys(f"PETS09 at {fps} frames a second", finder, [surveyed.read_pets(options.pets, fps)])
    if options.kitti:
        report_surveys("KITTI, people", finder, [surveyed.read_kitti(options.kitti)])
        report_surveys("KITTI, all classes", finder, [surveyed.read_kitti(options.kitti)], people_only=False)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    squares = [surveyed.simulate(seed, viewpoint) for seed in seeds[:4] for viewpoint in _EYE_LEVEL]
    report_surveys("Simulated squares at eye level", finder, squares)
    outcomes = [staged.judge(finder, name, seed) for name in SCRIPTS for seed in seeds]
    first, absent = np.mean(outcomes, axis=0)
    print(f"{len(outcomes)} staged scenes: right first {first:.3f}, absence noticed {absent:.3f}")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pets", type=Path, help="MOTChallenge's gt.txt of PETS09-S2L1")
    parser.add_argument("--kitti", type=Path, help="KITTI tracking labels of a time in which the camera stands")
    parser.add_argument("--virat-events", type=Path, help="a folder with tracks/, videos.csv and events.csv")
    parser.add_argument("--seeds", type=int, default=10, help="staged scenes for each relation")
    parser.add_argument("--first-seed", type=int, default=100, help="the rules were developed on seeds below 100")
    return parser


if __name__ == "__main__":
    report(by_rules, make_parser().parse_args())

"""Prints the figures of docs/accuracy.md, as users meet them: through sentences, `search` and `describe`.

    python -m tools.accuracy [--pets DIR] [--kitti LABELS] [--virat-events DIR] [--metu-viref DIR]

Each figure needs only its own data, and the staged scenes need none.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np

from tools.accuracy import descriptions, relations, sentences, surveyed
from viref_jax.main import main as viref
from viref_jax.sample.staging import SCRIPTS, stage
from viref_jax.tracks.scene import Scene


def report_round_trip(title: str, scenes: list[Scene]) -> None:
    found = [first for scene in scenes for first in descriptions.finds_its_object(sentences.corpus_of([scene]))]
    print(f"{title}: a search for its description finds {sum(found)} of {len(found)} objects first", flush=True)


def main() -> None:
    parser = relations.make_parser()
    parser.description = __doc__
    parser.add_argument("--metu-viref", type=Path, help="the benchmark's folder")
    options = parser.parse_args()
    pets: Path | None = options.pets
    relations.report(sentences.by_search, argparse.Namespace(**vars(options) | {"pets": pets and pets / "gt.txt"}))

    seeds = range(options.first_seed, options.first_seed + options.seeds)
    true = [one.is_true for name in SCRIPTS for seed in seeds[:3] for one in descriptions.judge(stage(name, seed))]
    print(f"{len(true)} descriptions of staged objects: true {np.mean(true):.3f}", flush=True)
    if pets:
        report_round_trip("PETS09", [surveyed.read_pets(pets / "gt.txt").scene])
        subprocess.run([sys.executable, "-m", "tools.accuracy.compare_pets", pets, "--no-whole-sentence"], check=True)
    if options.kitti:
        report_round_trip("KITTI", [surveyed.read_kitti(options.kitti).scene])
    if options.virat_events:
        report_round_trip("VIRAT, every sixth video", relations.boarding.read_scenes(options.virat_events)[::6])
    if root := options.metu_viref:
        shares = ", ".join(f"{name} {share:.3f}" for name, share in sentences.crowd_shares(root).items())
        print(f"METU-VIREF's training sentences: {shares}", flush=True)
        viref(["evaluate", f"--expressions={root}/dataset_split/test_refexp.csv", f"--tracks={root}", "--search"])


if __name__ == "__main__":
    main()

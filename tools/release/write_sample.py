"""Writes a small made-up data set in the benchmark's layout: `python -m tools.release.write_sample FOLDER`."""

import argparse
from pathlib import Path

from viref_jax.sample.dataset import write_dataset

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_dataset(parser.parse_args().folder, train=24, test=6)

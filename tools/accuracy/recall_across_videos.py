"""Searches one index of all the videos that a file of expressions names, and reports recall@10 beside chance.

    python -m tools.accuracy.recall_across_videos --data DATA [--expressions CSV] [--model DIR] [--sample N] [--json]

DATA is the unpacked benchmark. Only boxes and classes are used, so a sentence fits many pairs besides its own.
"""

import argparse
import json
import math
from pathlib import Path

import numpy as np
from tqdm import tqdm

from viref_jax.data.expressions import read_expressions
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.footage import read_footage
from viref_jax.inference.scorer import words_of
from viref_jax.models.folder import load_model
from viref_jax.runtime import devices
from viref_jax.search.engine import search_catalogue
from viref_jax.tracks.source import Source, find_recordings

TOP = 10


def recall(data: Path, expressions: Path, model_folder: str | None, sample: int, seed: int) -> dict:
    model, rows = load_model(model_folder), read_expressions(expressions)
    recordings = find_recordings(Source(data), {row.video for row in rows})
    # This is what an index of these videos holds.
    catalogue = Catalogue.join([Catalogue.of(read_footage(model, recording), model) for recording in recordings])
    is_pair = np.not_equal(*catalogue.candidates.pairs.T)
    counts = np.bincount(
        catalogue.trajectories.video[catalogue.candidates.pairs[is_pair, 0]], minlength=len(recordings)
    )
    pairs_of = {recording.name: int(count) for recording, count in zip(recordings, counts, strict=True)}
    rows = [row for row in rows if row.video in pairs_of]
    if 0 < sample < len(rows):
        rows = [rows[n] for n in np.random.default_rng(seed).choice(len(rows), sample, replace=False)]

    found, hits, total = {}, [], int(counts.sum())
    for row in tqdm(rows, unit="sentence", leave=False, disable=None):
        key = tuple(words_of(model, row.text))  # sentences that the model reads alike are searched once
        if key not in found:
            found[key] = [match[:3] for match in search_catalogue(model, row.text, catalogue, TOP, exact=False).matches]
        missed = math.comb(total - pairs_of[row.video], TOP) / math.comb(total, TOP)
        in_video = any(video == row.video for video, _, _ in found[key])
        hits.append(((row.video, row.main, row.context) in found[key], in_video, 1 - missed))
    pair, video, video_chance = np.mean(hits, axis=0).tolist()
    return {
        "videos": len(recordings),
        "pairs": total,
        "sentences": len(rows),
        "pair": {"recall": pair, "chance": TOP / total},
        "video": {"recall": video, "chance": video_chance},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", required=True, type=Path)
    parser.add_argument("--expressions", type=Path, help="default: DATA's test split")
    parser.add_argument("--model")
    parser.add_argument("--sample", type=int, default=0, metavar="N", help="search a seeded sample of the sentences")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    devices.start()
    expressions = options.expressions or options.data / "dataset_split" / "test_refexp.csv"
    results = recall(options.data, expressions, options.model, options.sample, options.seed)
    if options.json:
        print(json.dumps(results, indent=1))
        return
    print("{sentences:,} sentences against {pairs:,} pairs in {videos} videos".format(**results))
    for name, meaning in (("pair", "the described pair"), ("video", "any pair of its video")):
        print("{} is in the top 10: {recall:.4f} (chance {chance:.4f})".format(meaning, **results[name]))


if __name__ == "__main__":
    main()

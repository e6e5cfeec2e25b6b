"""Times searches of an index, and checks that the shortlist finds what scoring every pair finds.

    python -m tools.benchmarks.search --data DATA [--pets PETS09] [--only speed|recall] [--model DIR] [--json]

DATA is the unpacked benchmark. PETS09 holds gt.txt and vtest.avi; with it, whole processes are timed too.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import viref_jax
from viref_jax.data.expressions import read_expressions
from viref_jax.features.streams import Features
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.columns import map_catalogue, write_catalogue
from viref_jax.index.reader import Index
from viref_jax.inference.scorer import Scorer, words_of
from viref_jax.models.folder import SHIPPED, Model, load_model
from viref_jax.runtime.allocator import reuse_freed_memory
from viref_jax.search.engine import search_catalogue

TOP = 10


def timed(job: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return job(*arguments, **options), time.perf_counter() - start


def score_all(model: Model, catalogue: Catalogue, sentence: str) -> int:
    """What a search without bounds or estimates does, given the windows. Returns the number of pairs."""
    pairs = np.flatnonzero(np.not_equal(*catalogue.candidates.pairs.T))
    windows, _ = catalogue.windows(pairs)
    return Scorer(model, Features(catalogue.trajectories)).score([sentence], windows).pair_joint().size


def search(model: Model, catalogue: Catalogue, sentences: list[str]) -> dict[str, Any]:
    """The time of a warm search, and the most memory that NumPy and Python held for one search."""
    search_catalogue(model, sentences[0], catalogue, TOP, exact=False)
    seconds = [timed(search_catalogue, model, sentence, catalogue, TOP, exact=False)[1] for sentence in sentences]
    tracemalloc.start()
    search_catalogue(model, sentences[0], catalogue, TOP, exact=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "median_s": float(np.median(seconds)),
        "slowest_s": max(seconds),
        "peak_mb": peak / 1e6,
        "mapped_mb": sum(column.nbytes for column in catalogue.columns.values()) / 1e6,
    }


def model_of(index: Index) -> Model:
    return index.model() or load_model()


def speed(index: Index, sentences: list[str], scratch: Path) -> dict[str, Any]:
    model, catalogue = model_of(index), index.catalogue
    short = search(model, catalogue, sentences)
    typical = sorted(sentences, key=lambda sentence: len(words_of(model, sentence)))[len(sentences) // 2]
    pairs, every = timed(score_all, model, catalogue, typical)
    write_catalogue(scratch / "tenfold", [catalogue] * 10)
    return {
        "pairs": pairs,
        "score_all_s": every,
        "shortlist": short | {"speed_up": every / short["median_s"]},
        "ten_copies": search(model, map_catalogue(scratch / "tenfold", None, {}), sentences),
    }


def recall(index: Index, sentences: list[str]) -> dict[str, float]:
    def top(sentence: str, exact: bool) -> set[tuple]:
        return {
            match[:3]
            for match in search_catalogue(model_of(index), sentence, index.catalogue, TOP, exact=exact).matches
        }

    shares = [len(top(sentence, False) & top(sentence, True)) / TOP for sentence in sentences]
    return {"mean": float(np.mean(shares)), "lowest": min(shares)}


def large_index(options: argparse.Namespace, scratch: Path) -> dict[str, Any]:
    folder = options.index or scratch / "large"
    changes, indexing = timed(viref_jax.load(options.model or SHIPPED).index, options.data, folder)
    texts = [row.text for row in read_expressions(options.data / "dataset_split" / "val_refexp.csv")]
    sentences = np.random.default_rng(options.seed).choice(texts, options.sentences, replace=False).tolist()
    results: dict[str, Any] = {} if changes.kept else {"indexing_s": indexing}
    if options.only != "recall":
        results |= speed(Index(folder), sentences, scratch)
    if options.only != "speed":
        results["recall"] = recall(Index(folder), sentences)
    return results


def processes(options: argparse.Namespace, scratch: Path) -> dict[str, float]:
    """Seconds for whole processes: the best of three turns, each with a new sentence, after one that fills caches."""
    # Libraries that are compiled anew at every import would slow both sides, and flatter the ratio.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}

    def run(*words: object) -> float:
        command = [sys.executable, *map(str, words)]
        return timed(subprocess.run, command, env=environment, check=True, capture_output=True)[1]

    viref = ("-m", "viref_jax.main")
    make = (*viref, "index", "--tracks", options.pets / "gt.txt", *(["--model", options.model] * bool(options.model)))
    run(*make, "--fps", 10, "--size", "768x576", "--label", "person", "--out", scratch / "boxes")
    run(*make, "--video", options.pets / "vtest.avi", "--out", scratch / "video")
    turns = []
    for colour in ("blue", "black", "brown", "grey"):
        search = (*viref, "search", f"a man in a {colour} jacket walking behind a woman in red", "--index")
        turns.append((run("-c", "import flax.nnx"), run(*search, scratch / "boxes"), run(*search, scratch / "video")))
    names = "import_flax_s", "search_boxes_s", "search_video_s"
    return dict(zip(names, np.min(turns[1:], axis=0).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--pets", type=Path)
    parser.add_argument("--only", choices=("speed", "recall"), help="of DATA's index; recall needs no idle machine")
    parser.add_argument("--model")
    parser.add_argument("--index", type=Path, help="keep DATA's index here, and reuse it")
    parser.add_argument("--sentences", type=int, default=30, help="drawn from the validation file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if not options.data and not options.pets:
        parser.error("give --data, --pets or both")
    reuse_freed_memory()  # as the commands do
    with tempfile.TemporaryDirectory() as scratch:
        results = large_index(options, Path(scratch)) if options.data else {}
        results |= {"processes": processes(options, Path(scratch))} if options.pets else {}
    if options.json:
        print(json.dumps(results, indent=1))
        return
    for group, values in results.items():
        for name, value in values.items() if isinstance(values, dict) else [("", values)]:
            print(f"{f'{group} {name}':30}{round(value, 3):>12,}")


if __name__ == "__main__":
    main()

"""Times indexing, searching and describing through the public API, here and in another checkout, turn by turn.

    python -m tools.benchmarks.search [--data DATA] [--only NAME ...] [--jobs JOB ...] [--against CHECKOUT] [--keep DIR]

DATA is the unpacked benchmark. The crowd and the ten hours are made up, and need no data.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

SENTENCES = (
    "a person walking behind a parked car",
    "a person following another person",
    "a car driving past a parked car",
    "a car parked next to another car",
    "a person getting into a vehicle",
    "two people walking together",
    "a person walking in the opposite direction of another person",
    "a car turning left",
    "a person standing near a car",
)
FOUR_OBJECTS = (
    "a person following a person who is passing a car that is near another car",
    "a person walking next to a person while a car is passing another car",
    "a person between two people who is near a car",
)
WHEN_ASKED = (
    "a person left of a car",
    "a person far from a car",
    "a person between two cars",
    "a person within 3 metres of a car",
    "a car going faster than 20 km/h",
)
_QUESTIONS = {"search": SENTENCES, "four objects": FOUR_OBJECTS, "detected when asked": WHEN_ASKED}
_JOBS = ("index", *_QUESTIONS, "process")
_ONLY_HERE = ("four objects", "detected when asked")  # release 0.1.0 cannot answer these
_CROWDS = {"crowd": (200, 60, 60), "ten-hours": (20, 36_000, 20)}  # in view, seconds, and seconds that each stays


def timed(job: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    job(*arguments, **options)
    return time.perf_counter() - start


def measure(job: str, tracks: str, index: str, options: dict[str, Any]) -> dict[str, float]:
    """Runs in a process of its own, on whichever checkout is first on its path."""
    import viref_jax

    viref = viref_jax.load()
    if job == "index":
        return {"indexing, s": timed(viref.index, tracks, index, **options)}
    sentences = _QUESTIONS[job]
    first, *_ = [timed(viref.search, sentence, index) for sentence in sentences]
    seconds = [timed(viref.search, sentence, index) for sentence in sentences]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    figures = {f"{job}, median s": median(seconds), f"{job}, slowest s": max(seconds), f"{job}, peak MB": peak}
    if job == "detected when asked":
        figures[f"{job}, the first s"] = first
    if job == "search":
        videos = json.loads(next(Path(index).glob("*/catalogue.json")).read_text())["videos"]
        ids, name = max(((video["ids"], video["facts"][0]) for video in videos), key=lambda video: len(video[0]))
        described = [timed(viref.describe, index, id_, name=name) for id_ in (ids[0], *ids[:: len(ids) // 5])]
        figures["describe in the most crowded video, median s"] = median(described[1:])
    return figures


def in_checkout(checkout: Path, *words: object) -> str:
    environment = os.environ | {"PYTHONPATH": str(checkout), "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, env=environment, cwd=checkout, check=True, capture_output=True, text=True).stdout


def compare(
    name: str, tracks: Path, options: dict[str, Any], checkouts: list[Path], scratch: Path, jobs: Sequence[str]
) -> None:
    figures: dict[str, list[float]] = {}
    for job in jobs:
        for number, checkout in enumerate(checkouts[: 1 if job in _ONLY_HERE else None]):
            index = scratch / f"{name}-{number}"
            if job == "process":
                command = "-m", "viref_jax.main", "search", SENTENCES[0], "--index", index
                found = {"`viref search --index`, s": min(timed(in_checkout, checkout, *command) for _ in range(3))}
            elif job == "index" and index.exists():
                continue
            else:
                request = json.dumps([job, str(tracks), str(index), options])
                found = json.loads(in_checkout(checkout, "-P", Path(__file__).resolve(), "--measure", request))
            for key, value in found.items():
                figures.setdefault(key, []).append(value)
    print(name)
    for key, values in figures.items():
        ratio = f"{values[1] / values[0]:10.1f}x" if len(values) > 1 else ""
        print(f"  {key:48}" + "".join(f"{value:10.3f}" for value in values) + ratio, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--only", nargs="+", choices=("benchmark", "ten-copies", *_CROWDS))
    parser.add_argument("--jobs", nargs="+", choices=_JOBS, default=_JOBS, help="a missing index is always made")
    parser.add_argument("--against", type=Path, help="a checkout of another release, to time beside this one")
    parser.add_argument("--keep", type=Path, help="keep the inputs and indexes in this folder, and use them again")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return print(json.dumps(measure(*json.loads(options.measure))))
    from tools.benchmarks import crowds

    checkouts = [Path(__file__).resolve().parents[2], *([options.against.resolve()] if options.against else [])]
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        for name in options.only or (*("benchmark", "ten-copies") * bool(options.data), *_CROWDS):
            tracks, reading = scratch / f"{name}.csv", {"fps": crowds.FPS, "size": crowds.SIZE, "classes": "coco"}
            if name not in _CROWDS:
                tracks, reading = options.data.resolve(), {}
            elif not tracks.exists():
                crowds.write_crowd(tracks, *_CROWDS[name])
            tracks = copies(tracks, scratch / name) if name == "ten-copies" else tracks
            compare(
                name, tracks, reading, checkouts, scratch, ["index", *(job for job in options.jobs if job != "index")]
            )


def copies(data: Path, folder: Path) -> Path:
    """Ten links to each of the benchmark's VIRAT files, which hold all but a few of its pairs."""
    if not folder.exists():
        folder.mkdir()
        for file in data.rglob("*.viratdata.objects.txt"):
            for number in range(10):
                (folder / file.name.replace(".", f"_copy{number}.", 1)).symlink_to(file)
    return folder


if __name__ == "__main__":
    main()

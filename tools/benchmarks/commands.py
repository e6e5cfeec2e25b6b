"""Times every command, Python call and web request on a small and a large input. See docs/speed.md.

    python -m tools.benchmarks.commands --data DATA --authors AUTHORS_DIR [--only prepare evaluate] [--json]

Small is a made-up data set of 30 scenes, or one of them. Large is DATA, the unpacked benchmark, or its most crowded
video. AUTHORS_DIR is any folder in the authors' layout; for the large import, its videos are repeated.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import viref_jax
from tools.benchmarks.load_server import serving
from viref_jax.runtime.allocator import reuse_freed_memory
from viref_jax.sample.dataset import write_dataset
from viref_jax.tracks.source import Source, find_recordings

SENTENCES = "a person walking past a parked car", "a person walking toward a parked car"
FEATURE_FILES = 50_000  # of the large import
# A child's peak memory starts at its parent's size, so a small process stands between.
_WATCH = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)"""
Row = dict[str, float]


class Input(NamedTuple):
    data: Path
    tracks: Path  # of one video
    main: str  # one of its tracks
    authors: Path
    index: Path


def commands(given: Input, out: Path, sentence: str) -> dict[str, tuple[object, ...]]:
    job = "--config", "boxes", "--workdir", out, f"--config.data.root={given.data}"
    video = "--tracks", given.tracks, "--metadata", given.data / "videos.csv"
    expressions = given.data / "dataset_split" / "train_refexp.csv"
    return {
        "prepare": ("prepare", *job),
        "train": ("train", *job, "--config.train.steps=100"),
        "evaluate": ("evaluate", "--expressions", expressions.with_stem("val_refexp"), "--tracks", given.data),
        "import": ("import", given.authors, "--out", out),
        "index": ("index", "--tracks", given.data, "--out", out),
        "search --tracks": ("search", sentence, *video),
        "search --index": ("search", sentence, "--index", given.index),
        "describe": ("describe", *video, "--main", given.main),
        "demo": ("demo", "--out", out),
    }


def process(words: tuple[object, ...], cache: Path) -> tuple[float, float]:
    """Seconds, and peak gigabytes."""
    settings = {"JAX_COMPILATION_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": ""}
    start = time.perf_counter()
    command = [sys.executable, "-c", _WATCH, sys.executable, *map(str, words)]
    ended = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)
    if ended.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{ended.stderr}")
    return time.perf_counter() - start, int(ended.stdout.split()[-1]) * 1024 / 1e9


def time_command(name: str, given: Input) -> Row:
    """First with nothing compiled, then again with another sentence and a new output folder."""
    with tempfile.TemporaryDirectory() as scratch:
        (first, _), (again, peak) = (
            process(("-m", "viref_jax.main", *commands(given, Path(scratch, text), text)[name]), Path(scratch, "cache"))
            for text in SENTENCES
        )
    return {"first_s": first, "again_s": again, "peak_gb": peak}


def time_call(call: Callable[[str], object]) -> Row:
    """Of the second call, which has a new sentence."""
    call(SENTENCES[0])
    start = time.perf_counter()
    call(SENTENCES[1])
    return {"again_s": time.perf_counter() - start}


def time_python(given: Input) -> Iterator[tuple[str, Row]]:
    viref, video = viref_jax.load(), {"tracks": given.tracks, "metadata": given.data / "videos.csv"}
    best = viref.search(SENTENCES[0], given.index)[0]
    yield "search(tracks)", time_call(partial(viref.search, **video))
    yield "search(index)", time_call(partial(viref.search, tracks=given.index))
    yield "describe(tracks)", time_call(lambda _: viref.describe(main=given.main, **video))
    pair = {"tracks": given.index, "main": best.main, "context": best.context, "name": best.video}
    yield "score(index)", time_call(partial(viref.score, **pair))


def time_web(given: Input) -> Iterator[tuple[str, Row]]:
    start = time.perf_counter()
    with serving(str(given.index)) as (_, client):
        yield "serve, until it listens", {"first_s": time.perf_counter() - start}
        found = {}

        def search(sentence: str) -> None:
            found[sentence] = client.get("api/search", params={"q": sentence}).raise_for_status().json()["results"]

        def about(route: str, sentence: str) -> None:
            result = found[SENTENCES[0]][SENTENCES.index(sentence)]  # a new one each time, so that no cache holds it
            moment = {key: result[key] for key in ("video", "main", "context")}
            moment |= {"start": max(result["start_s"], 0), "end": result["end_s"]}
            client.get(f"api/{route}", params=moment).raise_for_status()

        yield "GET search", time_call(search)
        for route in ("describe", "thumbnail", "clip", "tracks"):
            yield f"GET {route}", time_call(partial(about, route))


def repeat_videos(authors: Path, out: Path) -> Path:
    shutil.copytree(authors, out)
    files, rates = list(out.glob("features/*/*__*")), (out / "features" / "video_fps")
    if not files:
        sys.exit(f"{authors}: no features in the authors' layout")
    copies = range(FEATURE_FILES // len(files))
    for file in files:
        for copy in copies:
            shutil.copyfile(file, file.with_name(f"{copy}-{file.name}"))
    lines = rates.read_text().splitlines()
    rates.write_text("\n".join([*lines, *(f"{copy}-{line}" for copy in copies for line in lines)]))
    return out


def make_input(data: Path, authors: Path, index: Path) -> Input:
    scene = max((each.read() for each in find_recordings(Source(data))), key=lambda scene: len(scene.tracks))
    (tracks,) = data.rglob(f"{scene.name}.viratdata.objects.txt")
    viref_jax.load().index(data, index)
    return Input(data, tracks, str(scene.tracks[0].id), authors, index)


def measure(given: Input, only: list[str] | None) -> Iterator[tuple[str, Row]]:
    for name in commands(given, Path(), ""):
        if not only or name.split()[0] in only:
            yield name, time_command(name, given)
    for name, timer in ("python", time_python), ("web", time_web):
        if not only or name in only:
            yield from timer(given)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--authors", type=Path, required=True)
    parser.add_argument("--only", nargs="+", help="commands by name, python or web")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    reuse_freed_memory()
    report: dict[str, Row] = {}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        write_dataset(scratch / "sample", train=24, test=6)
        inputs = {
            "small": make_input(scratch / "sample", options.authors, scratch / "small"),
            "large": make_input(options.data, repeat_videos(options.authors, scratch / "authors"), scratch / "large"),
        }
        report["import flax.nnx"] = {"again_s": min(process(("-c", "import flax.nnx"), scratch)[0] for _ in range(3))}
        for size, given in inputs.items():
            for name, row in measure(given, options.only):
                report[f"{name}, {size}"] = row
                print(f"{name}, {size}: {row}", file=sys.stderr)
    if options.json:
        print(json.dumps(report, indent=1))
        return
    for name, row in report.items():
        print(f"{name:32}", "  ".join(f"{figure} {value:7.3f}" for figure, value in row.items()))


if __name__ == "__main__":
    main()

"""Times every command, Python call and web request on a small and a large input. See docs/speed.md.

    python -m tools.benchmarks.commands --data DATA --video VIDEO --authors AUTHORS_DIR [--only search web] [--json]

Small is a made-up data set of 36 scenes or one of them, and the demo's video. Large is DATA, the unpacked benchmark, or
its most crowded video, and VIDEO, which shows people. AUTHORS_DIR is any folder in the authors' layout; for the large
import, its videos are repeated.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from huggingface_hub.constants import HF_HUB_CACHE

from tools.benchmarks.calls import Row, time_python, time_web
from tools.benchmarks.inputs import FILMED, SENTENCES, Input, Sentences, large_input, small_input
from viref_jax.runtime.allocator import reuse_freed_memory

# A child's peak memory starts at its parent's size, so a small process stands between.
_WATCH = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)"""
_UPDATES = ("index, nothing changed", "index --zones alone")  # their output folder starts as a copy of the index


def commands(given: Input, out: Path, say: Sentences) -> dict[str, tuple[object, ...]]:
    job = "--config", "boxes", "--workdir", out, f"--config.data.root={given.data}"
    tracks, index = ("--tracks", given.tracks, "--metadata", given.data / "videos.csv"), ("--index", given.index)
    filmed = "search", FILMED, *index, "--name", given.video.stem, "--top", 3
    expressions = given.data / "dataset_split" / "val_refexp.csv"
    return {
        "--help": ("--help",),
        "demo": ("demo", "--out", out),
        "track": ("track", given.video, "--out", out),
        "index --tracks --zones": ("index", "--tracks", given.data, "--zones", given.zones, "--out", out),
        "index --tracks --video": ("index", "--tracks", given.video_tracks, "--video", given.video, "--out", out),
        "index, nothing changed": ("index", "--tracks", given.data, "--out", out),
        "index --zones alone": ("index", "--zones", given.zones, "--out", out),
        "search --tracks": ("search", say.pair, *tracks),
        "search --index": ("search", say.pair, *index),
        "search --all --csv": ("search", say.pair, *index, "--all", "--csv", out / "all.csv"),
        "search --name --from --to": ("search", say.pair, *index, "--name", given.name, "--from", 2, "--to", "1:00"),
        "search, a zone": ("search", say.place, *index),
        "search, a new look": ("search", say.look, *index),
        "search --pictures, 3": (*filmed, "--pictures", out),
        "search --clips, 3": (*filmed, "--clips", out),
        "search --attention, 3": ("search", say.pair, *index, "--top", 3, "--attention", out),
        "describe --tracks": ("describe", *tracks, "--main", given.main),
        "describe --index": ("describe", *index, "--name", given.name, "--main", given.main),
        "prepare": ("prepare", *job),
        "train, 100 steps": ("train", *job, "--config.train.steps=100"),
        "evaluate": ("evaluate", "--expressions", expressions, "--tracks", given.data),
        "import": ("import", given.authors, "--out", out),
    }


def process(words: tuple[object, ...], compiled: Path) -> tuple[float, float]:
    """Seconds, and peak gigabytes. Of the user's caches it has only compiled code and downloads, so no tracks."""
    with tempfile.TemporaryDirectory() as caches:
        settings = {"JAX_COMPILATION_CACHE_DIR": str(compiled), "XDG_CACHE_HOME": caches, "HF_HUB_CACHE": HF_HUB_CACHE}
        environment = os.environ | settings | {"PYTHONDONTWRITEBYTECODE": ""}
        start = time.perf_counter()
        command = [sys.executable, "-c", _WATCH, sys.executable, "-m", "viref_jax.main", *map(str, words)]
        ended = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
    if ended.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{ended.stderr}")
    return seconds, int(ended.stdout.split()[-1]) * 1024 / 1e9


def time_command(name: str, given: Input, compiled: Path, turns: list[str]) -> Row:
    """First with nothing compiled, then again with other sentences and a new output folder."""
    row = {}
    for turn, say in zip(("first", "again"), SENTENCES, strict=True):
        if turn in turns:
            if turn == "first":
                shutil.rmtree(compiled, ignore_errors=True)
            with tempfile.TemporaryDirectory() as scratch:
                out = Path(scratch, "out")
                if name in _UPDATES:
                    shutil.copytree(given.index, out)
                row[f"{turn}_s"], row["peak_gb"] = process(commands(given, out, say)[name], compiled)
    return row


def measure(given: Input, only: list[str], turns: list[str]) -> Iterator[tuple[str, Row]]:
    for name in commands(given, Path(), SENTENCES[0]):
        if name.startswith(tuple(only)):
            yield name, time_command(name, given, given.index.with_name("compiled") / name, turns)
    for name, timer in ("python", time_python), ("web", time_web):
        if name.startswith(tuple(only)):
            yield from timer(given)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--data", type=Path, required=True)
    add("--video", type=Path, required=True)
    add("--authors", type=Path, required=True)
    add("--only", nargs="+", default=[""], help="commands by the start of their names, python or web")
    add("--sizes", nargs="+", choices=("small", "large"), default=("small", "large"))
    add("--turns", nargs="+", choices=("first", "again"), default=("first", "again"), help="of each command")
    add("--keep", type=Path, help="keep the inputs and compiled code in this folder, and use them again")
    add("--json", action="store_true")
    options = parser.parse_args()
    reuse_freed_memory()
    report: dict[str, Row] = {}
    with tempfile.TemporaryDirectory() as temporary:
        for size in options.sizes:
            folder = (options.keep or Path(temporary)) / size
            if size == "small":
                given = small_input(options.authors, folder)
            else:
                given = large_input(options.data, options.video, options.authors, folder)
            for name, row in measure(given, options.only, options.turns):
                report[f"{name}, {size}"] = row
                figures = "  ".join(f"{figure} {value:7.3f}" for figure, value in row.items())
                print(f"{size:6}{name:40}{figures}", file=sys.stderr if options.json else sys.stdout, flush=True)
    if options.json:
        print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()

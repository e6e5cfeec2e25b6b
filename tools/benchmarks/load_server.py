"""Starts `viref serve` on loopback, sends it rounds of requests from many clients, and prints errors and memory.

    python -m tools.benchmarks.load_server --index INDEX [--add VIDEO]

Every visit is a search, its first result's thumbnail, clip and tracks, and a description. Moments all differ, so the
caches fill and never help. With --add, the rounds go on until that video has been uploaded and indexed. The server gets
a copy of the index. Memory is read from /proc, so this needs Linux.
"""

import argparse
import itertools
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx

_SENTENCES = (
    "a person walking behind another person",
    "a car parked next to another car",
    "a person walking past a parked car",
    "a car following another car",
)


@contextmanager
def serving(index: str | Path, checkout: Path | None = None) -> Iterator[tuple[int, httpx.Client]]:
    """The server's process id, and a client of it. It runs the code of `checkout`, or else ours."""
    command = [sys.executable, "-m", "viref_jax.main", "serve", "--port", "0", "--index"]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(
            [*command, shutil.copytree(index, f"{scratch}/index")],
            stdout=subprocess.PIPE,
            text=True,
            cwd=checkout,
            env=environment,
        ) as server,
    ):
        try:
            if not (server.stdout and (address := re.search(r"http://\S+", server.stdout.readline()))):
                sys.exit("the server did not start")
            with httpx.Client(base_url=address[0], timeout=300, trust_env=False) as client:
                yield server.pid, client
        finally:
            server.terminate()


def visit(client: httpx.Client, seconds: float, number: int) -> tuple[int, float]:
    """The number of requests that failed, and the seconds that the search took."""
    sentence = _SENTENCES[number % len(_SENTENCES)]
    began = time.perf_counter()
    try:
        best = client.get("api/search", params={"q": sentence}).raise_for_status().json()["results"][0]
        took, start = time.perf_counter() - began, max(best["start_s"], 0) + number / 1e5
        moment = {key: best[key] for key in ("video", "main", "context")} | {"start": start, "end": start + seconds}
        answers = [client.get(f"api/{route}", params=moment) for route in ("thumbnail", "clip", "tracks", "describe")]
    except httpx.HTTPError as error:
        print(repr(error), file=sys.stderr)
        return 1, time.perf_counter() - began
    return sum(answer.is_error for answer in answers), took


def upload(client: httpx.Client, video: Path, tracks: Path | None = None) -> None:
    with video.open("rb") as file:
        files = {"video": file} | ({"tracks": (tracks.name, tracks.read_bytes())} if tracks else {})
        origin = str(client.base_url).rstrip("/")
        client.post("api/uploads", files=files, headers={"Origin": origin}).raise_for_status()


def upload_state(client: httpx.Client) -> str:
    uploads = client.get("api/uploads").json()["uploads"]
    return (uploads[-1]["error"] or uploads[-1]["state"]) if uploads else "none"


def resident_megabytes(process: int) -> int:
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    return int(fields["VmRSS"].split()[0]) >> 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--index", required=True)
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=12, help="each is one visit by every client")
    parser.add_argument("--seconds", type=float, default=8.0, help="of each clip")
    parser.add_argument("--add", type=Path, metavar="VIDEO", help="upload this video before the first round")
    options = parser.parse_args()

    with serving(options.index) as (server, client), ThreadPoolExecutor(options.clients) as pool:
        run, numbers = partial(visit, client, options.seconds), itertools.count()
        print(f"first search: {run(next(numbers))[1]:.3f} s, {resident_megabytes(server)} MB")
        if options.add:
            upload(client, options.add)
        print("round  errors  median search (s)  memory (MB)  upload")
        for number in itertools.count(1):
            errors, times = zip(*pool.map(run, itertools.islice(numbers, options.clients)), strict=True)
            memory, state = resident_megabytes(server), upload_state(client)
            print(f"{number:5}  {sum(errors):6}  {statistics.median(times):17.3f}  {memory:11}  {state}", flush=True)
            if number >= options.rounds and state not in ("waiting", "working"):
                break


if __name__ == "__main__":
    main()

"""Times VIREF at the paper's sizes against two PyTorch baselines and the machine's limit. See docs/speed.md.

    python -m tools.benchmark --data DATA [--jobs rank train] [--sides float32 B] [--effort 4] [--json]

DATA is the unpacked benchmark; it needs no videos. Where JAX finds a GPU, all sides run on it.
"""

import argparse
import json
import multiprocessing
import os
import platform
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

if not __package__:  # run as a file
    sys.path.insert(0, str(Path(__file__).parents[1]))

import jax
import torch

from tools.benchmarks import agreement
from tools.benchmarks.floor import matrix_rate
from tools.benchmarks.jobs import JOBS, Job, protocol
from tools.benchmarks.sides import torch_device
from tools.benchmarks.timing import Figures, Stopwatch, peak_memory, table_5
from tools.benchmarks.workload import Workload, random_network
from viref_jax.errors import InputError
from viref_jax.models.viref import VirefNetwork
from viref_jax.runtime import accelerator
from viref_jax.runtime.allocator import reuse_freed_memory

SIDES = ("float32", "top10", "bfloat16", "A", "A+", "B", "B16")  # see docs/speed.md
_BASELINES = SIDES[3:]
_GPU_EFFORT = {"rank": 4, "protocol": 1000, "train": 1000, "describe": 1000}  # all but ranking are timed whole
_AMPLE_MEMORY = 50e9  # bytes; eight of our processes and the baselines of one job
_TURNS = 3


def fresh_process(reuse_memory: bool = True) -> ProcessPoolExecutor:
    """So that no side inherits another's memory, threads or compiled code."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tools.benchmarks.timing", "torch._dynamo"])  # Adam imports the latter
    return ProcessPoolExecutor(1, context, reuse_freed_memory if reuse_memory else None)


def in_fresh_process[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    with fresh_process() as process:
        return process.submit(function, *arguments).result()


def inspect_machine() -> Figures:
    device = torch_device()
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("JAX finds a GPU but PyTorch does not; install its CUDA build, or set JAX_PLATFORMS=cpu")
    return {
        "backend": jax.default_backend(),
        "device": jax.devices()[0].device_kind if device == "cuda" else f"{os.cpu_count()} cores, {platform.machine()}",
        "versions": {"jax": jax.__version__, "torch": str(torch.__version__), "cudnn": torch.backends.cudnn.version()},
        "torch_device": device,
        "fast_bfloat16": accelerator.has_fast_bfloat16(),
        "memory": accelerator.memory() if device == "cuda" else None,
    }


def check[Result](workload: Workload, compare: Callable[..., Result], platform: str | None = None) -> Result:
    """On the shortest and the middle one of the test pairs, so that padding takes part."""
    if platform:
        jax.config.update("jax_platforms", platform)
        assert jax.default_backend() == platform, "JAX had already started"
    order = workload.pairs(workload.test.pairs, width=1).lengths.argsort(kind="stable")
    examples = workload.test.take(order[[0, len(order) // 2]])
    return compare(random_network(workload.architecture), workload.pairs(examples.pairs), workload.sentences(examples))


def check_all(workload: Workload, on_gpu: bool, rounds: bool) -> Figures:
    """Nothing is timed here, so the checks run side by side."""
    with ThreadPoolExecutor() as pool:
        start = partial(pool.submit, in_fresh_process)
        sides = start(check, workload, agreement.differences)
        devices = [start(check, workload, agreement.results, platform) for platform in (None, "cpu") if on_gpu]
        rounding = start(check_bfloat16, workload) if rounds else None
    differences = sides.result()
    if on_gpu:
        gpu, cpu = (device.result() for device in devices)
        differences |= {f"{name}, CPU": float(abs(gpu[name] - cpu[name]).max()) for name in gpu}
    if wrong := {name: gap for name, gap in differences.items() if not gap <= agreement.TOLERANCE}:
        raise InputError(f"the sides disagree, so nothing was timed: {wrong}")
    return {"differences": differences} | ({"bfloat16": rounding.result()} if rounding else {})


def check_bfloat16(workload: Workload) -> dict[str, float]:
    pairs, examples = protocol(workload, 1).questions[-1]
    network = random_network(workload.architecture)
    assert isinstance(network, VirefNetwork)
    return agreement.rounding(network, workload.pairs(pairs), workload.sentences(examples))


class Runner:
    """One side of one job, in a process of its own. Making it starts its first pass."""

    def __init__(self, workload: Workload, job: Job, side: str) -> None:
        self._process, self._scratch = fresh_process(reuse_memory=side != "A"), tempfile.TemporaryDirectory()
        self.first = self._process.submit(Stopwatch.set_up, workload, job, side, Path(self._scratch.name))

    def call[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        return self._process.submit(function, *arguments).result()

    def close(self) -> None:
        self._process.shutdown()
        self._scratch.cleanup()


def time_job(workload: Workload, job: Job, sides: list[str], device: str, started: dict[str, Runner]) -> Figures:
    """The sides take turns, so that a machine whose speed drifts treats them alike."""
    with ExitStack() as stack:
        meter, runners = stack.enter_context(fresh_process()), {}
        for side in sides:
            runners[side] = stack.enter_context(closing(started.get(side) or Runner(workload, job, side)))
            if not started:
                runners[side].first.result()
        first = {side: runner.first.result() for side, runner in runners.items()}
        rates, laps, figures = [], [], {}
        for _ in range(_TURNS):
            rates.append(meter.submit(matrix_rate, device).result())
            laps.append({side: runner.call(Stopwatch.lap) for side, runner in runners.items()})
        for side, runner in runners.items():
            turns = [lap[side] for lap in laps]
            figures[side] = {"seconds": median(turns), "turns": turns} | runner.call(peak_memory, side)
            if side not in _BASELINES:
                figures[side]["start_seconds"] = max(first[side] - median(turns), 0) * job.sampled / job.whole
    facts = {"title": job.title, "units": job.units, "sampled_share": job.sampled / job.whole}
    return facts | {"matrix_gflops": max(rates) / 1e9, "floor_seconds": job.whole / max(rates), "sides": figures}


def measure(workload: Workload, names: list[str] | None, sides: list[str] | None, effort: float | None) -> Figures:
    """Shows each part as soon as it is known."""
    machine = in_fresh_process(inspect_machine)
    device = machine["torch_device"]
    on_gpu = device == "cuda"
    names = names or [*JOBS, *([] if on_gpu else ["table5"])]
    useless = ("A+", "top10") if on_gpu else () if machine["fast_bfloat16"] else ("top10", "bfloat16", "B16")
    sides = sides or [side for side in SIDES if side not in useless]
    jobs = {n: JOBS[n](workload, effort or (_GPU_EFFORT[n] if on_gpu else 1)) for n in JOBS if n in names}
    # Most of a GPU's run is compiling. Where there is room, all of it is done side by side, before anything is timed.
    early = [side for side in sides if side not in _BASELINES and on_gpu and machine["memory"] > _AMPLE_MEMORY]
    started = {name: {side: Runner(workload, job, side) for side in early} for name, job in jobs.items()}
    report = {"machine": machine, **check_all(workload, on_gpu, bool({"bfloat16", "top10"} & set(sides))), "jobs": {}}
    show_checks(report)
    wait([runner.first for runners in started.values() for runner in runners.values()])
    for name, job in jobs.items():
        own = [side for side in sides if side != "top10" or name == "rank"]
        report["jobs"][name] = time_job(workload, job, own, device, started[name])
        show_job(report["jobs"][name])
    if "table5" in names:
        report["table5"] = in_fresh_process(table_5, workload)
        show_table_5(report["table5"])
    return report


def show_checks(report: Figures) -> None:
    machine, differences = report["machine"], report["differences"]
    print(f"{machine['device']}; {machine['versions']}")
    print("Differences:", "; ".join(f"{name} {value:.1g}" for name, value in differences.items()))
    if "bfloat16" in report:
        print("bfloat16:", ", ".join(f"{name} {value:.3g}" for name, value in report["bfloat16"].items()))


def show_job(job: Figures) -> None:
    floor = f"floor {job['floor_seconds']:.4g} s at {job['matrix_gflops']:.0f} GFLOP/s"
    print(f"\n{job['title']}: {floor}; scaled from {job['sampled_share']:.3g} of it")
    for side, figures in job["sides"].items():
        seconds, others = figures["seconds"], [other for other in _BASELINES if other in job["sides"]]
        parts = [f"{job['sides'][other]['seconds'] / seconds:7.2f}x {other}" for other in others]
        parts.append(f"{job['floor_seconds'] / seconds:4.0%} of the rate")
        parts += [f"{name[:-3]} {value:.2f} GB" for name, value in figures.items() if name.endswith("_gb")]
        parts += [] if side in others else [f"starting {figures['start_seconds']:.0f} s"]
        print(f"  {side:<9}{seconds:13.4f} s ", ", ".join(parts), flush=True)


def show_table_5(table: Figures) -> None:
    for kind, row in table.items():
        times = f"generation {row['generation_seconds']:.4f} s, comprehension {row['comprehension_seconds']:.4f} s"
        print(f"Table 5, {kind}: {row['parameters']:,} parameters, {times}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--jobs", nargs="+", choices=[*JOBS, "table5"], help="default: all, but table5 only on a CPU")
    parser.add_argument("--sides", nargs="+", choices=SIDES, help="default: all that suit the device")
    parser.add_argument("--effort", type=float, help="multiplies the samples; 1000 times each job whole")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.effort is not None and not 0 < options.effort < float("inf"):
        parser.error("--effort must be a number above 0")
    # Compiling is measured, and PyTorch needs room on the GPU.
    os.environ.update(JAX_ENABLE_COMPILATION_CACHE="false", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    try:
        with redirect_stdout(sys.stderr if options.json else sys.stdout):
            report = measure(Workload.read(options.data), options.jobs, options.sides, options.effort)
    except (InputError, OSError) as error:
        sys.exit(f"benchmark: {error}")
    if options.json:
        print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()

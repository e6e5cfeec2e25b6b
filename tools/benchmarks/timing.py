"""Times one side on one job. Each side is meant for a fresh process, whose peak memory is then the job's."""

import dataclasses
import gc
import resource
import time
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar

import jax
import numpy as np
import torch
from etils import epath

from tools.benchmarks.jobs import BEAMS, Job, word_counts
from tools.benchmarks.published import SAMPLES, WORDS
from tools.benchmarks.sides import BaselineA, BaselineB, Ours, Screened
from tools.benchmarks.workload import RandomStore, Workload, random_network, set_clocks, wire_clock
from viref_jax.features.store import Store
from viref_jax.features.streams import PairBatch, Stream
from viref_jax.language.vocabulary import END, NIL, START
from viref_jax.models.viref import KINDS, VirefNetwork, count_parameters
from viref_jax.runtime import accelerator
from viref_jax.training.batches import Batching

Figures = dict[str, Any]

_RUNNERS: dict[str, Callable[[VirefNetwork], Ours | BaselineB]] = {
    "float32": Ours,
    "top10": Screened,
    "bfloat16": partial(Ours, precision="bfloat16"),
    "B": BaselineB,
    "B16": partial(BaselineB, half=True),
}
_WORDS_TIMED = 4  # of the 26 that baseline A always runs in a batch; each costs one pass of the encoder


class Stopwatch:
    """Holds this process's side between its passes. `set_up` makes the first, which compiles every shape."""

    _whole: ClassVar[Callable[[], float]]  # makes a pass, and scales its time to the job

    @classmethod
    def set_up(cls, workload: Workload, job: Job, side: str, scratch: Path) -> float:
        network = random_network(workload.architecture)
        assert isinstance(network, VirefNetwork)
        if job.kind == "describe":
            wire_clock(network)
        if side.startswith("A"):
            unit = _published(workload, job, BaselineA(network))
            cls._whole = lambda: job.units * unit()
        else:
            runner = _RUNNERS[side](network)
            del network
            run = (
                _training(workload, job, runner, scratch) if job.kind == "train" else _inference(workload, job, runner)
            )
            cls._whole = lambda: _seconds(run) * job.whole / job.sampled
        return cls.lap()

    @classmethod
    def lap(cls) -> float:
        return cls._whole()


def table_5(workload: Workload) -> dict[str, Figures]:
    """One pair a call, of the test set's mean span and sentence length. VIREF-e reads one sample of six streams."""
    typical = np.argmin(abs((lengths := workload.pairs(workload.test.pairs, width=1).lengths) - lengths.mean()))
    pair, words = workload.pairs(workload.test.pairs[[typical]]), round(word_counts(workload.test).mean())
    sentence, figures = (START, *range(END + 1, END + 1 + words), END), {}
    means = PairBatch((Stream(pair.streams[0].table[:2], np.ones((1, 1), np.int32)),) * 6, np.ones(1, np.int32))
    for kind in KINDS:
        batch = means if kind == "viref_e" else pair
        widths = tuple(stream.table.shape[1] for stream in batch.streams)
        network = random_network(dataclasses.replace(workload.architecture, kind=kind, widths=widths))
        head = network.wen.layers[-1] if isinstance(network, VirefNetwork) else network.head
        head.bias[...] = head.bias[...].at[END].set(-1e4)  # so that the search goes on until `words`
        ours = Ours(network)
        figures[kind] = {
            "parameters": count_parameters(network),
            "generation_seconds": _median(lambda: ours.search(batch, words)),  # noqa: B023
            "comprehension_seconds": _median(lambda: ours.score(batch, [sentence])),  # noqa: B023
        }
    return figures


def _inference(workload: Workload, job: Job, side: Ours | BaselineB) -> Callable[[], object]:
    if job.kind == "describe":
        batches = [set_clocks(workload.pairs(pairs), word_counts(examples)) for pairs, examples in job.questions]
        return lambda: [side.describe(batch) for batch in batches]
    cases = [(workload.pairs(pairs), workload.sentences(examples)) for pairs, examples in job.questions]
    if isinstance(side, Screened):
        return lambda: [side.best(batch, sentence) for batch, (sentence,) in cases]
    return lambda: [side.score(*case) for case in cases]


def _training(workload: Workload, job: Job, side: Ours | BaselineB, scratch: Path) -> Callable[[], object]:
    """A CPU reads TFRecords with no cache, as in a first epoch. An accelerator holds the features."""
    source = RandomStore(workload.trajectories, workload.architecture.widths[0])
    batches = workload.batches(source)
    if not accelerator.present():
        for step in (*job.steps, job.largest_step):
            batches(step)
        source.write(epath.Path(scratch))
        batches = workload.batches(Store(epath.Path(scratch), cache_bytes=0))
        del source
        gc.collect()  # or its features would count as the side's memory

    @cache
    def start() -> Callable[[Iterable[int]], None]:
        train = side.training(batches)
        train([job.largest_step])  # for its memory
        return train

    return lambda: start()(job.steps)


def _published(workload: Workload, job: Job, side: BaselineA) -> Callable[[], float]:
    """Measures the seconds for a score, a step or a description. With the authors' padding, all cost the same."""
    batch = workload.pairs(workload.test.pairs[: 1 if job.kind == "score" else Batching.size])
    streams = [Stream(table, np.pad(rows, ((0, 0), (0, SAMPLES)))[:, :SAMPLES]) for table, rows in batch.streams]
    tokens = (*workload.sentences(workload.test.take([0]))[0], *[NIL] * WORDS)[: WORDS + 1]
    if job.kind == "score":
        return lambda: _seconds(lambda: side.score(PairBatch(tuple(streams), np.array([SAMPLES])), [tokens] * 2)) / 2
    features = side.features([stream.dense() for stream in streams])
    if job.kind == "describe":
        passes = (1 + BEAMS * WORDS) / (1 + BEAMS * _WORDS_TIMED)
        return lambda: _seconds(lambda: side.follow(features, _WORDS_TIMED)) * passes / Batching.size
    sentences, passes = np.array([tokens[: _WORDS_TIMED + 1]] * Batching.size), (1 + WORDS) / (1 + _WORDS_TIMED)
    return lambda: _seconds(lambda: side.gradients(features, sentences)) * passes + _seconds(side.update)


def _seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def _median(run: Callable[[], object]) -> float:
    run()
    return float(np.median([_seconds(run) for _ in range(5)]))


def peak_memory(side: str) -> Figures:
    figures = {"peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9}
    if jax.default_backend() == "gpu":
        ours = jax.local_devices()[0].memory_stats()["peak_bytes_in_use"]
        figures["device_peak_gb"] = (torch.cuda.max_memory_allocated() if side[0] in "AB" else ours) / 1e9
    return figures

"""The four jobs. Each is timed on a sample, and scaled to the whole by the arithmetic that both need."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from tools.benchmarks.floor import distinct_rows, operations, scoring_operations, training_operations
from tools.benchmarks.workload import RandomStore, Workload
from viref_jax.data.examples import Examples
from viref_jax.features.windows import Pairs
from viref_jax.language.vocabulary import split

BEAMS, LONGEST = 3, 24


class Question(NamedTuple):
    """Pairs to score for the texts of `examples`, or to describe in as many words as those have."""

    pairs: Pairs
    examples: Examples


class Job(NamedTuple):
    kind: str  # "score", "train" or "describe"
    title: str
    units: float  # the scores, steps or descriptions in the whole
    whole: float  # operations
    sampled: float  # operations
    questions: tuple[Question, ...] = ()
    steps: tuple[int, ...] = ()  # of the first epoch
    largest_step: int = 0


def rank(workload: Workload, effort: float) -> Job:
    """The mean over the test expressions, each on its own against the pairs named in its video."""
    questions, work = [], []
    for video in _videos(workload):
        batch = workload.pairs(video.pairs, width=1)
        for number, tokens in enumerate(workload.sentences(video.examples)):
            questions.append(Question(video.pairs, video.examples.take([number])))
            work.append(scoring_operations(workload.architecture, batch, [tokens]))
    chosen, pairs = _spread(np.array(work), 12 * effort), np.mean([len(question.pairs) for question in questions])
    title = f"rank a video's pairs for one sentence ({pairs:.0f} on average)"
    return Job("score", title, pairs, np.mean(work), np.take(work, chosen).sum(), tuple(questions[n] for n in chosen))


def protocol(workload: Workload, effort: float) -> Job:
    """Whole videos, since their sentences share prefixes: the largest that are each a 60th of all, times `effort`."""
    videos = _videos(workload)
    work = np.array(
        [
            scoring_operations(workload.architecture, workload.pairs(pairs, width=1), workload.sentences(examples))
            for pairs, examples in videos
        ]
    )
    chosen = np.argsort(work)[: max(np.count_nonzero(work <= effort * work.sum() / 60), 1)]
    chosen = chosen[-int(np.ceil(2 * effort)) :]
    scores = sum(len(pairs) * len(examples.texts) for pairs, examples in videos)
    title = f"the test protocol ({scores:,} scores)"
    return Job("score", title, scores, work.sum(), work[chosen].sum(), tuple(videos[n] for n in chosen))


def train(workload: Workload, effort: float) -> Job:
    batches = workload.batches(RandomStore(workload.trajectories, 1), streams=())
    epoch = [batches(step) for step in range(batches.per_epoch)]
    sizes = [(batch.lengths[:, 0], np.count_nonzero(batch.tokens[:, 1:], axis=1)) for batch in epoch]
    work = np.array([training_operations(workload.architecture, *size) for size in sizes])
    largest = np.argmax([batch.lengths.max() for batch in epoch])
    chosen, title = _spread(work, 12 * effort), f"a training epoch ({len(epoch)} batches of 10)"
    return Job("train", title, len(epoch), work.sum(), work[chosen].sum(), (), tuple(chosen), int(largest))


def describe(workload: Workload, effort: float) -> Job:
    """Every test pair, in as many words as its first reference has."""
    examples = workload.test.take(np.unique(workload.test.pairs, axis=0, return_index=True)[1])
    sample = examples.take(np.random.default_rng(0).permutation(len(examples.texts))[: int(np.ceil(384 * effort))])

    def work(examples: Examples) -> float:
        batch = workload.pairs(examples.pairs, width=1)
        return operations(workload.architecture, batch.lengths, 1 + BEAMS * word_counts(examples), distinct_rows(batch))

    title = f"describe {len(examples.texts)} pairs with beam {BEAMS}"
    return Job("describe", title, len(examples.texts), work(examples), work(sample), (Question(sample.pairs, sample),))


JOBS: dict[str, Callable[[Workload, float], Job]] = {job.__name__: job for job in (rank, protocol, train, describe)}


def word_counts(examples: Examples) -> Int[np.ndarray, " example"]:
    return np.array([min(len(split(text)), LONGEST) for text in examples.texts])


def _videos(workload: Workload) -> list[Question]:
    videos = [workload.test.take(workload.test.video == video) for video in np.unique(workload.test.video)]
    return [Question(np.unique(examples.pairs, axis=0), examples) for examples in videos]


def _spread(work: Float[np.ndarray, " case"], count: float) -> list[int]:
    """The middle case of each of `count` equal groups, from the least work to the most."""
    groups = np.array_split(np.argsort(work, kind="stable"), min(int(np.ceil(count)), len(work)))
    return [int(group[len(group) // 2]) for group in groups]

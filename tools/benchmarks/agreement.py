"""Before anything is timed, the three sides must compute the same."""

from collections.abc import Sequence

import numpy as np
import torch

from tools.benchmarks.sides import BaselineA, BaselineB, Ours
from tools.benchmarks.workload import set_clocks, wire_clock
from viref_jax.features.streams import PairBatch
from viref_jax.language.vocabulary import END, START, Tokens
from viref_jax.models.viref import VirefNetwork
from viref_jax.training.batches import Batch

TOLERANCE = 1e-3  # in a sentence's log-probability


def differences(network: VirefNetwork, batch: PairBatch, sentences: Sequence[Tokens]) -> dict[str, float]:
    """The largest differences from our results, given one sentence for each pair. This rewires the network.

    Baseline A masks nothing, so here it gets the true lengths.
    """
    ours, a, b = Ours(network), BaselineA(network), BaselineB(network)
    scores, literal = ours.score(batch, sentences), a.score(batch, sentences)
    tokens = np.array([np.pad(each, (0, max(map(len, sentences)) - len(each))) for each in sentences])
    lengths = batch.lengths[:, None]
    examples = Batch(tuple(stream.dense()[:, None] for stream in batch.streams), lengths, lengths > 0, tokens, None)
    loss = ours.loss(examples)
    with torch.no_grad():
        found = {
            "scores, A": literal - scores,
            "scores, B": b.score(batch, sentences) - scores,
            "training loss, A": -literal.trace() / np.count_nonzero(tokens[:, 1:]) - loss,
            "training loss, B": b.loss(examples).item() - loss,
        }

    wire_clock(network)
    counts = np.array([len(each) - 2 for each in sentences])
    batch = set_clocks(batch, counts)
    said = Ours(network).search(batch)
    best = [(START, *words[words > 0].tolist(), END) for words in np.asarray(said.words[:, 0])]
    found["words in descriptions, against those asked for"] = np.count_nonzero(said.words, axis=2) - counts[:, None]
    found["descriptions' scores, A"] = BaselineA(network).score(batch, best).diagonal() - said.scores[:, 0]
    found["descriptions' scores, B"] = BaselineB(network).describe(batch) - said.scores
    return {name: float(np.abs(difference).max()) for name, difference in found.items()}


def rounding(network: VirefNetwork, batch: PairBatch, sentences: Sequence[Tokens]) -> dict[str, float]:
    """What bfloat16 does to the scores, and how often a sentence still picks the same pair."""
    exact, rounded = (Ours(network, precision).score(batch, sentences) for precision in ("float32", "bfloat16"))
    return {
        "largest_error": float(abs(rounded - exact).max()),
        "mean_error": float(abs(rounded - exact).mean()),
        "deviation_between_pairs": float(exact.std(axis=1).mean()),
        "same_best_pair": float(np.mean(rounded.argmax(axis=1) == exact.argmax(axis=1))),
    }

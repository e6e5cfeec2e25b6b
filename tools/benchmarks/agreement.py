"""Before anything is timed, the three sides must compute the same."""

from collections.abc import Sequence

import numpy as np
import torch

from tools.benchmarks.sides import BaselineA, BaselineB, Ours, Screened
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
    examples = _examples(batch, sentences)
    tokens = examples.tokens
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


def results(network: VirefNetwork, batch: PairBatch, sentences: Sequence[Tokens]) -> dict[str, np.ndarray]:
    """What every device must agree on with the CPU. This rewires the network."""
    ours = Ours(network)
    gradients = ours.gradients(_examples(batch, sentences))
    found = {"scores": ours.score(batch, sentences), "gradients, over their largest": gradients / abs(gradients).max()}
    wire_clock(network)
    counts = np.array([len(each) - 2 for each in sentences])
    return found | {"descriptions' scores": Ours(network).describe(set_clocks(batch, counts))}


def rounding(network: VirefNetwork, batch: PairBatch, sentences: Sequence[Tokens]) -> dict[str, float]:
    """What 16 bits do to the scores, and how often a sentence still picks the same pairs."""
    exact, rounded = (Ours(network, precision).score(batch, sentences) for precision in ("float32", "bfloat16"))
    order, few = np.argsort(-exact, axis=1)[:, :10], range(0, len(sentences), max(len(sentences) // 8, 1))
    return {
        "largest_error": float(abs(rounded - exact).max()),
        "mean_error": float(abs(rounded - exact).mean()),
        "mean_error_of_B16": float(abs(BaselineB(network, half=True).score(batch, sentences) - exact).mean()),
        "deviation_between_pairs": float(exact.std(axis=1).mean()),
        "same_best_pair": float(np.mean(rounded.argmax(axis=1) == order[:, 0])),
        "same_top_10": float(np.mean((np.argsort(-rounded, axis=1)[:, :10] == order).all(axis=1))),
        "same_top_10_screened": float(
            np.mean([(Screened(network).best(batch, sentences[n]) == order[n]).all() for n in few])
        ),
    }


def _examples(batch: PairBatch, sentences: Sequence[Tokens]) -> Batch:
    tokens = np.array([np.pad(each, (0, max(map(len, sentences)) - len(each))) for each in sentences])
    lengths = batch.lengths[:, None]
    return Batch(tuple(stream.dense()[:, None] for stream in batch.streams), lengths, lengths > 0, tokens, None)

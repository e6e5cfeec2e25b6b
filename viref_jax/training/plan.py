"""Which examples share a batch, and the shape that each batch is padded to.

Padding costs arithmetic, and every shape costs seconds to compile and up to 100 MB to keep. So a batch holds pairs of
similar length. Its sentences are either of similar length too, or *packed*: long and short ones are mixed so that all
batches have about as many words, and a CPU reruns the encoder only for those words (models/cpu.py).
"""

import math
from functools import lru_cache

import numpy as np
from jaxtyping import Float, Int

from viref_jax.runtime.padding import best_sizes, bucket

_SPANS = {True: 8, False: 4}  # the most sizes for pairs, by whether batches are packed
_COARSE_SPANS = 2
_WIDTHS = 4  # the most sizes for sentences that are not


class Plan:
    def __init__(
        self,
        lengths: Int[np.ndarray, " example"],
        tokens: Int[np.ndarray, "form example"],
        draws: Float[np.ndarray, " example"],
        size: int,
        packed: bool,
        seed: int,
    ) -> None:
        """`draws`: how often an epoch holds each example, on average."""
        self._draws, self._size, self._seed, self.packed = draws, size, seed, packed
        self.per_epoch = -(-len(draws) // size)
        self._epoch = lru_cache(maxsize=2)(self._shuffle)

        sizes = math.ceil(math.sqrt(self.per_epoch / 4))  # a short epoch gets one shape for about four batches
        self._spans = best_sizes(lengths, min(sizes, _SPANS[packed]))
        self._span_of = np.searchsorted(self._spans, lengths)
        self._coarse_spans = best_sizes(self._spans[self._span_of], _COARSE_SPANS)
        longest = tokens.max(axis=0)
        limits = best_sizes(longest, 1 if packed else min(sizes, _WIDTHS))
        self._width_of = np.searchsorted(limits, longest)
        self._widths = [tokens[:, longest <= limit].max(axis=1) for limit in limits]
        self._words = np.pad(tokens[0] - 1, (0, 1))  # words to predict; 0 for the padding example -1
        self._mean_words = np.bincount(self._span_of, draws * self._words[:-1]) / np.bincount(self._span_of, draws)

    def examples(self, step: int) -> Int[np.ndarray, " example"]:
        """-1 pads the epoch to a whole number of batches."""
        epoch, number = divmod(step, self.per_epoch)
        return self._epoch(epoch)[number]

    def span(self, length: int, coarse: bool = False) -> int:
        """The padded length. The planned sizes fit all true pairs, but a rival may be longer. `coarse` has fewer."""
        spans = self._coarse_spans if coarse else self._spans
        return int(spans[spans >= length][0]) if length <= spans[-1] else bucket(length)

    def widths(self, examples: Int[np.ndarray, " example"], coarse: bool = False) -> Int[np.ndarray, " form"]:
        return self._widths[-1 if coarse else self._width_of[examples[examples >= 0]].max()]

    def slots(self, examples: Int[np.ndarray, "group member"]) -> int:
        """Reruns for each device's group: a little over the mean for this span, or more if these examples need it."""
        mean = self._mean_words[self._span_of[examples[examples >= 0]].max()]
        usual, needed = math.ceil(mean * examples.shape[1]) + 3, int(self._words[examples].sum(axis=1).max())
        return usual if needed <= usual else bucket(needed)

    def _shuffle(self, epoch: int) -> Int[np.ndarray, "batch example"]:
        random = np.random.default_rng([self._seed, 0, epoch])
        count = len(self._draws)
        # Systematic sampling: every example comes as often as its weight says, to within one.
        drawn = np.searchsorted(np.cumsum(self._draws), np.arange(count) + random.uniform(1e-6, 1)).clip(max=count - 1)
        drawn = random.permutation(drawn)
        drawn = drawn[np.lexsort((self._width_of[drawn], self._span_of[drawn]))]
        batches = np.pad(drawn, (0, self.per_epoch * self._size - count), constant_values=-1).reshape(-1, self._size)
        if self.packed:
            spans = np.where(batches >= 0, self._span_of[batches], 0).max(axis=1)
            batches = np.concatenate([self._balance(batches[spans == span]) for span in np.unique(spans)])
        return random.permutation(batches)

    def _balance(self, batches: Int[np.ndarray, "batch example"]) -> Int[np.ndarray, "batch example"]:
        """Balances word counts across batches greedily, from the longest sentences down."""
        examples = batches.ravel()
        rounds = examples[np.argsort(-self._words[examples], kind="stable")].reshape(self._size, -1)
        balanced = np.full(batches.shape, -1)
        for number, members in enumerate(rounds):
            # Long and short ones alternate, so that the parts of a batch on several devices are balanced too.
            place = min(2 * number, 2 * (self._size - number) - 1)
            balanced[np.argsort(self._words[balanced].sum(axis=1), kind="stable"), place] = members
        return balanced

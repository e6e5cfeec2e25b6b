"""Training batches. A batch follows from the seed and its step alone, so a resumed run sees the same data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.data.augmentation import Augmentation, disguise, mirrored
from viref_jax.data.examples import Examples
from viref_jax.data.geometry import Distortion
from viref_jax.data.phrases import parse
from viref_jax.data.rivals import Rivals
from viref_jax.data.sizes import best_sizes, bucket
from viref_jax.data.streams import Features, lengths_of
from viref_jax.data.vocabulary import Tokens, Vocabulary, split
from viref_jax.data.windows import Sampling

_SPANS, _WIDTHS = 8, 4  # the most sizes that pairs and sentences are padded to


@dataclass(frozen=True)
class Batching:
    size: int = 10
    longest: int = 24  # words; longer expressions are not trained on
    balance: float = 0.0  # 0 draws every expression once an epoch, 1 every video equally often
    described_rivals: int = 0  # other described pairs of the video, for the discriminative loss
    undescribed_rivals: int = 0
    reverse_rival: bool = False


class Batch(NamedTuple):
    """Candidate 0 of an example is its true pair, and the rest are its rivals. Padding has length 0."""

    streams: tuple[Float[np.ndarray, "example candidate time width"], ...]
    lengths: Int[np.ndarray, "example candidate"]
    described: Bool[np.ndarray, "example candidate"]
    tokens: Int[np.ndarray, "example token"]  # the form that pairs are ranked by
    written: Int[np.ndarray, "example written_token"] | None  # as people wrote it, where `tokens` is the plain form
    taught: Float[np.ndarray, "example candidate 2"] | None = None  # teachers' log-likelihood and log prior


class Batches:
    def __init__(
        self,
        features: Features,
        examples: Examples,
        vocabulary: Vocabulary,
        streams: Sequence[str],
        sampling: Sampling,
        plain: bool,
        batching: Batching,
        augmentation: Augmentation | None = None,
        seed: int = 0,
        teach: Callable[[Batch], Batch] = lambda batch: batch,
    ) -> None:
        self._features, self._streams, self._sampling = features, streams, sampling
        self._size, self._augmentation, self._seed, self._teach = batching.size, augmentation, seed, teach
        examples = examples.take([len(split(text)) <= batching.longest for text in examples.texts])
        self._rivals = Rivals(
            features.paths,
            examples,
            sampling,
            (batching.reverse_rival, batching.described_rivals, batching.undescribed_rivals),
        )

        def encode(sentences: list[Sequence[str]], plain: bool) -> Int[np.ndarray, "mirror example token"]:
            both = [vocabulary.encode(words, plain) for words in (*sentences, *map(mirrored, sentences))]
            return _pad(both).reshape(2, len(sentences), -1)

        written = encode([split(text) for text in examples.texts], False)
        self._forms = [encode([parse(text).plain for text in examples.texts], True), written] if plain else [written]
        weights = np.bincount(examples.video)[examples.video] ** -float(batching.balance)
        self._draws = weights / weights.mean()  # how often an epoch holds each example, on average
        self.per_epoch = -(-len(weights) // batching.size)
        self._epoch = lru_cache(maxsize=2)(self._plan_epoch)

        # Every shape is compiled, so a short epoch gets fewer: about one for every four batches.
        sizes = math.ceil(math.sqrt(self.per_epoch / 4))
        self._lengths = lengths_of(self._rivals.windows.samples, sampling)
        self._spans = _spans(self._lengths, self._rivals.true, min(sizes, _SPANS))
        counts = np.array([np.count_nonzero(tokens[0], axis=1) for tokens in self._forms])
        longest = counts.max(axis=0)
        limits = best_sizes(longest, min(sizes, _WIDTHS))
        self._size_of = np.searchsorted(limits, longest)
        self._widths = [counts[:, longest <= limit].max(axis=1) for limit in limits]

    def __call__(self, step: int, share: tuple[int, int] = (0, 1), multiple: int = 1) -> Batch:
        """The step's batch, padded to a `multiple` of examples. `share` (i, n) reads only the i-th of its n parts."""
        epoch, number = divmod(step, self.per_epoch)
        planned = self._epoch(epoch)[number]
        # All that is random is drawn for the whole batch, so that the number of hosts and devices changes nothing.
        random = np.random.default_rng([self._seed, 1, step])
        examples = planned.clip(0)
        chosen, described = self._rivals.draw(examples, random)
        windows = self._rivals.windows.take(chosen.clip(0).ravel())
        width = int(self._spans[np.searchsorted(self._spans, self._lengths[chosen[chosen >= 0]].max())])
        distortion = None
        if self._augmentation:
            windows, distortion = disguise(windows, chosen.shape[1], width, self._augmentation, random)
        mirror = distortion.mirror[:: chosen.shape[1]] if distortion else np.zeros(len(examples), bool)

        places = np.arange(-(-self._size // multiple) * multiple).reshape(share[1], -1)[share[0]]
        mine = np.minimum(places, self._size - 1)
        real = (places == mine) & (planned[mine] >= 0)
        flat = np.arange(chosen.size).reshape(chosen.shape)[mine]
        if distortion:
            distortion = Distortion(*(column[flat.ravel()] for column in distortion))
        batch = self._features.read(self._streams, windows.take(flat.ravel()), self._sampling, width, distortion)

        widths = self._widths[self._size_of[planned[planned >= 0]].max()]
        forms = [
            tokens[mirror[mine].astype(int), examples[mine], :count] * real[:, None]
            for tokens, count in zip(self._forms, widths, strict=True)
        ]
        untaught = Batch(
            tuple(stream.dense().reshape(*flat.shape, width, -1) for stream in batch.streams),
            batch.lengths.reshape(flat.shape) * ((chosen[mine] >= 0) & real[:, None]),
            described[mine],
            forms[0],
            forms[1] if len(forms) > 1 else None,
        )
        return self._teach(untaught)

    def _plan_epoch(self, epoch: int) -> Int[np.ndarray, "batch example"]:
        """Shuffles, then batches like lengths together. -1 fills the last batch."""
        random = np.random.default_rng([self._seed, 0, epoch])
        count = len(self._draws)
        # Systematic sampling: every example comes as often as its weight says, to within one.
        drawn = np.searchsorted(np.cumsum(self._draws), np.arange(count) + random.uniform(1e-6, 1)).clip(max=count - 1)
        drawn = random.permutation(drawn)
        spans = np.searchsorted(self._spans, self._lengths[self._rivals.true[drawn]])
        drawn = drawn[np.lexsort((self._size_of[drawn], spans))]
        batches = np.pad(drawn, (0, self.per_epoch * self._size - count), constant_values=-1).reshape(-1, self._size)
        return random.permutation(batches)


def _spans(lengths: Int[np.ndarray, " window"], true: Int[np.ndarray, " example"], count: int) -> Int[np.ndarray, " _"]:
    """Sizes that fit the true pairs, and above them buckets for the rivals that outlast them all."""
    fitted = best_sizes(lengths[true], count)
    longer = {min(bucket(length), lengths.max()) for length in np.unique(lengths[lengths > fitted[-1]]).tolist()}
    return np.array([*fitted, *sorted(longer)])


def _pad(sentences: Sequence[Tokens]) -> Int[np.ndarray, "sentence token"]:
    width = max(map(len, sentences))
    return np.array([(*tokens, *[0] * (width - len(tokens))) for tokens in sentences], np.int32)

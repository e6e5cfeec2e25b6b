"""Training batches. A batch follows from the seed and its step alone, so a resumed run sees the same data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from viref_jax.data.examples import Examples
from viref_jax.data.phrases import parse
from viref_jax.features.geometry import Distortion
from viref_jax.features.streams import Features, lengths_of
from viref_jax.features.windows import Sampling
from viref_jax.language.vocabulary import Tokens, Vocabulary, split
from viref_jax.training.augmentation import Augmentation, disguise, mirrored
from viref_jax.training.plan import Plan
from viref_jax.training.rivals import Rivals

_MOST_PACKED = 32  # examples; a packed rerun multiplies by the streams of all of them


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
    slots: Int[np.ndarray, "group slot"] | None = None  # if packed; see `WordSlots` in models/cpu.py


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
        generated: Examples | None = None,
    ) -> None:
        """`generated` sentences join people's `examples`. They teach neither the prior nor the written form."""
        self._features, self._streams, self._sampling = features, streams, sampling
        self._size, self._augmentation, self._seed, self._teach = batching.size, augmentation, seed, teach
        examples = examples.take([len(split(text)) <= batching.longest for text in examples.texts])
        count = len(examples.texts)
        if generated:
            examples = Examples(*map(np.concatenate, zip(examples, generated, strict=True)))
        by_people = np.arange(len(examples.texts)) < count
        self._rivals = Rivals(
            features.trajectories,
            examples,
            by_people,
            sampling,
            (batching.reverse_rival, batching.described_rivals, batching.undescribed_rivals),
        )

        def encode(sentences: list[Sequence[str]], plain: bool) -> Int[np.ndarray, "mirror example token"]:
            both = [vocabulary.encode(words, plain) for words in (*sentences, *map(mirrored, sentences))]
            return _pad(both).reshape(2, len(sentences), -1)

        written = encode([split(text) for text in examples.texts], False)
        self._forms = [written]
        if plain:
            self._forms = [encode([parse(text).plain for text in examples.texts], True), written * by_people[:, None]]
        weights = np.bincount(examples.video)[examples.video] ** -float(batching.balance)
        self._lengths = lengths_of(self._rivals.windows.samples, sampling)
        counts = np.array([np.count_nonzero(tokens[0], axis=1) for tokens in self._forms])
        rivals = batching.reverse_rival or batching.described_rivals or batching.undescribed_rivals
        packed = not rivals and not plain and batching.size <= _MOST_PACKED
        lengths = self._lengths[self._rivals.true]
        self._plan = Plan(lengths, counts, weights / weights.mean(), batching.size, packed, seed)
        self.per_epoch = self._plan.per_epoch

    def __call__(self, step: int, share: tuple[int, int] = (0, 1), multiple: int = 1) -> Batch:
        """The step's batch, padded to a `multiple` of examples. `share` (i, n) reads only the i-th of its n parts."""
        planned = self._plan.examples(step)
        # Random draws cover the whole batch, so that they do not depend on the number of hosts and devices.
        random = np.random.default_rng([self._seed, 1, step])
        examples = planned.clip(0)
        chosen, described = self._rivals.draw(examples, random)
        windows = self._rivals.windows.take(chosen.clip(0).ravel())
        width = self._plan.span(int(self._lengths[chosen[chosen >= 0]].max()))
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

        forms = [
            tokens[mirror[mine].astype(int), examples[mine], :count] * real[:, None]
            for tokens, count in zip(self._forms, self._plan.widths(planned), strict=True)
        ]
        untaught = Batch(
            tuple(stream.dense().reshape(*flat.shape, width, -1) for stream in batch.streams),
            batch.lengths.reshape(flat.shape) * ((chosen[mine] >= 0) & real[:, None]),
            described[mine],
            forms[0],
            forms[1] if len(forms) > 1 else None,
            slots=self._slots(planned, forms[0], multiple, share[1]) if self._plan.packed else None,
        )
        return self._teach(untaught)

    def _slots(
        self, planned: Int[np.ndarray, " whole"], tokens: Int[np.ndarray, "example token"], groups: int, parts: int
    ) -> Int[np.ndarray, "group slot"]:
        """Indices of the words that are not padding, for each device's examples. Padding fills what is left."""
        whole = np.pad(planned, (0, -len(planned) % groups), constant_values=-1).reshape(groups, -1)
        padding = tokens[:, 1:].reshape(groups // parts, -1) == 0
        return np.argsort(padding, axis=1, kind="stable")[:, : self._plan.slots(whole)].astype(np.int32)


def _pad(sentences: Sequence[Tokens]) -> Int[np.ndarray, "sentence token"]:
    width = max(map(len, sentences))
    return np.array([(*tokens, *[0] * (width - len(tokens))) for tokens in sentences], np.int32)

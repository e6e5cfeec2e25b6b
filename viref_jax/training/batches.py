"""Training batches. A batch follows from the seed and its step alone, so a resumed run sees the same data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from viref_jax.data.examples import Examples
from viref_jax.data.phrases import parse
from viref_jax.features.geometry import Distortion
from viref_jax.features.streams import Features, lengths_of
from viref_jax.features.windows import Sampling
from viref_jax.language.vocabulary import Tokens, Vocabulary, split
from viref_jax.runtime import accelerator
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

    streams: tuple[Shaped[np.ndarray, "example candidate time ..."], ...]  # features; see also `Batches.read_ahead`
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
        generated: Examples | None = None,
    ) -> None:
        """`generated` sentences join people's `examples`. They teach neither the prior nor the written form."""
        self._features, self._streams, self._sampling = features, streams, sampling
        self._size, self._augmentation, self._seed = batching.size, augmentation, seed
        self._rows: list[Int[np.ndarray, "window time"]] = []  # of each stream's table, after `read_ahead`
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
        self._packs = packed and not accelerator.present()
        # On an accelerator, compiling costs more than padding. But augmentation draws its noise for the padding too.
        self._coarse = accelerator.present() and not augmentation

    def read_ahead(self, most_bytes: float) -> list[Float[np.ndarray, "_ _"]] | None:
        """Each stream's table of all the features that batches can hold, unless they vary or may take more memory.

        From then on, a batch's streams are row numbers in these tables.
        """
        windows = self._rivals.windows
        unshared = 4 * sum(self._features.widths(self._streams, windows)) * self._lengths.sum()
        if self._augmentation or unshared > most_bytes:
            return None
        width = self._plan.span(int(self._lengths.max()), self._coarse)
        whole = self._features.read(self._streams, windows, self._sampling, width)
        self._rows = [stream.rows for stream in whole.streams]
        return [stream.table for stream in whole.streams]

    def __call__(self, step: int, share: tuple[int, int] = (0, 1), multiple: int = 1) -> Batch:
        """The step's batch, padded to a `multiple` of examples. `share` (i, n) reads only the i-th of its n parts."""
        planned = self._plan.examples(step)
        # Random draws cover the whole batch, so that they do not depend on the number of hosts and devices.
        random = np.random.default_rng([self._seed, 1, step])
        examples = planned.clip(0)
        chosen, described = self._rivals.draw(examples, random)
        windows = self._rivals.windows.take(chosen.clip(0).ravel())
        width = self._plan.span(int(self._lengths[chosen[chosen >= 0]].max()), self._coarse)
        distortion = None
        if self._augmentation:
            windows, distortion = disguise(windows, chosen.shape[1], width, self._augmentation, random)
        mirror = distortion.mirror[:: chosen.shape[1]] if distortion else np.zeros(len(examples), bool)

        places = np.arange(-(-self._size // multiple) * multiple).reshape(share[1], -1)[share[0]]
        mine = np.minimum(places, self._size - 1)
        real = (places == mine) & (planned[mine] >= 0)
        flat = np.arange(chosen.size).reshape(chosen.shape)[mine]
        read = chosen[mine].clip(0)
        if self._rows:
            streams = tuple(rows[read, :width] for rows in self._rows)
        else:
            if distortion:
                distortion = Distortion(*(column[flat.ravel()] for column in distortion))
            batch = self._features.read(self._streams, windows.take(flat.ravel()), self._sampling, width, distortion)
            streams = tuple(stream.dense().reshape(*flat.shape, width, -1) for stream in batch.streams)

        forms = [
            tokens[mirror[mine].astype(int), examples[mine], :count] * real[:, None]
            for tokens, count in zip(self._forms, self._plan.widths(planned, self._coarse), strict=True)
        ]
        return Batch(
            streams,
            (self._lengths[read] * ((chosen[mine] >= 0) & real[:, None])).astype(np.int32),
            described[mine],
            forms[0],
            forms[1] if len(forms) > 1 else None,
            slots=self._slots(planned, forms[0], multiple, share[1]) if self._packs else None,
        )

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

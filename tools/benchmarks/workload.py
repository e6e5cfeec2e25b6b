"""METU-VIREF's real spans, sentences and candidates, with random features and weights, which cost the same."""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self, cast

import jax
import numpy as np
from etils import epath
from flax import nnx
from jaxtyping import Float, Int

from viref_jax.data.examples import Examples, listed_pairs, resolve
from viref_jax.data.expressions import read_expressions
from viref_jax.features.shards import Entry, Record, Series, Writer
from viref_jax.features.store import SHARDS, Store, write_root
from viref_jax.features.streams import Features, PairBatch, Stream
from viref_jax.features.windows import Pairs, Sampling, cut
from viref_jax.language.vocabulary import END, Tokens, Vocabulary, split
from viref_jax.models.network import Architecture, Network
from viref_jax.models.viref import VirefNetwork, build
from viref_jax.tracks.scene import sample_period
from viref_jax.tracks.source import Source, find_recordings
from viref_jax.tracks.trajectories import Trajectories
from viref_jax.training.batches import Batches, Batching

STREAMS = ("main_crop", "context_crop", "main_mask", "context_mask", "frame")
_TICK = 1 / 32  # of the decoder's clock, per word


class Workload(NamedTuple):
    architecture: Architecture
    trajectories: Trajectories
    vocabulary: Vocabulary
    train: Examples
    test: Examples

    @classmethod
    def read(cls, root: Path) -> Self:
        train, test = (read_expressions(root / "dataset_split" / f"{name}_refexp.csv") for name in ("train", "test"))
        recordings = find_recordings(Source(root), listed_pairs(train + test))
        trajectories = Trajectories.join([Trajectories.of(recording.read()) for recording in recordings])
        vocabulary = Vocabulary.read(root / "dict.txt")
        return cls(
            Architecture(words=len(vocabulary)),
            trajectories,
            vocabulary,
            resolve(train, trajectories),
            resolve(test, trajectories),
        )

    def sentences(self, examples: Examples) -> list[Tokens]:
        return [self.vocabulary.encode(split(text)) for text in examples.texts]

    def pairs(self, pairs: Pairs, width: int | None = None) -> PairBatch:
        features = Features(
            self.trajectories, cast(Store, RandomStore(self.trajectories, width or self.architecture.widths[0]))
        )
        return features.read(STREAMS, cut(self.trajectories, pairs, Sampling()), Sampling())

    def batches(self, store: "Store | RandomStore", streams: Sequence[str] = STREAMS) -> Batches:
        features = Features(self.trajectories, cast(Store, store))
        return Batches(features, self.train, self.vocabulary, streams, Sampling(), False, Batching())


class RandomStore:
    """Stands in for a store of VGG16 features, and remembers what it was asked for."""

    def __init__(self, trajectories: Trajectories, width: int) -> None:
        self._trajectories, self._videos = (
            trajectories,
            {video.name: number for number, video in enumerate(trajectories.videos)},
        )
        self._rows = np.random.default_rng(0).standard_normal((512, width), np.float32).clip(0)
        self._asked: dict[str, dict[tuple[str, int], Series]] = {}

    def series(self, video: str, table: str, owner: int) -> Series:
        number = self._videos[video]
        spans = self._trajectories.spans[self._trajectories.tracks_of(number)] / sample_period(
            self._trajectories.videos[number].fps
        )
        first, last = {"blank": (0, 0), "frame": (spans.min(), spans.max())}.get(table, spans[owner])
        index = np.arange(np.ceil(first - 1e-6), last + 1e-6).astype(np.int64)
        rows = (zlib.crc32(f"{video} {table} {owner}".encode()) + index) % len(self._rows)
        return self._asked.setdefault(video, {}).setdefault((table, owner), Series(index, self._rows[rows]))

    def write(self, directory: epath.Path) -> None:
        """Makes a real store of the series that were read so far."""
        backbones = {table: "random" for asked in self._asked.values() for table, _ in asked}
        write_root(directory, backbones, imported=True)
        writer = Writer(directory / SHARDS)
        for video, asked in self._asked.items():
            tracks, trajectories = self._trajectories.tracks_of(self._videos[video]), self._trajectories
            columns = (
                [trajectories.ids[n] for n in tracks],
                trajectories.labels[tracks].tolist(),
                trajectories.spans[tracks].tolist(),
            )
            entry = Entry(*trajectories.videos[self._videos[video]], *columns, backbones=backbones)
            writer.write(entry, [Record(*key, series) for key, series in asked.items()])


def random_network(architecture: Architecture) -> Network:
    """Weights large enough that the samples reach the top layer, so that a wrong rerun changes the scores."""
    network, random = nnx.eval_shape(lambda: build(architecture)), np.random.default_rng(0)
    for path, variable in nnx.to_flat_state(nnx.state(network)):
        scale = 2 / variable.shape[0] ** 0.5 if path[-1] == "kernel" else 0.3
        values = random.standard_normal(variable.shape, np.float32) * np.float32(scale)
        variable.set_value(jax.device_put(abs(values) + 0.5 if path[-1] == "var" else values))
    return network


def wire_clock(network: VirefNetwork) -> None:
    """Random weights never choose to end a sentence, so the first unit of every layer becomes a clock that does.

    The encoder reads the number of words from the last stream's first feature, which `set_clocks` writes. The
    decoder counts it down, and at zero WEN says `<end>`.
    """

    def rewire(layer: nnx.Linear, columns: Iterable[int], bias: Sequence[float] = (), gain: float = 0) -> None:
        """Zeroes these outputs' weights. The third output, or the only one, then gets `gain` times the first input."""
        columns = list(columns)
        kernel = layer.kernel[...].at[:, columns].set(0)
        layer.kernel[...] = kernel.at[0, columns[min(2, len(columns) - 1)]].set(gain)
        if layer.bias is not None:
            layer.bias[...] = layer.bias[...].at[np.array(columns)].set(np.array(bias, np.float32))

    gates, sure = range(0, 4 * network.architecture.hidden, network.architecture.hidden), 30.0
    for projection in (*network.projections[:-1], network.word_projection):
        rewire(projection, gates)
    rewire(network.projections[-1], gates, gain=1 / float(jax.nn.softmax(network.first_attention[...])[-1]))
    rewire(network.encoder.lstm.cells[0], gates, (sure, sure, 0, sure))
    rewire(network.decoder.cells[0], gates, (sure, sure, np.arctanh(_TICK), sure))
    for cell in network.decoder.cells[1:]:
        rewire(cell, gates, (sure, -sure, 0, sure), gain=1000)
    for layer in network.wen.layers[:-1]:
        rewire(layer, [0], [0], gain=1)
    rewire(network.wen.layers[-1], [END], [-200], gain=400)
    # Only the logit of `<end>` may read the clock, which is WEN's first unit.
    last = network.wen.layers[-1].kernel
    last[...] = last[...].at[0].set(np.where(np.arange(network.architecture.words) == END, last[0], 0))


def set_clocks(batch: PairBatch, words: Int[np.ndarray, " pair"]) -> PairBatch:
    """Gives each pair's last sample a row of its own, which tells a wired network how many words to say."""
    table, rows, pairs = batch.streams[-1].table.copy(), batch.streams[-1].rows.copy(), np.arange(len(words))
    table[:, 0] = 0
    lasts: Float[np.ndarray, "pair width"] = table[rows[pairs, batch.lengths - 1]]
    lasts[:, 0] = np.arctanh(-(words + 0.5) * _TICK)
    rows[pairs, batch.lengths - 1] = len(table) + pairs
    return PairBatch((*batch.streams[:-1], Stream(np.concatenate([table, lasts]), rows)), batch.lengths)

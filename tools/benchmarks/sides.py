"""This package and the two baselines behind one interface. Every call returns only when its work is done."""

from collections.abc import Iterable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
import torch
from flax import nnx
from jaxtyping import Float
from torch import Tensor

from tools.benchmarks.factored import Factored
from tools.benchmarks.jobs import BEAMS, LONGEST
from tools.benchmarks.published import Published
from viref_jax.features.streams import PairBatch, Stream
from viref_jax.inference.beam import Sentences, beam_search
from viref_jax.inference.scoring import score
from viref_jax.language.vocabulary import SPECIALS, START, Tokens
from viref_jax.models.network import Network
from viref_jax.models.viref import VirefNetwork
from viref_jax.training.batches import Batch
from viref_jax.training.losses import Objective
from viref_jax.training.step import Optimiser, Trainer, TrainState


def torch_device() -> str:
    """Where JAX runs, in full float32."""
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    return "cuda" if jax.default_backend() == "gpu" else "cpu"


class Ours:
    def __init__(self, network: Network, precision: str = "float32") -> None:
        self._network, self._dtype = network, jnp.dtype(precision)
        self._rounded = jax.tree.map(lambda weights: weights.astype(precision), network)
        self._trainer = Trainer(network, Objective(), Optimiser(), 0, precision)
        self._state: TrainState | None = None

    def _round(self, batch: PairBatch) -> PairBatch:
        streams = (Stream(table.astype(self._dtype, copy=False), rows) for table, rows in batch.streams)
        return PairBatch(tuple(streams), batch.lengths)

    def score(self, batch: PairBatch, sentences: Sequence[Tokens]) -> Float[np.ndarray, "sentence pair"]:
        return score(self._rounded, self._round(batch), sentences)[0]

    def search(self, batch: PairBatch, longest: int = LONGEST) -> Sentences:
        spoken = np.arange(self._network.architecture.words) >= len(SPECIALS)
        return beam_search(self._rounded, self._round(batch), START, spoken, BEAMS, longest)

    def describe(self, batch: PairBatch) -> Float[np.ndarray, "pair beam"]:
        return np.asarray(self.search(batch).scores)

    def loss(self, batch: Batch) -> float:
        """Per word, without dropout."""
        return float(self._trainer.measure(self._trainer.start(self._network), batch)["likelihood"].value)

    def train(self, batches: Iterable[Batch]) -> None:
        """Donates the network's weights to the training step, so they cannot be used afterwards."""
        self._state = self._state or self._trainer.start(nnx.clone(self._network))
        for batch in batches:
            self._state, _ = self._trainer.step(self._state, batch)
        jax.block_until_ready(self._state)


class BaselineA:
    def __init__(self, network: VirefNetwork) -> None:
        self.device = torch_device()
        self.model = Published(network).to(self.device).eval()
        self._adam = torch.optim.Adam(self.model.parameters(), Optimiser.learning_rate)

    def features(self, streams: Sequence[Float[np.ndarray, "pair time width"]]) -> Float[Tensor, "time pair width"]:
        return torch.from_numpy(np.concatenate(streams, axis=2)).to(self.device).transpose(0, 1).contiguous()

    @torch.no_grad()
    def score(self, batch: PairBatch, sentences: Sequence[Tokens]) -> Float[np.ndarray, "sentence pair"]:
        """One pair and sentence a call. It reads whatever padding `batch.lengths` and the sentences include."""
        features = self.features([stream.dense() for stream in batch.streams]).unbind(1)
        pairs = [pair[:length, None] for pair, length in zip(features, batch.lengths, strict=True)]
        tokens = [torch.tensor([sentence], device=self.device) for sentence in sentences]
        return np.array([[self.model(pair, sentence).item() for pair in pairs] for sentence in tokens])

    @torch.no_grad()
    def follow(self, features: Float[Tensor, "time pair width"], words: int) -> np.ndarray:
        return self.model.follow(features, words, BEAMS).cpu().numpy()

    def gradients(self, features: Float[Tensor, "time pair width"], tokens: np.ndarray) -> None:
        self._adam.zero_grad()
        loss = -self.model.train()(features, torch.from_numpy(tokens).long().to(self.device)).mean()
        loss.backward()
        loss.item()  # waits for the device

    def update(self) -> None:
        self._adam.step()
        self.model.initial.sum().item()


class BaselineB:
    def __init__(self, network: VirefNetwork) -> None:
        self.model = Factored(Published(network)).to(torch_device()).eval()
        self._adam = torch.optim.Adam(self.model.parameters(), Optimiser.learning_rate, fused=True)

    @torch.inference_mode()
    def score(self, batch: PairBatch, sentences: Sequence[Tokens]) -> Float[np.ndarray, "sentence pair"]:
        return self.model.score(batch, sentences)

    @torch.inference_mode()
    def describe(self, batch: PairBatch) -> Float[np.ndarray, "pair beam"]:
        return self.model.describe(batch, BEAMS, LONGEST)

    def loss(self, batch: Batch) -> Tensor:
        real = batch.lengths[:, 0] > 0
        streams = [stream[:, 0] if real.all() else stream[real, 0] for stream in batch.streams]
        total = self.model(streams, batch.lengths[real, 0], self.model.tensor(batch.tokens[real]).long())
        return -total / np.count_nonzero(batch.tokens[:, 1:])

    def train(self, batches: Iterable[Batch]) -> None:
        self.model.train()
        for batch in batches:
            self._adam.zero_grad()
            self.loss(batch).backward()
            self._adam.step()
        self.model.initial.sum().item()

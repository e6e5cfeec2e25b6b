"""This package and the two baselines behind one interface. Every call returns only when its work is done."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import jax
import numpy as np
import optax
import torch
from flax import nnx
from jaxtyping import Float, Int
from torch import Tensor

from tools.benchmarks.factored import Factored
from tools.benchmarks.jobs import BEAMS, LONGEST
from tools.benchmarks.published import Published
from viref_jax.features.streams import PairBatch, Stream
from viref_jax.inference import screening
from viref_jax.inference.beam import Sentences, beam_search
from viref_jax.inference.scoring import score
from viref_jax.language.vocabulary import SPECIALS, START, Tokens
from viref_jax.models.network import Network
from viref_jax.models.viref import VirefNetwork
from viref_jax.runtime import sharding
from viref_jax.runtime.prefetch import prefetch
from viref_jax.training.batches import Batch, Batches
from viref_jax.training.feed import Feed
from viref_jax.training.losses import Objective
from viref_jax.training.step import Optimiser, Trainer


def torch_device() -> str:
    """Where JAX runs, in full float32."""
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    return "cuda" if jax.default_backend() == "gpu" else "cpu"


class Ours:
    def __init__(self, network: Network, precision: str = "float32") -> None:
        self._network, self._precision = network, precision
        self._trainer = Trainer(network, Objective(), Optimiser(), 0, precision)

    def score(self, batch: PairBatch, sentences: Sequence[Tokens]) -> Float[np.ndarray, "sentence pair"]:
        return score(self._network, batch, sentences, self._precision)[0]

    def search(self, batch: PairBatch, longest: int = LONGEST) -> Sentences:
        spoken = np.arange(self._network.architecture.words) >= len(SPECIALS)
        return beam_search(self._network, batch, START, spoken, BEAMS, longest, 0.0, self._precision)

    def describe(self, batch: PairBatch) -> Float[np.ndarray, "pair beam"]:
        return np.asarray(self.search(batch).scores)

    def gradients(self, batch: Batch) -> Float[np.ndarray, " weight"]:
        """With dropout, and up to a factor: Adam's first moments after one step."""
        state, _ = self._trainer.step(self._trainer.start(jax.tree.map(np.array, self._network)), batch)
        return np.concatenate([np.ravel(each) for each in jax.tree.leaves(optax.tree.get(state.moments, "mu"))])

    def loss(self, batch: Batch) -> float:
        """Per word, without dropout."""
        return float(self._trainer.measure(self._trainer.start(self._network), batch)["likelihood"].value)

    def training(self, batches: Batches) -> Callable[[Iterable[int]], None]:
        """A function that makes these steps, as `viref train` does."""
        feed, state = Feed(batches), sharding.replicate(self._trainer.start(nnx.clone(self._network)))
        step = jax.jit(self._trainer.step, donate_argnums=0, out_shardings=sharding.everywhere())

        def train(steps: Iterable[int]) -> None:
            nonlocal state
            for batch in feed(steps):
                state, _ = step(state, batch)
            jax.block_until_ready(state)

        return train


class Screened(Ours):
    """Ranks as a search with a large model does: in bfloat16, and the contenders again in float32."""

    def best(self, batch: PairBatch, sentence: Tokens, top: int = 10) -> Int[np.ndarray, " top"]:
        rounds = screening.pays(self._network, len(batch.lengths), top)
        (scores,), _ = score(self._network, batch, [sentence], "bfloat16" if rounds else "float32")
        if rounds:
            scores = screening.screen(scores, lambda pairs: self.score(_only(batch, pairs), [sentence])[0], top)
        return np.argsort(-scores)[:top]


def _only(batch: PairBatch, pairs: Int[np.ndarray, " n"]) -> PairBatch:
    used = [np.unique(stream.rows[pairs], return_inverse=True) for stream in batch.streams]
    streams = (Stream(stream.table[kept], rows) for stream, (kept, rows) in zip(batch.streams, used, strict=True))
    return PairBatch(tuple(streams), batch.lengths[pairs])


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
    def __init__(self, network: VirefNetwork, half: bool = False) -> None:
        """`half`: in the 16-bit type that the device's fused LSTM takes."""
        self.device = torch_device()
        self.model = Factored(Published(network)).to(self.device).eval()
        self._half = (torch.float16 if self.device == "cuda" else torch.bfloat16) if half else None

    @cached_property
    def _for_inference(self) -> Factored:
        return self.model.to(self._half) if self._half else self.model

    def score(self, batch: PairBatch, sentences: Sequence[Tokens]) -> Float[np.ndarray, "sentence pair"]:
        return torch.inference_mode()(self._for_inference.score)(batch, sentences)

    def describe(self, batch: PairBatch) -> Float[np.ndarray, "pair beam"]:
        return torch.inference_mode()(self._for_inference.describe)(batch, BEAMS, LONGEST)

    def loss(self, batch: Batch, tables: Sequence[Tensor] = ()) -> Tensor:
        real = batch.lengths[:, 0] > 0
        streams = [self.model.tensor(stream[:, 0] if real.all() else stream[real, 0]) for stream in batch.streams]
        if tables:
            streams = list(map(torch.nn.functional.embedding, streams, tables))
        with torch.autocast(self.device, self._half, enabled=bool(self._half)):
            total = self.model(streams, batch.lengths[real, 0], self.model.tensor(batch.tokens[real]).long())
        return -total / np.count_nonzero(batch.tokens[:, 1:])

    def training(self, batches: Batches) -> Callable[[Iterable[int]], None]:
        """On a GPU it keeps the features there, as we do."""
        tables = [self.model.tensor(table) for table in (self.device == "cuda" and batches.read_ahead(np.inf)) or ()]
        adam = torch.optim.Adam(self.model.train().parameters(), Optimiser.learning_rate, fused=True)

        def train(steps: Iterable[int]) -> None:
            for batch in prefetch(map(batches, steps)):
                adam.zero_grad()
                self.loss(batch, tables).backward()
                adam.step()
            self.model.initial.sum().item()

        return train

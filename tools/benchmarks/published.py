"""Baseline A: VIREF as the paper writes it, on `torch.nn.LSTM`. Every word scales the raw streams and reruns."""

from collections.abc import Sequence

import numpy as np
import torch
from flax import nnx
from jaxtyping import Float, Int
from torch import Tensor, nn

from viref_jax.language.vocabulary import END, NIL, START
from viref_jax.models.layers import LSTM, Perceptron
from viref_jax.models.viref import VirefNetwork

SAMPLES, WORDS = 42, 26  # what the authors pad every pair and sentence to

Memory = tuple[Float[Tensor, "layer batch hidden"], Float[Tensor, "layer batch hidden"]]


class Published(nn.Module):
    """Holds a copy of a network's weights. Like the authors' code, it masks no samples."""

    def __init__(self, network: VirefNetwork) -> None:
        super().__init__()
        self.widths = network.architecture.widths
        self.encoder = _lstm(network.projections, network.encoder.lstm)
        self.decoder = _lstm([network.word_projection], network.decoder)
        self.fan, self.wen = _perceptron(network.fan), _perceptron(network.wen)
        self.initial = nn.Parameter(_tensor(network.encoder.initial))
        self.first_attention = nn.Parameter(_tensor(network.first_attention))
        self.word_vectors = nn.Parameter(_tensor(network.word_vectors), requires_grad=False)

    def encode(self, features: Float[Tensor, "time batch width"], attention: Float[Tensor, "#batch stream"]) -> Memory:
        """Eq. 2 and Eq. 3."""
        scales = torch.cat([attention[:, [stream]].expand(-1, width) for stream, width in enumerate(self.widths)], 1)
        h = self.initial[:, None].repeat(1, features.shape[1], 1)
        return self.encoder(features * scales, (h, torch.zeros_like(h)))[1]

    def first_pass(self, features: Float[Tensor, "time batch width"]) -> Memory:
        return self.encode(features, self.first_attention.softmax(0)[None])

    def step(
        self, features: Float[Tensor, "time batch width"], memory: Memory, words: Int[Tensor, " batch"]
    ) -> tuple[Float[Tensor, "batch vocabulary"], Memory]:
        """Eq. 4 and Eq. 5: the log-probabilities of the next word."""
        (output,), memory = self.decoder(self.word_vectors[words][None], memory)
        rerun, _ = self.encode(features, self.fan(output).softmax(1))
        return self.wen(torch.cat([output, *rerun], 1)).log_softmax(1), memory

    def forward(
        self, features: Float[Tensor, "time batch width"], tokens: Int[Tensor, "batch token"]
    ) -> Float[Tensor, " batch"]:
        """Eq. 6."""
        memory, total = self.first_pass(features), features.new_zeros(len(tokens))
        for words, following in zip(tokens.T[:-1], tokens.T[1:], strict=True):
            predicted, memory = self.step(features, memory, words)
            total = total + predicted.gather(1, following[:, None])[:, 0] * (following != NIL)
        return total

    def follow(self, features: Float[Tensor, "time batch width"], words: int, beams: int) -> Int[Tensor, "batch word"]:
        """Generates as the authors do: beams that start alike, and so each pay for a rerun but never part."""
        memories = [self.first_pass(features)] * beams
        said = [torch.full(features.shape[1:2], START, device=features.device)]
        for _ in range(words):
            predicted, memories = zip(*(self.step(features, memory, said[-1]) for memory in memories), strict=True)  # type: ignore[assignment]
            said.append(predicted[0][:, END:].argmax(1) + END)
        return torch.stack(said[1:], 1)


def _tensor(weights: nnx.Variable) -> Tensor:
    return torch.from_numpy(np.array(weights[...]))


def _lstm(inputs: Sequence[nnx.Linear], ours: LSTM) -> nn.LSTM:
    """Our kernels are transposed, and the first layer's input kernel is kept in one piece per stream."""
    first = torch.cat([_tensor(projection.kernel) for projection in inputs])
    hidden, layers = first.shape[1] // 4, len(ours.cells)
    lstm = nn.LSTM(len(first), hidden, layers, dropout=ours.rate if layers > 1 else 0)
    weights = {}
    for layer, cell in enumerate(ours.cells):
        assert cell.bias is not None
        kernel = _tensor(cell.kernel)
        weights |= {
            f"weight_ih_l{layer}": (kernel[:hidden] if layer else first).T,
            f"weight_hh_l{layer}": kernel[-hidden:].T,
            f"bias_ih_l{layer}": _tensor(cell.bias),
            f"bias_hh_l{layer}": torch.zeros(4 * hidden),
        }
    lstm.load_state_dict(weights)
    return lstm


def _perceptron(ours: Perceptron) -> nn.Sequential:
    layers: list[nn.Module] = []
    for layer in ours.layers:
        assert layer.bias is not None
        linear = nn.Linear(*layer.kernel.shape)
        linear.load_state_dict({"weight": _tensor(layer.kernel).T, "bias": _tensor(layer.bias)})
        layers += [nn.ReLU(), nn.Dropout(ours.rate), linear]
    return nn.Sequential(*layers[2:])

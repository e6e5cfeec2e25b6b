"""Baseline B: PyTorch with the same exact savings as ours. Layers above the first run on the fused `nn.LSTM`."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from tools.benchmarks.published import Memory, Published
from viref_jax.features.streams import PairBatch
from viref_jax.language.vocabulary import END, NIL, SPECIALS, START, Tokens

Projected = Float[Tensor, "pair time stream gate"]

_ROWS = {"cpu": 128, "cuda": 4096}  # reruns that go side by side


def _cell(projected: Tensor, h: Tensor, c: Tensor, recurrent: Tensor) -> Memory:
    if h.is_cuda:  # the fused kernel behind `nn.LSTMCell`
        gates = h @ recurrent
        return torch.ops.aten._thnn_fused_lstm_cell(projected.to(gates.dtype), gates, c.to(gates.dtype))[:2]
    write, keep, value, show = torch.addmm(projected, h, recurrent).chunk(4, 1)
    c = torch.addcmul(keep.sigmoid() * c, write.sigmoid(), value.tanh())
    return show.sigmoid() * c.tanh(), c


class Factored(nn.Module):
    """Takes over the weights of baseline A."""

    def __init__(self, literal: Published) -> None:
        super().__init__()
        encoder, hidden = literal.encoder, literal.encoder.hidden_size
        self.decoder, self.fan, self.wen, self.rate = literal.decoder, literal.fan, literal.wen, encoder.dropout
        self.initial, self.first_attention = literal.initial, literal.first_attention
        self.word_vectors = literal.word_vectors
        parts = encoder.weight_ih_l0.detach().split(literal.widths, 1)
        self.projections = nn.ParameterList(part.T.contiguous() for part in parts)
        self.recurrent, self.bias = nn.Parameter(encoder.weight_hh_l0.detach().T.contiguous()), encoder.bias_ih_l0
        # One module a layer shows every layer's outputs, so reruns need no packing, which oneDNN does not take.
        self.upper = nn.ModuleList(nn.LSTM(hidden, hidden) for _ in range(1, encoder.num_layers))
        for layer, lstm in enumerate(self.upper, 1):
            lstm.load_state_dict({name: getattr(encoder, f"{name[:-1]}{layer}") for name in lstm.state_dict()})

    def tensor(self, array: np.ndarray | Sequence[int]) -> Tensor:
        tensor = torch.as_tensor(np.asarray(array), device=self.bias.device)
        return tensor.to(self.bias.dtype) if tensor.is_floating_point() else tensor

    def project(self, batch: PairBatch) -> Projected:
        products = [self.tensor(stream.table) @ kernel for stream, kernel in zip(batch.streams, self.projections)]  # noqa: B905
        rows = [self.tensor(stream.rows[:, : batch.lengths.max()]) for stream in batch.streams]
        return torch.stack([nn.functional.embedding(*both) for both in zip(rows, products, strict=True)], 2)

    def first_layer(self, mixed: Float[Tensor, "time row gate"]) -> tuple[Float[Tensor, "time row hidden"], ...]:
        h = self.initial[0].expand(mixed.shape[1], -1)
        states = [(h, torch.zeros_like(h))]
        for sample in (mixed + self.bias).unbind():
            states.append(_cell(sample, *states[-1], self.recurrent))
        return tuple(torch.stack(column) for column in zip(*states[1:], strict=True))

    def start(self, layer: int, rows: int) -> Memory:
        h = self.initial[layer].repeat(1, rows, 1)
        return h, torch.zeros_like(h)

    def first_pass(self, projected: Projected, lengths: Int[np.ndarray, " pair"]) -> Memory:
        """The decoder needs every final c too, which only packing gives."""
        outputs, cells = self.first_layer((self.first_attention.softmax(0) @ projected).transpose(0, 1))
        last = self.tensor(lengths - 1), self.tensor(range(len(lengths)))
        states = [(outputs[last][None], cells[last][None])]
        packed = nn.utils.rnn.pack_padded_sequence(outputs, lengths.tolist(), enforce_sorted=False)
        for layer, lstm in enumerate(self.upper, 1):
            packed = packed._replace(data=nn.functional.dropout(packed.data, self.rate, self.training))
            packed, state = lstm(packed, self.start(layer, len(lengths)))
            states.append(state)
        return torch.cat([h for h, _ in states]), torch.cat([c for _, c in states])

    def predict(
        self,
        projected: Projected,
        lengths: Int[np.ndarray, " pair"],
        outputs: Float[Tensor, "pair word hidden"],
        wanted: Bool[Tensor, "pair word"] | None = None,
    ) -> Float[Tensor, "row vocabulary"]:
        """Eq. 5 for the wanted outputs, or all, in one run as long as the longest of these pairs."""
        mixed = torch.einsum("pws,ptsg->tpwg", self.fan(outputs).softmax(2), projected[:, : lengths.max()])
        ends = self.tensor(lengths - 1)[:, None].expand(outputs.shape[:2])
        if wanted is None:
            mixed, ends, outputs = mixed.flatten(1, 2), ends.flatten(), outputs.flatten(0, 1)
        else:
            mixed, ends, outputs = mixed[:, wanted], ends[wanted], outputs[wanted]
        layers = [self.first_layer(mixed)[0]]
        for layer, lstm in enumerate(self.upper, 1):
            below = nn.functional.dropout(layers[-1], self.rate, self.training)
            layers.append(lstm(below, self.start(layer, len(ends)))[0])
        finals = [layer[ends, self.tensor(range(len(ends)))] for layer in layers]
        return self.wen(torch.cat([outputs, *finals], 1)).float().log_softmax(1)

    def predict_all(
        self, projected: Projected, lengths: Int[np.ndarray, " pair"], outputs: Float[Tensor, "pair word hidden"]
    ) -> Float[Tensor, "pair word vocabulary"]:
        """In runs of a good size, on pairs of like length."""
        rows, order = _ROWS[outputs.device.type], np.argsort(lengths)
        predicted = outputs.new_empty(*outputs.shape[:2], len(self.word_vectors), dtype=torch.float32)
        for words in torch.arange(outputs.shape[1]).tensor_split(-(-outputs.shape[1] // rows)):
            for pairs in np.array_split(order, min(-(-len(order) * len(words) // rows), len(order))):
                which = self.tensor(pairs)[:, None], self.tensor(words.tolist())
                samples = projected[self.tensor(pairs), : lengths[pairs].max()]
                predicted[which] = self.predict(samples, lengths[pairs], outputs[which]).unflatten(0, (len(pairs), -1))
        return predicted

    def score(self, batch: PairBatch, sentences: Sequence[Tokens]) -> Float[np.ndarray, "sentence pair"]:
        """Sentences share the reruns of a common prefix."""
        projected, pairs, distinct = self.project(batch), len(batch.lengths), sorted(set(sentences))
        places = {tokens[: n + 1]: (n, s) for s, tokens in enumerate(distinct) for n in range(len(tokens) - 1)}
        numbers = {prefix: number for number, prefix in enumerate(places)}
        words = self.tensor(np.array(list(zip_longest(*(tokens[:-1] for tokens in distinct), fillvalue=NIL))))
        memory = [part.repeat(1, len(distinct), 1) for part in self.first_pass(projected, batch.lengths)]
        outputs = self.decoder(self.word_vectors[words].repeat_interleave(pairs, 1), tuple(memory))[0]
        positions, owners = self.tensor(np.array(list(places.values())).T)
        outputs = outputs.unflatten(1, (-1, pairs))[positions, owners].transpose(0, 1)
        edges = [(numbers[tokens[:end]], tokens[end]) for tokens in sentences for end in range(1, len(tokens))]
        terms = self.predict_all(projected, batch.lengths, outputs)[:, *self.tensor(np.array(edges).T)].cpu().numpy()
        return np.add.reduceat(terms.T, np.cumsum([0, *(len(tokens) - 1 for tokens in sentences[:-1])]))

    def forward(
        self, streams: Sequence[Tensor], lengths: Int[np.ndarray, " pair"], tokens: Int[Tensor, "pair token"]
    ) -> Float[Tensor, ""]:
        """The sum of each pair's score for its own sentence."""
        samples = [stream[:, : lengths.max()] for stream in streams]
        projected = torch.stack([x @ kernel for x, kernel in zip(samples, self.projections, strict=True)], 2)
        tokens = tokens[:, : int(tokens.count_nonzero(1).max())]
        outputs = self.decoder(self.word_vectors[tokens.T[:-1]], self.first_pass(projected, lengths))[0]
        wanted = tokens[:, 1:] != NIL
        predicted = self.predict(projected, lengths, outputs.transpose(0, 1), wanted)
        return predicted.gather(1, tokens[:, 1:][wanted][:, None]).sum()

    def describe(self, batch: PairBatch, beams: int, longest: int) -> Float[np.ndarray, "pair beam"]:
        """The scores that a beam search ends with. A pair leaves as soon as its sentences cannot improve."""
        projected, active = self.project(batch), np.arange(len(batch.lengths))
        memory = [part[:, :, None] for part in self.first_pass(projected, batch.lengths)]
        finished = torch.full((len(active), beams), -torch.inf, device=projected.device)
        scores, words = finished.new_zeros(len(active), 1), self.tensor([START] * len(active))[:, None]
        for said in range(longest + 1):
            flat = tuple(part.flatten(1, 2).contiguous() for part in memory)
            outputs, flat = self.decoder(self.word_vectors[words].flatten(0, 1)[None], flat)
            predicted = self.predict_all(projected, batch.lengths[active], outputs[0].unflatten(0, words.shape))
            totals, pairs = scores[..., None] + predicted, self.tensor(active)
            if said:
                finished[pairs] = torch.cat([finished[pairs], totals[..., END]], 1).topk(beams)[0]
            totals[..., : len(SPECIALS)] = -torch.inf
            scores, choice = totals.flatten(1).topk(beams)
            going = (scores[:, 0] > finished[pairs, -1]).nonzero()[:, 0]
            if not len(going):
                break
            parents = going[:, None], choice[going] // totals.shape[2]
            memory = [part.unflatten(1, words.shape)[:, *parents] for part in flat]
            projected = projected[going] if len(going) < len(active) else projected
            scores, words, active = scores[going], choice[going] % totals.shape[2], active[going.cpu().numpy()]
        return finished.cpu().numpy()

"""The benchmark's literal PyTorch version of the paper is also the independent check of our models."""

import numpy as np
import torch

from tests.models.tiny import padded, random_pairs, scores_and_gradients, tiny_network
from tools.benchmarks.published import Published

LENGTHS = [5, 1, 3]
SENTENCES = [(2, 7, 4, 9, 3), (2, 5, 3), (2, 1, 15, 3)]


def test_factored_rerun_equals_the_literal_equations_in_values_and_gradients():
    network = tiny_network(layers=3)
    streams = [stream.dense() for stream in random_pairs(LENGTHS, 6).streams]
    values, gradients = scores_and_gradients(network, streams, np.array(LENGTHS), padded(SENTENCES))

    literal = Published(network).eval()
    features = torch.from_numpy(np.concatenate(streams, axis=2))
    expected = torch.cat(
        [
            literal(pair[:length, None], torch.tensor([tokens]))
            for pair, length, tokens in zip(features, LENGTHS, SENTENCES, strict=True)
        ]
    )
    expected.backward(torch.tensor([1.0, 2.0, 3.0]))
    np.testing.assert_allclose(values, expected.detach(), rtol=1e-5)
    ours = dict(Published(gradients).named_parameters())
    for name, weights in literal.named_parameters():
        if weights.requires_grad and "bias_hh" not in name:
            assert weights.grad.abs().max() > 1e-4, name
            np.testing.assert_allclose(ours[name].detach(), weights.grad, rtol=1e-3, atol=2e-5, err_msg=name)

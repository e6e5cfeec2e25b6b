import jax
import numpy as np
import pytest
from flax import nnx

from tests.models.tiny import padded, random_pairs, scores, scores_and_gradients, tiny_network
from viref_jax.errors import InputError
from viref_jax.models.layers import dropout
from viref_jax.models.network import Architecture
from viref_jax.models.viref import build, count_parameters

LENGTHS = [5, 1, 3]
SENTENCES = [(2, 7, 4, 9, 3), (2, 5, 3), (2, 1, 15, 3)]


def test_gradients_with_dropout_match_finite_differences():
    network, keys = tiny_network(), jax.random.split(jax.random.key(0), 3)
    inputs = [stream.dense() for stream in random_pairs(LENGTHS, 6).streams], np.array(LENGTHS), padded(SENTENCES), keys
    gradients = scores_and_gradients(network, *inputs)[1]
    slope = sum(np.square(gradient).sum() for gradient in jax.tree.leaves(gradients))

    def total_after(step):
        moved = jax.tree.map(lambda weights, slope: np.asarray(weights) + step * np.asarray(slope), network, gradients)
        return np.asarray(scores_and_gradients(moved, *inputs)[0]) @ [1, 2, 3]

    step = float(0.01 / slope)
    assert total_after(step) - total_after(-step) == pytest.approx(0.02, rel=0.01)


@pytest.mark.parametrize(
    ("kind", "with_dropout"), [("viref", False), ("viref", True), ("viref_a", True), ("viref_e", False)]
)
def test_results_depend_neither_on_padding_nor_on_batch_mates(kind, with_dropout):
    network, run = tiny_network(kind, stem=4), jax.jit(scores)
    streams, tokens = [stream.dense() for stream in random_pairs(LENGTHS, 7).streams], padded(SENTENCES)
    keys = jax.random.split(jax.random.key(0), 3) if with_dropout else None
    together = run(network, streams, np.array(LENGTHS), np.pad(tokens, ((0, 0), (0, 2))), keys)
    inputs = [stream[2:, :3] for stream in streams], np.array([3]), tokens[2:, :4]
    alone = run(network, *inputs, keys[2:] if with_dropout else None)
    np.testing.assert_allclose(together[2], alone[0], rtol=1e-5)
    if with_dropout:
        assert abs(run(network, *inputs, keys[:1])[0] - alone[0]) > 1e-3


def test_batch_norm_leaves_padding_pairs_out():
    @jax.jit
    def first_state(network, streams, lengths, keys):
        return nnx.clone(network).encode(network.project(streams), lengths, keys).state.h[0]

    network, keys = tiny_network("viref_e"), jax.random.split(jax.random.key(0), 4)
    streams, lengths = [stream.dense() for stream in random_pairs([2, 1, 2, 0], 2).streams], np.array([2, 1, 2, 0])
    without = first_state(network, [stream[:3] for stream in streams], lengths[:3], keys[:3])
    np.testing.assert_allclose(first_state(network, streams, lengths, keys)[:3], without, atol=1e-4)


def test_dropout_drops_its_share_independently_and_keeps_the_mean():
    keys = jax.random.split(jax.random.key(0), 2000)
    kept = np.asarray(jax.jit(jax.vmap(lambda key: dropout(jax.numpy.ones(64), 0.2, key)))(keys))
    assert np.unique(kept) == pytest.approx([0, 1.25])
    assert (kept == 0).mean() == pytest.approx(0.2, abs=0.005)
    assert abs((kept == 0).mean(axis=0) - 0.2).max() < 0.04
    assert abs(np.corrcoef(kept.T) - np.eye(64)).max() < 0.1


@pytest.mark.parametrize(
    ("kind", "streams", "published", "lstms"),
    [("viref", 5, 28_227_850, 2), ("viref_a", 5, 27_079_168, 2), ("viref_e", 6, 85_800_960, 1)],
)
def test_parameter_counts_are_the_papers_less_the_second_lstm_bias(kind, streams, published, lstms):
    network = nnx.eval_shape(lambda: build(Architecture(kind, (4096,) * streams)))
    assert count_parameters(network) == published - lstms * 6 * 1024


def test_unknown_kind_is_refused():
    with pytest.raises(InputError, match="choose from viref, viref_a, viref_e"):
        build(Architecture("transformer"))

import numpy as np
import pytest

from tests.device import Device
from tests.drawn import drawn, line
from tests.models.tiny import as_accelerator, joint_scores, plain_scores, random_pairs, tiny_network
from viref_jax.features.streams import Features
from viref_jax.features.windows import overlapping_pairs
from viref_jax.inference import projection, tiles
from viref_jax.inference.beam import beam_search
from viref_jax.inference.scorer import Scorer
from viref_jax.inference.scoring import score
from viref_jax.language.vocabulary import END, SPECIALS, START
from viref_jax.models import backend, cpu
from viref_jax.runtime import accelerator


@pytest.fixture(scope="module")
def network():
    network = tiny_network(prior=True)
    network.wen.layers[-1].bias[END] += 1
    return network


def count_as_large(monkeypatch, network):
    monkeypatch.setattr(cpu, "is_small", lambda _: False)
    monkeypatch.setattr(accelerator, "present", lambda: False)
    assert cpu.runs_by_columns(backend.for_inference(network, 1000))


def test_reruns_by_columns_score_as_each_sentence_does_alone(network, monkeypatch):
    count_as_large(monkeypatch, network)
    random = np.random.default_rng(0)
    batch = random_pairs(random.integers(1, 7, 21), 6, 9)
    sentences = [(START, *random.integers(4, 8, words).tolist(), END) for words in range(12)]
    np.testing.assert_allclose(
        joint_scores(network, batch, sentences), plain_scores(network, batch, sentences), rtol=2e-5
    )


@pytest.mark.parametrize("bonus", [0.0, 1.5])
def test_beam_search_by_columns_finds_what_an_accelerator_finds(network, monkeypatch, bonus):
    batch = random_pairs(np.random.default_rng(0).integers(1, 5, 70), 4)
    search = (network, batch, START, np.arange(16) >= len(SPECIALS), 3, 8, bonus)
    as_accelerator(monkeypatch)
    expected = beam_search(*search)
    count_as_large(monkeypatch, network)
    found = beam_search(*search)
    np.testing.assert_array_equal(found.words, expected.words)
    np.testing.assert_allclose(found.scores, expected.scores, rtol=2e-5)


@pytest.mark.parametrize("on_accelerator", [False, True])
def test_too_few_reruns_for_columns_and_an_accelerators_tiles_score_the_same(network, monkeypatch, on_accelerator):
    batch, sentences = random_pairs([5, 2, 4], 5), [(START, 4, 5, 6, 7, 8, END), (START, 4, 9, END)]
    count_as_large(monkeypatch, network)
    if on_accelerator:
        as_accelerator(monkeypatch)
    np.testing.assert_allclose(
        joint_scores(network, batch, sentences), plain_scores(network, batch, sentences), rtol=2e-5
    )


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_tiles_for_any_number_of_threads_give_each_pair_its_own_score(network, monkeypatch, threads):
    count_as_large(monkeypatch, network)
    monkeypatch.setattr(tiles, "_THREADS", threads)
    batch, sentences = random_pairs(np.random.default_rng(0).integers(1, 7, 45), 6, 9), [(START, 4, 5, 6, END)]
    np.testing.assert_allclose(
        joint_scores(network, batch, sentences), plain_scores(network, batch, sentences), rtol=2e-5
    )


@pytest.mark.parametrize("on_accelerator", [False, True])
def test_bfloat16_moves_the_scores_a_little(network, monkeypatch, on_accelerator):
    count_as_large(monkeypatch, network)
    if on_accelerator:
        as_accelerator(monkeypatch)
    batch, sentences = random_pairs(np.random.default_rng(0).integers(1, 7, 45), 6, 9), [(START, 4, 5, 6, END)]
    exact = plain_scores(network, batch, sentences)
    error = abs(sum(score(network, batch, sentences, "bfloat16")) - exact).mean()
    assert 1e-4 < error < exact.std() / 50


def test_converted_weights_are_kept_until_the_network_changes(monkeypatch):
    network, batch, sentences = tiny_network(), random_pairs([5, 2, 4] * 4, 5), [(START, 4, 5, 6, END)]
    count_as_large(monkeypatch, network)
    assert backend.for_inference(network, 100) is backend.for_inference(network, 200)
    before = joint_scores(network, batch, sentences)
    network.encoder.lstm.cells[1].bias[3] += 1
    after = joint_scores(network, batch, sentences)
    assert abs(after - before).max() > 0.01
    np.testing.assert_allclose(after, plain_scores(network, batch, sentences), rtol=2e-5)


def test_tiles_shrink_to_fit_an_accelerators_memory(network, monkeypatch):
    batch, sentences = random_pairs(np.random.default_rng(0).integers(1, 7, 45), 6, 9), [(START, 4, 5, 6, END)]
    device, expected = Device(monkeypatch, {tiles: ["_encode"]}), plain_scores(network, batch, sentences)
    for memory, calls in ((1 << 30, 1), (1 << 21, 3)):
        monkeypatch.setattr(accelerator, "memory", lambda memory=memory: memory)
        device.events.clear()
        np.testing.assert_allclose(joint_scores(network, batch, sentences), expected, rtol=2e-5)
        assert len(device.order("_encode")) == calls


def test_tables_of_several_blocks_reach_an_accelerator_whole(network, monkeypatch):
    as_accelerator(monkeypatch)
    monkeypatch.setattr(projection, "_UPLOAD_BYTES", 160)
    batch, sentences = random_pairs(np.random.default_rng(0).integers(1, 7, 45), 6, 53), [(START, 4, 5, 6, END)]
    np.testing.assert_allclose(
        joint_scores(network, batch, sentences), plain_scores(network, batch, sentences), rtol=2e-5
    )


def test_fewer_windows_are_read_at_a_time_for_a_small_accelerator(model, monkeypatch):
    tracks = drawn(*(line(n, 0, 5, (60 * n, 300), (20, 0)) for n in range(12)))
    scorer = Scorer(model, Features(tracks))
    windows = scorer.windows(overlapping_pairs(tracks, 0))
    as_accelerator(monkeypatch)
    for memory, sizes in ((1 << 30, [132]), (24 << 20, [102, 30])):
        monkeypatch.setattr(accelerator, "memory", lambda memory=memory: memory)
        assert [len(part) for part, _ in scorer.batches(windows)] == sizes

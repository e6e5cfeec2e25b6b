"""Bounds on an accelerator's calls, transfers and compiled shapes for whole jobs on the benchmark's real spans."""

import jax
import numpy as np
import pytest

from tests.device import Device
from tests.models.tiny import tiny_network
from tools.benchmarks.workload import STREAMS, RandomStore, Workload
from viref_jax.evaluation.driver import run_protocols
from viref_jax.evaluation.protocols import choose_protocols
from viref_jax.features.streams import Features, tables_of
from viref_jax.features.windows import overlapping_pairs
from viref_jax.index.candidates import list_candidates
from viref_jax.inference import beam, projection, sentence_groups, tiles
from viref_jax.models import waves
from viref_jax.models.folder import Model, Wording
from viref_jax.training import feed

WIDTH = 4
JITTED = {
    waves: ["_convert"],
    projection: ["_project_into"],
    tiles: ["_take", "_encode"],
    sentence_groups: ["score_group"],
    beam: ["search"],
    feed: ["_look_up"],
}


@pytest.fixture(scope="module")
def workload(benchmark_root):
    return Workload.read(benchmark_root)


@pytest.fixture
def device(monkeypatch):
    return Device(monkeypatch, JITTED)


def counts(device):
    """By function: its calls and its shapes."""
    return {name: (device.events.count(name), len(shapes)) for name, shapes in device.shapes.items()}


def check(device, **bounds):
    """Each function's calls and shapes are at most these."""
    found = counts(device)
    assert found.keys() == bounds.keys() and all(np.less_equal(found[name], bounds[name]).all() for name in bounds), (
        found
    )


def test_the_test_protocol(workload, device):
    store = RandomStore(workload.trajectories, WIDTH)
    store.backbones = dict.fromkeys(tables_of(STREAMS), "random")
    network = tiny_network(widths=(WIDTH,) * 5, words=len(workload.vocabulary), hidden=2, layers=1)
    model = Model(network, workload.vocabulary, STREAMS, wording=Wording(longest=2), backbones=store.backbones)
    outcomes = run_protocols(model, Features(workload.trajectories, store), workload.test, choose_protocols())
    assert sum(len(each.under("comprehension").ranks) for each in outcomes) == 2799
    encoding = {"_convert": (1, 1), "_project_into": (300, 2), "_take": (100, 4), "_encode": (100, 3)}
    check(device, **encoding, search=(4, 1), score_group=(250, 2))
    assert device.events.count("fetch") == device.events.count("_encode")


def test_an_epoch_uploads_its_features_once_and_then_only_row_numbers(workload, device):
    store = RandomStore(workload.trajectories, WIDTH)
    steps = feed.Feed(workload.batches(store))
    store.series = None  # so that reading it again fails
    epoch = list(steps(range(steps.per_epoch)))
    assert counts(device) == {"_look_up": (522, 2)} and "fetch" not in device.events[1:]
    assert len({str(jax.tree.map(np.shape, batch)) for batch in epoch}) == 2


def test_an_index_of_the_most_crowded_video(workload, device, model):
    trajectories = workload.trajectories
    video = max(range(len(trajectories.videos)), key=lambda video: len(overlapping_pairs(trajectories, video)))
    candidates = list_candidates(model, Features(trajectories.only(video)))
    assert len(candidates.pairs) > 19_826
    check(device, _convert=(1, 1), _project_into=(35, 8), _take=(7, 2), _encode=(7, 2))
    assert device.events.count("fetch") == device.events.count("_encode")

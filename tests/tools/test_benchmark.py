import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from tests.models.tiny import WIDTHS, random_pairs
from tools.benchmarks import agreement, floor
from tools.benchmarks.sides import BaselineB
from tools.benchmarks.workload import random_network
from viref_jax.models.network import Architecture

SHAPE = Architecture(widths=WIDTHS, words=16, word_size=4, hidden=8, layers=2)
SENTENCES = [(2, 7, 4, 9, 3), (2, 7, 3), (2, 7, 4, 15, 1, 6, 3)]


@pytest.fixture(autouse=True)
def one_thread():
    """PyTorch's threads spin while they wait for each other, which takes minutes on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def test_the_baselines_score_train_and_describe_as_we_do():
    differences = agreement.differences(random_network(SHAPE), random_pairs([5, 1, 3], 6, 7), SENTENCES)
    assert differences == pytest.approx(dict.fromkeys(differences, 0), abs=1e-4)


def test_the_floor_is_the_arithmetic_that_pytorch_counts():
    batch, side = random_pairs([4, 4], 4), BaselineB(random_network(SHAPE))
    # The counter does not see into oneDNN's LSTM.
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None), FlopCounterMode(display=False) as counter:
        side.score(batch, SENTENCES[:1])
    projections = 2 * 8 * sum(WIDTHS) * 32
    words = 2 * 2 * 4 * 4 * 32  # the floor looks a word's projection up
    first_mix = 2 * 8 * 3 * 32  # the counter skips products with a vector
    expected = counter.get_total_flops() - projections - words + first_mix
    assert floor.operations(SHAPE, np.array([4, 4]), 4, rows=0) == expected


def test_it_needs_none_of_what_accelerator_images_lack():
    lacking = ["av", "cachetools", "google_crc32c", "ml_collections", "nltk", "platformdirs", "tensorflow_datasets"]
    blocked = f"import sys; sys.modules.update(dict.fromkeys({lacking})); "
    subprocess.run([sys.executable, "-c", f"{blocked}import tools.benchmark"], check=True)


def test_every_annotation_names_something_that_exists():
    """The Python of accelerator images evaluates annotations on import."""
    script = """
import inspect, sys, tools.benchmark, tools.benchmarks.backbones
for name, module in list(sys.modules.items()):
    if name.startswith(("tools.", "viref_jax")):
        own = [each for each in vars(module).values() if getattr(each, "__module__", None) == name]
        methods = [method for each in own if inspect.isclass(each) for method in vars(each).values()]
        for each in (module, *own, *methods):
            getattr(each, "__annotations__", None)
"""
    subprocess.run([sys.executable, "-c", script], check=True)

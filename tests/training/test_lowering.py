"""The jitted functions lower for GPUs and TPUs, which needs neither, and divide their work among devices."""

import os
import re
import subprocess
import sys
from functools import partial

import jax
import numpy as np
import pytest
from jax.sharding import AbstractMesh, AxisType, NamedSharding, PartitionSpec

from tests.models.tiny import WIDTHS, as_accelerator, tiny_network
from viref_jax.inference import beam, sentence_groups, tiles
from viref_jax.models import backend
from viref_jax.runtime import accelerator, sharding
from viref_jax.training.batches import Batch
from viref_jax.training.losses import Objective
from viref_jax.training.step import Optimiser, Trainer

KINDS = ["viref", "viref_a", "viref_e"]
PAIRS, TIME = 8, 4


def products(function, *arguments):
    """Lowers for both platforms, and returns the program and the lines of its matrix products."""
    exported = jax.export.export(jax.jit(function), platforms=("cuda", "tpu"))(*arguments)
    assert exported.platforms == ("cuda", "tpu")
    lines = re.findall(r"stablehlo\.dot_general.*", exported.mlir_module())
    assert lines
    return exported, lines


def empty_batch(candidates):
    streams = tuple(np.zeros((PAIRS, candidates, TIME, width), np.float32) for width in WIDTHS)
    lengths = np.zeros((PAIRS, candidates), np.int32)
    return Batch(streams, lengths, lengths > 0, np.zeros((PAIRS, 7), np.int32), None)


def are_exact(lines):
    return all("precision = [HIGHEST, HIGHEST]" in line for line in lines)


@pytest.mark.parametrize(("kind", "precision"), [("viref", "float32"), ("viref_e", "float32"), ("viref", "bfloat16")])
def test_a_training_step_lowers_for_eight_devices(kind, precision, monkeypatch):
    as_accelerator(monkeypatch)
    network, mesh = tiny_network(kind, prior=True, layers=1), AbstractMesh((8,), ("data",), (AxisType.Auto,))
    trainer = Trainer(network, Objective(1, 1, 1), Optimiser(clip=1, average=0.9), 0, precision)
    batch = empty_batch(candidates=2)

    def placed(tree, *axes):
        sharding = NamedSharding(mesh, PartitionSpec(*axes))
        return jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=sharding), tree)

    exported, lines = products(trainer.step, placed(jax.eval_shape(trainer.start, network)), placed(batch, "data"))
    assert exported.nr_devices == 8
    if precision == "float32":
        assert are_exact(lines)
    else:
        assert sum("bf16" in line for line in lines) > len(lines) / 2


@pytest.mark.parametrize("kind", KINDS)
def test_scoring_and_beam_search_lower_with_exact_products(kind, monkeypatch):
    as_accelerator(monkeypatch)
    network = backend.for_inference(tiny_network(kind, prior=True))
    streams = tuple(np.zeros((PAIRS, TIME, width), np.float32) for width in WIDTHS)
    encode, lengths = partial(tiles._encode, projected=False), np.zeros(PAIRS, np.int32)
    pairs = jax.eval_shape(encode, network, streams, lengths)
    group = sentence_groups.Group(*(np.zeros(shape, np.int32) for shape in ((2, 5), (2, 4), (6,))))
    assert are_exact(products(encode, network, streams, lengths)[1])
    assert are_exact(products(sentence_groups.score_group, network, pairs, group)[1])
    assert are_exact(products(partial(beam.search, beams=3, longest=6), network, pairs, 1, np.ones(16, bool), 0.0)[1])


def collectives(packed):
    """Of a training step that is compiled for all devices: packed as on a CPU, or else as on an accelerator."""
    accelerator.present = lambda: not packed
    network = tiny_network()
    trainer = Trainer(network, Objective(), Optimiser(), 0)
    slots = np.zeros((jax.device_count(), 9), np.int32) if packed else None
    arguments = sharding.replicate(trainer.start(network)), sharding.spread(empty_batch(1)._replace(slots=slots))
    program = jax.jit(trainer.step, out_shardings=sharding.everywhere()).lower(*arguments).compile().as_text()
    return set(re.findall(r" (all-gather|all-reduce|all-to-all|collective-permute)\(", program))


def test_devices_exchange_sums_and_never_their_examples():
    """Merging the examples' axis with another gives right results, but makes every device do all of the work."""
    two = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    program = "from tests.training.test_lowering import collectives; print(*collectives(False) | collectives(True))"
    assert subprocess.check_output([sys.executable, "-c", program], env=two, text=True).split() == ["all-reduce"]

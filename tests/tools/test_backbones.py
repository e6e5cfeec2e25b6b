import json
import subprocess
import sys

import pytest
import torch

from tools.benchmarks import backbones
from viref_jax.backbones.siglip import Siglip
from viref_jax.runtime import accelerator


@pytest.fixture
def small(monkeypatch):
    tower = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    layers = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    monkeypatch.setattr(backbones, "VISION", tower | {"image_size": 32})
    monkeypatch.setattr(backbones, "RESNET", {"embedding_size": 8, "hidden_sizes": [32] * 4, "depths": [1] * 4})
    monkeypatch.setattr(backbones, "TRANSFORMER", layers | {"d_model": 32, "num_queries": 4})
    monkeypatch.setattr(backbones, "FRAME", (64, 96))
    monkeypatch.setattr(accelerator, "present", lambda: True)
    monkeypatch.setattr(accelerator, "memory", lambda: 32 << 20)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # its threads spin while they wait, which is slow on a busy machine
    yield
    torch.set_num_threads(threads)


def test_both_networks_agree_and_a_mix_up_would_show(small, monkeypatch):
    figures = json.loads(json.dumps(backbones.measure(batches=1, turns=1), allow_nan=False))
    assert figures["agrees"] and (figures["siglip"]["batch"], figures["detr"]["batch"]) == (64, 4)
    for sides in (figures[name]["sides"] for name in ("siglip", "detr")):
        assert sides["viref"]["precision"] == sides["pytorch_alike"]["precision"] != "float32"
        assert sides["pytorch_alike"]["error"] > 0

    embed = Siglip.embed_images
    monkeypatch.setattr(Siglip, "embed_images", lambda network, images: embed(network, images[::-1]))
    figures = backbones.measure(batches=1, turns=1)
    assert (figures["agrees"], figures["siglip"]["agrees"], figures["detr"]["agrees"]) == (False, False, True)


def test_it_needs_none_of_what_accelerator_images_lack():
    lacking = ["av", "cachetools", "ml_collections", "nltk", "platformdirs", "tensorflow_datasets"]
    code = "import sys, tools.benchmarks.backbones, viref_jax.backbones.siglip_layers; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert not set(lacking) & set(imported)

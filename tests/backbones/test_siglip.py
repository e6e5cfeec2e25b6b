import json
import subprocess
import sys

import jax
import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.backbones.backbone_files import write_tiny_siglip
from viref_jax.backbones import siglip, siglip_layers
from viref_jax.errors import InputError
from viref_jax.video.frames import read_frames


def test_both_towers_match_pytorch(real_data):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    ((_, frame),) = read_frames(real_data / "pets09" / "vtest.avi", [0])
    images = np.stack([frame[100:324, 400:624], frame[20:244, 540:764]])
    texts = ["A man in a Red T-shirt, and jeans.", "a very " + "long " * 80 + "bus"]

    reference = transformers.SiglipModel.from_pretrained(siglip.DEFAULT)
    ids = transformers.SiglipTokenizer.from_pretrained(siglip.DEFAULT)(texts, padding="max_length", truncation=True)
    with torch.no_grad():
        pixels = torch.tensor(images).permute(0, 3, 1, 2) / 127.5 - 1
        expected = reference(input_ids=torch.tensor(ids["input_ids"]), pixel_values=pixels)
        logits = expected.logits_per_text - reference.logit_bias

    network = siglip.Siglip(siglip.DEFAULT, exact=True)
    seen, read = np.asarray(network.embed_images(images)), np.asarray(network.embed_texts(texts))
    np.testing.assert_allclose(seen, expected.image_embeds, atol=1e-5)
    np.testing.assert_allclose(read, expected.text_embeds, atol=1e-5)
    np.testing.assert_allclose(network.scale * read @ seen.T, logits, atol=1e-3)
    np.testing.assert_allclose(network.scale * read @ siglip.load().embed_images(images).T, logits, atol=0.2)


def test_refuses_other_models_and_damaged_files(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "clip"}))
    with pytest.raises(InputError, match="not a SigLIP model"):
        siglip.load(str(tmp_path))

    (tmp_path / "config.json").write_text(json.dumps({"model_type": "siglip"}))
    checkpoint = tmp_path / "model.safetensors"
    save_file({"logit_scale": np.zeros(64, np.float32)}, checkpoint)
    with pytest.raises(InputError, match="both of SigLIP's towers"):
        siglip.load(str(tmp_path))
    with pytest.raises(InputError, match="name or folder"):
        siglip.load(str(checkpoint))
    for length in (200, 20, 0):
        checkpoint.write_bytes(checkpoint.read_bytes()[:length])
        with pytest.raises(InputError, match="not a whole safetensors file"):
            siglip.load(str(tmp_path))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A random model in bfloat16, saved by Transformers, and that model in float32."""
    folder = tmp_path_factory.mktemp("siglip")
    reference = write_tiny_siglip(folder)
    return siglip.Siglip(str(folder), exact=True), reference.float().requires_grad_(False)


def test_a_bfloat16_checkpoint_with_padded_and_truncated_texts(tiny):
    import torch

    network, reference = tiny
    images = np.random.default_rng(0).integers(0, 256, (2, 8, 8, 3), np.uint8)
    pixels = torch.tensor(images).permute(0, 3, 1, 2) / 127.5 - 1
    expected = reference(input_ids=torch.tensor([[3, 1, 0, 0], [2, 2, 3, 1]]), pixel_values=pixels)
    np.testing.assert_allclose(network.embed_images(images), expected.image_embeds, atol=1e-5)
    np.testing.assert_allclose(network.embed_texts(["bus", "red red bus red bus"]), expected.text_embeds, atol=1e-5)


def test_every_product_asks_for_full_precision(tiny):
    ends, layers = tiny[0]._image_tower

    def tower(images):
        tokens = siglip_layers.encoder_layer(layers[0], siglip_layers.embed_patches(ends, images), 2)
        return siglip_layers.pool_image(ends, tokens, 2)

    lines = jax.jit(tower).lower(np.zeros((1, 8, 8, 3), np.uint8)).as_text().splitlines()
    assert {"[HIGHEST, HIGHEST]" in line for line in lines if "stablehlo.dot_general" in line} == {True}


def test_names_and_stores_are_imported_without_the_heavy_libraries():
    modules = ["backbones.siglip", "features.streams", "features.windows", "features.store"]
    code = f"import sys, {', '.join(f'viref_jax.{name}' for name in modules)}; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert not {"jax", "tensorflow_datasets", "huggingface_hub", "tokenizers"} & set(imported)

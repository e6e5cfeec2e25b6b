import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from viref_jax.backbones import siglip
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

    network = siglip.load()
    seen, read = np.asarray(network.embed_images(images)), np.asarray(network.embed_texts(texts))
    np.testing.assert_allclose(seen, expected.image_embeds, atol=1e-5)
    np.testing.assert_allclose(read, expected.text_embeds, atol=1e-5)
    np.testing.assert_allclose(network.scale * read @ seen.T, logits, atol=1e-3)


def test_refuses_other_models_and_damaged_files(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "clip"}))
    with pytest.raises(InputError, match="no SigLIP model"):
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
        with pytest.raises(InputError, match="cut short"):
            siglip.load(str(tmp_path))

import json

import numpy as np
import pytest

from viref_jax.backbones import detector, detr
from viref_jax.errors import InputError


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A folder with a small random DETR, some images, and what transformers finds in them."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    resnet = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[16, 16, 32, 1024], depths=[2, 1, 1, 1], out_features=["stage4"]
    )
    sizes = {"d_model": 16, "encoder_ffn_dim": 24, "decoder_ffn_dim": 24, "num_queries": 5, "init_std": 0.3}
    depths = {"encoder_layers": 2, "decoder_layers": 2, "encoder_attention_heads": 2, "decoder_attention_heads": 4}
    config = transformers.DetrConfig(backbone_config=resnet, id2label={0: "person", 1: "car"}, **sizes, **depths)
    model = transformers.DetrForObjectDetection(config).eval()
    for name, value in model.state_dict().items():
        if "convolution" in name or "input_projection.weight" in name:
            torch.nn.init.kaiming_normal_(value, nonlinearity="linear")
        elif value.ndim == 1:
            value.uniform_(0.5, 1.5) if name.endswith(("weight", "running_var")) else value.normal_(0, 0.2)
    folder = tmp_path_factory.mktemp("detr")
    model.save_pretrained(folder)

    images = np.random.default_rng(0).integers(0, 256, (3, 70, 101, 3), np.uint8) // np.uint8([1, 2, 8]).reshape(
        3, 1, 1, 1
    )
    pixels = (torch.tensor(images) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    with torch.no_grad():
        output = model(pixel_values=pixels.permute(0, 3, 1, 2))
    boxes = transformers.image_transforms.center_to_corners_format(output.pred_boxes)
    return folder, images, detector.Candidates(boxes.numpy(), output.logits.softmax(-1)[..., :-1].numpy())


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_matches_transformers_alone_and_in_padded_batches(tiny, monkeypatch, backend):
    folder, images, expected = tiny
    monkeypatch.setattr(detr.jax, "default_backend", lambda: backend)
    monkeypatch.setattr(detr, "_ACCELERATOR_BATCH_PIXELS", 2 * 70 * 101)
    network = detr.Detr(str(folder), exact=True)
    assert network.class_names == ["person", "car"]
    assert np.ptp(expected.boxes, axis=0).max() > 1e-3
    for found, right in zip(network.detect(images), expected, strict=True):
        np.testing.assert_allclose(found, right, atol=2e-5)


def test_a_folder_is_known_by_its_contents(tmp_path):
    identities = []
    for name, weights in (("a", "1"), ("b", "1"), ("c", "2")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.json").write_text("{}")
        (tmp_path / name / "model.safetensors").write_text(weights)
        identities.append(detector.identity(str(tmp_path / name)))
    assert identities[0] == identities[1] != identities[2]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "yolos"}, "not a DETR model"),
        ({"model_type": "detr", "dilation": True}, "without dilation"),
        ({"model_type": "detr"}, "has no model.safetensors"),
    ],
)
def test_refuses_other_models(tmp_path, config, message):
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match=message):
        detr.Detr(str(tmp_path))

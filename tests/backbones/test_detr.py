import json

import numpy as np
import pytest

from tests.backbones.backbone_files import write_tiny_detr
from viref_jax.backbones import detector, detr
from viref_jax.errors import InputError
from viref_jax.runtime import accelerator


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A folder with a small random DETR, some images, and what transformers finds in them."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("detr")
    model = write_tiny_detr(folder)

    images = np.random.default_rng(0).integers(0, 256, (3, 70, 101, 3), np.uint8) // np.uint8([1, 2, 8]).reshape(
        3, 1, 1, 1
    )
    pixels = (torch.tensor(images) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    with torch.no_grad():
        output = model(pixel_values=pixels.permute(0, 3, 1, 2))
    boxes = transformers.image_transforms.center_to_corners_format(output.pred_boxes)
    return folder, images, detector.Candidates(boxes.numpy(), output.logits.softmax(-1)[..., :-1].numpy())


@pytest.mark.parametrize("accelerated", [False, True])
def test_matches_transformers_alone_and_in_padded_batches(tiny, monkeypatch, accelerated):
    folder, images, expected = tiny
    monkeypatch.setattr(accelerator, "present", lambda: accelerated)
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

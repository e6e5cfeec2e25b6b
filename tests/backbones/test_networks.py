import os

import jax.numpy as jnp
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from tests.backbones.backbone_files import (
    narrow_c3d_state,
    relative_error,
    torch_c3d,
    torch_vgg16,
    write_narrow_vgg16,
)
from viref_jax.backbones.c3d import C3D
from viref_jax.backbones.convolution import Convolution
from viref_jax.backbones.vgg16 import VGG16
from viref_jax.errors import InputError
from viref_jax.features import embedding, pictures
from viref_jax.features.embedding import Embedder
from viref_jax.features.extractors import c3d_weights, vgg16_weights
from viref_jax.video.frames import read_frames


def embed(network, inputs):
    embedder = Embedder(network)
    features = dict(done for n, pixels in enumerate(inputs) for done in embedder.add(n, pixels))
    features.update(embedder.flush())
    return np.stack([features[n] for n in range(len(inputs))])


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    return write_narrow_vgg16(tmp_path_factory.mktemp("vgg16") / "model.safetensors")


def test_real_vgg16_matches_pytorch_on_real_crops(real_data):
    rows = np.loadtxt(real_data / "pets09/gt.txt", delimiter=",")
    ((_, frame),) = read_frames(real_data / "pets09/vtest.avi", [20])
    boxes = [np.array([x, y, x + w, y + h]) for x, y, w, h in rows[rows[:, 0] == 21, 2:6][:2]]
    images = [*(pictures.crop(frame, box) for box in boxes), pictures.mask(boxes[0], 768, 576)]
    images.append(pictures.letterbox(frame, 224))
    weights = vgg16_weights("timm/vgg16.tv_in1k")
    ours = embed(VGG16(weights), images)
    assert ours.shape == (4, 4096)
    assert relative_error(ours, torch_vgg16(weights.path)(images)) < 1e-4
    assert vgg16_weights(str(weights.path)).identity() == weights.identity()


def test_winograd_matches_pytorch_where_tiles_do_not_fit():
    rng = np.random.default_rng(0)
    x, kernel, bias = (rng.standard_normal(shape, np.float32) for shape in [(2, 7, 10, 5), (3, 3, 5, 256), 256])
    tensors = torch.tensor(x).permute(0, 3, 1, 2), torch.tensor(kernel).permute(3, 2, 0, 1), torch.tensor(bias)
    expected = torch.conv2d(*tensors, padding=1).relu().permute(0, 2, 3, 1).numpy()
    assert relative_error(np.asarray(Convolution(kernel, bias)(jnp.asarray(x))), expected) < 1e-4


def test_each_distinct_input_is_computed_once_whatever_the_order(narrow, monkeypatch):
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (36, 224, 224, 3), np.uint8)
    order = rng.permutation(np.tile(np.arange(36), 3))
    convolve, seen = embedding._convolve, []
    monkeypatch.setattr(embedding, "_convolve", lambda network, batch: seen.extend(batch) or convolve(network, batch))
    network = VGG16(vgg16_weights(narrow))
    assert relative_error(embed(network, images[order]), torch_vgg16(narrow)(images)[order]) < 1e-5
    assert len(seen) == -(-36 // network.batch) * network.batch


def test_c3d_matches_pytorch_from_a_file_in_the_published_layout(tmp_path):
    state = narrow_c3d_state()
    tensors = {name: torch.from_numpy(array) for name, array in state.items()}
    torch.save(tensors, tmp_path / "c3d.pth", _use_new_zipfile_serialization=False)
    clips = np.random.default_rng(0).integers(0, 256, (2, 16, 112, 112, 3), np.uint8)
    assert relative_error(embed(C3D(c3d_weights(str(tmp_path / "c3d.pth"))), clips), torch_c3d(state)(clips)) < 1e-5


def test_identity_follows_the_weights_and_not_their_file(narrow, tmp_path):
    state = {name: torch.from_numpy(array) for name, array in load_file(narrow).items()}
    state["classifier.0.weight"] = state.pop("pre_logits.fc1.weight").flatten(1)
    state["classifier.0.bias"] = state.pop("pre_logits.fc1.bias")
    torch.save(state, tmp_path / "torchvision.pth")
    other = write_narrow_vgg16(tmp_path / "other.safetensors", seed=1)
    ours, converted, different = (vgg16_weights(str(path)) for path in (narrow, tmp_path / "torchvision.pth", other))
    assert ours.identity() == converted.identity() != different.identity()
    np.testing.assert_array_equal(VGG16(ours).head.weight[...], VGG16(converted).head.weight[...])


@pytest.mark.parametrize(("zipped", "message"), [(True, "only named tensors"), (False, "would call posix.mkdir")])
def test_a_weight_file_cannot_run_code(tmp_path, zipped, message):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"fc6.weight": Payload()}, tmp_path / "c3d.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match=message):
        c3d_weights(str(tmp_path / "c3d.pth"))
    assert not (tmp_path / "ran").exists()


def test_wrong_weights_are_refused(narrow, tmp_path):
    with pytest.raises(InputError, match="not weights of c3d"):
        c3d_weights(narrow)
    path = tmp_path / "model.safetensors"
    save_file(load_file(narrow) | {"features.5.weight": np.zeros((4, 4, 5, 5), "f4")}, path)
    with pytest.raises(InputError, match=r"features\.5\.weight is \(4, 4, 5, 5\)"):
        VGG16(vgg16_weights(str(path)))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="not a whole safetensors file"):
        vgg16_weights(str(path))

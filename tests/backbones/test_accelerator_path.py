"""Runs an accelerator's code on the CPU with tiny random networks, and counts its calls, transfers and shapes."""

import numpy as np
import pytest

import viref_jax
from tests.backbones.backbone_files import (
    relative_error,
    write_narrow_c3d,
    write_narrow_vgg16,
    write_tiny_detr,
    write_tiny_siglip,
)
from tests.device import Device
from tests.drawn import line
from tests.index.painted import paint
from tests.street import write_tracks
from tests.tracks.tracking.stage import RED, Block, film
from viref_jax.backbones import detr, detr_layers, siglip, siglip_layers
from viref_jax.backbones.batching import batch_size
from viref_jax.backbones.c3d import C3D
from viref_jax.backbones.vgg16 import VGG16
from viref_jax.features import embedding
from viref_jax.features.extractors import c3d_weights, vgg16_weights
from viref_jax.index.text_vectors import common_texts
from viref_jax.runtime import accelerator
from viref_jax.tracks.tracking.pipeline import track_video

JITTED = {
    siglip_layers: ("embed_patches", "encoder_layer", "pool_image", "pool_text"),
    detr_layers: ("stem", "bottleneck", "project", "encoder_layer", "decoder_layer", "predict"),
    embedding: ("_convolve", "_head"),
}


@pytest.fixture
def device(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Device(monkeypatch, JITTED)


def overlapped(start, batches):
    """Each batch is fetched after the next has started."""
    return [start, *[start, "fetch"] * (batches - 1), "fetch"]


def test_an_index_with_looks_runs_whole_batches_of_one_shape_on_weights_uploaded_once(device, tmp_path):
    reference = write_tiny_siglip(tmp_path / "siglip")
    frames, viref = paint(tmp_path / "frames"), viref_jax.load(appearance=tmp_path / "siglip")

    def index(name, count):
        places = ((20 + 28 * (n % 10), 30 + 26 * (n // 10)) for n in range(count))
        tracks = [line(n, 0, 5, place, (1, 0), fps=4) for n, place in enumerate(places)]
        viref.index(write_tracks(tmp_path / f"{name}.csv", tracks), tmp_path / "index", video=frames, fps=4)

    index("crowd", 70)  # two crops of each
    phrase_batches = -(-len(common_texts()) // 16)
    expected = overlapped("pool_image", 3) + overlapped("pool_text", phrase_batches)
    assert device.order("pool_image", "pool_text", "fetch") == expected
    assert device.inputs == [(64, 8, 8, 3)] * 3 + [(16, 4, 8)] * phrase_batches
    assert len(device.order("encoder_layer")) == 2 * (3 + phrase_batches)
    assert 0 < device.put <= 4 * reference.num_parameters()

    uploaded, device.inputs = device.put, []
    index("few", 3)
    viref.search("a man in a sombrero following a man in a kilt", tmp_path / "index")
    assert device.inputs == [(64, 8, 8, 3), (16, 4, 8)] and device.put == uploaded
    compiled = {name: len(shapes) for name, shapes in device.shapes.items()}
    assert compiled == {"embed_patches": 1, "encoder_layer": 2, "pool_image": 1, "pool_text": 1}


def test_siglip_gives_the_same_vectors_in_an_accelerators_batches(device, tmp_path, monkeypatch):
    write_tiny_siglip(tmp_path)
    network = siglip.Siglip(str(tmp_path), exact=True)
    images = np.random.default_rng(0).integers(0, 256, (67, 8, 8, 3), np.uint8)
    texts = ["red", "bus", "red bus", "bus red"] * 5
    batched = network.embed_images(iter(images)), network.embed_texts(texts)
    monkeypatch.setattr(accelerator, "present", lambda: False)
    for found, right in zip(batched, (network.embed_images(images), network.embed_texts(texts)), strict=True):
        np.testing.assert_allclose(found, right, atol=1e-5)
    assert network.embed_images([]).shape == (0, 8)


def test_tracking_detects_a_chunk_at_once_in_two_shapes_on_weights_uploaded_once(device, tmp_path, monkeypatch):
    write_tiny_detr(tmp_path / "detr")
    detect, calls = detr.Detr.detect, []

    def counting(network, images):
        put, first = device.put, len(device.events)
        found = detect(network, images)
        order = [event for event in device.events[first:] if event in ("predict", "fetch")]
        assert order == overlapped("predict", -(-len(images) // network.batch_size(*images.shape[1:3])))
        calls.append((images.shape, device.put - put))
        return found

    monkeypatch.setattr(detr.Detr, "detect", counting)
    video = film(tmp_path / "a.mp4", [Block(RED, [(0, 100, 300), (8, 400, 300)], (12, 28))], 8, (1280, 720), fps=5)
    track_video(video, "a", str(tmp_path / "detr"))

    whole, tiles = ([shape[0] for shape, _ in calls if shape[1] == height] for height in (499, 384))
    assert whole == [16, 5] and len(tiles) == 2
    assert set(device.inputs) == {(8, 499, 887, 3), (16, 384, 512, 3)}
    assert len(device.inputs) == len(device.order("stem")) == 3 + sum(-(-count // 16) for count in tiles)
    assert [put for _, put in calls[2:]] == [0, 0]  # positions are uploaded with the first batch of each shape
    compiled = {name: len(shapes) for name, shapes in device.shapes.items()}
    assert compiled == dict.fromkeys(JITTED[detr_layers], 2) | {"bottleneck": 2 * 5}


@pytest.mark.parametrize("kind", ["vgg16", "c3d"])
def test_extraction_fetches_a_batch_once_the_next_has_started(device, tmp_path, monkeypatch, kind):
    file = tmp_path / "model.safetensors"
    build, weights, shape, batch = {
        "vgg16": lambda: (VGG16, vgg16_weights(write_narrow_vgg16(file)), (224, 224, 3), 32),
        "c3d": lambda: (C3D, c3d_weights(write_narrow_c3d(file)), (16, 112, 112, 3), 16),
    }[kind]()
    inputs = np.random.default_rng(0).integers(0, 256, (35, *shape), np.uint8)
    order = [*range(33), 0, 33, 34, 32]  # 0 comes again while its batch runs

    def embed(numbers):
        embedder = embedding.Embedder(build(weights))
        uploaded = device.put
        features = dict(done for tag, n in enumerate(numbers) for done in embedder.add(tag, inputs[n]))
        features.update(embedder.flush())
        assert device.put == uploaded
        return np.stack([features[tag] for tag in range(len(numbers))])

    features = embed(order)
    assert device.order("_head", "fetch") == overlapped("_head", 2)
    assert device.inputs == [(batch, *shape)] * -(-35 // batch)
    assert [len(shapes) for shapes in device.shapes.values()] == [1, 1]
    monkeypatch.setattr(accelerator, "present", lambda: False)
    assert relative_error(features[-4:], embed(order[-4:])) < 1e-5


@pytest.mark.parametrize(("memory", "size"), [(80 << 30, 16), (4 << 30, 4), (1 << 20, 1)])
def test_a_batch_shrinks_with_the_devices_memory(device, monkeypatch, memory, size):
    monkeypatch.setattr(accelerator, "memory", lambda: memory)
    assert batch_size(on_cpu=2, most=24, bytes_each=160 << 20) == size

"""DETR with a ResNet (Carion et al. 2020), from a Hugging Face checkpoint."""

import itertools
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from viref_jax.backbones import detr_layers as layers
from viref_jax.backbones.batching import batch_size, run_in_batches
from viref_jax.backbones.detector import DEFAULT, Candidates
from viref_jax.backbones.weights import locate, open_safetensors, read_json
from viref_jax.errors import InputError
from viref_jax.runtime import accelerator

_ACCELERATOR_BATCH_PIXELS = 1 << 22  # a CPU is fastest on one image, whose activations stay in its cache
_ACTIVATION_BYTES = 256  # for each pixel
# A checkpoint names its ResNet as timm does, or as transformers does. These turn the second into the first.
_TIMM_NAMES = {
    r"^model\.backbone\.(conv_encoder\.)?model\.": "resnet.",
    r"embedder\.embedder\.convolution": "conv1",
    r"embedder\.embedder\.normalization": "bn1",
    r"encoder\.stages\.(\d+)\.layers": lambda match: f"layer{int(match[1]) + 1}",
    r"layer\.(\d)\.convolution": lambda match: f"conv{int(match[1]) + 1}",
    r"layer\.(\d)\.normalization": lambda match: f"bn{int(match[1]) + 1}",
    r"shortcut\.convolution": "downsample.0",
    r"shortcut\.normalization": "downsample.1",
}

Tensors = dict[str, np.ndarray]


class Detr:
    """A `Detector`. Unless `exact`, the ResNet multiplies in bfloat16 where the device does that faster."""

    def __init__(self, model: str = DEFAULT, exact: bool = False) -> None:
        config = read_json(model, "config.json")
        if config.get("model_type") != "detr":
            raise InputError(f"{model}: not a DETR model; give one such as {DEFAULT}")
        if config.get("dilation") or config.get("activation_function", "relu") != "relu":
            raise InputError(f"{model}: only a DETR with ReLU and without dilation can be used, such as {DEFAULT}")
        checkpoint = locate(model, "model.safetensors")
        tensors = _read(open_safetensors(checkpoint))
        needed = {"resnet.layer1.0.conv3.weight", "class_labels_classifier.bias"}
        if not needed <= tensors.keys() or config.get("position_embedding_type", "sine") != "sine":
            raise InputError(f"{checkpoint}: not a DETR detector with a ResNet-50 or larger, such as {DEFAULT}")
        count = len(tensors["class_labels_classifier.bias"]) - 1
        self.class_names = [config.get("id2label", {}).get(str(number), "") for number in range(count)]
        self._heads = config.get("encoder_attention_heads", 8), config.get("decoder_attention_heads", 8)
        self._queries = jax.device_put(tensors["model.query_position_embeddings.weight"].T[None])

        dtype = jnp.bfloat16 if not exact and accelerator.has_fast_bfloat16() else jnp.float32
        resnet = _fold_batch_norm(_under(tensors, "resnet."), dtype)
        self._stem = jax.device_put({name: resnet[name] for name in ("conv1.weight", "conv1.bias")})
        self._stages = [list(_numbered(resnet, f"layer{stage}")) for stage in range(1, 5)]
        self._encoder = list(_numbered(tensors, "model.encoder.layers"))
        self._decoder = list(_numbered(tensors, "model.decoder.layers"))
        ends = ("model.input_projection", "model.decoder.layernorm", "class_labels_classifier", "bbox_predictor")
        self._ends = jax.device_put({name: value for name, value in tensors.items() if name.startswith(ends)})

    def detect(self, images: UInt8[np.ndarray, "image height width 3"]) -> Candidates:
        return Candidates(*run_in_batches(self._run, images, self.batch_size(*images.shape[1:3])))

    def batch_size(self, height: int, width: int) -> int:
        pixels = height * width
        return batch_size(on_cpu=1, most=_ACCELERATOR_BATCH_PIXELS // pixels, bytes_each=_ACTIVATION_BYTES * pixels)

    def _run(
        self, images: UInt8[np.ndarray, "image height width 3"]
    ) -> tuple[Float[Array, "image query 4"], Float[Array, "image query class"]]:
        x = layers.stem(self._stem, images)
        for stage, blocks in enumerate(self._stages):
            for number, block in enumerate(blocks):
                x = layers.bottleneck(block, x, stride=2 if stage and not number else 1)
        memory = layers.project(self._ends, x)
        positions = _positions(x.shape[1], x.shape[2], memory.shape[-1])
        for layer in self._encoder:
            memory = layers.encoder_layer(layer, memory, positions, self._heads[0])
        x = _zeros(len(images), *self._queries.shape[1:])
        for layer in self._decoder:
            x = layers.decoder_layer(layer, x, self._queries, memory, positions, self._heads[1])
        return layers.predict(self._ends, x)


@lru_cache(maxsize=8)
def _positions(rows: int, columns: int, width: int) -> Float[Array, "1 token width"]:
    return jax.device_put(layers.sine_positions(rows, columns, width))


@lru_cache(maxsize=8)
def _zeros(*shape: int) -> Float[Array, "..."]:
    return jax.device_put(np.zeros(shape, np.float32))


def _read(stored: Mapping[str, Any]) -> Tensors:
    """In float32, with the outputs on the last axis: a kernel is (row, column, inputs, outputs)."""
    tensors = {}
    for name, lazy in stored.items():
        if not name.endswith("num_batches_tracked"):
            for pattern, replacement in _TIMM_NAMES.items():
                name = re.sub(pattern, replacement, name)  # type: ignore[call-overload]
            value = lazy[:].astype(np.float32, copy=False)
            tensors[name] = value.transpose(2, 3, 1, 0) if value.ndim == 4 else value.T
    return tensors


def _fold_batch_norm(resnet: Tensors, dtype: Any) -> Tensors:
    """Each convolution, with the frozen normalization after it as its scale and bias."""
    folded = {}
    for name in (name.removesuffix(".weight") for name, value in resnet.items() if value.ndim == 4):
        norm = _under(resnet, name.replace("conv", "bn").replace("downsample.0", "downsample.1") + ".")
        scale = norm["weight"] / np.sqrt(norm["running_var"] + layers.EPSILON)
        folded[f"{name}.weight"] = (resnet[f"{name}.weight"] * scale).astype(dtype)
        folded[f"{name}.bias"] = norm["bias"] - norm["running_mean"] * scale
    return folded


def _under(tensors: Tensors, prefix: str) -> Tensors:
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


def _numbered(tensors: Tensors, name: str) -> Iterator[layers.Weights]:
    """The weights of each module in a list, on the device."""
    modules = (_under(tensors, f"{name}.{number}.") for number in itertools.count())
    return map(jax.device_put, itertools.takewhile(bool, modules))

"""SigLIP's image and text towers (Zhai et al. 2023), run straight from a memory-mapped Hugging Face checkpoint.

A search embeds two phrases and exits, so nothing is loaded ahead: one compiled layer serves the whole stack, and takes
each layer's weights as they lie in the file.
"""

import json
import mmap
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8
from tokenizers import Tokenizer

from viref_jax.backbones.weights import locate
from viref_jax.errors import InputError

DEFAULT = "google/siglip-base-patch16-224"

Weights = Mapping[str, Any]  # by PyTorch's names and in its layout: a linear layer's weight is (out, in)

_DTYPES = {"F32": jnp.float32, "F16": jnp.float16, "BF16": jnp.bfloat16}
_DEFAULT_HEADS = 12  # a config.json leaves out what equals the base model's value
_EPSILON = 1e-6


class Siglip:
    """Both towers give unit vectors, whose dot product times `scale` is a logit."""

    def __init__(self, model: str) -> None:
        self.model = model
        self._config = self._json("config.json")
        if self._config.get("model_type") != "siglip":
            raise InputError(f"{model}: this is no SigLIP model; give one such as {DEFAULT}")
        self.checkpoint = locate(model, "model.safetensors")
        self._weights = _map_safetensors(self.checkpoint)
        if not {"logit_scale", "text_model.head.weight", "vision_model.head.probe"} <= self._weights.keys():
            raise InputError(f"{self.checkpoint}: it lacks some weights; give a model with both of SigLIP's towers")
        self.scale = float(np.exp(self._weights["logit_scale"].astype(np.float32).item()))
        self.width, _, _, patch = self._weights["vision_model.embeddings.patch_embedding.weight"].shape
        self.image_size = patch * int(len(self._weights["vision_model.embeddings.position_embedding.weight"]) ** 0.5)

    def embed_images(self, images: UInt8[np.ndarray, "image size size 3"]) -> Float[Array, "image width"]:
        ends, layers = self._image_tower
        heads = self._heads("vision_config")
        tokens = _embed_patches(ends, images)
        for layer in layers:
            tokens = _layer(layer, tokens, heads)
        return _pool_image(ends, tokens, heads)

    def embed_texts(self, texts: Sequence[str]) -> Float[Array, "text width"]:
        ends, layers = self._tower("text_model")
        words = ends.pop("embeddings.token_embedding.weight")
        ids = np.array([encoding.ids for encoding in self._tokenizer.encode_batch(list(texts))])
        tokens = words[ids].astype(np.float32) + ends["embeddings.position_embedding.weight"].astype(np.float32)
        tokens = jax.device_put(tokens)
        for layer in layers:
            tokens = _layer(layer, tokens, self._heads("text_config"))
        return _pool_text(ends, tokens)

    @cached_property
    def _image_tower(self) -> tuple[Weights, list[Weights]]:
        """Kept on the device, since it runs many times."""
        return jax.device_put(self._tower("vision_model"))

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        # The text tower was trained on full-length, unmasked padding, and reads its answer off the last position.
        length = len(self._weights["text_model.embeddings.position_embedding.weight"])
        path = locate(self.model, "tokenizer.json")
        try:
            tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # the library raises nothing narrower
            raise InputError(f"{path}: damaged ({error}); download it again") from error
        pad = self._json("tokenizer_config.json")["pad_token"]
        tokenizer.enable_truncation(length)
        tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id(pad), pad_token=pad)
        return tokenizer

    def _tower(self, name: str) -> tuple[dict[str, Any], list[Weights]]:
        """The weights before and after a tower's stack, and those of each layer in it."""
        weights = _under(self._weights, name)
        layers: list[Weights] = []
        while layer := _under(weights, f"encoder.layers.{len(layers)}"):
            layers.append(layer)
        return {key: value for key, value in weights.items() if not key.startswith("encoder.")}, layers

    def _heads(self, tower: str) -> int:
        return self._config.get(tower, {}).get("num_attention_heads", _DEFAULT_HEADS)

    def _json(self, filename: str) -> dict[str, Any]:
        path = locate(self.model, filename)
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{path}: this is no {filename}; give the name or folder of a SigLIP model") from error


@lru_cache(maxsize=1)
def load(model: str = DEFAULT) -> Siglip:
    """By Hugging Face name or folder."""
    return Siglip(model)


def _map_safetensors(path: Path) -> dict[str, np.ndarray]:
    """Views into the file. The safetensors library would copy each tensor, the 98 MB of word vectors included."""
    try:
        with path.open("rb") as file:
            memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        start = 8 + int.from_bytes(memory[:8], "little")
        return {
            name: np.ndarray(entry["shape"], _DTYPES[entry["dtype"]], memory, start + entry["data_offsets"][0])
            for name, entry in json.loads(memory[8:start]).items()
            if entry.get("dtype") in _DTYPES
        }
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path}: damaged or cut short ({error}); download it again") from error


def _under(weights: Weights, prefix: str) -> dict[str, Any]:
    return {key.removeprefix(f"{prefix}."): value for key, value in weights.items() if key.startswith(f"{prefix}.")}


def _affine(x: Float[Array, "*batch in"], weight: Array, bias: Array) -> Float[Array, "*batch out"]:
    rows = jnp.einsum("ri,oi->ro", x.reshape(-1, x.shape[-1]), weight.astype(x.dtype)) + bias[None]
    return rows.reshape(*x.shape[:-1], -1)


def _linear(weights: Weights, name: str, x: Float[Array, "*batch in"]) -> Float[Array, "*batch out"]:
    return _affine(x, weights[f"{name}.weight"], weights[f"{name}.bias"])


def _norm(weights: Weights, name: str, x: Float[Array, "item token width"]) -> Float[Array, "item token width"]:
    x = (x - x.mean(axis=-1, keepdims=True)) * jax.lax.rsqrt(x.var(axis=-1, keepdims=True) + _EPSILON)
    return x * weights[f"{name}.weight"][None, None] + weights[f"{name}.bias"][None, None]


def _mlp(weights: Weights, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
    return _linear(weights, "mlp.fc2", jax.nn.gelu(_linear(weights, "mlp.fc1", x)))


def _attend(projections: Sequence[Float[Array, "item _ width"]], heads: int) -> Float[Array, "item query width"]:
    query, key, value = (x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2) for x in projections)
    attention = jax.nn.softmax(jnp.einsum("ihqd,ihkd->ihqk", query * query.shape[-1] ** -0.5, key))
    return jnp.einsum("ihqk,ihkd->ihqd", attention, value).swapaxes(1, 2).reshape(projections[0].shape)


def _unit(x: Float[Array, "item width"]) -> Float[Array, "item width"]:
    return x / jnp.linalg.norm(x, axis=-1, keepdims=True)


@partial(jax.jit, static_argnames="heads")
def _layer(weights: Weights, x: Float[Array, "item token width"], heads: int) -> Float[Array, "item token width"]:
    normed = _norm(weights, "layer_norm1", x)
    attended = _attend([_linear(weights, f"self_attn.{part}_proj", normed) for part in "qkv"], heads)
    x = x + _linear(weights, "self_attn.out_proj", attended)
    return x + _mlp(weights, _norm(weights, "layer_norm2", x))


@jax.jit
def _embed_patches(weights: Weights, images: UInt8[Array, "image size size 3"]) -> Float[Array, "image token width"]:
    kernel = weights["embeddings.patch_embedding.weight"]  # (width, 3, patch, patch)
    patch = kernel.shape[-1]
    side = images.shape[1] // patch
    patches = (images / 127.5 - 1).reshape(-1, side, patch, side, patch, 3).transpose(0, 1, 3, 5, 2, 4)
    patches = patches.reshape(len(images), side * side, -1)
    tokens = _affine(patches, kernel.reshape(len(kernel), -1), weights["embeddings.patch_embedding.bias"])
    return tokens + weights["embeddings.position_embedding.weight"][None]


@partial(jax.jit, static_argnames="heads")
def _pool_image(weights: Weights, x: Float[Array, "image token width"], heads: int) -> Float[Array, "image width"]:
    """One learned query attends over the patches."""
    x = _norm(weights, "post_layernorm", x)
    head = _under(weights, "head")
    probe = jnp.broadcast_to(head["probe"].astype(x.dtype), (len(x), 1, x.shape[-1]))
    matrices, biases = jnp.split(head["attention.in_proj_weight"], 3), jnp.split(head["attention.in_proj_bias"], 3)
    x = _linear(head, "attention.out_proj", _attend(list(map(_affine, (probe, x, x), matrices, biases)), heads))
    return _unit((x + _mlp(head, _norm(head, "layernorm", x)))[:, 0])


@jax.jit
def _pool_text(weights: Weights, x: Float[Array, "text token width"]) -> Float[Array, "text width"]:
    return _unit(_linear(weights, "head", _norm(weights, "final_layer_norm", x[:, -1:])[:, 0]))

"""SigLIP's layers, as functions of their weights. One compiled encoder layer serves a whole tower."""

from collections.abc import Mapping, Sequence
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt8

Weights = Mapping[str, Array]  # by PyTorch's names and in its layout: a linear layer's weight is (outputs, inputs)

_EPSILON = 1e-6
_einsum = partial(jnp.einsum, precision="highest")  # by default GPUs round operands to TF32, and TPUs to bfloat16


def _affine(x: Float[Array, "*batch inputs"], weight: Array, bias: Array) -> Float[Array, "*batch outputs"]:
    """Multiplies in the weight's type, and accumulates in float32."""
    rows = x.reshape(-1, x.shape[-1]).astype(weight.dtype)
    rows = _einsum("ri,oi->ro", rows, weight, preferred_element_type=jnp.float32) + bias[None]
    return rows.reshape(*x.shape[:-1], -1)


def _linear(weights: Weights, name: str, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
    return _affine(x, weights[f"{name}.weight"], weights[f"{name}.bias"])


def _norm(weights: Weights, name: str, x: Float[Array, "item token width"]) -> Float[Array, "item token width"]:
    x = (x - x.mean(axis=-1, keepdims=True)) * jax.lax.rsqrt(x.var(axis=-1, keepdims=True) + _EPSILON)
    return x * weights[f"{name}.weight"][None, None] + weights[f"{name}.bias"][None, None]


def _mlp(weights: Weights, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
    return _linear(weights, "mlp.fc2", jax.nn.gelu(_linear(weights, "mlp.fc1", x)))


def _attend(projections: Sequence[Float[Array, "item _ width"]], heads: int) -> Float[Array, "item query width"]:
    query, key, value = (x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2) for x in projections)
    attention = jax.nn.softmax(_einsum("ihqd,ihkd->ihqk", query * query.shape[-1] ** -0.5, key))
    return _einsum("ihqk,ihkd->ihqd", attention, value).swapaxes(1, 2).reshape(projections[0].shape)


def _unit(x: Float[Array, "item width"]) -> Float[Array, "item width"]:
    return x / jnp.linalg.norm(x, axis=-1, keepdims=True)


@partial(jax.jit, static_argnames="heads")
def encoder_layer(
    weights: Weights, x: Float[Array, "item token width"], heads: int
) -> Float[Array, "item token width"]:
    normed = _norm(weights, "layer_norm1", x)
    attended = _attend([_linear(weights, f"self_attn.{part}_proj", normed) for part in "qkv"], heads)
    x = x + _linear(weights, "self_attn.out_proj", attended)
    return x + _mlp(weights, _norm(weights, "layer_norm2", x))


@jax.jit
def embed_patches(weights: Weights, images: UInt8[Array, "image size size 3"]) -> Float[Array, "image token width"]:
    kernel = weights["embeddings.patch_embedding.weight"]  # (width, 3, patch, patch)
    patch = kernel.shape[-1]
    side = images.shape[1] // patch
    patches = (images / 127.5 - 1).reshape(-1, side, patch, side, patch, 3).transpose(0, 1, 3, 5, 2, 4)
    patches = patches.reshape(len(images), side * side, -1)
    tokens = _affine(patches, kernel.reshape(len(kernel), -1), weights["embeddings.patch_embedding.bias"])
    return tokens + weights["embeddings.position_embedding.weight"][None]


@partial(jax.jit, static_argnames="heads")
def pool_image(weights: Weights, x: Float[Array, "image token width"], heads: int) -> Float[Array, "image width"]:
    """One learned query attends over the patches."""
    x = _norm(weights, "post_layernorm", x)
    head = {name.removeprefix("head."): value for name, value in weights.items()}
    probe = jnp.broadcast_to(head["probe"].astype(x.dtype), (len(x), 1, x.shape[-1]))
    matrices, biases = jnp.split(head["attention.in_proj_weight"], 3), jnp.split(head["attention.in_proj_bias"], 3)
    x = _linear(head, "attention.out_proj", _attend(list(map(_affine, (probe, x, x), matrices, biases)), heads))
    return _unit((x + _mlp(head, _norm(head, "layernorm", x)))[:, 0])


@jax.jit
def pool_text(weights: Weights, x: Float[Array, "text token width"]) -> Float[Array, "text width"]:
    return _unit(_linear(weights, "head", _norm(weights, "final_layer_norm", x[:, -1:])[:, 0]))

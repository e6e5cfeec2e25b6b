"""DETR's layers, as functions of their weights. Each is compiled once for an image size, and serves all its repeats.

A product rounds its input to the type of its weight and sums in float32, so the weights set the precision.
"""

from collections.abc import Mapping
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from viref_jax.runtime import accelerator

Weights = Mapping[str, Array]  # by PyTorch's names; the last axis of each is the outputs

_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet's pixels
_PATCH_PRODUCT_CHANNELS = 256  # from here on, a CPU multiplies bfloat16 patches faster than XLA convolves
EPSILON = 1e-5


def _linear(weights: Weights, name: str, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
    weight = weights[f"{name}.weight"]
    rows = jnp.matmul(
        x.reshape(-1, x.shape[-1]).astype(weight.dtype),
        weight.reshape(-1, weight.shape[-1]),
        precision="highest" if weight.dtype == jnp.float32 else None,
        preferred_element_type=jnp.float32,
    )
    return (rows + weights[f"{name}.bias"][None]).reshape(*x.shape[:-1], -1)


def _convolve(
    weights: Weights, name: str, x: Float[Array, "image height width inputs"], stride: int = 1
) -> Float[Array, "image rows columns outputs"]:
    kernel = weights[f"{name}.weight"]
    size, _, inputs, _ = kernel.shape
    if size == 1:
        return _linear(weights, name, x[:, ::stride, ::stride])
    if inputs >= _PATCH_PRODUCT_CHANNELS and not accelerator.present():
        _, height, width, _ = x.shape
        x = jnp.pad(x.astype(kernel.dtype), ((0, 0), (1, 1), (1, 1), (0, 0)))
        x = jax.lax.optimization_barrier(x)  # keeps the padding out of each slice below
        taps = [x[:, i : i + height : stride, j : j + width : stride] for i, j in np.ndindex(3, 3)]
        return _linear(weights, name, jnp.concatenate(taps, axis=-1))
    y = jax.lax.conv_general_dilated(
        x.astype(kernel.dtype),
        kernel,
        (stride, stride),
        [(size // 2, size // 2)] * 2,
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
        precision="highest" if kernel.dtype == jnp.float32 else None,
        preferred_element_type=jnp.float32,
    )
    return y + weights[f"{name}.bias"][None, None, None]


@jax.jit
def stem(weights: Weights, images: UInt8[Array, "image height width 3"]) -> Float[Array, "image rows columns channel"]:
    x = (images / 255 - jnp.array([[[_MEAN]]])) / jnp.array([[[_DEVIATION]]])
    x = jax.nn.relu(_convolve(weights, "conv1", x, stride=2))
    return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), ((0, 0), (1, 1), (1, 1), (0, 0)))


@partial(jax.jit, static_argnames="stride")
def bottleneck(
    weights: Weights, x: Float[Array, "image height width inputs"], stride: int
) -> Float[Array, "image rows columns outputs"]:
    y = jax.nn.relu(_convolve(weights, "conv1", x))
    y = jax.nn.relu(_convolve(weights, "conv2", y, stride))
    shortcut = _convolve(weights, "downsample.0", x, stride) if "downsample.0.weight" in weights else x
    return jax.nn.relu(_convolve(weights, "conv3", y) + shortcut).astype(weights["conv3.weight"].dtype)


@jax.jit
def project(weights: Weights, x: Float[Array, "image rows columns channel"]) -> Float[Array, "image token width"]:
    return _linear(weights, "model.input_projection", x.reshape(len(x), -1, x.shape[-1]))


def sine_positions(rows: int, columns: int, width: int) -> Float[np.ndarray, "1 {rows}*{columns} {width}"]:
    """Half of the channels encode the row, and half the column."""
    channel = np.arange(width // 2)
    places = np.indices((rows, columns)).reshape(2, -1, 1) + 1
    angles = 2 * np.pi * places / np.reshape([rows, columns], (2, 1, 1)) / 10000 ** (channel // 2 * 2 / len(channel))
    return np.hstack(np.where(channel % 2, np.cos(angles), np.sin(angles)), dtype=np.float32)[None]


def _norm(weights: Weights, name: str, x: Float[Array, "image token width"]) -> Float[Array, "image token width"]:
    x = jax.nn.standardize(x, variance=x.var(axis=-1, keepdims=True), epsilon=EPSILON)
    return x * weights[f"{name}.weight"][None, None] + weights[f"{name}.bias"][None, None]


def _attend(
    weights: Weights,
    name: str,
    x: Float[Array, "image query width"],
    positions: Float[Array, "1 query width"],
    memory: Float[Array, "image key width"],
    memory_positions: Float[Array, "1 key width"],
    heads: int,
) -> Float[Array, "image query width"]:
    """Positions are added to the queries and keys, but not to the values."""
    inputs = {"q": x + positions, "k": memory + memory_positions, "v": memory}
    query, key, value = (
        _linear(weights, f"{name}.{part}_proj", one).reshape(*one.shape[:2], heads, -1).swapaxes(1, 2)
        for part, one in inputs.items()
    )
    logits = jnp.einsum("ihqd,ihkd->ihqk", query * query.shape[-1] ** -0.5, key, precision="highest")
    attended = jnp.einsum("ihqk,ihkd->ihqd", jax.nn.softmax(logits), value, precision="highest")
    x = x + _linear(weights, f"{name}.out_proj", attended.swapaxes(1, 2).reshape(x.shape))
    return _norm(weights, f"{name}_layer_norm", x)


def _feed_forward(weights: Weights, x: Float[Array, "image token width"]) -> Float[Array, "image token width"]:
    return _norm(weights, "final_layer_norm", x + _linear(weights, "fc2", jax.nn.relu(_linear(weights, "fc1", x))))


@partial(jax.jit, static_argnames="heads")
def encoder_layer(
    weights: Weights, x: Float[Array, "image token width"], positions: Float[Array, "1 token width"], heads: int
) -> Float[Array, "image token width"]:
    return _feed_forward(weights, _attend(weights, "self_attn", x, positions, x, positions, heads))


@partial(jax.jit, static_argnames="heads")
def decoder_layer(
    weights: Weights,
    x: Float[Array, "image query width"],
    queries: Float[Array, "1 query width"],
    memory: Float[Array, "image token width"],
    positions: Float[Array, "1 token width"],
    heads: int,
) -> Float[Array, "image query width"]:
    x = _attend(weights, "self_attn", x, queries, x, queries, heads)
    return _feed_forward(weights, _attend(weights, "encoder_attn", x, queries, memory, positions, heads))


@jax.jit
def predict(
    weights: Weights, x: Float[Array, "image query width"]
) -> tuple[Float[Array, "image query 4"], Float[Array, "image query class"]]:
    """Corners and class probabilities. The last logit, for no object, is left out."""
    x = _norm(weights, "model.decoder.layernorm", x)
    probabilities = jax.nn.softmax(_linear(weights, "class_labels_classifier", x))[..., :-1]
    for layer in range(2):
        x = jax.nn.relu(_linear(weights, f"bbox_predictor.layers.{layer}", x))
    centres, sizes = jnp.split(jax.nn.sigmoid(_linear(weights, "bbox_predictor.layers.2", x)), 2, axis=-1)
    return jnp.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1), probabilities

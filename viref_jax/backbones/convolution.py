"""The frozen 3x3 convolution that VGG16 and C3D are made of, in full float32 on every device."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Real

from viref_jax.runtime import accelerator

# Winograd's F(4x4, 3x3), from Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016): with these
# three transforms a 6x6 patch gives 4x4 outputs for 36 products per pair of channels rather than 144.
_PATCH = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_OUTPUT = np.array([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])
_WINOGRAD_CHANNELS = 256  # with fewer outputs, the transforms cost what the products save


class Convolution(nnx.Module):
    """Same-padded, with a ReLU. Uses Winograd's algorithm on CPUs, where XLA does not choose it by itself."""

    def __init__(self, kernel: Float[np.ndarray, "3 3 inputs outputs"], bias: Float[np.ndarray, " outputs"]) -> None:
        self.winograd = len(bias) >= _WINOGRAD_CHANNELS and not accelerator.present()
        if self.winograd:
            kernel = (_both_axes(_KERNEL) @ kernel.reshape(9, -1)).reshape(36, *kernel.shape[2:])
        self.kernel = nnx.Param(jax.device_put(kernel))
        self.bias = nnx.Param(jax.device_put(bias.reshape(1, 1, 1, -1)))

    def __call__(self, x: Float[Array, "n height width inputs"]) -> Float[Array, "n height width outputs"]:
        if self.winograd:
            y = _winograd(x, self.kernel[...])
        else:
            layouts = ("NHWC", "HWIO", "NHWC")
            y = jax.lax.conv_general_dilated(
                x, self.kernel[...], (1, 1), "SAME", dimension_numbers=layouts, precision="highest"
            )
        return jax.nn.relu(y + self.bias[...])


class FullyConnected(nnx.Module):
    """Followed by a ReLU. The weight keeps PyTorch's layout, to avoid a copy of the network's largest array."""

    def __init__(self, weight: Float[np.ndarray, "outputs inputs"], bias: Float[np.ndarray, " outputs"]) -> None:
        self.weight = nnx.Param(jax.device_put(weight))
        self.bias = nnx.Param(jax.device_put(bias[None]))

    def __call__(self, x: Float[Array, "n inputs"]) -> Float[Array, "n outputs"]:
        return jax.nn.relu(jnp.matmul(self.weight[...], x.T, precision="highest").T + self.bias[...])


def max_pool(x: Float[Array, "..."], window: Sequence[int]) -> Float[Array, "..."]:
    """Over windows that tile `x` exactly; `window` is 1 or 2 for each axis."""
    for axis, size in enumerate(window):
        if size > 1:
            x = x.reshape(*x.shape[:axis], -1, size, *x.shape[axis + 1 :])
            x = jnp.maximum(*jnp.unstack(x, axis=axis + 1))
    return x


def _winograd(
    x: Float[Array, "n height width inputs"], kernel: Float[Array, "36 inputs outputs"]
) -> Float[Array, "n height width outputs"]:
    n, height, width, inputs = x.shape
    rows, columns = -(-height // 4), -(-width // 4)
    x = jnp.pad(x, ((0, 0), (1, 4 * rows - height + 3), (1, 4 * columns - width + 3), (0, 0)))
    cells = x.reshape(n, rows + 1, 4, columns + 1, 4, inputs).transpose(2, 4, 0, 1, 3, 5)
    cells = jax.lax.optimization_barrier(cells)  # keeps the transpose out of each slice below
    # A patch is a 4x4 cell, with two rows of the cell below and two columns of the cell to the right.
    strips = jnp.concatenate([cells[:, :, :, :-1], cells[:2, :, :, 1:]], axis=0)
    patches = jnp.concatenate([strips[:, :, :, :, :-1], strips[:, :2, :, :, 1:]], axis=1)
    products = (_both_axes(_PATCH) @ patches.reshape(36, -1)).reshape(36, -1, inputs) @ kernel
    tiles = (_both_axes(_OUTPUT) @ products.reshape(36, -1)).reshape(4, 4, n, rows, columns, -1)
    return tiles.transpose(2, 3, 0, 4, 1, 5).reshape(n, 4 * rows, 4 * columns, -1)[:, :height, :width]


def _both_axes(transform: Real[np.ndarray, "rows columns"]) -> Float[np.ndarray, "rows**2 columns**2"]:
    return np.kron(transform, transform).astype(np.float32)

"""C3D (Tran et al., 2015) up to fc6, with the layout and preprocessing of MMAction2's Sports-1M weights."""

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, UInt8

from viref_jax.backbones.batching import batch_size
from viref_jax.backbones.convolution import Convolution, FullyConnected, max_pool
from viref_jax.backbones.layers import Layer, LayerFile

_BLOCKS = (1, 1, 2, 2, 2)  # convolutions before each pooling
_ACTIVATION_BYTES = 160 << 20  # for each clip
_MEAN = np.array([104, 117, 128], np.float32).reshape(1, 1, 1, 1, 3)


class ClipConvolution(nnx.Module):
    """3x3x3, as a 3x3 convolution of each frame stacked with the frames before and after it."""

    def __init__(self, layer: Layer) -> None:
        kernel = layer.weight.transpose(3, 4, 2, 1, 0)  # height, width, time, inputs, outputs
        self.spatial = Convolution(kernel.reshape(3, 3, -1, len(layer.bias)), layer.bias)

    def __call__(self, x: Float[Array, "n time height width inputs"]) -> Float[Array, "n time height width outputs"]:
        n, time, height, width, _ = x.shape
        padded = jnp.pad(x, ((0, 0), (1, 1), (0, 0), (0, 0), (0, 0)))
        stacked = jnp.concatenate([padded[:, shift : shift + time] for shift in range(3)], axis=-1)
        return self.spatial(stacked.reshape(n * time, height, width, -1)).reshape(n, time, height, width, -1)


class C3D(nnx.Module):
    """Takes its channel counts from the weights."""

    def __init__(self, weights: LayerFile) -> None:
        convolutions, fc6 = weights.read(kernel=(3, 3, 3), positions=4 * 4)
        layers = map(ClipConvolution, convolutions)
        self.blocks = nnx.List([nnx.Sequential(*(next(layers) for _ in range(count))) for count in _BLOCKS])
        self.head = FullyConnected(*fc6)
        self.batch = batch_size(on_cpu=1, most=16, bytes_each=_ACTIVATION_BYTES)

    def convolve(self, clips: UInt8[Array, "n 16 112 112 3"]) -> Float[Array, "n flat"]:
        """The flattened feature map that `head` takes."""
        x = max_pool(self.blocks[0](clips.astype(np.float32) - _MEAN), (1, 1, 2, 2, 1))
        for block in self.blocks[1:-1]:
            x = max_pool(block(x), (1, 2, 2, 2, 1))
        # The last pooling pads 7x7 by one, and covers only the top and left padding. Zeros equal -inf after a ReLU.
        x = jnp.pad(self.blocks[-1](x), ((0, 0), (0, 0), (1, 0), (1, 0), (0, 0)))
        return max_pool(x, (1, 2, 2, 2, 1)).transpose(0, 4, 1, 2, 3).reshape(len(x), -1)

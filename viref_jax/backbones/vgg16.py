"""VGG16 (Simonyan and Zisserman, 2015) up to fc1, with torchvision's weights and preprocessing."""

import jax
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, UInt8

from viref_jax.backbones.batching import batch_size
from viref_jax.backbones.convolution import Convolution, FullyConnected, max_pool
from viref_jax.backbones.layers import LayerFile
from viref_jax.runtime import accelerator

_BLOCKS = (2, 2, 3, 3, 3)  # convolutions before each pooling
_ACTIVATION_BYTES = 32 << 20  # for each image
_MEAN = np.array([0.485, 0.456, 0.406], np.float32).reshape(1, 1, 1, 3)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32).reshape(1, 1, 1, 3)


class VGG16(nnx.Module):
    """Takes its channel counts from the weights."""

    def __init__(self, weights: LayerFile) -> None:
        convolutions, fc1 = weights.read(kernel=(3, 3), positions=7 * 7)
        layers = (Convolution(weight.transpose(2, 3, 1, 0), bias) for weight, bias in convolutions)
        self.blocks = nnx.List([nnx.Sequential(*(next(layers) for _ in range(count))) for count in _BLOCKS])
        self.head = FullyConnected(*fc1)
        self.batch = batch_size(on_cpu=2, most=32, bytes_each=_ACTIVATION_BYTES)

    def convolve(self, images: UInt8[Array, "n 224 224 3"]) -> Float[Array, "n flat"]:
        """The flattened feature map that `head` takes."""

        def large_layers(some: UInt8[Array, "m 224 224 3"]) -> Float[Array, "m 56 56 channel"]:
            x = (some.astype(np.float32) / 255 - _MEAN) / _DEVIATION
            for block in self.blocks[:2]:
                x = max_pool(block(x), (1, 2, 2, 1))
            return x

        # A CPU's cache holds these layers' activations for one image only.
        x = large_layers(images) if accelerator.present() else jax.lax.map(large_layers, images[:, None])[:, 0]
        for block in self.blocks[2:]:
            x = max_pool(block(x), (1, 2, 2, 1))
        return x.transpose(0, 3, 1, 2).reshape(len(x), -1)

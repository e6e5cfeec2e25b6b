"""Runs a network over a stream of inputs, in batches of one shape, and on each distinct input once."""

import hashlib
from collections import deque
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from cachetools import LRUCache
from jaxtyping import Array, Float, Float32, UInt8

from viref_jax.backbones.batching import padded
from viref_jax.backbones.c3d import C3D
from viref_jax.backbones.vgg16 import VGG16

_HEAD_BATCH = 32  # the head is bound by memory bandwidth, so it runs once for several batches of convolutions
_CACHE_SIZE = 8192  # features; 128 MB at 4096 wide


class Embedder[Tag]:
    """Yields each input's tag and feature, in no particular order. A batch is fetched once the next has started."""

    def __init__(self, network: VGG16 | C3D) -> None:
        self._network = network
        self._known: LRUCache[bytes, Float32[np.ndarray, " width"]] = LRUCache(_CACHE_SIZE)
        self._waiting: dict[bytes, list[Tag]] = {}  # by digest, until its feature is fetched
        self._running: deque[tuple[list[bytes], Float[Array, "n width"]]] = deque()
        self._digests: list[bytes] = []  # of `_convolved` and then `_inputs`
        self._convolved: list[Float[Array, "batch flat"]] = []
        self._inputs: list[UInt8[np.ndarray, "..."]] = []

    def add(self, tag: Tag, pixels: UInt8[np.ndarray, "..."]) -> Iterator[tuple[Tag, Float32[np.ndarray, " width"]]]:
        digest = hashlib.sha256(pixels.tobytes()).digest()
        if digest in self._known:
            yield tag, self._known[digest]
        elif digest in self._waiting:
            self._waiting[digest].append(tag)
        else:
            self._waiting[digest] = [tag]
            self._digests.append(digest)
            self._inputs.append(pixels)
            if len(self._inputs) == self._network.batch:
                self._convolve()
            if len(self._digests) == _HEAD_BATCH:
                self._start()
                yield from self._fetch(leaving=1)

    def flush(self) -> Iterator[tuple[Tag, Float32[np.ndarray, " width"]]]:
        """Runs the pending inputs."""
        if self._digests:
            self._start()
        yield from self._fetch(leaving=0)

    def _start(self) -> None:
        if self._inputs:
            self._convolve()
        padding = self._convolved[-1:] * (_HEAD_BATCH // self._network.batch - len(self._convolved))
        self._running.append((self._digests, _head(self._network, self._convolved + padding)))
        self._digests, self._convolved = [], []

    def _fetch(self, leaving: int) -> Iterator[tuple[Tag, Float32[np.ndarray, " width"]]]:
        while len(self._running) > leaving:
            digests, features = self._running.popleft()
            for digest, feature in zip(digests, jax.device_get(features), strict=False):
                self._known[digest] = feature = feature.copy()  # a view would keep its whole batch alive
                for tag in self._waiting.pop(digest):
                    yield tag, feature

    def _convolve(self) -> None:
        self._convolved.append(_convolve(self._network, padded(self._inputs, self._network.batch)))
        self._inputs = []


@jax.jit
def _convolve(network: VGG16 | C3D, pixels: UInt8[Array, "batch ..."]) -> Float[Array, "batch flat"]:
    return network.convolve(pixels)


@jax.jit
def _head(network: VGG16 | C3D, batches: list[Float[Array, "batch flat"]]) -> Float[Array, "n width"]:
    return network.head(jnp.concatenate(batches))

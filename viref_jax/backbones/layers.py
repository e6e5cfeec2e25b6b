"""Reads the weights of a plain stack of layers from a PyTorch state dict, without running code from the file."""

import hashlib
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float32

from viref_jax.backbones.legacy_torch import read_checkpoint
from viref_jax.backbones.weights import open_safetensors
from viref_jax.errors import InputError


class Layer(NamedTuple):
    weight: Float32[np.ndarray, "outputs ..."]
    bias: Float32[np.ndarray, " outputs"]


class LayerFile:
    """A `.pth` or `.pt` file, or else a safetensors file, which is read lazily."""

    def __init__(self, path: Path, network: str, layers: Sequence[str]) -> None:
        """`layers` are in order; alternative names of one layer are separated by |."""
        self.path, self.network = path, network
        self._tensors = _open_torch(path) if path.suffix in (".pth", ".pt") else open_safetensors(path)
        self._names = [self._find(layer.split("|")) for layer in layers]

    def identity(self) -> str:
        """A digest of each layer's bias and first filter: cheap, and independent of the file format."""
        digest = hashlib.sha256()
        for name in self._names:
            digest.update(np.asarray(self._tensors[f"{name}.weight"][:1], np.float32).tobytes())
            digest.update(np.asarray(self._tensors[f"{name}.bias"][:], np.float32).tobytes())
        return f"{self.network} {digest.hexdigest()[:16]}"

    def read(self, kernel: tuple[int, ...], positions: int) -> tuple[list[Layer], Layer]:
        """The convolutions, and the fully connected layer over the `positions` of their last feature map."""
        layers: list[Layer] = []
        for name in self._names:
            weight, bias = (np.asarray(self._tensors[f"{name}.{part}"][:], np.float32) for part in ("weight", "bias"))
            inputs = len(layers[-1].bias) if layers else 3
            expected = (len(bias), inputs, *kernel)
            if name == self._names[-1]:
                weight, expected = weight.reshape(len(weight), -1), (len(bias), inputs * positions)
            if weight.shape != expected:
                raise InputError(f"{self.path}: {name}.weight is {weight.shape}, but {self.network} needs {expected}")
            layers.append(Layer(weight, bias))
        return layers[:-1], layers[-1]

    def _find(self, names: Sequence[str]) -> str:
        for name in names:
            if f"{name}.weight" in self._tensors and f"{name}.bias" in self._tensors:
                return name
        raise InputError(f"{self.path}: these are not weights of {self.network}, as they have no layer {names[0]}")


def _open_torch(path: Path) -> Mapping[str, Any]:
    if not zipfile.is_zipfile(path):  # PyTorch itself reads the older format only by running the file's code
        return read_checkpoint(path)
    try:
        import torch
    except ImportError as error:
        raise InputError(f"{path}: reading a PyTorch file needs PyTorch; run `pip install torch`") from error
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        return {name: tensor.detach().numpy() for name, tensor in state.items()}
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(f"{path}: not a PyTorch file that holds only named tensors; download it again") from error

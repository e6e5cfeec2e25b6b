"""Reads a pickled NumPy array without running anything that the pickle names, not even NumPy's own unpickling."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float32

from viref_jax.errors import InputError

_NAMES = {
    ("numpy.core.multiarray", "_reconstruct"),  # NumPy 1
    ("numpy._core.multiarray", "_reconstruct"),  # NumPy 2
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
}


class _Call:
    """Replaces each of `_NAMES`, and only records its arguments and state."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _NAMES:
            raise pickle.UnpicklingError(f"it would call {module}.{name}")
        return _Call


def read_vector(path: Path) -> Float32[np.ndarray, " width"]:
    content = path.read_bytes()
    try:
        _, shape, dtype, _, data = _Unpickler(io.BytesIO(content)).load().state
        kind, byte_order = dtype.arguments[0], dtype.state[1]
        if len(shape) != 1 or kind not in ("f2", "f4", "f8"):
            raise ValueError(f"its shape is {shape} and its type {kind}")
        vector = np.frombuffer(data, byte_order + kind).reshape(shape).astype(np.float32)
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(f"{path}: not a pickled vector of floats ({error}); download the features again") from error
    if not np.isfinite(vector).all():
        raise InputError(f"{path}: holds a value that is not finite; download the features again")
    return vector

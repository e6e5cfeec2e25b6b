"""Reads the files that `torch.save` wrote before PyTorch 1.6, without PyTorch and without running code from them.

Such a file is five pickles (a magic number, a version, the writer's byte order, the saved object, and the keys of its
storages) and then each storage: a count and raw elements. A tensor is a strided view of a storage; on a GPU all of an
LSTM's weights are views of one. The device is only a label.
"""

import io
import math
import pickle
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float32

from viref_jax.errors import InputError

_MAGIC = 0x1950A86A20F9469CFC6C
_ELEMENTS = {"FloatStorage": "<f4", "DoubleStorage": "<f8", "HalfStorage": "<f2", "LongStorage": "<i8"}

Tensors = dict[str, Float32[np.ndarray, "..."]]


class _View(NamedTuple):
    storage: str
    offset: int  # in elements, like the strides
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def of(self, elements: np.ndarray) -> Float32[np.ndarray, "..."]:
        if math.prod(self.shape) > len(elements):
            raise ValueError("a tensor is larger than its storage")
        size = elements.itemsize
        # This constructor checks the view against the buffer's bounds, which `as_strided` does not.
        view = np.ndarray(self.shape, elements.dtype, elements, self.offset * size, [n * size for n in self.strides])
        return view.astype(np.float32, copy=False)


class _Unpickler(pickle.Unpickler):
    """Allows only tensors and plain containers."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.types: dict[str, str] = {}  # of each storage's elements

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *arguments: _View(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name in _ELEMENTS:
                return _ELEMENTS[name]
        raise pickle.UnpicklingError(f"it would call {module}.{name}")

    def persistent_load(self, pid: Any) -> str:
        _, element, key, _device, _count, _ = pid
        self.types[key] = element
        return key


def read_checkpoint(path: Path) -> Tensors:
    """Every tensor in the file's nested dictionaries, under its keys joined by dots."""
    content = path.read_bytes()
    file = io.BytesIO(content)
    try:
        magic, _, writer = (_Unpickler(file).load() for _ in range(3))
        if magic != _MAGIC or not writer["little_endian"]:
            raise ValueError("unexpected header")
        unpickler = _Unpickler(file)
        saved, storages = unpickler.load(), {}
        for key in _Unpickler(file).load():
            count = int.from_bytes(file.read(8), "little")
            storages[key] = np.frombuffer(content, unpickler.types[key], count, file.tell())
            file.seek(storages[key].nbytes, io.SEEK_CUR)
        return {name: view.of(storages[view.storage]) for name, view in _views(saved)}
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(
            f"{path}: not a whole checkpoint in the format of PyTorch before 1.6 ({error}); download it again, or "
            "save it with torch.save(..., _use_new_zipfile_serialization=False)"
        ) from error


def _views(saved: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, _View]]:
    for key, value in saved.items():
        if isinstance(value, _View):
            yield f"{prefix}{key}", value
        elif isinstance(value, dict):
            yield from _views(value, f"{prefix}{key}.")

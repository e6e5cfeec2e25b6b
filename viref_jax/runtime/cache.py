"""Keeps slow results in the user's cache folder, which is safe to delete."""

import contextlib
import hashlib
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import platformdirs

from viref_jax.runtime.files import replacing

Arrays = Mapping[str, np.ndarray]


def cached(kind: str, key: object, make: Callable[[], Arrays]) -> Arrays:
    """The result of `make`, which must depend only on the `repr` of `key`."""
    name = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
    path = Path(platformdirs.user_cache_dir("viref-jax"), kind, f"{name}.npz")
    with contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as kept:
        return dict(kept)

    arrays = make()
    with contextlib.suppress(OSError):  # a read-only home only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
    return arrays

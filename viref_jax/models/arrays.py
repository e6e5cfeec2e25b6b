"""Named arrays in an Orbax folder, written or read by one process while a job's others do something else.

A bucket's folder passes through a local one, so that one client, with one set of credentials, reaches the bucket.
"""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from etils import epath


def write_arrays(directory: epath.Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Replaces `directory`."""
    if in_bucket(directory):
        with _scratch() as local:
            write_arrays(local, arrays)
            directory.rmtree(missing_ok=True)
            _client(directory).put(str(local), str(directory), recursive=True)
        return
    # A write that fails inside TensorStore prints tracebacks from its threads, so the room is tried first.
    with tempfile.TemporaryFile(dir=directory.parent) as trial:
        for array in arrays.values():
            trial.write(array.tobytes())
    try:
        _checkpointer().save(directory.resolve(), dict(arrays), force=True)
    except ValueError as error:  # TensorStore's one exception, also for a full disk
        raise OSError(str(error).partition(" [")[0]) from error


def read_arrays(directory: epath.Path) -> dict[str, np.ndarray]:
    with on_disk(directory) as local:
        return _checkpointer().restore(local)


@contextmanager
def on_disk(directory: epath.Path) -> Iterator[epath.Path]:
    """The folder's absolute path, or that of a passing copy if it is in a bucket."""
    if not in_bucket(directory):
        yield directory.resolve()
        return
    with _scratch() as local:
        _client(directory).get(str(directory), str(local), recursive=True)
        yield local


def in_bucket(path: epath.Path) -> bool:
    """`resolve` would turn such a path into a local one."""
    return "://" in str(path)


@contextmanager
def _scratch() -> Iterator[epath.Path]:
    with tempfile.TemporaryDirectory(prefix="viref-") as folder:
        yield epath.Path(folder) / "arrays"


def _client(path: epath.Path) -> Any:
    import fsspec

    return fsspec.url_to_fs(str(path))[0]


def _checkpointer() -> Any:
    import orbax.checkpoint as ocp

    alone = ocp.options.MultiprocessingOptions(jax.process_index(), {jax.process_index()})
    handler = ocp.PyTreeCheckpointHandler(use_ocdbt=True, use_zarr3=False, multiprocessing_options=alone)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)

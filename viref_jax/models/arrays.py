"""Named arrays in an Orbax folder. Orbax is imported late, as most commands never need it."""

import errno
import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from etils import epath

from viref_jax.runtime.buckets import Mirror

Arrays = Mapping[str, np.ndarray]


def write_arrays(directory: epath.Path, arrays: Arrays) -> None:
    """Replaces `directory`."""
    mirror = Mirror(directory.parent)
    with reporting_full_disk(mirror.local, arrays), _checkpointer() as checkpointer:
        directory.rmtree(missing_ok=True)
        checkpointer.save(mirror.local / directory.name, dict(arrays))
    mirror.upload(directory.name)


def read_arrays(directory: epath.Path) -> Arrays:
    mirror = Mirror(directory)
    mirror.download()
    with _checkpointer() as checkpointer:
        return checkpointer.restore(mirror.local)


def digest_of(arrays: Arrays, prefix: bytes = b"") -> str:
    digest = hashlib.sha256(prefix)
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()


@contextmanager
def reporting_full_disk(folder: epath.Path, arrays: Arrays) -> Iterator[None]:
    """Checks for space first, because a write that fails inside Orbax prints tracebacks from its threads."""
    _require_space(folder, sum(array.nbytes for array in arrays.values()))
    try:
        yield
    except ValueError as error:  # what TensorStore raises for any failure
        raise OSError(str(error).partition(" [")[0]) from error


def _require_space(folder: epath.Path, size: int) -> None:
    """Reserves `size` bytes for a moment, which also meets quotas. Where it cannot, as on macOS, asks what is free."""
    if hasattr(os, "posix_fallocate"):
        with tempfile.TemporaryFile(dir=folder) as trial:
            try:
                return os.posix_fallocate(trial.fileno(), 0, size)
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                    raise
    if shutil.disk_usage(folder).free < size:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def this_process_only() -> Any:
    """Orbax options under which it waits for no other process of the job."""
    import orbax.checkpoint as ocp

    return ocp.options.MultiprocessingOptions(jax.process_index(), {jax.process_index()})


@contextmanager
def _checkpointer() -> Iterator[Any]:
    # Orbax logs through absl, which calls `logging.basicConfig` if the root logger has no handler. The program's own
    # call would then do nothing. So until Orbax is done, the handler that Python falls back on stands in.
    stand_in = logging.NullHandler() if logging.root.handlers or not logging.lastResort else logging.lastResort
    logging.root.addHandler(stand_in)
    try:
        import orbax.checkpoint as ocp

        alone = this_process_only()
        yield ocp.Checkpointer(
            ocp.PyTreeCheckpointHandler(multiprocessing_options=alone), multiprocessing_options=alone
        )
    finally:
        logging.root.removeHandler(stand_in)

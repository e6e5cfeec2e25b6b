"""Process-wide settings. A program makes them before it imports JAX; the library never does."""

import logging
import os
import re
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from viref_jax.runtime import devices
from viref_jax.runtime.allocator import reuse_freed_memory


def configure_process() -> None:
    """Sets up the allocator, logging and JAX's compilation cache, and joins a cluster if there is one."""
    reuse_freed_memory()
    # With TensorFlow installed, etils would otherwise open buckets through it.
    os.environ.setdefault("EPATH_USE_TF", "0")
    # Through absl, Orbax logs a traceback for each error that it also raises.
    handler = logging.StreamHandler()
    handler.addFilter(lambda record: record.name != "absl")
    logging.basicConfig(format="%(message)s", handlers=[handler])
    sys.unraisablehook = _hide_cancelled_reads
    _cache_compilations()
    devices.start()


def _hide_cancelled_reads(event: Any) -> None:
    """When one array of a damaged folder fails, Orbax's other reads each print a traceback as they finish."""
    if str(event.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(event)


def _cache_compilations() -> None:
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # Only process 0 writes the cache, so a cluster has none unless the user names a folder that all hosts share.
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ and devices.cluster_of(os.environ) is None:
        with suppress(OSError):  # a read-only home costs only speed
            folder = platformdirs.user_cache_path("viref-jax") / "compiled"
            folder.mkdir(parents=True, exist_ok=True)
            os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        _drop_failed_entries(Path(os.environ["JAX_COMPILATION_CACHE_DIR"]))


def _drop_failed_entries(cache: Path) -> None:
    """JAX writes entries in place and never replaces one, so a truncated entry would warn at every start.

    Its warning is the only public sign of one, and names the function whose entries are then deleted.
    """
    show = warnings.showwarning

    def drop_or_show(message: Warning | str, *details: Any, **named: Any) -> None:
        failed = re.match(r"Error (?:reading|writing) persistent compilation cache entry for '([\w.-]+)'", str(message))
        if not failed or not cache.is_dir():
            return show(message, *details, **named)
        for entry in cache.glob(f"{failed[1]}-*-cache"):
            with suppress(OSError):
                entry.unlink()

    warnings.showwarning = drop_or_show

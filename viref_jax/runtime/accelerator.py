"""What the code needs to know of the device that JAX computes on. JAX is imported on first use."""

import os
from importlib.util import find_spec
from pathlib import Path

_ASSUMED_MEMORY = 4 << 30  # of a device that does not report its own


def expected() -> bool:
    """Without starting JAX: whether it has a plugin for a GPU or a TPU, and may use it."""
    return os.environ.get("JAX_PLATFORMS") != "cpu" and any(map(find_spec, ("jax_plugins", "libtpu")))


def present() -> bool:
    """Whether it is a GPU or a TPU."""
    import jax

    return jax.default_backend() != "cpu"


def memory() -> int:
    """The bytes that JAX may use on one device."""
    import jax

    return (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", _ASSUMED_MEMORY)


def has_fast_bfloat16() -> bool:
    """Every accelerator does. A CPU without these instructions converts to float32 for every product."""
    flags = Path("/proc/cpuinfo")
    return present() or (flags.is_file() and "avx512_bf16" in flags.read_text())

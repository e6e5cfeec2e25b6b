"""Settings of the C allocator that matter to XLA on the CPU."""

import ctypes
import platform

from viref_jax.runtime import accelerator

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


def reuse_freed_memory() -> None:
    """Process-wide, so only programs call it, before JAX starts its threads.

    XLA allocates a computation's scratch space anew for every call. glibc maps each block of over 32 MB afresh, and
    faulting its pages in takes as long as a training step's arithmetic. Only its first arena can keep such blocks.
    An accelerator has its own memory for that, and the threads that feed it would only wait for the one arena.
    """
    if platform.libc_ver()[0] == "glibc" and not accelerator.expected():
        for option, value in ((_ARENA_MAX, 1), (_MMAP_MAX, 0), (_TRIM_THRESHOLD, 1 << 30)):
            ctypes.CDLL(None).mallopt(option, value)


def release_freed_memory() -> None:
    """Returns free pages to the system; a server would otherwise stay at its peak size."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

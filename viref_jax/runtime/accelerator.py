"""What the code needs to know of the device that JAX computes on. JAX is imported on first use."""

_ASSUMED_MEMORY = 4 << 30  # of a device that does not report its own


def present() -> bool:
    """Whether it is a GPU or a TPU."""
    import jax

    return jax.default_backend() != "cpu"


def memory() -> int:
    """The bytes that JAX may use on one device."""
    import jax

    return (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", _ASSUMED_MEMORY)

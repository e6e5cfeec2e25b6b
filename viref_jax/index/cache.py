"""Caches an image-text model's results in the user's cache folder, which is safe to delete."""

from collections.abc import Callable

from viref_jax.backbones import siglip
from viref_jax.runtime.cache import Arrays, cached


def cached_arrays(kind: str, image_model: str, inputs: object, make: Callable[[], Arrays]) -> Arrays:
    """The result of `make`, which must depend only on the model's weights and the `repr` of `inputs`."""
    checkpoint = siglip.load(image_model).checkpoint.resolve()
    key = str(checkpoint), checkpoint.stat().st_size, checkpoint.stat().st_mtime_ns, inputs
    return cached(kind, key, make)

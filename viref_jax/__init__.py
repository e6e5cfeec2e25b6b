"""Find an object in video by how it relates to another."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import os

    from viref_jax.api import Searcher


def load(
    model: "str | os.PathLike[str] | None" = None, *, appearance: "str | os.PathLike[str] | None" = None
) -> "Searcher":
    """A trained model, ready to search, describe and score. JAX is imported only now.

    `model` is a model folder; by default it is the shipped model, or for an index the model that made it.
    `appearance` is the SigLIP model that looks at videos, by Hugging Face name or folder, or "none" to use boxes alone.
    """
    from viref_jax.api import Searcher

    return Searcher(model, appearance)

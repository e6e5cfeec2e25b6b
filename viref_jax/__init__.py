"""Find an object in video by how it relates to another."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import os

    from viref_jax.api import Searcher


def load(
    model: "str | os.PathLike[str] | None" = None, *, appearance: "str | os.PathLike[str] | None" = None
) -> "Searcher":
    """An object that searches, describes and indexes footage.

    `model` is the folder of a model of one's own, whose likelihood then ranks the results.
    `appearance` is the SigLIP model that looks at videos, by Hugging Face name or folder, or "none" to use boxes alone.
    """
    from viref_jax.api import Searcher

    return Searcher(model, appearance)

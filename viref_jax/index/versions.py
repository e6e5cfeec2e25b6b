"""The versions of the code that computes an index's contents. An index stores them, to know what is out of date."""

import hashlib

from viref_jax.relations import table
from viref_jax.tracks import READER_VERSION, trajectories
from viref_jax.video import CAMERA_VERSION

LOOKS = 3  # raise it when `looks.observe` gives other values
CANDIDATES = 1  # raise it when `candidates.list_candidates` gives other values for the same model


def source_versions(has_looks: bool) -> dict[str, int]:
    """Of the steps that need a video's source files, which only `viref index` can repeat."""
    versions = {"reader": READER_VERSION, "trajectories": trajectories.VERSION, "camera": CAMERA_VERSION}
    return versions | ({"looks": LOOKS} if has_looks else {})


def derived_versions() -> dict[str, int | str]:
    """Of the steps that need only what the index holds, which are repeated on opening it."""
    names = hashlib.sha256(repr(sorted(table.RELATIONS)).encode()).hexdigest()[:8]
    return {"events": f"{table.VERSION}-{names}", "candidates": CANDIDATES}

"""Paths that users give for files that must lie on a disk."""

import os
import re
from pathlib import Path

from viref_jax.errors import InputError


def local_path(place: str | os.PathLike[str]) -> Path:
    """`Path` alone would take gs://bucket and ~/clips for folders named "gs:" and "~"."""
    text = os.fspath(place)
    if url := re.match(r"([A-Za-z][A-Za-z0-9+.-]+):/+(.*)", text):
        raise InputError(f"{url[1]}://{url[2]}: this must be a path on a local or mounted disk, not a URL")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises for a file named like ~draft.csv)

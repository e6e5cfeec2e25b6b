"""Finds the files of a pretrained network, on disk or on Hugging Face."""

import re
from pathlib import Path

from viref_jax.errors import InputError


def locate(name_or_path: str, filename: str) -> Path:
    """`filename` of a Hugging Face model ("owner/name") or of a folder, or else the file that `name_or_path` is.

    A model's file is downloaded once; from then on the network is left alone.
    """
    path = Path(name_or_path).expanduser()
    if path.is_file():
        return path
    if path.is_dir():
        if not (path / filename).is_file():
            raise InputError(f"{path}: this folder has no {filename}; give a folder that holds the whole model")
        return path / filename
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name_or_path):
        raise InputError(f"{name_or_path}: no such file or folder, and not a Hugging Face name such as owner/model")
    return _cached(name_or_path, filename) or _download(name_or_path, filename)


def _cached(name: str, filename: str) -> Path | None:
    """Reads the hub's documented cache layout, as importing its own look-up would double a search's start-up."""
    from huggingface_hub import constants

    folder = Path(constants.HF_HUB_CACHE) / f"models--{name.replace('/', '--')}"
    branch = folder / "refs" / "main"
    if not branch.is_file():
        return None
    path = folder / "snapshots" / branch.read_text().strip() / filename
    return path if path.is_file() else None


def _download(name: str, filename: str) -> Path:
    import huggingface_hub

    try:
        return Path(huggingface_hub.hf_hub_download(name, filename))
    except Exception as error:  # the hub's, its HTTP client's and the disk's errors have no common base
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name}: no such folder, and its {filename} could not be downloaded from Hugging Face ({reason}); "
            "check the name and the connection, or give a folder that holds the model"
        ) from error

"""Finds the files of a pretrained network, on disk or on Hugging Face, and opens its weights."""

import json
import logging
import re
from pathlib import Path
from typing import Any

from viref_jax.errors import InputError

_log = logging.getLogger(__name__)


def locate(name_or_path: str, filename: str) -> Path:
    """`filename` of a Hugging Face model ("owner/name") or of a folder, or else the file that `name_or_path` is.

    A model's file is downloaded once; after that it is found without a connection.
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
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(name_or_path, filename), str):
        return Path(cached)
    try:
        size = hub.hf_hub_download(name_or_path, filename, dry_run=True).file_size
        megabytes = f"{size / 1e6:.1f} MB" if size else "size unknown"
        _log.info("Downloading %s of %s from Hugging Face (%s)", filename, name_or_path, megabytes)
        return Path(hub.hf_hub_download(name_or_path, filename))
    except Exception as error:  # the hub's, its HTTP client's and the disk's errors have no common base
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(
            f"{name_or_path}: no such folder, and its {filename} could not be downloaded from Hugging Face ({reason}); "
            "check the name and the connection, or give a folder that holds the model"
        ) from error


def read_json(name_or_path: str, filename: str) -> dict[str, Any]:
    path = locate(name_or_path, filename)
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: not a valid {filename}; give the name or folder of a model") from error


def open_safetensors(path: Path) -> dict[str, Any]:
    """The file's tensors by name. Each has `get_shape()`, and indexing it reads that part into a NumPy array."""
    import ml_dtypes  # noqa: F401 (adds bfloat16 to NumPy)
    import safetensors

    try:
        file = safetensors.safe_open(path, "numpy")
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: not a whole safetensors file ({error}); download it again") from error
    return {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118 (not a dict)

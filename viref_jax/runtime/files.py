"""Atomic writes, and the versioned JSON manifest at the root of every folder that we store."""

import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from etils import epath

from viref_jax.errors import InputError


@contextmanager
def replacing(path: epath.Path) -> Iterator[epath.Path]:
    """Yields a scratch file that takes the place of `path` only if the block finishes."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: epath.Path, value: Any) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def write_manifest(path: epath.Path, kind: str, version: int, content: Mapping[str, Any]) -> None:
    write_json(path, {"format": f"viref {kind}", "version": version, **content})


def read_manifest(path: epath.Path, kind: str, version: int) -> dict[str, Any]:
    """Reads the manifest of a `kind` of folder ("model", "index", ...), which must have this format version."""
    if not path.exists():
        raise InputError(f"{path.parent}: this is no {kind} folder, as it has no {path.name}")
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: damaged ({error})") from error
    if not isinstance(manifest, dict) or manifest.get("format") != f"viref {kind}":
        raise InputError(f"{path}: this is not the manifest of a viref {kind}")
    if manifest.get("version") != version:
        raise InputError(
            f"{path}: {kind} format version {manifest.get('version')}, but this release reads version {version}; "
            "upgrade viref-jax"
        )
    return manifest

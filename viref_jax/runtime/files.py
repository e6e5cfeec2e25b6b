"""Atomic writes, a guard for inputs, and the versioned JSON manifest at the root of every folder that we store."""

import json
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viref_jax.errors import InputError

if TYPE_CHECKING:
    from etils import epath


@contextmanager
def replacing[AnyPath: (Path, "epath.Path")](path: AnyPath) -> Iterator[AnyPath]:
    """Yields a scratch file that takes the place of `path` only if the block finishes."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_not_input(output: str | os.PathLike[str], inputs: Iterable[object], own_header: str | None = None) -> None:
    """Refuses an output file that is one of `inputs`, or an existing file in a folder among them, also by a link.

    Inputs that are no paths are skipped, so a command can pass its options. In an input folder, a file that starts with
    `own_header` is the output of an earlier run, and may be replaced.
    """
    output = Path(output)
    if not output.is_file():
        return
    with output.open("rb") as file:
        earlier_output = own_header is not None and file.readline(4096).startswith(own_header.encode())
    for given in (Path(one) for one in inputs if isinstance(one, str | os.PathLike)):
        if given.is_file() and given.samefile(output):
            raise InputError(f"{output}: writing it would replace the input {given}; choose another name")
        if given.is_dir() and not earlier_output and _holds(given, output):
            raise InputError(f"{output}: writing it would replace a file of the input {given}; choose another name")


def _holds(folder: Path, file: Path) -> bool:
    """The walk finds links to the file, but does not enter linked folders; the file's own path covers those."""
    inside = Path(os.path.normpath(file.absolute())).is_relative_to(os.path.normpath(folder.absolute()))
    return inside or any(one.is_file() and one.samefile(file) for one in folder.rglob("*"))


def write_json(path: "Path | epath.Path", value: Any) -> None:
    with replacing(path) as scratch:
        # A file name that is not UTF-8 holds lone surrogates. Their backslash form is also JSON's, so it reads back.
        scratch.write_bytes(f"{json.dumps(value, indent=1, ensure_ascii=False)}\n".encode(errors="backslashreplace"))


def write_manifest(path: "Path | epath.Path", kind: str, version: int, content: Mapping[str, Any]) -> None:
    write_json(path, {"format": f"viref {kind}", "version": version, **content})


def read_manifest(path: "Path | epath.Path", kind: str, version: int, oldest: int | None = None) -> dict[str, Any]:
    """Reads the manifest of a `kind` of folder ("model", "index", ...), of this format version or down to `oldest`."""
    if not path.exists():
        raise InputError(f"{path.parent}: this is no {kind} folder, as it has no {path.name}")
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: damaged ({error})") from error
    if not isinstance(manifest, dict) or manifest.get("format") != f"viref {kind}":
        raise InputError(f"{path}: this is not the manifest of a viref {kind}")
    if manifest.get("version") not in range(oldest or version, version + 1):
        raise InputError(
            f"{path}: {kind} format version {manifest.get('version')}, but this release reads version {version}; "
            "upgrade viref-jax"
        )
    return manifest


def as_text_cell(cell: Any) -> Any:
    """Keeps a spreadsheet from running a cell as a formula."""
    return (
        f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else cell
    )

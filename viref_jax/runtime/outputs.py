"""Files whose names we choose in a user's folder. A checksum inside tells ours, unedited, from the user's own."""

import hashlib
import zlib
from pathlib import Path

from viref_jax.errors import InputError
from viref_jax.runtime.files import replacing

_PNG_END = 12  # bytes of the IEND chunk, which must stay last


def save(path: Path, content: bytes) -> Path:
    """Writes a file, but never over one that differs and is not ours."""
    if (path.exists() or path.is_symlink()) and not (is_own_output(path) or _has_content(path, content)):
        raise InputError(
            f"{path}: viref did not write this file and will not replace it; move it or use another folder"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_bytes(_marked(content, path.suffix))
    return path


def is_own_output(path: Path) -> bool:
    """Whether this is a PNG or MP4 file as `save` wrote it. Of other files only the last bytes are read."""
    length = len(_marked(b"", path.suffix))
    if not length or not path.is_file():
        return False
    trailer = _PNG_END if path.suffix == ".png" else 0
    with path.open("rb") as file:
        start = file.seek(max(path.stat().st_size - length - trailer, 0))
        if b"viref\0" not in file.read():
            return False
    found = path.read_bytes()
    return found == _marked(found[:start] + found[start + length :], path.suffix)


def _has_content(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _marked(content: bytes, suffix: str) -> bytes:
    """Adds the checksum where viewers ignore it: in a PNG text chunk, or in an MP4 `free` box."""
    mark = b"viref\0" + hashlib.sha256(content).hexdigest().encode()
    if suffix == ".png":
        chunk = len(mark).to_bytes(4) + b"tEXt" + mark + zlib.crc32(b"tEXt" + mark).to_bytes(4)
        return content[:-_PNG_END] + chunk + content[-_PNG_END:]
    if suffix == ".mp4":
        return content + (len(mark) + 8).to_bytes(4) + b"free" + mark
    return content

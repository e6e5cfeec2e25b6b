"""Tells one recording from another by its contents, reading only a few megabytes of it."""

import hashlib
from functools import lru_cache
from pathlib import Path

from viref_jax.video.frames import frame_files

_SAMPLES, _SAMPLE_BYTES = 64, 1 << 16
_SAMPLED_FRAMES = 16


def video_digest(path: Path) -> str:
    """Of a video file or a folder of frames. Indexes store it. A file is read again only after it was written to."""
    frames = frame_files(path) if path.is_dir() else (path,)
    digest = hashlib.sha256(str(len(frames)).encode())
    for file in frames[:: len(frames) // _SAMPLED_FRAMES + 1]:
        stat = file.stat()
        digest.update(_cached_digest(file, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)))
    return digest.hexdigest()[:32]


def sampled_digest(path: Path) -> bytes:
    """A digest of a file's length and of pieces spread over it: of all of it, if it is small."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for start in (*range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)), max(0, size - _SAMPLE_BYTES)):
            file.seek(start)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.digest()


@lru_cache(maxsize=1 << 14)
def _cached_digest(path: Path, _stat: tuple[int, ...]) -> bytes:
    return sampled_digest(path)

"""A search's clips as a ZIP file, which is sent while they are being cut."""

import io
import time
import zipfile
from collections.abc import Iterator
from typing import Any

from viref_jax.render.results import file_stem
from viref_jax.render.spreadsheet import as_csv
from viref_jax.search.results import Results
from viref_jax.web.answers import span_of
from viref_jax.web.media import Media


class _Pipe(io.RawIOBase):
    """`zipfile` writes strictly forwards to a file that cannot seek."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        pieces, self.pieces = self.pieces, []
        return b"".join(pieces)


def zipped_clips(media: Media, results: Results, sentence: str) -> Iterator[bytes]:
    """results.csv, then a clip of each match and possible match, named by its rank in that table."""
    pipe, now = _Pipe(), time.localtime()[:6]
    with zipfile.ZipFile(pipe, "w") as archive:
        archive.writestr(zipfile.ZipInfo("results.csv", now), as_csv(results, sentence))
        for rank, match in enumerate(results, 1):
            yield pipe.drain()
            if match.good:
                archive.writestr(zipfile.ZipInfo(f"{file_stem(rank, match)}.mp4", now), media.clip(span_of(match)))
    yield pipe.drain()

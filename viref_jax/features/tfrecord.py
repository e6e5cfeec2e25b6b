"""The TFRecord container: each record is its length, that length's checksum, its bytes and their checksum."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from etils import epath

from viref_jax.errors import InputError

_HEADER = 12  # bytes: a uint64 length and its uint32 checksum
_FOOTER = 4


def write_record(file: IO[bytes], payload: bytes) -> list[int]:
    """Returns the record's offset and its payload's length, for reading it directly."""
    place = [file.tell(), len(payload)]
    file.writelines([_header(len(payload)), payload, _checksum(payload)])
    return place


def read_records(path: epath.Path, places: Iterable[Sequence[int]]) -> Iterator[bytes]:
    """The payloads at these offsets and lengths, each checked against both of its checksums."""
    remedy = "delete this file, then prepare or import the features again"
    with path.open("rb") as file:
        for offset, length in places:
            file.seek(offset)
            header, payload, footer = file.read(_HEADER), file.read(length), file.read(_FOOTER)
            if len(footer) < _FOOTER:
                raise InputError(f"{path}: cut off before the end of the record at byte {offset}; {remedy}")
            if header != _header(length) or footer != _checksum(payload):
                raise InputError(f"{path}: damaged, as the record at byte {offset} fails its checksum; {remedy}")
            yield payload


def _header(length: int) -> bytes:
    coded = struct.pack("<Q", length)
    return coded + _checksum(coded)


def _checksum(data: bytes) -> bytes:
    """CRC-32C, rotated and shifted as the format demands."""
    import google_crc32c  # late, so that models and training run without it

    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

"""The names of other files that are written in a .blend, FBX, USD or Collada file.

Only Blender can say which of them are used, and it takes a second to start. But each of these formats stores a path as
plain text once it is unpacked, so whatever reads as a file's name is taken for one. A name too many does no harm.
"""

import gzip
import re
import struct
from collections.abc import Sequence
from urllib.parse import unquote

import pyarrow as pa

ANY_TILE = "*"  # stands for the number of a UDIM tile
_LONGEST_PATH = 1024
_DELIMITER = re.compile(rb'[\x00-\x1f@"<>]')


def written_names(data: bytes, suffixes: Sequence[str]) -> set[str]:
    """The paths in a file's `data` that end in one of `suffixes`."""
    try:
        text = _unpacked(data).replace(b"<UDIM>", ANY_TILE.encode())
    except (EOFError, OSError, ValueError, struct.error):
        return set()  # importing it says what is wrong
    endings = "|".join(map(re.escape, sorted(suffixes, key=len, reverse=True)))
    names: set[str] = set()
    for match in re.finditer(endings.encode(), text.lower()):
        written = _DELIMITER.split(text[max(match.start() - _LONGEST_PATH, 0) : match.end()])[-1]
        names.update(_readings(written.decode(errors="surrogateescape")))
    return names


def _readings(written: str) -> tuple[str, str]:
    """As a .blend would mean it, where // starts a relative path, and as Collada's URL."""
    return written.rpartition("//")[2], unquote(written.strip().removeprefix("file://"))


def _unpacked(data: bytes) -> bytes:
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        return pa.input_stream(pa.py_buffer(data), "zstd").read()
    if data.startswith(b"\x1f\x8b"):
        return gzip.decompress(data)
    return _usd_tokens(data) if data.startswith(b"PXR-USDC") else data


def _usd_tokens(data: bytes) -> bytes:
    """Every string in a binary USD file: one LZ4 block, which its table of contents points to."""
    (contents,) = struct.unpack_from("<q", data, 16)
    (start,) = struct.unpack_from("<q", data, data.index(b"TOKENS\0", contents) + 16)
    size, packed_size = struct.unpack_from("<8xQQ", data, start)
    if size > 255 * len(data):
        raise ValueError("more than LZ4 can pack")
    return pa.decompress(data[start + 25 : start + 24 + packed_size], size, "lz4_raw", asbytes=True)

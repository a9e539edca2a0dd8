"""PNGs around ISA-L's deflate. With OpenCV's or Pillow's encoder, an export spends most of its time on them."""

import struct

import numpy as np
from isal import isal_zlib

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB = 0, 2
_UP_FILTER = 2  # each byte less the one above it


def png_file(image: np.ndarray) -> bytes:
    """(H, W) or (H, W, 3) RGB, of uint8 or uint16. A bool mask becomes 0 and 255."""
    if image.dtype == bool:
        image = image * np.uint8(255)
    height, width = image.shape[:2]
    rows = np.ascontiguousarray(image, image.dtype.newbyteorder(">")).reshape(height, -1).view(np.uint8)
    lines = np.empty((height, 1 + rows.shape[1]), np.uint8)
    lines[:, 0], lines[0, 1:] = _UP_FILTER, rows[0]
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    header = struct.pack(">IIBBxxx", width, height, 8 * image.itemsize, _RGB if image.ndim == 3 else _GREY)
    pixels = isal_zlib.compress(lines.data, isal_zlib.ISAL_BEST_COMPRESSION)
    return b"".join([_SIGNATURE, _chunk(b"IHDR", header), _chunk(b"IDAT", pixels), _chunk(b"IEND", b"")])


def _chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", isal_zlib.crc32(kind + content))

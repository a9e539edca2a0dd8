"""Arrays as small blobs that are quick to undo: whole numbers, maps of a few values, smooth depth, and colour."""

import math
import struct

import cv2
import numpy as np
import pyarrow as pa

from hoc_pipeline.pictures.images import decode_image, encode_image

ZSTD = pa.Codec("zstd", compression_level=9)
BLOCK_PX = 8  # JPEG's
_COUNT_AND_PLANES, _LENGTH = struct.Struct("<IB"), struct.Struct("<I")
# Interpolating whole numbers by quarters is exact in float32, so every machine decodes the same depth.
_CELL_PX = 4
_BLOCKS_PER_ROW = 32
_FROM_ZIGZAG = np.array([(code >> 1) ^ -(code & 1) for code in range(256)], np.int32)
_FULL_COLOR = (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444, cv2.IMWRITE_JPEG_OPTIMIZE, 1)


def pack_numbers(values: np.ndarray, order: int = 0) -> bytes:
    """Whole numbers, differenced `order` times, with the sign in the lowest bit and each byte plane kept together."""
    steps = np.diff(values.astype(np.int32).ravel(), order, prepend=np.zeros(order, np.int32))
    zigzag = ((steps << 1) ^ (steps >> 31)).astype("<u4")
    planes = (int(zigzag.max(initial=1)).bit_length() + 7) // 8
    data = zigzag.view(np.uint8).reshape(-1, 4).T[:planes].tobytes()
    return _COUNT_AND_PLANES.pack(len(zigzag), planes) + ZSTD.compress(data, asbytes=True)


def unpack_numbers(blob: bytes, order: int = 0) -> np.ndarray:
    count, planes = _COUNT_AND_PLANES.unpack_from(blob)
    return from_planes(decompressed(blob[_COUNT_AND_PLANES.size :], (planes, count)), order)


def decompressed(blob: bytes, shape: tuple[int, ...]) -> np.ndarray:
    return np.frombuffer(ZSTD.decompress(blob, math.prod(shape), asbytes=True), np.uint8).reshape(shape)


def from_planes(planes: np.ndarray, order: int) -> np.ndarray:
    """(N,) int32 from (bytes, N) zigzag codes, lowest byte first."""
    if not planes.size:
        return np.zeros(0, np.int32)
    values: np.ndarray = cv2.LUT(planes[0], _FROM_ZIGZAG).ravel()
    for place in range(1, len(planes)):  # a negative number's higher bits are all set so far, and these clear them
        values ^= np.left_shift(planes[place], 8 * place - 1, dtype=np.int32)
    for _ in range(order):
        np.add.accumulate(values, out=values)
    return values


def pack_runs(pixels: np.ndarray) -> bytes:
    """A bool or uint8 map without loss, as the lengths and values of its runs in row order."""
    flat = pixels.ravel()
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    lengths = pack_numbers(np.diff(starts, append=flat.size))
    return _paired(lengths, ZSTD.compress(flat[starts].tobytes(), asbytes=True))


def unpack_runs(blob: bytes, shape: tuple[int, ...]) -> np.ndarray:
    packed, values = _pair(blob)
    lengths = unpack_numbers(packed)
    return decompressed(values, lengths.shape).repeat(lengths).reshape(shape)


def pack_smooth(values: np.ndarray, mask: np.ndarray, step: np.ndarray | int) -> bytes:
    """(h, w) whole numbers under 2^16 within a mask: a coarse grid, and what each pixel adds to it in whole steps.

    A step is odd, and may be given for each of the mask's pixels. A value comes back within (step - 1) / 2.
    """
    if not mask.any():
        return b""
    weights = mask.astype(np.float32)
    sums, shares = (_cell_means(image) for image in (values.astype(np.float32) * weights, weights))
    # The cells around the mask carry its edge outwards, as interpolation reads them too.
    sums, shares = (np.where(shares > 0, image, cv2.blur(image, (3, 3))) for image in (sums, shares))
    used = shares > 1e-4
    cells = np.rint(sums / np.where(used, shares, 1)).astype(np.int32)
    cells = cells.ravel()[np.maximum.accumulate(np.arange(cells.size) * used.ravel())]  # a repeat costs nothing
    added = np.rint((values[mask] - _interpolated(cells, mask)) / step)
    return _paired(pack_numbers(cells, 1), pack_numbers(added))


def unpack_smooth(blob: bytes, mask: np.ndarray, step: np.ndarray | int) -> np.ndarray:
    """The values of the mask's pixels, in row order."""
    if not blob:
        return np.zeros(0, np.int32)
    cells, added = _pair(blob)
    return _interpolated(unpack_numbers(cells, 1), mask) + unpack_numbers(added) * step


def blocks_touching(mask: np.ndarray) -> np.ndarray:
    """(h / 8, w / 8) bool, rounded up."""
    whole = _padded(mask.view(np.uint8), BLOCK_PX, cv2.BORDER_CONSTANT)
    rows = whole.view(np.uint64).reshape(-1, BLOCK_PX, whole.shape[1] // BLOCK_PX)  # a block's row is one number
    return np.bitwise_or.reduce(rows, axis=1) != 0


def pack_blocks(rgb: np.ndarray, blocks: np.ndarray, quality: int | None) -> bytes:
    """Those 8 x 8 blocks of an image, side by side in a JPEG, which codes each by itself."""
    if not blocks.any():
        return b""
    chosen = _as_blocks(_padded(rgb, BLOCK_PX, cv2.BORDER_REPLICATE))[blocks]
    rows = -(-len(chosen) // _BLOCKS_PER_ROW)
    sheet = np.zeros((rows * BLOCK_PX, _BLOCKS_PER_ROW * BLOCK_PX, 3), np.uint8)
    _as_blocks(sheet)[np.divmod(np.arange(len(chosen)), _BLOCKS_PER_ROW)] = chosen
    return pack_picture(sheet, quality)


def pack_picture(image: np.ndarray, quality: int | None) -> bytes:
    """A JPEG, or with None a PNG."""
    if quality is None:
        return encode_image(image, ".png")
    return encode_image(image, ".jpg", (cv2.IMWRITE_JPEG_QUALITY, quality, *_FULL_COLOR))


def unpack_blocks(blob: bytes, blocks: np.ndarray, rgb: np.ndarray) -> None:
    """Writes them into an image whose sides are whole blocks."""
    if blob:
        sheet = _as_blocks(np.ascontiguousarray(decode_image(blob)))
        _as_blocks(rgb)[blocks] = sheet.reshape(-1, BLOCK_PX)[: np.count_nonzero(blocks)]


def _as_blocks(rgb: np.ndarray) -> np.ndarray:
    """An (h / 8, w / 8, 8) view, each item of which is one row of a block, so that numpy copies it in one piece."""
    rows = rgb.reshape(-1, BLOCK_PX, rgb.shape[1] * 3).view(f"V{3 * BLOCK_PX}")
    return rows.transpose(0, 2, 1)


def _padded(image: np.ndarray, multiple: int, border: int) -> np.ndarray:
    return cv2.copyMakeBorder(image, 0, -image.shape[0] % multiple, 0, -image.shape[1] % multiple, border)


def _cell_means(image: np.ndarray) -> np.ndarray:
    whole = _padded(image, _CELL_PX, cv2.BORDER_CONSTANT)
    return cv2.resize(whole, None, fx=1 / _CELL_PX, fy=1 / _CELL_PX, interpolation=cv2.INTER_AREA)


def _interpolated(cells: np.ndarray, mask: np.ndarray) -> np.ndarray:
    height, width = mask.shape
    grid = cells.astype(np.float32).reshape(-(-height // _CELL_PX), -1)
    fine = cv2.resize(grid, None, fx=_CELL_PX, fy=_CELL_PX, interpolation=cv2.INTER_LINEAR)
    return np.rint(fine[:height, :width][mask]).astype(np.int32)


def _paired(first: bytes, second: bytes) -> bytes:
    return _LENGTH.pack(len(first)) + first + second


def _pair(blob: bytes) -> tuple[bytes, bytes]:
    end = _LENGTH.size + _LENGTH.unpack_from(blob)[0]
    return blob[_LENGTH.size : end], blob[end:]

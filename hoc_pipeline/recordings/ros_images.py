"""The pixels in ROS's Image and CompressedImage messages."""

import io
import re
import struct
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from hoc_pipeline.backgrounds.image_files import as_8_bit, opened_image
from hoc_pipeline.core.errors import HocError

Role = Literal["color", "grey", "depth", "other"]

# Bytes a pixel, and OpenCV's conversion to RGB. OpenCV names a Bayer pattern by its second row.
_COLORS: dict[str, tuple[int, int | None]] = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "8uc3": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    **dict.fromkeys(("yuv422", "uyvy"), (2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, cv2.COLOR_YUV2RGB_YUY2)),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}
_GREYS = dict.fromkeys(("mono8", "8uc1", "y8"), (1, cv2.COLOR_GRAY2RGB))
_DEPTHS = {"16uc1": "u2", "mono16": "u2", "z16": "u2", "32fc1": "f4"}
_NOT_DEPTH = re.compile(r"(^|[/_])(ir|infra\w*|confidence\w*)([/_]|$)", re.IGNORECASE)
_DEPTH_HEADER = struct.Struct("<iff")  # compressedDepth's: a format, and for floats a and b of depth = a / (value - b)


def encoding_of(message: Any) -> str:
    return str(message.encoding if hasattr(message, "encoding") else message.format).lower()


def role_of(topic: str, message: Any) -> Role:
    """What an image topic carries, by its first message."""
    encoding = encoding_of(message)
    pixels, says_depth = encoding.partition(";")[0].strip(), "depth" in topic.lower() or "depth" in encoding
    if pixels in _DEPTHS:
        return "depth" if not _NOT_DEPTH.search(topic) and (says_depth or pixels != "mono16") else "other"
    if pixels in _GREYS:
        return "grey"
    if hasattr(message, "format") and says_depth and "jp" not in encoding and "rgb" not in topic.lower():
        return "depth" if pixels not in _COLORS else "color"
    return "color" if pixels in _COLORS or _is_compressed(message) else "other"


def color_of(message: Any, source: Path) -> np.ndarray:
    """(H, W, 3) uint8."""
    encoding = encoding_of(message)
    if _is_compressed(message):
        with opened_image(source, io.BytesIO(message.data)) as image:
            return np.array(as_8_bit(image).convert("RGB"))
    if encoding not in _COLORS | _GREYS:
        raise HocError(f"{source}: colour is encoded as {encoding!r}. hoc reads {', '.join(_COLORS | _GREYS)}.")
    channels, conversion = (_COLORS | _GREYS)[encoding]
    stored = _rows(message, channels, source).reshape(message.height, message.width, channels)
    return stored if conversion is None else cv2.cvtColor(stored, conversion)


def depth_of(message: Any, source: Path) -> np.ndarray:
    """(H, W) as stored: whole units, or floats in metres."""
    encoding = encoding_of(message)
    if _is_compressed(message):
        return _decompressed_depth(bytes(message.data), encoding, source)
    if encoding not in _DEPTHS:
        raise HocError(f"{source}: depth is encoded as {encoding!r}. hoc reads 16UC1, mono16 and 32FC1.")
    kind = np.dtype((">" if message.is_bigendian else "<") + _DEPTHS[encoding])
    return _rows(message, kind.itemsize, source).view(kind)


def _is_compressed(message: Any) -> bool:
    return hasattr(message, "format") or encoding_of(message) in ("mjpg", "mjpeg")


def _rows(message: Any, pixel_bytes: int, source: Path) -> np.ndarray:
    """(H, W x pixel_bytes) uint8, less the padding at each row's end."""
    height, step, used = message.height, message.step, message.width * pixel_bytes
    if not 0 < used <= step or not 0 < height * step <= len(message.data):
        raise HocError(f"{source}: a {message.width}x{height} image in it is cut short. Record it again.")
    return message.data[: height * step].reshape(height, step)[:, :used].copy()


def _decompressed_depth(data: bytes, encoding: str, source: Path) -> np.ndarray:
    if "rvl" in encoding or "jp" in encoding:
        raise HocError(f"{source}: depth is compressed as {encoding!r}. Record it raw, or as compressedDepth PNG.")
    start = _DEPTH_HEADER.size if "compresseddepth" in encoding and not data.startswith(b"\x89PNG") else 0
    with opened_image(source, io.BytesIO(data[start:])) as image:
        stored = np.asarray(image)
    if stored.ndim != 2 or stored.dtype.itemsize == 1:
        raise HocError(f"{source}: its depth topic holds 8-bit pictures, not depth. Choose another with --depth-topic.")
    if not (start and encoding.startswith("32fc1")):
        return stored
    _, a, b = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(divide="ignore"):
        return np.where(stored > 0, a / (stored.astype(np.float32) - b), 0)

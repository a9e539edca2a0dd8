"""JSON, pictures and rows of numbers as the contents of exported files."""

import json
from typing import Any

import cv2
import numpy as np

from hoc_pipeline.backgrounds.background import depth_to_stored
from hoc_pipeline.formats.png import png_file
from hoc_pipeline.pictures.images import encode_image


def json_file(data: Any) -> bytes:
    return json.dumps(data, separators=(",", ":"), allow_nan=False).encode() + b"\n"


def jpeg_file(rgb: np.ndarray) -> bytes:
    return encode_image(rgb, ".jpg", (cv2.IMWRITE_JPEG_QUALITY, 95))


def depth_file(depth_m: np.ndarray) -> bytes:
    """A 16-bit PNG of millimetres."""
    return png_file(depth_to_stored(depth_m))


def lines_of(line: str, rows: np.ndarray) -> str:
    """Each of the (N, k) rows through a `%` format with k fields, several times as fast as `np.savetxt`."""
    return f"{line}\n" * len(rows) % tuple(rows.ravel().tolist())

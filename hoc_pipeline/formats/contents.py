"""Images, JSON and rows of numbers as the contents of exported files."""

import json
from typing import Any

import cv2
import numpy as np

from hoc_pipeline.backgrounds.background import depth_to_stored
from hoc_pipeline.images import encode_image

# A photo has hardly any runs. Not looking for them saves about a fifth of the time, for a few percent more bytes.
_NO_RUNS = (cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_HUFFMAN_ONLY)


def json_file(data: Any) -> bytes:
    return json.dumps(data, separators=(",", ":"), allow_nan=False).encode() + b"\n"


def png_file(image: np.ndarray) -> bytes:
    """For labels and artwork. A bool mask becomes 0 and 255."""
    return encode_image(image * np.uint8(255) if image.dtype == bool else image, ".png")


def photo_file(rgb: np.ndarray) -> bytes:
    """A PNG too."""
    return encode_image(rgb, ".png", _NO_RUNS)


def depth_file(depth_m: np.ndarray) -> bytes:
    """A 16-bit PNG of millimetres."""
    return png_file(depth_to_stored(depth_m))


def lines_of(line: str, rows: np.ndarray) -> str:
    """Each of the (N, k) rows through a `%` format with k fields, several times as fast as `np.savetxt`."""
    return f"{line}\n" * len(rows) % tuple(rows.ravel().tolist())

"""Pictures as data URIs, so that the page is one file."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from hoc_pipeline.pictures.images import read_image

# WebP halves the page. `method` and a lossless `quality` are effort, and more of it costs much time for little space.
_PHOTO = {"quality": 70, "method": 2}
_OVERLAY = {"lossless": True, "quality": 0, "method": 1}


def data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def photo_uri(rgb: np.ndarray, long_side: int) -> str:
    return _webp_uri(rgb, long_side, _PHOTO)


def overlay_uri(rgb: np.ndarray, alpha: np.ndarray, long_side: int) -> str:
    """(H, W, 3) and (H, W) uint8."""
    return _webp_uri(np.dstack([rgb, alpha]), long_side, _OVERLAY)


def preview_uri(path: Path, long_side: int) -> str | None:
    """None if the stage left no such picture."""
    return photo_uri(read_image(path), long_side) if path.is_file() else None


def png_uri(path: Path) -> str:
    return data_uri(path.read_bytes(), "png")


def _webp_uri(pixels: np.ndarray, long_side: int, options: dict[str, Any]) -> str:
    """Scaled down if it is larger than `long_side`."""
    image, content = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((long_side, long_side))
    image.save(content, "webp", **options)
    return data_uri(content.getvalue(), "webp")

"""Pictures as data URIs, so that the page is one file."""

import base64
from pathlib import Path

import cv2
import numpy as np

from hoc_pipeline.images import encode_image, read_image

_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 80)


def data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def fitted(image: np.ndarray, long_side: int) -> np.ndarray:
    """Scaled down if it is larger."""
    scale = long_side / max(image.shape[:2])
    if scale >= 1:
        return image
    width, height = (max(1, round(side * scale)) for side in image.shape[1::-1])
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def photo_uri(rgb: np.ndarray, long_side: int) -> str:
    return data_uri(encode_image(fitted(rgb, long_side), ".jpg", _JPEG), "jpeg")


def overlay_uri(rgb: np.ndarray, alpha: np.ndarray, long_side: int) -> str:
    """(H, W, 3) and (H, W) uint8."""
    bgra = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA)
    bgra[..., 3] = alpha
    return data_uri(cv2.imencode(".png", fitted(bgra, long_side))[1].tobytes(), "png")


def preview_uri(path: Path, long_side: int) -> str | None:
    """None if the stage left no such picture."""
    return photo_uri(read_image(path), long_side) if path.is_file() else None


def file_uri(path: Path) -> str:
    """A PNG or JPEG as it is."""
    return data_uri(path.read_bytes(), "png" if path.suffix == ".png" else "jpeg")

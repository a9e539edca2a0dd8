"""Our own image files and colour encodings. Arrays are RGB, whatever OpenCV's habit."""

from pathlib import Path

import cv2
import numpy as np

from hoc_pipeline.core.errors import HocError


def encode_image(image: np.ndarray, suffix: str, options: tuple[int, ...] = ()) -> bytes:
    """(H, W) or (H, W, 3) as the bytes of a `suffix` file; `options` are OpenCV's `IMWRITE_*` pairs."""
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, image, options)[1].tobytes()


def decode_image(data: bytes) -> np.ndarray:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED) if data else None
    if image is None:
        raise ValueError("not an image, or cut short")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if image.ndim == 3 else image


def write_image(path: Path, image: np.ndarray) -> None:
    path.write_bytes(encode_image(image, path.suffix))


def read_image(path: Path) -> np.ndarray:
    """(H, W) or (H, W, 3), at the file's own bit depth."""
    try:
        return decode_image(path.read_bytes())
    except OSError as error:
        raise HocError(f"{path}: {error.strerror}.") from None
    except ValueError as error:
        raise HocError(f"{path}: {error}.") from None


def linear_from_srgb(srgb: np.ndarray) -> np.ndarray:
    """uint8, or floats in 0..1, to float32 linear light."""
    if srgb.dtype == np.uint8 and srgb.size:  # OpenCV takes no empty array
        return cv2.LUT(srgb.reshape(1, -1), _LINEAR_OF_BYTE).reshape(srgb.shape)
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4).astype(np.float32)


def srgb_from_linear(linear: np.ndarray) -> np.ndarray:
    """Linear light to float32 sRGB, clipped to 0..1."""
    linear = np.clip(linear, 0, 1).astype(np.float32)
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)


def to_bytes(unit: np.ndarray) -> np.ndarray:
    """Floats in 0..1 to uint8."""
    return np.rint(np.clip(unit, 0, 1) * 255).astype(np.uint8)


_LINEAR_OF_BYTE = linear_from_srgb(np.arange(256) / 255)

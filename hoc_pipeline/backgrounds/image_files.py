"""The user's colour and depth images, checked as they are read."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import OpenEXR
from PIL import ExifTags, Image, UnidentifiedImageError

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.pictures.images import read_image

MAX_PIXELS = 50_000_000
MIN_SIDE_PX = 32
_NO_DEPTH = 65535
_EXR_DEPTH_CHANNELS = ("z", "depth")
_DAMAGED = "Copy or export it again."


def require_pixel_limit(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise HocError(f"{path}: {width}x{height} is over {MAX_PIXELS // 10**6} megapixels. Scale it down.")


@contextmanager
def opened_image(path: Path, content: BinaryIO | None = None) -> Iterator[Image.Image]:
    """The image at `path`, or `content` that was embedded in it, with only its header read so far."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(content or path) as image:
            require_pixel_limit(path, *image.size)
            yield image
    except Image.DecompressionBombError:
        raise HocError(f"{path}: over {MAX_PIXELS // 10**6} megapixels. Scale it down.") from None
    except UnidentifiedImageError:
        raise HocError(f"{path}: not an image, or cut short. {_DAMAGED}") from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None) or f"damaged or cut short ({error})"
        raise HocError(f"{path}: {cause}. {_DAMAGED}") from None


def exif_orientation(image: Image.Image) -> int:
    """1 for an image that viewers show as it is stored, or 2 to 8 for EXIF's turns and flips."""
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return orientation if orientation in range(1, 9) else 1


def as_8_bit(image: Image.Image) -> Image.Image:
    """Scales 16-bit grey, which Pillow's own conversion would clip. Any other image is left as it is."""
    return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)) if image.mode.startswith("I") else image


def read_rgb(path: Path) -> np.ndarray:
    """(H, W, 3) uint8, as stored: an EXIF turn is not applied, since the depth and the camera would not follow."""
    with opened_image(path) as image:
        if min(image.size) < MIN_SIDE_PX:
            raise HocError(f"{path}: only {image.width}x{image.height}. Each side needs {MIN_SIDE_PX} pixels or more.")
        return np.array(as_8_bit(image).convert("RGB"))


def read_depth(path: Path, unit_m: float | None) -> np.ndarray:
    """(H, W) float32 metres, 0 for none. With no unit, whole numbers are millimetres and floats are metres."""
    stored = _one_channel(_read_stored(path), path)
    if stored.dtype.itemsize == 1:
        raise HocError(f"{path}: 8-bit, too coarse to be depth. Export the raw depth as a 16-bit PNG, not a preview.")
    return depth_in_metres(stored, unit_m)


def depth_in_metres(stored: np.ndarray, unit_m: float | None) -> np.ndarray:
    """(H, W) float32, 0 for none. With no unit, whole numbers are millimetres and floats are metres."""
    if unit_m is None:
        unit_m = 1.0 if stored.dtype.kind == "f" else 0.001
    values = stored.astype(np.float32)
    values[~np.isfinite(values) | (values < 0) | (values == _NO_DEPTH)] = 0
    return values * np.float32(unit_m)


def read_npy(path: Path) -> np.ndarray:
    """Mapped, not loaded, so that its size can be checked first."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        raise HocError(f"{path}: not a whole NumPy array of numbers ({error}). Save it with numpy.save.") from None
    if array.dtype.kind not in "uif":
        raise HocError(f"{path}: holds {array.dtype}, not numbers. Save an array of integers or floats.")
    return np.asarray(array)


def _read_stored(path: Path) -> np.ndarray:
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return read_npy(path)
    if suffix == ".exr":
        return _read_exr(path)
    # Pillow checks without decoding, but only OpenCV keeps three 16-bit channels and reads every kind of TIFF.
    if suffix == ".png" or _pillow_opens(path):
        with opened_image(path) as image:
            image.verify()
    try:
        return read_image(path)
    except cv2.error:
        raise HocError(f"{path}: not a kind of image that hoc reads as depth. Save it with one channel.") from None


def _pillow_opens(path: Path) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path):
            return True
    except Image.DecompressionBombError:
        return True
    except OSError:
        return False


def _read_exr(path: Path) -> np.ndarray:
    try:
        first, last = OpenEXR.File(str(path), header_only=True).header()["dataWindow"]
        require_pixel_limit(path, *(last - first + 1).tolist())
        channels = OpenEXR.File(str(path), separate_channels=True).channels()
    except (RuntimeError, ValueError, IndexError):
        raise HocError(f"{path}: not an EXR image, or cut short. {_DAMAGED}") from None
    # Renderers put depth beside colour, under names such as "Z" and "ViewLayer.Depth.Z".
    named = [name for name in channels if name.lower().rpartition(".")[2] in _EXR_DEPTH_CHANNELS]
    names = named or [name for name in channels if name != "A"]
    if not names:
        raise HocError(f"{path}: has no depth channel. Export the depth as channel Z.")
    return np.dstack([channels[name].pixels for name in names])


def _one_channel(stored: np.ndarray, path: Path) -> np.ndarray:
    if stored.ndim == 3 and stored.shape[0] == 1:
        stored = stored[0]
    if stored.ndim not in (2, 3) or not stored.size or (stored.ndim == 3 and stored.shape[2] > 4):
        raise HocError(f"{path}: an array of shape {stored.shape}. Depth must be height x width.")
    require_pixel_limit(path, stored.shape[1], stored.shape[0])
    if stored.ndim == 2:
        return stored
    filled = [channel for channel in np.moveaxis(stored[..., :3], 2, 0) if channel.any()] or [stored[..., 0]]
    if not all(np.array_equal(channel, filled[0], equal_nan=True) for channel in filled[1:]):
        raise HocError(f"{path}: a colour picture, not depth. Export the raw depth as a 16-bit PNG, not a preview.")
    return filled[0]

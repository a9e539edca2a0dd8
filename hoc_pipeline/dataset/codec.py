"""A foreground as a few small blobs. Masks and depths come back exactly; colour is JPEG unless asked otherwise."""

from dataclasses import astuple
from typing import Any

import cv2
import numpy as np
import pyarrow as pa

from hoc_pipeline.backgrounds.background import depth_from_stored, depth_to_stored
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.pictures.images import decode_image, encode_image
from hoc_pipeline.rendering.foreground import LABEL_DEPTH_UNIT_M, Foreground

BLOB_COLUMNS = pa.schema(
    {
        "window": pa.list_(pa.int32(), 4),
        **dict.fromkeys(("rgb", "shade", "masks", "object_depth", "hand_depth", "sensor_depth"), pa.binary()),
    }
)
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
_JPEG_BLOCK = 8
_ZSTD = pa.Codec("zstd", compression_level=3)
_MASK_COUNT = 5
# How often values are differenced along a row: exact surfaces are smooth, and a sensor's are noisy.
_EXACT_ORDER, _SENSOR_ORDER = 2, 1


def encode_foreground(foreground: Foreground, photo_depth_m: np.ndarray, lossless_rgb: bool = False) -> dict[str, Any]:
    """The values of `BLOB_COLUMNS`. Sensor depth is stored only where it differs from the (H, W) photo's."""
    sensor = depth_to_stored(foreground.sensor_depth_m)
    sensed = sensor != depth_to_stored(photo_depth_m[foreground.window.slices])
    amodal = foreground.object_depth_m > 0
    masks = np.stack([foreground.painted, foreground.object_mask, foreground.hand_mask, amodal, sensed])
    rgb = _without_unpainted_blocks(foreground.rgb, foreground.painted)
    return {
        "window": astuple(foreground.window),
        "rgb": encode_image(rgb, ".png") if lossless_rgb else encode_image(rgb, ".jpg", _JPEG),
        "shade": encode_image(foreground.shade, ".png", (cv2.IMWRITE_PNG_COMPRESSION, 3)),
        "masks": _ZSTD.compress(np.packbits(masks, axis=-1).tobytes(), asbytes=True),
        "object_depth": _pack(np.rint(foreground.object_depth_m[amodal] / LABEL_DEPTH_UNIT_M), _EXACT_ORDER),
        "hand_depth": _pack(np.rint(foreground.hand_depth_m[foreground.hand_mask] / LABEL_DEPTH_UNIT_M), _EXACT_ORDER),
        "sensor_depth": _pack(sensor[sensed], _SENSOR_ORDER),
    }


def decode_foreground(row: dict[str, Any], photo_depth_m: np.ndarray, skin_tone: float | None) -> Foreground:
    window = Window(*row["window"])
    height, width = window.shape
    packed = _decompress(row["masks"], _MASK_COUNT * height * -(-width // 8)).reshape(_MASK_COUNT, height, -1)
    painted, object_mask, hand_mask, amodal, sensed = np.unpackbits(packed, axis=-1, count=width).view(bool)
    object_depth_m, hand_depth_m = np.zeros((2, height, width), np.float32)
    object_depth_m[amodal] = _unpack(row["object_depth"], amodal, _EXACT_ORDER) * LABEL_DEPTH_UNIT_M
    hand_depth_m[hand_mask] = _unpack(row["hand_depth"], hand_mask, _EXACT_ORDER) * LABEL_DEPTH_UNIT_M
    sensor_depth_m = photo_depth_m[window.slices].copy()
    sensor_depth_m[sensed] = depth_from_stored(_unpack(row["sensor_depth"], sensed, _SENSOR_ORDER).astype(np.uint16))
    return Foreground(
        window=window,
        rgb=decode_image(row["rgb"]),
        painted=painted,
        shade=decode_image(row["shade"]),
        object_mask=object_mask,
        hand_mask=hand_mask,
        object_depth_m=object_depth_m,
        hand_depth_m=hand_depth_m,
        sensor_depth_m=sensor_depth_m,
        skin_tone=skin_tone,
    )


def _without_unpainted_blocks(rgb: np.ndarray, painted: np.ndarray) -> np.ndarray:
    """Blanks the JPEG blocks that nobody will see. An arm lies across its window, so that is most of them."""
    height, width = painted.shape
    used = np.logical_or.reduceat(painted, np.arange(0, height, _JPEG_BLOCK), axis=0)
    used = np.logical_or.reduceat(used, np.arange(0, width, _JPEG_BLOCK), axis=1)
    keep = used.repeat(_JPEG_BLOCK, axis=0).repeat(_JPEG_BLOCK, axis=1)[:height, :width]
    return rgb * keep[..., None]


def _pack(values: np.ndarray, order: int) -> bytes:
    """Whole numbers, differenced, with the sign in the lowest bit and each byte plane kept together."""
    steps = np.diff(values.astype(np.int32), order, prepend=np.zeros(order, np.int32))
    zigzag = ((steps << 1) ^ (steps >> 31)).astype("<i4")
    return _ZSTD.compress(zigzag.view(np.uint8).reshape(-1, 4).T.tobytes(), asbytes=True)


def _unpack(blob: bytes, mask: np.ndarray, order: int) -> np.ndarray:
    planes = _decompress(blob, 4 * np.count_nonzero(mask)).reshape(4, -1)
    zigzag = np.stack(list(planes), axis=1).view("<i4").ravel()
    values = (zigzag >> 1) ^ -(zigzag & 1)
    for _ in range(order):
        values = np.cumsum(values, dtype=np.int32)
    return values


def _decompress(blob: bytes, size: int) -> np.ndarray:
    return np.frombuffer(_ZSTD.decompress(blob, size, asbytes=True), np.uint8)

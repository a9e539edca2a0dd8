"""From a camera's ROS 2 messages to tracked containers. It imports nothing of ROS, so a bag can stand in for that."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np

_COLOR_ORDERS = {"rgb8": (3, [0, 1, 2]), "bgr8": (3, [2, 1, 0]), "rgba8": (4, [0, 1, 2]), "bgra8": (4, [2, 1, 0])}
_DEPTH_UNITS = {"16UC1": ("u2", 0.001), "32FC1": ("f4", 1.0)}


def tracked_containers(tracker: Any, color: Any, depth: Any, info: Any) -> list[dict[str, Any]]:
    """From two `sensor_msgs/Image`, the depth aligned to the colour, and the colour's `CameraInfo`. Ready for JSON."""
    if color.encoding not in _COLOR_ORDERS or depth.encoding not in _DEPTH_UNITS:
        known = f"{', '.join(_COLOR_ORDERS)} and {', '.join(_DEPTH_UNITS)}"
        raise ValueError(f"The images are {color.encoding} and {depth.encoding}. This node reads {known}.")
    (channels, order), (kind, unit_m) = _COLOR_ORDERS[color.encoding], _DEPTH_UNITS[depth.encoding]
    rgb = _pixels(color, "u1", channels).take(order, axis=2)
    depth_m = _pixels(depth, kind, 1)[..., 0].astype(np.float32) * unit_m
    if any(info.d):
        maps = _undistortion(info.distortion_model, tuple(info.k), tuple(info.d), (color.width, color.height))
        depth_m = cv2.resize(depth_m, (color.width, color.height), interpolation=cv2.INTER_NEAREST_EXACT)
        rgb, depth_m = cv2.remap(rgb, *maps, cv2.INTER_LINEAR), cv2.remap(depth_m, *maps, cv2.INTER_NEAREST)
    time_s = color.header.stamp.sec + color.header.stamp.nanosec * 1e-9
    return [
        {
            "track": found.track,
            "category": found.category,
            "confidence": found.confidence,
            "held": found.held,
            "translation": found.pose[:3, 3].tolist(),
            "quaternion": _quaternion(found.pose[:3, :3]),
            "size": found.size.tolist(),
            "velocity": found.velocity.tolist(),
        }
        for found in tracker(rgb, depth_m, np.reshape(info.k, (3, 3)), time_s)
    ]


def _pixels(image: Any, kind: str, channels: int) -> np.ndarray:
    dtype = np.dtype((">" if image.is_bigendian else "<") + kind)
    strides = image.step, channels * dtype.itemsize, dtype.itemsize
    return np.ndarray((image.height, image.width, channels), dtype, image.data, strides=strides)


@lru_cache(1)
def _undistortion(model: str, k: tuple, d: tuple, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    lens, matrix = cv2.fisheye if model == "equidistant" else cv2, np.reshape(k, (3, 3))
    return lens.initUndistortRectifyMap(matrix, np.array(d), np.eye(3), matrix, size, cv2.CV_32FC1)


def _quaternion(rotation: np.ndarray) -> list[float]:
    """As x, y, z, w."""
    turn = cv2.Rodrigues(rotation)[0][:, 0]
    half = np.linalg.norm(turn) / 2
    return [*(turn / 2 * np.sinc(half / np.pi)).tolist(), float(np.cos(half))]

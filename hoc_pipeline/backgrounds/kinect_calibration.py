"""Azure Kinect's factory calibration, which is in shares of each whole sensor and so serves every mode."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hoc_pipeline.backgrounds.lens import Lens
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import pose_matrix

KINECT_KEY = "CalibrationInformation"
# By a depth image's size: the side that the sensor is binned to, and the left and top of the part that is kept.
_DEPTH_MODES = {
    (320, 288): (512, 96, 90),
    (640, 576): (1024, 192, 180),
    (512, 512): (512, 0, 0),
    (1024, 1024): (1024, 0, 0),
}


@dataclass(frozen=True, eq=False)
class KinectSensor:
    camera: Camera  # of the whole sensor
    lens: Lens
    sensor_from_depth: np.ndarray  # (4, 4), metres


def kinect_sensor(data: Any, purpose: str, path: Path) -> KinectSensor:
    """The sensor whose purpose is "PhotoVideo" or "Depth"."""
    try:
        entry = next(each for each in data[KINECT_KEY]["Cameras"] if each["Purpose"].endswith(purpose))
        cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = map(float, entry["Intrinsics"]["ModelParameters"][:14])
        width, height, model = int(entry["SensorWidth"]), int(entry["SensorHeight"]), entry["Intrinsics"]["ModelType"]
        rotation, translation = (np.array(entry["Rt"][key], float) for key in ("Rotation", "Translation"))
        pose = pose_matrix(rotation.reshape(3, 3), translation.reshape(3))
    except (StopIteration, KeyError, TypeError, ValueError, AttributeError):
        raise HocError(
            f"{path}: its Azure Kinect calibration has no whole {purpose} camera. Export it again."
        ) from None
    if not str(model).endswith("BrownConrady"):
        raise HocError(
            f"{path}: the lens model {model!r} is not one that hoc can remove. Update the device's firmware."
        )
    camera = Camera(fx * width, fy * height, cx * width - 0.5, cy * height - 0.5, width, height)
    return KinectSensor(camera, Lens("brown", (k1, k2, p1, p2, k3, k4, k5, k6)), pose)


def color_mode(sensor: Camera, width: int, height: int) -> Camera:
    """Every colour mode is the sensor's whole width, and the 16:9 ones are its middle rows."""
    whole = sensor.resized(width, round(width * sensor.height / sensor.width))
    top = (whole.height - height) // 2
    return whole.cropped(Window(0, top, width, top + height))


def depth_mode(sensor: Camera, width: int, height: int, path: Path) -> Camera:
    if (width, height) not in _DEPTH_MODES:
        raise HocError(f"{path}: its depth is {width}x{height}, which is no mode of an Azure Kinect.")
    side, left, top = _DEPTH_MODES[width, height]
    return sensor.resized(side, side).cropped(Window(left, top, left + width, top + height))

"""What the crop network sees: a square view aimed at one container, the same whatever camera took the frame."""

from functools import cache

import numpy as np

from hoc_pipeline.geometry.camera import Camera

CROP_PX = 96
MAP_STRIDE = 3  # dense outputs lie on every third pixel, starting with the first
MAP_PX = CROP_PX // MAP_STRIDE
CROP_RADII = 1.2  # the crop's half-width, in radii of the container's bounding sphere
MAX_TAN_HALF = 1.0
OUTSIDE_RGB = (128, 128, 128)
# Low, since through glass the sensor reads what lies behind, while the hand or the base is at the right depth.
_REFERENCE_QUANTILE = 0.2


def crop_camera(tan_half: float) -> Camera:
    """The camera whose half-width at unit distance is `tan_half`."""
    focal, centre = CROP_PX / 2 / tan_half, (CROP_PX - 1) / 2
    return Camera(focal, focal, centre, centre, CROP_PX, CROP_PX)


def map_rays(tan_half: float) -> np.ndarray:
    """(MAP_PX ** 2, 3): the direction through each pixel of the dense outputs, with z = 1."""
    return _unit_map_rays() * (tan_half, tan_half, 1)


@cache
def _unit_map_rays() -> np.ndarray:
    return crop_camera(1).rays()[::MAP_STRIDE, ::MAP_STRIDE].reshape(-1, 3).astype(float)


def crop_inputs(rgb: np.ndarray, depth_m: np.ndarray, tan_half: float, upright: bool) -> dict[str, np.ndarray]:
    """One crop as the network takes it. `upright` says that it was aimed and turned by an earlier estimate."""
    return {
        "rgb": rgb,
        "depth_m": depth_m,
        "reference_m": np.array(_reference_m(depth_m), np.float32),
        "tan_half": np.array(tan_half, np.float32),
        "upright": np.array(upright, np.float32),
    }


def _reference_m(depth_m: np.ndarray) -> float:
    """A rough distance to the container, that depths are given relative to. 0 if the crop has no depth."""
    quarter = CROP_PX // 4
    for region in (depth_m[quarter:-quarter:MAP_STRIDE, quarter:-quarter:MAP_STRIDE], depth_m):
        measured = np.sort(region[region > 0])
        if len(measured) >= 8:
            return float(measured[int(_REFERENCE_QUANTILE * len(measured))])
    return 0.0

"""The frame that is being searched."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.models.crop_net.inference.settings import SearchSettings


@dataclass(frozen=True, eq=False)
class InputFrame:
    rgb: np.ndarray  # (H, W, 3) uint8
    depth_m: np.ndarray  # (H, W) float32, all zeros for none
    camera: Camera
    settings: SearchSettings

    @classmethod
    def of(cls, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera, settings: SearchSettings) -> "InputFrame":
        depth_m = np.zeros(camera.shape, np.float32) if depth_m is None else depth_m.astype(np.float32, copy=False)
        return cls(rgb, depth_m, camera, settings)

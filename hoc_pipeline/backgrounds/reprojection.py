"""Depth from a camera of its own, as the colour camera would have seen it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hoc_pipeline.backgrounds.lens import Lens, pixel_rays
from hoc_pipeline.geometry.camera import Camera

# Half the side that a depth pixel is drawn with. Over a half, so that parallax opens no cracks in a slanted surface.
_FOOTPRINT = 0.6
_MAX_FOOTPRINT_PX = 12


@dataclass(frozen=True, eq=False)
class DepthCamera:
    camera: Camera
    lens: Lens
    color_from_depth: np.ndarray  # (4, 4), metres

    @cached_property
    def _rays(self) -> tuple[np.ndarray, np.ndarray]:
        """(H, W, 3) each pixel's ray in the colour camera's axes, and (H, W, 2) its width and height at unit depth."""
        rays = pixel_rays(self.lens, self.camera)
        pitch = np.abs(np.dstack([np.gradient(rays[..., 0], axis=1), np.gradient(rays[..., 1], axis=0)]))
        return cv2.transform(rays, self.color_from_depth[:3, :3]), pitch

    def seen_by(self, color: Camera, depth_m: np.ndarray) -> np.ndarray:
        """(H, W) float32 z in the pinhole `color`, 0 for none. Where two points meet, the nearer hides the other."""
        rays, pitch = self._rays
        points = rays * depth_m[..., None] + self.color_from_depth[:3, 3].astype(np.float32)
        known = (depth_m > 0) & (points[..., 2] > 0)
        points, pitch = points[known], pitch[known]
        centres = color.project(points)
        half = np.minimum(_FOOTPRINT * pitch * (color.fx, color.fy), _MAX_FOOTPRINT_PX / 2)
        first = np.ceil(centres - half).clip(0, (color.width, color.height)).astype(np.int32)
        last = np.floor(centres + half).clip(-1, (color.width - 1, color.height - 1)).astype(np.int32)
        (columns, rows), start, z = (last - first + 1).T, first[:, 1] * color.width + first[:, 0], points[:, 2]

        nearest = np.full(color.width * color.height, np.inf, np.float32)
        for down in range(rows.max(initial=0)):
            for across in range(columns.max(initial=0)):
                covers = (rows > down) & (columns > across)
                np.minimum.at(nearest, start[covers] + down * color.width + across, z[covers])
        return np.where(np.isfinite(nearest), nearest, np.float32(0)).reshape(color.shape)

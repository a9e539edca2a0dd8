"""The parts of a photo that hold unlabelled things, and which predictions lie there."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Camera

_OUTLINE_TOLERANCE_PX = 1.0


@dataclass(frozen=True, eq=False)
class IgnoreRegions:
    """Polygons in the image, with the intrinsics that take a prediction's centre there."""

    intrinsics: tuple[float, float, float, float]  # fx, fy, cx, cy
    regions: Sequence[Sequence[np.ndarray]]  # each is an outline and then its holes, as (K, 2) float32 pixels

    @classmethod
    def from_mask(cls, mask: np.ndarray, camera: Camera) -> "IgnoreRegions | None":
        contours, family = cv2.findContours(mask.astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        rings = [
            cv2.approxPolyDP(contour, _OUTLINE_TOLERANCE_PX, True)[:, 0].astype(np.float32) for contour in contours
        ]
        parents = family[0, :, 3] if rings else np.zeros(0)
        regions = [
            [rings[outline], *(rings[hole] for hole in np.flatnonzero(parents == outline) if len(rings[hole]) >= 3)]
            for outline in np.flatnonzero(parents < 0)
            if len(rings[outline]) >= 3
        ]
        return cls((camera.fx, camera.fy, camera.cx, camera.cy), regions) if regions else None

    @property
    def key(self) -> Hashable:
        """Equal for equal regions, as every truth of a frame may repeat them."""
        return self.intrinsics, tuple(tuple(ring.tobytes() for ring in region) for region in self.regions)

    def mask(self, camera: Camera) -> np.ndarray:
        """(H, W) bool: the regions as this camera sees them."""
        mask, scale = np.zeros(camera.shape, np.uint8), np.divide((camera.fx, camera.fy), self.intrinsics[:2])
        for region in self.regions:
            rings = [(ring - self.intrinsics[2:]) * scale + (camera.cx, camera.cy) for ring in region]
            cv2.fillPoly(mask, [np.rint(ring).astype(np.int32) for ring in rings], (1,))
        return mask > 0

    def covers(self, point_m: np.ndarray) -> bool:
        """Whether a (3,) camera-frame point is seen inside a region."""
        if point_m[2] <= 0:
            return False
        pixel = (point_m[:2] / point_m[2] * self.intrinsics[:2] + self.intrinsics[2:]).tolist()
        return any(
            cv2.pointPolygonTest(outline, pixel, False) >= 0
            and not any(cv2.pointPolygonTest(hole, pixel, False) > 0 for hole in holes)
            for outline, *holes in self.regions
        )

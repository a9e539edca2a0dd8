"""The things that stand on the surface, which are the light probes that every photo comes with."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from hoc_pipeline.backgrounds.point_map import PointMap
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.geometry.pose import frame_with_z

# Pixels are sampled about this many to the long side.
SAMPLES_ACROSS = 320
# Lower than this is sensor noise. Higher, a thing sees a lamp from another side, and its shadow is too soft to find.
HEIGHTS_M = (0.012, 0.35)
# Walls and chairs are on or beyond the surface's outline.
OUTLINE_MARGIN_M = 0.025
_MIN_SURFACE_SAMPLES = 100


@dataclass(frozen=True, eq=False)
class Probes:
    """Every `step`th pixel, in the surface's frame: `frame_with_z(surface.normal)`, with z = 0 on the surface."""

    step: int
    standing: np.ndarray  # (h, w) bool
    rays: np.ndarray  # (h, w, 3) each of unit depth
    depth_m: np.ndarray  # (h, w)
    points_m: np.ndarray  # (h, w, 3)
    normals: np.ndarray  # (h, w, 3), zero where unknown


def find_probes(cloud: PointMap, surface: Surface) -> Probes:
    step, frame = cloud.px(1 / SAMPLES_ACROSS), frame_with_z(surface.normal).astype(np.float32)
    sparse = np.s_[::step, ::step]
    rays, depth_m, measured = cloud.rays[sparse] @ frame, cloud.depth_m[sparse], cloud.measured[sparse]
    points_m = rays * depth_m[..., None] + np.array([0, 0, surface.camera_height_m], np.float32)
    standing = measured & ~surface.mask[sparse] & (points_m[..., 2] > HEIGHTS_M[0]) & (points_m[..., 2] < HEIGHTS_M[1])
    bare_m = points_m[surface.mask[sparse] & measured]
    if len(bare_m) < _MIN_SURFACE_SAMPLES:
        standing[:] = False
    else:
        sides = ConvexHull(bare_m[:, :2]).equations
        standing[standing] = (points_m[standing][:, :2] @ sides[:, :2].T + sides[:, 2]).max(axis=1) < -OUTLINE_MARGIN_M
    return Probes(step, standing, rays, depth_m, points_m, cloud.normals[sparse] @ frame)

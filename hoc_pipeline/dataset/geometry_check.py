"""Holding a frame's labels against the meshes that they describe."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hoc_pipeline.dataset.codec import BODY_TOLERANCE_M
from hoc_pipeline.dataset.frame import Frame, FrameContainer
from hoc_pipeline.dataset.labels import LABEL_TOLERANCE_MM
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.geometry.pose import box_corners, invert_pose, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.objects.container import Container
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER, PHOTO, reframed
from hoc_pipeline.rendering.labels import pixel_bounds, window_between
from hoc_pipeline.sampling.cast import Cast
from hoc_pipeline.sampling.scene import Placed

# A ray that grazes an edge may fall on either side of it when it is cast again from another frame of reference.
_GRAZING_PIXELS = 2
_GRAZING_SHARE = 0.001
_KEPT_PARTS = 64


@dataclass(frozen=True)
class Audit:
    """The labels of the same names."""

    error_mm: float
    misplaced_px: int


def audit(labelled: FrameContainer, container: Container, up: np.ndarray) -> Audit:
    """Casts the frame's rays again at the container in its stored pose. `up` opposes gravity, in the camera frame."""
    foreground, own = labelled.foreground, labelled.window
    corners_m = transform_points(labelled.camera_from_object, box_corners(container.size))
    low, high = pixel_bounds(corners_m.T, labelled.camera)
    if labelled.window_depth_m.any():
        low, high = np.minimum(low, (own.left, own.top)), np.maximum(high, (own.right, own.bottom))
    window = window_between(low, high, labelled.camera)
    rays = labelled.camera.cropped(window).rays() @ labelled.rotation.astype(np.float32)
    origin_m = invert_pose(labelled.camera_from_object)[:3, 3]
    parts = container.parts_at(up @ labelled.rotation)
    true_m = np.min([_triangles(part).cast(origin_m, rays)["t_hit"] for part in parts], axis=0)
    amodal_m = foreground.amodal[labelled.index].over(window)
    errors_m = np.sort(np.abs(np.where(np.isfinite(true_m), true_m, 0) - amodal_m), axis=None)
    grazing = _GRAZING_PIXELS + int(_GRAZING_SHARE * np.count_nonzero(amodal_m))
    return Audit(1000 * float(errors_m[max(len(errors_m) - 1 - grazing, 0)]), _misplaced_px(labelled, window, amodal_m))


def label_faults(frame: Frame, cast: Cast, up: np.ndarray) -> list[str]:
    """What is wrong with any of the frame's containers. `cast` has its main object."""
    faults = []
    for labelled in frame.containers:
        container = cast.container(Placed(labelled.object, labelled.camera_from_object, spilled=labelled.spilled))
        found = audit(labelled, container, up)
        claims = {
            f"depth and NOCS are {found.error_mm:.1f} mm off the mesh": not found.error_mm <= LABEL_TOLERANCE_MM,
            "its size is not the mesh's": not np.allclose(labelled.size, container.size, atol=1e-6),
            f"{found.misplaced_px} pixels are in the wrong mask": found.misplaced_px > 0,
        }
        faults += [f"{labelled.object}: {fault}" for fault, true in claims.items() if true]
    return faults


def _misplaced_px(labelled: FrameContainer, window: Window, amodal_m: np.ndarray) -> int:
    """Pixels of its mask that leave its amodal mask or are on a hand, and those that it loses to something farther."""
    foreground, number = labelled.foreground, FIRST_CONTAINER + labelled.index
    instances, holders, depth_m = (
        reframed(image, foreground.window, window)
        for image in (foreground.instances, foreground.holders, foreground.depth_m)
    )
    rightful = (instances == number) & (amodal_m > 0) & (holders == 0)
    lost = (instances != PHOTO) & (instances != number) & (amodal_m > 0) & (depth_m > amodal_m + BODY_TOLERANCE_M)
    return int(np.count_nonzero(foreground.instances == number) - rightful.sum() + lost.sum())


@lru_cache(_KEPT_PARTS)
def _triangles(part: Part) -> Triangles:
    return Triangles(part.vertices, part.faces)

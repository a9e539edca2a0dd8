"""BOP counts and boxes a silhouette beyond the edges of the image too, where a frame has no labels."""

from collections.abc import Sequence

import numpy as np

from hoc_pipeline.dataset.frame import FrameContainer
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.geometry.mesh import Part, merged_triangles
from hoc_pipeline.geometry.pose import box_corners, transform_points


def may_leave_the_image(container: FrameContainer) -> bool:
    window, camera = container.window, container.camera
    at_an_edge = 0 in (window.left, window.top) or window.right == camera.width or window.bottom == camera.height
    return at_an_edge or not container.window_depth_m.any()


def pixels_outside(container: FrameContainer, parts: Sequence[Part]) -> np.ndarray:
    """(N, 2) pixels as (u, v) that the container would cover, up to one image beyond each edge as in BOP."""
    # Open3D takes a second to load, and many datasets never need it.
    from hoc_pipeline.geometry.raycasting import Triangles

    camera = container.camera
    sides = np.array([camera.width, camera.height])
    corners_m = transform_points(container.camera_from_object, box_corners(container.size))
    corners = camera.project(corners_m) if corners_m[:, 2].min() > 0 else np.array([-sides, 2 * sides])
    bounds = np.clip([np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0)) + 1], -sides, 2 * sides)
    window = Window(*bounds.astype(int).ravel().tolist())
    pixels = np.moveaxis(np.mgrid[window.slices][::-1], 0, -1)
    beyond = ((pixels < 0) | (pixels >= sides)).any(axis=-1)
    if not beyond.any():
        return pixels[beyond]
    directions = camera.cropped(window).rays()[beyond] @ container.rotation
    blocked = Triangles(*merged_triangles(parts)).blocked(-container.translation @ container.rotation, directions)
    return pixels[beyond][blocked]

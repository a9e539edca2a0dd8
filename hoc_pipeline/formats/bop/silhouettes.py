"""BOP counts and boxes a silhouette beyond the edges of the image too, where a frame has no labels."""

from collections.abc import Sequence

import numpy as np

from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.geometry.mesh import Part, merged_triangles
from hoc_pipeline.geometry.pose import box_corners, transform_points


def is_cut_off(frame: Frame) -> bool:
    mask = frame.amodal_mask
    return bool(mask[[0, -1]].any() or mask[:, [0, -1]].any())


class Silhouettes:
    """Of one container."""

    def __init__(self, parts: Sequence[Part]) -> None:
        from hoc_pipeline.geometry.raycasting import (
            Triangles,  # Open3D takes a second to load, and many datasets never need it
        )

        self._triangles = Triangles(*merged_triangles(parts))

    def outside(self, frame: Frame) -> np.ndarray:
        """(N, 2) pixels as (u, v) that the container would cover, up to one image beyond each edge as in BOP."""
        camera = frame.camera
        sides = np.array([camera.width, camera.height])
        corners = camera.project(transform_points(frame.camera_from_object, box_corners(frame.size)))
        bounds = np.clip([np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0)) + 1], -sides, 2 * sides)
        window = Window(*bounds.astype(int).ravel().tolist())
        pixels = np.moveaxis(np.mgrid[window.slices][::-1], 0, -1)
        beyond = ((pixels < 0) | (pixels >= sides)).any(axis=-1)
        if not beyond.any():
            return pixels[beyond]
        directions = camera.cropped(window).rays()[beyond] @ frame.rotation
        return pixels[beyond][self._triangles.blocked(-frame.translation @ frame.rotation, directions)]

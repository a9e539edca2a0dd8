"""One labelled frame. Whole-image arrays are made when first asked for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hoc_pipeline.core.vocabulary import Category, Split
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import nocs_from_object, pose_matrix
from hoc_pipeline.rendering.foreground import Foreground, composited


@dataclass(frozen=True, eq=False)
class Backdrop:
    """What all the frames of one background share."""

    rgb: np.ndarray  # (H, W, 3) uint8
    depth_m: np.ndarray  # (H, W) float32, the photo's own
    ignore_mask: np.ndarray  # (H, W) bool
    camera: Camera
    synthetic: bool


@dataclass(frozen=True, eq=False)
class Frame:
    id: str
    split: Split
    category: Category
    background: str
    object: str
    grasp: str | None  # None on the table
    rotation: np.ndarray  # (3, 3), object to camera
    translation: np.ndarray  # (3,) metres
    size: np.ndarray  # (3,) metres
    symmetry_deg: int
    transparent: bool
    hand_joints: np.ndarray  # (21, 3) in the camera frame; NaN on the table and for a user's grasp mesh
    occlusion: float  # 1 - visible / amodal
    backdrop: Backdrop
    foreground: Foreground

    @property
    def camera(self) -> Camera:
        return self.backdrop.camera

    @property
    def intrinsics(self) -> np.ndarray:
        return self.camera.matrix

    @property
    def camera_from_object(self) -> np.ndarray:
        return pose_matrix(self.rotation, self.translation)

    @cached_property
    def rgb(self) -> np.ndarray:
        """(H, W, 3) uint8."""
        return composited(self.backdrop.rgb, self.foreground)

    @cached_property
    def depth(self) -> np.ndarray:
        """(H, W) float32 metres: exact on the container and arm, the photo's own elsewhere."""
        foreground, depth = self.foreground, self.backdrop.depth_m.copy()
        np.copyto(depth[foreground.window.slices], foreground.object_depth_m, where=foreground.object_mask)
        np.copyto(depth[foreground.window.slices], foreground.hand_depth_m, where=foreground.hand_mask)
        return depth

    @cached_property
    def sensor_depth(self) -> np.ndarray:
        """(H, W) float32 metres, as a depth camera would see the frame."""
        depth = self.backdrop.depth_m.copy()
        depth[self.foreground.window.slices] = self.foreground.sensor_depth_m
        return depth

    @cached_property
    def object_mask(self) -> np.ndarray:
        return self._whole(self.foreground.object_mask)

    @cached_property
    def hand_mask(self) -> np.ndarray:
        return self._whole(self.foreground.hand_mask)

    @cached_property
    def amodal_mask(self) -> np.ndarray:
        """The container as if nothing stood in front of it."""
        return self._whole(self.foreground.object_depth_m > 0)

    @cached_property
    def ignore_mask(self) -> np.ndarray:
        """Unlabelled things in the photo, where the container and arm do not cover them."""
        return self.backdrop.ignore_mask & ~(self.object_mask | self.hand_mask)

    @cached_property
    def window_nocs(self) -> np.ndarray:
        """(h, w, 3) float32: `nocs` over the foreground's window."""
        depth = self.foreground.object_depth_m
        amodal = depth > 0
        points = self.camera.cropped(self.foreground.window).rays()[amodal] * depth[amodal, None]
        nocs = np.zeros((*depth.shape, 3), np.float32)
        nocs[amodal] = nocs_from_object((points - self.translation) @ self.rotation, self.size)
        return nocs

    @cached_property
    def nocs(self) -> np.ndarray:
        """(H, W, 3) float32 over `amodal_mask`, 0 elsewhere."""
        return self._whole(self.window_nocs)

    def _whole(self, patch: np.ndarray) -> np.ndarray:
        whole = np.zeros((*self.camera.shape, *patch.shape[2:]), patch.dtype)
        whole[self.foreground.window.slices] = patch
        return whole

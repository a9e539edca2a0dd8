"""One labelled frame. Whole-image arrays are made when first asked for."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hoc_pipeline.core.vocabulary import Split
from hoc_pipeline.dataset.labels import LABEL_NAMES, ContainerLabels
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import nocs_from_object
from hoc_pipeline.rendering.foreground import (
    FIRST_CONTAINER,
    FIRST_PERSON,
    PHOTO,
    THING,
    Foreground,
    composited,
    reframed,
)


@dataclass(frozen=True, eq=False)
class Backdrop:
    """What all the frames of one background share."""

    rgb: np.ndarray  # (H, W, 3) uint8
    depth_m: np.ndarray  # (H, W) float32, the photo's own
    ignore_mask: np.ndarray  # (H, W) bool
    camera: Camera
    synthetic: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class FrameContainer(ContainerLabels):
    """A container's labels with its pixels. Those named `window_` cover `window`, and the rest the whole image."""

    index: int  # in `frame.containers`
    camera: Camera
    foreground: Foreground

    @property
    def window(self) -> Window:
        """The rectangle around `amodal_mask`."""
        return self.foreground.amodal[self.index].window

    @property
    def window_depth_m(self) -> np.ndarray:
        return self.foreground.amodal[self.index].depth_m

    @cached_property
    def window_mask(self) -> np.ndarray:
        return reframed(self.foreground.instances, self.foreground.window, self.window) == FIRST_CONTAINER + self.index

    @cached_property
    def window_nocs(self) -> np.ndarray:
        depth_m = self.window_depth_m
        object_from_camera = np.column_stack([self.rotation.T, -self.translation @ self.rotation])
        points_m = cv2.transform(self.camera.cropped(self.window).backproject(depth_m), object_from_camera)
        nocs = nocs_from_object(points_m, self.size.astype(np.float32)).astype(np.float32, copy=False)
        return cv2.copyTo(nocs, (depth_m > 0).view(np.uint8))

    @cached_property
    def mask(self) -> np.ndarray:
        """What shows of it."""
        return _whole(self.window_mask, self.window, self.camera)

    @cached_property
    def amodal_mask(self) -> np.ndarray:
        """The container as if nothing stood in front of it."""
        return _whole(self.window_depth_m > 0, self.window, self.camera)

    @cached_property
    def amodal_depth(self) -> np.ndarray:
        """(H, W) float32 metres over `amodal_mask`, 0 elsewhere."""
        return _whole(self.window_depth_m, self.window, self.camera)

    @cached_property
    def nocs(self) -> np.ndarray:
        """(H, W, 3) float32 over `amodal_mask`, 0 elsewhere."""
        return _whole(self.window_nocs, self.window, self.camera)

    @cached_property
    def hand_mask(self) -> np.ndarray:
        """What shows of the hand, forearm and sleeve that hold it."""
        return _whole(self.foreground.holders == FIRST_CONTAINER + self.index, self.foreground.window, self.camera)

    @property
    def visible_px(self) -> int:
        return np.count_nonzero(self.window_mask)

    @property
    def hand_px(self) -> int:
        return np.count_nonzero(self.hand_mask)


@dataclass(frozen=True, eq=False, kw_only=True)
class Frame(ContainerLabels):
    """Its own labels, `object_mask`, `hand_mask`, `amodal_mask` and `nocs` are those of its main container."""

    id: str
    split: Split
    background: str
    hand_joints: np.ndarray  # (21, 3) in the camera frame; NaN on the table and for a user's grasp mesh
    companions: tuple[ContainerLabels, ...] = ()
    backdrop: Backdrop
    foreground: Foreground

    @property
    def camera(self) -> Camera:
        return self.backdrop.camera

    @property
    def intrinsics(self) -> np.ndarray:
        return self.camera.matrix

    @cached_property
    def containers(self) -> tuple[FrameContainer, ...]:
        """Every container in the frame, the main one first."""
        return tuple(
            FrameContainer(
                **{name: getattr(labels, name) for name in LABEL_NAMES},
                index=index,
                camera=self.camera,
                foreground=self.foreground,
            )
            for index, labels in enumerate((self, *self.companions))
        )

    @cached_property
    def rgb(self) -> np.ndarray:
        """(H, W, 3) uint8."""
        return composited(self.backdrop.rgb, self.foreground)

    @cached_property
    def depth(self) -> np.ndarray:
        """(H, W) float32 metres: that of the meshes on all that is rendered, the photo's own elsewhere."""
        foreground, depth = self.foreground, self.backdrop.depth_m.copy()
        cv2.copyTo(foreground.depth_m, foreground.instances, depth[foreground.window.slices])
        return depth

    @cached_property
    def sensor_depth(self) -> np.ndarray:
        """(H, W) float32 metres, as a depth camera would see the frame."""
        depth = self.backdrop.depth_m.copy()
        depth[self.foreground.window.slices] = self.foreground.sensor_depth_m
        return depth

    @cached_property
    def instances(self) -> np.ndarray:
        """(H, W) uint8: 0 on the photo, 1 + i on container i, 127 on things, and 128 + j on person j."""
        return _whole(self.foreground.instances, self.foreground.window, self.camera)

    @property
    def object_mask(self) -> np.ndarray:
        return self.containers[0].mask

    @property
    def hand_mask(self) -> np.ndarray:
        return self.containers[0].hand_mask

    @property
    def amodal_mask(self) -> np.ndarray:
        return self.containers[0].amodal_mask

    @property
    def nocs(self) -> np.ndarray:
        return self.containers[0].nocs

    @cached_property
    def person_mask(self) -> np.ndarray:
        """All that shows of people."""
        return self.instances >= FIRST_PERSON

    @cached_property
    def person_masks(self) -> tuple[np.ndarray, ...]:
        """One for each person. That of someone who is hidden or out of view is empty."""
        return tuple(self.instances == FIRST_PERSON + index for index in range(self.foreground.people))

    @cached_property
    def thing_mask(self) -> np.ndarray:
        """Rendered things that are no containers."""
        return self.instances == THING

    @cached_property
    def photo_ignore_mask(self) -> np.ndarray:
        """Unlabelled things in the photo, where nothing rendered covers them."""
        return self.backdrop.ignore_mask & (self.instances == PHOTO)

    @cached_property
    def ignore_mask(self) -> np.ndarray:
        """What a loop that knows only the main container must pass over: the photo's things, and the companions."""
        shown, mask = self.foreground.instances, self.backdrop.ignore_mask.copy()
        within = mask[self.foreground.window.slices]
        within &= shown == PHOTO
        within |= (shown > FIRST_CONTAINER) & (shown < THING)
        return mask


def _whole(pixels: np.ndarray, window: Window, camera: Camera) -> np.ndarray:
    return reframed(pixels, window, Window(0, 0, camera.width, camera.height))

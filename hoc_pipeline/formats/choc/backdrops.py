"""The photo behind a set of frames. Shards store only what a frame adds to it."""

from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from hoc_pipeline.backgrounds.background import Background, depth_from_stored, depth_to_stored
from hoc_pipeline.backgrounds.image_files import read_depth, read_rgb
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.formats.choc.frame_images import read_colour, read_foreground_mask
from hoc_pipeline.formats.choc.release import ListedFrame, Release, local_background_name
from hoc_pipeline.geometry.camera import Camera

_FRINGE = np.ones((7, 7), np.uint8)  # a rendered edge tints pixels just outside its mask
_INPAINT_RADIUS_PX = 3


def photo_of(release: Release, background: str, frames: Sequence[ListedFrame]) -> Background:
    """The release's own if it is there. Otherwise it is pieced together from a few `frames`, and has no depth."""
    camera, synthetic = release.view(background)
    rgb_file, depth_file = (release.find(f"backgrounds/{kind}/{background}.png") for kind in ("rgb", "depth"))
    rgb = read_rgb(rgb_file) if rgb_file else _median_background(frames, camera)
    depth_m = read_depth(depth_file, None) if depth_file else np.zeros(camera.shape, np.float32)
    for path, image in ((rgb_file, rgb), (depth_file, depth_m)):
        if image.shape[:2] != camera.shape:
            raise HocError(f"{path}: is not {camera.width}x{camera.height}, as its frames are. Unpack it again.")
    depth_m = depth_from_stored(depth_to_stored(depth_m))
    return Background(local_background_name(background), rgb, depth_m, camera, synthetic)


def _median_background(frames: Sequence[ListedFrame], camera: Camera) -> np.ndarray:
    """Each pixel's median over the frames that leave it bare. Training takes a photo to hold no container."""
    colours, bare = [], np.zeros(camera.shape, int)
    for frame in frames:
        with suppress(HocError):  # the frame's own conversion reports it
            rgb, covered = read_colour(frame, camera), cv2.dilate(read_foreground_mask(frame, camera), _FRINGE) > 0
            rgb[covered] = 255  # sorts last
            colours.append(rgb)
            bare += ~covered
    if not colours:
        return np.zeros((*camera.shape, 3), np.uint8)
    middle = np.maximum(bare - 1, 0)[None, ..., None] // 2
    median = np.take_along_axis(np.sort(colours, axis=0), middle, axis=0)[0]
    return cv2.inpaint(median, (bare == 0).view(np.uint8), _INPAINT_RADIUS_PX, cv2.INPAINT_TELEA)

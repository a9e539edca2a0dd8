"""From a colour, a depth and a camera file to undistorted images at the working size. Recordings read so too."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np

from hoc_pipeline.backgrounds.agreement import matched_depth, require_depth_unit, require_registered
from hoc_pipeline.backgrounds.camera_files import Calibration
from hoc_pipeline.backgrounds.image_files import read_depth, read_rgb
from hoc_pipeline.backgrounds.lens import Lens, source_pixels, undistorted_camera
from hoc_pipeline.backgrounds.reprojection import DepthCamera
from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.geometry.camera import Camera

# Most files without a unit are in millimetres, and a view across a room has nothing within 1.6 m.
_NEAREST_WITHOUT_UNIT_M = 2.0


@dataclass(frozen=True)
class Resampler:
    """Takes images as the real camera stored them to the pinhole `camera`."""

    lens: Lens
    source: Camera
    camera: Camera

    @classmethod
    def of(cls, calibration: Calibration, photo: Path, shape: tuple[int, ...], long_side: int | None) -> "Resampler":
        """For a photo of that array `shape`. One that is already within `long_side` keeps its size."""
        resampler = _resampler(calibration.lens, calibration.camera_for(photo, shape[1], shape[0]), long_side)
        if resampler is None:
            cause = "its distortion folds the image over or leaves little of it"
            raise HocError(f"{calibration.path}: {cause}. Check the coefficients' order and the lens model.")
        return resampler

    def interpolated(self, rgb: np.ndarray) -> np.ndarray:
        """For colour: interpolated, and averaged over each new pixel."""
        if not self.lens.is_pinhole:
            rgb = cv2.remap(rgb, *self._full_size_maps, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return cv2.resize(rgb, (self.camera.width, self.camera.height), interpolation=cv2.INTER_AREA)

    def nearest(self, image: np.ndarray) -> np.ndarray:
        """For depth and masks: the nearest stored pixel. A blend of two sides of an edge would lie on neither."""
        return image if self.lens.is_pinhole and self.camera == self.source else image.ravel()[self._nearest_indices]

    @cached_property
    def _full_size_maps(self) -> tuple[np.ndarray, np.ndarray]:
        pixels = source_pixels(self.lens, self.source, self.camera.resized(self.source.width, self.source.height))
        return pixels[..., 0].copy(), pixels[..., 1].copy()

    @cached_property
    def _nearest_indices(self) -> np.ndarray:
        """(H, W) indices into a flattened stored image."""
        pixels = np.floor(source_pixels(self.lens, self.source, self.camera) + 0.501).astype(int)  # ties go one way
        return np.ravel_multi_index((pixels[..., 1], pixels[..., 0]), self.source.shape, mode="clip")


@dataclass(frozen=True, eq=False)
class Rgbd:
    rgb: np.ndarray  # (H, W, 3) uint8
    depth_m: np.ndarray | None  # (H, W) float32, 0 for none
    camera: Camera


@dataclass(frozen=True, eq=False)
class Capture:
    """A frame as the camera stored it."""

    rgb: np.ndarray  # (H, W, 3) uint8
    depth_m: np.ndarray | None  # float32, 0 for none: in `depth_camera`'s pixels, or else of the colour image's view
    calibration: Calibration
    rgb_source: Path  # what messages name
    depth_source: Path | None = None
    depth_camera: DepthCamera | None = None

    def rectified(self, long_side: int | None = None) -> Rgbd:
        resampler = Resampler.of(self.calibration, self.rgb_source, self.rgb.shape, long_side)
        if self.depth_m is None:
            depth_m = None
        elif self.depth_camera is None:
            depth_m = resampler.nearest(matched_depth(self.depth_m, resampler.source, self.depth_source))
        else:
            depth_m = self.depth_camera.seen_by(resampler.camera, self.depth_m)
        return Rgbd(resampler.interpolated(self.rgb), depth_m, resampler.camera)


def read_capture(rgb_path: Path, depth_path: Path | None, calibration: Calibration) -> Capture:
    problems = Problems()
    with problems.collect():
        rgb = read_rgb(rgb_path)
    with problems.collect():
        depth_m = read_depth(depth_path, calibration.depth_unit_m) if depth_path else None
    problems.raise_if_any()
    return Capture(rgb, depth_m, calibration, rgb_path, depth_path)


def require_agreement(frame: Rgbd, calibration: Calibration, depth_source: Path) -> None:
    """Refuses depth that is in the wrong unit or not registered, given what the camera file says and leaves unsaid."""
    if frame.depth_m is None:
        return
    doubt = f"{calibration.path.name} gives no depth unit" if calibration.depth_unit_m is None else None
    require_depth_unit(frame.depth_m, depth_source, doubt, _NEAREST_WITHOUT_UNIT_M)
    if not calibration.depth_is_registered:
        otherwise = " If you have checked that it is, add depth_is_registered: true to the camera file."
        require_registered(frame.rgb, frame.depth_m, depth_source, otherwise)


@lru_cache(maxsize=2)
def _resampler(lens: Lens, source: Camera, long_side: int | None) -> Resampler | None:
    """Kept, with its maps, for the next frame of a recording."""
    camera = undistorted_camera(lens, source)
    if camera is None:
        return None
    if long_side is not None and long_side < max(camera.shape):
        scale = long_side / max(camera.shape)
        camera = camera.resized(max(1, round(camera.width * scale)), max(1, round(camera.height * scale)))
    return Resampler(lens, source, camera)

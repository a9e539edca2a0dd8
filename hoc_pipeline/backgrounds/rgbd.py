"""From a colour, a depth and a camera file to undistorted images at the working size. `hoc predict` reads so too."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from hoc_pipeline.backgrounds.camera_files import Calibration
from hoc_pipeline.backgrounds.image_files import read_depth, read_rgb
from hoc_pipeline.backgrounds.lens import Lens, source_pixels, undistorted_camera
from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.geometry.camera import Camera


@dataclass(frozen=True)
class Resampler:
    """Takes images as the real camera stored them to the pinhole `camera`."""

    lens: Lens
    source: Camera
    camera: Camera

    @classmethod
    def of(cls, calibration: Calibration, photo: Path, shape: tuple[int, ...], long_side: int | None) -> "Resampler":
        """For a photo of that array `shape`. One that is already within `long_side` keeps its size."""
        source = calibration.camera_for(photo, shape[1], shape[0])
        camera = undistorted_camera(calibration.lens, source)
        if camera is None:
            cause = "its distortion folds the image over or leaves little of it"
            raise HocError(f"{calibration.path}: {cause}. Check the coefficients' order and the lens model.")
        if long_side is not None and long_side < max(camera.shape):
            scale = long_side / max(camera.shape)
            camera = camera.resized(max(1, round(camera.width * scale)), max(1, round(camera.height * scale)))
        return cls(calibration.lens, source, camera)

    def blended(self, rgb: np.ndarray) -> np.ndarray:
        """For colour: interpolated, and averaged over each new pixel."""
        if not self.lens.is_pinhole:
            pixels = source_pixels(self.lens, self.source, self.camera.resized(self.source.width, self.source.height))
            rgb = cv2.remap(rgb, pixels[..., 0], pixels[..., 1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return cv2.resize(rgb, (self.camera.width, self.camera.height), interpolation=cv2.INTER_AREA)

    def picked(self, image: np.ndarray) -> np.ndarray:
        """For depth and masks: the nearest stored pixel. A blend of two sides of an edge would lie on neither."""
        pixels = np.floor(source_pixels(self.lens, self.source, self.camera) + 0.501).astype(int)  # ties go one way
        return image[pixels[..., 1].clip(0, self.source.height - 1), pixels[..., 0].clip(0, self.source.width - 1)]


@dataclass(frozen=True, eq=False)
class Rgbd:
    rgb: np.ndarray  # (H, W, 3) uint8
    depth_m: np.ndarray | None  # (H, W) float32, 0 for none
    camera: Camera


def read_rgbd(rgb_path: Path, depth_path: Path | None, calibration: Calibration, long_side: int | None = None) -> Rgbd:
    problems = Problems()
    rgb = depth_m = None
    with problems.collect():
        rgb = read_rgb(rgb_path)
        resampler = Resampler.of(calibration, rgb_path, rgb.shape, long_side)
    if depth_path is not None:
        with problems.collect():
            depth_m = read_depth(depth_path, calibration.depth_unit_m)
            if rgb is not None:
                require_aligned(depth_path, depth_m, rgb_path, rgb)
    problems.raise_if_any()
    assert rgb is not None
    return Rgbd(resampler.blended(rgb), None if depth_m is None else resampler.picked(depth_m), resampler.camera)


def require_aligned(depth_path: Path, depth_m: np.ndarray, rgb_path: Path, rgb: np.ndarray) -> None:
    if depth_m.shape != rgb.shape[:2]:
        sizes = f"is {depth_m.shape[1]}x{depth_m.shape[0]}, but {rgb_path.name} is {rgb.shape[1]}x{rgb.shape[0]}"
        raise HocError(f"{depth_path}: {sizes}. Export depth that is aligned to the colour image.")

"""The surface that containers stand on, and how it is stored."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hoc_pipeline.pictures.images import read_image, write_image
from hoc_pipeline.storage.files import read_json, require_format, write_json

FORMAT_VERSION = 1
_MASKS = ("mask", "free_mask", "ignore_mask")


@dataclass(frozen=True, eq=False)
class Surface:
    """The plane `normal . p + camera_height_m = 0` in the camera frame, and what else the photo holds."""

    normal: np.ndarray  # (3,) unit, up from the surface
    camera_height_m: float
    mask: np.ndarray  # (H, W) bool: pixels that show the surface
    free_mask: np.ndarray  # (H, W) bool: the part of it where something may be put down
    ignore_mask: np.ndarray  # (H, W) bool: unlabelled things that training and scoring pass over
    # (H, W) float32, above 0 everywhere: the photo's depth with holes filled and the exact plane inside `mask`.
    # Collisions, occlusion and shadows use it, since sensor noise would bite into a container's base.
    scene_depth_m: np.ndarray

    def height_of(self, points_m: np.ndarray) -> np.ndarray:
        """(..., 3) camera-frame points to their height above the plane."""
        return points_m @ self.normal + self.camera_height_m


def save_surface(surface: Surface, folder: Path) -> None:
    plane = {"normal": surface.normal.tolist(), "camera_height_m": float(surface.camera_height_m)}
    write_json(folder / "plane.json", {"format": FORMAT_VERSION} | plane)
    for name in _MASKS:
        write_image(folder / f"{name}.png", getattr(surface, name) * np.uint8(255))
    write_image(folder / "scene_depth.tiff", surface.scene_depth_m.astype(np.float32))


def load_surface(folder: Path) -> Surface:
    plane = read_json(folder / "plane.json")
    require_format(folder, plane["format"], FORMAT_VERSION)
    mask, free, ignore = (read_image(folder / f"{name}.png") > 0 for name in _MASKS)
    depth_m = read_image(folder / "scene_depth.tiff")
    return Surface(np.array(plane["normal"]), plane["camera_height_m"], mask, free, ignore, depth_m)

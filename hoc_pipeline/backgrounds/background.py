"""A photo after intake, and how it is stored."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.pictures.images import read_image, write_image
from hoc_pipeline.storage.files import read_json, require_format, write_json

FORMAT_VERSION = 1
DEPTH_UNIT_M = 0.001


@dataclass(frozen=True, eq=False)
class Background:
    """An undistorted RGB-D photo at the working size."""

    name: str
    rgb: np.ndarray  # (H, W, 3) uint8
    depth_m: np.ndarray  # (H, W) float32 as the sensor gave it, 0 for none
    camera: Camera
    synthetic: bool  # a generated starter scene
    surface_mask: np.ndarray | None = None  # (H, W) bool, the user's
    ignore_mask: np.ndarray | None = None  # (H, W) bool, the user's


def depth_to_stored(depth_m: np.ndarray) -> np.ndarray:
    """uint16 millimetres. Depth beyond that range becomes none."""
    units = np.rint(depth_m / DEPTH_UNIT_M)
    return np.where(units < 65535, units, 0).astype(np.uint16)


def depth_from_stored(stored: np.ndarray) -> np.ndarray:
    return stored * np.float32(DEPTH_UNIT_M)


def write_photo(rgb: np.ndarray, depth_m: np.ndarray, camera: Camera, folder: Path) -> None:
    """rgb.png, depth.png and camera.json, as a user would save them."""
    write_image(folder / "rgb.png", rgb)
    write_image(folder / "depth.png", depth_to_stored(depth_m))
    write_json(folder / "camera.json", asdict(camera) | {"depth_unit_m": DEPTH_UNIT_M})


def save_background(background: Background, folder: Path) -> None:
    write_photo(background.rgb, background.depth_m, background.camera, folder)
    for name, mask in (("surface", background.surface_mask), ("ignore", background.ignore_mask)):
        if mask is not None:
            write_image(folder / f"{name}.png", mask * np.uint8(255))
    about = {"format": FORMAT_VERSION, "name": background.name, "synthetic": background.synthetic}
    write_json(folder / "background.json", about)


def load_background(folder: Path) -> Background:
    about = read_json(folder / "background.json")
    require_format(folder, about["format"], FORMAT_VERSION)
    camera = read_json(folder / "camera.json")
    del camera["depth_unit_m"]
    surface, ignore = (
        read_image(path) > 0 if path.exists() else None for path in (folder / "surface.png", folder / "ignore.png")
    )
    rgb, depth_m = read_image(folder / "rgb.png"), depth_from_stored(read_image(folder / "depth.png"))
    return Background(about["name"], rgb, depth_m, Camera(**camera), about["synthetic"], surface, ignore)

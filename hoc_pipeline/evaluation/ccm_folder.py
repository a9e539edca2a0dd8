"""The annotated real videos of CORSMAL Containers Manipulation (CCM), in our conventions."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.core.vocabulary import Category
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.pictures.images import read_image
from hoc_pipeline.storage.files import read_json, validated, visible_entries

CAMERAS = {
    "view1": Camera(923.621, 923.545, 649.786, 361.158, 1280, 720),
    "view2": Camera(925.356, 925.826, 649.698, 359.536, 1280, 720),
    "view3": Camera(922.755, 922.706, 640.066, 354.549, 1280, 720),
}
_CONTAINERS: dict[Category, tuple[int, ...]] = {
    "box": (7, 8, 9, 12, 15),
    "nonstem": (1, 2, 3, 4, 10, 13),
    "stem": (5, 6, 11, 14),
}
_OPENCV_FROM_OPENGL = np.diag([1.0, -1.0, -1.0])
_MAX_DISTANCE_M = 20.0


@dataclass(frozen=True, eq=False)
class CcmFrame:
    truth: PoseRecord  # its frame is "view1/000012/0040"
    view: str
    container: int
    rgb_path: Path
    depth_path: Path

    @property
    def camera(self) -> Camera:
        return CAMERAS[self.view]

    def read_rgb(self) -> np.ndarray:
        rgb = read_image(self.rgb_path)
        if rgb.shape != (*self.camera.shape, 3) or rgb.dtype != np.uint8:
            raise HocError(f"{self.rgb_path}: not an 8-bit colour image of 1280x720, which CCM's intrinsics are for.")
        return rgb

    def read_depth_m(self) -> np.ndarray:
        depth_mm = read_image(self.depth_path)
        if depth_mm.shape[:2] != self.camera.shape or depth_mm.dtype != np.uint16:
            raise HocError(f"{self.depth_path}: not a 16-bit depth image of 1280x720.")
        return np.atleast_3d(depth_mm)[..., 0] * np.float32(1e-3)


class _Video(BaseModel):
    container: int = Field(alias="container id", ge=1, le=15)
    top_mm: float = Field(alias="width at the top")
    bottom_mm: float = Field(alias="width at the bottom")
    height_mm: float = Field(alias="height")
    depth_mm: float = Field(alias="depth")

    @property
    def category(self) -> Category:
        return next(category for category, ids in _CONTAINERS.items() if self.container in ids)

    @property
    def size_m(self) -> np.ndarray:
        width_mm = max(self.top_mm, self.bottom_mm)
        return np.array([width_mm, width_mm if self.depth_mm == -1 else self.depth_mm, self.height_mm]) / 1000


def find_ccm_frames(folder: Path) -> list[CcmFrame]:
    """Every annotated frame, or an error that lists all that is missing or wrong."""
    files = [(view, path) for view in CAMERAS for path in visible_entries(folder / "annotations" / view)]
    files = [(view, path) for view, path in files if path.suffix == ".npy"]
    if not files:
        raise HocError(
            f"{folder}: no annotations/view<1-3>/<video>.npy. "
            "Point evaluate.ccm at the folder that holds annotations/, rgb/, depth/ and info.json."
        )
    info = read_json(folder / "info.json")
    if not isinstance(info, dict) or not isinstance(info.get("annotations"), list):
        raise HocError(f'{folder / "info.json"}: has no "annotations" list.')

    problems, frames = Problems(), []
    for view, path in files:
        with problems.collect():
            frames += _video_frames(folder, view, path, _video(folder / "info.json", info["annotations"], path))
    problems.raise_if_any()
    if not frames:
        raise HocError(f"{folder / 'annotations'}: no video has an annotated frame.")
    return frames


def _video(info_path: Path, entries: list[Any], annotation: Path) -> _Video:
    if not annotation.stem.isdecimal() or int(annotation.stem) >= len(entries):
        raise HocError(f"{annotation}: its name is not the number of one of the {len(entries)} videos in {info_path}.")
    source = f"{info_path}: video {int(annotation.stem)}"
    video = validated(_Video, entries[int(annotation.stem)], source)
    if not np.all((video.size_m > 0.005) & (video.size_m < 1)):
        raise HocError(f"{source}: the container's width, depth and height should be in millimetres.")
    return video


def _video_frames(folder: Path, view: str, annotation: Path, video: _Video) -> list[CcmFrame]:
    frames, missing = [], []
    for stem, pose in sorted(_read_poses(annotation).items()):
        name = f"{view}/{annotation.stem}/{stem}"
        rotation, translation = _OPENCV_FROM_OPENGL @ pose[:3, :3], _OPENCV_FROM_OPENGL @ pose[:3, 3]
        if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01) or np.linalg.det(rotation) < 0:
            raise HocError(f"{annotation}: the pose of frame {stem} is not a rigid transform.")
        if not 0 < translation[2] < _MAX_DISTANCE_M:
            raise HocError(
                f"{annotation}: frame {stem} has the container at z = {pose[2, 3]:g}. "
                "Poses should be in metres and in OpenGL camera axes, where z is negative in front of the camera."
            )
        truth = PoseRecord(name, video.category, rotation, translation, video.size_m)
        frames.append(CcmFrame(truth, view, video.container, folder / f"rgb/{name}.png", folder / f"depth/{name}.png"))
        missing += [path for path in (frames[-1].rgb_path, frames[-1].depth_path) if not path.is_file()]
    if missing:
        raise HocError(f"{missing[0]}: not found. Images that {annotation} names and that are missing: {len(missing)}.")
    return frames


def _read_poses(path: Path) -> dict[str, np.ndarray]:
    """A dict that `numpy.save` pickled, without running whatever else a pickle can ask for."""
    try:
        with path.open("rb") as file:
            np.lib.format.read_magic(file)
            np.lib.format.read_array_header_1_0(file)
            stored = _ArrayUnpickler(file, encoding="latin1").load().item()
        poses = {str(stem): np.asarray(pose, float).reshape(4, 4) for stem, pose in stored.items()}
    except Exception as error:  # unpickling a damaged file can raise nearly anything
        raise HocError(f"{path}: not a saved dict of frame names to 4x4 poses: {error}.") from None
    return poses


# A pickle only ever passes `ndarray` to `_reconstruct`. Given the real class, it could lay objects over raw bytes.
_ARRAY_TYPE = object()


def _empty_array(*_: object) -> np.ndarray:
    return np.empty(0)


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        admitted = {
            ("numpy", "ndarray"): _ARRAY_TYPE,
            ("numpy", "dtype"): np.dtype,
            ("numpy.core.multiarray", "_reconstruct"): _empty_array,
            ("numpy.core.multiarray", "scalar"): np.float64(0).__reduce__()[0],  # wherever this numpy keeps it
        }
        found = admitted.get((module.replace("numpy._core", "numpy.core"), name))
        if found is None:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only numpy arrays are admitted")
        return found

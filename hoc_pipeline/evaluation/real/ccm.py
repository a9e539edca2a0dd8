"""The annotated real videos of CORSMAL Containers Manipulation (CCM), in our conventions."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.evaluation.real.labelled import LabelledShots, require_rigid
from hoc_pipeline.evaluation.real.layouts import ccm_annotations, ccm_pictures
from hoc_pipeline.evaluation.real.pickles import read_saved_poses
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.storage.files import read_json, validated

CAMERAS = {
    "view1": Camera(923.621, 923.545, 649.786, 361.158, 1280, 720),
    "view2": Camera(925.356, 925.826, 649.698, 359.536, 1280, 720),
    "view3": Camera(922.755, 922.706, 640.066, 354.549, 1280, 720),
}
_CONTAINERS = {
    "box": (7, 8, 9, 12, 15),
    "nonstem": (1, 2, 3, 4, 10, 13),
    "stem": (5, 6, 11, 14),
}
_OPENCV_FROM_OPENGL = np.diag([1.0, -1.0, -1.0])
_MAX_DISTANCE_M = 20.0


class _Video(BaseModel):
    container: int = Field(alias="container id", ge=1, le=15)
    top_mm: float = Field(alias="width at the top")
    bottom_mm: float = Field(alias="width at the bottom")
    height_mm: float = Field(alias="height")
    depth_mm: float = Field(alias="depth")

    @property
    def category(self) -> str:
        return next(category for category, ids in _CONTAINERS.items() if self.container in ids)

    @property
    def size_m(self) -> np.ndarray:
        width_mm = max(self.top_mm, self.bottom_mm)
        return np.array([width_mm, width_mm if self.depth_mm == -1 else self.depth_mm, self.height_mm]) / 1000


def open_ccm(folder: Path) -> LabelledShots:
    """Frames are named like "view1/000012/0040". An error lists every annotation file that is wrong."""
    info = read_json(folder / "info.json")
    if not isinstance(info, dict) or not isinstance(info.get("annotations"), list):
        raise HocError(f'{folder / "info.json"}: has no "annotations" list.')

    problems, pictures, truths = Problems(), {}, []
    for path in ccm_annotations(folder):
        with problems.collect():
            video = _video(folder / "info.json", info["annotations"], path)
            for stem, pose in sorted(read_saved_poses(path).items()):
                truths.append(_truth(path, stem, pose, video))
                pictures[truths[-1].frame] = *ccm_pictures(path, stem), CAMERAS[path.parent.name]
    problems.raise_if_any()
    if not truths:
        raise HocError(f"{folder / 'annotations'}: no video has an annotated frame.")
    return LabelledShots.of_pictures(pictures, truths, "view")


def _video(info_path: Path, entries: list[Any], annotation: Path) -> _Video:
    if not annotation.stem.isdecimal() or int(annotation.stem) >= len(entries):
        raise HocError(f"{annotation}: its name is not the number of one of the {len(entries)} videos in {info_path}.")
    source = f"{info_path}: video {int(annotation.stem)}"
    video = validated(_Video, entries[int(annotation.stem)], source)
    if not np.all((video.size_m > 0.005) & (video.size_m < 1)):
        raise HocError(f"{source}: the container's width, depth and height should be in millimetres.")
    return video


def _truth(annotation: Path, stem: str, pose: np.ndarray, video: _Video) -> PoseRecord:
    rotation, translation = _OPENCV_FROM_OPENGL @ pose[:3, :3], _OPENCV_FROM_OPENGL @ pose[:3, 3]
    require_rigid(rotation, translation, f"{annotation}: the pose of frame {stem}")
    if not 0 < translation[2] < _MAX_DISTANCE_M:
        raise HocError(
            f"{annotation}: frame {stem} has the container at z = {pose[2, 3]:g}. "
            "Poses should be in metres and in OpenGL camera axes, where z is negative in front of the camera."
        )
    frame = f"{annotation.parent.name}/{annotation.stem}/{stem}"
    return PoseRecord(frame, video.category, rotation, translation, video.size_m, object=f"{video.container:02d}")

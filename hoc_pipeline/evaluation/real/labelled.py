"""What every kind of real set is read as."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from hoc_pipeline.backgrounds.camera_files import Calibration
from hoc_pipeline.backgrounds.lens import Lens
from hoc_pipeline.backgrounds.rgbd import read_capture
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.recordings.recording import Shot


@dataclass(frozen=True)
class LabelledShots:
    shots: Callable[[], Iterable[Shot]]
    truths: Sequence[PoseRecord]  # some may be of frames that have no picture
    count: int | None  # of shots, if known
    is_video: bool
    folders: str = "scene"  # what the first folder in a shot's name is

    def truths_in(self, frame: str) -> list[PoseRecord]:
        return self._truths_by_frame.get(frame, [])

    @cached_property
    def _truths_by_frame(self) -> dict[str, list[PoseRecord]]:
        by_frame = defaultdict(list)
        for truth in self.truths:
            by_frame[truth.frame].append(truth)
        return by_frame

    @classmethod
    def of_pictures(
        cls, pictures: Mapping[str, tuple[Path, Path, Camera]], truths: Sequence[PoseRecord], folders: str
    ) -> "LabelledShots":
        """Videos as published: by name, a colour picture, a depth picture in millimetres, and their camera."""
        shots = [
            Shot(name, None, partial(read_capture, rgb, depth, _calibration(rgb.parent, camera)))
            for name, (rgb, depth, camera) in pictures.items()
            if rgb.is_file() and depth.is_file()
        ]
        return cls(lambda: shots, truths, len(shots), True, folders)


def require_rigid(rotation: np.ndarray, translation: np.ndarray, source: str) -> None:
    is_orthonormal = np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01)
    if not is_orthonormal or np.linalg.det(rotation) < 0 or not np.isfinite(translation).all():
        raise HocError(f"{source} is not a rigid transform.")


def _calibration(source: Path, camera: Camera) -> Calibration:
    return Calibration(source, camera.fx, camera.fy, camera.cx, camera.cy, camera.width, camera.height, 0.001, Lens())

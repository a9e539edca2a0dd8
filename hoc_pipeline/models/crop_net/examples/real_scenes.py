"""Real frames as layers on disk, which all of a run's batch workers share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.models.crop_net.examples.decoys import find_decoys
from hoc_pipeline.models.crop_net.examples.layers import IGNORED, Layer, depth_units
from hoc_pipeline.models.detection import Detector
from hoc_pipeline.models.prediction import prediction_of
from hoc_pipeline.models.real_frames import RealContainer, RealFrame, RealFrames

_OTHER_DIAGONAL_M = 0.25  # of a thing of no known category or size: a little more than most containers
_SAME_PLACE_RADII = 0.4
_FALSE_DETECTION_WEIGHT = 0.5  # against 1 for all of a frame's other decoys together


@dataclass(frozen=True, eq=False)
class RealScene:
    """There are no masks, so the disc in which each container's bounding sphere is seen is labelled `IGNORED`."""

    folder: Path
    camera: Camera
    containers: tuple[RealContainer, ...]  # those that are taught
    diagonals_m: tuple[float, ...]  # to frame them by: as labelled, as detected, or else the category's mean
    decoys: np.ndarray  # (N, 4) as `find_decoys` gives them, where there is known to be no container

    def layer(self) -> Layer:
        return Layer(self.camera, *(np.load(self.folder / f"{name}.npy", "r") for name in ("rgba", "marks")))


def stored_scenes(
    frames: RealFrames, prior_diagonals_m: Mapping[str, float], start: Detector | None, folder: Path
) -> list[RealScene]:
    """Those with something to teach. The false detections of the weights that are fine-tuned become hard negatives."""
    scenes = (
        _stored(frame, prior_diagonals_m, _detected_discs(start, frame), folder / str(index))
        for index, frame in enumerate(frames.read())
    )
    if useful := [scene for scene in scenes if scene.containers or len(scene.decoys)]:
        return useful
    raise HocError("inputs/real: no truth of the sets with `use: train` is in view. Check its axes and camera.")


def _detected_discs(detector: Detector | None, frame: RealFrame) -> list[np.ndarray]:
    """Each as (4,): its ray (x, y, 1) and its angular radius."""
    images = frame.images
    detections = detector.detect(images.rgb, images.depth_m, images.camera) if detector else []
    boxes = [(found.pose[:3, 3], found.size) for one in detections if (found := prediction_of(one, images.camera))]
    return [np.append(centre / centre[2], np.linalg.norm(size) / 2 / np.linalg.norm(centre)) for centre, size in boxes]


def _stored(
    frame: RealFrame, prior_diagonals_m: Mapping[str, float], detected: Sequence[np.ndarray], folder: Path
) -> RealScene:
    rgb, depth_m, camera = frame.images.rgb, frame.images.depth_m, frame.images.camera
    diagonals_m = {one: _diagonal_m(one, prior_diagonals_m, detected) for one in frame.containers}
    rays, unsure = normalized(camera.rays()), frame.unlabelled.copy()
    for one, diagonal_m in diagonals_m.items():
        unsure |= rays @ normalized(one.translation) > np.cos(diagonal_m / 2 / np.linalg.norm(one.translation))
    depth = depth_units(np.zeros(camera.shape) if depth_m is None else depth_m)
    layer = Layer(camera, np.dstack([rgb, 0 * rgb[..., 0]]), np.dstack([depth, depth, unsure * np.uint16(IGNORED)]))
    folder.mkdir(parents=True)
    np.save(folder / "rgba.npy", layer.rgba)
    np.save(folder / "marks.npy", layer.marks)

    salient = find_decoys(layer)
    decoys = np.vstack([salient, *list(detected) * round(_FALSE_DETECTION_WEIGHT * len(salient))])
    columns, rows = camera.project(decoys[:, :3]).astype(int).clip(0, (camera.width - 1, camera.height - 1)).T
    taught = tuple(one for one in frame.containers if one.category and _is_in_view(one, camera))
    return RealScene(folder, camera, taught, tuple(diagonals_m[one] for one in taught), decoys[~unsure[rows, columns]])


def _diagonal_m(
    container: RealContainer, prior_diagonals_m: Mapping[str, float], detected: Sequence[np.ndarray]
) -> float:
    if container.size is not None:
        return float(np.linalg.norm(container.size))
    for disc in detected:
        if np.linalg.norm(normalized(disc[:3]) - normalized(container.translation)) < _SAME_PLACE_RADII * disc[3]:
            return float(2 * disc[3] * np.linalg.norm(container.translation))
    return prior_diagonals_m[container.category] if container.category else _OTHER_DIAGONAL_M


def _is_in_view(container: RealContainer, camera: Camera) -> bool:
    u, v = camera.project(container.translation)
    return bool(0 <= u < camera.width and 0 <= v < camera.height)

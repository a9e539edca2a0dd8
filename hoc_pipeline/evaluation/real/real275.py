"""The test scenes of REAL275 (Wang and others, CVPR 2019), in our conventions."""

from functools import cache
from pathlib import Path

import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import OTHER
from hoc_pipeline.evaluation.real.labelled import LabelledShots, require_rigid
from hoc_pipeline.evaluation.real.layouts import real275_labels, real275_scenes
from hoc_pipeline.evaluation.real.pickles import read_pickled_poses
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, NO_SYMMETRY, Solid
from hoc_pipeline.pictures.images import read_image
from hoc_pipeline.storage.files import read_text, visible_entries

CAMERA = Camera(591.0125, 590.16775, 322.525, 244.11084, 640, 480)
_NO_CLASS = 0
_CONTAINERS: dict[int, tuple[str, int, Solid]] = {  # 3 is a camera and 5 a laptop
    1: ("bottle", ANY_ANGLE, "upright"),
    2: ("bowl", ANY_ANGLE, "upright"),
    4: ("nonstem", ANY_ANGLE, "reversible"),  # a can
    6: ("nonstem", NO_SYMMETRY, "upright"),  # a mug, whose handle is on +x there too
}
_Y_UP_FROM_Z_UP = rotation_about(0, -np.pi / 2)


def open_real275(folder: Path) -> LabelledShots:
    poses_folder, sizes_folder = real275_labels(folder)
    proportions = cache(lambda name: _proportions(sizes_folder / f"{name}.txt"))
    pictures, truths = {}, []
    for meta in (path for scene in real275_scenes(folder) for path in visible_entries(scene)):
        number = meta.name.removesuffix("_meta.txt")
        annotation = poses_folder / f"results_real_test_{meta.parent.name}_{number}.pkl"
        if number == meta.name or not annotation.is_file():
            continue
        frame = f"{meta.parent.name}/{number}"
        pictures[frame] = meta.with_name(f"{number}_color.png"), meta.with_name(f"{number}_depth.png"), CAMERA
        poses = read_pickled_poses(annotation, "gt_RTs")
        for (kind, name), pose in zip(_instances(meta, len(poses)), poses, strict=True):
            diagonal_m, centre_m = np.cbrt(np.linalg.det(pose[:3, :3])), pose[:3, 3]
            rotation = pose[:3, :3] @ _Y_UP_FROM_Z_UP / max(diagonal_m, 1e-9)
            require_rigid(rotation, centre_m, f"{annotation}: the pose of {name}, less its scale,")
            if kind in _CONTAINERS:
                category, symmetry_deg, solid = _CONTAINERS[kind]
                box = rotation, centre_m, diagonal_m * proportions(name)[[0, 2, 1]]
                truths.append(PoseRecord(frame, category, *box, symmetry_deg=symmetry_deg, solid=solid, object=name))
            else:
                truths.append(PoseRecord.at_centre(frame, OTHER, centre_m))
    if not pictures:
        raise HocError(f"{poses_folder}: has no results_real_test_<scene>_<frame>.pkl for any frame of {folder}.")
    return LabelledShots.of_pictures(pictures, truths, "scene")


def _instances(meta: Path, count: int) -> list[tuple[int, str]]:
    """The class and object of each of a frame's `count` poses. An instance that does not show has none."""
    try:
        lines = [line.split() for line in read_text(meta).splitlines() if line.strip()]
        listed = {int(number): (int(kind), name) for number, kind, name in lines if int(kind) != _NO_CLASS}
    except ValueError:
        raise HocError(f"{meta}: each line should be an instance's number, its class and its object.") from None
    if len(listed) > count:
        shown = np.unique(np.atleast_3d(read_image(meta.with_name(meta.name.replace("meta.txt", "mask.png"))))[..., 0])
        listed = {number: instance for number, instance in listed.items() if number in shown}
    if len(listed) != count:
        raise HocError(f"{meta}: lists {len(listed)} instances that show, but the frame has {count} poses.")
    return [listed[number] for number in sorted(listed)]


def _proportions(path: Path) -> np.ndarray:
    """(3,) an object's extents over its diagonal, with y up."""
    try:
        extents = np.array(read_text(path).split(), float).reshape(3)
    except ValueError:
        extents = np.zeros(3)
    if not np.all(np.isfinite(extents) & (extents > 0)):
        raise HocError(f"{path}: should hold the object's three extents.")
    return extents / np.linalg.norm(extents)

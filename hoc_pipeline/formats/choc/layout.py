"""CHOC's file names, codes and axes. Its world is Blender's: the camera at the origin looks along +y, and z is up."""

import numpy as np
from scipy.spatial.transform import Rotation

from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES, Split
from hoc_pipeline.geometry.camera import Camera

FRAMES_FOLDER = "mixed-reality"
IMAGE_KINDS = ("rgb", "depth", "mask", "nocs")
EXTRA_FOLDER = "extra"
OBJECTS_FILE = "object_models/object_datastructure.json"
GRASPS_FILE = "grasps/grasp_datastructure.json"
# What the frames were rendered with. The authors evaluate with slightly other values, which double the error.
CAMERA = Camera(605.0, 605.0, 319.5, 239.5, 640, 480)
CAMERA_FROM_WORLD = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])

CATEGORY_CODES = PAPER_CATEGORIES
HAND_SIDES = ("right", "left")
GRASP_TYPES = ("bottom", "natural", "top")
MASK_VALUES = {"box": 50, "nonstem": 100, "stem": 150}
HAND_VALUE = 200
# For the categories that the release has not. The authors' toolkit refuses these, and so cannot misread them.
SPARE_MASK_VALUES = tuple(value for value in range(255, 0, -1) if value not in (*MASK_VALUES.values(), HAND_VALUE))
NOCS_BACKGROUND = 13
# By object id, as published in the apicis/aff-seg repository (src/utils/split_CHOC.py).
HELD_OUT: dict[int, Split] = {
    **dict.fromkeys((10, 32, 11, 2, 37, 45), "test"),
    **dict.fromkeys((4, 21, 33, 23, 1, 46), "val"),
}
_FRAMES_PER_BATCH = 1000


def frame_path(kind: str, number: int) -> str:
    """Within `FRAMES_FOLDER`. Frames are numbered from 1."""
    first = (number - 1) // _FRAMES_PER_BATCH * _FRAMES_PER_BATCH + 1
    suffix = ".json" if kind == "annotations" else ".png"
    return f"{kind}/b_{first:06d}_{first + _FRAMES_PER_BATCH - 1:06d}/{number:06d}{suffix}"


def base_from_stored(quaternion_wxyz: np.ndarray, location_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A stored pose as the object's (3, 3) rotation and the (3,) middle of its base, in our camera frame."""
    rotation = Rotation.from_quat(quaternion_wxyz, scalar_first=True).as_matrix()
    return CAMERA_FROM_WORLD @ rotation, CAMERA_FROM_WORLD @ location_m


def stored_from_base(rotation: np.ndarray, base_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `base_from_stored`."""
    turn = Rotation.from_matrix(CAMERA_FROM_WORLD.T @ rotation)
    return turn.as_quat(canonical=True, scalar_first=True), CAMERA_FROM_WORLD.T @ base_m

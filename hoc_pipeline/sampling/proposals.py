"""Random poses, a batch at a time, before any is tested against the scene."""

import numpy as np

from hoc_pipeline.geometry.pose import frame_with_z, pose_matrix, rotation_about
from hoc_pipeline.geometry.trigonometry import arctan2
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.sampling.params import PoseParams
from hoc_pipeline.sampling.room import Room

BATCH = 32
NEAR_UPRIGHT_SHARE, NEAR_UPRIGHT_DEG = 0.5, 15  # as a drink is carried
# Under the lens, no way along the surface leads to the camera, and the image's "down" takes over.
_IMAGE_DOWN_PULL_M = 0.05


def resting(room: Room, hull_m: np.ndarray, rest: np.ndarray, nearer: bool, rng: np.random.Generator) -> np.ndarray:
    """(BATCH, 4, 4) camera_from_object on the surface, at any turn from the (3, 3) level_from_object of `rest`."""
    up = room.surface.normal
    rotations = frame_with_z(up) @ rotation_about(2, rng.uniform(0, 2 * np.pi, BATCH)) @ rest
    return pose_matrix(rotations, room.draw_spots(rng, BATCH, nearer) - up * (hull_m @ rest[2]).min())


def offered(room: Room, height_m: float, grasp: Grasp, params: PoseParams, rng: np.random.Generator) -> np.ndarray:
    """(BATCH, 4, 4) camera_from_grasp as in the paper, for a forearm that points at the camera."""
    camera_from_level = frame_with_z(room.surface.normal)
    spots = room.draw_spots(rng, BATCH)
    lift_m = rng.uniform(0, params.max_height_m, (BATCH, 1)) + height_m / 2
    pitch, roll = np.radians(rng.uniform(-params.max_tilt_deg, params.max_tilt_deg, (2, BATCH)))
    yaw = np.radians(rng.uniform(-params.max_yaw_deg, params.max_yaw_deg, BATCH))

    # With the forearm along x, pitch is about y and roll about x. The heading is set last, so tilt cannot change it.
    tilted = rotation_about(1, pitch) @ rotation_about(0, roll) @ rotation_about(2, -heading_of(grasp.forearm))
    to_camera = (np.array([0, _IMAGE_DOWN_PULL_M, 0]) - spots) @ camera_from_level
    aim = rotation_about(2, heading_of(to_camera) + yaw - heading_of(tilted @ grasp.forearm))
    return pose_matrix(camera_from_level @ aim @ tilted, spots + lift_m * room.surface.normal)


def turns_in_hand(grasp: Grasp, rng: np.random.Generator) -> np.ndarray:
    """(BATCH,) radians: the paper's flip for a box, and any turn for a round container, so that all sides show."""
    share = rng.random(BATCH)
    return {"none": 0 * share, "half": np.pi * (share < 0.5), "any": 2 * np.pi * share}[grasp.free_turn]


def held_tilt_rad(rng: np.random.Generator) -> float:
    """How far from upright a person holds a container."""
    if rng.random() < NEAR_UPRIGHT_SHARE:
        return float(np.radians(rng.triangular(0, NEAR_UPRIGHT_DEG / 4, NEAR_UPRIGHT_DEG)))
    return float(np.radians(rng.uniform(NEAR_UPRIGHT_DEG, 180)))


def softmax_sample(allowed: np.ndarray, scores: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The indices of up to `count` that are allowed, drawn in turn with chances in proportion to exp(score)."""
    order = np.argsort(-scores - rng.gumbel(size=len(scores)))
    return order[allowed[order]][:count]


def heading_of(directions: np.ndarray) -> np.ndarray:
    return arctan2(directions[..., 1], directions[..., 0])

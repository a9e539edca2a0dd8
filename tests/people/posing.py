"""Posed people and grasps for the tests."""

import numpy as np

from hoc_pipeline.geometry.pose import invert_pose, pose_matrix
from hoc_pipeline.hands import skeleton as hand
from hoc_pipeline.hands.posed_arm import PosedArm
from hoc_pipeline.hands.rig import bone_poses, load_arms
from hoc_pipeline.people.builds import builds_for
from hoc_pipeline.people.holding import grasp_from_wrist, grasp_side
from hoc_pipeline.people.person import Person
from hoc_pipeline.people.skeleton import BONES, HIGHEST_RAD, LOWEST_RAD, MIRROR, MIRROR_ANGLES, rotations_of


def anyone(seed, build, **fields):
    """In any pose within the joints' limits, anywhere in front of the camera."""
    rng = np.random.default_rng(seed)
    pose = pose_matrix(rotations_of(rng.uniform(-2, 2, 3)), rng.uniform(-1, 2, 3))
    return Person(build, seed, pose, rng.uniform(LOWEST_RAD, HIGHEST_RAD), **fields)


def grasp_by(arm, side):
    """A hand with its wrist bent, whose palm faces the origin."""
    angles = hand.angles_from_degrees({"wrist_extend": 30, "wrist_deviate": -12, "index_mid": 40, "thumb_oppose": 30})
    posed = PosedArm(arm, bone_poses(load_arms()[arm], pose_matrix(np.eye(3), np.array([0, -0.09, 0.06])), angles))
    return (posed.moved(np.diag(MIRROR)) if side == "left" else posed).as_grasp(f"{side}_natural", "none")


def holder(grasp, seed, pronation_rad=0.0):
    """Someone whose arm is held out clear of the body, and the hold that meets it."""
    side, builds = grasp_side(grasp), builds_for(grasp.arm)
    angles, signs = np.zeros((len(BONES), 3)), MIRROR_ANGLES if side == "left" else np.ones(3)
    angles[[BONES[f"{side}_upper_arm"], BONES[f"{side}_forearm"]]] = signs * [(0.8, -0.9, 0), (0.7, 0, pronation_rad)]
    person = Person(builds[seed % len(builds)], seed, np.eye(4), angles)
    return person, (grasp, person.bones[BONES[f"{side}_hand"]] @ invert_pose(grasp_from_wrist(grasp)))

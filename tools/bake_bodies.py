"""Bakes whole bodies from Anny, each with one of the baked arms grafted on, into hoc_pipeline/people/assets.

Needs the `bake` extra. Run as `python -m tools.bake_bodies`, and again after `tools.bake_arms`.
"""

from dataclasses import replace
from pathlib import Path

import anny
import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.pose import invert_pose, normalized, pose_matrix, rotation_about, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.geometry.triangles import vertex_normals
from hoc_pipeline.hands.rig import load_arms
from hoc_pipeline.people.builds import ASSETS, CAPSULES, FORMAT_VERSION
from hoc_pipeline.people.holding import FOREARM_FROM_WRIST, RIGID_M
from hoc_pipeline.people.skeleton import BONES, MIRROR, PARENTS, SIDES
from hoc_pipeline.people.surface import FACE_PX, STORED_UNIT_M, face_uv
from tools.bake_arms import CUT, PHENOTYPES, REFERENCE, in_hand_frame
from tools.bake_simplify import simplified
from tools.bake_tailoring import SOLE_M, Nude, cloth_shifts, fitted_capsules, shoe, skull
from tools.paint_skin import smoothstep

# Each arm goes on a slight, an average, a heavy and an elderly body of its own sex and about its own size.
# Columns: age, weight, muscle, height beyond the arm's own body's, and girth.
KINDS = ((0.68, 0.3, 0.45, 0, -0.15), (0.76, 0.5, 0.5, 0.01, 0), (0.82, 1, 0.35, -0.01, 0.8), (1, 0.55, 0.3, 0, 0.15))
AGE_YEARS = ((2 / 3, 1), (22, 80))  # from Anny's young adult to its old one
ANCESTRIES = ("african", "asian", "caucasian")
# Anny's local changes: those that go with girth, by how much, and those that are drawn at random.
GIRTH = {
    "stomach-pregnant-incr": 0.4,
    "measure-waist-circ-incr": 1.0,
    "measure-hips-circ-incr": 0.5,
    "torso-scale-depth-incr": 0.4,
    "torso-scale-horiz-incr": 0.3,
    "measure-upperarm-circ-incr": 0.5,
    "measure-thigh-circ-incr": 0.4,
    "head-fat-incr": 0.8,
    "neck-double-incr": 0.8,
}
FEATURES = (
    *("nose-scale-horiz-incr", "nose-scale-vert-incr", "nose-hump-incr", "mouth-scale-horiz-incr", "mouth-angles-up"),
    *("chin-prominent-incr", "chin-width-incr", "head-scale-horiz-incr"),
)
# Anny's bones that each of ours stands for, by the start of their names. The first one's head is the joint.
ANNY_BONES = {
    "pelvis": ("root", "pelvis", "spine05"),
    "waist": ("spine04", "spine03"),
    "chest": ("spine02", "spine01"),
    "neck": ("neck01", "neck"),
    "head": ("head", "eye"),
    "collar": ("clavicle", "shoulder"),
    "upper_arm": ("upperarm01", "upperarm"),
    "forearm": ("lowerarm01", "lowerarm"),
    "hand": ("wrist", "metacarpal", "finger"),
    "thigh": ("upperleg01", "upperleg"),
    "shin": ("lowerleg01", "lowerleg"),
    "foot": ("foot", "toe"),
}
BODY_FROM_ANNY = np.array([-1.0, -1, 1])
SHRUG_RAD = 0.07  # Anny's shoulders are raised this much with its arms, and drop when the arms hang
WRIST_END_M = 0.012  # the surface runs down the forearm to here, so that a cuff can be cut from it


def anny_bones(bone: str, labels: list[str]) -> list[int]:
    side, _, name = bone.partition("_")
    starts, end = (ANNY_BONES[name], f".{side[0].upper()}") if side in SIDES else (ANNY_BONES[bone], "")
    found = [labels.index(label) for start in starts for label in labels if label.startswith(start)]
    return [index for index in dict.fromkeys(found) if labels[index].endswith(end)]


def recipes() -> list[tuple[int, dict[str, float], dict[str, float]]]:
    """Each build's arm, phenotype and local changes."""
    found = []
    for arm in range(len(load_arms())):
        for kind, (age, weight, muscle, taller, girth) in enumerate(KINDS):
            rng = derive_rng("build", arm, kind)
            ancestry = 0.75 * np.eye(3)[(arm + kind) % 3] + 0.25 * rng.dirichlet(np.ones(3))
            phenotype = {
                "gender": PHENOTYPES["gender"][arm],
                "height": 0.07 + 0.85 * PHENOTYPES["height"][arm] + taller,
            }
            phenotype |= {
                "age": age,
                "weight": weight,
                "muscle": muscle,
                "cupsize": rng.uniform(0.35, 0.6),
                "firmness": 0.9,
            }
            changes = {name: share * girth * rng.uniform(0.7, 1.2) for name, share in GIRTH.items()}
            changes |= {name: rng.uniform(-0.35, 0.45) for name in FEATURES}
            found.append((arm, phenotype | dict(zip(ANCESTRIES, ancestry, strict=True)), changes))
    return found


def bind_poses(heads: np.ndarray, hand_x: np.ndarray) -> np.ndarray:
    """(bones, 4, 4) body_from_bone in Anny's rest pose. `hand_x` runs from the right thumb to its little finger."""

    def frame(bone: str, child: str, x_guide: np.ndarray) -> np.ndarray:
        z = normalized(heads[BONES[f"right_{bone}"]] - heads[BONES[f"right_{child}"]])
        y = normalized(np.cross(z, x_guide))
        return np.stack([np.cross(y, z), y, z], axis=1)

    x = np.array([1.0, 0, 0])
    forearm = frame("forearm", "hand", hand_x) @ FOREARM_FROM_WRIST["right"][:3, :3]
    elbow_axis = np.cross(frame("upper_arm", "forearm", x)[:, 2], forearm[:, 2])
    limbs = {"upper_arm": frame("upper_arm", "forearm", elbow_axis), "forearm": forearm, "hand": forearm}
    limbs["collar"] = rotation_about(1, -SHRUG_RAD)
    limbs |= {"thigh": frame("thigh", "shin", x), "shin": frame("shin", "foot", x)}
    rotations = np.tile(np.eye(3), (len(BONES), 1, 1))
    for name, rotation in limbs.items():
        rotations[BONES[f"right_{name}"]], rotations[BONES[f"left_{name}"]] = (
            rotation,
            rotation * np.outer(MIRROR, MIRROR),
        )
    return pose_matrix(rotations, heads)


def zero_pose(nude: Nude) -> np.ndarray:
    """(bones, 3): the joints with every limb straight down, and the soles on the floor."""
    joints = nude.bind[:, :3, 3].copy()
    for bone, parent in enumerate(PARENTS[1:], start=1):
        joints[bone] = joints[parent] + (invert_pose(nude.bind[parent]) @ nude.bind[bone])[:3, 3]
    ankle_m = nude.joint("right_foot")[2] - nude.vertices[:, 2].min() + SOLE_M
    return joints - (0, joints[0, 1], joints[BONES["right_foot"], 2] - ankle_m)


def grafted(nude: Nude, arm_index: int, of_arm: np.ndarray) -> Nude:
    """The right hand and wrist are the baked arm's exactly. Towards the elbow, the forearm becomes the body's own."""
    arm = load_arms()[arm_index]
    in_forearm = transform_points(invert_pose(arm.hand_from_forearm), arm.vertices[: len(of_arm)])
    placed = transform_points(nude.bind[BONES["right_hand"]] @ invert_pose(FOREARM_FROM_WRIST["right"]), in_forearm)
    own = smoothstep(RIGID_M, CUT * in_forearm[:, 2].max() + 0.04, in_forearm[:, 2:])
    vertices = nude.vertices.copy()
    vertices[of_arm] = placed + own * (vertices[of_arm] - placed)
    return replace(nude, vertices=vertices)


def right_half(nude: Nude, eyeballs: np.ndarray, of_arm: np.ndarray) -> np.ndarray:
    """(F, 3): the right half's faces, thinned, without the hand, the foot, or the inside of the mouth and eyes."""
    vertices, faces = nude.vertices, nude.faces
    directions = normalized(derive_rng("sight").normal(size=(150, 3)))
    origins = vertices + 0.0002 * vertex_normals(vertices, faces)
    on_head = nude.share("head", "neck") > 0.5
    seen = ~on_head
    seen[on_head] = ~Triangles(vertices, np.vstack([faces, eyeballs])).blocked(origins[on_head, None], directions).all(
        1
    )
    for _ in range(2):  # a little further in, so that the lips of every build close on something
        seen[faces[seen[faces].any(axis=1)]] = True
    on_arm = np.isin(np.arange(len(vertices)), of_arm)
    wanted = seen & (vertices[:, 0] > -1e-5) & ~(on_arm & (nude.local("right_hand", vertices)[:, 2] < WRIST_END_M))
    wanted &= vertices[:, 2] > nude.joint("right_foot")[2] - 0.022
    error_m = np.where(on_head, np.where(vertices[:, 1] > nude.eye[1] - 0.02, 0.0006, 0.0011), 0.012)
    length_m = np.where(on_arm, 1e-6, np.where(on_head, 0.03, 0.0125))
    return simplified(vertices, faces[wanted[faces].all(axis=1)], error_m, length_m)


def lips_map(model: anny.Anny, vertices: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """(H, W) uint8: Anny's mask of the lips, in the layout of `face_uv`."""
    mask = cv2.imread(str(Path(anny.__file__).parent / "data/mpfb2/textures/mpfb_lips.jpg"))[::-1, :, 0]
    centres = model.texture_coordinates.numpy()[model.face_texture_coordinate_indices.numpy()].mean(axis=1)
    on_lips = ndimage.map_coordinates(mask, (centres * mask.shape[::-1]).T[::-1], order=1) > 110
    fine = np.zeros(4 * np.array(FACE_PX), np.uint8)
    corners = (face_uv(vertices - eye * (0, 1, 1)) * (1, -1) + (0, 1)) * fine.shape[::-1] - 0.5
    for triangle in corners[model.faces.numpy()[on_lips]]:
        cv2.fillConvexPoly(fine, np.rint(triangle).astype(np.int32), 255)
    return cv2.resize(fine, FACE_PX[::-1], interpolation=cv2.INTER_AREA)


def measured(nude: Nude, kept: np.ndarray) -> dict[str, np.ndarray | float]:
    close, loose = cloth_shifts(nude)
    joints, shoe_rings = zero_pose(nude), shoe(nude)
    ends, radii = fitted_capsules(nude, nude.vertices + (close + 2 * loose) / 3, shoe_rings[0])
    hips, forearm, thigh = (CAPSULES.index(name) for name in ("hips", "right_forearm", "right_thigh"))
    shoulder, hip = joints[BONES["right_upper_arm"]], joints[BONES["right_thigh"]]
    overlap_m = ends[hips, 1, 0] + radii[hips] + 0.8 * radii[forearm] - shoulder[0]
    return {
        "height_m": joints[BONES["head"], 2] + nude.vertices[:, 2].max() - nude.joint("head")[2],
        "joints": joints,
        "eyes": (nude.eye - nude.joint("head")) * (0, 1, 1),
        "seat_m": radii[thigh],
        "hang_rad": max(np.arctan2(overlap_m, shoulder[2] - hip[2]), 0.1),
        "capsule_ends": ends,
        "capsule_radii": radii,
        "bind": nude.bind,
        "eye": np.r_[nude.eye - nude.joint("head"), nude.eye_radius_m],
        "skull": skull(nude),
        "shoe": shoe_rings,
        "layers": np.rint(np.stack([nude.vertices, close, loose])[:, kept] / STORED_UNIT_M).astype(np.int16),
    }


def bake() -> dict[str, np.ndarray]:
    model = anny.Anny(
        skinning_method="lbs", phenotypes="all", local_changes="default", phenotype_blendshapes="original"
    )
    labels, all_faces = model.bone_labels, model.faces.numpy()
    anny_weights = model.dense_vertex_bone_weights.numpy()
    weights = np.stack([anny_weights[:, anny_bones(bone, labels)].sum(axis=1) for bone in BONES], axis=1)
    right_eye, left_eye = (anny_weights[:, labels.index(f"eye.{side}")] > 0.5 for side in "RL")
    on_eyes = (right_eye | left_eye)[all_faces].any(axis=1)

    def rest(phenotype: dict[str, float], changes: dict[str, float]) -> tuple[np.ndarray, np.ndarray]:
        output = model(phenotype_kwargs=phenotype, local_changes_kwargs=changes)
        return output["rest_vertices"][0].numpy(), output["rest_bone_poses"][0].numpy()

    # The baked arms list Anny's vertices first, and then those of the dome.
    donor = rest({name: values[REFERENCE] for name, values in PHENOTYPES.items()}, {})
    midline = np.abs(donor[0][:, 0]) < 1e-4
    gaps_m, of_arm = KDTree(in_hand_frame(*donor, labels).vertices).query(load_arms()[REFERENCE].vertices)
    of_arm = of_arm[: np.argmax(gaps_m > 1e-4)]

    nudes = []
    for arm, phenotype, changes in recipes():
        vertices, poses = rest(phenotype, changes)
        hand_x = poses[labels.index("wrist.R"), :3, :3] @ in_hand_frame(vertices, poses, labels).rotations["wrist"][0]
        vertices[midline, 0] = 0
        heads = poses[[anny_bones(bone, labels)[0] for bone in BONES], :3, 3] * BODY_FROM_ANNY
        vertices = vertices * BODY_FROM_ANNY
        eye = poses[labels.index("eye.R"), :3, 3] * BODY_FROM_ANNY
        radius_m = np.median(np.linalg.norm(vertices[right_eye] - eye, axis=1))
        nude = Nude(vertices, all_faces[~on_eyes], weights, bind_poses(heads, hand_x * BODY_FROM_ANNY), eye, radius_m)
        nudes.append(grafted(nude, arm, of_arm))
    means = {name: np.mean([getattr(nude, name) for nude in nudes], axis=0) for name in ("vertices", "bind", "eye")}
    kept, faces = np.unique(right_half(replace(nudes[0], **means), all_faces[on_eyes], of_arm), return_inverse=True)

    each = [
        measured(nude, kept)
        | {"arm": arm, "female": bool(kind["gender"]), "age_years": np.interp(kind["age"], *AGE_YEARS)}
        for nude, (arm, kind, _) in zip(nudes, recipes(), strict=True)
    ]
    return {name: np.array([build[name] for build in each]) for name in each[0]} | {
        "format": np.array(FORMAT_VERSION),
        "faces": faces.reshape(-1, 3).astype(np.int16),
        "weights": weights[kept].astype(np.float16),
        "of_arm": np.where(np.isin(of_arm, kept), np.searchsorted(kept, of_arm), -1).astype(np.int16),
        "lips": lips_map(model, means["vertices"], means["eye"]),
    }


def main() -> None:
    stored = {name: values.astype(np.float32) if values.dtype == float else values for name, values in bake().items()}
    np.savez_compressed(ASSETS / "bodies.npz", **stored)
    print(f"{2 * len(stored['faces'])} triangles. Heights, m:", np.round(stored["height_m"], 2))


if __name__ == "__main__":
    main()

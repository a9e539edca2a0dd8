"""Measures a body in its bind pose for what goes over it: cloth, hair, shoes and collision capsules."""

from dataclasses import dataclass

import numpy as np
import trimesh
from scipy import sparse
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

from hoc_pipeline.geometry.pose import invert_pose, normalized, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.geometry.triangles import area_vectors, vertex_normals
from hoc_pipeline.people.builds import LIMB_CAPSULES
from hoc_pipeline.people.skeleton import BONES, MIRROR
from hoc_pipeline.people.surface import CROWN_ROWS, SKULL_COLUMNS, SKULL_DEPTHS
from tools.paint_skin import smoothstep

CLOSE_EASE_M, LOOSE_EASE_M = 0.003, 0.013
SOLE_M = 0.012
SHOE_COLUMNS = 20
_UP = np.array([0, 0, 1.0])


@dataclass(frozen=True)
class Nude:
    """A whole body in the bind pose, in the body frame. Only its right half is measured."""

    vertices: np.ndarray  # (V, 3)
    faces: np.ndarray  # (F, 3)
    weights: np.ndarray  # (V, bones)
    bind: np.ndarray  # (bones, 4, 4) body_from_bone
    eye: np.ndarray  # (3,) the right eye's centre
    eye_radius_m: float

    def share(self, *bones: str) -> np.ndarray:
        return self.weights[:, [BONES[bone] for bone in bones]].sum(axis=1)

    def joint(self, bone: str) -> np.ndarray:
        return self.bind[BONES[bone], :3, 3]

    def local(self, bone: str, points: np.ndarray) -> np.ndarray:
        return transform_points(invert_pose(self.bind[BONES[bone]]), points)


def _to_hull(cloud: np.ndarray, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(..., 3): where rays from inside the cloud's convex hull leave it."""
    planes = ConvexHull(cloud).equations
    speeds = np.maximum(directions @ planes[:, :3].T, 1e-9)
    return origins + directions * (np.abs(origins @ planes[:, :3].T + planes[:, 3]) / speeds).min(axis=-1)[..., None]


def _level(columns: int, span_rad: float) -> np.ndarray:
    """(columns, 3) directions from straight ahead round to the right."""
    turns = np.linspace(0, span_rad, columns)
    return np.stack([np.sin(turns), np.cos(turns), 0 * turns], axis=1)


def _spanned(nude: Nude, chosen: np.ndarray, ends: np.ndarray, extra: np.ndarray | None = None) -> np.ndarray:
    """(V, 3) shifts that take the chosen vertices, straight out from the line between (2, 3) ends, to their hull."""
    points, axis = nude.vertices[chosen], normalized(ends[1] - ends[0])
    origins = ends[0] + np.outer((points - ends[0]) @ axis, axis)
    cloud = np.vstack([points, origins - 0.02 * axis, origins + 0.02 * axis, points[:0] if extra is None else extra])
    shifts = np.zeros_like(nude.vertices)
    shifts[chosen] = _to_hull(cloud, origins, normalized(points - origins)) - points
    return shifts


def cloth_shifts(nude: Nude) -> tuple[np.ndarray, np.ndarray]:
    """(V, 3) from the skin to close cloth, which spans only small hollows, and to loose cloth, which hangs straight."""
    skin, height = nude.vertices, nude.vertices[:, 2]
    edges = trimesh.Trimesh(skin, nude.faces, process=False).edges
    links = sparse.csr_array((np.ones(len(edges)), edges.T), shape=(len(skin),) * 2)
    average = (sparse.diags_array(0.5 / np.maximum(links.sum(axis=1), 1)) @ links) + 0.5 * sparse.eye_array(len(skin))

    def blurred(values: np.ndarray, rounds: int) -> np.ndarray:
        for _ in range(rounds):
            values = average @ values
        return values

    normals = normalized(blurred(vertex_normals(skin, nude.faces), 6))
    # No garment bares the bust or the groin, so there cloth is free to cut through the skin, which hides its details.
    below_m = nude.joint("right_upper_arm")[2] - height
    bust = (
        smoothstep(0.05, 0.1, below_m)
        * smoothstep(0.3, 0.24, below_m)
        * smoothstep(0, 0.05, skin[:, 1] - nude.joint("neck")[1])
    )
    bust = (bust * smoothstep(0.8, 1, nude.share("waist", "chest", "left_collar", "right_collar")))[:, None]

    front = (
        (normals[:, 1] > 0) & (np.abs(below_m - 0.17) < 0.2) & (nude.share("right_upper_arm", "left_upper_arm") < 0.1)
    )
    areas_m2 = np.bincount(
        nude.faces.ravel(), np.repeat(np.linalg.norm(area_vectors(skin, nude.faces), axis=1), 3), len(skin)
    )
    groin = smoothstep(0.09, 0.04, np.linalg.norm(skin - nude.joint("pelvis") - (0, 0.09, -0.06), axis=1))[:, None]

    def draped(shifts: np.ndarray, ease_m: np.ndarray | float, rounds: int) -> np.ndarray:
        least = skin + shifts + normals * np.reshape(ease_m, (-1, 1))
        cloth = least
        for _ in range(rounds):
            lift_m = ((average @ cloth - least) * normals).sum(axis=1)
            cloth = least + normals * np.maximum(lift_m, 0)[:, None]
        for _ in range(rounds):
            cloth += (bust + groin) * (average @ cloth - cloth)
        nearness = np.exp(-np.square(cdist(cloth[front][:, ::2], cloth[front][:, ::2]) / 0.025)) * areas_m2[front]
        rounded = nearness @ cloth[front, 1] / nearness.sum(axis=1)
        cloth[front, 1] += bust[front, 0] * (rounded + 0.007 - cloth[front, 1])
        return cloth - skin

    hip, shoulder, ankle = (nude.joint(f"right_{bone}") for bone in ("thigh", "upper_arm", "foot"))
    arms = nude.share(*(f"{side}_{bone}" for side in ("left", "right") for bone in ("upper_arm", "forearm", "hand")))
    trunk = (arms < 0.3) & (height > hip[2] - 0.07) & (height < shoulder[2])
    middle = np.array([0, np.mean(np.percentile(skin[trunk, 1], (2, 98))), 0])
    hanging = _spanned(nude, trunk, np.array([middle, middle + _UP]))
    hanging *= (smoothstep(-0.07, -0.01, height - hip[2]) * smoothstep(-0.03, -0.15, height - shoulder[2]))[:, None]

    leg = (skin[:, 0] > 0) & (height < hip[2] - 0.08) & (height > ankle[2] - 0.02) & (arms < 0.3)
    knee_radius_m = np.ptp(skin[leg & (np.abs(height - nude.joint("right_shin")[2]) < 0.02), 0]) / 2
    hem = ankle + (0, 0.005, -0.03) + 0.92 * knee_radius_m * _level(24, 2 * np.pi)
    hanging += _spanned(nude, leg, np.array([hip, ankle]), hem) * smoothstep(-0.1, -0.25, height - hip[2])[:, None]
    for bone, end in (("right_upper_arm", "right_forearm"), ("right_forearm", "right_hand")):
        along_m = -nude.local(bone, skin)[:, 2]
        limb = (nude.share(bone) > 0.5) & (along_m > (0.1 if bone == "right_upper_arm" else 0))
        hanging += _spanned(nude, limb, np.array([nude.joint(bone), nude.joint(end)]))

    # Cloth rests on the shoulders, and is drawn in under the arms and between the legs.
    tight = np.maximum(
        smoothstep(0.3, 0.9, normals[:, 2]) * (arms < 0.9), smoothstep(-0.09, -0.01, height - shoulder[2])
    )
    tight = np.maximum(tight, smoothstep(0.05, 0.01, np.abs(skin[:, 0])) * (height < hip[2] - 0.04))
    loose_m = blurred(LOOSE_EASE_M + tight * (0.004 - LOOSE_EASE_M), 4)
    return draped(np.zeros_like(skin), CLOSE_EASE_M, 14), draped(blurred(hanging, 3), loose_m, 24)


def skull(nude: Nude) -> np.ndarray:
    """(rows, SKULL_COLUMNS, 3) points on the right half of the head, neck and shoulders, in the head's frame."""
    cranium = nude.vertices[nude.vertices[:, 2] > nude.eye[2] + 0.03]
    centre = np.array([0, (cranium[:, 1].min() + cranium[:, 1].max()) / 2, nude.eye[2]])
    crown_m, level = cranium[:, 2].max() - centre[2], _level(SKULL_COLUMNS, np.pi)
    tilts = np.linspace(0, np.pi / 2, CROWN_ROWS)[:, None, None]
    directions = np.vstack([np.cos(tilts) * _UP + np.sin(tilts) * level, np.tile(level, (len(SKULL_DEPTHS), 1, 1))])
    depths_m = crown_m * np.r_[np.zeros(CROWN_ROWS), SKULL_DEPTHS][:, None, None]
    # Below the ears the rays start from the neck, which is behind the head's centre.
    origins = centre - depths_m * _UP + smoothstep(0.03, 0.1, depths_m) * (nude.joint("neck") - centre) * (0, 1, 0)
    reach_m = np.minimum(Triangles(nude.vertices, nude.faces).cast(origins, directions)["t_hit"], 0.25)
    return origins + directions * reach_m[..., None] - nude.joint("head")


def shoe(nude: Nude) -> np.ndarray:
    """(rings, SHOE_COLUMNS, 3) from the sole up to the ankle, in the right foot's frame."""
    local = nude.local("right_foot", nude.vertices[nude.vertices[:, 0] > 0])
    foot = local[local[:, 2] < 0.02]
    floor_m = foot[:, 2].min()
    rings = []
    for share in (0, 0.02, 0.2, 0.42, 0.62, 0.85, 1.15):
        above = foot[foot[:, 2] >= floor_m * (1 - share) - (0.008 if share < 0.5 else 0.017)] * (1, 1, 0)
        centre = (above.min(axis=0) + above.max(axis=0)) / 2
        directions = normalized(_level(SHOE_COLUMNS + 1, -2 * np.pi)[:-1] * np.ptp(above, axis=0))
        outline = _to_hull(np.vstack([above - _UP, above + _UP]), centre, directions) + 0.005 * directions
        rings.append(outline + _UP * (floor_m * (1 - share) - (SOLE_M if share == 0 else 0)))
    return np.array(rings)


def fitted_capsules(nude: Nude, dressed: np.ndarray, sole: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(capsules, 2, 3) ends in their bones' frames and (capsules,) radii, about (V, 3) vertices of clothes."""
    on_trunk = nude.share("right_upper_arm", "right_forearm", "right_hand") < 0.3
    hip_m, shoulder_m = nude.joint("right_thigh")[2], nude.joint("right_upper_arm")[2]
    trunk = []
    for bone, share in (("pelvis", 0), ("waist", 0.38), ("chest", 0.76)):
        near = np.abs(dressed[:, 2] - hip_m - share * (shoulder_m - hip_m)) < 0.04
        band = nude.local(bone, dressed[on_trunk & near & (nude.vertices[:, 0] >= 0)])
        low, high = band.min(axis=0), band.max(axis=0)
        radius_m = (high[1] - low[1]) / 2
        end = np.r_[max(high[0] - radius_m, 0.01), (low[1:] + high[1:]) / 2]
        trunk.append((np.array([end * MIRROR, end]), radius_m))
    head = nude.local("head", nude.vertices[nude.share("head") > 0.9])
    centre, size = (head.min(axis=0) + head.max(axis=0)) / 2, np.ptp(head, axis=0)
    trunk.append((centre + np.array([(0, 0.01, -0.015), (0, -0.005, 0.025)]), size[1] / 2 + 0.008))

    limbs = {"hand": (np.array([(-0.01, 0, -0.05), (-0.02, 0, -0.13)]), 0.045)}
    foot_m, heel, toe = 0.045, sole[sole[:, 1].argmin()], sole[sole[:, 1].argmax()]
    limbs["foot"] = (np.array([heel + foot_m * np.array([0, 1, 1]), toe + foot_m * np.array([0, -1, 1])]), foot_m)
    for bone, child in (("upper_arm", "forearm"), ("forearm", "hand"), ("thigh", "shin"), ("shin", "foot")):
        points = nude.local(f"right_{bone}", dressed[nude.share(f"right_{bone}") > 0.8])
        length_m = np.linalg.norm(nude.joint(f"right_{child}") - nude.joint(f"right_{bone}"))
        middle = points[np.abs(points[:, 2] / length_m + 0.5) < 0.25, :2]
        centre = (middle.min(axis=0) + middle.max(axis=0)) / 2
        radius_m = np.percentile(np.linalg.norm(middle - centre, axis=1), 75)
        limbs[bone] = (np.array([(*centre, -0.02), (*centre / 2, radius_m / 2 - length_m)]), radius_m)
    found = trunk + [(limbs[name][0] * signs, limbs[name][1]) for signs in (MIRROR, 1) for name in LIMB_CAPSULES]
    return np.array([ends for ends, _ in found]), np.array([radius for _, radius in found])

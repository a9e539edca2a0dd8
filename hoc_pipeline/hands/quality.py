"""The pass test. Everything is measured between the skin that is drawn and the container's real triangles."""

import numpy as np
from scipy.optimize import nnls
from scipy.spatial import KDTree

from hoc_pipeline.geometry.pose import frame_with_z, invert_pose, normalized, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.geometry.triangles import vertex_normals
from hoc_pipeline.hands.grasp import Measures
from hoc_pipeline.hands.limits import CONTACT_MM, FRICTION, MAX_PENETRATION_MM, MIN_FINGERS, MIN_OPPOSITION_DEG
from hoc_pipeline.hands.posed_arm import PosedArm
from hoc_pipeline.hands.rig import skinned
from hoc_pipeline.hands.skeleton import BONES, DIGIT_BONES
from hoc_pipeline.hands.sleeves import inside_loosest_sleeve
from hoc_pipeline.hands.solid import Solid, within

_CONE_TURNS = np.arange(8) * np.pi / 4
# A pyramid inside the friction cone about z, so friction is never overstated.
_CONE = np.stack([FRICTION * np.cos(_CONE_TURNS), FRICTION * np.sin(_CONE_TURNS), np.ones(8)], axis=1)
_NEIGHBOUR_M = 0.008  # no point in a digit is much farther than this from one of its vertices


def measure(posed: PosedArm, solid: Solid) -> Measures:
    vertices, bone_of_vertex = posed.vertices, posed.arm.weights.argmax(axis=1)
    distances_m, inside = solid.distances(vertices), solid.encloses(vertices)
    penetration_m = max(distances_m[inside].max(initial=0), depth_in_skin_m(vertices, posed.faces, solid))
    gaps_mm = np.full(len(BONES), np.inf)
    np.minimum.at(gaps_mm, bone_of_vertex, np.where(inside, 0, 1000 * distances_m))
    digit_gaps_mm = gaps_mm[DIGIT_BONES[:, 1:]].min(axis=1)  # a digit holds with its two outer bones

    touching = np.flatnonzero(gaps_mm <= CONTACT_MM)
    points, pushes = _contacts(posed, solid, touching)
    by_digit = normalized((touching == DIGIT_BONES[:, 1:, None]).any(axis=1) @ pushes)
    thumb, fingers = by_digit[0], normalized(by_digit[1:].sum(axis=0))
    opposition_deg = np.degrees(np.arccos(np.clip(thumb @ fingers, -1, 1))) if thumb.any() and fingers.any() else 0
    return Measures(
        penetration_mm=1000 * float(penetration_m),
        thumb_gap_mm=float(digit_gaps_mm[0]),
        fingers_touching=int((digit_gaps_mm[1:] <= CONTACT_MM).sum()),
        opposition_deg=float(opposition_deg),
        resists_forces=resists_forces(points, pushes),
        fingers_cross=fingers_cross(posed),
    )


def faults(measures: Measures) -> list[str]:
    """The parts of the test that a fitted grasp fails, in words."""
    assert measures.thumb_gap_mm is not None
    checks = {
        f"hand and container overlap by {measures.penetration_mm:.1f} mm": measures.penetration_mm > MAX_PENETRATION_MM,
        f"the thumb is {measures.thumb_gap_mm:.1f} mm away": measures.thumb_gap_mm > CONTACT_MM,
        f"fewer than {MIN_FINGERS} fingers touch": (measures.fingers_touching or 0) < MIN_FINGERS,
        "the thumb does not oppose the fingers": (measures.opposition_deg or 0) < MIN_OPPOSITION_DEG,
        "the container would slip": not measures.resists_forces,
        "fingers cross": measures.fingers_cross,
    }
    return [fault for fault, found in checks.items() if found]


def depth_in_skin_m(vertices: np.ndarray, faces: np.ndarray, solid: Solid) -> float:
    """How far the container's surface reaches into an arm."""
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    points = solid.between(low[2], high[2])
    x, y = points[:, 0], points[:, 1]
    skin = Triangles(vertices, faces)
    points = points[(x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1])]
    points = points[within(skin, points)]
    return float(np.linalg.norm(points - skin.closest(points)["points"], axis=1).max()) if len(points) else 0.0


def sleeve_touches(posed: PosedArm, solid: Solid) -> bool:
    """Whether any sleeve that the wardrobe can make might reach the container."""
    points = transform_points(invert_pose(posed.object_from_forearm).astype(np.float32), solid.samples)
    return bool(inside_loosest_sleeve(posed.arm, points).any())


def _contacts(posed: PosedArm, solid: Solid, bones: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One contact for each bone that has balls: (N, 3) points on the container and the unit pushes there.

    A push runs from the bone's nearest ball to the surface. That is the normal on a face, and defined on a rim too.
    """
    points, pushes = np.zeros((2, len(bones), 3))
    bone_of_ball = posed.arm.ball_weights.argmax(axis=1)
    for index, bone in enumerate(bones):
        mine = bone_of_ball == bone
        if mine.any():
            balls = skinned(posed.poses, posed.arm.balls[mine], posed.arm.ball_weights[mine])
            offsets = solid.triangles.closest(balls)["points"] - balls
            nearest = np.linalg.norm(offsets, axis=1).argmin()
            points[index], pushes[index] = balls[nearest] + offsets[nearest], normalized(offsets[nearest])
    return points, pushes


def resists_forces(points: np.ndarray, pushes: np.ndarray) -> bool:
    """Whether point contacts with friction can balance a force at the origin, both ways along each axis.

    The torque that it makes about the grip must be balanced too.
    """
    real = pushes.any(axis=1)
    if not real.any():
        return False
    forces = np.array([_CONE @ frame_with_z(push).T for push in pushes[real]])
    torques = np.cross(points[real, None], forces) / 0.05  # over a typical lever, so that both weigh alike
    wrenches = np.concatenate([forces, torques], axis=-1).reshape(-1, 6).T
    loads = np.vstack([np.eye(3, 6), -np.eye(3, 6)])
    return all(nnls(wrenches, load, maxiter=1000)[1] < 1e-6 for load in loads)


def fingers_cross(posed: PosedArm) -> bool:
    """Whether neighbouring fingertips have changed places, or one digit is sunk in another."""
    tips = posed.joints[8::4]
    across = posed.poses[-1, :3, 0]
    if (np.diff(tips @ across) <= 0).any():
        return True
    vertices, normals = posed.vertices, vertex_normals(posed.vertices, posed.faces)
    member = posed.arm.weights.argmax(axis=1) == DIGIT_BONES[..., None]  # (5, 3, V)
    for digit in range(5):
        body = np.flatnonzero(member[digit].any(axis=0))
        others = vertices[np.delete(member, digit, axis=0)[:, 1:].any(axis=(0, 1))]
        gaps, nearest = KDTree(vertices[body]).query(others, distance_upper_bound=_NEIGHBOUR_M)
        near = np.isfinite(gaps)
        surface = body[nearest[near]]
        if (((vertices[surface] - others[near]) * normals[surface]).sum(axis=1) > MAX_PENETRATION_MM / 1000).any():
            return True
    return False

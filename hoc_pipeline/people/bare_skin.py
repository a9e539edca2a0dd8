"""The skin that clothes leave bare, and how a hand joins it."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.pose import invert_pose, normalized, transform_points
from hoc_pipeline.geometry.triangles import vertex_normals
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.hands.rig import Arm, load_arms
from hoc_pipeline.hands.skin import Complexion, arm_parts, plain_skin, skin_face_vertices, skin_parts
from hoc_pipeline.people.holding import RIGID_M, estimated_wrist, grasp_side
from hoc_pipeline.people.meshing import placed, selected
from hoc_pipeline.people.patches import forearm_sides, measures
from hoc_pipeline.people.skeleton import SIDES, Side
from hoc_pipeline.people.surface import face_uv, load_atlas

_CUFF_M = 0.045  # behind the wrist: every long sleeve has begun by here


@dataclass(frozen=True, eq=False)
class PosedSkin:
    points: np.ndarray  # (V, 3) the whole surface in the camera frame
    normals: np.ndarray  # (V, 3)
    bare: np.ndarray  # (F,) bool


@dataclass(frozen=True, eq=False)
class _Regions:
    """(F,) masks of the surface's faces. Those of the forearms are in neither, since the baked arms draw them."""

    head: np.ndarray
    limbs: np.ndarray
    above_collar: np.ndarray
    forearm_sides: np.ndarray
    head_uv: np.ndarray  # (V, 2)


@cache
def _regions() -> _Regions:
    atlas = load_atlas()
    on_arms = np.isin(np.arange(len(atlas.faces)), [_join(0, side)[2] for side in SIDES])
    head, above_collar = ((measures()["crew"][atlas.faces] < depth_m).all(axis=1) for depth_m in (0.1, -0.045))
    uv = face_uv(atlas.points - atlas.eyes).astype(np.float32)
    return _Regions(head, ~head & ~on_arms, above_collar, forearm_sides(atlas.faces), uv)


def head_part(skin: PosedSkin, face: Material, wearer: bool) -> Part:
    """The head, neck and throat. The camera's wearer has only what is left below the chin."""
    regions = _regions()
    whole = Part(skin.points, load_atlas().faces, skin.normals, face, regions.head_uv)
    return selected(whole, skin.bare & regions.head & ~(regions.above_collar & wearer))


def limbs_part(skin: PosedSkin, complexion: Complexion, material: Material) -> tuple[Part, np.ndarray]:
    """Bare arms and legs, with the `forearm_sides` of their faces."""
    uv, colors = (np.tile(row.astype(np.float32), (len(skin.points), 1)) for row in (plain_skin()[0], complexion.back))
    chosen = skin.bare & _regions().limbs
    whole = Part(skin.points, load_atlas().faces, skin.normals, material, uv, colors)
    return selected(whole, chosen), _regions().forearm_sides[chosen]


@cache
def _faded(arm_index: int) -> Arm:
    """The arm, with the paleness of its inner side fading out before it meets the body's even skin."""
    arm = load_arms()[arm_index]
    along = arm.vertices @ arm.hand_from_forearm[:3, 2] / arm.forearm_stations[-1]
    return replace(arm, palmar=arm.palmar * np.interp(along, (0.25, 0.7), (1, 0)))


@cache
def _join(arm_index: int, side: Side) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The arm's vertices that follow the surface, and the surface's own numbers for them.

    Then, for each face of the arm's skin, the surface's face that it is: -1 on the hand, and -2 on the dome.
    """
    arm, atlas = load_arms()[arm_index], load_atlas()
    of_arm = atlas.of_arm[side]
    following = np.flatnonzero(arm.vertices[: len(of_arm)] @ arm.hand_from_forearm[:3, 2] > RIGID_M)
    numbers = {frozenset(face): number for number, face in enumerate(atlas.faces.tolist())}
    faces = [
        -2 if max(face) >= len(of_arm) else numbers.get(frozenset(of_arm[face].tolist()), -1)
        for face in skin_face_vertices().tolist()
    ]
    return following, of_arm[following], np.array(faces)


def hand_parts(arm_index: int, side: Side, vertices: np.ndarray, skin: PosedSkin, complexion: Complexion) -> list[Part]:
    """The skin and nails of a baked arm at (V, 3) posed vertices. Beyond the wrist it becomes the body's forearm."""
    arm, left = _faded(arm_index), side == "left"
    following, on_surface, surface_faces = _join(arm_index, side)
    vertices = vertices.astype(np.float32)
    vertices[following] = skin.points[on_surface]
    normals = vertex_normals(vertices, arm.faces).astype(np.float32) * (-1 if left else 1)
    normals[following] = skin.normals[on_surface]
    hand, nails = arm_parts(arm, vertices, normals, left, complexion)
    return [selected(hand, np.r_[skin.bare, False, True][surface_faces]), nails]


def own_hand_part(grasp: Grasp, camera_from_grasp: np.ndarray, complexion: Complexion) -> Part:
    """A user's mesh, as far as the cuff."""
    wrist = estimated_wrist(grasp)
    part = placed(skin_parts(grasp, complexion)[0], invert_pose(wrist.grasp_from_wrist))
    points, covered = part.vertices.copy(), part.vertices[:, 2] > _CUFF_M
    # A long triangle that starts outside the cuff must end inside it.
    points[covered, :2] *= np.minimum(wrist.radius_m / np.linalg.norm(points[covered, :2], axis=1, keepdims=True), 1)
    points[covered, 2] = np.minimum(points[covered, 2], _CUFF_M + 0.02)
    shown = selected(replace(part, vertices=points), ~covered[part.faces].all(axis=1))
    return placed(shown, camera_from_grasp @ wrist.grasp_from_wrist)


def close_cuff(grasp: Grasp, camera_from_wrist: np.ndarray, cloth: np.ndarray, under: np.ndarray) -> None:
    """Widens a sleeve's (V, 3) layer to go round a user's mesh, and runs its lip in to the axis, in place."""
    atlas = load_atlas()
    near = (atlas.reach > 1.4) & ((atlas.points[:, 0] > 0) == SIDES.index(grasp_side(grasp)))
    local = transform_points(invert_pose(camera_from_wrist), cloth[near])
    spokes = local * (1, 1, 0)
    widening_m = np.maximum(estimated_wrist(grasp).radius_m + 0.002 - np.linalg.norm(spokes, axis=1), 0)
    widened = local + normalized(spokes) * (widening_m * np.interp(atlas.reach[near], (1.4, 1.65), (0, 1)))[:, None]
    cloth[near], under[near] = (transform_points(camera_from_wrist, points) for points in (widened, local - spokes))

"""Skin and nails in any tone."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.triangles import vertex_normals
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.hands.rig import ASSETS, Arm, load_arms
from hoc_pipeline.objects.shading import shaded_part
from hoc_pipeline.pictures.images import linear_from_srgb, read_image

# sRGB albedo from the palest skin to the darkest, at equal steps of `tone`. Palms and nail beds hold little melanin,
# so they darken far less than the back of the hand.
_BACK = ((226, 188, 168), (212, 168, 140), (192, 146, 112), (160, 114, 82), (118, 80, 56), (70, 48, 38))
_PALM = ((230, 186, 170), (220, 174, 152), (208, 162, 134), (194, 146, 116), (174, 126, 100), (150, 106, 84))
_NAIL = ((226, 182, 174), (220, 174, 164), (210, 164, 150), (192, 144, 126), (170, 124, 106), (140, 100, 86))
_PALE_FLUSH, _DARK_FLUSH = np.array([0.95, 0.76, 0.76]), np.array([0.8, 0.72, 0.72])  # dark knuckles brown, not redden
_FREE_EDGE = linear_from_srgb(np.array([224, 208, 190]) / 255)
_VARNISHES = linear_from_srgb(
    np.array([(150, 20, 32), (214, 120, 140), (84, 22, 44), (226, 214, 206), (30, 34, 60)]) / 255
)
_VARNISHED_SHARE = 0.08


@dataclass(frozen=True, eq=False)
class Complexion:
    """One person's skin. Colours are linear albedo."""

    tone: float  # from 0, the palest, to 1
    back: np.ndarray  # (3,) the back of the hand, and the rest of the body
    palm: np.ndarray  # (3,)
    flush: np.ndarray  # (3,) multiplies the colour of knuckles and tips
    roughness: float
    varnish: np.ndarray | None  # (3,) on the nails


@cache
def _detail() -> np.ndarray:
    return read_image(ASSETS / "skin.png")


@cache
def _layout(nails: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nails or the rest of any arm, as the arm's vertex and the uv of each corner, and faces of corners."""
    arm = load_arms()[0]
    corners, faces = np.unique(arm.uv_faces[arm.nail_faces == nails], return_inverse=True)
    return arm.uv_vertices[corners], arm.uv[corners], faces.reshape(-1, 3).astype(np.int32)


@cache
def _free_edge(arm: Arm) -> np.ndarray:
    """(V, 1) for the nails' vertices: the pale end."""
    to_tip_m = np.linalg.norm(arm.vertices[_layout(True)[0], None] - arm.joints[4::4], axis=-1).min(axis=1)
    return np.interp(to_tip_m, (0.005, 0.008), (0.5, 0))[:, None]


@lru_cache(maxsize=12)
def _normals(grasp: Grasp) -> np.ndarray:
    return vertex_normals(grasp.vertices, grasp.faces).astype(np.float32)


@lru_cache(maxsize=12)
def _plain(grasp: Grasp) -> Part:
    return shaded_part(grasp.vertices, grasp.faces, Material(), crease_deg=75)


def _albedo(ramp: tuple[tuple[int, int, int], ...], tone: float) -> np.ndarray:
    steps = np.linspace(0, 1, len(ramp))
    return linear_from_srgb(np.array([np.interp(tone, steps, channel) for channel in np.transpose(ramp)]) / 255)


def draw_complexion(rng: np.random.Generator, varnished_share: float = _VARNISHED_SHARE) -> Complexion:
    tone = rng.random()
    undertone = 1 + rng.uniform(-1, 1) * np.array([0.03, -0.03, 0.06])  # from olive to rosy
    roughness = rng.uniform(0.42, 0.58)
    flush = 1 + rng.uniform(0.5, 1) * (_PALE_FLUSH + tone * (_DARK_FLUSH - _PALE_FLUSH) - 1)
    varnish = rng.choice(_VARNISHES) if rng.random() < varnished_share else None
    back, palm = (_albedo(ramp, tone) * undertone for ramp in (_BACK, _PALM))
    return Complexion(tone, back, palm, flush, roughness, varnish)


def skin_material(complexion: Complexion) -> Material:
    return Material(texture=_detail(), roughness=complexion.roughness, ior=1.4)


def plain_skin() -> tuple[np.ndarray, np.ndarray]:
    """A (2,) uv at the elbow, where the skin's texture has no marks, and the (3,) linear colour that it has there."""
    arm = load_arms()[0]
    uv, (height, width) = arm.uv[arm.uv_faces[-1, 0]], _detail().shape[:2]
    return uv, linear_from_srgb(_detail()[int((1 - uv[1]) * height), int(uv[0] * width)])


def skin_face_vertices() -> np.ndarray:
    """(F, 3): the arm's vertices at each face of the first of `arm_parts`."""
    used, _, faces = _layout(False)
    return used[faces]


def arm_parts(
    arm: Arm, vertices: np.ndarray, normals: np.ndarray, left: bool, complexion: Complexion
) -> tuple[Part, Part]:
    """The skin and the nails, at the arm's posed (V, 3) vertices."""

    def part(nails: bool, material: Material, colors: np.ndarray) -> Part:
        used, uv, faces = _layout(nails)
        wound = faces[:, ::-1].copy() if left else faces
        return Part(
            vertices.take(used, axis=0), wound, normals.take(used, axis=0), material, uv, colors.astype(np.float32)
        )

    colors = complexion.back + arm.palmar[:, None] * (complexion.palm - complexion.back)
    colors *= 1 + arm.flush[:, None] * (complexion.flush - 1)
    bed = _albedo(_NAIL, complexion.tone)
    nail_colors, nail_roughness = bed + _free_edge(arm) * (_FREE_EDGE - bed), 0.32
    if complexion.varnish is not None:
        nail_colors[:], nail_roughness = complexion.varnish, 0.12
    skin = part(False, skin_material(complexion), colors[_layout(False)[0]])
    return skin, part(True, Material(roughness=nail_roughness), nail_colors)


def skin_parts(grasp: Grasp, complexion: Complexion) -> tuple[Part, ...]:
    """The grasp's own triangles, unmoved."""
    if grasp.arm is None or grasp.grasp_from_forearm is None:
        material = Material(tuple(complexion.back.tolist()), roughness=complexion.roughness)
        return (replace(_plain(grasp), material=material),)
    left = bool(np.linalg.det(grasp.grasp_from_forearm) < 0)
    return arm_parts(load_arms()[grasp.arm], grasp.vertices, _normals(grasp), left, complexion)

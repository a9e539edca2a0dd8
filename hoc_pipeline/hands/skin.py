"""Skin and nails in any tone."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.triangles import vertex_normals
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.hands.rig import ASSETS, load_arms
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
class _Bare:
    """What a grasp's skin is in every frame."""

    skin: Part
    nails: Part
    palmar: np.ndarray  # (V, 1) for `skin`'s vertices
    flush: np.ndarray  # (V, 1)
    free_edge: np.ndarray  # (V, 1) for `nails`' vertices: the pale end


@cache
def _detail() -> np.ndarray:
    return read_image(ASSETS / "skin.png")


@lru_cache(maxsize=12)
def _bare(grasp: Grasp) -> _Bare:
    assert grasp.arm is not None and grasp.grasp_from_forearm is not None
    arm = load_arms()[grasp.arm]
    normals = vertex_normals(grasp.vertices, grasp.faces).astype(np.float32)
    uv_faces = arm.uv_faces if np.linalg.det(grasp.grasp_from_forearm) > 0 else arm.uv_faces[:, ::-1]

    def part(chosen: np.ndarray) -> tuple[Part, np.ndarray]:
        corners, faces = np.unique(uv_faces[chosen], return_inverse=True)
        used = arm.uv_vertices[corners]
        return Part(
            grasp.vertices[used], faces.reshape(-1, 3).astype(np.int32), normals[used], uv=arm.uv[corners]
        ), used

    (skin, on_skin), (nails, on_nails) = part(~arm.nail_faces), part(arm.nail_faces)
    to_tip_m = np.linalg.norm(arm.vertices[on_nails, None] - arm.joints[4::4], axis=-1).min(axis=1)
    free_edge = np.interp(to_tip_m, (0.005, 0.008), (0.5, 0))
    return _Bare(skin, nails, arm.palmar[on_skin, None], arm.flush[on_skin, None], free_edge[:, None])


@lru_cache(maxsize=12)
def _plain(grasp: Grasp) -> Part:
    return shaded_part(grasp.vertices, grasp.faces, Material(), crease_deg=75)


def _albedo(ramp: tuple[tuple[int, int, int], ...], tone: float) -> np.ndarray:
    steps = np.linspace(0, 1, len(ramp))
    return linear_from_srgb(np.array([np.interp(tone, steps, channel) for channel in np.transpose(ramp)]) / 255)


def skin_parts(grasp: Grasp, tone: float, rng: np.random.Generator) -> tuple[Part, ...]:
    """The grasp's own triangles, unmoved. `tone` runs from 0, the palest, to 1."""
    undertone = 1 + rng.uniform(-1, 1) * np.array([0.03, -0.03, 0.06])  # from olive to rosy
    back, roughness = _albedo(_BACK, tone) * undertone, rng.uniform(0.42, 0.58)
    if grasp.arm is None:
        return (replace(_plain(grasp), material=Material(tuple(back.tolist()), roughness=roughness)),)

    bare = _bare(grasp)
    colors = back + bare.palmar * (_albedo(_PALM, tone) * undertone - back)
    flushed = _PALE_FLUSH + tone * (_DARK_FLUSH - _PALE_FLUSH)
    colors *= 1 + bare.flush * rng.uniform(0.5, 1) * (flushed - 1)
    bed = _albedo(_NAIL, tone)
    nail_colors, nail_roughness = bed + bare.free_edge * (_FREE_EDGE - bed), 0.32
    if rng.random() < _VARNISHED_SHARE:
        nail_colors[:], nail_roughness = rng.choice(_VARNISHES), 0.12
    skin, nails = Material(texture=_detail(), roughness=roughness, ior=1.4), Material(roughness=nail_roughness)
    return (
        replace(bare.skin, material=skin, colors=colors.astype(np.float32)),
        replace(bare.nails, material=nails, colors=nail_colors.astype(np.float32)),
    )

"""A grasp's look in one frame: skin, nails and perhaps a sleeve."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.geometry.pose import transform_points
from hoc_pipeline.geometry.triangles import grid_faces
from hoc_pipeline.hands.fabrics import make_fabric
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.hands.rig import Arm, load_arms
from hoc_pipeline.hands.skin import draw_complexion, skin_parts
from hoc_pipeline.hands.sleeves import CUFFS, cut_sleeve

SLEEVED_SHARE = 0.7
_GIRTH_M = 0.24  # of a typical sleeve, which keeps a fabric's tiles square


@dataclass(frozen=True, eq=False)
class DressedArm:
    parts: tuple[Part, ...]  # in the grasp's frame
    skin_tone: float  # from 0, the palest, to 1


def dress(grasp: Grasp, seed: int) -> DressedArm:
    """The skin is exactly the surface that was measured, and a sleeve stays within the grasp's envelope."""
    rng = derive_rng(seed, "wardrobe")
    complexion = draw_complexion(rng)
    parts = skin_parts(grasp, complexion)
    if grasp.arm is not None and grasp.grasp_from_forearm is not None and rng.random() < SLEEVED_SHARE:
        parts += (_sleeve_part(load_arms()[grasp.arm], grasp.grasp_from_forearm, rng),)
    return DressedArm(parts, complexion.tone)


def _sleeve_part(arm: Arm, grasp_from_forearm: np.ndarray, rng: np.random.Generator) -> Part:
    sleeve = cut_sleeve(arm, list(CUFFS.values())[rng.integers(len(CUFFS))], rng)
    rings, columns = sleeve.shade.shape
    tiles = rng.integers(3, 6)
    uv = np.stack(np.meshgrid(np.linspace(0, tiles, columns), sleeve.run_m * tiles / _GIRTH_M), axis=-1)
    faces = _sleeve_faces(rings, columns)
    return Part(
        transform_points(grasp_from_forearm, sleeve.points.reshape(-1, 3)).astype(np.float32),
        faces if np.linalg.det(grasp_from_forearm) > 0 else faces[:, ::-1].copy(),
        (sleeve.normals.reshape(-1, 3) @ grasp_from_forearm[:3, :3].T).astype(np.float32),
        make_fabric(rng),
        uv.reshape(-1, 2).astype(np.float32),
        np.repeat(sleeve.shade.reshape(-1, 1), 3, axis=1).astype(np.float32),
    )


@cache
def _sleeve_faces(rings: int, columns: int) -> np.ndarray:
    """Two triangles a cell, but one in the last row, which meets in a point."""
    return np.vstack([grid_faces(rings, columns)[::2], grid_faces(rings - 1, columns)[1::2]])

"""Pieces of the surface with clean edges, which is what clothes are made of."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy import sparse

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.triangles import vertex_normals
from hoc_pipeline.people.skeleton import BONES
from hoc_pipeline.people.surface import load_atlas

_FAR = 10.0  # beyond every measure
_ROUNDING_M = 0.05  # cloth is laid flat as if the shoulders had this radius
_TRUNK_RADIUS_M, _LEG_RADIUS_M = 0.145, 0.07
_ARM_LENGTH_M, _ARM_RADIUS_M = 0.26, 0.048  # of a typical sleeve's half, which keeps a fabric's tiles square
_EDGE_SHADE, _INSIDE_SHADE = 0.75, 0.25


@dataclass(frozen=True)
class Band:
    """Where one of `measures()` lies between two values."""

    measure: str
    low: float = -_FAR
    high: float = _FAR


@cache
def measures() -> dict[str, np.ndarray]:
    """(V,) values to cut along. Lengths are metres on the mean build."""
    atlas = load_atlas()
    x, y, z = (atlas.points - atlas.joints["neck"]).T
    below_head = 1 - atlas.weights[:, BONES["head"]]
    crew = np.linalg.norm([x, y - 0.028, np.minimum(z - 0.07, 0)], axis=0) * below_head - 0.108
    in_front = np.clip(y / 0.04, 0, 1) * below_head
    hip_m, ankle_m = atlas.joints["right_thigh"][2], atlas.joints["right_foot"][2]
    arm = np.array([atlas.joints[f"right_{bone}"] for bone in ("upper_arm", "forearm", "hand")])
    on_axis = np.stack([np.interp(np.abs(x), arm[:, 0], coordinate) for coordinate in arm.T], axis=1)
    off_axis = (np.c_[np.abs(x), atlas.points[:, 1:]] - on_axis) * (1, 0.5, 0.55)
    return {
        # How far below a neckline.
        "crew": crew,
        "scoop": crew - 0.018 - 0.035 * in_front * np.exp(-np.square(x / 0.075)),
        "vee": crew - 0.065 * in_front * np.maximum(1 - np.abs(x) / 0.07, 0),
        "height": atlas.points[:, 2] - hip_m + atlas.on_arm,  # above the hip joints; the arms count as high
        "leg": (hip_m - atlas.points[:, 2]) / (hip_m - ankle_m) - 2 * atlas.on_arm,  # 0 at the hip, 1 at the ankle
        "reach": atlas.reach,
        "armhole": np.linalg.norm(off_axis, axis=1) - 0.056 - 0.1 * np.maximum(atlas.reach - 0.3, 0),  # into a vest
        "around_arm": atlas.around_arm,
        "front": np.abs(x) + 3 * np.maximum(0.02 - y, 0),  # from the line down the chest
    }


def inside(bands: tuple[Band, ...]) -> np.ndarray:
    """(V,) bool."""
    return np.all([(measures()[band.measure] > band.low) & (measures()[band.measure] < band.high) for band in bands], 0)


@cache
def _flat_layouts() -> np.ndarray:
    """(V, 2, 2) metres: where each vertex is on the cloth of the trunk and legs, and on that of a sleeve."""
    atlas = load_atlas()
    x, y, z = atlas.points.T
    legs = np.array([atlas.joints[f"right_{bone}"] for bone in ("foot", "shin", "thigh")])
    leg_x, leg_y = (np.interp(z, legs[:, 2], legs[:, axis]) for axis in (0, 1))
    # The front and the back mirror each other, so that they meet without a seam.
    round_leg = legs[2, 0] + _LEG_RADIUS_M * np.arctan2(np.abs(x) - leg_x, np.abs(y - leg_y))
    round_trunk = _TRUNK_RADIUS_M * np.arctan2(np.abs(x), 1.35 * np.abs(y - atlas.joints["neck"][1] - 0.01))
    over_shoulders = np.abs(x + _ROUNDING_M * atlas.normals[:, 0])
    low, high = (np.interp(measures()["height"], span, (0, 1)) for span in ((-0.14, 0), (0.28, 0.42)))
    across = round_leg + low * (round_trunk - round_leg) + high * (over_shoulders - round_trunk)
    flat = np.c_[np.sign(x) * across, z + high * _ROUNDING_M * atlas.normals[:, 2]]
    return np.stack([flat, np.c_[_ARM_RADIUS_M * atlas.around_arm, _ARM_LENGTH_M * atlas.reach]], axis=1)


@cache
def _forearm_marks() -> np.ndarray:
    """(V, 2): how far past the elbow, and how far to the right."""
    return np.c_[load_atlas().reach - 1, load_atlas().points[:, 0]]


def forearm_sides(faces: np.ndarray, blend: sparse.csr_array | None = None) -> np.ndarray:
    """(F,) 0 for a face on the left forearm, 1 on the right, and -1 elsewhere."""
    past_elbow, x = (_forearm_marks() if blend is None else blend @ _forearm_marks())[faces].min(axis=1).T
    return np.where(past_elbow > -0.03, x > 0, -1).astype(np.int8)


@dataclass(frozen=True, eq=False)
class Patch:
    """A sheet, and along its edge a lip that runs in to the layer beneath, so that no opening shows a gap."""

    blend: sparse.csr_array  # (P, V): its points as blends of the surface's vertices. The lip's inner ones come last.
    inner_count: int
    faces: np.ndarray  # (F, 3) of points
    corners: np.ndarray  # (C,) the point of each corner. A point has two on the seam of a sleeve.
    corner_faces: np.ndarray  # (F, 3) of corners
    flat_m: np.ndarray  # (C, 2) on the flat cloth
    shade: np.ndarray  # (P,)
    forearm_sides: np.ndarray  # (F,)

    def part(self, outer: np.ndarray, under: np.ndarray, shade: np.ndarray, fabric: Material, tile_m: float) -> Part:
        """`outer` and `under` are (V, 3) layers over the whole surface, and `shade` is (V,)."""
        blended = self.blend @ np.column_stack([outer, shade, under])
        points = blended[:, :3]
        points[len(points) - self.inner_count :] = blended[len(points) - self.inner_count :, 4:]
        normals = vertex_normals(points, self.faces).astype(np.float32)
        colors = np.repeat((self.shade * blended[:, 3])[self.corners, None], 3, axis=1)
        return Part(
            points.take(self.corners, 0),
            self.corner_faces,
            normals.take(self.corners, 0),
            fabric,
            self.flat_m / tile_m,
            colors,
        )


def _clipped(blend: sparse.csr_array, faces: np.ndarray, values: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """What is left where the surface's (V,) values are positive."""
    values = blend @ values
    kept = values[faces] > 0
    counts = kept.sum(axis=1)
    crossed = (counts == 1) | (counts == 2)
    # Each crossed face is turned so that the vertex that is alone on its side comes first.
    alone = np.argmax(kept[crossed] == (counts[crossed] == 1)[:, None], axis=1)
    a, b, c = np.take_along_axis(faces[crossed], (alone[:, None] + np.arange(3)) % 3, axis=1).T
    ends = np.sort([np.r_[a, a], np.r_[b, c]], axis=0).astype(np.int64)
    codes, numbers = np.unique(ends[0] * len(values) + ends[1], return_inverse=True)
    first, second = np.divmod(codes, len(values))
    share = np.clip(values[first] / (values[first] - values[second]), 0.01, 0.99)  # so that no face is a mere line
    added = sparse.diags_array(1 - share) @ blend[first] + sparse.diags_array(share) @ blend[second]
    ab, ac = len(values) + numbers.reshape(2, -1)
    tip = counts[crossed] == 1
    faces = np.vstack([faces[counts == 3], np.c_[a, ab, ac][tip], np.c_[ab, b, c][~tip], np.c_[ab, c, ac][~tip]])
    used, faces = np.unique(faces, return_inverse=True)
    return sparse.vstack([blend, added], format="csr")[used], faces.reshape(-1, 3)


@lru_cache(maxsize=256)
def cut_patch(bands: tuple[Band, ...]) -> Patch:
    atlas = load_atlas()
    blend, faces = sparse.eye_array(len(atlas.points), format="csr"), atlas.faces
    for band in bands:
        for sign, bound in ((1, band.low), (-1, band.high)):
            if abs(bound) < _FAR:
                blend, faces = _clipped(blend, faces, sign * (measures()[band.measure] - bound))
    count = blend.shape[0]
    starts, ends = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    on_edge = ~np.isin(starts * count + ends, ends * count + starts)
    rim, numbers = np.unique([starts[on_edge], ends[on_edge]], return_inverse=True)
    start, end = count + numbers.reshape(2, -1)
    faces = np.vstack([faces, np.c_[end, start, start + len(rim)], np.c_[end, start + len(rim), end + len(rim)]])
    blend = blend[np.r_[np.arange(count), rim, rim]].astype(np.float32)

    on_sleeve = (blend @ atlas.on_arm)[faces].mean(axis=1, keepdims=True) > 0.5
    codes, corner_faces = np.unique(2 * faces + on_sleeve, return_inverse=True)
    flat_m = (blend @ _flat_layouts().reshape(-1, 4)).reshape(-1, 2)[codes].astype(np.float32)
    shade = np.repeat(np.array([1, _EDGE_SHADE, _INSIDE_SHADE], np.float32), (count, len(rim), len(rim)))
    corner_faces = corner_faces.reshape(-1, 3).astype(np.int32)
    return Patch(blend, len(rim), faces, codes // 2, corner_faces, flat_m, shade, forearm_sides(faces, blend))

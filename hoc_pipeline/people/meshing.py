"""Quick ways to make, move, join and divide the small parts of a person."""

from dataclasses import replace
from functools import cache

import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.pose import normalized, transform_points
from hoc_pipeline.geometry.triangles import grid_faces, vertex_normals

_grid_faces = cache(grid_faces)


def rings_part(rings: np.ndarray, colors: np.ndarray, material: Material, uv: np.ndarray | None = None) -> Part:
    """A smooth skin over (R, C, 3) closed rings, which run anticlockwise as seen from the last one's end.

    `colors` broadcast to the rings. `uv` is (R, C, 2).
    """
    points, faces = rings.reshape(-1, 3).astype(np.float32), _grid_faces(*rings.shape[:2], closed=True)
    normals = vertex_normals(points, faces).astype(np.float32)
    colors = np.broadcast_to(colors, rings.shape).reshape(-1, 3).astype(np.float32)
    return Part(points, faces, normals, material, None if uv is None else uv.reshape(-1, 2).astype(np.float32), colors)


def tube_rings(path: np.ndarray, radii_m: np.ndarray | float, guide: tuple[float, ...], sides: int) -> np.ndarray:
    """(N, sides, 3) rings about an (N, 3) path that nowhere runs along `guide`."""
    along = normalized(np.gradient(path, axis=0))
    across = normalized(np.cross(guide, along))
    turns = np.linspace(0, 2 * np.pi, sides, endpoint=False)[:, None]
    spokes = np.cos(turns) * across[:, None] + np.sin(turns) * np.cross(along, across)[:, None]
    return path[:, None] + np.reshape(radii_m, (-1, 1, 1)) * spokes


def placed(part: Part, pose: np.ndarray) -> Part:
    """After a (4, 4) pose, which may be a reflection."""
    single = pose.astype(np.float32)
    faces = part.faces if np.linalg.det(pose) > 0 else part.faces[:, ::-1].copy()
    vertices, normals = transform_points(single, part.vertices), part.normals @ single[:3, :3].T
    return replace(part, vertices=vertices, faces=faces, normals=normals)


def selected(part: Part, chosen: np.ndarray) -> Part:
    """The faces that an (F,) mask marks, with only the vertices that they use."""
    faces, used = part.faces.compress(chosen, axis=0).astype(np.intp), np.zeros(len(part.vertices), bool)
    used[faces] = True
    kept = np.flatnonzero(used)
    uv, colors = (None if values is None else values.take(kept, axis=0) for values in (part.uv, part.colors))
    numbers = np.cumsum(used, dtype=np.int32) - 1
    return Part(part.vertices.take(kept, 0), numbers[faces], part.normals.take(kept, 0), part.material, uv, colors)

"""Bodies as Cycles needs them: a coarse mesh to cast shadows, which glows with about their colours."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.rendering.matt import MattShader, mean_albedo
from hoc_pipeline.rendering.subject import Body, Crowd

# Vertices are merged within cells: small ones beside the main container, where a free hand may touch it.
_NEAR_M, _FINE_CELL_M, _COARSE_CELL_M = 0.05, 0.006, 0.03
_NEAREST_M = 0.05
_OPEN_SHARE = 0.8  # of the light, that a body does not keep from itself


@dataclass(frozen=True, eq=False)
class Proxy:
    vertices: np.ndarray  # (V, 3) in the camera frame
    faces: np.ndarray  # (F, 3)
    uv: np.ndarray  # (V, 2): where the camera sees each vertex
    radiance: np.ndarray  # (V, 3)


def proxy_for(crowd: Crowd, main: Body, camera: Camera, matt: MattShader) -> Proxy:
    """All of the people but the arms that hold containers."""
    vertices, faces = merged_triangles(crowd.rest)
    main_m = main.points_m
    near = ((vertices > main_m.min(axis=1) - _NEAR_M) & (vertices < main_m.max(axis=1) + _NEAR_M)).all(axis=1)
    cells = np.floor(vertices / np.where(near, _FINE_CELL_M, _COARSE_CELL_M)[:, None]).astype(np.int64)
    _, merged, counts = np.unique(cells @ (2, 2 << 20, 2 << 40) + near, return_inverse=True, return_counts=True)
    parts = crowd.rest
    albedo = np.repeat([mean_albedo(part) for part in parts], [len(part.vertices) for part in parts], axis=0)
    vertices, normals, albedo = (
        np.stack([np.bincount(merged, column) for column in values.T], axis=1) / counts[:, None]
        for values in (vertices, np.concatenate([part.normals for part in parts]), albedo)
    )
    radiance = _OPEN_SHARE * albedo * matt.unshadowed_radiance(normals.T, vertices.mean(axis=0)).T
    faces = merged[faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    u, v = (camera.project(np.maximum(vertices, (-np.inf, -np.inf, _NEAREST_M))) + 0.5).T
    return Proxy(vertices, faces, np.stack([u / camera.width, 1 - v / camera.height], axis=1), radiance)

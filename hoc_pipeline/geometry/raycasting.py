"""Rays and distances against triangles, by Open3D on one thread."""

import numpy as np
import open3d as o3d


class Triangles:
    """A mesh prepared for queries in its own frame."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        self._scene = o3d.t.geometry.RaycastingScene(nthreads=1)
        self._scene.add_triangles(_tensor(vertices), o3d.core.Tensor.from_numpy(faces.astype(np.uint32, order="C")))

    def cast(self, origins: np.ndarray, directions: np.ndarray) -> dict[str, np.ndarray]:
        """Open3D's result for (..., 3) rays. `t_hit` is in lengths of the direction, and inf for a miss."""
        hits = self._scene.cast_rays(_rays(origins, directions), nthreads=1)
        return {name: values.numpy() for name, values in hits.items()}

    def blocked(self, origins: np.ndarray, directions: np.ndarray, far: float = np.inf) -> np.ndarray:
        """(...,) bool: whether each ray meets a triangle within `far` lengths of its direction."""
        return self._scene.test_occlusions(_rays(origins, directions), tfar=far, nthreads=1).numpy()

    def crossings(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """(...,) how many triangles each ray meets."""
        return self._scene.count_intersections(_rays(origins, directions), nthreads=1).numpy()

    def closest(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """Open3D's result (`points`, `primitive_ids`, `primitive_normals`) for (..., 3) points."""
        found = self._scene.compute_closest_points(_tensor(points), nthreads=1)
        return {name: values.numpy() for name, values in found.items()}


def _tensor(values: np.ndarray) -> o3d.core.Tensor:
    return o3d.core.Tensor.from_numpy(np.ascontiguousarray(values, np.float32))


def _rays(origins: np.ndarray, directions: np.ndarray) -> o3d.core.Tensor:
    rays = np.empty((*np.broadcast_shapes(np.shape(origins), np.shape(directions))[:-1], 6), np.float32)
    for axis in range(3):  # several times quicker than copying rows of three
        rays[..., axis], rays[..., 3 + axis] = origins[..., axis], directions[..., axis]
    return o3d.core.Tensor.from_numpy(rays)

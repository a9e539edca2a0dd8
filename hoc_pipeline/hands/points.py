"""Points spread over triangle meshes."""

import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.triangles import surface_samples


def scatter(vertices: np.ndarray, faces: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Places spread by area, the same on every call: (count, 3) corner vertices and their (count, 3, 1) shares."""
    chosen, shares = surface_samples(vertices, faces, count, derive_rng("scatter"), evenly=True)
    return faces[chosen], shares[..., None]


def points_on_faces(vertices: np.ndarray, faces: np.ndarray, count: int) -> np.ndarray:
    corners, shares = scatter(vertices, faces, count)
    return (vertices[corners] * shares).sum(axis=1)


def points_on_edges(vertices: np.ndarray, edges: np.ndarray, spacing_m: float) -> np.ndarray:
    """Points inside (E, 2) edges, at most `spacing_m` from each other and from the ends."""
    starts, spans = vertices[edges[:, 0]], vertices[edges[:, 1]] - vertices[edges[:, 0]]
    counts = (np.linalg.norm(spans, axis=1) / spacing_m).astype(int)
    edge = np.repeat(np.arange(len(edges)), counts)
    rank = np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge] + 1
    return starts[edge] + spans[edge] * (rank / (counts[edge] + 1))[:, None]


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """(count,) indices of points that lie as far from each other as a greedy choice can put them."""
    chosen = np.zeros(count, int)
    gaps = np.full(len(points), np.inf)
    for rank in range(1, count):
        gaps = np.minimum(gaps, np.square(points - points[chosen[rank - 1]]).sum(axis=1))
        chosen[rank] = gaps.argmax()
    return chosen

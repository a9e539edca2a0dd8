"""Making and measuring triangles, as (V, 3) vertices and (F, 3) faces."""

import numpy as np

_WELD_SHARE = 1e-6  # of the mesh's extent: vertices closer than this are one point


def grid_faces(rows: int, columns: int, *, closed: bool = False) -> np.ndarray:
    """Triangles over a row-major grid, facing a viewer who sees columns run right and rows run up.

    `closed` joins the last column to the first.
    """
    index = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    if closed:
        index = np.hstack([index, index[:, :1]])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def area_vectors(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(F, 3): each face's normal times its area."""
    # One coordinate at a time, which is several times quicker than `np.cross` on rows.
    corners = np.ascontiguousarray(vertices.T).take(faces.T, axis=1)
    (ux, uy, uz), (vx, vy, vz) = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    return np.stack([uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx], axis=1) / 2


def face_areas(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(F,)."""
    return np.linalg.norm(area_vectors(vertices, faces), axis=1)


def surface_samples(
    vertices: np.ndarray, faces: np.ndarray, count: int, rng: np.random.Generator, *, evenly: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Places spread by area: (count,) face numbers, and the (count, 3) share of each of that face's corners.

    `evenly` gives each face its due number of places, rather than that many on average.
    """
    totals = np.cumsum(face_areas(vertices, faces), dtype=float)
    shares = (np.arange(count) + 0.5) / count if evenly else rng.random(count)
    return np.searchsorted(totals, shares * totals[-1]), rng.dirichlet(np.ones(3), count)


def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(V, 3) unit, weighted by area."""
    corners, areas = faces.ravel().astype(np.intp), area_vectors(vertices, faces).T.astype(float)
    x, y, z = (np.bincount(corners, np.repeat(row, 3), len(vertices)) for row in areas)
    lengths = np.maximum(np.sqrt(x * x + y * y + z * z), 1e-20)
    return np.stack([x / lengths, y / lengths, z / lengths], axis=1)


def edge_ids(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(F, 3) numbers for the edges from each corner to the next, equal for edges at the same place."""
    places = welded_ids(vertices)[faces]
    ends = np.sort(np.stack([places, np.roll(places, -1, axis=1)], axis=-1), axis=-1)
    return np.unique(ends @ (places.max() + 1, 1), return_inverse=True)[1].reshape(faces.shape)


def welded_ids(vertices: np.ndarray) -> np.ndarray:
    """(V,) numbers that are equal for vertices at the same place."""
    low = vertices.min(axis=0)
    cells = np.rint((vertices - low) / (np.ptp(vertices, axis=0).max() * _WELD_SHARE)).astype(np.int64)
    return np.unique(cells @ (1 << 42, 1 << 21, 1), return_inverse=True)[1]

"""Thins a mesh by dropping vertices. Those that stay are unmoved, so every build can share the result."""

import heapq

import numpy as np

from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.geometry.triangles import area_vectors

_LEAST_AGREEMENT = 0.6  # the cosine between a face's normals before and after a collapse


def simplified(vertices: np.ndarray, faces: np.ndarray, error_m: np.ndarray, length_m: np.ndarray) -> np.ndarray:
    """(F, 3) faces after collapsing edges, cheapest first.

    A vertex moves onto a neighbour while its error over `error_m` plus the edge's length over `length_m`, both (V,), is
    under 1. The error is the root mean square distance from the planes of the faces that it stands for.
    """
    faces, points = faces.copy(), np.c_[vertices, np.ones(len(vertices))]
    normals = normalized(area_vectors(vertices, faces))
    planes = np.c_[normals, -(normals * vertices[faces[:, 0]]).sum(axis=1)]
    quadrics = np.zeros((len(vertices), 4, 4))
    np.add.at(quadrics, faces, (planes[:, :, None] * planes[:, None])[:, None])
    around: list[set[int]] = [set() for _ in vertices]
    for (face, _), vertex in np.ndenumerate(faces):
        around[vertex].add(face)

    def neighbours(vertex: int) -> set[int]:
        return set(faces[list(around[vertex])].ravel().tolist()) - {vertex}

    def cost(source: int, target: int) -> float:
        quadric = quadrics[source] + quadrics[target]
        error = np.sqrt(abs(points[target] @ quadric @ points[target]) / np.trace(quadric[:3, :3]))
        return error / error_m[source] + np.linalg.norm(vertices[source] - vertices[target]) / length_m[source]

    def offers(source: int) -> list[tuple[float, int, int]]:
        return [(price, source, target) for target in neighbours(source) if (price := cost(source, target)) < 1]

    queue = sorted(offer for source in range(len(vertices)) for offer in offers(source))
    while queue:
        price, source, target = heapq.heappop(queue)
        shared = around[source] & around[target]
        if not shared or price != cost(source, target):
            continue
        on_border = len(neighbours(source)) > len(around[source])
        if (on_border and len(shared) > 1) or len(neighbours(source) & neighbours(target)) != len(shared):
            continue
        kept = list(around[source] - shared)
        moved = np.where(faces[kept] == source, target, faces[kept])
        if not kept or (normalized(area_vectors(vertices, moved)) * normals[kept]).sum(axis=1).min() < _LEAST_AGREEMENT:
            continue
        for face in shared:
            for vertex in faces[face]:
                around[vertex].discard(face)
        faces[kept] = moved
        around[target] |= around[source]
        around[source] = set()
        quadrics[target] += quadrics[source]
        for other in neighbours(target):
            for pair in ((target, other), (other, target)):
                if (price := cost(*pair)) < 1:
                    heapq.heappush(queue, (price, *pair))
    return faces[sorted(set().union(*around))]

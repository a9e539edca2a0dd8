"""Triangle meshes and their materials as plain data, which a renderer turns into its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Material:
    """A glTF-style surface. The base colour is `color` x `texture` x the part's `colors`."""

    color: tuple[float, float, float] = (1.0, 1.0, 1.0)  # linear
    texture: np.ndarray | None = None  # (H, W, 3) uint8 sRGB, row 0 on top, repeating; v = 0 is the bottom row
    roughness: float = 0.5
    metallic: float = 0.0
    roughness_metallic_texture: np.ndarray | None = None  # (H, W, 3) uint8: green and blue multiply the two above
    normal_texture: np.ndarray | None = None  # (H, W, 3) uint8, tangent space
    transmission: float = 0.0  # 1 is glass, clear plastic or water
    ior: float = 1.5


@dataclass(frozen=True, eq=False)
class Part:
    """Triangles with one material. A vertex is repeated where normals or uv break, as at a sharp edge."""

    vertices: np.ndarray  # (V, 3) float32 metres
    faces: np.ndarray  # (F, 3) int32, anticlockwise from outside
    normals: np.ndarray  # (V, 3) float32 unit shading normals
    material: Material = field(default_factory=Material)
    uv: np.ndarray | None = None  # (V, 2) float32
    colors: np.ndarray | None = None  # (V, 3) float32 linear


def merged_triangles(parts: Sequence[Part]) -> tuple[np.ndarray, np.ndarray]:
    """All the parts as one (V, 3) float32 array of vertices and one (F, 3) int32 array of faces."""
    offsets = np.cumsum([0] + [len(part.vertices) for part in parts[:-1]])
    faces = [part.faces + offset for part, offset in zip(parts, offsets, strict=True)]
    return np.concatenate([part.vertices for part in parts], dtype=np.float32), np.concatenate(faces, dtype=np.int32)


def joined(parts: Sequence[Part]) -> tuple[Part, ...]:
    """One part for each material that has any faces."""
    groups: dict[Material, list[Part]] = {}
    for part in parts:
        if len(part.faces):
            groups.setdefault(part.material, []).append(part)

    def stacked(group: list[Part], name: str) -> np.ndarray | None:
        arrays = [getattr(part, name) for part in group]
        return None if arrays[0] is None else np.concatenate(arrays, dtype=np.float32)

    return tuple(
        Part(
            *merged_triangles(group),
            np.vstack([part.normals for part in group]),
            material,
            stacked(group, "uv"),
            stacked(group, "colors"),
        )
        for material, group in groups.items()
    )

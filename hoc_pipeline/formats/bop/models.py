"""A container as BOP's model files: ASCII PLY in millimetres, with one texture or with vertex colours."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

from hoc_pipeline.dataset.labels import ContainerLabels
from hoc_pipeline.formats.contents import lines_of
from hoc_pipeline.formats.exporter import Files
from hoc_pipeline.formats.png import png_file
from hoc_pipeline.geometry.mesh import Part, merged_triangles
from hoc_pipeline.geometry.pose import pose_matrix
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, SQUARE_TOLERANCE, equivalent_turns, turned_sizes
from hoc_pipeline.pictures.images import linear_from_srgb, srgb_from_linear, to_bytes

MM = 1000.0
_MAX_TILE_PX = 2048
_GUTTER_PX = 2  # keeps filtering from reaching a neighbouring tile
# Errors such as ADD-S are means over vertices, and a box may have only eight.
_EVAL_EDGES_PER_DIAGONAL = 12
_DISTANCE_ROWS = 512
_NORMAL = ("float nx", "float ny", "float nz")


def model_files(stem: str, parts: Sequence[Part]) -> Files:
    vertices, faces = merged_triangles(parts)
    normals = np.concatenate([part.normals for part in parts])
    files = {f"models_eval/{stem}.ply": _ply(*_subdivided(vertices, faces, normals), _NORMAL)}
    if all(part.material.texture is None for part in parts):
        colors = to_bytes(srgb_from_linear(np.concatenate([_vertex_colors(part) for part in parts])))
        properties = (*_NORMAL, "uchar red", "uchar green", "uchar blue")
        return files | {f"models/{stem}.ply": _ply(vertices, faces, np.hstack([normals, colors]), properties)}
    atlas, uv = _atlas(parts)
    ply = _ply(
        vertices, faces, np.hstack([normals, uv]), (*_NORMAL, "float texture_u", "float texture_v"), f"{stem}.png"
    )
    return files | {f"models/{stem}.ply": ply, f"models/{stem}.png": png_file(atlas)}


def model_info(labels: ContainerLabels, parts: Sequence[Part]) -> dict[str, Any]:
    vertices_mm = merged_triangles(parts)[0].astype(float) * MM
    hull = vertices_mm[ConvexHull(vertices_mm).vertices]
    rows = range(0, len(hull), _DISTANCE_ROWS)
    info: dict[str, Any] = {"diameter": max(cdist(hull[row : row + _DISTANCE_ROWS], hull[row:]).max() for row in rows)}
    for axis, least, extent in zip("xyz", hull.min(axis=0), np.ptp(hull, axis=0), strict=True):
        info |= {f"min_{axis}": least, f"size_{axis}": extent}
    if labels.symmetry_deg == ANY_ANGLE and labels.solid != "cuboid":
        info["symmetries_continuous"] = [{"axis": [0, 0, 1], "offset": [0, 0, 0]}]
    # A model has one size, so of a cuboid's turns only those count that exchange sides of about the same length.
    turns = equivalent_turns(labels.symmetry_deg, labels.solid, 1)[1:]
    sizes = turned_sizes(labels.size, labels.solid, turns)
    turns = turns[(np.abs(sizes - labels.size) <= SQUARE_TOLERANCE * np.maximum(sizes, labels.size)).all(axis=1)]
    if len(turns):
        info["symmetries_discrete"] = np.rint(pose_matrix(turns, np.zeros(3))).astype(int).reshape(-1, 16).tolist()
    return info | {"category": labels.category, "solid": labels.solid}


def _ply(
    vertices: np.ndarray, faces: np.ndarray, values: np.ndarray, properties: Sequence[str], texture: str | None = None
) -> bytes:
    """`values` is (V, len(properties))."""
    header = [
        "ply",
        "format ascii 1.0",
        *([f"comment TextureFile {texture}"] if texture else []),
        f"element vertex {len(vertices)}",
        *(f"property {entry}" for entry in ("float x", "float y", "float z", *properties)),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    line = " ".join(["%.4f"] * 3 + ["%d" if entry.startswith("uchar") else "%.5f" for entry in properties])
    body = lines_of(line, np.hstack([vertices * MM, values])) + lines_of("3 %d %d %d", faces)
    return ("\n".join(header) + body).encode()


def _subdivided(
    vertices: np.ndarray, faces: np.ndarray, normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same surface with no long edge. Halving only a triangle's longest edge keeps slivers from multiplying."""
    longest_m = np.linalg.norm(np.ptp(vertices, axis=0)) / _EVAL_EDGES_PER_DIAGONAL
    points, done = np.hstack([vertices, normals]), []
    while len(faces):
        lengths = np.linalg.norm(points[faces, :3] - points[np.roll(faces, -1, axis=1), :3], axis=2)
        long = lengths.max(axis=1) > longest_m
        done.append(faces[~long])
        a, b, c = np.take_along_axis(faces[long], (lengths[long].argmax(axis=1)[:, None] + np.arange(3)) % 3, 1).T
        edges, which = np.unique(np.sort(np.stack([a, b], axis=1), axis=1), axis=0, return_inverse=True)
        middle = len(points) + which.ravel()
        points = np.concatenate([points, points[edges].mean(axis=1)])
        faces = np.concatenate([np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)])
    return points[:, :3], np.concatenate(done), points[:, 3:]


def _vertex_colors(part: Part) -> np.ndarray:
    """(V, 3) linear, without the texture."""
    return np.asarray(part.material.color) * (np.ones_like(part.vertices) if part.colors is None else part.colors)


def _atlas(parts: Sequence[Part]) -> tuple[np.ndarray, np.ndarray]:
    """All the parts' colours in one image, and the (V, 2) uv into it."""
    tiles = [_tile(part) for part in parts]
    columns = math.ceil(math.sqrt(len(tiles)))
    rows = [tiles[start : start + columns] for start in range(0, len(tiles), columns)]
    heights = [max(image.shape[0] for image, _ in row) for row in rows]
    atlas = np.zeros((sum(heights), max(sum(image.shape[1] for image, _ in row) for row in rows), 3), np.uint8)
    places = []
    for top, row in zip(np.cumsum([0, *heights]), rows, strict=False):
        left = 0
        for image, pixels in row:
            atlas[top : top + image.shape[0], left : left + image.shape[1]] = image
            places.append(pixels + np.array([left, top]))
            left += image.shape[1]
    u, down = (np.concatenate(places) / atlas.shape[1::-1]).T
    return atlas, np.stack([u, 1 - down], axis=1)


def _tile(part: Part) -> tuple[np.ndarray, np.ndarray]:
    """The stretch of its repeating texture that a part uses, tinted, and its vertices' (V, 2) places on that."""
    texture, uv = part.material.texture, part.uv
    if texture is None or uv is None:
        texture, uv = np.full((1, 1, 3), 255, np.uint8), np.zeros((len(part.vertices), 2))
    pixels = np.stack([uv[:, 0], 1 - uv[:, 1]], axis=1).astype(float) * texture.shape[1::-1]
    corner = np.floor(pixels.min(axis=0))
    extent = np.maximum(np.ceil(pixels.max(axis=0)) - corner, 1)
    scale = np.minimum(1, _MAX_TILE_PX / extent)
    width, height = (np.ceil(extent * scale).astype(int) + 2 * _GUTTER_PX).tolist()
    origin = corner % texture.shape[1::-1] + (0.5 - _GUTTER_PX) / scale - 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    image = cv2.warpAffine(
        texture, np.column_stack([np.diag(1 / scale), origin]), (width, height), flags=flags, borderMode=cv2.BORDER_WRAP
    )
    tint = linear_from_srgb(np.arange(256, dtype=np.uint8))[:, None] * _vertex_colors(part).mean(axis=0)
    return cv2.LUT(image, to_bytes(srgb_from_linear(tint))[None]), (pixels - corner) * scale + _GUTTER_PX

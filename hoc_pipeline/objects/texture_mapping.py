"""Texture lookups and wrap modes. Our textures always repeat, so clamping and mirroring are baked into them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import cv2
import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.geometry.triangles import surface_samples
from hoc_pipeline.objects.pieces import MAX_TEXTURE_PX, Piece
from hoc_pipeline.pictures.images import linear_from_srgb

Wrap = Literal["repeat", "clamp", "mirror"]
Wraps = Mapping[str, tuple[Wrap, Wrap]]  # along u and v, by the field that holds the picture
_MATERIAL_MAPS = ("texture", "roughness_metallic_texture", "normal_texture")
_SEE_THROUGH_MAPS = ("alpha_map", "transmission_map")
_ROUNDING_UV = 1e-3  # about a texel
_MARGIN = 0.01  # of a redrawn picture's side, so that filtering at one edge does not reach the other
_SAMPLES = 4096
_BLACK = 0.02  # linear


def with_wraps_baked(piece: Piece, wraps: Wraps) -> Piece:
    """The piece with new textures and uv, which look in repeat mode as its own do under `wraps`."""
    maps = {name: getattr(piece.material, name) for name in _MATERIAL_MAPS}
    maps |= {name: getattr(piece.see_through, name) for name in _SEE_THROUGH_MAPS}
    maps = {name: picture for name, picture in maps.items() if picture is not None}
    if piece.uv is None or not piece.faces.size or all(set(wraps[name]) == {"repeat"} for name in maps):
        return piece
    uv = np.nan_to_num(piece.uv, posinf=0, neginf=0)
    for axis in (0, 1):
        modes, corners = {wraps[name][axis] for name in maps}, uv[piece.faces, axis]
        if modes == {"repeat"} or (corners.min() >= -_ROUNDING_UV and corners.max() <= 1 + _ROUNDING_UV):
            continue
        low, high = 0.0, 2.0  # a picture and its mirror image repeat
        if modes == {"clamp"}:
            uv[:, axis] = _clamped_uv(uv[:, axis], piece.faces)
        if "clamp" in modes:
            low, high = min(uv[piece.faces, axis].min(), 0), max(uv[piece.faces, axis].max(), 1)
            low, high = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
        maps = {name: _with_wrap_baked(picture, axis, wraps[name][axis], low, high) for name, picture in maps.items()}
        uv[:, axis] = (uv[:, axis] - low) / (high - low)
    material: dict[str, Any] = {name: maps.get(name) for name in _MATERIAL_MAPS}
    clear: dict[str, Any] = {name: maps.get(name) for name in _SEE_THROUGH_MAPS}
    return replace(
        piece, uv=uv, material=replace(piece.material, **material), see_through=replace(piece.see_through, **clear)
    )


def texels_at(picture: np.ndarray, uv: np.ndarray) -> np.ndarray:
    """A repeating picture's values at (..., 2) places."""
    height, width = picture.shape[:2]
    u, v = np.moveaxis(uv % 1, -1, 0)
    return picture[height - 1 - (v * height).astype(int) % height, (u * width).astype(int) % width]


def uv_samples(piece: Piece) -> np.ndarray:
    """(N, 2) places on the piece's pictures, spread evenly over its surface. An atlas's unused parts get none."""
    rng = derive_rng("uv samples")
    if piece.uv is None:
        return rng.random((_SAMPLES, 2))
    picks, shares = surface_samples(piece.vertices, piece.faces, _SAMPLES, rng, evenly=True)
    return np.einsum("nc,ncd->nd", shares, piece.uv[piece.faces[picks]])


def mean_color(material: Material, uv: np.ndarray) -> tuple[float, float, float]:
    """Linear, over (N, 2) places."""
    tint = 1 if material.texture is None else linear_from_srgb(texels_at(material.texture, uv)).mean(axis=0)
    red, green, blue = (np.asarray(material.color) * tint).tolist()
    return red, green, blue


def is_black(color: Sequence[float], texture: np.ndarray | None) -> bool:
    return max(color) * (1 if texture is None else float(linear_from_srgb(texture.max(axis=(0, 1))).max())) < _BLACK


def with_unmapped_faces_colored(pieces: list[Piece]) -> tuple[list[Piece], list[str]]:
    """Faces with a texture but no uv, such as a scan's unseen base, take the mean colour of the faces that have it."""
    mapped = [piece for piece in pieces if piece.uv is not None]
    bare = [piece for piece in pieces if piece.uv is None and piece.material.texture is not None]
    if not (mapped and bare):
        return pieces, []

    def painted(piece: Piece) -> Piece:
        texture = piece.material.texture
        model = next((other for other in mapped if _same_texture(other.material.texture, texture)), piece)
        color = mean_color(piece.material, uv_samples(model))
        return replace(piece, material=replace(piece.material, color=color, texture=None))

    note = f"{sum(len(piece.faces) for piece in bare):,} triangles have no UVs, and take their texture's mean colour"
    return [painted(piece) if piece in bare else piece for piece in pieces], [note]


def _clamped_uv(values: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Faces that lie wholly past a clamped edge look the same right at it, and there they waste no texels."""
    corners = values[faces]
    crossing = faces[(corners.max(axis=1) > 0) & (corners.min(axis=1) < 1)]
    pulled = np.clip(values, 0, 1)
    pulled[crossing] = values[crossing]
    return pulled


def _with_wrap_baked(picture: np.ndarray, axis: int, wrap: Wrap, low: float, high: float) -> np.ndarray:
    """What a sampler would show from `low` to `high` along u (axis 0) or v."""
    side = picture.shape[1 - axis]
    count = int(np.clip(round(side * (high - low)), MAX_TEXTURE_PX // 4, 4 * MAX_TEXTURE_PX))
    places = low + (np.arange(count) + 0.5) / count * (high - low)
    places = {"repeat": places % 1, "clamp": places, "mirror": 1 - np.abs(places % 2 - 1)}[wrap]
    texels = np.clip(places * side, 0, side - 1).astype(int)
    drawn = picture[:, texels] if axis == 0 else picture[side - 1 - texels[::-1]]
    size = np.minimum(drawn.shape[1::-1], MAX_TEXTURE_PX).tolist()
    return cv2.resize(np.ascontiguousarray(drawn), size, interpolation=cv2.INTER_AREA)


def _same_texture(one: np.ndarray | None, other: np.ndarray | None) -> bool:
    return one is other or (one is not None and other is not None and np.array_equal(one, other))

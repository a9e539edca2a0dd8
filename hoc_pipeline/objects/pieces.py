"""What the readers of mesh files share: triangles as the file gives them, limits and textures."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import opengl_basisu
from PIL import Image

from hoc_pipeline.backgrounds.image_files import as_8_bit, opened_image, require_pixel_limit
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.mesh import Material

MAX_TRIANGLES = 2_000_000
MAX_TEXTURE_PX = 1024  # more than a container ever covers in a frame
PLAIN = Material(color=(0.6, 0.6, 0.6))  # for triangles with no material
_KTX2_MAGIC = b"\xabKTX 20"

Convert = Callable[[Path, Path], None]  # writes any mesh file that Blender imports as a plain GLB


@dataclass(frozen=True, eq=False)
class SeeThrough:
    """What a file says of seeing through a piece. The maps are (H, W) uint8, and lie as its texture does."""

    alpha: float = 1.0
    alpha_map: np.ndarray | None = None
    cutoff: float | None = None  # if given, a lower alpha is a hole and any other is opaque
    transmission_map: np.ndarray | None = None  # multiplies the material's transmission


@dataclass(frozen=True, eq=False)
class Piece:
    """A `Part` before it is checked, in its file's own axes and units."""

    vertices: np.ndarray  # (V, 3) float64
    faces: np.ndarray  # (F, 3)
    material: Material = PLAIN
    normals: np.ndarray | None = None
    uv: np.ndarray | None = None
    colors: np.ndarray | None = None
    see_through: SeeThrough = SeeThrough()
    names: tuple[str, ...] = ()  # those of its node, mesh and material
    lost: tuple[str, ...] = ()  # the parts of its look that hoc cannot draw, such as "a height map"


@contextmanager
def reported_as(path: Path, stand_in: Path) -> Iterator[None]:
    """An error about a temporary `stand_in` names the user's `path` instead."""
    try:
        yield
    except HocError as error:
        raise HocError(str(error).replace(str(stand_in), str(path))) from None


def require_triangle_limit(path: Path, count: int) -> None:
    if count > MAX_TRIANGLES:
        raise HocError(f"{path}: {count:,} triangles, and the limit is {MAX_TRIANGLES:,}. Decimate it.")


def merged_pieces(pieces: Sequence[Piece]) -> tuple[np.ndarray, np.ndarray]:
    """Like `merged_triangles`, but in float64, since a file's coordinates may be far from its origin."""
    offsets = np.cumsum([0] + [len(piece.vertices) for piece in pieces[:-1]])
    faces = [piece.faces + offset for piece, offset in zip(pieces, offsets, strict=True)]
    return np.concatenate([piece.vertices for piece in pieces]), np.concatenate(faces)


def without_unused_vertices(piece: Piece) -> Piece:
    """They would stretch its bounding box."""
    used, faces = np.unique(piece.faces, return_inverse=True)
    normals, uv, colors = (
        None if values is None else values[used] for values in (piece.normals, piece.uv, piece.colors)
    )
    faces = faces.reshape(-1, 3)
    return replace(piece, vertices=piece.vertices[used], faces=faces, normals=normals, uv=uv, colors=colors)


def only_faces(pieces: Sequence[Piece], keep: np.ndarray) -> list[Piece]:
    """What is left of the pieces. `keep` is (F,) bool, over the faces of `merged_pieces`."""
    masks = np.split(keep, np.cumsum([len(piece.faces) for piece in pieces[:-1]], dtype=int))
    return [
        without_unused_vertices(replace(piece, faces=piece.faces[mask]))
        for piece, mask in zip(pieces, masks, strict=True)
        if mask.any()
    ]


def decode_texture(data: bytes, path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """(H, W, 3) uint8 within `MAX_TEXTURE_PX`, and any (H, W) alpha. `path` is the file that `data` is or was in."""
    opened = _ktx2_image(data, path) if data.startswith(_KTX2_MAGIC) else opened_image(path, io.BytesIO(data))
    with opened as image:
        image = as_8_bit(image)
        alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
        rgb = image.convert("RGB")
    rgb.thumbnail((MAX_TEXTURE_PX, MAX_TEXTURE_PX), Image.Resampling.BOX)
    return np.array(rgb), None if alpha is None else np.array(alpha.resize(rgb.size, Image.Resampling.BOX))


def _ktx2_image(data: bytes, path: Path) -> Image.Image:
    try:
        texture = opengl_basisu.open(data)
        require_pixel_limit(path, texture.width, texture.height)
        return Image.fromarray(texture.transcode(opengl_basisu.Target.RGBA8).data)
    except opengl_basisu.BasisuError as error:
        raise HocError(f"{path}: not a whole Basis Universal KTX2 texture ({error}). Use a PNG instead.") from None


def as_glass(material: Material) -> Material:
    return Material(roughness=min(material.roughness, 0.03), transmission=1.0, ior=material.ior)

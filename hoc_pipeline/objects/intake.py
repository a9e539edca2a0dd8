"""A user's mesh to a container in the canonical frame."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import pose_matrix, transform_points
from hoc_pipeline.objects.categories import BOWL_DEPTH, BUILT_IN, Category, read_category
from hoc_pipeline.objects.container import Container
from hoc_pipeline.objects.discovery import ObjectFiles, images_near
from hoc_pipeline.objects.duplicate_faces import without_duplicate_faces
from hoc_pipeline.objects.mesh_files import read_model, read_pieces
from hoc_pipeline.objects.pieces import PLAIN, Convert, Piece, as_glass, decode_texture, merged_pieces
from hoc_pipeline.objects.placing import glass_share, placed_parts
from hoc_pipeline.objects.references import BLENDER_SUFFIXES, read_bytes, require_referenced
from hoc_pipeline.objects.settings import HEIGHT_LIMITS_M, NO_TEXTURE, UNITS_M, ObjectSettings, read_settings
from hoc_pipeline.objects.shape import Shape
from hoc_pipeline.objects.solids import solid_of
from hoc_pipeline.objects.topside import AmbiguousError
from hoc_pipeline.objects.upright import Orientation, find_orientation, given_orientation
from hoc_pipeline.storage.file_names import folded

_TRANSPARENT_SHARE = 0.25  # of the surface; a window in a box is less
_USUAL_UP = {".glb": "+y", ".gltf": "+y"} | dict.fromkeys(BLENDER_SUFFIXES, "+z")
_ARM_LENGTH_M = (0.08, 1.2)  # from a child's hand to a whole arm
_GRASP_REACH_M = 0.03


def read_container(files: ObjectFiles, seed: int, convert: Convert) -> Container:
    """`seed` only draws the height of a mesh that has no real size."""
    if files.problems:
        raise HocError("\n".join(files.problems))
    settings, category = read_settings(files.settings), read_category(files.category, files.category_settings)
    pieces, file_notes = read_model(files.mesh, files.home, convert, settings.scenery)
    pieces, texture_notes = _textured(pieces, files, settings)
    pieces = _with_transparency(without_duplicate_faces(pieces), settings.transparent)
    vertices, faces = merged_pieces(pieces)
    orientation = _orientation(Shape(vertices, faces), files, category, settings)
    upright = vertices @ orientation.rotation.T
    scale, size_notes = _scale(np.ptp(upright, axis=0), files, category, settings, seed)
    centre = (upright.min(axis=0) + upright.max(axis=0)) / 2
    source_to_canonical = pose_matrix(scale * orientation.rotation, -scale * centre)
    parts, glass_notes = placed_parts(pieces, source_to_canonical)

    # Giving glass a thickness can move the tight box a little.
    placed = merged_triangles(parts)[0].astype(float)
    shift = (placed.min(axis=0) + placed.max(axis=0)) / 2
    source_to_canonical[:3, 3] -= shift
    notes = (*file_notes, *texture_notes, *orientation.notes, *size_notes, *glass_notes)
    if files.passed_over:
        notes += (f"read {files.mesh.name} and not {', '.join(path.name for path in files.passed_over)}",)
    parts, size = (
        [replace(part, vertices=(part.vertices - shift).astype(np.float32)) for part in parts],
        np.ptp(placed, axis=0),
    )
    symmetries = (settings.symmetry, category.symmetry_deg, orientation.symmetry_deg)
    symmetry_deg = next(said for said in symmetries if said is not None)
    return Container(
        files.name,
        files.category,
        tuple(parts),
        size,
        symmetry_deg,
        transparent=settings.transparent or glass_share(parts) >= _TRANSPARENT_SHARE,
        generated=False,
        kind="mesh",
        source_to_canonical=source_to_canonical,
        notes=notes,
        solid=settings.solid or category.solid or solid_of(parts, size, symmetry_deg),
    )


def read_grasp_mesh(path: Path, container: Container, convert: Convert) -> tuple[np.ndarray, np.ndarray]:
    """(V, 3) float32 vertices in the canonical frame and (F, 3) int32 faces, from a hand posed on the source mesh."""
    vertices, faces = merged_pieces(read_pieces(path, None, convert, with_materials=False))
    vertices = transform_points(container.source_to_canonical, vertices)
    fix = "Export it in the same axes, units and position as its container's mesh"
    length = float(np.linalg.norm(np.ptp(vertices, axis=0)))
    if not _ARM_LENGTH_M[0] <= length <= _ARM_LENGTH_M[1]:
        raise HocError(f"{path}: the hand comes out {length:.3g} m long. {fix}, or set `unit` in object.yaml.")
    gap = float(np.linalg.norm(np.maximum(np.abs(vertices) - container.size / 2, 0), axis=1).min())
    if gap > _GRASP_REACH_M:
        raise HocError(f"{path}: the hand is {100 * gap:.0f} cm away from the container. {fix}.")
    return vertices.astype(np.float32), faces.astype(np.int32)


def _textured(pieces: list[Piece], files: ObjectFiles, settings: ObjectSettings) -> tuple[list[Piece], list[str]]:
    """Puts on the texture that object.yaml names or, where the mesh has no material, the one picture beside it."""
    if settings.texture and settings.texture.lower() == NO_TEXTURE:
        return [replace(piece, material=replace(piece.material, texture=None)) for piece in pieces], []
    if any(piece.material.texture is not None and piece.uv is None for piece in pieces):
        raise HocError(f"{files.mesh}: it has a texture but no texture coordinates. Export it with its UVs.")
    mapped, notes = any(piece.uv is not None for piece in pieces), []
    if settings.texture and files.settings:
        image = require_referenced(settings.texture, files.settings, files.home)
        if not mapped:
            raise HocError(
                f"{files.settings}: texture: {files.mesh.name} has no UVs to lay it on. Export it with them."
            )
    elif any(piece.material is not PLAIN for piece in pieces):
        return pieces, []
    else:
        images = images_near(files) if mapped else []
        images = [path for path in images if folded(path.stem) == folded(files.mesh.stem)] or images
        if not images:
            return pieces, [] if settings.transparent else ["has no material, so it is plain grey"]
        if len(images) > 1:
            raise HocError(
                f"{files.mesh}: it has no material, and {len(images)} pictures could be its texture. "
                f"Add its MTL file, or put `texture: {images[0].name}` or `texture: none` in object.yaml."
            )
        image, notes = images[0], [f"has no material, so {images[0].name} was taken as its texture"]
    texture = decode_texture(read_bytes(image), image)[0]
    return [
        piece
        if piece.uv is None
        else replace(piece, material=replace(piece.material, color=(1.0, 1.0, 1.0), texture=texture))
        for piece in pieces
    ], notes


def _with_transparency(pieces: list[Piece], transparent: bool | None) -> list[Piece]:
    """Makes all of it glass or none, unless it already has glass where it is said to."""
    if transparent is None or transparent == any(piece.material.transmission > 0 for piece in pieces):
        return pieces
    if transparent:
        return [replace(piece, material=as_glass(piece.material), colors=None) for piece in pieces]
    return [replace(piece, material=replace(piece.material, transmission=0.0)) for piece in pieces]


def _orientation(shape: Shape, files: ObjectFiles, category: Category, settings: ObjectSettings) -> Orientation:
    given_up, usual_up = (
        None if name is None else float(f"{name[0]}1") * np.eye(3)["xyz".index(name[1])] + 0.0
        for name in (settings.up, _USUAL_UP.get(files.mesh.suffix.lower()))
    )
    if given_up is not None and not settings.straighten:
        return given_orientation(shape, category.form, given_up)
    try:
        return find_orientation(shape, category.form, given_up, usual_up)
    except AmbiguousError as error:
        settings_path = (files.home or files.mesh.with_suffix("")) / "object.yaml"
        raise HocError(
            f"{files.mesh}: cannot tell which way is up, as {error}. "
            f"Check its category, or put `up: +y` (or +z, -y, ...) in {settings_path}."
        ) from None


def _scale(
    extents: np.ndarray, files: ObjectFiles, category: Category, settings: ObjectSettings, seed: int
) -> tuple[float, list[str]]:
    """Metres in one of the file's units."""
    height, narrow = float(extents[2]), float(extents[:2].min())
    if settings.height is not None:
        return settings.height / height, []
    if settings.unit is not None:
        if not HEIGHT_LIMITS_M[0] <= height * settings.unit <= HEIGHT_LIMITS_M[1]:
            raise HocError(
                f"{files.settings}: unit: it makes {files.mesh.name} {height * settings.unit:.3g} m tall. "
                "Correct it, or give `height` instead."
            )
        return settings.unit, []
    # People file bowls with their cups. One is as wide one way as the other, which a cup with a handle is not.
    is_bowl = category.form in ("cup", None) and height < BOWL_DEPTH * narrow and narrow > 0.9 * extents[:2].max()
    for sizes in [category, BUILT_IN["bowl"]] if is_bowl else [category]:
        (lowest, tallest), (slimmest, widest) = sizes.plausible_heights_m, sizes.plausible_narrow_sides_m
        for name, notes in (("m", []), ("mm", ["taken to be in millimetres"])):
            if lowest <= height * UNITS_M[name] <= tallest and slimmest <= narrow * UNITS_M[name] <= widest:
                return UNITS_M[name], notes
    holdable = np.array(category.usual_narrow_sides_m) * height / narrow
    drawn = derive_rng(seed, "height", files.name).uniform(*np.clip(holdable, *category.usual_heights_m))
    note = (
        f"{height:.3g} tall and {narrow:.3g} across is no real size in metres or millimetres, so it was scaled to "
        f"{100 * drawn:.1f} cm tall; set `unit` or `height` in object.yaml to choose"
    )
    return drawn / height, [note]

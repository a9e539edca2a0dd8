"""Our triangles as Blender objects."""

import bpy
import numpy as np

from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.rendering.blender.materials import COLOR_ATTRIBUTE, add_material
from hoc_pipeline.rendering.blender.session import add_object

_ATTRIBUTE_FIELDS = {"FLOAT_VECTOR": "vector", "FLOAT2": "vector", "FLOAT_COLOR": "color"}


def triangle_mesh(vertices: np.ndarray, faces: np.ndarray) -> bpy.types.Mesh:
    """(V, 3) vertices and (F, 3) faces, exactly as given."""
    mesh = bpy.data.meshes.new("mesh")
    mesh.vertices.add(len(vertices))
    mesh.loops.add(faces.size)
    mesh.polygons.add(len(faces))
    # Attributes are copied in one block; the older per-element properties are ten times slower.
    mesh.attributes["position"].data.foreach_set("vector", np.ravel(vertices).astype(np.float32))
    mesh.attributes[".corner_vert"].data.foreach_set("value", np.ravel(faces).astype(np.int32))
    mesh.polygons.foreach_set("loop_start", np.arange(0, faces.size, 3, dtype=np.int32))
    mesh.update(calc_edges=True)
    return mesh


def add_attribute(mesh: bpy.types.Mesh, name: str, kind: str, domain: str, values: np.ndarray) -> None:
    data = mesh.attributes.new(name, kind, domain).data
    data.foreach_set(_ATTRIBUTE_FIELDS[kind], np.ravel(values).astype(np.float32))


def add_uv(mesh: bpy.types.Mesh, corner_uv: np.ndarray) -> None:
    """(F, 3, 2) texture coordinates."""
    add_attribute(mesh, "uv", "FLOAT2", "CORNER", corner_uv)
    mesh.uv_layers["uv"].active_render = True


def add_colors(mesh: bpy.types.Mesh, colors: np.ndarray) -> None:
    """(V, 3) linear."""
    add_attribute(mesh, COLOR_ATTRIBUTE, "FLOAT_COLOR", "POINT", np.column_stack([colors, np.ones(len(colors))]))


def part_mesh(part: Part, material: bpy.types.Material) -> bpy.types.Mesh:
    mesh = triangle_mesh(part.vertices, part.faces)
    add_attribute(mesh, "custom_normal", "FLOAT_VECTOR", "POINT", part.normals)
    if part.uv is not None:
        add_uv(mesh, part.uv.take(part.faces, axis=0))
    if part.colors is not None:
        add_colors(mesh, part.colors)
    mesh.materials.append(material)
    return mesh


def add_part(part: Part, material: bpy.types.Material | None = None) -> bpy.types.Object:
    """Adds the part at the origin, with a new shader for its own material unless one is given."""
    return add_object(part_mesh(part, material or add_material(part.material, part.colors is not None)))


def keep_bvh(mesh: bpy.types.Mesh) -> bpy.types.Object:
    """Adds a copy that no ray meets. Cycles gives a mesh that is used twice a BVH of its own, and keeps it."""
    twin = add_object(mesh)
    twin.location = (0, 0, -100)
    # It stays visible to volume scattering, of which there is none, since a wholly hidden object is not counted.
    for kind in ("camera", "diffuse", "glossy", "transmission", "shadow"):
        setattr(twin, f"visible_{kind}", False)
    return twin

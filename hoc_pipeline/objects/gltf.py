"""glTF 2 and GLB. trimesh would drop transmission, texture transforms and missing textures without a word."""

import base64
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from scipy.spatial.transform import Rotation

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.geometry.pose import pose_matrix, transform_points
from hoc_pipeline.objects.gltf_materials import NO_MATERIAL, GltfMaterial, Json, read_material
from hoc_pipeline.objects.pieces import Convert, Piece, decode_texture, reported_as, require_triangle_limit
from hoc_pipeline.objects.references import EXPORT_AGAIN, find_referenced, read_bytes, require_referenced, split_gltf
from hoc_pipeline.objects.texture_mapping import with_wraps_baked

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_TRIANGLES = 4  # a primitive's mode: points and lines are below it, strips and fans above
_BLENDER_EXTENSIONS = ("KHR_draco_mesh_compression", "EXT_mesh_gpu_instancing")
_GEOMETRY_EXTENSIONS = (*_BLENDER_EXTENSIONS, "KHR_mesh_quantization")
_MATERIAL_EXTENSIONS = ("KHR_materials_", "KHR_texture_", "KHR_lights_", "EXT_texture_")


def read_gltf(path: Path, home: Path | None, convert: Convert, with_materials: bool = True) -> list[Piece]:
    source = _Document(path, home)
    for name in source.json.get("extensionsRequired", ()):
        if not name.startswith(_GEOMETRY_EXTENSIONS + _MATERIAL_EXTENSIONS):
            raise HocError(f"{path}: it needs {name}, which hoc does not read. Export it without that extension.")
    require_triangle_limit(path, source.triangle_count())
    shape = source.simplified(convert) if source.needs_blender() else source

    pieces, problems = [], Problems()
    for primitive, transform, names in shape.primitives():
        index = primitive.get("material") if with_materials else None
        if index is not None and shape is not source:
            index = int(shape.json["materials"][index]["name"]) if "materials" in source.json else None
        with problems.collect():
            entry = None if index is None else source.json["materials"][index]
            surface = NO_MATERIAL if entry is None else read_material(entry, source.json, source.picture)
            names = tuple(str(name) for name in (*names, (entry or {}).get("name")) if name)
            pieces.append(shape.piece(primitive, transform, surface, names))
    problems.raise_if_any()
    return pieces


class _Document:
    def __init__(self, path: Path, home: Path | None) -> None:
        self.path, self.home = path, home
        self.json, binary = split_gltf(path)
        self.images: dict[int, tuple[np.ndarray, np.ndarray | None]] = {}
        self.buffers = []
        for entry in self.json.get("buffers", ()):
            data, origin = self._fetch(entry["uri"]) if "uri" in entry else (binary, path)
            if len(data) < entry["byteLength"] and "extensions" not in entry:
                raise HocError(
                    f"{origin}: cut short, at {len(data):,} of {entry['byteLength']:,} bytes. {EXPORT_AGAIN}"
                )
            self.buffers.append(data)

    def primitives(self) -> Iterator[tuple[Json, np.ndarray, tuple[str, ...]]]:
        """Each surface in the scene, the (4, 4) transform that places it, and its mesh's and node's names."""
        nodes = self.json.get("nodes", [])
        if self.json.get("scenes"):
            roots = self.json["scenes"][self.json.get("scene", 0)].get("nodes", [])
        else:
            roots = sorted(set(range(len(nodes))) - {child for node in nodes for child in node.get("children", ())})
        pending, seen = [(root, np.eye(4)) for root in roots], set()
        while pending:
            index, parent = pending.pop(0)
            if index in seen:
                raise ValueError(f"node {index} has two parents")
            seen.add(index)
            transform = parent @ _node_matrix(nodes[index])
            pending += [(child, transform) for child in nodes[index].get("children", ())]
            if "mesh" in nodes[index]:
                mesh = self.json["meshes"][nodes[index]["mesh"]]
                for primitive in mesh["primitives"]:
                    if primitive.get("mode", _TRIANGLES) >= _TRIANGLES:
                        yield primitive, transform, (mesh.get("name", ""), nodes[index].get("name", ""))

    def triangle_count(self) -> int:
        corners = (entry.get("indices", entry["attributes"]["POSITION"]) for entry, *_ in self.primitives())
        return sum(self.json["accessors"][index]["count"] for index in corners) // 3

    def needs_blender(self) -> bool:
        """Whether the triangles have to be decompressed, posed or expanded."""
        return (
            any(name in _BLENDER_EXTENSIONS for name in self.json.get("extensionsUsed", ()))
            or any("sparse" in accessor for accessor in self.json.get("accessors", ()))
            or any("skin" in node for node in self.json.get("nodes", ()))
            or any("targets" in entry or entry.get("mode", 0) > _TRIANGLES for entry, *_ in self.primitives())
        )

    def simplified(self, convert: Convert) -> "_Document":
        """The same triangles in plain form, with each material named by its number here.

        Blender gets no textures, since it cannot read KTX2.
        """
        dropped = ("images", "textures", "samplers", "animations")
        bare = {key: value for key, value in self.json.items() if key not in dropped}
        for key in ("extensionsUsed", "extensionsRequired"):
            bare[key] = [name for name in bare.get(key, ()) if name in _GEOMETRY_EXTENSIONS]
        bare["materials"] = [{"name": str(index)} for index in range(len(bare.get("materials", ())))]
        bare["buffers"] = [{"uri": f"{index}.bin", "byteLength": len(data)} for index, data in enumerate(self.buffers)]
        with tempfile.TemporaryDirectory(prefix="hoc-mesh-") as folder:
            source, plain = Path(folder, "bare.gltf"), Path(folder, "plain.glb")
            source.write_text(json.dumps(bare))
            for entry, data in zip(bare["buffers"], self.buffers, strict=True):
                Path(folder, entry["uri"]).write_bytes(data)
            with reported_as(self.path, source):
                convert(source, plain)
            shape = _Document(plain, None)
        for primitive, *_ in shape.primitives():
            # Blender makes up a material of its own for vertex colours.
            if "material" in primitive and not shape.json["materials"][primitive["material"]]["name"].isdigit():
                del primitive["material"]
        return shape

    def piece(self, primitive: Json, transform: np.ndarray, surface: GltfMaterial, names: tuple[str, ...]) -> Piece:
        uv_transform = surface.uv_transform
        uv_name = f"TEXCOORD_{uv_transform.get('texCoord', 0)}"
        points, normals, uv, colors = (
            self._accessor(primitive["attributes"][name]).astype(float) if name in primitive["attributes"] else None
            for name in ("POSITION", "NORMAL", uv_name, "COLOR_0")
        )
        assert points is not None  # `triangle_count` has looked it up
        corners = self._accessor(primitive["indices"]) if "indices" in primitive else np.arange(len(points))
        faces = corners.reshape(-1, 3).astype(np.int64)
        if np.linalg.det(transform) < 0:
            faces = faces[:, ::-1]
        if normals is not None:
            normals = normals @ np.linalg.pinv(transform[:3, :3])
        if uv is not None:
            cos, sin = np.cos(uv_transform.get("rotation", 0)), np.sin(uv_transform.get("rotation", 0))
            uv = uv * uv_transform.get("scale", 1) @ np.array([[cos, -sin], [sin, cos]]) + uv_transform.get("offset", 0)
            uv = uv * (1, -1) + (0, 1)  # glTF's v runs down
        colors = None if colors is None else colors[:, :3]
        vertices = transform_points(transform, points)
        piece = Piece(vertices, faces, surface.material, normals, uv, colors, surface.see_through, names, surface.lost)
        return with_wraps_baked(piece, surface.wraps)

    def picture(self, reference: Json) -> tuple[np.ndarray, np.ndarray | None]:
        """A texture and its alpha, from the first of its alternative images that is there."""
        texture, images = self.json["textures"][reference["index"]], self.json["images"]
        sources = [entry["source"] for entry in (texture, *texture.get("extensions", {}).values()) if "source" in entry]
        index = next((index for index in sources if self._is_there(images[index])), sources[0])
        if index not in self.images:
            image = images[index]
            data, origin = self._fetch(image["uri"]) if "uri" in image else (self._view(image), self.path)
            self.images[index] = decode_texture(bytes(data), origin)
        return self.images[index]

    def _is_there(self, image: Json) -> bool:
        uri = image.get("uri", "data:")
        return uri.startswith("data:") or find_referenced(unquote(uri), self.path, self.home) is not None

    def _fetch(self, uri: str) -> tuple[bytes, Path]:
        """The bytes, and the file that they came from. Nothing is downloaded."""
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2]), self.path
        path = require_referenced(unquote(uri), self.path, self.home)
        return read_bytes(path), path

    def _view(self, user: Json) -> memoryview:
        view = self.json["bufferViews"][user["bufferView"]]
        return memoryview(self.buffers[view["buffer"]])[view.get("byteOffset", 0) :][: view["byteLength"]]

    def _accessor(self, index: int) -> np.ndarray:
        accessor = self.json["accessors"][index]
        dtype, width = np.dtype(_COMPONENTS[accessor["componentType"]]), _WIDTHS[accessor["type"]]
        stride = self.json["bufferViews"][accessor["bufferView"]].get("byteStride") or width * dtype.itemsize
        shape, start = (accessor["count"], width), accessor.get("byteOffset", 0)
        values: np.ndarray = np.ndarray(shape, dtype, self._view(accessor), start, (stride, dtype.itemsize))
        return np.maximum(values / np.iinfo(dtype).max, -1) if accessor.get("normalized") else values


def _node_matrix(node: Json) -> np.ndarray:
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T
    rotation = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix()
    return pose_matrix(rotation * node.get("scale", 1), node.get("translation", (0, 0, 0)))

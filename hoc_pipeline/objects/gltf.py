"""glTF 2 and GLB. trimesh would drop transmission, texture transforms and missing textures without a word."""

import base64
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from scipy.spatial.transform import Rotation

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.geometry.pose import pose_matrix, transform_points
from hoc_pipeline.objects.pieces import (
    PLAIN,
    Convert,
    Piece,
    decode_texture,
    reported_as,
    require_triangle_limit,
    with_alpha,
)
from hoc_pipeline.objects.references import EXPORT_AGAIN, located, read_bytes, required, split_gltf

Json = dict[str, Any]
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_TRIANGLES = 4  # a primitive's mode: points and lines are below it, strips and fans above
_BLENDER_EXTENSIONS = ("KHR_draco_mesh_compression", "EXT_mesh_gpu_instancing")
_SHAPE_EXTENSIONS = (*_BLENDER_EXTENSIONS, "KHR_mesh_quantization")
_LOOK_EXTENSIONS = ("KHR_materials_", "KHR_texture_", "KHR_lights_", "EXT_texture_")


def read_gltf(path: Path, home: Path | None, convert: Convert, with_materials: bool = True) -> list[Piece]:
    source = _Document(path, home)
    for name in source.json.get("extensionsRequired", ()):
        if not name.startswith(_SHAPE_EXTENSIONS + _LOOK_EXTENSIONS):
            raise HocError(f"{path}: it needs {name}, which hoc does not read. Export it without that extension.")
    require_triangle_limit(path, source.triangle_count())
    shape = source.simplified(convert) if source.needs_blender() else source

    pieces, problems = [], Problems()
    for primitive, transform in shape.primitives():
        index = primitive.get("material") if with_materials else None
        if index is not None and shape is not source:
            index = int(shape.json["materials"][index]["name"]) if "materials" in source.json else None
        with problems.collect():
            material, mapping = (PLAIN, {}) if index is None else source.material(source.json["materials"][index])
            pieces.append(shape.piece(primitive, transform, material, mapping))
    problems.raise_if_any()
    return pieces


class _Document:
    def __init__(self, path: Path, home: Path | None) -> None:
        self.path, self.home = path, home
        self.json, binary = split_gltf(path)
        self.images: dict[int, tuple[np.ndarray, float]] = {}
        self.buffers = []
        for entry in self.json.get("buffers", ()):
            data, origin = self._fetch(entry["uri"]) if "uri" in entry else (binary, path)
            if len(data) < entry["byteLength"] and "extensions" not in entry:
                raise HocError(
                    f"{origin}: cut short, at {len(data):,} of {entry['byteLength']:,} bytes. {EXPORT_AGAIN}"
                )
            self.buffers.append(data)

    def primitives(self) -> Iterator[tuple[Json, np.ndarray]]:
        """Each surface in the scene, and the (4, 4) transform that places it."""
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
                for primitive in self.json["meshes"][nodes[index]["mesh"]]["primitives"]:
                    if primitive.get("mode", _TRIANGLES) >= _TRIANGLES:
                        yield primitive, transform

    def triangle_count(self) -> int:
        corners = (entry.get("indices", entry["attributes"]["POSITION"]) for entry, _ in self.primitives())
        return sum(self.json["accessors"][index]["count"] for index in corners) // 3

    def needs_blender(self) -> bool:
        """Whether the triangles have to be decompressed, posed or expanded."""
        return (
            any(name in _BLENDER_EXTENSIONS for name in self.json.get("extensionsUsed", ()))
            or any("sparse" in accessor for accessor in self.json.get("accessors", ()))
            or any("skin" in node for node in self.json.get("nodes", ()))
            or any("targets" in entry or entry.get("mode", 0) > _TRIANGLES for entry, _ in self.primitives())
        )

    def simplified(self, convert: Convert) -> "_Document":
        """The same triangles in plain form, with each material named by its number here.

        Blender gets no textures, since it cannot read KTX2.
        """
        dropped = ("images", "textures", "samplers", "animations")
        bare = {key: value for key, value in self.json.items() if key not in dropped}
        for key in ("extensionsUsed", "extensionsRequired"):
            bare[key] = [name for name in bare.get(key, ()) if name in _SHAPE_EXTENSIONS]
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
        for primitive, _ in shape.primitives():
            # Blender makes up a material of its own for vertex colours.
            if "material" in primitive and not shape.json["materials"][primitive["material"]]["name"].isdigit():
                del primitive["material"]
        return shape

    def piece(self, primitive: Json, transform: np.ndarray, material: Material, mapping: Json) -> Piece:
        """`mapping` is the material's reference to its base texture, which says how to lay it on."""
        placement = mapping.get("extensions", {}).get("KHR_texture_transform", {})
        uv_name = f"TEXCOORD_{placement.get('texCoord', mapping.get('texCoord', 0))}"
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
            cos, sin = np.cos(placement.get("rotation", 0)), np.sin(placement.get("rotation", 0))
            uv = uv * placement.get("scale", 1) @ np.array([[cos, -sin], [sin, cos]]) + placement.get("offset", 0)
            uv = uv * (1, -1) + (0, 1)  # glTF's v runs down
        colors = None if colors is None else colors[:, :3]
        return Piece(transform_points(transform, points), faces, material, normals, uv, colors)

    def material(self, entry: Json) -> tuple[Material, Json]:
        """The material, and its reference to its base texture."""
        extensions, pbr = entry.get("extensions", {}), entry.get("pbrMetallicRoughness", {})
        if older := extensions.get("KHR_materials_pbrSpecularGlossiness"):
            pbr = {
                "baseColorFactor": older.get("diffuseFactor", (1, 1, 1, 1)),
                "baseColorTexture": older.get("diffuseTexture"),
                "roughnessFactor": 1 - older.get("glossinessFactor", 1),
                "metallicFactor": 0,
            }
        mapping = pbr.get("baseColorTexture") or {}
        texture, texture_alpha = self._texture(mapping)
        red, green, blue, alpha = map(float, pbr.get("baseColorFactor", (1, 1, 1, 1)))
        # An unlit material's metalness was never meant to be seen.
        metallic = 0 if "KHR_materials_unlit" in extensions else pbr.get("metallicFactor", 1)
        material = Material(
            (red, green, blue),
            texture,
            float(pbr.get("roughnessFactor", 1)),
            float(metallic),
            self._texture(pbr.get("metallicRoughnessTexture"))[0],
            self._texture(entry.get("normalTexture"))[0],
            float(extensions.get("KHR_materials_transmission", {}).get("transmissionFactor", 0)),
            float(extensions.get("KHR_materials_ior", {}).get("ior", 1.5)),
        )
        return with_alpha(material, alpha * texture_alpha if entry.get("alphaMode") == "BLEND" else 1), mapping

    def _texture(self, reference: Json | None) -> tuple[np.ndarray | None, float]:
        """The picture and its alpha, from the first of the texture's alternative images that is there."""
        if not reference:
            return None, 1.0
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
        return uri.startswith("data:") or located(unquote(uri), self.path, self.home) is not None

    def _fetch(self, uri: str) -> tuple[bytes, Path]:
        """The bytes, and the file that they came from. Nothing is downloaded."""
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2]), self.path
        path = required(unquote(uri), self.path, self.home)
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

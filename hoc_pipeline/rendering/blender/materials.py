"""Our materials as Cycles shaders."""

from typing import Any

import bpy
import cv2
import numpy as np

from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.rendering.textures import mip_level, mipmap

COLOR_ATTRIBUTE = "tint"  # not "color", which Cycles keeps for volumes and reads as black
BASE_COLOR_PASS = "base"
_UNIT_OF_BYTE = np.linspace(0, 1, 256, dtype=np.float32)


class Shader:
    """The node tree of a new material, or of a world, built from nothing by naming each node's inputs."""

    def __init__(self, world: bpy.types.World | None = None) -> None:
        self.material = world or bpy.data.materials.new("material")
        self.material.use_nodes = True
        self.tree = self.material.node_tree
        self.tree.nodes.clear()

    def node(self, kind: str, inputs: dict[str | int, Any] | None = None, **properties: Any) -> Any:
        """Adds a `ShaderNode<kind>` and gives its outputs. An input is a value, or another node's output."""
        node = self.tree.nodes.new(f"ShaderNode{kind}")
        for name, value in properties.items():
            setattr(node, name, value)
        for socket, value in (inputs or {}).items():
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, node.inputs[socket])
            else:
                node.inputs[socket].default_value = value
        return node.outputs

    def product(self, a: Any, b: Any) -> bpy.types.NodeSocket:
        """Two colours or vectors, multiplied."""
        return self.node("VectorMath", {0: a, 1: b}, operation="MULTIPLY")[0]

    def dot(self, a: Any, b: Any) -> bpy.types.NodeSocket:
        return self.node("VectorMath", {0: a, 1: b}, operation="DOT_PRODUCT")["Value"]

    def math(self, operation: str, *operands: Any) -> bpy.types.NodeSocket:
        return self.node("Math", dict(enumerate(operands)), operation=operation)[0]

    def slant(self) -> bpy.types.NodeSocket:
        """1 - the cosine between a ray and the surface's normal."""
        return self.node("LayerWeight", {"Blend": 0.5})["Facing"]

    def mix(self, share: Any, first: Any, second: Any) -> bpy.types.NodeSocket:
        """Two surfaces, with `share` of the second. One whose share is 0 is not evaluated."""
        return self.node("MixShader", {0: share, 1: first, 2: second})[0]

    def finish(self, surface: bpy.types.NodeSocket) -> bpy.types.Material:
        # Our glowing surfaces are broad and dim, so bounce rays find them without being aimed.
        self.material.cycles.emission_sampling = "NONE"
        self.node("OutputMaterial", {"Surface": surface})
        return self.material


def add_image(rgb: np.ndarray, is_color: bool = True) -> bpy.types.Image:
    """An (H, W, 3) uint8 array, row 0 on top, as sRGB colour or as plain data."""
    height, width = rgb.shape[:2]
    image = bpy.data.images.new("image", width, height, is_data=not is_color)
    pixels = cv2.LUT(cv2.cvtColor(cv2.flip(rgb, 0), cv2.COLOR_RGB2RGBA), _UNIT_OF_BYTE)
    image.pixels.foreach_set(pixels.ravel())
    return image


class Images:
    """Blender's copies of textures, at each size that has been asked for.

    None is removed before its scene is. Cycles knows an image by its address, and would take a new image at a freed
    address for the old one.
    """

    def __init__(self) -> None:
        self._copies: dict[tuple[int, int, bool], tuple[bpy.types.Image, np.ndarray]] = {}

    def get(self, texture: np.ndarray, level: int, is_color: bool) -> bpy.types.Image:
        key = id(texture), level, is_color
        if key not in self._copies:
            # Holding the array keeps its id from being used again.
            self._copies[key] = add_image(mipmap(texture, level, is_color), is_color), texture
        return self._copies[key][0]


class PartShader(Shader):
    """The nodes that give a `Material` its colour, roughness and bumps. `inputs` are named as the Principled BSDF's."""

    def __init__(self, material: Material, vertex_colors: bool) -> None:
        super().__init__()
        self._textures: list[tuple[bpy.types.Node, np.ndarray, bool]] = []
        color: Any = self.node("RGB")[0]
        color.default_value = (*material.color, 1.0)
        if material.texture is not None:
            color = self.product(color, self._texture(material.texture, is_color=True))
        if vertex_colors:
            color = self.product(color, self.node("VertexColor", layer_name=COLOR_ATTRIBUTE)["Color"])
        self.node("OutputAOV", {"Color": color}, aov_name=BASE_COLOR_PASS)
        self.inputs: dict[str | int, Any] = {
            "Base Color": color,
            "Roughness": material.roughness,
            "Metallic": material.metallic,
            "Transmission Weight": material.transmission,
            "IOR": material.ior,
        }
        if material.roughness_metallic_texture is not None:
            factors = self._texture(material.roughness_metallic_texture, is_color=False)
            scaled = self.product(factors, (0.0, material.roughness, material.metallic))
            _, self.inputs["Roughness"], self.inputs["Metallic"] = self.node("SeparateXYZ", {0: scaled})
        if material.normal_texture is not None:
            bumps = self._texture(material.normal_texture, is_color=False)
            self.inputs["Normal"] = self.node("NormalMap", {"Color": bumps})[0]

    def principled(self) -> bpy.types.NodeSocket:
        return self.node("BsdfPrincipled", self.inputs)[0]

    def load_textures(self, images: Images, texel_uv: float = 0.0) -> None:
        """Gives each texture its image, with texels that span at least `texel_uv` of its side."""
        for node, texture, is_color in self._textures:
            image = images.get(texture, mip_level(texture, texel_uv), is_color)
            if node.image != image:  # setting it, even to itself, recompiles the shader
                node.image = image

    def _texture(self, texture: np.ndarray, is_color: bool) -> bpy.types.NodeSocket:
        color = self.node("TexImage")["Color"]
        self._textures.append((color.node, texture, is_color))
        return color


def add_material(material: Material, vertex_colors: bool = False) -> bpy.types.Material:
    """The material as a Principled BSDF, with its textures whole."""
    shader = PartShader(material, vertex_colors)
    shader.load_textures(Images())
    return shader.finish(shader.principled())

"""Our materials as Cycles shaders."""

from typing import Any

import bpy
import numpy as np

from hoc_pipeline.geometry.mesh import Material

COLOR_ATTRIBUTE = "tint"  # not "color", which Cycles keeps for volumes and reads as black


class Shader:
    """A new material's node tree, built by naming each node's inputs."""

    def __init__(self) -> None:
        self.material = bpy.data.materials.new("material")
        self.material.use_nodes = True
        self.tree = self.material.node_tree
        self.tree.nodes.clear()

    def node(self, kind: str, inputs: dict[str | int, Any] | None = None, **properties: Any) -> Any:
        """Adds a `ShaderNode<kind>` and gives its outputs. An input is a value, or another node's output."""
        node = self.tree.nodes.new(f"ShaderNode{kind}")
        for name, value in properties.items():
            setattr(node, name, value)
        for name, value in (inputs or {}).items():
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, node.inputs[name])
            else:
                node.inputs[name].default_value = value
        return node.outputs

    def product(self, a: Any, b: Any) -> bpy.types.NodeSocket:
        """Two colours or vectors, multiplied."""
        return self.node("VectorMath", {0: a, 1: b}, operation="MULTIPLY")[0]

    def finish(self, surface: bpy.types.NodeSocket) -> bpy.types.Material:
        self.node("OutputMaterial", {"Surface": surface})
        return self.material


def add_image(rgb: np.ndarray, is_color: bool = True) -> bpy.types.Image:
    """An (H, W, 3) uint8 array, row 0 on top, as sRGB colour or as plain data."""
    height, width = rgb.shape[:2]
    image = bpy.data.images.new("image", width, height, is_data=not is_color)
    pixels = np.ones((height, width, 4), np.float32)
    np.multiply(rgb[::-1], np.float32(1 / 255), out=pixels[..., :3])
    image.pixels.foreach_set(pixels.ravel())
    return image


def add_material(material: Material, vertex_colors: bool = False) -> bpy.types.Material:
    shader = Shader()
    color: Any = shader.node("RGB")[0]
    color.default_value = (*material.color, 1.0)
    if material.texture is not None:
        color = shader.product(color, shader.node("TexImage", image=add_image(material.texture))["Color"])
    if vertex_colors:
        color = shader.product(color, shader.node("VertexColor", layer_name=COLOR_ATTRIBUTE)["Color"])
    inputs: dict[str | int, Any] = {
        "Base Color": color,
        "Roughness": material.roughness,
        "Metallic": material.metallic,
        "Transmission Weight": material.transmission,
        "IOR": material.ior,
    }
    if material.roughness_metallic_texture is not None:
        factors = shader.node("TexImage", image=add_image(material.roughness_metallic_texture, is_color=False))
        scaled = shader.product(factors["Color"], (0.0, material.roughness, material.metallic))
        _, inputs["Roughness"], inputs["Metallic"] = shader.node("SeparateXYZ", {0: scaled})
    if material.normal_texture is not None:
        bumps = shader.node("TexImage", image=add_image(material.normal_texture, is_color=False))
        inputs["Normal"] = shader.node("NormalMap", {"Color": bumps["Color"]})[0]
    return shader.finish(shader.node("BsdfPrincipled", inputs)[0])

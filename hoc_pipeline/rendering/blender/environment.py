"""What surrounds the subject in Cycles: the photo's own mesh, and a plain guess at all that the photo does not show."""

from typing import Any

import bpy
import numpy as np

from hoc_pipeline.rendering.blender.lamps import set_ambient
from hoc_pipeline.rendering.blender.materials import COLOR_ATTRIBUTE, Shader, add_image
from hoc_pipeline.rendering.blender.meshes import add_colors, add_uv, keep_bvh, triangle_mesh
from hoc_pipeline.rendering.blender.session import add_object
from hoc_pipeline.rendering.surroundings import HORIZON_STEEPNESS, Surroundings


class Picture:
    """Meshes that glow with the frame as far as it is drawn without Cycles: the photo, shadows and bodies."""

    def __init__(self) -> None:
        self._nodes: list[bpy.types.Node] = []
        shell, body = Shader(), Shader()
        self._shell_material = shell.finish(self._glow(shell))
        # Much of a body is out of view or turned away, so only glass, which looks along the view, shows its picture.
        own = body.node("Emission", {"Color": body.node("VertexColor", layer_name=COLOR_ATTRIBUTE)["Color"]})[0]
        self._body_material = body.finish(
            body.mix(body.node("LightPath")["Is Transmission Ray"], own, self._glow(body))
        )

    def show(self, rgb: np.ndarray) -> None:
        if self._nodes[0].image is not None:
            self._nodes[0].image.buffers_free()  # it cannot be removed, for the reason that `Images` gives
        image = add_image(rgb)
        for node in self._nodes:
            node.image = image

    def add_mesh(
        self, vertices: np.ndarray, faces: np.ndarray, uv: np.ndarray, radiance: np.ndarray | None = None
    ) -> bpy.types.Object:
        """A body has a (V, 3) radiance too. The camera sees neither, since those pixels are drawn already."""
        mesh = triangle_mesh(vertices, faces)
        add_uv(mesh, uv[faces])
        if radiance is not None:
            add_colors(mesh, radiance)
        mesh.materials.append(self._shell_material if radiance is None else self._body_material)
        added = add_object(mesh)
        added.visible_camera = False
        return added

    def _glow(self, shader: Shader) -> bpy.types.NodeSocket:
        # The render's own pixel filter blurs what glass shows, so the lookup must not blur it too.
        color = shader.node("TexImage", extension="EXTEND", interpolation="Closest")["Color"]
        self._nodes.append(color.node)
        return shader.node("Emission", {"Color": color})[0]


def add_surroundings(surroundings: Surroundings, picture: Picture) -> None:
    shell = picture.add_mesh(surroundings.vertices, surroundings.faces, surroundings.uv)
    shell.visible_shadow = False  # it has no back, and would cast false shadows
    keep_bvh(shell.data)

    world = Shader(set_ambient(surroundings.ambient))
    radiance = sky_radiance(world, world.node("NewGeometry")["Position"], surroundings)
    world.node("OutputWorld", {"Surface": world.node("Background", {"Color": radiance})[0]})


def sky_radiance(shader: Shader, direction: Any, surroundings: Surroundings) -> bpy.types.NodeSocket:
    """Ambient light above the horizon, and the surface's colour below it."""
    above = shader.math("MULTIPLY_ADD", shader.dot(direction, surroundings.up), HORIZON_STEEPNESS, 0.5)
    return shader.node("MixRGB", {0: above, 1: (*surroundings.ground, 1.0), 2: (*surroundings.ambient, 1.0)})[0]

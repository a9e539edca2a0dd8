"""What surrounds the subject in Cycles: the photo's own mesh, and a plain guess at all that the photo does not show."""

from typing import Any

import bpy
import numpy as np

from hoc_pipeline.rendering.blender.lamps import set_ambient
from hoc_pipeline.rendering.blender.materials import Shader, add_image
from hoc_pipeline.rendering.blender.meshes import add_uv, keep_bvh, triangle_mesh
from hoc_pipeline.rendering.blender.session import add_object
from hoc_pipeline.rendering.surroundings import HORIZON_STEEPNESS, Surroundings


class Picture:
    """A material that glows with the frame as far as it is drawn without Cycles: the photo, shadows and bodies."""

    def __init__(self) -> None:
        shader = Shader()
        # The render's own pixel filter blurs what glass shows, so the lookup must not blur it too.
        color = shader.node("TexImage", extension="EXTEND", interpolation="Closest")["Color"]
        self._node, self.material = color.node, shader.finish(shader.node("Emission", {"Color": color})[0])

    def show(self, rgb: np.ndarray) -> None:
        if self._node.image is not None:
            self._node.image.buffers_free()  # it cannot be removed, for the reason that `Images` gives
        self._node.image = add_image(rgb)

    def add_mesh(self, vertices: np.ndarray, faces: np.ndarray, uv: np.ndarray) -> bpy.types.Object:
        """The camera does not see it, since those pixels are drawn already."""
        mesh = triangle_mesh(vertices, faces)
        add_uv(mesh, uv[faces])
        mesh.materials.append(self.material)
        added = add_object(mesh)
        added.visible_camera = False
        return added


def add_surroundings(surroundings: Surroundings, picture: Picture) -> None:
    shell = picture.add_mesh(surroundings.vertices, surroundings.faces, surroundings.uv)
    shell.visible_shadow = False  # it has no back, and would cast false shadows
    keep_bvh(shell.data)

    world = Shader(set_ambient(surroundings.ambient))
    radiance = unseen_radiance(world, world.node("NewGeometry")["Position"], surroundings)
    world.node("OutputWorld", {"Surface": world.node("Background", {"Color": radiance})[0]})


def unseen_radiance(shader: Shader, direction: Any, surroundings: Surroundings) -> bpy.types.NodeSocket:
    """Ambient light above the horizon, and the surface's colour below it."""
    above = shader.math("MULTIPLY_ADD", shader.dot(direction, surroundings.up), HORIZON_STEEPNESS, 0.5)
    return shader.node("MixRGB", {0: above, 1: (*surroundings.ground, 1.0), 2: (*surroundings.ambient, 1.0)})[0]

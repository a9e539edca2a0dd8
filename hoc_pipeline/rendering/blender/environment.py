"""What surrounds the subject in Cycles: the photo's own mesh, and a plain guess at all that the photo does not show."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from hoc_pipeline.backgrounds.light_rig import Vector, as_vector
from hoc_pipeline.rendering.blender.lamps import set_ambient
from hoc_pipeline.rendering.blender.materials import Shader, add_image
from hoc_pipeline.rendering.blender.meshes import add_uv, keep_bvh, triangle_mesh
from hoc_pipeline.rendering.blender.session import add_object
from hoc_pipeline.rendering.surroundings import FIXTURE_SHARE, HORIZON_STEEPNESS, Glint, Surroundings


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
    direction, path = world.node("NewGeometry")["Position"], world.node("LightPath")
    even = _sky_and_ground(world, direction, surroundings, surroundings.ambient)
    surfaces = (
        world.node("Background", {"Color": color})[0] for color in (even, mirrored_room(world, direction, surroundings))
    )
    sharp = world.math("GREATER_THAN", path["Is Singular Ray"], path["Diffuse Depth"])
    world.node("OutputWorld", {"Surface": world.mix(sharp, *surfaces)})


def mirrored_room(shader: Shader, direction: Any, surroundings: Surroundings) -> bpy.types.NodeSocket:
    """What a sharp reflection shows where the photo does not reach."""
    between = as_vector(np.multiply(surroundings.ambient, 1 - FIXTURE_SHARE))
    radiance = _sky_and_ground(shader, direction, surroundings, between)
    return with_glints(shader, radiance, direction, surroundings.fixtures)


def with_glints(shader: Shader, radiance: Any, direction: Any, glints: Sequence[Glint]) -> bpy.types.NodeSocket:
    for glint in glints:
        inside = shader.math("GREATER_THAN", shader.dot(direction, glint.towards), glint.cos_radius)
        radiance = shader.node("VectorMath", {0: inside, 1: glint.radiance, 2: radiance}, operation="MULTIPLY_ADD")[0]
    return radiance


def _sky_and_ground(shader: Shader, direction: Any, surroundings: Surroundings, sky: Vector) -> bpy.types.NodeSocket:
    above = shader.math("MULTIPLY_ADD", shader.dot(direction, surroundings.up), HORIZON_STEEPNESS, 0.5)
    return shader.node("MixRGB", {0: above, 1: (*surroundings.ground, 1.0), 2: (*sky, 1.0)})[0]

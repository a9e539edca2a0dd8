"""What surrounds the subject in Cycles: the photo's own mesh, and a plain guess at all that the photo does not show."""

from typing import Any

import bpy

from hoc_pipeline.rendering.blender.lamps import set_ambient
from hoc_pipeline.rendering.blender.materials import Shader, add_image
from hoc_pipeline.rendering.blender.meshes import add_uv, keep_bvh, triangle_mesh
from hoc_pipeline.rendering.blender.session import add_object
from hoc_pipeline.rendering.surroundings import Surroundings

# Real horizons are cluttered, and a sharp one would draw a line across everything shiny.
_HORIZON_STEEPNESS = 4.0


def add_surroundings(surroundings: Surroundings) -> None:
    shader = Shader()
    # The render's own pixel filter blurs what glass shows, so the lookup must not blur it too.
    photo = shader.node("TexImage", image=add_image(surroundings.rgb), extension="EXTEND", interpolation="Closest")
    mesh = triangle_mesh(surroundings.vertices, surroundings.faces)
    add_uv(mesh, surroundings.uv[surroundings.faces])
    mesh.materials.append(shader.finish(shader.node("Emission", {"Color": photo["Color"]})[0]))
    shell = add_object(mesh)
    # The photo itself is what the camera sees, and a shell with no back would cast false shadows.
    shell.visible_camera = shell.visible_shadow = False
    keep_bvh(mesh)

    world = Shader(set_ambient(surroundings.ambient))
    radiance = unseen_radiance(world, world.node("NewGeometry")["Position"], surroundings)
    world.node("OutputWorld", {"Surface": world.node("Background", {"Color": radiance})[0]})


def unseen_radiance(shader: Shader, direction: Any, surroundings: Surroundings) -> bpy.types.NodeSocket:
    """Ambient light above the horizon, and the surface's colour below it."""
    above = shader.math("MULTIPLY_ADD", shader.dot(direction, surroundings.up), _HORIZON_STEEPNESS, 0.5)
    return shader.node("MixRGB", {0: above, 1: (*surroundings.ground, 1.0), 2: (*surroundings.ambient, 1.0)})[0]

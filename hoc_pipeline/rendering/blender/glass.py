"""Glass that is clean at one sample, and never black.

A path through real glass tosses a coin at each surface between reflection and refraction, and at a few samples that
is speckle. Thin glass always refracts, through the true solid shape, and adds the reflection as a formula: Fresnel's
share of the surroundings and the lamps. Only grazing rays, whose reflection is strong, still toss the coin. Light on
its way to something else passes straight through, dimmed, so there are no caustics to resolve.
"""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.rendering.blender.environment import sky_radiance
from hoc_pipeline.rendering.blender.materials import PartShader
from hoc_pipeline.rendering.surroundings import FIXTURE_SHARE, DiscLight, Surroundings

_FROSTED_ROUGHNESS = 0.1
# These were tuned for PSNR against solid glass.
_GRAZING_REFLECTANCE = 0.14
_BOTH_FACES = 1.75  # times the first face's reflection
_FAR_WALL_SHARES = (0.8, 0.6)  # of the surroundings and of the lamps: the hand and the near wall hide the rest
_GLINT_SHARE = 0.75  # the glints of a thick wall's two faces do not coincide
_PASSING_SHARE = 0.82  # of light that meets a face head on; much of the rest is bent aside
_PRESSED_SHARE = 0.75  # of its light that something keeps when it touches glass
_PRESSED_M = 0.008
_WALL_REFLECTANCE = 0.075  # of both faces, head on
_DUST_SHARES = (0.012, 0.08)  # of white: head on, and what a grazing angle adds


def thin_glass(shader: PartShader, material: Material, surroundings: Surroundings) -> bpy.types.NodeSocket:
    tint = shader.node("Gamma", {"Color": shader.inputs["Base Color"], "Gamma": 0.5})[0]  # half at each face
    smooth = material.transmission == 1 and material.metallic == 0 and material.roughness < _FROSTED_ROUGHNESS
    seen = _smooth_glass(shader, tint, material.ior, surroundings) if smooth else shader.principled()
    seen = with_highlights_and_dust(shader, seen, surroundings)

    slant = shader.math("POWER", shader.slant(), 5)  # Schlick's Fresnel term
    share = _PASSING_SHARE * material.transmission
    passing = shader.product(tint, shader.math("MULTIPLY_ADD", slant, -share, share))
    path = shader.node("LightPath")
    lighting = shader.math("MAXIMUM", path["Is Shadow Ray"], path["Is Diffuse Ray"])
    if material.transmission < 1:  # what does not pass is still there to bounce light
        lighting = path["Is Shadow Ray"]
    return shader.mix(lighting, seen, shader.node("BsdfTransparent", {"Color": passing})[0])


def _smooth_glass(
    shader: PartShader, tint: bpy.types.NodeSocket, ior: float, surroundings: Surroundings
) -> bpy.types.NodeSocket:
    mirror = shader.node("TexCoord")["Reflection"]
    far_wall = shader.math("MINIMUM", shader.node("LightPath")["Ray Depth"], 1)
    sky_seen, lamps_seen = (shader.math("MULTIPLY_ADD", far_wall, share - 1, 1) for share in _FAR_WALL_SHARES)
    radiance = shader.product(sky_radiance(shader, mirror, surroundings), sky_seen)
    lamps = _disc_radiance(shader, mirror, surroundings.glints, _GLINT_SHARE)
    radiance = shader.node("VectorMath", {0: lamps, 1: lamps_seen, 2: radiance}, operation="MULTIPLY_ADD")[0]

    # A wall's two faces reflect nearly the same thing, so the face that a ray enters by stands for both.
    # The second face's share has crossed the wall twice.
    terms: dict[str | int, Any] = {0: 1 - 1 / _BOTH_FACES, 1: (1.0, 1.0, 1.0, 1.0), 2: shader.inputs["Base Color"]}
    radiance = shader.product(radiance, shader.node("MixRGB", terms)[0])
    fresnel = shader.node("Fresnel", {"IOR": ior})[0]
    faces = shader.math("MULTIPLY_ADD", shader.node("NewGeometry")["Backfacing"], -_BOTH_FACES, _BOTH_FACES)
    reflected = shader.math("MULTIPLY", fresnel, faces)
    refraction = shader.node("BsdfRefraction", {"Color": tint, "Roughness": 0.0, "IOR": ior})[0]
    facing = shader.mix(reflected, refraction, shader.node("Emission", {"Color": radiance})[0])
    # Total reflection passes no face, and takes no tint.
    terms = {0: shader.math("LESS_THAN", fresnel, 1), 1: (1.0, 1.0, 1.0, 1.0), 2: tint}
    grazing = shader.node(
        "BsdfGlass", {"Color": shader.node("MixRGB", terms)[0], "Roughness": 0.0, "IOR": ior}, distribution="GGX"
    )[0]
    return shader.mix(shader.math("GREATER_THAN", fresnel, _GRAZING_REFLECTANCE), facing, grazing)


def with_highlights_and_dust(
    shader: PartShader, glass: bpy.types.NodeSocket, surroundings: Surroundings
) -> bpy.types.NodeSocket:
    """Adds what makes real glass show: highlights of the room's fixtures, and the light that dust scatters.

    Both are formulas at every quality, on the face that a ray enters by.
    """
    slant = shader.slant()
    fresnel = shader.math("MULTIPLY_ADD", shader.math("POWER", slant, 5), 1 - _WALL_REFLECTANCE, _WALL_REFLECTANCE)
    highlights = _disc_radiance(shader, shader.node("TexCoord")["Reflection"], surroundings.fixtures)
    dust = shader.math("MULTIPLY_ADD", shader.math("MULTIPLY", slant, slant), _DUST_SHARES[1], _DUST_SHARES[0])
    terms: dict[str | int, Any] = {0: highlights, 1: fresnel, 2: shader.product(dust, surroundings.response.white)}
    glow = shader.node("Emission", {"Color": shader.node("VectorMath", terms, operation="MULTIPLY_ADD")[0]})[0]
    entering = shader.math("SUBTRACT", 1, shader.node("NewGeometry")["Backfacing"])
    # The light that they add takes the place of other light, which gives glass dark edges on a white table.
    replaced = shader.math("MULTIPLY", entering, shader.math("MULTIPLY_ADD", fresnel, FIXTURE_SHARE, dust))
    terms = {
        0: shader.node("MixShader", {0: replaced, 1: glass})[0],
        1: shader.node("MixShader", {0: entering, 2: glow})[0],
    }
    return shader.node("AddShader", terms)[0]


def _disc_radiance(shader: PartShader, direction: Any, glints: Sequence[DiscLight], share: float = 1.0) -> Any:
    radiance: Any = (0.0, 0.0, 0.0)
    for glint in glints:
        slope = 1 / (glint.fade * (1 - glint.cos_radius))
        terms: dict[str | int, Any] = {0: shader.dot(direction, glint.towards), 1: slope, 2: -slope * glint.cos_radius}
        inside = shader.node("Math", terms, operation="MULTIPLY_ADD", use_clamp=True)[0]
        terms = {0: inside, 1: np.multiply(glint.radiance, share / (1 - glint.fade / 2)), 2: radiance}
        radiance = shader.node("VectorMath", terms, operation="MULTIPLY_ADD")[0]
    return radiance


def with_bounce_limit_fill(
    shader: PartShader, glass: bpy.types.NodeSocket, bounces: int, surroundings: Surroundings
) -> bpy.types.NodeSocket:
    """A path that runs out of bounces inside a wall is what makes black rims. It takes the mean of all directions."""
    spent = shader.math("GREATER_THAN", shader.node("LightPath")["Ray Depth"], bounces - 0.5)
    mean = np.mean([surroundings.ambient, surroundings.ground], axis=0)
    return shader.mix(spent, glass, shader.node("Emission", {"Color": (*mean, 1.0)})[0])


def dim_against_glass(shader: PartShader) -> None:
    """Darkens rice or a finger where it is seen touching thin glass. Solid glass would trap part of its light."""
    path = shader.node("LightPath")
    near = shader.math("LESS_THAN", path["Ray Length"], _PRESSED_M)
    kept = shader.math(
        "MULTIPLY_ADD", shader.math("MULTIPLY", path["Is Transmission Ray"], near), _PRESSED_SHARE - 1, 1
    )
    shader.inputs["Base Color"] = shader.product(shader.inputs["Base Color"], kept)

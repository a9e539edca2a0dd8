"""Lights as Blender lamps, and ambient light as its world."""

import math

import bpy
import numpy as np

from hoc_pipeline.backgrounds.light_rig import Light, Vector
from hoc_pipeline.geometry.pose import frame_with_z, pose_matrix
from hoc_pipeline.rendering.blender.session import add_object, place


def add_light(light: Light) -> bpy.types.Object:
    """A lamp whose position and direction are taken to be in the world's frame."""
    lamp = bpy.data.lights.new("lamp", light.kind.upper())
    lamp.color, lamp.energy = light.color, light.strength
    angle_rad = math.radians(light.angle_deg)
    if light.kind == "sun":
        lamp.angle = angle_rad
    elif light.kind == "area":
        lamp.shape, lamp.spread = "RECTANGLE", angle_rad
        lamp.size, lamp.size_y = light.size_m
    else:
        lamp.shadow_soft_size = light.size_m[0] / 2
    if light.kind == "spot":
        lamp.spot_size, lamp.spot_blend = angle_rad, light.blend
    added = add_object(lamp)
    place(added, pose_matrix(frame_with_z(-np.array(light.direction)), np.array(light.position_m)))
    return added


def set_ambient(radiance: Vector) -> bpy.types.World:
    """The same light from every direction."""
    world = bpy.context.scene.world = bpy.data.worlds.new("world")
    world.use_nodes = True
    world.node_tree.nodes["Background"].inputs["Color"].default_value = (*radiance, 1.0)
    # Bounce rays find even light by themselves, so building and sampling a map of it is wasted.
    world.cycles.sampling_method = "NONE"
    return world

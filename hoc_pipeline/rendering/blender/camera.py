"""Our pinhole camera as Blender's."""

import bpy
import numpy as np

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.rendering.blender.session import add_object, place

# Blender's cameras and lamps look along -z with y up.
OPENCV_FROM_BLENDER = np.diag([1.0, -1.0, -1.0, 1.0])
NEAR_CLIP_M = 0.005


def set_camera(camera: Camera, world_from_camera: np.ndarray | None = None) -> None:
    """Makes renders match `camera` pixel for pixel. By default the world is the camera's own frame."""
    scene = bpy.context.scene
    if scene.camera is None:
        scene.camera = add_object(bpy.data.cameras.new("camera"))
    place(scene.camera, OPENCV_FROM_BLENDER if world_from_camera is None else world_from_camera @ OPENCV_FROM_BLENDER)

    render, pixel_tallness = scene.render, camera.fx / camera.fy
    render.resolution_x, render.resolution_y, render.resolution_percentage = camera.width, camera.height, 100
    # Neither aspect may be under 1.
    render.pixel_aspect_x, render.pixel_aspect_y = max(1, 1 / pixel_tallness), max(1, pixel_tallness)

    lens = scene.camera.data
    lens.sensor_fit = "HORIZONTAL"
    lens.lens = camera.fx * lens.sensor_width / camera.width
    # Both shifts are in image widths.
    lens.shift_x = ((camera.width - 1) / 2 - camera.cx) / camera.width
    lens.shift_y = (camera.cy - (camera.height - 1) / 2) * pixel_tallness / camera.width
    lens.clip_start = NEAR_CLIP_M

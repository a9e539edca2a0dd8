"""Blender's one global scene: emptying it, and rendering it to arrays."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np
import OpenEXR


@contextmanager
def silenced() -> Iterator[None]:
    """Drops what Blender's C code prints to standard output. Its errors still arrive as exceptions."""
    sys.stdout.flush()
    saved = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as sink:
            os.dup2(sink.fileno(), 1)
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def reset_scene() -> bpy.types.Scene:
    """An empty Cycles scene on one CPU thread, with Blender's defaults otherwise, whatever the process did before."""
    with silenced():
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    render = scene.render
    render.engine = "CYCLES"
    render.threads_mode, render.threads = "FIXED", 1
    render.use_compositing = render.use_sequencer = False
    output = render.image_settings
    output.file_format, output.color_depth, output.exr_codec = "OPEN_EXR_MULTILAYER", "32", "NONE"
    scene.view_settings.view_transform = "Standard"
    return scene


def add_object(data: bpy.types.ID | None) -> bpy.types.Object:
    """Puts a mesh, lamp or camera in the scene, at the origin."""
    added = bpy.data.objects.new("object", data)
    bpy.context.scene.collection.objects.link(added)
    return added


def place(target: bpy.types.Object, world_from_object: np.ndarray) -> None:
    target.matrix_world = world_from_object.T.tolist()  # a nested list is read column by column


def render_channels() -> dict[str, np.ndarray]:
    """Renders the scene. Gives (H, W) float32 arrays, row 0 on top, by names such as `Combined.R` or `Depth.Z`."""
    bpy.context.scene.update_tag()  # or a scene kept between renders misses changed Cycles settings
    with tempfile.TemporaryDirectory(prefix="hoc-render-") as folder:
        # Without the compositor, a file is the only way to a render's pixels.
        path = str(Path(folder) / "render.exr")
        with silenced():
            bpy.ops.render.render()
            bpy.data.images["Render Result"].save_render(path)
        channels = OpenEXR.File(path, separate_channels=True).channels()
    return {name.split(".", 1)[1]: channel.pixels for name, channel in channels.items()}


def render_linear() -> np.ndarray:
    """Renders the scene to (H, W, 4) float32 linear light, premultiplied by alpha, row 0 on top."""
    channels = render_channels()
    return np.stack([channels[f"Combined.{name}"] for name in "RGBA"], axis=-1)

"""Choosing where Cycles runs. As a program, it lists the devices of a kind, or with an id as well it tries that one."""

import sys

import bpy

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.rendering.blender.camera import set_camera
from hoc_pipeline.rendering.blender.lamps import set_ambient
from hoc_pipeline.rendering.blender.session import render_linear, reset_scene, silenced


def device_ids(kind: str) -> list[str]:
    kind, preferences = kind.upper(), bpy.context.preferences.addons["cycles"].preferences
    built_in = ["CPU", *(entry[0] for entry in preferences.get_device_types(bpy.context))]
    with silenced():
        return [d.id for d in preferences.get_devices_for_type(kind) if d.type == kind] if kind in built_in else []


def use_device(kind: str, device_id: str) -> None:
    """Gives the current scene that device alone."""
    if device_id not in device_ids(kind):
        raise RuntimeError(f"{device_id} is not among Cycles' {kind} devices")
    if kind != "cpu":
        preferences = bpy.context.preferences.addons["cycles"].preferences
        preferences.compute_device_type = kind.upper()
        for candidate in preferences.devices:
            candidate.use = candidate.id == device_id
        bpy.context.scene.cycles.device = "GPU"


def _try_device(kind: str, device_id: str) -> None:
    cycles = reset_scene().cycles
    cycles.samples, cycles.use_denoising = 1, False
    use_device(kind, device_id)
    set_camera(Camera(4, 4, 1.5, 1.5, 4, 4))
    set_ambient((1, 1, 1))
    if not (render_linear() > 0.9).all():
        raise RuntimeError("it drew a white sky wrongly")


if __name__ == "__main__":
    if len(sys.argv) > 2:
        _try_device(*sys.argv[1:])
    else:
        sys.stdout.writelines(f"{name}\n" for name in device_ids(sys.argv[1]))

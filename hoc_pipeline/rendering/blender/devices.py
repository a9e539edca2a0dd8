"""Choosing where Cycles runs."""

import bpy

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.rendering.blender.session import silenced
from hoc_pipeline.rendering.params import Device


def use_device(device: Device, worker_index: int) -> None:
    """Gives the current scene one device of that kind. Workers take the machine's devices in turn."""
    if device == "cpu":
        return
    kind, preferences = device.upper(), bpy.context.preferences.addons["cycles"].preferences
    built_in = [entry[0] for entry in preferences.get_device_types(bpy.context)]
    with silenced():
        found = [d.id for d in preferences.get_devices_for_type(kind) if d.type == kind] if kind in built_in else []
    if not found:
        raise HocError(
            f"params.yaml: render.device: Cycles finds no {device} device on this machine. "
            "Check the GPU and its driver, or set render.device to cpu."
        )
    preferences.compute_device_type = kind
    for candidate in preferences.devices:
        candidate.use = candidate.id == found[worker_index % len(found)]
    bpy.context.scene.cycles.device = "GPU"

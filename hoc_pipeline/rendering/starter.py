"""Photographs a starter scene, and saves it as a user would save a photo."""

from pathlib import Path

import numpy as np

from hoc_pipeline.backgrounds.background import write_photo
from hoc_pipeline.backgrounds.light_rig import LUMINANCE, incident
from hoc_pipeline.backgrounds.starter.developing import develop
from hoc_pipeline.backgrounds.starter.scene import StarterScene, describe_starter
from hoc_pipeline.backgrounds.starter.views import FLOOR, OVERHEAD
from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.mesh import joined
from hoc_pipeline.geometry.pose import transform_points
from hoc_pipeline.pictures.images import linear_from_srgb, write_image
from hoc_pipeline.rendering.blender.camera import set_camera
from hoc_pipeline.rendering.blender.lamps import add_light, set_ambient
from hoc_pipeline.rendering.blender.materials import Shader, add_image
from hoc_pipeline.rendering.blender.meshes import add_part
from hoc_pipeline.rendering.blender.session import render_channels, reset_scene
from hoc_pipeline.rendering.sensor import MAX_RANGE_M, sense
from hoc_pipeline.storage.files import write_json

FORMAT_VERSION = 1
# The denoiser takes texture from the albedo, so few samples lose little, and the photo gets grain of its own anyway.
SAMPLES = 2
BOUNCES = 1  # ambient light comes straight in from above and behind, so a second changes little
_WHITE_PATCH_RAD = 0.08
# A user would have to mark the surface in these too. From above a table looks like a wall, and a floor loses to a sofa.
_MARKED_VIEWS = (OVERHEAD, FLOOR)
_ROUGH_MASK_M = 0.03


def render_starter(name: str, seed: int, long_side: int, folder: Path) -> None:
    """Writes rgb.png, depth.png, camera.json, for some views surface.png, and in truth.json what should be found."""
    scene = describe_starter(name, seed)
    camera = scene.camera.resized(long_side, round(long_side * scene.camera.height / scene.camera.width))
    linear, albedo, exact_m = _render(scene, camera)
    rng = derive_rng(seed, "starter camera", name)
    rgb = develop(linear, camera, scene.look, rng)
    depth_m = sense(exact_m, np.zeros_like(exact_m), np.zeros(camera.shape, bool), camera, rng)
    write_photo(rgb, depth_m, camera, folder)
    if scene.view in _MARKED_VIEWS:
        write_image(folder / "surface.png", _rough_surface_mask(scene, camera, exact_m) * np.uint8(255))
    write_json(folder / "truth.json", _truth(scene, camera, rgb, albedo))


def _rough_surface_mask(scene: StarterScene, camera: Camera, exact_m: np.ndarray) -> np.ndarray:
    """(H, W) bool: the surface, and whatever low things lie on it."""
    heights_m = transform_points(scene.room_from_camera, camera.backproject(exact_m))[..., 2] - scene.focus_m[2]
    return (exact_m > 0) & (np.abs(heights_m) < _ROUGH_MASK_M)


def _truth(scene: StarterScene, camera: Camera, rgb: np.ndarray, albedo: np.ndarray) -> dict[str, object]:
    """In the camera frame, and in the photo's exposure."""
    rotation, position_m = scene.room_from_camera[:3, :3], scene.room_from_camera[:3, 3]
    focus_m = (scene.focus_m - position_m) @ rotation
    near_focus = np.linalg.norm(camera.rays() - focus_m / focus_m[2], axis=-1) < _WHITE_PATCH_RAD
    arriving = [(light, *incident(light, scene.focus_m)) for light in scene.lights]
    direct = sum(np.multiply(light.color, irradiance * towards[2] / np.pi) for light, towards, irradiance in arriving)
    tint = ((direct + np.array(scene.ambient)) * scene.look.white_balance) ** scene.look.contrast
    return {
        "format": FORMAT_VERSION,
        "setting": scene.setting,
        "view": scene.view.name,
        "normal": rotation[2].tolist(),
        "camera_height_m": position_m[2] - scene.focus_m[2],
        "focus_m": focus_m.tolist(),
        "main_light": scene.lights[0].kind,
        "towards_main_light": (arriving[0][1] @ rotation).tolist(),
        # The colour of the light at the focus as the camera draws it, before walls bounce their own into it.
        "tint": (tint / (tint @ LUMINANCE)).tolist(),
        # The luminance of a white card there, by the table's pixels over its albedo. Glare inflates it.
        "white": float((linear_from_srgb(rgb[near_focus]).sum(axis=0) / albedo[near_focus].sum(axis=0)) @ LUMINANCE),
        "blur_px": scene.look.blur_px,
        "grain": scene.look.grain,
    }


def _render(scene: StarterScene, camera: Camera) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(H, W, 3) linear light and albedo, and (H, W) exact z with 0 where it is out of the sensor's range."""
    blender = reset_scene()
    cycles = blender.cycles
    cycles.samples, cycles.use_adaptive_sampling, cycles.use_light_tree = SAMPLES, False, False
    cycles.max_bounces, cycles.sample_clamp_indirect, cycles.caustics_reflective = BOUNCES, 3.0, False
    cycles.denoising_quality, cycles.denoising_prefilter = "FAST", "FAST"
    blender.view_layers[0].use_pass_z = blender.view_layers[0].cycles.denoising_store_passes = True

    set_camera(camera, scene.room_from_camera)
    set_ambient(scene.ambient)
    for light in scene.lights:
        add_light(light)
    for part in joined(scene.parts):  # hundreds of keys, books and legs as a few dozen meshes
        add_part(part)
    for part in scene.glowing:
        assert part.material.texture is not None
        shader = Shader()
        view = shader.node("TexImage", image=add_image(part.material.texture))["Color"]
        add_part(part, shader.finish(shader.node("Emission", {"Color": view, "Strength": scene.window_radiance})[0]))

    channels = render_channels()
    depth_m = channels["Depth.Z"]
    linear, albedo = (np.dstack([channels[f"{name}.{c}"] for c in "RGB"]) for name in ("Combined", "Denoising Albedo"))
    return linear, albedo, np.where(depth_m < MAX_RANGE_M, depth_m, 0)

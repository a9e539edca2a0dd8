"""The Cycles scene of one shard. It is kept between frames, and only what changes is sent again."""

import bpy
import numpy as np

from hoc_pipeline.backgrounds.light_rig import LightRig, Vector
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.rendering.blender.camera import set_camera
from hoc_pipeline.rendering.blender.lamps import add_light, set_ambient
from hoc_pipeline.rendering.blender.materials import PartShader, Shader, add_image
from hoc_pipeline.rendering.blender.meshes import add_uv, part_mesh, triangle_mesh
from hoc_pipeline.rendering.blender.session import add_object, place, render_linear, reset_scene
from hoc_pipeline.rendering.quality import Quality
from hoc_pipeline.rendering.subject import Subject
from hoc_pipeline.rendering.surroundings import Surroundings
from hoc_pipeline.rendering.textures import uv_per_metre


class Stage:
    def __init__(self, camera: Camera, surroundings: Surroundings, rig: LightRig, quality: Quality) -> None:
        self.quality, self._camera = quality, camera
        self._scene = reset_scene()
        self._props: dict[Part, _Prop] = {}
        self._mean_radiance = tuple(np.mean([rig.ambient, surroundings.ground], axis=0))
        _configure(self._scene, quality)
        set_camera(camera)
        for light in rig.lights:
            add_light(light)
        _add_photo(surroundings)
        _add_unseen(surroundings, rig.ambient)

    def show(self, subject: Subject, seed: int) -> None:
        """Makes the subject the only one on the stage."""
        self._scene.cycles.seed = seed % 2**31
        shown = {}
        for body in subject.bodies:
            texel_m = self.quality.texel_px * float(body.points_m[2].mean()) / self._camera.fx
            for part in body.shape.parts:
                prop = self._props.pop(part, None) or _Prop(part, self.quality, self._mean_radiance, not body.is_arm)
                prop.pose(body.camera_from_body, texel_m)
                shown[part] = prop
        bpy.data.batch_remove([block for prop in self._props.values() for block in prop.data_blocks()])
        self._props = shown

    def render(self, window: Window, samples: int) -> np.ndarray:
        """(h, w, 4) premultiplied linear light of that part of the image."""
        render, (height, width) = self._scene.render, self._camera.shape
        # Blender rounds a border down to whole pixels, so aim a little inside each.
        render.border_min_x, render.border_max_x = ((x + 0.25) / width for x in (window.left, window.right))
        render.border_min_y, render.border_max_y = ((height - y + 0.25) / height for y in (window.bottom, window.top))
        self._scene.cycles.samples = samples
        return render_linear()


class _Prop:
    """A part on the stage, and all that Blender holds for it."""

    def __init__(self, part: Part, quality: Quality, mean_radiance: tuple[float, ...], lasting: bool) -> None:
        self._shader = shader = PartShader(part.material, part.colors is not None)
        self._uv_per_m = uv_per_metre(part)
        surface, clear = shader.principled(), part.material.transmission > 0
        if clear:
            # A path that runs out of bounces inside a wall would be black, and that is the black rim. It would
            # have left in some direction, so it takes the mean of them all.
            depth = shader.node("LightPath")["Ray Depth"]
            spent = shader.node("Math", {0: depth, 1: quality.glass_bounces - 0.5}, operation="GREATER_THAN")[0]
            glow = shader.node("Emission", {"Color": (*mean_radiance, 1.0)})[0]
            surface = shader.node("MixShader", {0: spent, 1: surface, 2: glow})[0]
        shader.material.cycles.emission_sampling = "NONE"
        mesh = part_mesh(part, shader.finish(surface))
        self._objects = [add_object(mesh), *([_keep_bvh(mesh)] if lasting else [])]
        if clear and quality.thin_glass:
            self._objects[0].visible_shadow = self._objects[0].visible_diffuse = False

    def pose(self, camera_from_part: np.ndarray, texel_m: float) -> None:
        place(self._objects[0], camera_from_part)
        self._shader.load_textures(texel_m * self._uv_per_m)

    def data_blocks(self) -> list[bpy.types.ID]:
        return [*self._objects, self._objects[0].data, *self._shader.data_blocks()]


def _configure(scene: bpy.types.Scene, quality: Quality) -> None:
    render, cycles = scene.render, scene.cycles
    render.use_persistent_data = render.film_transparent = render.use_border = render.use_crop_to_border = True
    cycles.use_adaptive_sampling = cycles.use_light_tree = False
    cycles.filter_width = quality.filter_width_px
    cycles.denoising_quality, cycles.denoising_prefilter = quality.denoiser, quality.prefilter
    cycles.diffuse_bounces = quality.diffuse_bounces
    cycles.max_bounces = cycles.transmission_bounces = cycles.glossy_bounces = quality.glass_bounces


def _add_photo(surroundings: Surroundings) -> None:
    shader = Shader()
    photo = shader.node("TexImage", image=add_image(surroundings.rgb), extension="EXTEND")
    mesh = triangle_mesh(surroundings.vertices, surroundings.faces)
    add_uv(mesh, surroundings.uv[surroundings.faces])
    mesh.materials.append(shader.finish(shader.node("Emission", {"Color": photo["Color"]})[0]))
    shader.material.cycles.emission_sampling = "NONE"  # bounce rays find so large a source by themselves
    shell = add_object(mesh)
    # The photo itself is what the camera sees, and a shell with no back would cast false shadows.
    shell.visible_camera = shell.visible_shadow = False
    _keep_bvh(mesh)


def _add_unseen(surroundings: Surroundings, ambient: Vector) -> None:
    """What the photo does not show: ambient light above the horizon, and the surface's colour below it."""
    shader = Shader(set_ambient(ambient))
    direction = shader.node("NewGeometry")["Position"]
    rise = shader.node("VectorMath", {0: direction, 1: surroundings.up}, operation="DOT_PRODUCT")["Value"]
    # Real horizons are cluttered, and a sharp one would draw a line across everything shiny.
    above = shader.node("Math", {0: rise, 1: 4.0, 2: 0.5}, operation="MULTIPLY_ADD")[0]
    color = shader.node("MixRGB", {0: above, 1: (*surroundings.ground, 1.0), 2: (*ambient, 1.0)})[0]
    shader.node("OutputWorld", {"Surface": shader.node("Background", {"Color": color})[0]})


def _keep_bvh(mesh: bpy.types.Mesh) -> bpy.types.Object:
    """Adds a copy that no ray meets. Cycles gives a mesh that is used twice a BVH of its own, and keeps it."""
    twin = add_object(mesh)
    twin.location = (0, 0, -100)
    # It stays visible to volume scattering, of which there is none, since a wholly hidden object is not counted.
    for kind in ("camera", "diffuse", "glossy", "transmission", "shadow"):
        setattr(twin, f"visible_{kind}", False)
    return twin

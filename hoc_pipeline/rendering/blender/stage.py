"""The Cycles scene of one shard. It is kept between frames, and only what changes is sent again."""

import bpy
import numpy as np

from hoc_pipeline.backgrounds.light_rig import LightRig
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.rendering.blender.camera import set_camera
from hoc_pipeline.rendering.blender.lamps import add_light, set_ambient
from hoc_pipeline.rendering.blender.materials import Shader, add_image, add_material
from hoc_pipeline.rendering.blender.meshes import add_attribute, part_mesh, triangle_mesh
from hoc_pipeline.rendering.blender.session import add_object, place, render_linear, reset_scene
from hoc_pipeline.rendering.quality import Quality
from hoc_pipeline.rendering.subject import Subject
from hoc_pipeline.rendering.surroundings import Surroundings

_RAY_KINDS = ("camera", "diffuse", "glossy", "transmission", "shadow")


class Stage:
    def __init__(self, camera: Camera, surroundings: Surroundings, rig: LightRig, quality: Quality) -> None:
        self.quality, self._camera = quality, camera
        self._scene = reset_scene()
        self._objects: dict[Part, bpy.types.Object] = {}
        _configure(self._scene, quality)
        set_camera(camera)
        for light in rig.lights:
            add_light(light)
        _add_surroundings(surroundings, rig)

    def show(self, subject: Subject, seed: int) -> None:
        self._scene.cycles.seed = seed % 2**31
        shown = {}
        for body in subject.bodies:
            for part in body.shape.parts:
                shown[part] = self._objects.pop(part, None) or self._add(part)
                place(shown[part], body.camera_from_body)
        gone = []
        for o in self._objects.values():
            m = o.data.materials[0]
            gone += [o, o.data, m, *(n.image for n in m.node_tree.nodes if n.type == "TEX_IMAGE")]
        bpy.data.batch_remove(gone)
        self._objects = shown

    def render(self, window: Window, samples: int) -> np.ndarray:
        """(h, w, 4) premultiplied linear light of that part of the image."""
        render, (height, width) = self._scene.render, self._camera.shape
        # Blender rounds a border down to whole pixels, so aim a little inside each.
        render.border_min_x, render.border_max_x = ((x + 0.25) / width for x in (window.left, window.right))
        render.border_min_y, render.border_max_y = ((height - y + 0.25) / height for y in (window.bottom, window.top))
        self._scene.cycles.samples = samples
        return render_linear()

    def _add(self, part: Part) -> bpy.types.Object:
        added = add_object(part_mesh(part, add_material(part.material, part.colors is not None)))
        if part.material.transmission > 0 and self.quality.shortcuts:
            added.visible_shadow = added.visible_diffuse = False
        return added


def _configure(scene: bpy.types.Scene, quality: Quality) -> None:
    render, cycles = scene.render, scene.cycles
    render.use_persistent_data = render.film_transparent = render.use_border = render.use_crop_to_border = True
    cycles.use_adaptive_sampling = cycles.use_light_tree = False
    cycles.denoising_quality, cycles.denoising_prefilter = quality.denoiser, quality.prefilter
    cycles.diffuse_bounces = quality.diffuse_bounces
    cycles.max_bounces = cycles.transmission_bounces = cycles.glossy_bounces = quality.glass_bounces


def _add_surroundings(surroundings: Surroundings, rig: LightRig) -> None:
    shader = Shader()
    photo = shader.node("TexImage", image=add_image(surroundings.rgb), extension="EXTEND")
    material = shader.finish(shader.node("Emission", {"Color": photo["Color"]})[0])
    material.cycles.emission_sampling = "NONE"  # bounce rays find so large a source by themselves
    mesh = triangle_mesh(surroundings.vertices, surroundings.faces)
    add_attribute(mesh, "uv", "FLOAT2", "CORNER", surroundings.uv[surroundings.faces])
    mesh.uv_layers["uv"].active_render = True
    mesh.materials.append(material)
    shell = add_object(mesh)
    # The photo itself is what the camera sees, and a shell with no back would cast false shadows.
    shell.visible_camera = shell.visible_shadow = False
    _keep_bvh(mesh)
    set_ambient(rig.ambient)


def _keep_bvh(mesh: bpy.types.Mesh) -> bpy.types.Object:
    """Adds a copy that no ray meets. Cycles gives a mesh that is used twice a BVH of its own, and keeps it."""
    twin = add_object(mesh)
    twin.location = (0, 0, -100)
    for kind in _RAY_KINDS:
        setattr(twin, f"visible_{kind}", False)
    return twin

"""The Cycles scene of one shard. It is kept between frames, and only what changes is sent again."""

import bpy
import numpy as np

from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.rendering.blender.camera import set_camera
from hoc_pipeline.rendering.blender.environment import Picture, add_surroundings
from hoc_pipeline.rendering.blender.glass import (
    dim_against_glass,
    thin_glass,
    with_bounce_limit_fill,
    with_highlights_and_dust,
)
from hoc_pipeline.rendering.blender.lamps import add_light
from hoc_pipeline.rendering.blender.materials import BASE_COLOR_PASS, Images, PartShader
from hoc_pipeline.rendering.blender.meshes import keep_bvh, part_mesh
from hoc_pipeline.rendering.blender.session import add_object, place, render_channels, reset_scene
from hoc_pipeline.rendering.foreground import FIRST_PERSON
from hoc_pipeline.rendering.proxy import Proxy
from hoc_pipeline.rendering.quality import Quality
from hoc_pipeline.rendering.subject import Body, Shape, Subject
from hoc_pipeline.rendering.surroundings import Surroundings
from hoc_pipeline.rendering.textures import uv_per_metre

DIFFUSE_BOUNCES = 8  # the inside of a white mug needs this many
# Ending paths at random speckles glass, and few paths elsewhere last this long anyway.
_SURE_BOUNCES = 8
_TRANSPARENT_BOUNCES = 32
# With shortcuts, a path that is still inside a cup after this many bounces takes this share of the ambient light.
_AMBIENT_AFTER_BOUNCES, _AMBIENT_SHARE = 3, 0.7
# With shortcuts, the most light that a bounce brings. A lamp mirrored twice in a steel bowl is a spark, at one path.
_OPAQUE_CLAMP, _GLASS_CLAMP = 2.0, 10.0
_TEXEL_POINTS = 0.9  # with shortcuts, the least that a texel spans of the grid's spacing
# One path starts exactly at its grid point. Several spread over the cell around it.
_POINT_FILTER_WIDTH, _CELL_FILTER_WIDTH = 0.01, 1.0


class Stage:
    def __init__(self, surroundings: Surroundings, quality: Quality) -> None:
        self.quality, self._surroundings = quality, surroundings
        self._scene = reset_scene()
        self._props: dict[Part, _Prop] = {}
        self._waiting: dict[Part, _Prop] = {}  # off the stage, and likely to come back
        self._images = Images()
        render, cycles = self._scene.render, self._scene.cycles
        render.use_persistent_data = render.film_transparent = render.use_border = render.use_crop_to_border = True
        cycles.use_adaptive_sampling = cycles.use_light_tree = cycles.use_denoising = False
        self._scene.view_layers[0].cycles.denoising_store_passes = True
        self._scene.view_layers[0].aovs.add().name = BASE_COLOR_PASS
        cycles.diffuse_bounces, cycles.min_light_bounces = DIFFUSE_BOUNCES, _SURE_BOUNCES
        cycles.max_bounces = cycles.transmission_bounces = cycles.glossy_bounces = quality.glass_bounces
        cycles.transparent_max_bounces = _TRANSPARENT_BOUNCES
        if not quality.shortcuts:
            cycles.sample_clamp_indirect = 0  # clamping dims the sparkle of lamps in glass
        for light in surroundings.lights:
            add_light(light)
        self._picture = Picture()
        self._proxy: bpy.types.Object | None = None
        add_surroundings(surroundings, self._picture)
        cycles.ao_bounces_render = _AMBIENT_AFTER_BOUNCES
        ambient = self._scene.world.light_settings
        ambient.ao_factor, ambient.distance = _AMBIENT_SHARE, 1e-4  # nothing is this near, and 0 would mean no limit

    def show(self, subject: Subject, camera: Camera, picture: np.ndarray, proxy: Proxy | None = None) -> None:
        """Makes the subject the only one on the stage, among an (H, W, 3) uint8 picture of the camera's view."""
        self._picture.show(picture)
        shown = {}
        for body in (*subject.bodies, *self._traced_people(subject)):
            spacing_m = (
                body.mean_depth_m / camera.fx / self.quality.grid_scale(body.mean_depth_m / camera.fx, body.with_glass)
            )
            for part in body.shape.parts:
                prop = (
                    self._props.pop(part, None)
                    or self._waiting.pop(part, None)
                    or _Prop(part, self._shader(part, body), body.lasting)
                )
                prop.pose(body.camera_from_body, self._images, _TEXEL_POINTS * spacing_m * self.quality.shortcuts)
                shown[part] = prop
        for part, prop in self._props.items():
            prop.leave()
            if prop.lasting:
                self._waiting[part] = prop
        if self._proxy is not None:
            bpy.data.batch_remove([self._proxy, self._proxy.data])
        self._props, self._proxy = shown, None if proxy is None else self._picture.add_mesh(**vars(proxy))

    def aim(self, camera: Camera, seed: int, at_glass: bool) -> None:
        """Each of the camera's pixels is one grid point."""
        set_camera(camera)
        self._scene.cycles.seed = seed % 2**31
        # It would also cut short the reflections inside a wall of glass.
        self._scene.cycles.use_fast_gi = self.quality.shortcuts and not at_glass
        if self.quality.shortcuts:
            self._scene.cycles.sample_clamp_indirect = _GLASS_CLAMP if at_glass else _OPAQUE_CLAMP

    def render(self, window: Window, samples: int) -> dict[str, np.ndarray]:
        """The (h, w) channels of that part of the image, not denoised."""
        render, cycles = self._scene.render, self._scene.cycles
        width, height = render.resolution_x, render.resolution_y
        # Blender rounds a border down to whole pixels, so aim a little inside each.
        render.border_min_x, render.border_max_x = ((x + 0.25) / width for x in (window.left, window.right))
        render.border_min_y, render.border_max_y = ((height - y + 0.25) / height for y in (window.bottom, window.top))
        cycles.samples, cycles.filter_width = samples, _POINT_FILTER_WIDTH if samples == 1 else _CELL_FILTER_WIDTH
        return render_channels()

    def _traced_people(self, subject: Subject) -> list[Body]:
        crowd = subject.crowd
        parts = () if crowd is None else crowd.arms if self.quality.shortcuts else crowd.parts
        glass = subject.bodies[0].with_glass
        return [Body(Shape(parts), np.eye(4), FIRST_PERSON, with_glass=glass, against_glass=glass)] if parts else []

    def _shader(self, part: Part, body: Body) -> PartShader:
        shortcuts, shader = self.quality.shortcuts, PartShader(part.material, part.colors is not None)
        if part.material.transmission > 0:
            glass = (
                thin_glass(shader, part.material, self._surroundings)
                if shortcuts
                else with_highlights_and_dust(shader, shader.principled(), self._surroundings)
            )
            shader.finish(with_bounce_limit_fill(shader, glass, self.quality.glass_bounces, self._surroundings))
            return shader
        if shortcuts and body.against_glass:
            dim_against_glass(shader)
        shader.finish(shader.principled())
        return shader


class _Prop:
    """A part on the stage, and all that Blender holds for it."""

    def __init__(self, part: Part, shader: PartShader, lasting: bool) -> None:
        self._shader, self._uv_per_m, self.lasting = shader, uv_per_metre(part), lasting
        mesh = part_mesh(part, shader.material)
        self._objects = [add_object(mesh), *([keep_bvh(mesh)] if lasting else [])]

    def pose(self, camera_from_part: np.ndarray, images: Images, texel_m: float) -> None:
        if not self._objects[0].users_collection:
            for added in self._objects:
                bpy.context.scene.collection.objects.link(added)
        place(self._objects[0], camera_from_part)
        self._shader.load_textures(images, texel_m * self._uv_per_m)

    def leave(self) -> None:
        """Cycles forgets it. Blender does too, unless it is lasting."""
        if not self.lasting:
            bpy.data.batch_remove([*self._objects, self._objects[0].data, self._shader.material])
            return
        for added in self._objects:
            bpy.context.scene.collection.objects.unlink(added)

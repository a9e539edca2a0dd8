"""A plain photo of a table whose geometry is exact, seen by a camera with fx != fy and an off-centre axis."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.light_rig import Light, LightRig, as_vector
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import frame_with_z, normalized, pose_matrix, rotation_about
from hoc_pipeline.hands.grasp_set import fit_grasps
from hoc_pipeline.objects.generate import generate_container
from hoc_pipeline.rendering.params import RenderParams
from hoc_pipeline.sampling.cast import Cast
from hoc_pipeline.sampling.scene import Forearm, Hold, Placed, Scene


@dataclass(frozen=True)
class Table:
    background: Background
    surface: Surface
    rig: LightRig

    @property
    def camera(self):
        return self.background.camera

    @property
    def axes(self):
        """Columns: to the right, away from the camera, and up."""
        return frame_with_z(self.surface.normal)

    def point(self, right_m=0.0, away_m=0.0, up_m=0.0):
        """Measured from where the optical axis meets the table."""
        origin = np.array([0, 0, -self.surface.camera_height_m / self.surface.normal[2]])
        return origin + self.axes @ (right_m, away_m, up_m)

    def scene(self, container, grasp=None, lift_m=0.0, tilt_rad=0.0, seed=1):
        rotation = self.axes @ rotation_about(2, 0.5) @ rotation_about(0, tilt_rad)
        pose = pose_matrix(rotation, self.point(up_m=container.size[2] / 2 + lift_m))
        hold, people = (Hold(0, grasp), (Forearm(seed),)) if grasp else (None, ())
        return Scene("frame", seed, (Placed(container.name, pose, hold),), people)

    def painted(self, rgb):
        return replace(self, background=replace(self.background, rgb=np.full(self.background.rgb.shape, rgb, np.uint8)))

    def lit(self, **changes):
        return replace(self, rig=replace(self.rig, **changes))

    def render(self, container, scenes, grasps=None, **params):
        from hoc_pipeline.rendering.frames import render_frames

        shard = self.background, self.surface, self.rig, Cast(container, grasps or {}, 0), scenes
        return list(render_frames(*shard, RenderParams(**params)))


@pytest.fixture(scope="session")
def table():
    camera, normal, height_m = Camera(330.0, 290.0, 141.3, 131.8, 320, 240), normalized(np.array([0, -0.7, -0.7])), 0.6
    depth_m = (-height_m / (camera.rays() @ normal)).astype(np.float32)
    everywhere = np.ones(camera.shape, bool)
    background = Background("table", np.full((*camera.shape, 3), 150, np.uint8), depth_m.round(3), camera, True)
    surface = Surface(normal, height_m, everywhere, everywhere, ~everywhere, depth_m)
    to_the_right = normalized(frame_with_z(normal) @ (1, 0, -1))
    sun = Light("sun", (1, 1, 1), 1.5, as_vector(to_the_right), angle_deg=15)
    return Table(background, surface, LightRig((sun,), (0.4, 0.4, 0.4), True, blur_px=0.0, grain=0.0))


@pytest.fixture(scope="session")
def box():
    return generate_container("gen_box_00", "box", 0)


@pytest.fixture(scope="session")
def box_grasps(box):
    return fit_grasps(box, 0, {}).grasps


@pytest.fixture(scope="session")
def block(box):
    """Makes a plain cuboid container."""
    import trimesh

    from hoc_pipeline.geometry.mesh import Material
    from hoc_pipeline.objects.shading import shaded_part

    def make(size=(0.1, 0.1, 0.15), **material):
        mesh = trimesh.creation.box(size)
        part = shaded_part(np.array(mesh.vertices), np.array(mesh.faces), Material(**material))
        return replace(box, parts=(part,), size=np.array(size), transparent=part.material.transmission > 0)

    return make

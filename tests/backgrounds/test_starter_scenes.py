import numpy as np
import pytest

from hoc_pipeline.backgrounds.starter import clutter, shapes
from hoc_pipeline.backgrounds.starter.finishes import WHITE
from hoc_pipeline.backgrounds.starter.scattering import FREE_RADIUS_M
from hoc_pipeline.backgrounds.starter.scene import describe_starter
from hoc_pipeline.backgrounds.starter.views import VIEWS
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import invert_pose, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.sampling.params import PoseParams


@pytest.fixture(scope="module")
def scenes():
    return [describe_starter(f"starter_{number:02d}", 7) for number in range(len(VIEWS))]


def test_the_free_area_is_bare_lit_and_in_view_with_room_above_it(scenes):
    turn = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ring = 0.5 * FREE_RADIUS_M * np.stack([np.cos(turn), np.sin(turn), 0 * turn], axis=1)
    for scene in scenes:
        mesh, eye, spots = (
            Triangles(*merged_triangles(scene.parts)),
            scene.room_from_camera[:3, 3],
            scene.focus_m + ring,
        )
        assert mesh.cast(eye, spots - eye)["t_hit"] == pytest.approx(1, abs=1e-3)
        assert not mesh.blocked(spots + np.array([0, 0, 0.001]), np.array([0, 0, 1.0]), 0.4).any()
        raised = np.vstack([spots, scene.focus_m + np.array([0, 0, 0.4])])
        pixels = scene.camera.project(transform_points(invert_pose(scene.room_from_camera), raised))
        assert np.all((pixels > 0) & (pixels < (640, 480)))
        assert scene.lights[0].direction[2] < -0.3 and scene.camera.fx != scene.camera.fy


def test_a_dozen_scenes_cover_real_rooms_views_and_light(scenes):
    pitches = [np.degrees(np.arcsin(-scene.room_from_camera[2, 2])) for scene in scenes]
    heights = [scene.room_from_camera[2, 3] - scene.focus_m[2] for scene in scenes]
    distances = [np.linalg.norm(scene.room_from_camera[:3, 3] - scene.focus_m) for scene in scenes]
    stops = [scene.look.stops for scene in scenes]
    assert min(pitches) < 5 and max(pitches) > 75 and min(heights) < 0.3 and min(stops) < -1.5 and max(stops) > 0.8
    assert min(distances) < 0.6 and max(distances) < PoseParams().max_distance_m
    assert len({scene.setting for scene in scenes}) >= 6


def test_the_first_four_have_room_and_view_for_a_person_behind_the_table(scenes):
    for scene in scenes[:4]:
        mesh, (x, y, top) = Triangles(*merged_triangles(scene.parts)), scene.focus_m
        feet = np.array([(x + across, y + behind, 0.05) for across in (-0.2, 0, 0.2) for behind in (0.55, 0.75)])
        assert not mesh.blocked(feet, np.array([0, 0, 1.0]), 1.8).any()
        belly = transform_points(invert_pose(scene.room_from_camera), np.array([[x, y + 0.55, top + 0.25]]))
        pixel = scene.camera.project(belly)
        assert np.all((pixel > 0) & (pixel < (640, 480)))


def test_a_scene_depends_on_its_name_and_seed_alone(scenes):
    again, other = describe_starter("starter_03", 7), describe_starter("starter_03", 8)
    assert np.array_equal(merged_triangles(again.parts)[0], merged_triangles(scenes[3].parts)[0])
    assert again.lights == scenes[3].lights != other.lights


MAKERS = clutter.FOR_WORK + clutter.FOR_MEALS + clutter.FOR_LEISURE + clutter.FOR_MAKING + clutter.FOR_FLOORS


@pytest.mark.parametrize("maker", dict.fromkeys(MAKERS))
def test_clutter_rests_on_the_table(maker):
    vertices, _ = merged_triangles(maker(np.random.default_rng(0)))
    assert np.isfinite(vertices).all() and abs(vertices[:, 2].min()) < 0.004


@pytest.mark.parametrize(
    ("part", "volume"),
    [
        (shapes.block((1, 2, 3), (5, 0, 0), WHITE), 6),
        (shapes.disc(1, 2, (0, 5, 0), WHITE), 2 * np.pi),
        (shapes.blob((1, 2, 3), (0, 0, 5), WHITE), 8 * np.pi),
        (shapes.tube([(0, 0, 0), (3, 4, 0)], 1, WHITE), 5 * np.pi),
    ],
)
def test_solids_are_closed_and_face_outwards(part, volume):
    a, b, c = part.vertices[part.faces].transpose(1, 0, 2).astype(float)
    assert (a * np.cross(b, c)).sum() / 6 == pytest.approx(volume, rel=0.08)
    assert (np.cross(b - a, c - a) * part.normals[part.faces].sum(axis=1)).sum(axis=1).min() > -1e-6

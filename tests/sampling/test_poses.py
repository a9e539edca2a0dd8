"""The paper's scenes: one container, and a forearm or nobody."""

from dataclasses import replace

import numpy as np
import pytest

from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.core.vocabulary import GRASP_NAMES, ON_TABLE
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import normalized, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.sampling.params import PoseParams, SceneParams
from hoc_pipeline.sampling.poses import Recipe, sample_shard
from hoc_pipeline.sampling.room import Room
from tests.sampling.furnished import cast_of
from tests.workspaces import CAMERA, table_photo

RECIPE = Recipe(PoseParams(per_grasp=12, on_table=20), SceneParams(), 0)
POST = np.s_[40:130, 120:136]  # where a post stands on the table, in the image


def room_with_post(height_m=0.55):
    _, depth_m, up = table_photo(height_m=height_m)
    on_table = np.abs(CAMERA.backproject(depth_m) @ up + height_m) < 1e-4
    depth_m[POST], on_table[POST] = depth_m[129, 128], False
    return Room(CAMERA, Surface(up, height_m, on_table, on_table, np.zeros_like(on_table), depth_m), 1.6)


@pytest.fixture(scope="module", params=["box", "stem"])
def held(request):
    container, grasps = cast_of(request.param).main, cast_of(request.param).grasps
    room = room_with_post()
    return room, container, grasps, sample_shard(room, "desk", container, grasps, RECIPE).scenes


def posed_meshes(container, grasps, scene):
    vertices, faces = merged_triangles(container.parts)
    meshes = [(transform_points(scene.main.camera_from_object, vertices), faces)]
    if scene.main.grasp:
        grasp = grasps[scene.main.grasp]
        meshes.append((transform_points(scene.main.camera_from_grasp, grasp.vertices), grasp.faces))
    return meshes


def test_counts_are_those_asked_for(held):
    ways = [scene.main.grasp or ON_TABLE for scene in held[3]]
    assert {way: ways.count(way) for way in set(ways)} == {ON_TABLE: 20, **dict.fromkeys(GRASP_NAMES, 12)}


def test_containers_stand_on_the_table_or_are_held_above_it(held):
    room, container, grasps, scenes = held
    for scene in scenes:
        lowest_m = min(room.surface.height_of(points).min() for points, _ in posed_meshes(container, grasps, scene))
        if scene.main.grasp is None:
            assert lowest_m == pytest.approx(0, abs=1e-6)
            assert scene.main.camera_from_object[:3, 2] == pytest.approx(room.surface.normal)
        else:
            assert lowest_m > 0
            assert room.surface.height_of(scene.main.camera_from_object[:3, 3]) <= 0.4 + container.size[2] / 2


def test_the_hand_offers_the_container_to_the_camera(held):
    room, _, grasps, scenes = held
    up, tilts = room.surface.normal, []
    for scene in (scene for scene in scenes if scene.main.grasp):
        forearm = scene.main.camera_from_grasp[:3, :3] @ grasps[scene.main.grasp].forearm
        level = [normalized(v - up * (v @ up)) for v in (forearm, -scene.main.camera_from_object[:3, 3])]
        assert np.degrees(np.arccos(level[0] @ level[1])) <= 45 + 1e-6
        tilts.append(np.degrees(np.arccos(scene.main.camera_from_object[:3, 2] @ up)))
    assert 40 < max(tilts) <= 60  # 45 degrees of both pitch and roll make 60


def test_containers_turn_in_the_hand_as_far_as_the_grasp_allows(held):
    _, container, grasps, scenes = held
    turns = {
        scene.main.turn_rad for scene in scenes if scene.main.grasp and grasps[scene.main.grasp].free_turn != "none"
    }
    assert turns == {0, np.pi} if container.category == "box" else len(turns) > 10


def test_nothing_goes_through_the_clutter(held):
    room, container, grasps, scenes = held
    post = CAMERA.backproject(room.surface.scene_depth_m)[POST]
    for scene in scenes:
        for mesh in posed_meshes(container, grasps, scene):
            assert np.linalg.norm(Triangles(*mesh).closest(post)["points"] - post, axis=-1).min() > 0.002, scene.id


def test_containers_are_nine_tenths_in_the_image_and_a_tenth_visible(held):
    room, container, grasps, scenes = held
    margin = 60
    rays = CAMERA.cropped(Window(-margin, -margin, CAMERA.width + margin, CAMERA.height + margin)).rays()
    inside = np.s_[margin:-margin, margin:-margin]
    for scene in scenes:
        depth_m, *arm = (Triangles(*m).cast(np.zeros(3), rays)["t_hit"] for m in posed_meshes(container, grasps, scene))
        in_front_m = np.minimum.reduce([room.surface.scene_depth_m, *(depth[inside] for depth in arm)])
        whole = np.isfinite(depth_m).sum()
        assert np.isfinite(depth_m[inside]).sum() >= 0.9 * whole, scene.id
        assert (depth_m[inside] <= in_front_m).sum() >= 0.1 * whole, scene.id


def test_asking_for_more_keeps_the_earlier_frames_and_a_generation_changes_them(held):
    room, container, grasps, scenes = held
    poses = {scene.id: scene.main.camera_from_object for scene in scenes}
    for generation, same in ((0, True), (1, False)):
        fewer = sample_shard(room, "desk", container, grasps, Recipe(PoseParams(), SceneParams(), 0, generation)).scenes
        assert [np.array_equal(scene.main.camera_from_object, poses[scene.id]) for scene in fewer] == [same] * 7


def test_no_room_ends_the_search(held):
    room, container, _, _ = held
    sliver = np.zeros(CAMERA.shape, bool)
    sliver[150:152, 60:62] = True
    cramped = Room(CAMERA, replace(room.surface, mask=sliver, free_mask=sliver), 1.6)
    sampled = sample_shard(cramped, "desk", container, {}, RECIPE)
    assert (sampled.scenes, sampled.no_room) == ([], [ON_TABLE])

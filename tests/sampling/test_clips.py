from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import transform_points
from hoc_pipeline.people.holding import grasp_from_wrist, grasp_side
from hoc_pipeline.people.skeleton import BONES
from hoc_pipeline.rendering.labels import cast_labels
from hoc_pipeline.rendering.motion_blur import streaks_px
from hoc_pipeline.rendering.quality import QUALITIES
from hoc_pipeline.rendering.subject import Poser
from hoc_pipeline.sampling.clips import ClipRecipe, sample_clip
from hoc_pipeline.sampling.limbs import within_limits
from tests.sampling.furnished import CAMERA, cast_of, furnished, pierced_m, placed_meshes

FPS = 30
EACH_GAP = pytest.mark.parametrize("gap", ["none", "hidden", "absent"])


def sampled(gap, fps=FPS, grasps=None):
    cast, recipe = cast_of("box"), ClipRecipe(0, fps, gap, 2, ("box",))
    return sample_clip(
        furnished("across").room, "000/room/box", cast.main, cast.grasps if grasps is None else grasps, recipe
    )


@cache
def scenes_of(gap):
    clip = sampled(gap)
    assert (clip.gap, clip.from_table) == (gap, True)
    return clip.scenes


def labelled(scene):
    surface = furnished("across").room.surface
    subject = Poser(cast_of("box"), surface.normal).pose(scene)
    return subject, cast_labels(subject, CAMERA, surface.scene_depth_m, 2, QUALITIES["default"])


def skin_of(scene):
    figure = cast_of("box").figures(scene)[0]
    return merged_triangles(figure.holding + figure.body)


@EACH_GAP
def test_it_is_taken_from_the_table_lifted_and_put_down_elsewhere(gap):
    scenes, room = scenes_of(gap), furnished("across")
    held = np.array([scene.main.hold is not None for scene in scenes])
    poses = np.array([scene.main.camera_from_object for scene in scenes])
    vertices = merged_triangles(cast_of("box").main.parts)[0]
    heights_m = room.world(transform_points(poses, vertices))[..., 2].min(axis=1) - 0.75
    assert np.count_nonzero(np.diff(held)) == 2 and not held[0]
    assert heights_m[~held] == pytest.approx(0, abs=1e-6)
    assert heights_m.min() > -0.001 and heights_m.max() > 0.05
    assert len(np.unique(poses[~held], axis=0)) == 2
    assert [scene.time_s for scene in scenes] == pytest.approx(np.arange(len(scenes)) / FPS)


@EACH_GAP
def test_motion_is_smooth_within_the_joints_limits_and_the_hand_is_on_its_grasp(gap):
    scenes = scenes_of(gap)
    centres_m = np.array([scene.main.camera_from_object[:3, 3] for scene in scenes])
    assert np.linalg.norm(np.diff(centres_m, axis=0), axis=1).max() * FPS < 1.5
    assert np.linalg.norm(np.diff(centres_m, 2, axis=0), axis=1).max() * FPS**2 < 9.8
    for people in zip(*(scene.people for scene in scenes), strict=True):
        angles = np.array([person.angles for person in people])
        assert within_limits(angles).all() and np.abs(np.diff(angles, axis=0)).max() < np.radians(15)
        assert np.ptp([person.bones[BONES["left_foot"]] for person in people], axis=0).max() < 1e-9
        assert len({(person.build, person.seed, person.hands, person.seat_m) for person in people}) == 1
    for scene in (scene for scene in scenes if scene.main.hold):
        grasp = cast_of("box").grasps[scene.main.grasp]
        wrist_m = (scene.main.camera_from_grasp @ grasp_from_wrist(grasp))[:3, 3]
        assert wrist_m == pytest.approx(scene.people[0].bones[BONES[f"{grasp_side(grasp)}_hand"], :3, 3], abs=1e-6)


def test_the_hand_has_its_grasps_shape_by_the_time_that_it_holds():
    scenes = scenes_of("none")
    first = next(index for index, scene in enumerate(scenes) if scene.main.hold)
    main = scenes[first].main
    grasp = cast_of("box").grasps[main.grasp]
    tips_m = transform_points(main.camera_from_grasp, grasp.vertices[np.argsort(grasp.vertices @ grasp.forearm)[-50:]])
    gaps_m = [
        np.linalg.norm(skin_of(scenes[first - back])[0][:, None] - tips_m, axis=-1).min(axis=0).max()
        for back in (0, 1, 5, first)
    ]
    assert gaps_m == sorted(gaps_m) and gaps_m[1] < 0.002 and gaps_m[-1] > 0.05


@EACH_GAP
def test_companions_stay_and_nothing_passes_through_them_or_the_room(gap):
    scenes, room = scenes_of(gap), furnished("across")
    others = [*scenes[0].containers[1:], *scenes[0].things]
    assert others and all("_test_" in placed.object for placed in others)
    assert all([*scene.containers[1:], *scene.things] == others for scene in scenes)
    for scene in scenes[::23]:
        (main, *meshes), skin = placed_meshes(cast_of("box"), scene), skin_of(scene)
        assert max(pierced_m(mover, mesh) for mover in (main, skin) for mesh in meshes) == 0
        assert max(room.sunk_m(mover[0]).max() for mover in (main, skin)) < 0.015


@EACH_GAP
def test_a_gap_lasts_about_a_second(gap):
    shown_px = np.array([np.count_nonzero(labelled(scene)[1].instances == 1) for scene in scenes_of(gap)[::8]])
    lost_s = np.count_nonzero(shown_px < 0.1 * np.median(shown_px)) * 8 / FPS
    assert lost_s == 0 if gap == "none" else 0.7 <= lost_s <= 1.7


def test_streaks_follow_the_container_and_spare_its_companions():
    scenes = scenes_of("none")
    steps_px = [
        np.subtract(*(CAMERA.project(it.main.camera_from_object[:3, 3]) for it in (scene, scene.earlier)))
        for scene in scenes
    ]
    fastest = int(np.linalg.norm(steps_px, axis=1).argmax())
    (subject, labels), earlier = labelled(scenes[fastest]), labelled(scenes[fastest].earlier)[0]
    streaks, step_px = streaks_px(subject, earlier, labels, CAMERA), 2 * steps_px[fastest]
    for moving in (labels.instances == 1, labels.holders == 1):
        assert streaks[moving].mean(axis=0) @ step_px / (step_px @ step_px) == pytest.approx(1, abs=0.5)
    assert np.abs(streaks[(labels.instances > 1) & (labels.instances < 128)]).max() < 1e-3


def test_the_rate_does_not_change_the_movement():
    slow, scenes = sampled("none", fps=5).scenes, scenes_of("none")[::6]
    for one, other in zip(slow, scenes, strict=True):
        assert one.main.camera_from_object == pytest.approx(other.main.camera_from_object, abs=1e-6)


def test_what_no_hand_can_take_from_a_table_is_held_throughout():
    grasp = cast_of("box").grasps["right_natural"]
    own_mesh = replace(grasp, arm=None, grasp_from_forearm=None, joints=np.full((21, 3), np.nan))
    clip = sampled("none", fps=10, grasps={grasp.name: own_mesh})
    assert not clip.from_table and len(clip.scenes) > 15 and all(scene.main.hold for scene in clip.scenes)
    assert sampled("none", grasps={}).scenes == []

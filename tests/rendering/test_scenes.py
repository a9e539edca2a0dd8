"""Whole scenes: several containers, a thing and a person, behind a table and before a wall."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.dataset.frame import Backdrop
from hoc_pipeline.dataset.geometry_check import label_faults
from hoc_pipeline.dataset.labelling import labelled_frame
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import frame_with_z, normalized, pose_matrix, rotation_about
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.people.figure import dress_person
from hoc_pipeline.people.person import Person
from hoc_pipeline.people.skeleton import BONES
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER, DepthPatch, shaded
from hoc_pipeline.rendering.shadows import SHADOW_STRENGTH, ShadowCaster
from hoc_pipeline.rendering.subject import Poser
from hoc_pipeline.sampling.cast import Cast
from hoc_pipeline.sampling.scene import Placed, Scene

TABLE_HEIGHT_M, EDGE_M, WALL_M = 0.8, 1.0, 1.9  # the last two are from the camera, along the table


@pytest.fixture(scope="module")
def room(table):
    camera, up, height_m = Camera(150.0, 140.0, 77.3, 62.8, 160, 120), normalized(np.array([0, -1, -0.15])), 0.3
    rays, away = camera.rays(), frame_with_z(up)[:, 1]
    on_table = (rays @ up) * EDGE_M < -height_m * (rays @ away)
    depth_m = np.where(on_table, -height_m / (rays @ up), WALL_M / (rays @ away)).astype(np.float32)
    background = replace(
        table.background, rgb=np.full((120, 160, 3), 150, np.uint8), depth_m=depth_m.round(3), camera=camera
    )
    surface = Surface(up, height_m, on_table, on_table, np.zeros_like(on_table), depth_m)
    sun = replace(table.rig.lights[0], direction=tuple(normalized(frame_with_z(up) @ (0.6, 0.6, -0.5))))
    return replace(table, background=background, surface=surface).lit(lights=(sun,))


def placed_at(room, right_m, away_m, up_m, turn_rad=0.0):
    position_m = room.axes @ (right_m, away_m, up_m - room.surface.camera_height_m)
    return pose_matrix(room.axes @ rotation_about(2, turn_rad), position_m)


def person_in(room):
    return Person(0, 1, placed_at(room, 0, EDGE_M + 0.3, -TABLE_HEIGHT_M, np.pi), np.zeros((len(BONES), 3)))


def triangles_of(person):
    return Triangles(*merged_triangles(dress_person(person, []).body))


@pytest.fixture(scope="module")
def crowded(room, box):
    """A bowl in front of the box, a bottle right behind it, a can out of view, and a thing."""
    cast = Cast(box, {}, 0)

    def standing(name, right_m, away_m, mesh_of=cast.container):
        return Placed(name, placed_at(room, right_m, away_m, mesh_of(Placed(name, np.eye(4))).size[2] / 2, 0.4))

    spots = {box.name: (-0.2, 0.8), "companion_val_bowl_1": (-0.13, 0.62), "companion_val_bottle_2": (-0.17, 0.93)}
    containers = tuple(standing(name, *spot) for name, spot in (spots | {"companion_val_nonstem_3": (3, 0.5)}).items())
    scene = Scene("scene", 1, containers, (person_in(room),), (standing("thing_val_ball_0", 0.25, 0.8, cast.thing),))
    photo = room.background
    backdrop = Backdrop(photo.rgb, photo.depth_m, room.surface.ignore_mask, photo.camera, True)
    return scene, cast, labelled_frame(scene, room.render(box, [scene])[0], cast, "room", backdrop, room.surface)


def test_every_containers_labels_are_on_its_mesh(room, crowded):
    scene, cast, frame = crowded
    for placed, labelled in zip(scene.containers[:3], frame.containers, strict=False):
        mesh = Triangles(*merged_triangles(cast.container(placed).parts_at(np.array([0, 0, 1.0]))))
        points_m = (labelled.nocs[labelled.amodal_mask] - 0.5) * np.linalg.norm(labelled.size)
        assert np.linalg.norm(mesh.closest(points_m)["points"] - points_m, axis=1).max() < 5e-5
        assert labelled.occlusion == pytest.approx(1 - labelled.mask.sum() / labelled.amodal_mask.sum())
    assert [0 < it.occlusion < 1 for it in frame.containers] == [True, False, True, False]
    assert not frame.containers[3].amodal_mask.any() and frame.thing_mask.sum() > 10
    assert not label_faults(frame, cast, room.surface.normal)


def test_the_check_finds_a_wrong_pose_and_a_wrong_mask_of_a_companion(room, crowded):
    _, cast, frame = crowded
    bowl, bottle, can = frame.companions
    drawn = frame.foreground

    def faults(**changes):
        return label_faults(replace(frame, **changes), cast, room.surface.normal)

    (moved,) = faults(companions=(replace(bowl, translation=bowl.translation + np.array([0, 0, 0.001])), bottle, can))
    assert bowl.object in moved and "off the mesh" in moved
    blank = DepthPatch.trimmed(drawn.window, np.zeros(drawn.window.shape, np.float32))
    assert any(
        "off the mesh" in it for it in faults(foreground=replace(drawn, amodal=(*drawn.amodal[:2], blank, blank)))
    )
    # The bottle drawn over the box that stands in front of it.
    behind_m = drawn.amodal[2].over(drawn.window)
    instances = np.where(behind_m > 0, np.uint8(FIRST_CONTAINER + 2), drawn.instances)
    swapped = replace(drawn, instances=instances, depth_m=np.where(behind_m > 0, behind_m, drawn.depth_m))
    assert any(frame.object in it and "wrong mask" in it for it in faults(foreground=swapped))


def test_the_table_hides_the_body_which_has_a_mask_and_both_depths(room, crowded):
    scene, _, frame = crowded
    body_m = triangles_of(scene.people[0]).cast(np.zeros(3), room.camera.rays())["t_hit"]
    in_front = np.any([it.mask for it in frame.containers], axis=0) | frame.thing_mask
    assert (np.isfinite(body_m) & room.surface.mask).sum() > 300
    assert np.array_equal(frame.person_mask, np.isfinite(body_m) & ~room.surface.mask & ~in_front)
    assert np.abs(frame.depth - body_m)[frame.person_mask].max() < 2e-5
    read = frame.person_mask & (frame.sensor_depth > 0)
    assert read.sum() > 500 and 0 < np.median(np.abs(frame.sensor_depth - body_m)[read]) < 0.02
    assert not frame.hand_mask.any() and frame.foreground.painted[frame.foreground.person_mask].all()


def test_a_body_shadows_the_wall_and_its_legs_do_not_shadow_the_table(room, crowded):
    scene, cast, _ = crowded
    unseen = replace(scene, containers=scene.containers[3:], things=())
    sunlit = room.lit(ambient=(0, 0, 0))
    shade = ShadowCaster(room.camera, room.surface, sunlit.rig).shade(Poser(cast, room.surface.normal).pose(unseen))
    lost = 1 - (shaded(np.full((120, 160, 3), 255, np.uint8), shade)[..., 0] / 255) ** 2.2
    points_m = room.camera.backproject(room.surface.scene_depth_m)
    truth = triangles_of(scene.people[0]).blocked(points_m, -np.array(room.rig.lights[0].direction))
    assert truth.sum() > 300 and lost.sum() == pytest.approx(SHADOW_STRENGTH * truth.sum(), rel=0.2)
    assert np.argwhere(lost > 0.45).mean(axis=0) == pytest.approx(np.argwhere(truth).mean(axis=0), abs=3)
    assert np.median(lost[room.surface.mask]) == 0


def test_a_body_looks_as_cycles_draws_it(room, box, crowded):
    scene, _, frame = crowded
    (traced,) = room.render(box, [replace(scene, containers=scene.containers[3:], things=())], quality="high")
    truth = replace(frame, companions=(), foreground=traced).rgb
    body = cv2.erode(frame.person_mask.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    assert -10 * np.log10(np.mean(((frame.rgb.astype(float) - truth)[body] / 255) ** 2)) > 29


def test_glass_shows_the_body_behind_it(room, block):
    pane = block((0.12, 0.004, 0.12), transmission=1.0, roughness=0.0)
    red = room.painted((255, 0, 0))
    spots = placed_at(room, 0, 0.9, 0.3), placed_at(room, 3, 0.9, 0.3)
    through, bare = red.render(pane, [Scene("", 1, (Placed(pane.name, at),), (person_in(room),)) for at in spots])
    within = cv2.erode(through.object_mask.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    expected = bare.cropped(through.window)
    assert within.sum() > 100 and expected.person_mask[within].all()
    assert through.rgb[within].mean(axis=0) == pytest.approx(expected.rgb[within].mean(axis=0), abs=45)
    assert through.rgb[within, 0].mean() < 200


def test_contrast_deepens_paint_and_leaves_what_glass_shows(room, block):
    def colours(container, **look):
        lit = room.painted((200, 120, 60)).lit(**look)
        (drawn,) = lit.render(container, [Scene("", 1, (Placed(container.name, placed_at(room, 0, 0.7, 0.3)),))])
        return drawn.rgb[cv2.erode(drawn.object_mask.view(np.uint8), np.ones((5, 5), np.uint8)) > 0].mean(axis=0)

    paint = block(color=(0.8, 0.1, 0.1), roughness=1.0)
    plain, vivid = colours(paint), colours(paint, contrast=1.6)
    assert vivid[0] > plain[0] + 5 and vivid[1] < plain[1] - 15
    unseen = block((0.1, 0.002, 0.1), transmission=1.0, roughness=0.0, ior=1.001)
    assert colours(unseen, contrast=1.6) == pytest.approx((200, 120, 60), abs=8)

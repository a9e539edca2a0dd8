import os
import sys
import tempfile
from dataclasses import fields, replace

import cv2
import numpy as np
import pytest

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import invert_pose, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.hands.wardrobe import dress
from hoc_pipeline.objects.generate import generate_container
from hoc_pipeline.pictures.images import linear_from_srgb
from hoc_pipeline.rendering.foreground import LABEL_DEPTH_UNIT_M, composited, shaded

GRASP = "right_natural"


@pytest.fixture(scope="module")
def held(table, box, box_grasps):
    scene = table.scene(box, GRASP, lift_m=0.06, tilt_rad=0.3)
    return scene, table.render(box, [scene], box_grasps)[0]


def inside(mask, margin_px=2):
    return cv2.erode(mask.astype(np.uint8), np.ones((2 * margin_px + 1,) * 2, np.uint8)) > 0


def farthest_from_mesh_m(camera, depth_m, camera_from_mesh, parts):
    points = transform_points(invert_pose(camera_from_mesh), camera.backproject(depth_m)[depth_m > 0])
    return np.linalg.norm(Triangles(*merged_triangles(parts)).closest(points)["points"] - points, axis=1).max()


def same_bytes(a, b):
    arrays = ([getattr(it, f.name) for f in fields(it) if f.name != "amodal"] + [it.object_depth_m] for it in (a, b))
    return all(map(np.array_equal, *arrays))


def test_back_projected_depth_lies_on_the_posed_meshes(table, box, box_grasps, held):
    scene, frame = held
    view, arm = table.camera.cropped(frame.window), dress(box_grasps[GRASP], scene.appearance_seed)
    assert frame.object_mask.sum() > 1000 and frame.hand_mask.sum() > 300
    assert farthest_from_mesh_m(view, frame.object_depth_m, scene.main.camera_from_object, box.parts) < 2e-5
    assert farthest_from_mesh_m(view, frame.hand_depth_m, scene.main.camera_from_grasp, arm.parts) < 2e-5
    assert frame.skin_tone == arm.skin_tone


def test_labels_agree_with_each_other(held):
    frame = held[1]
    amodal = frame.object_depth_m > 0
    assert not (frame.object_mask & frame.hand_mask).any()
    assert np.array_equal(frame.hand_depth_m > 0, frame.hand_mask)
    assert np.array_equal(amodal & ~frame.hand_mask, frame.object_mask)
    covered = amodal & frame.hand_mask
    assert covered.any() and (frame.hand_depth_m[covered] <= frame.object_depth_m[covered]).all()
    assert frame.painted[frame.object_mask | frame.hand_mask].all()
    for depth_m in (frame.object_depth_m, frame.hand_depth_m):
        assert depth_m.dtype == np.float32 and not (depth_m % LABEL_DEPTH_UNIT_M).any()


@pytest.mark.parametrize("quality", ["default", "high"])
def test_drawn_edges_meet_the_masks(table, block, box_grasps, quality):
    """The edge between a green block and a hand is wholly Cycles' own, and the outer one is the compositor's."""
    green, room = block((0.12, 0.06, 0.16), color=(0, 0.8, 0), roughness=1.0, ior=1.0), table.painted(128)
    room = room.lit(lights=(), ambient=(0.22, 0.22, 0.22))
    (frame,) = room.render(green, [room.scene(green, GRASP, 0.08, 0.3, seed=3)], box_grasps, quality=quality)
    linear = linear_from_srgb(frame.rgb)
    drawn = linear[..., 1] > 3 * linear[..., 0] + 0.002  # as where the block covers a little over half of a pixel
    outline_px = np.count_nonzero(frame.object_mask & ~inside(frame.object_mask, 1))
    assert np.count_nonzero(drawn != frame.object_mask) / outline_px < 0.5
    assert np.argwhere(drawn).mean(axis=0) == pytest.approx(np.argwhere(frame.object_mask).mean(axis=0), abs=0.25)


def test_the_photo_hides_what_is_behind_its_things(table, block):
    post = np.s_[:, 135:147]
    depth_m, cuboid = table.surface.scene_depth_m.copy(), block(color=(0.8, 0, 0))
    depth_m[post] = 0.3
    cluttered = replace(table, surface=replace(table.surface, scene_depth_m=depth_m))
    (clear,), (hidden,) = (room.render(cuboid, [table.scene(cuboid)]) for room in (table, cluttered))
    behind = (depth_m == np.float32(0.3))[hidden.window.slices]
    assert np.array_equal(clear.object_mask, clear.object_depth_m > 0)  # the table does not bite into the base
    assert np.array_equal(hidden.object_depth_m, clear.object_depth_m)
    assert np.array_equal(hidden.object_mask, clear.object_mask & ~behind)
    assert not hidden.painted[inside(behind, 1)].any()


def test_a_white_thing_has_no_fringe_on_a_photo_of_its_own_brightness(table, block):
    white, room = block(roughness=1.0, ior=1.0), table.painted(188).lit(lights=(), ambient=(0.5,) * 3, blur_px=0.8)
    (frame,) = room.render(white, [room.scene(white, lift_m=0.15)])
    backdrop = shaded(room.background.rgb, frame.shade)[frame.window.slices]
    assert frame.painted.sum() > frame.object_mask.sum()
    assert (frame.rgb >= backdrop - 4).all() and frame.rgb.max() <= 188 + 4


@pytest.mark.parametrize("quality", ["default", "high"])
def test_glass_shows_the_photo_and_has_no_black_rim(table, block, quality):
    glass = next(c for c in (generate_container(f"gen_stem_{n:02}", "stem", 0) for n in range(16)) if c.transparent)
    clear = replace(glass.parts[0].material, color=(1, 1, 1), roughness=0.0)
    glass = replace(block(glass.size), parts=(replace(glass.parts[0], material=clear),))  # emptied
    rgb = table.background.rgb.copy()
    rgb[:, :141], rgb[:, 141:] = (220, 90, 90), (90, 90, 220)
    room = replace(table, background=replace(table.background, rgb=rgb))
    (frame,) = room.render(glass, [room.scene(glass)], quality=quality)
    bowl = inside(frame.object_mask)  # the stem and the walls are lenses, and swap left for right
    seen, photo = frame.rgb[bowl], rgb[frame.window.slices][bowl]
    assert np.mean((seen[:, 0] > seen[:, 2]) == (photo[:, 0] > photo[:, 2])) > 0.85
    assert frame.rgb[frame.painted].max(axis=1).min() > 90
    assert np.mean(np.abs(frame.sensor_depth_m - frame.object_depth_m)[frame.object_mask] < 0.01) < 0.5


def test_metal_reflects_the_photo(table, block):
    rgb, steel = table.background.rgb.copy(), block(metallic=1.0, roughness=0.1)
    rgb[130:210, 60:230] = (0, 200, 0)  # in front of the block, and too little to make the mean colour green
    room = replace(table, background=replace(table.background, rgb=rgb))
    (frame,) = room.render(steel, [room.scene(steel)])
    seen = frame.rgb[inside(frame.object_mask)].astype(int)
    assert np.mean((seen[:, 1] > 150) & (seen[:, 0] < 60)) > 0.2


def test_the_rig_sets_tint_blur_and_grain(table, block):
    grey = block(color=(0.5, 0.5, 0.5), roughness=1.0)
    blue = table.painted((60, 90, 160)).lit(lights=(), ambient=(0.2, 0.4, 0.8))
    rooms = blue, blue.lit(blur_px=1.5), blue.lit(grain=0.03)
    plain, soft, grainy = (room.render(grey, [room.scene(grey)])[0] for room in rooms)
    body = inside(plain.object_mask)
    red, green, blue_level = plain.rgb[body].mean(axis=0)
    assert red + 15 < green < blue_level - 15
    assert soft.painted.sum() > 1.2 * plain.painted.sum()
    assert (grainy.rgb[body].astype(int) - plain.rgb[body]).std() == pytest.approx(0.03 * 255, rel=0.1)
    assert np.array_equal(soft.object_mask, plain.object_mask)


def test_sensor_depth_follows_the_foreground(table, held):
    frame = held[1]
    read = inside(frame.object_mask) & (frame.sensor_depth_m > 0)
    assert 0 < np.median(np.abs(frame.sensor_depth_m - frame.object_depth_m)[read]) < 0.006
    assert composited(table.background.rgb, frame).shape == table.background.rgb.shape


def test_bytes_do_not_depend_on_what_was_rendered_before(table, box, box_grasps, block, held):
    scene, first = held
    glass = block(transmission=1.0, roughness=0.0)
    table.painted(20).lit(ambient=(1, 0, 0)).render(glass, [table.scene(glass)])
    assert same_bytes(table.render(box, [scene], box_grasps)[0], first)


def test_bytes_do_not_depend_on_the_order_of_a_shard(table, box, box_grasps):
    """Many sleeves come and go, so Blender gets to use freed addresses again."""
    scenes = [table.scene(box, list(box_grasps)[seed % 6], 0.05, seed=seed) for seed in range(18)]
    for scene in scenes:
        scene.main.camera_from_object[:3, 3] += table.axes @ (0, 0.3, 0)
    forwards, backwards = (table.render(box, order, box_grasps) for order in (scenes, scenes[::-1]))
    assert sum(frame.hand_mask.sum() for frame in forwards) > 1800
    assert all(map(same_bytes, forwards, backwards[::-1]))


def test_frames_leave_nothing_behind(table, box, box_grasps, capfd, tmp_path, monkeypatch):
    import bpy

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def blocks_after(seeds):
        table.render(box, [table.scene(box, GRASP, 0.05, seed=seed) for seed in seeds], box_grasps)
        return [len(getattr(bpy.data, kind)) for kind in ("objects", "meshes", "materials", "cameras")]

    assert blocks_after([2, 3, 4, 5, 1]) == blocks_after([1])
    os.write(1, b"still heard")
    assert capfd.readouterr().out == "still heard" and not list(tmp_path.iterdir())


def test_a_container_out_of_view_paints_nothing(table, box):
    scene = table.scene(box)
    scene.main.camera_from_object[0, 3] += 5
    (frame,) = table.render(box, [scene])
    assert not frame.painted.any() and not frame.object_depth_m.any()


def test_a_missing_gpu_is_an_error_that_names_the_setting(table, box):
    absent = "cuda" if sys.platform == "darwin" else "metal"
    with pytest.raises(HocError, match=rf"render\.device: Cycles finds no {absent} device"):
        table.render(box, [table.scene(box)], device=absent)

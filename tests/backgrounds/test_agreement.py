"""Colour, depth and intrinsics that do not belong together, and those that only look as if they did not."""

import json
import shutil
from dataclasses import asdict

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoc_pipeline.backgrounds.agreement import (
    matched_depth,
    require_camera_fits,
    require_depth_unit,
    require_registered,
)
from hoc_pipeline.backgrounds.discovery import photo_in
from hoc_pipeline.backgrounds.intake import read_photo
from hoc_pipeline.backgrounds.lens import Lens
from hoc_pipeline.backgrounds.reprojection import DepthCamera
from hoc_pipeline.backgrounds.surface_search import find_surface
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import pose_matrix
from hoc_pipeline.pictures.images import write_image
from hoc_pipeline.recordings.opening import open_recording
from tests.recordings.made_recordings import COLOR, FRAMES, seen

RGB, MM = FRAMES[0]
METRES = MM * np.float32(0.001)
D435 = Camera(615.0, 615.0, 327.0, 245.0, 640, 480)


def write_photo(folder, rgb=RGB, depth=MM, camera=COLOR, **keys):
    write_image(folder / "rgb.png", rgb)
    write_image(folder / "depth.png", depth)
    (folder / "camera.json").write_text(json.dumps(asdict(camera) | keys))
    return photo_in(folder)


def require_depth_fits(rgb, depth_m, camera, source="depth"):
    require_depth_unit(depth_m, source)
    require_registered(rgb, matched_depth(depth_m, camera), source)


def table_mm(camera, height_m):
    """A bare table, seen from 40 degrees above."""
    return np.rint(1000 * height_m / (camera.rays() @ (0, np.cos(0.7), np.sin(0.7)))).astype(np.uint16)


@pytest.mark.parametrize(("name", "height_m"), [("l515", 0.463), ("iphone", 0.735)])
def test_real_photos_give_their_cameras_heights(shared_data, name, height_m):
    background = read_photo(photo_in(shared_data / "failing" / "backgrounds" / name), 640)
    assert find_surface(background).camera_height_m == pytest.approx(height_m, abs=0.002)


@pytest.mark.parametrize("stated", [{}, {"depth_unit_m": 0.001}])
def test_a_real_l515s_depth_is_not_taken_for_millimetres(shared_data, tmp_path, stated):
    folder = shutil.copytree(shared_data / "failing/backgrounds/l515", tmp_path / "l515", copy_function=shutil.copyfile)
    (folder / "camera.json").write_text(json.dumps({"fx": 525, "fy": 525, "cx": 319.5, "cy": 239.5} | stated))
    with pytest.raises(HocError, match=r"unit looks wrong.*0\.00025 for a RealSense L515"):
        find_surface(read_photo(photo_in(folder), 320))


@pytest.mark.parametrize("factor", [1000, 10, 0.1, 0.001])
def test_a_gross_unit(factor):
    require_depth_fits(RGB, METRES, COLOR)
    with pytest.raises(HocError, match=r"^depth: .*unit looks wrong"):
        require_depth_fits(RGB, METRES * factor, COLOR)


def test_a_far_view_needs_its_unit_stated(tmp_path):
    with pytest.raises(
        HocError, match=r"depth\.png: nothing is nearer than 3\.5 m, and camera\.json gives no depth unit"
    ):
        read_photo(write_photo(tmp_path, depth=MM * 5), 640)
    assert read_photo(write_photo(tmp_path, depth=MM * 5, depth_unit_m=0.001), 640).depth_m.min() == pytest.approx(3.5)


def test_a_camera_far_above_its_table_needs_the_surface_marked(tmp_path):
    files = write_photo(tmp_path, depth=table_mm(COLOR, 1.8), depth_unit_m=0.001)
    with pytest.raises(HocError, match=r"1\.80 m above the surface.*unit looks wrong"):
        find_surface(read_photo(files, 160))
    write_image(tmp_path / "surface.png", np.full(COLOR.shape, 255, np.uint8))
    assert find_surface(read_photo(photo_in(tmp_path), 160)).camera_height_m == pytest.approx(1.8, abs=0.003)


@pytest.mark.parametrize(
    ("made_for", "used_at"),
    [
        ((640, 480), (848, 480)),
        ((848, 480), (640, 480)),
        ((1280, 720), (1920, 1080)),
        ((1280, 720), (848, 480)),
        ((640, 360), (640, 480)),
        ((640, 480), (480, 640)),
        ((640, 480), (480, 480)),
        ((1920, 1440), (256, 192)),
    ],
)
def test_intrinsics_for_another_resolution(tmp_path, made_for, used_at):
    camera = D435.resized(*made_for)
    require_camera_fits(camera)
    with pytest.raises(HocError, match=f"the middle of {made_for[0]}x{made_for[1]}, and does not fit"):
        require_camera_fits(Camera.from_matrix(camera.matrix, *used_at))


def test_a_size_that_was_edited_without_the_intrinsics(tmp_path):
    with pytest.raises(HocError, match=r"camera\.json: the principal point .* the middle of 424x240"):
        read_photo(write_photo(tmp_path, camera=Camera(300, 300, 212, 120, 320, 240)), 640)


@pytest.mark.parametrize("window", [Window(80, 0, 560, 480), Window(200, 100, 600, 400), Window(30, 150, 450, 470)])
def test_a_true_crop_passes(window):
    require_camera_fits(D435.cropped(window))


@pytest.mark.parametrize(
    ("focal_share", "baseline_m"), [(0.63, 0.015), (1.1, 0.025), (1.0, 0.04)], ids=["wide", "narrow", "beside"]
)
def test_depth_from_another_camera(tmp_path, focal_share, baseline_m):
    other = Camera(COLOR.fx * focal_share, COLOR.fy * focal_share, COLOR.cx, COLOR.cy, *COLOR.shape[::-1])
    depth = seen(other, 0, pose_matrix(np.eye(3), np.array([baseline_m, 0, 0])))[1]
    with pytest.raises(HocError, match=r"depth\.png: not registered"):
        read_photo(write_photo(tmp_path, depth=depth), 640)
    read_photo(write_photo(tmp_path, depth=depth, depth_is_registered=True), 640)


def test_one_outline_that_the_colour_does_not_show_is_no_evidence():
    """A white table's edge before a white wall, with a dark stripe on the wall a little higher."""
    rgb, depth_m = np.full_like(RGB, 230), np.full_like(METRES, 2.0)
    rgb[100:104], depth_m[120:] = 20, 1.0
    require_depth_fits(rgb, depth_m, COLOR)


@pytest.mark.parametrize("name", ["pcl_milk", "cleargrasp_blue", "tum_fr2_desk"])
def test_real_depth_as_a_d435s_own_camera_would_see_it(shared_data, name):
    photo = read_photo(photo_in(shared_data / "inputs" / "backgrounds" / name), 320)
    wide = Camera(
        0.63 * photo.camera.fx, 0.63 * photo.camera.fy, photo.camera.cx, photo.camera.cy, *photo.camera.shape[::-1]
    )
    moved = DepthCamera(photo.camera, Lens(), pose_matrix(np.eye(3), np.array([-0.015, 0, 0])))
    with pytest.raises(HocError, match=r"not registered.* scaled by 1\.[56]"):
        require_depth_fits(photo.rgb, moved.seen_by(wide, photo.depth_m), photo.camera)


@pytest.mark.slow
def test_no_real_frame_is_refused(shared_data):
    count = 0
    for folder in [*shared_data.glob("real/*"), *shared_data.glob("*/backgrounds/*"), *shared_data.glob("photos/*")]:
        for shot in open_recording(folder):
            frame, count = shot.read(), count + 1
            require_camera_fits(frame.camera)
            require_depth_fits(frame.rgb, frame.depth_m, frame.camera, f"{folder.name}/{shot.name}")
    assert count > 300


@pytest.mark.parametrize("size", [(160, 120), (107, 80), (64, 48), (640, 480)])
def test_registered_depth_of_another_size(tmp_path, size):
    files = write_photo(tmp_path, depth=table_mm(COLOR.resized(*size), 0.5))
    background = read_photo(files, 640)
    assert np.abs(background.depth_m * 1000 - table_mm(COLOR, 0.5))[20:-5].max() < 2
    assert find_surface(background).camera_height_m == pytest.approx(0.5, abs=0.001)


@given(st.integers(10, 80))
def test_enlarging_makes_up_no_depth_across_an_edge_or_a_hole(quarter):
    small = cv2.resize(
        np.where(RGB[..., 0] == 220, 0, METRES), (4 * quarter, 3 * quarter), interpolation=cv2.INTER_NEAREST
    )
    assert set(matched_depth(small, COLOR).astype(float).round(4).flat) == {0, 0.7, 0.8, 1.0, 1.3}


@pytest.mark.parametrize(
    ("depth", "color"), [((480, 848), (720, 1280)), ((576, 640), (720, 1280)), ((256, 192), (480, 640))]
)
def test_depth_of_another_shape(depth, color):
    with pytest.raises(HocError, match="another shape"):
        matched_depth(np.ones(depth, np.float32), D435.resized(*color[::-1]))

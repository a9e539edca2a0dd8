import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.discovery import find_photos, photo_in
from hoc_pipeline.backgrounds.intake import read_photo
from hoc_pipeline.backgrounds.preview import preview_surface
from hoc_pipeline.backgrounds.surface_search import find_surface
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.camera import Camera

CAMERA = Camera(260.0, 268.0, 165.0, 116.0, 320, 240)
# Boxes as (low corner, high corner) in metres: x right, y away from the camera, z up.
ROOM = {"floor": ((-9, -9, -1), (9, 9, 0)), "wall": ((-9, 2.2, 0), (9, 3, 9))}
DESK = {"desk": ((-0.4, 0.7, 0.72), (0.4, 1.3, 0.75))}
CARTON = {"carton": ((-0.25, 0.95, 0.75), (-0.17, 1.0, 0.93))}


def photo_of(boxes, height_m=1.35, pitch_deg=35.0, roll_deg=0.0):
    """A noisy RGB-D photo of the boxes, the pixels of each, and the true up direction."""
    world_from_camera = Rotation.from_euler("zx", [roll_deg, -90 - pitch_deg], degrees=True).as_matrix()
    rays = CAMERA.rays() @ world_from_camera.T + 1e-12
    depths = []
    for corners in boxes.values():
        crossings = (np.array(corners) - (0, 0, height_m))[:, None, None] / rays
        enter, leave = crossings.min(axis=0).max(axis=-1), crossings.max(axis=0).min(axis=-1)
        depths.append(np.where((enter > 0) & (enter < leave), enter, np.inf))
    nearest, depth_m = np.argmin(depths, axis=0), np.min(depths, axis=0)
    hit = np.isfinite(depth_m)
    rng = np.random.default_rng(0)
    depth_m = np.where(hit, 1 / (1 / depth_m + rng.normal(0, 0.002, hit.shape)), 0).astype(np.float32)
    rgb = (rng.integers(40, 200, (len(boxes), 3))[nearest] + rng.integers(0, 8, (*hit.shape, 3))).astype(np.uint8)
    pixels = {name: hit & (nearest == index) for index, name in enumerate(boxes)}
    return Background("room", rgb, depth_m, CAMERA, False), pixels, world_from_camera[2]


@settings(max_examples=12)
@given(st.floats(1.1, 1.5), st.floats(20, 50), st.floats(-30, 30))
def test_the_desk_wins_over_a_larger_floor_and_wall(height_m, pitch_deg, roll_deg):
    background, pixels, up = photo_of(ROOM | DESK | CARTON, height_m, pitch_deg, roll_deg)
    surface = find_surface(background)
    assert surface.camera_height_m == pytest.approx(height_m - 0.75, abs=0.005)
    assert surface.normal @ up > np.cos(np.radians(0.5))
    assert pixels["desk"][surface.free_mask].all() and surface.free_mask[pixels["desk"]].mean() > 0.6


@pytest.mark.parametrize(
    ("boxes", "expected_m"),
    [
        (ROOM, 0.0),
        (ROOM | {"crate": ((-0.1, 1.3, 0), (0.15, 1.5, 0.35))}, 0.0),
        (ROOM | {"rug": ((-0.5, 1.0, 0), (0.3, 1.8, 0.05))}, 0.0),
        (ROOM | {"coffee table": ((-0.4, 1.2, 0.35), (0.4, 1.7, 0.4))}, 0.4),
        (ROOM | DESK | {"stool": ((0.5, 1.0, 0), (0.9, 1.4, 0.45))}, 0.75),
        (ROOM | DESK | {"book": ((-0.1, 0.8, 0.75), (0.15, 1.0, 0.8))}, 0.75),
        (ROOM | DESK | {"shelf": ((-0.4, 1.1, 1.03), (0.4, 1.4, 1.05))}, 0.75),
    ],
)
def test_the_choice_among_level_planes(boxes, expected_m):
    assert 1.35 - find_surface(photo_of(boxes)[0]).camera_height_m == pytest.approx(expected_m, abs=0.01)


def test_only_container_sized_things_on_the_surface_are_marked():
    tall = {"partition": ((0.1, 1.2, 0.75), (0.38, 1.25, 1.4)), "bin": ((0.7, 1.5, 0), (0.85, 1.65, 0.25))}
    background, pixels, _ = photo_of(ROOM | DESK | CARTON | tall, pitch_deg=25)
    surface = find_surface(background)
    assert surface.ignore_mask[pixels["carton"]].mean() > 0.98
    for name in ("partition", "bin", "wall", "desk"):
        assert surface.ignore_mask[pixels[name]].mean() < 0.05, name
    assert not (surface.free_mask & (surface.ignore_mask | ~surface.mask)).any()
    preview = preview_surface(background, surface)
    assert np.any(preview != background.rgb, axis=2)[surface.free_mask | surface.ignore_mask].all()
    assert np.array_equal(preview[pixels["bin"]], background.rgb[pixels["bin"]])


def test_holes_are_filled_and_the_scene_depth_is_exact_on_the_surface():
    background, pixels, _ = photo_of(ROOM | DESK | CARTON)
    holes = np.kron(np.random.default_rng(1).random((60, 80)) < 0.4, np.ones((4, 4), bool)) | pixels["wall"]
    surface = find_surface(replace(background, depth_m=background.depth_m * ~holes))
    assert surface.camera_height_m == pytest.approx(0.6, abs=0.005)
    assert surface.mask[pixels["desk"] & holes].mean() > 0.8
    assert surface.scene_depth_m.dtype == np.float32 and np.all(surface.scene_depth_m > 0)
    heights_m = surface.height_of(CAMERA.backproject(surface.scene_depth_m))
    assert np.abs(heights_m[surface.mask]).max() < 1e-5
    assert np.median(np.abs(surface.scene_depth_m - background.depth_m)[pixels["carton"]]) < 0.01
    # The wall gave no depth, and nothing may take its place in the air over the desk.
    assert np.mean(surface.scene_depth_m[pixels["wall"]] < 1.5) < 0.01


def test_a_thing_with_no_depth_is_marked():
    background, pixels, _ = photo_of(ROOM | DESK | CARTON)
    surface = find_surface(replace(background, depth_m=background.depth_m * ~pixels["carton"]))
    assert surface.ignore_mask[pixels["carton"]].mean() > 0.95


def test_a_carton_in_line_with_a_screen_is_still_marked():
    background, pixels, _ = photo_of(ROOM | DESK | CARTON | {"screen": ((-0.1, 0.95, 0.8), (0.4, 0.98, 1.1))})
    marks = find_surface(background).ignore_mask
    assert marks[pixels["carton"]].mean() > 0.98 and marks[pixels["screen"]].mean() < 0.1


def test_a_coaster_and_distant_furniture_are_not_free():
    others = {"coaster": ((0, 0.8, 0.75), (0.1, 0.9, 0.754)), "sideboard": ((-0.3, 1.85, 0), (0.2, 2.2, 0.75))}
    background, pixels, _ = photo_of(ROOM | DESK | others)
    surface = find_surface(background)
    assert surface.free_mask[pixels["coaster"]].mean() < 0.1 and not surface.mask[pixels["sideboard"]].any()


def test_a_hole_inside_the_users_mask_is_surface():
    background, pixels, _ = photo_of(ROOM | DESK)
    glossy = pixels["desk"] & (np.arange(320) > 160)
    surface = find_surface(replace(background, depth_m=background.depth_m * ~glossy, surface_mask=pixels["desk"]))
    assert surface.mask[glossy].mean() > 0.98


def test_the_users_masks_win():
    background, pixels, _ = photo_of(ROOM | DESK | CARTON)
    marked = (pixels["floor"] | pixels["desk"]) & (np.arange(320) < 90)
    surface = find_surface(replace(background, surface_mask=marked))
    assert surface.camera_height_m == pytest.approx(1.35, abs=0.01)
    assert (marked & pixels["floor"])[surface.free_mask].all()

    surface = find_surface(replace(background, ignore_mask=marked))
    assert np.array_equal(surface.ignore_mask, marked) and not surface.free_mask[marked].any()


def test_a_view_from_straight_above_takes_a_mask():
    background, pixels, _ = photo_of(ROOM, height_m=0.8, pitch_deg=90)
    with pytest.raises(HocError, match="looks straight down, mark the surface"):
        find_surface(background)
    assert find_surface(replace(background, surface_mask=pixels["floor"])).camera_height_m == pytest.approx(0.8, 0.01)


def test_refusals_give_the_reason():
    with pytest.raises(HocError, match="largest plane is a wall"):
        find_surface(photo_of({"wall": ROOM["wall"]}, pitch_deg=10)[0])
    background, pixels, _ = photo_of(ROOM | DESK)
    noise = np.random.default_rng(0).uniform(0.3, 3, CAMERA.shape).astype(np.float32)
    for changes, reason in [
        ({"depth_m": background.depth_m * 5}, "m away.*depth_unit_m"),
        ({"depth_m": background.depth_m * pixels["desk"] / 8}, "cm2 of the surface"),
        ({"ignore_mask": pixels["desk"]}, "ignore marks cover all"),
        ({"depth_m": noise}, "no flat surface"),
        ({"depth_m": noise * 0}, "no depth"),
        ({"depth_m": background.depth_m * ~pixels["desk"], "surface_mask": pixels["desk"]}, "too little flat depth"),
    ]:
        with pytest.raises(HocError, match=f"photo room: .*{reason}"):
            find_surface(replace(background, **changes))


def test_the_result_does_not_depend_on_what_ran_before():
    background = photo_of(ROOM | DESK | CARTON)[0]
    first = find_surface(background)
    find_surface(photo_of(ROOM)[0])
    assert all(np.array_equal(value, getattr(first, name)) for name, value in vars(find_surface(background)).items())


def test_real_photos(shared_data):
    sources = (shared_data / "SOURCES.tsv").read_text(encoding="utf-8")
    heights_m = dict(re.findall(r"^(\S+)\t.*camera ([\d.]+) m above the surface", sources, re.MULTILINE))
    assert len(heights_m) == 12
    found = {item: find_surface(read_photo(photo_in(shared_data / item), 640)).camera_height_m for item in heights_m}
    assert found == pytest.approx({item: float(height) for item, height in heights_m.items()}, abs=0.02)


def test_a_mirror_like_counter_is_refused(shared_data):
    photo = find_photos(shared_data / "awkward" / "backgrounds")["lingbot_counter"]
    with pytest.raises(HocError, match="largest plane is a wall"):
        find_surface(read_photo(photo, 640))

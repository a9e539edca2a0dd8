"""The estimates, on a table with balls that is ray traced here in closed form."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.camera_look import estimate_contrast, estimate_edges, estimate_grain, white_point
from hoc_pipeline.backgrounds.light_preview import preview_lights
from hoc_pipeline.backgrounds.light_rig import load_light_rig
from hoc_pipeline.backgrounds.lighting import light_rig
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import frame_with_z, normalized
from hoc_pipeline.pictures.images import srgb_from_linear, to_bytes

CAMERA = Camera(300, 296, 162, 118, 320, 240)
UP, HEIGHT_M, RADIUS_M = np.array([0, -0.75, -((1 - 0.75**2) ** 0.5)]), 0.6, 0.045
FRAME = frame_with_z(UP)
BALLS = [FRAME @ (x, y, RADIUS_M - HEIGHT_M) for x, y in ((-0.22, 0.75), (0.2, 0.8), (0.02, 0.55))]


def direction(azimuth_deg, elevation_deg):
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    return FRAME @ (np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation))


def photo(towards, balls=BALLS, table=(0.5, 0.5, 0.5), cast=(1, 1, 1), share=0.55):
    views = normalized(CAMERA.rays().astype(float))
    reach = -HEIGHT_M / (views @ UP)
    normals, on_table = np.broadcast_to(UP, views.shape).copy(), np.ones(CAMERA.shape, bool)
    for centre in balls:
        along = views @ centre
        inside = along**2 - centre @ centre + RADIUS_M**2
        hit = inside > 0
        reach[hit] = along[hit] - np.sqrt(inside[hit])
        normals[hit], on_table[hit] = normalized(views[hit] * reach[hit, None] - centre), False
    points = views * reach[..., None]
    lit = np.maximum(normals @ towards, 0) / (UP @ towards)
    for centre in balls:
        lit *= ~(on_table & (np.linalg.norm(np.cross(centre - points, towards), axis=-1) < RADIUS_M))
    linear = np.where(on_table[..., None], table, 0.7) * (1 - share + share * lit[..., None]) * cast
    depth_m = points[..., 2].astype(np.float32)
    background = Background("balls", to_bytes(srgb_from_linear(linear)), depth_m, CAMERA, True)
    return background, Surface(UP, HEIGHT_M, on_table, on_table, ~on_table, depth_m)


def angle_deg(a, b):
    return np.degrees(np.arccos(min(normalized(np.array(a, float)) @ normalized(np.array(b, float)), 1)))


def rig_from(tmp_path, text):
    (tmp_path / "lights.yaml").write_text(text)
    return light_rig(*photo(UP), tmp_path / "lights.yaml")


@pytest.mark.parametrize(("azimuth_deg", "elevation_deg"), [(0, 35), (100, 40), (200, 55), (300, 30)])
def test_the_main_light_is_found(azimuth_deg, elevation_deg):
    towards = direction(azimuth_deg, elevation_deg)
    rig = light_rig(*photo(towards), None)
    assert rig.estimated and angle_deg(rig.lights[0].direction, -towards) < 10


def test_deeper_shadows_mean_less_ambient_light():
    faint, deep = (light_rig(*photo(direction(0, 45), share=share), None) for share in (0.25, 0.65))
    assert deep.ambient[1] / deep.lights[0].strength < 0.5 * faint.ambient[1] / faint.lights[0].strength


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_bare_featureless_photo_is_lit_from_above(level):
    background, surface = photo(UP, balls=[])
    rig = light_rig(replace(background, rgb=np.full_like(background.rgb, level)), surface, None)
    assert angle_deg(rig.lights[0].direction, -UP) < 2 and angle_deg(rig.ambient, (1, 1, 1)) < 0.5
    assert rig.lights[0].strength > 0 and rig.blur_px == 0 and rig.grain < 0.001


def test_a_cast_tints_the_light_and_a_wooden_table_does_not():
    red, _, blue = white_point(photo(UP, cast=(0.86, 1, 1.15))[0].rgb)
    assert blue / red > 1.2
    assert (
        angle_deg(white_point(photo(UP, table=(0.5, 0.26, 0.12))[0].rgb), (1, 1, 1)) < 2
    )  # the table is 28 degrees off


def test_a_dim_photo_gets_dim_light():
    assert white_point(photo(UP, cast=0.25)[0].rgb)[1] < 0.5 * white_point(photo(UP)[0].rgb)[1]


@pytest.mark.parametrize("sigma_px", [0.8, 1.5])
def test_blur_and_grain_are_measured(sigma_px):
    large = np.full((960, 1280, 3), 70, np.uint8)
    for x in range(200, 1280, 300):
        cv2.circle(large, (x, 480), 120, (190, 190, 190), -1)
    soft = cv2.GaussianBlur(large, (0, 0), 4 * np.hypot(sigma_px, 0.45))[::4, ::4]
    noise = np.random.default_rng(0).normal(0, sigma_px / 100, (240, 320, 1))
    rgb = to_bytes(soft / 255 + noise)
    assert estimate_edges(rgb) == pytest.approx((sigma_px, 0), abs=0.2)
    assert estimate_grain(rgb) == pytest.approx(sigma_px / 100, rel=0.15)


def test_sharpening_and_a_steep_tone_curve_are_noticed():
    rgb = np.full((120, 160, 3), 150, np.uint8)
    rgb[30:90, 40:120] = 60
    sharpened = cv2.addWeighted(rgb, 1.8, cv2.GaussianBlur(rgb, (0, 0), 1), -0.8, 0)
    blur_px, sharpening = estimate_edges(sharpened)
    assert blur_px == 0 and sharpening > estimate_edges(rgb)[1] + 0.2
    crushed = np.where(rgb == 60, 3, rgb).astype(np.uint8)
    assert estimate_contrast(crushed, np.ones(3)) > estimate_contrast(rgb, np.ones(3)) + 0.3


def test_exposure_follows_the_table_and_not_a_window_behind_it():
    rgb, nearby = np.full((120, 160, 3), 70, np.uint8), np.indices((120, 160))[0] > 60
    dim = white_point(rgb, nearby)
    rgb[:40, :60] = 255
    assert dim[1] < 0.15 and white_point(rgb, nearby) == pytest.approx(dim, rel=0.35)
    assert white_point(np.full_like(rgb, 255), nearby)[1] > 1.5


def test_a_rig_of_the_first_release_loads(tmp_path):
    sun = {"kind": "sun", "color": [1, 1, 1], "strength": 2, "direction": [0, 1, 0]}
    stored = {"format": 1, "lights": [sun], "ambient": [0.3] * 3, "estimated": True, "blur_px": 0.5, "grain": 0.01}
    (tmp_path / "lights.json").write_text(json.dumps(stored))
    rig = load_light_rig(tmp_path)
    assert (rig.blur_px, rig.contrast, rig.sharpening, rig.lights[0].strength) == (0.5, 1, 0, 2)


def test_a_users_lights_win_and_the_strongest_comes_first(tmp_path):
    text = """
lights:
  - {type: point, strength: 5, position_m: [0, -3, 0]}
  - {type: sun, strength: 2, direction: [0, 1, 0]}
grain: 0.03
"""
    rig = rig_from(tmp_path, text)
    assert [(light.kind, light.strength) for light in rig.lights] == [("sun", 2), ("point", 5)]
    assert not rig.estimated and rig.grain == 0.03 and min(rig.ambient) > 0 and rig.contrast == 1


def test_a_file_may_give_the_ambient_light_alone(tmp_path):
    rig = rig_from(tmp_path, "ambient: 0")
    assert rig.estimated and rig.ambient == (0, 0, 0)


@pytest.mark.parametrize(
    "light",
    ["type: sun, direction: [0, -1, 0]", "type: spot, position_m: [0, -1, 1], direction: [0, -1, 0]"],
)
def test_lights_that_point_away_from_the_surface_are_refused(tmp_path, light):
    with pytest.raises(HocError, match="almost no light reaches"):
        rig_from(tmp_path, f"- {{{light}, strength: 30}}")


def test_the_preview_is_brighter_on_the_side_of_the_light():
    background, surface = photo(direction(0, 30))
    row = preview_lights(background, light_rig(background, surface, None))[192, :, 1].astype(int)
    assert row[160 + 14] > row[160 - 14] + 20

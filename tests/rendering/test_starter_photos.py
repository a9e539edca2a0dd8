from dataclasses import replace

import numpy as np
import pytest

from hoc_pipeline.backgrounds.discovery import photo_in
from hoc_pipeline.backgrounds.intake import read_photo
from hoc_pipeline.backgrounds.light_rig import Light, incident
from hoc_pipeline.backgrounds.starter.shapes import panel
from hoc_pipeline.backgrounds.surface_search import find_surface
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.geometry.pose import pose_matrix, rotation_about
from hoc_pipeline.storage.files import read_json


def rendered(folder, name, long_side):
    from hoc_pipeline.rendering.starter import render_starter

    folder.mkdir()
    render_starter(name, 3, long_side, folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_starter_is_a_repeatable_photo_whose_table_is_found(tmp_path):
    first = rendered(tmp_path / "first", "starter_00", 200)
    assert set(first) == {"rgb.png", "depth.png", "camera.json", "truth.json"}
    assert rendered(tmp_path / "other", "starter_01", 64) != first
    assert rendered(tmp_path / "again", "starter_00", 200) == first

    background, truth = read_photo(photo_in(tmp_path / "first"), 200, True), read_json(tmp_path / "first/truth.json")
    surface = find_surface(background)
    assert surface.camera_height_m == pytest.approx(truth["camera_height_m"], abs=0.005)
    assert surface.normal @ truth["normal"] > np.cos(np.radians(0.5))
    assert not surface.ignore_mask.any() and find_surface(replace(background, synthetic=False)).ignore_mask.any()
    assert 50 < background.rgb.mean() < 200 and 0.005 < (background.depth_m[75:] == 0).mean() < 0.3


@pytest.mark.parametrize("number", [2, 6, 9], ids=["table height", "overhead", "floor"])
def test_the_surface_is_found_in_the_hardest_views(tmp_path, number):
    rendered(tmp_path / "photo", f"starter_{number:02d}", 160)
    surface = find_surface(read_photo(photo_in(tmp_path / "photo"), 160, True))
    assert surface.camera_height_m == pytest.approx(
        read_json(tmp_path / "photo/truth.json")["camera_height_m"], abs=0.008
    )


@pytest.mark.parametrize("kind", ["sun", "point", "spot", "area"])
def test_incident_light_agrees_with_cycles(kind):
    from hoc_pipeline.rendering.blender.camera import set_camera
    from hoc_pipeline.rendering.blender.lamps import add_light
    from hoc_pipeline.rendering.blender.materials import Shader
    from hoc_pipeline.rendering.blender.meshes import add_part
    from hoc_pipeline.rendering.blender.session import render_linear, reset_scene

    light = Light(kind, (1, 1, 1), 20, (-0.8, 0, -0.6), (1.2, 0, 1.6), {"sun": 5, "spot": 90}.get(kind, 180))
    cycles = reset_scene().cycles
    cycles.samples, cycles.use_denoising = 16, False
    set_camera(Camera(400, 400, 3.5, 3.5, 8, 8), pose_matrix(rotation_about(0, np.pi), np.array([0, 0, 1.0])))
    shader = Shader()
    add_part(panel(1, 1, 0, Material()), shader.finish(shader.node("BsdfDiffuse", {"Color": (1, 1, 1, 1)})[0]))
    add_light(light)
    towards, irradiance = incident(light, np.zeros(3))
    assert render_linear()[..., :3].mean() == pytest.approx(irradiance * towards[2] / np.pi, rel=0.03)

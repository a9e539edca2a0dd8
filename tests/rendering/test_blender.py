import numpy as np
import pytest

from hoc_pipeline.backgrounds.light_rig import Light, incident
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.pictures.images import linear_from_srgb
from hoc_pipeline.rendering.labels import cast_labels
from hoc_pipeline.rendering.quality import QUALITIES
from hoc_pipeline.rendering.subject import Poser
from hoc_pipeline.rendering.surroundings import surroundings_of
from hoc_pipeline.rendering.textures import mip_level, mipmap, uv_per_metre
from hoc_pipeline.sampling.cast import Cast

MATT = {"roughness": 1.0, "ior": 1.0}


def card(material, colors=None):
    """A 20 cm square, 1 m in front of the camera, with its texture upright."""
    corners = np.array([(-0.1, 0.1, 1), (0.1, 0.1, 1), (0.1, -0.1, 1), (-0.1, -0.1, 1)], np.float32)
    normals, uv = np.tile(np.float32([0, 0, -1]), (4, 1)), np.float32([(0, 0), (1, 0), (1, 1), (0, 1)])
    return Part(corners, np.int32([(0, 1, 2), (0, 2, 3)]), normals, material, uv, colors)


def photograph(part, light):
    from hoc_pipeline.rendering.blender import camera, lamps, meshes, session

    scene = session.reset_scene()
    scene.cycles.samples, scene.cycles.use_denoising = 16, False
    camera.set_camera(Camera(80, 80, 7.5, 7.5, 16, 16))
    meshes.add_part(part)
    lamps.add_light(light)
    return session.render_linear()[..., :3]


@pytest.mark.parametrize(("fx", "fy"), [(330, 290), (290, 330)])
def test_cycles_own_silhouette_meets_the_mask(table, box, box_grasps, fx, fy):
    from hoc_pipeline.rendering.blender.stage import Stage

    camera = Camera(fx, fy, 141.3, 131.8, 320, 240)
    subject = Poser(Cast(box, box_grasps, 0), table.surface.normal).pose(table.scene(box, "left_natural", 0.05, 0.3))
    labels = cast_labels(
        subject, camera, np.full(camera.shape, 9, np.float32), margin_px=3, quality=QUALITIES["default"]
    )
    stage = Stage(surroundings_of(table.background, table.surface, table.rig), QUALITIES["default"])
    stage.show(subject, camera, table.background.rgb)
    stage.aim(camera, seed=0, at_glass=False)
    drawn = stage.render(labels.window, samples=1)["Combined.A"] > 0.5
    assert labels.visible.sum() > 2000 and np.count_nonzero(drawn != labels.visible) <= 4
    assert labels.alpha.sum() == pytest.approx(drawn.sum(), rel=0.01)
    for window in (Window(0, 0, 1, 1), Window(313, 229, 320, 240), Window(107, 1, 213, 7)):
        assert stage.render(window, samples=1)["Combined.A"].shape == window.shape


def test_base_colour_is_the_product_of_colour_upright_texture_and_vertex_colours():
    texture = np.uint8([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (128, 128, 128)]]).repeat(8, 0).repeat(8, 1)
    part = card(Material((1, 0.5, 1), texture, **MATT), np.tile(np.float32([0.5, 1, 1]), (4, 1)))
    seen = photograph(part, Light("sun", (1, 1, 1), np.pi))
    assert seen[4::7, 4::7] == pytest.approx(linear_from_srgb(texture[4::7, 4::7]) * (0.5, 0.5, 1), abs=0.02)


@pytest.mark.parametrize("kind", ["sun", "point", "spot", "area"])
def test_lamps_are_as_strong_as_shadows_take_them_to_be(kind):
    light = Light(kind, (1, 0.5, 1), 3.0, (0.6, 0, 0.8), (-0.6, 0, 0.2), angle_deg=180 if kind == "area" else 30)
    towards, irradiance = incident(light, np.array([0, 0, 1.0]))
    seen = photograph(card(Material(**MATT)), light)[6:10, 6:10].mean(axis=(0, 1))
    assert seen == pytest.approx(np.array(light.color) * irradiance * -towards[2] / np.pi, rel=0.06)


@pytest.mark.parametrize("model", ["fast", "balanced"])
def test_the_denoiser_removes_noise_and_keeps_an_edge(model):
    from hoc_pipeline.rendering.blender.denoiser import denoise

    clean = np.full((37, 50, 3), 0.2, np.float32)
    clean[:, 21:] = 0.6
    noisy = clean * np.random.default_rng(0).gamma(8, 1 / 8, (37, 50, 1))
    denoised = denoise(noisy, clean, np.zeros_like(clean) + np.float32([0, 0, 1]), model)
    assert (denoised - clean).std() < (noisy - clean).std() / 5


def test_textures_shrink_to_the_view_and_keep_their_light():
    stripes = np.zeros((256, 256, 3), np.uint8)
    stripes[::2] = 255
    texel_uv = 0.2 / 32 * uv_per_metre(card(Material()))
    small = mipmap(stripes, mip_level(stripes, texel_uv), is_color=True)
    assert small.shape == (32, 32, 3) and linear_from_srgb(small).mean() == pytest.approx(0.5, abs=0.01)
    assert mip_level(stripes, 1 / 1000) == 0
    assert mipmap(np.full((3000, 5, 3), 90, np.uint8), 12, is_color=False).shape == (188, 1, 3)


@pytest.mark.parametrize(
    "name", ["lib/libOpenImageDenoise.so.2", "lib/libOpenImageDenoise.dylib", "OpenImageDenoise.dll"]
)
def test_the_denoiser_is_found_in_each_systems_wheel(tmp_path, name):
    from hoc_pipeline.rendering.blender.denoiser import library_in

    (tmp_path / "lib").mkdir()
    (tmp_path / name.replace("Denoise", "Denoise_core")).touch()
    with pytest.raises(HocError, match="no Open Image Denoise"):
        library_in(tmp_path)
    (tmp_path / name).touch()
    assert library_in(tmp_path) == tmp_path / name

import cv2
import numpy as np
import pytest

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.pose import pose_matrix, rotation_about
from hoc_pipeline.pictures.images import linear_from_srgb
from hoc_pipeline.rendering.albedo import remodulate
from hoc_pipeline.rendering.labels import PIXEL_FILTER_SIGMA_PX, cast_labels, rays_through
from hoc_pipeline.rendering.quality import QUALITIES
from hoc_pipeline.rendering.subject import Body, Shape, Subject


@pytest.mark.parametrize("slant_deg", [0, 70])
def test_a_blurred_print_gets_what_many_rays_would_find(table, slant_deg):
    rng = np.random.default_rng(0)
    texture = cv2.resize(
        rng.choice(np.uint8([40, 230]), (60, 40, 3)), None, fx=8, fy=8, interpolation=cv2.INTER_NEAREST
    )
    uv = np.float32([(0, 0), (1, 0), (1, 1), (0, 1)])
    corners, normals = np.pad((uv - 0.5) * np.float32(0.15), ((0, 0), (0, 1))), np.tile(np.float32([0, 0, 1]), (4, 1))
    card = Part(corners, np.int32([(0, 1, 2), (0, 2, 3)]), normals, Material(texture=texture), uv)
    turn = rotation_about(2, 0.4) @ rotation_about(1, np.radians(slant_deg))
    body = Body(Shape((card,)), pose_matrix(turn, np.array([0, 0, 0.5])), number=1)
    subject = Subject(((body,),), 1, None, 0, None)
    labels = cast_labels(subject, table.camera, np.full(table.camera.shape, 9, np.float32), 2, QUALITIES["default"])
    view = table.camera.cropped(labels.window)

    color, blurred, people = np.full((3, *view.shape, 3), 0.4, np.float32)
    remodulate(color, blurred, people, subject, view, labels)

    rows, columns = np.nonzero(cv2.erode(labels.instances, np.ones((5, 5), np.uint8)))
    down, across = rng.normal(0, PIXEL_FILTER_SIGMA_PX, (2, len(rows), 300))
    rays = rays_through(view, rows[:, None] + down, columns[:, None] + across)
    points_m = (rays * body.cast(np.zeros(3), rays)["t_hit"][..., None] - (0, 0, 0.5)) @ turn
    u, v = np.moveaxis(np.clip(np.nan_to_num(points_m[..., :2]) / 0.15 + 0.5, 1e-6, 1 - 1e-6), -1, 0)
    truth = linear_from_srgb(texture[((1 - v) * 480).astype(int), (u * 320).astype(int)]).mean(axis=1)
    found = (color[rows, columns] / 0.4) * (0.4 + 0.15) - 0.15  # the sheen that remodulation allows for
    assert np.sqrt(np.mean((found - truth) ** 2)) < 0.25 * truth.std()
    assert (color[labels.alpha < 1] == np.float32(0.4)).all(), "outlines keep what was traced"


def test_a_texture_with_no_coordinates_is_drawn_in_its_one_colour(table, block):
    green = block(texture=np.full((8, 8, 3), (20, 200, 20), np.uint8))
    assert green.parts[0].uv is None
    (frame,) = table.render(green, [table.scene(green)])
    red, most, blue = np.median(frame.rgb[frame.object_mask], axis=0)
    assert most > 2 * max(red, blue)

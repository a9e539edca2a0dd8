from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import invert_pose, normalized, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.geometry.triangles import area_vectors
from hoc_pipeline.people.builds import capsules, load_builds
from hoc_pipeline.people.figure import draw_looks, dress_person
from hoc_pipeline.people.hair import HATS, STYLES
from hoc_pipeline.people.hand_shapes import HAND_SHAPES, HANDHELD_SIZES_M, hand_points
from hoc_pipeline.people.outfits import TOPS
from hoc_pipeline.people.patches import Band, cut_patch, inside, measures
from hoc_pipeline.people.person import Person
from hoc_pipeline.people.skeleton import BONES, SIDES
from hoc_pipeline.people.skinning import surface_motion
from hoc_pipeline.people.surface import load_atlas, load_form
from tests.people.posing import anyone

ANYONE = st.builds(anyone, st.integers(0, 2**32), st.integers(0, len(load_builds()) - 1))


def test_the_bind_pose_moves_the_surface_rigidly():
    form, pose = load_form(5), anyone(0, 0).camera_from_body
    moved = surface_motion(form, pose @ form.bind).moved(form.skin)
    np.testing.assert_allclose(moved, transform_points(pose, form.skin), atol=1e-5)


@settings(max_examples=15)
@given(measure=st.sampled_from(["reach", "leg", "vee", "front"]), bound=st.floats(0.02, 0.2))
def test_two_patches_that_meet_make_up_the_surface(measure, bound):
    atlas, total_m2 = load_atlas(), 0
    for band in (Band(measure, low=bound), Band(measure, high=bound)):
        patch = cut_patch((band,))
        total_m2 += np.linalg.norm(area_vectors(patch.blend @ atlas.points, patch.faces), axis=1).sum()
        values = patch.blend @ measures()[measure]
        assert band.low - 0.01 < values.min() and values.max() < band.high + 0.01
    assert total_m2 == pytest.approx(np.linalg.norm(area_vectors(atlas.points, atlas.faces), axis=1).sum(), rel=1e-4)


@settings(max_examples=25)
@given(ANYONE)
def test_in_any_pose_the_figure_is_whole_light_and_within_its_capsules(person):
    parts = dress_person(person).body
    vertices, faces = merged_triangles(parts)
    assert len(faces) < 25_000 and len(parts) <= 12
    for part in parts:
        assert part.vertices.dtype == part.normals.dtype == np.float32 and part.faces.dtype == np.int32
        np.testing.assert_allclose(np.linalg.norm(part.normals, axis=1), 1, atol=1e-3)
        assert part.colors is None or 0 <= part.colors.min() <= part.colors.max() <= 1
        assert part.uv is not None or part.material.texture is None

    # From inside any joint, there is no way out. The head and neck have one, between the lips.
    directions = normalized(np.random.default_rng(0).normal(size=(300, 3)))
    inner = [bone for name, bone in BONES.items() if not name.endswith(("collar", "neck", "head"))]
    joints = person.bones[inner, None, :3, 3]
    assert Triangles(vertices, faces).blocked(joints, directions).all()

    ends, radii_m = capsules(load_builds()[person.build], person.bones)
    offsets, spans = vertices[::7, None] - ends[:, 0], ends[:, 1] - ends[:, 0]
    along = np.clip((offsets * spans).sum(axis=2) / np.square(spans).sum(axis=1), 0, 1)
    beyond_m = (np.linalg.norm(offsets - along[..., None] * spans, axis=2) - radii_m).min(axis=1)
    assert np.percentile(beyond_m, 90) < 0.04
    looks = draw_looks(person.build, person.seed, False)
    assert beyond_m.max() < 0.12 or looks.bottom.skirt or looks.hair.style == "ponytail"


@settings(max_examples=25)
@given(ANYONE)
def test_in_any_pose_no_skin_shows_where_there_are_clothes(person):
    looks, form, parts = (
        draw_looks(person.build, person.seed, False),
        load_form(person.build),
        dress_person(person).body,
    )
    trousers = (Band("height", high=looks.top.hem_m + 0.03), Band("leg", high=looks.bottom.length - 0.07))
    clear_of_edges = [replace(band, low=band.low + 0.004, high=band.high - 0.02) for band in looks.top.covers]
    covered = inside(tuple(clear_of_edges)) | inside(trousers)
    motion = surface_motion(form, person.bones)
    points, normals = motion.moved(form.skin)[covered], motion.normals(form.skin_normals)[covered]
    skin = Triangles(*merged_triangles([part for part in parts if part.material in (looks.skin, looks.face)]))
    drawn = np.linalg.norm(skin.closest(points)["points"] - points, axis=1) < 1e-5
    assert drawn.mean() < 0.05
    assert Triangles(*merged_triangles(parts)).blocked(points[drawn] + 2e-4 * normals[drawn], normals[drawn], 0.3).all()


def test_looks_depend_on_the_seed_and_build_alone():
    first, second = anyone(3, 7), replace(anyone(4, 7), seed=3)
    once = dress_person(first).body
    draw_looks.cache_clear()
    for part, again in zip(once, dress_person(second).body, strict=True):
        for name in ("faces", "uv", "colors"):
            np.testing.assert_array_equal(getattr(part, name), getattr(again, name))
        np.testing.assert_array_equal(part.material.texture, again.material.texture)


def test_every_kind_of_top_hair_and_hat_is_worn():
    looks = [draw_looks(seed % len(load_builds()), seed, False) for seed in range(200)]
    assert {look.top.kind for look in looks} == set(TOPS)
    assert {look.hair.style for look in looks} == set(STYLES)
    assert {look.hair.hat for look in looks} == {None, *HATS}
    assert 8 < Counter(look.bottom.skirt for look in looks)[True] < 40
    faces = [np.median(look.face.texture[90:110, 30:50]) for look in looks]
    assert np.corrcoef(faces, [look.complexion.tone for look in looks])[0, 1] < -0.9


def test_a_wearer_has_no_head_in_the_cameras_way():
    person = Person(9, 1, np.eye(4), np.zeros((len(BONES), 3)))
    eyes = transform_points(person.bones[BONES["head"]], load_builds()[9].eyes[None])
    with_head, without = (
        merged_triangles(dress_person(replace(person, wearer=flag)).body)[0] for flag in (False, True)
    )
    assert np.linalg.norm(with_head - eyes, axis=1).min() < 0.03
    assert np.linalg.norm(without - eyes, axis=1).min() > 0.1
    assert abs(with_head[:, 2].min()) < 0.001 and with_head[:, 2].max() > load_builds()[9].height_m


def test_a_stool_stands_on_the_floor_under_the_hips():
    build, angles, pose = load_builds()[2], np.zeros((len(BONES), 3)), np.eye(4)
    for side in SIDES:
        angles[[BONES[f"{side}_thigh"], BONES[f"{side}_shin"]], 0] = np.pi / 2, -np.pi / 2
    pose[2, 3] = 0.3 + build.seat_m - build.joints[BONES["left_thigh"], 2]
    heights_m = merged_triangles(dress_person(Person(2, 0, pose, angles, seat_m=0.3)).props)[0][:, 2]
    np.testing.assert_allclose((heights_m.min(), heights_m.max()), (0, 0.3), atol=0.005)


@pytest.mark.parametrize("shape", HAND_SHAPES)
def test_a_free_hand_is_where_its_points_say_and_touches_what_it_holds(shape):
    index = HAND_SHAPES.index(shape)
    side, build = SIDES[index % 2], 23 - 2 * index
    person = anyone(index, build, hands=(shape, "relaxed") if side == "left" else ("relaxed", shape))
    figure, bone = dress_person(person), person.bones[BONES[f"{side}_hand"]]
    body = Triangles(*merged_triangles(figure.body))
    points = hand_points(load_builds()[build], side, shape)
    on_skin = points[:-8] if shape in HANDHELD_SIZES_M else points
    on_fingers = transform_points(bone, on_skin[on_skin[:, 2] < -0.05])
    assert np.linalg.norm(body.closest(on_fingers)["points"] - on_fingers, axis=1).max() < 0.001
    assert bool(figure.props) == (shape in HANDHELD_SIZES_M)
    if figure.props:
        vertices, faces = merged_triangles(figure.props)
        gaps_m = np.linalg.norm(Triangles(vertices, faces).closest(on_fingers)["points"] - on_fingers, axis=1)
        assert (gaps_m < 0.006).sum() >= 3
        palm_side = transform_points(invert_pose(bone), vertices).mean(axis=0)[0] * (1 if side == "left" else -1)
        assert palm_side > 0.015

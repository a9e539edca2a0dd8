import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull, KDTree

from hoc_pipeline.core.vocabulary import SPLITS
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.objects.categories import BUILT_IN
from hoc_pipeline.sampling.params import PoseParams, SceneParams
from hoc_pipeline.sampling.pool import draw_members, member_named
from hoc_pipeline.sampling.poses import Recipe, sample_shard
from hoc_pipeline.sampling.resting import stable_rests
from tests.sampling.furnished import cast_of, furnished, pierced_m, placed_meshes

RECIPE = Recipe(PoseParams(per_grasp=2, on_table=20), SceneParams(companions=5), 0, 0, "val", (*BUILT_IN, "jar"))


@cache
def scenes_with_meshes():
    cast = cast_of("stem")
    scenes = sample_shard(furnished("across").room, "room", cast.main, cast.grasps, RECIPE).scenes
    return [(scene, placed_meshes(cast, scene)) for scene in scenes]


def resting():
    """Each container or thing that nobody holds, with its mesh and the other meshes."""
    for scene, meshes in scenes_with_meshes():
        for placed, mesh in zip((*scene.containers, *scene.things), meshes, strict=True):
            if placed.hold is None:
                yield placed, mesh, [other for other in meshes if other is not mesh]


def ups_of(mesh):
    return stable_rests(ConvexHull(mesh.vertices), mesh.center_mass).ups


@given(st.lists(st.floats(0.05, 0.3), min_size=3, max_size=3))
def test_a_box_rests_on_its_other_five_faces(extents):
    ups = ups_of(trimesh.creation.box(extents))
    assert sorted(map(tuple, ups.round(6) + 0)) == sorted([(-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -1)])


def test_a_cone_lies_on_its_side_but_not_on_its_point_and_a_rod_not_on_its_end():
    assert ups_of(trimesh.creation.cone(0.04, 0.12))[:, 2] == pytest.approx(-0.04 / np.hypot(0.04, 0.12), abs=0.01)
    assert ups_of(trimesh.creation.cylinder(0.005, 0.2))[:, 2] == pytest.approx(0)


def test_nothing_goes_through_anything():
    cast = cast_of("stem")
    for scene, meshes in scenes_with_meshes():
        assert all(pierced_m(*pair) == 0 for pair in itertools.permutations(meshes, 2)), scene.id
        assert all(furnished("across").sunk_m(vertices).max() < 1e-5 for vertices, _ in meshes), scene.id
        for part in (part for figure in cast.figures(scene) for part in figure.holding):
            assert all(pierced_m((part.vertices, part.faces), mesh) == 0 for mesh in meshes[1:]), scene.id


def test_each_rests_on_the_table_or_on_another_with_its_weight_over_its_contacts():
    known, stacked = furnished("across"), 0
    for placed, (vertices, faces), others in resting():
        points_m = known.world(vertices)
        lowest = points_m[:, 2] < points_m[:, 2].min() + 0.0005
        gaps_m = -known.sunk_m(vertices[lowest])
        if gaps_m.min() > 1e-5:
            stacked += 1
            down = -known.room.surface.normal
            gaps_m = np.min([Triangles(*other).cast(vertices[lowest], down)["t_hit"] for other in others], axis=0)
        contacts_m = points_m[lowest][gaps_m < 0.002, :2]
        assert len(contacts_m), placed.object
        if placed.camera_from_object[:3, 2] @ known.room.surface.normal < 0.999:  # upright is as its maker meant
            outline = ConvexHull((contacts_m[:, None] + 0.001 * np.array([(1, 0), (0, 1), (-1, -1)])).reshape(-1, 2))
            centre_m = trimesh.Trimesh(points_m, faces, process=False).centroid
            assert (outline.equations @ (*centre_m[:2], 1)).max() < 0, placed.object
    assert stacked


def test_they_stand_lie_and_are_upside_down_and_some_touch():
    up = furnished("across").room.surface.normal
    rises = [placed.camera_from_object[:3, 2] @ up for placed, _, _ in resting() if "thing" not in placed.object]
    assert np.histogram(rises, [-1.01, -0.99, 0.99, 1.01])[0].min() >= 3
    apart_m = [
        KDTree(first[0]).query(second[0], distance_upper_bound=0.01)[0].min()
        for _, meshes in scenes_with_meshes()
        for first, second in itertools.combinations(meshes, 2)
    ]
    assert np.sum(np.array(apart_m) < 0.005) >= 3


def test_a_tipped_container_has_lost_its_filling():
    cast, up, spilled = cast_of("stem"), furnished("across").room.surface.normal, 0
    for placed in (placed for scene, _ in scenes_with_meshes() for placed in scene.containers):
        container, full = cast.container(placed), cast.container(replace(placed, spilled=False))
        if placed.camera_from_object[:3, 2] @ up < 0.4:
            assert (container.water, container.dry_filling) == (None, ())
        if placed.spilled:
            spilled += 1
            assert full.water or full.dry_filling
    assert spilled


def test_companions_are_of_the_frame_s_split_and_no_more_than_asked_for():
    scenes = [scene for scene, _ in scenes_with_meshes()]
    assert {len(scene.containers) for scene in scenes} == set(range(1, 7))
    members = [member_named(placed.object) for scene in scenes for placed in (*scene.containers[1:], *scene.things)]
    assert {member.split for member in members} == {"val"}
    assert {member.kind for member in members if member.is_container} == set(BUILT_IN)


@given(st.integers(), st.integers(0, 8))
def test_splits_share_no_member_and_names_say_what_each_is(key, companions):
    drawn = [draw_members(split, ["jar", "stem", "box"], companions, key) for split in SPLITS]
    members = list(itertools.chain(*drawn))
    assert len({member.name for member in members}) == len(members)
    assert [member_named(member.name) for member in members] == members
    assert sum(member.is_container for member in members) == companions * len(SPLITS)
    assert drawn[0] == draw_members("train", ["box", "stem"], companions, key)


@pytest.mark.parametrize("name", ["mug", "companion_mug", "companion_train_jar_1", "thing_val_pen_x", "gen_box_00"])
def test_other_names_are_no_members(name):
    assert member_named(name) is None

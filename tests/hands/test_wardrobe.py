from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.geometry.triangles import area_vectors
from hoc_pipeline.hands.rig import load_arms
from hoc_pipeline.hands.sleeves import CUFFS, cut_sleeve, inside_loosest_sleeve
from hoc_pipeline.hands.wardrobe import dress


@pytest.mark.parametrize("name", ["left_top", "right_natural"])
def test_the_skin_that_is_drawn_is_the_skin_that_was_measured(cup_grasps, name):
    grasp = cup_grasps.grasps[name]
    vertices, faces = merged_triangles(dress(grasp, 1).parts[:2])
    drawn, measured = vertices[faces].reshape(-1, 9), grasp.vertices[grasp.faces].reshape(-1, 9)
    np.testing.assert_array_equal(np.unique(drawn, axis=0), np.unique(measured, axis=0))


@given(seed=st.integers(0, 2**63), name=st.sampled_from(["left_bottom", "right_top"]))
def test_parts_are_light_and_face_outwards(cup_grasps, seed, name):
    parts = dress(cup_grasps.grasps[name], seed).parts
    assert sum(len(part.faces) for part in parts) < 7000
    for part in parts:
        assert np.allclose(np.linalg.norm(part.normals, axis=1), 1, atol=1e-4)
        assert part.colors.min() > 0 and part.colors.max() <= 1
        areas = area_vectors(part.vertices, part.faces)
        assert (areas * part.normals[part.faces].mean(axis=1)).sum() > 0.8 * np.linalg.norm(areas, axis=1).sum()
    for sleeve in parts[2:]:
        assert trimesh.Trimesh(sleeve.vertices - sleeve.vertices.mean(axis=0), sleeve.faces, process=False).volume > 0


@given(seed=st.integers(0, 2**32), arm_index=st.integers(0, 5), cuff=st.sampled_from(list(CUFFS.values())))
def test_a_sleeve_clears_the_skin_ends_in_a_point_and_stays_in_its_envelope(seed, arm_index, cuff):
    arm = load_arms()[arm_index]
    points = cut_sleeve(arm, cuff, np.random.default_rng(seed)).points
    assert inside_loosest_sleeve(arm, points.reshape(-1, 3) * (0.998, 0.998, 1)).all()
    assert np.ptp(points[-1], axis=0).max() < 1e-9
    outer = points[1:].reshape(-1, 3) @ arm.hand_from_forearm[:3, :3].T
    nearest = Triangles(arm.vertices, arm.faces).closest(outer)
    assert ((outer - nearest["points"]) * nearest["primitive_normals"]).sum(axis=1).min() > 0.0005


def test_looks_vary_with_the_seed_and_only_with_it(cup_grasps):
    grasp = cup_grasps.grasps["right_natural"]
    looks = sorted((dress(grasp, seed) for seed in range(120)), key=lambda look: look.skin_tone)
    palest, darkest = (look.parts[0].colors.mean(axis=1) for look in (looks[0], looks[-1]))
    assert np.median(palest) > 5 * np.median(darkest)
    assert darkest.max() > 2.5 * darkest.min()  # the palm is paler than the back
    sleeves = [look.parts[2] for look in looks if len(look.parts) == 3]
    assert 60 < len(sleeves) < 105
    assert np.ptp([(sleeve.vertices @ grasp.forearm).max() for sleeve in sleeves]) > 0.08
    assert len({sleeve.material.texture.tobytes() for sleeve in sleeves}) == len(sleeves)
    for first, second in zip(dress(grasp, 7).parts, dress(replace(grasp), 7).parts, strict=True):
        assert first.colors.tobytes() == second.colors.tobytes()
        assert first.vertices.tobytes() == second.vertices.tobytes()


def test_a_users_mesh_gets_plain_tinted_skin(cup_grasps):
    grasp = replace(cup_grasps.grasps["left_top"], arm=None, grasp_from_forearm=None)
    (first,), (second,) = dress(grasp, 0).parts, dress(grasp, 1).parts
    assert len(first.faces) == len(grasp.faces) and first.material.texture is None
    assert first.material.color != second.material.color

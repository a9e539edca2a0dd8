from collections import Counter
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import THING_KINDS
from hoc_pipeline.geometry.mesh import Material, merged_triangles
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.geometry.triangles import area_vectors, welded_ids
from hoc_pipeline.objects.categories import BUILT_IN
from hoc_pipeline.objects.discovery import generated_names
from hoc_pipeline.objects.generate import generate_container
from hoc_pipeline.objects.preview import preview_container, preview_parts
from hoc_pipeline.objects.shading import shaded_part
from hoc_pipeline.objects.solids import solid_of
from hoc_pipeline.objects.store import load_container, save_container
from hoc_pipeline.objects.things import generate_thing
from hoc_pipeline.objects.water import FREEBOARD_M
from hoc_pipeline.storage.files import read_json, write_json

UP = np.array([0, 0, 1.0])
seeds, indices = st.integers(0, 2**32), st.integers(0, 9999)
vessels = st.sampled_from(["nonstem", "stem", "bowl"])


@pytest.fixture(scope="module")
def paper_set():
    return [generate_container(name, category, 0) for name, category in generated_names(16).items()]


def holding(filling, category, index):
    containers = (generate_container(f"gen_{category}_{number}", category, 0) for number in count(index))
    return next(container for container in containers if container.filling == filling)


def body_of(container):
    """Its triangles, less a handle, a lid or a label, whose open edges are buried in the wall or lie on it."""
    if container.category == "bottle":
        return merged_triangles(container.parts[:1])
    if container.solid == "reversible":
        return merged_triangles(container.parts[:3])
    added = container.symmetry_deg == 360 or container.kind == "takeaway_cup"
    return merged_triangles(container.parts[:-1] if added else container.parts)


def in_solid(container, points):
    """Whether each point is within the vessel's own material: a ray from it leaves by the back of a face."""
    direction = normalized(np.array([0.31, 0.17, -0.9]))
    hits = Triangles(*body_of(container)).cast(points, direction)
    return np.isfinite(hits["t_hit"]) & (hits["primitive_normals"] @ direction > 0)


def stored_bytes(container, folder):
    folder.mkdir()
    save_container(container, folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@settings(max_examples=60)
@given(st.sampled_from(list(BUILT_IN)), indices, seeds)
def test_an_instance_is_a_closed_solid_of_a_real_size_in_its_canonical_frame(category, index, seed):
    container = generate_container(f"gen_{category}_{index}", category, seed)
    (low, high), widest = BUILT_IN[category].plausible_heights_m, BUILT_IN[category].plausible_narrow_sides_m[1]
    standing = np.sort(container.size)[[1, 0, 2]] if container.solid == "cuboid" else container.size
    assert 0.9 * low <= standing[2] <= high and standing[1] <= widest
    assert container.size[1] <= container.size[0] + 1e-6
    assert container.solid == solid_of(container.parts, container.size, container.symmetry_deg)
    everything = merged_triangles(container.parts_at(UP))[0]
    assert everything.max(axis=0) == pytest.approx(container.size / 2, abs=1e-6)
    assert everything.min(axis=0) == pytest.approx(-container.size / 2, abs=1e-6)

    vertices, faces = body_of(container)
    starts = welded_ids(vertices)[faces]
    ends = np.roll(starts, -1, axis=1)
    assert np.array_equal(np.sort(starts * 2**24 + ends, axis=None), np.sort(ends * 2**24 + starts, axis=None))
    assert np.sum(area_vectors(vertices, faces) * vertices[faces[:, 0]]) > 0
    for part in container.parts:
        assert part.material.texture is None or max(part.material.texture.shape) <= 512


@settings(max_examples=20)
@given(st.sampled_from(["nonstem", "stem", "bowl", "bottle"]), indices, seeds)
def test_glass_has_a_wall_everywhere_and_normals_close_to_its_faces(category, index, seed):
    container = generate_container(f"gen_{category}_{index}", category, seed)
    vertices, faces = body_of(container)
    normals = normalized(area_vectors(vertices.astype(float), faces) * 1e6)
    hits = Triangles(vertices, faces).cast(vertices[faces].mean(axis=1) - 2e-5 * normals, -normals)
    assert np.all(np.isfinite(hits["t_hit"]) & (np.sum(hits["primitive_normals"] * normals, axis=1) < 0))
    assert hits["t_hit"].min() > 0.0003
    if container.transparent:
        part = container.parts[0]
        assert np.einsum("fcd,fd->fc", part.normals[faces], normals).min() > np.cos(np.radians(45))


def test_the_paper_count_is_varied_and_four_in_ten_are_transparent(paper_set):
    assert len({tuple(container.size) for container in paper_set}) == 48
    assert len({container.kind for container in paper_set}) == 36
    assert Counter(container.filling for container in paper_set).keys() == {"none", "water", "rice", "pasta"}
    for number in (3, 4, 6, 10, 16):
        few = [container for container in paper_set if int(container.name[-2:]) < number]
        assert 0.3 <= np.mean([container.transparent for container in few]) <= 0.5


def test_only_mugs_have_no_symmetry_and_their_handles_point_along_x(paper_set):
    mugs = [container for container in paper_set if container.symmetry_deg == 360]
    assert {container.kind for container in mugs} == {"mug", "teacup", "glass_mug"}
    for mug in mugs:
        assert mug.parts[-1].vertices[:, 0].max() == pytest.approx(mug.size[0] / 2, abs=1e-6)


@settings(max_examples=20)
@given(vessels, indices, st.floats(0, 60), st.floats(0, 360))
def test_water_is_level_and_stays_within_the_wall(category, index, tilt_deg, bearing_deg):
    container = holding("water", category, index)
    tilt, bearing = np.radians([tilt_deg, bearing_deg])
    up = np.array([np.sin(tilt) * np.cos(bearing), np.sin(tilt) * np.sin(bearing), np.cos(tilt)])
    (*solid, water), (*upright_solid, upright) = container.parts_at(up), container.parts_at(UP)
    assert solid == upright_solid and water.faces is upright.faces and water.material is upright.material
    areas = area_vectors(water.vertices.astype(float), water.faces)
    assert np.abs(areas.sum(axis=0)).max() < 1e-7  # it is closed
    if not areas.any():
        assert tilt_deg > (8 if category == "bowl" else 15)
        return
    surface = water.faces[-48:]
    heights = water.vertices @ up
    assert heights[surface] == pytest.approx(heights.max(), abs=1e-6)
    assert water.vertices[:, 2].max() <= container.size[2] / 2 - FREEBOARD_M
    # No air gap and nothing poking out: the wetted side lies within the vessel's material.
    wetted = water.vertices[water.faces[:-48]].mean(axis=1)
    assert in_solid(container, wetted).mean() > 0.98  # the waterline cuts the corners of moulded steps
    assert Triangles(*body_of(container)).blocked(wetted[:, None], np.array([(0, 1.0, 0), (0, -1.0, 0)])).all()
    assert in_solid(container, water.vertices[:-1]).all()


def test_an_upturned_glass_is_empty():
    water = holding("water", "stem", 0).parts_at(-UP)[-1]
    assert not np.ptp(water.vertices, axis=0).any()


@settings(max_examples=20)
@given(st.sampled_from(["rice", "pasta"]), vessels, indices)
def test_dry_fillings_stay_in_the_cavity(filling, category, index):
    container = holding(filling, category, index)
    vertices, faces = merged_triangles(container.dry_filling)
    points = np.vstack([vertices, vertices[faces].mean(axis=1)])
    assert not in_solid(container, points).any()
    assert Triangles(*merged_triangles(container.parts)).blocked(points, np.array([0, 1.0, 0])).all()


def test_name_and_seed_fix_the_stored_bytes_and_storing_loses_nothing(paper_set, tmp_path):
    for container in {(container.category, container.filling): container for container in paper_set}.values():
        first, again, loaded, other = (tmp_path / f"{container.name}_{step}" for step in range(4))
        expected = stored_bytes(container, first)
        assert stored_bytes(generate_container(container.name, container.category, 0), again) == expected
        assert stored_bytes(load_container(first), loaded) == expected
        assert stored_bytes(generate_container(container.name, container.category, 1), other) != expected
        assert np.array_equal(preview_container(load_container(first), 32), preview_container(container, 32))


@pytest.mark.parametrize("kind", THING_KINDS)
def test_a_thing_is_small_centred_and_fixed_by_its_name(kind):
    for number in range(12 if kind == "tool" else 3):
        thing, again = (generate_thing(f"thing_{number}", kind, 0) for _ in range(2))
        vertices, faces = merged_triangles(thing.parts)
        assert np.array_equal(vertices, merged_triangles(again.parts)[0]) and len(faces) < 1500
        assert [*vertices.min(axis=0), *vertices.max(axis=0)] == pytest.approx(
            [*-thing.size / 2, *thing.size / 2], abs=1e-6
        )
        assert 0.02 < thing.size.max() < 0.7


def test_a_newer_format_is_refused(paper_set, tmp_path):
    save_container(paper_set[0], tmp_path)
    write_json(tmp_path / "object.json", read_json(tmp_path / "object.json") | {"format": 99})
    with pytest.raises(HocError, match="format version 99"):
        load_container(tmp_path)


def test_a_preview_shows_a_texture_the_right_way_round():
    texture = np.zeros((2, 2, 3), np.uint8)
    texture[0, 0] = 255, 0, 0
    uv = np.array([(0, 0), (1, 0), (1, 1), (0, 1.0)])
    card = shaded_part(np.insert(uv, 1, 0, axis=1), np.array([(0, 1, 2), (0, 2, 3)]), Material(texture=texture), uv)
    red = preview_parts([card], 20, azimuth_deg=-90, elevation_deg=0)[5::10, 5::10, 0] > 128
    assert red.tolist() == [[True, False], [False, False]]

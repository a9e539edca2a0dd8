"""What is not the container stays out of its label, and what is stays in."""

import numpy as np
import pytest
import trimesh
from PIL import Image
from trimesh.creation import box, cylinder, revolve
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.pose import pose_matrix, rotation_about
from hoc_pipeline.geometry.triangles import grid_faces
from hoc_pipeline.objects.mesh_files import read_model
from hoc_pipeline.objects.pieces import merged_pieces
from hoc_pipeline.rendering.mesh_import import convert_with_blender

CUP_SIZE = (8, 8, 11)


def cup(z=0.0):
    profile = np.array([(0, 0), (3, 0), (4, 11), (3.8, 11), (2.8, 0.4), (0, 0.4)])
    return revolve(profile + np.array([0, z]), sections=24)


def block(width, depth, low, high, x=0.0):
    return box(bounds=[(x - width / 2, -depth / 2, low), (x + width / 2, depth / 2, high)])


def drum(width, low, high):
    return cylinder(width / 2, segment=[(0, 0, low), (0, 0, high)], sections=24)


def disc(width, z):
    return revolve([(0, z), (width / 2, z)], sections=24)


def quad(width, z=-0.02):
    corners = [(x * width / 2, y * width / 2, z) for y in (-1, 1) for x in (-1, 1)]
    return trimesh.Trimesh(corners, grid_faces(2, 2))


def faded(mesh):
    material = PBRMaterial(baseColorTexture=Image.new("RGBA", (4, 4), (0, 0, 0, 60)), alphaMode="BLEND")
    mesh.visual = TextureVisuals(mesh.vertices[:, :2], material)
    return mesh


def cyclorama():
    profile = [(-40, 0), (10, 0), (17, 3), (20, 10), (20, 50)]
    return trimesh.Trimesh([(x, y, z - 0.02) for y, z in profile for x in (-40, 40)], grid_faces(5, 2))


def table():
    legs = [block(4, 4, -70, -3).apply_translation((x, y, 0)) for x in (-40, 40) for y in (-30, 30)]
    return trimesh.util.concatenate([block(100, 80, -3, 0), *legs])


def scan_on_a_table():
    """One sheet: a rough patch of table that rises into a can, and is tilted."""
    scan = revolve([(12, 0), (8, 0.1), (4, 0), (4, 5), (4, 11), (0, 11)], sections=24)
    return scan.apply_transform(pose_matrix(rotation_about(0, 0.4), np.zeros(3)))


def read(inputs, meshes, scenery=None, suffix="glb"):
    named = meshes if isinstance(meshes, dict) else {f"part{number}": mesh for number, mesh in enumerate(meshes)}
    content = trimesh.Scene(named).export(file_type="glb") if suffix == "glb" else trimesh.util.concatenate(meshes)
    pieces, notes = read_model(inputs.add(f"a.{suffix}", content), None, convert_with_blender, scenery)
    return np.ptp(merged_pieces(pieces)[0], axis=0), notes


@pytest.mark.parametrize(
    ("name", "size_cm", "symmetry_deg"),
    [("nonstem/cup_on_shadow", (8, 8, 11), 0), ("box/box_on_shadow", (12, 5, 20), 180)],
)
def test_a_shadow_quad_is_not_the_container(inputs, shared_data, name, size_cm, symmetry_deg):
    inputs.add(f"{name}.glb", (shared_data / f"failing/objects/{name}.glb").read_bytes())
    container = inputs.read()
    assert 100 * container.size == pytest.approx(size_cm, abs=0.01)
    assert (container.symmetry_deg, container.transparent) == (symmetry_deg, False)
    assert "ShadowPlane" in container.notes[0]


@pytest.mark.parametrize(
    ("scenery", "what"),
    [
        (lambda: faded(quad(7.5)), "shadow quad"),
        (lambda: faded(disc(10, -0.02)), "shadow quad"),
        (lambda: quad(9), "floor"),
        (lambda: quad(5000), "floor"),
        (lambda: quad(60, z=1), "floor"),
        (lambda: block(40, 40, -2, 0), "stand"),
        (lambda: drum(16, -1.5, 0), "stand"),
        (cyclorama, "backdrop"),
        (lambda: quad(50, z=80), "apart"),
        (lambda: block(1, 1, 0, 1, x=20), "apart"),
    ],
)
@pytest.mark.parametrize("y_up", [False, True])
def test_scenery_is_left_out_and_the_user_is_told(inputs, scenery, what, y_up):
    turn = pose_matrix(rotation_about(0, -np.pi / 2 * y_up), np.zeros(3))
    size, notes = read(inputs, [mesh.apply_transform(turn) for mesh in (scenery(), cup())])
    assert sorted(size) == pytest.approx(CUP_SIZE, abs=1e-4)
    assert len(notes) == 1 and what in notes[0] and "'part0'" in notes[0]


@pytest.mark.parametrize("suffix", ["obj", "ply", "stl"])
def test_scenery_is_found_in_a_file_that_has_no_parts(inputs, suffix):
    size, notes = read(inputs, [cup(), drum(16, -1, 0), quad(90, z=-1.01)], suffix=suffix)
    assert size == pytest.approx(CUP_SIZE, abs=1e-4) and len(notes) == 2


@pytest.mark.parametrize(
    ("name", "mesh"),
    [("UCX_Cup_00", lambda: block(9, 9, -0.5, 12)), ("Table.001", table), ("Room", lambda: block(99, 99, -1, 99))],
)
def test_scenery_is_known_by_its_name(inputs, name, mesh):
    size, notes = read(inputs, {"Cup": cup(), name: mesh()})
    assert size == pytest.approx(CUP_SIZE, abs=1e-4) and name in notes[0]


@pytest.mark.parametrize(
    ("doubtful", "what"),
    [
        (lambda: block(12, 12, -15, 0), "a stand"),
        (lambda: drum(10, -1, 0), "a stand"),
        (table, "a stand"),
        (lambda: quad(9, z=11.01), "a floor"),  # or a foil lid
        (lambda: block(5, 5, 0, 8, x=15), "something that lies apart"),
    ],
)
def test_what_might_be_part_of_it_is_asked_about(inputs, doubtful, what):
    meshes = [cup(), doubtful()]
    with pytest.raises(HocError, match=rf"a\.glb: it holds {what}.*'part1'.*`scenery: drop` or `scenery: keep`"):
        read(inputs, meshes)
    assert read(inputs, meshes, "drop")[0] == pytest.approx(CUP_SIZE, abs=1e-4)
    assert read(inputs, meshes, "keep")[0] == pytest.approx(trimesh.util.concatenate(meshes).extents, abs=1e-4)


def test_a_table_that_was_scanned_with_it_is_asked_about(inputs):
    inputs.add("nonstem/a/a.ply", scan_on_a_table().apply_scale(0.01))
    with pytest.raises(HocError, match="a floor that is joined to the rest"):
        inputs.read()
    pieces, _ = read_model(inputs.root / "nonstem/a/a.ply", None, convert_with_blender, "drop")
    assert 100 * np.ptp(merged_pieces(pieces)[0] @ rotation_about(0, 0.4), axis=0) == pytest.approx(CUP_SIZE, abs=0.01)


@pytest.mark.parametrize(
    "parts",
    [
        lambda: [cup(), disc(8.6, 11.01)],  # a film lid
        lambda: [cup(), drum(8.8, 11, 12), drum(0.6, 12, 20)],  # a lid and a straw
        lambda: [block(7, 7, 0, 19), drum(2.5, 19, 20.5)],  # a carton and its cap
        lambda: [drum(9, 0, 6), drum(7, 6, 7.5)],  # a squat jar and its lid
        lambda: [drum(7, 0, 0.3), drum(0.8, 0.3, 8), cup(8)],  # a foot, a stem and a bowl
        lambda: [block(10, 6, 0, 20), faded(quad(5, z=20.01))],  # a sticker
        lambda: [drum(16, 0, 3.5), drum(2, 3.5, 5)],  # a flat tin and its knob
        lambda: {"ground coffee": block(9, 9, 0, 14), "cap": drum(3, 14, 15)},
        lambda: {"wall": cup(), "floor": disc(5.6, 0.5)},
        lambda: {"wall": cup(), "ice": block(2, 2, 1, 3)},
    ],
)
def test_a_containers_own_parts_stay(inputs, parts):
    meshes = parts()
    whole = trimesh.util.concatenate(list(meshes.values()) if isinstance(meshes, dict) else meshes)
    size, notes = read(inputs, meshes)
    assert size == pytest.approx(whole.extents, abs=1e-4) and notes == []

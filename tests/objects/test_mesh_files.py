"""Each format gives the right triangles and materials, or a message."""

import base64
import json
import struct
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.objects import pieces
from hoc_pipeline.objects.mesh_files import read_pieces
from hoc_pipeline.objects.pieces import merged_pieces
from hoc_pipeline.objects.preview import preview_parts
from hoc_pipeline.pictures.images import encode_image
from hoc_pipeline.rendering.mesh_import import convert_with_blender

RED_OVER_BLUE = encode_image(np.repeat(np.uint8([[(255, 0, 0)] * 8, [(0, 0, 255)] * 8]), 4, axis=0), ".png")
MTL = "newmtl print\nKd 0.1 0.1 0.1\nmap_Kd C:\\art\\Front Side.PNG\n"


def obj_text(mesh, header="mtllib a.mtl\nusemtl print\n"):
    """An OBJ whose texture runs up its z axis."""
    vertices = "".join(f"v {x} {y} {z}\nvt 0.5 {0.1 + 4 * z}\n" for x, y, z in mesh.vertices)
    return header + vertices + "".join(f"f {a}/{a} {b}/{b} {c}/{c}\n" for a, b, c in mesh.faces + 1)


def gltf(mesh, material):
    """A glTF with everything in one file, in which a node stands the z-up mesh along y."""
    uv = np.stack([np.full(len(mesh.vertices), 0.5), 0.9 - 4 * mesh.vertices[:, 2]], axis=1)
    interleaved, indices = np.hstack([mesh.vertices, uv]).astype("<f4").tobytes(), mesh.faces.astype("<u2").tobytes()
    data = interleaved + indices
    return {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"children": [1], "rotation": [-(0.5**0.5), 0, 0, 0.5**0.5]}, {"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "indices": 2, "material": 0}]}],
        "materials": [material],
        "textures": [{"source": 0}],
        "images": [{"uri": "front%20side.png"}],
        "buffers": [
            {"uri": "data:application/octet-stream;base64," + base64.b64encode(data).decode(), "byteLength": len(data)}
        ],
        "bufferViews": [
            {"buffer": 0, "byteLength": len(interleaved), "byteStride": 20},
            {"buffer": 0, "byteOffset": len(interleaved), "byteLength": len(indices)},
        ],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": len(uv)},
            {"bufferView": 0, "byteOffset": 12, "componentType": 5126, "type": "VEC2", "count": len(uv)},
            {"bufferView": 1, "componentType": 5123, "type": "SCALAR", "count": mesh.faces.size},
        ],
    }


def textured(**reference):
    return {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0, **reference}, "metallicFactor": 0}}


def colors_seen(container):
    """The strongest channel in the upper and the lower half of the front."""
    assert container.size == pytest.approx((0.1, 0.04, 0.2), abs=1e-4)
    picture = preview_parts(container.parts, 20, azimuth_deg=-90, elevation_deg=0)
    return "".join("rgb"[channel] for channel in picture[5::10, 10].argmax(axis=1))


@pytest.mark.parametrize("suffix", ["glb", "obj", "ply", "STL"])
def test_formats_agree(inputs, generated_mesh, suffix):
    mug = generated_mesh("gen_nonstem_02")
    read = read_pieces(inputs.add(f"a.{suffix}", mug), None, convert_with_blender)
    vertices, faces = merged_pieces(read)
    assert vertices[faces] == pytest.approx(mug.triangles, abs=1e-6)


@pytest.mark.parametrize(
    "saved_as",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\nf ", "\n  f\t").replace("\nv ", "\nv  ").rstrip(),
        lambda text: text.replace("usemtl print\n", ""),
    ],
)
def test_an_obj_finds_its_texture_however_it_was_saved(inputs, box, saved_as):
    inputs.add("box/a/a.obj", saved_as(obj_text(box))), inputs.add("box/a/a.mtl", saved_as(MTL))
    inputs.add("box/a/maps/front side.png", RED_OVER_BLUE)
    assert colors_seen(inputs.read()) == "rb"


def test_an_obj_with_no_mtl_takes_the_one_picture_or_asks(inputs, box):
    inputs.add("box/a/a.obj", obj_text(box))
    assert "plain grey" in inputs.read().notes[0]
    inputs.add("box/a/front.png", RED_OVER_BLUE)
    assert colors_seen(inputs.read()) == "rb"
    inputs.add("box/a/bumps.png", RED_OVER_BLUE)
    with pytest.raises(HocError, match="2 pictures could be its texture"):
        inputs.read()
    inputs.add("box/a/object.yaml", "texture: front.png")
    assert colors_seen(inputs.read()) == "rb"


def test_an_mtl_value_that_is_not_finite_is_refused(inputs, box):
    inputs.add("box/a/a.obj", obj_text(box)), inputs.add("box/a/a.mtl", "newmtl print\nKd nan nan nan\n")
    with pytest.raises(HocError, match=r"a\.mtl: 'nan nan nan' is not a list of numbers"):
        inputs.read()


def test_texture_none_lets_in_a_textured_mesh_with_no_uvs(inputs, box):
    document = gltf(box, textured())
    del document["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_0"]
    inputs.add("box/a/a.gltf", json.dumps(document)), inputs.add("box/a/front side.png", RED_OVER_BLUE)
    with pytest.raises(HocError, match="no texture coordinates"):
        inputs.read()
    inputs.add("box/a/object.yaml", "texture: none")
    assert inputs.read().parts[0].material.texture is None


def test_an_obj_with_concave_polygons_and_relative_indices(inputs):
    outline = [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)]  # an L, which a fan from its first corner overshoots
    text = "mtllib a.mtl\n"
    for z, name in enumerate(("red", "green")):
        text += "".join(f"v {x} {y} {z}\n" for x, y in outline) + f"usemtl {name}\nf -6 -5 -4 -3 -2 -1\n"
    inputs.add("a.mtl", "newmtl green\nKd 0 1 0\nnewmtl red\nKd 1 0 0\n")
    read = read_pieces(inputs.add("a.obj", text), None, convert_with_blender)
    found = {(p.material.color, p.vertices[:, 2].mean(), trimesh.Trimesh(p.vertices, p.faces).area) for p in read}
    assert found == {((1, 0, 0), 0, 3), ((0, 1, 0), 1, 3)}


def test_a_ply_keeps_its_colours_and_its_texture(inputs, box):
    rows = "".join(f"{x} {y} {z} 0.5 {0.1 + 4 * z}\n" for x, y, z in box.vertices)
    rows += "".join(f"3 {a} {b} {c}\n" for a, b, c in box.faces)
    header = "ply\nformat ascii 1.0\ncomment TextureFile front.png\nelement vertex 8\n"
    header += "".join(f"property float {name}\n" for name in "xyzst")
    inputs.add(
        "box/mapped.ply", header + "element face 12\nproperty list uchar int vertex_indices\nend_header\n" + rows
    )
    picture = inputs.add("box/front.png", RED_OVER_BLUE)
    box.visual.vertex_colors = np.where(box.vertices[:, 2:] > 0, (255, 0, 0), (0, 0, 255))
    inputs.add("box/painted.ply", box)
    assert colors_seen(inputs.read("mapped")) == colors_seen(inputs.read("painted")) == "rb"
    assert picture in inputs.find()["mapped"].files


def test_gltf_textures_follow_their_transform(inputs, box):
    inputs.add("box/a/front side.png", RED_OVER_BLUE)
    flip = {"KHR_texture_transform": {"scale": [1, -1], "offset": [0, 1]}}
    for material, expected in ((textured(), "rb"), (textured(extensions=flip), "br")):
        inputs.add("box/a/a.gltf", json.dumps(gltf(box, material)))
        assert colors_seen(inputs.read()) == expected


def test_a_gltf_that_blender_has_to_pose_keeps_its_materials(inputs, box):
    document = gltf(box, textured())
    document["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": 0}]
    document["meshes"][0]["weights"], document["nodes"][1]["scale"] = [1], [0.5] * 3
    inputs.add("box/a/a.gltf", json.dumps(document)), inputs.add("box/a/front side.png", RED_OVER_BLUE)
    assert colors_seen(inputs.read()) == "rb"


@pytest.mark.parametrize(
    ("material", "transparent"),
    [
        ({"extensions": {"KHR_materials_transmission": {"transmissionFactor": 1}}}, True),
        ({"alphaMode": "BLEND", "pbrMetallicRoughness": {"baseColorFactor": [1, 1, 1, 0.3]}}, True),
        ({"pbrMetallicRoughness": {"baseColorFactor": [1, 1, 1, 0.3]}}, False),
    ],
)
def test_gltf_glass(inputs, box, material, transparent):
    inputs.add("box/a.gltf", json.dumps(gltf(box, material)))
    container = inputs.read()
    assert container.transparent == transparent == (container.parts[0].material.transmission == 1)


BLENDER_SCRIPT = """
import sys, bpy
folder = sys.argv[1]
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.wm.obj_import(filepath=f"{folder}/source.obj", forward_axis="Y", up_axis="Z")
bpy.ops.export_scene.fbx(filepath=f"{folder}/a.fbx")
bpy.ops.mesh.primitive_cube_add(size=9)
bpy.context.object.hide_render = True
script = bpy.data.texts.new("on_load.py")
script.write(f"open({folder!r} + '/script_ran', 'w')")
script.use_module = True
bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/a.blend")
"""


@pytest.mark.slow
def test_blenders_own_formats_load_and_a_blends_scripts_do_not_run(inputs, box):
    folder = inputs.add("box/a/source.obj", obj_text(box)).parent
    inputs.add("box/a/a.mtl", "newmtl print\nmap_Kd front.png\n")
    picture = inputs.add("box/a/front.png", RED_OVER_BLUE)
    subprocess.run([sys.executable, "-c", BLENDER_SCRIPT, str(folder)], check=True, capture_output=True)
    inputs.add("box/a/object.yaml", "mesh: a.blend")
    assert colors_seen(inputs.read()) == "rb"
    assert not (folder / "script_ran").exists()
    picture.unlink()
    inputs.add("box/a/object.yaml", "mesh: a.fbx")
    with pytest.raises(HocError, match=r"a\.fbx: it needs front\.png, which is missing"):
        inputs.read()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.glb", b"", "empty"),
        ("a.obj", "version https://git-lfs.github.com/spec/v1\n", "LFS"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\n", "no triangles"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "no triangles"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "flat"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n", "damaged"),
        ("a.obj", "v nan 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "not finite"),
        ("a.gltf", "<html>", "not glTF"),
        ("a.gltf", '{"asset": {"version": "2.0"}, "buffers": 3}', "damaged"),
        ("a.gltf", '{"asset": {"version": "2.0"}, "extensionsRequired": ["EXT_meshopt_compression"]}', "meshopt"),
        ("a.gltf", '{"asset": {"version": "2.0"}, "buffers": [{"uri": "a.bin", "byteLength": 8}]}', "needs a.bin"),
        ("a.glb", struct.pack("<4sIII", b"glTF", 1, 16, 0), "version 1"),
        ("a.ply", "ply\nformat ascii 1.0\nelement face 9000000\nend_header\n", "limit is 2,000,000"),
        ("a.ply", "not a mesh", "damaged"),
        ("a.stl", "not a mesh", "not an STL"),
        ("a.usda", "not a mesh", "Blender could not import"),
    ],
)
def test_bad_files_get_a_message_with_the_file_and_the_cause(inputs, name, content, message):
    path = inputs.add(f"box/{name}", content)
    with pytest.raises(HocError) as raised:
        inputs.read()
    assert str(raised.value).startswith(f"{path}: ") and message in str(raised.value).removeprefix(str(path))


def test_every_missing_or_broken_texture_is_named(inputs, box):
    inputs.add("box/a/a.obj", obj_text(box) + "usemtl lid\nf 1/1 2/2 3/3\nusemtl base\nf 1/1 2/2 4/4\n")
    inputs.add("box/a/a.mtl", MTL + "newmtl lid\nmap_Kd lid.png\nnewmtl base\nmap_Kd base.ktx2\n")
    inputs.add("box/a/lid.png", RED_OVER_BLUE[:50]), inputs.add("box/a/base.ktx2", b"\xabKTX 20\xbb\r\n\x1a\n")
    with pytest.raises(HocError, match=r"Front Side\.PNG, which is missing.*\n.*lid\.png: .*\n.*base\.ktx2: "):
        inputs.read()


@pytest.mark.parametrize("kind", ["glb", "obj", "ply", "ply_ascii", "stl", "stl_ascii"])
@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(share=st.floats(0.001, 0.9))
def test_a_file_cut_short_is_refused(inputs, kind, share):
    mesh = trimesh.creation.uv_sphere(0.05, (8, 8))
    data = mesh.export(file_type="ply", encoding="ascii") if kind == "ply_ascii" else mesh.export(file_type=kind)
    data = data.encode() if isinstance(data, str) else data
    path = inputs.add(f"a.{kind[:3]}", data[: int(share * len(data))].rstrip(b"\n"))
    with pytest.raises(HocError, match=r"cut short|empty"):
        read_pieces(path, None, convert_with_blender)


@pytest.mark.parametrize("suffix", ["glb", "obj", "ply", "stl"])
def test_the_triangle_limit_holds_in_every_format(inputs, box, monkeypatch, suffix):
    monkeypatch.setattr(pieces, "MAX_TRIANGLES", 11)
    with pytest.raises(HocError, match="12 triangles, and the limit is 11"):
        read_pieces(inputs.add(f"a.{suffix}", box), None, convert_with_blender)

"""Every file that shapes a mesh is in its list, and a name or a link that cannot work is refused at once."""

import subprocess
import sys

import pytest

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.objects.mesh_files import read_model
from hoc_pipeline.objects.references import referenced_files, refuse_broken_links
from hoc_pipeline.rendering.mesh_import import convert_with_blender
from hoc_pipeline.storage.file_names import MAX_NAME_BYTES, require_short_name, require_writable_path

BLENDER_SCRIPT = """
import sys, bpy
root = sys.argv[1]
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.mesh.primitive_cube_add()
material = bpy.data.materials.new("print")
material.use_nodes = True
nodes, links = material.node_tree.nodes, material.node_tree.links
picture = nodes.new("ShaderNodeTexImage")
picture.image = bpy.data.images.new("front", 4, 4)
picture.image.save(filepath=f"{root}/art/front side.png")
picture.image = bpy.data.images.load(f"{root}/art/front side.png")
links.new(picture.outputs[0], nodes["Principled BSDF"].inputs["Base Color"])
links.new(nodes.new("ShaderNodeTexNoise").outputs[0], nodes["Principled BSDF"].inputs["Roughness"])
bpy.context.object.data.materials.append(material)
bpy.ops.wm.usd_export(filepath=f"{root}/parts/body.usdc", export_textures_mode="KEEP")
bpy.ops.export_scene.fbx(filepath=f"{root}/a/a.fbx", path_mode="RELATIVE")
bpy.ops.wm.collada_export(filepath=f"{root}/a/a.dae", use_texture_copies=False)
bpy.ops.wm.save_as_mainfile(filepath=f"{root}/parts/body.blend", compress=True)
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.wm.link(directory=f"{root}/parts/body.blend/Object", filename="Cube")
bpy.ops.mesh.primitive_plane_add(size=2.05, location=(0, 0, -1))
bpy.context.object.is_shadow_catcher = True
bpy.ops.wm.save_as_mainfile(filepath=f"{root}/a/a.blend")
"""


def names(mesh):
    return sorted(path.name for path in referenced_files(mesh, mesh.parent))


def test_usd_layers_and_tiles_are_followed_out_of_the_folder(inputs):
    mesh = inputs.add("a/a.usda", "#usda 1.0\n(subLayers = [@../kit/look.usda@, @./a.usda@, @gone.usda@])")
    inputs.add("kit/look.usda", '#usda 1.0\ndef "A" (payload = @geo [2].usd@</A>) {asset file = @maps/c.<UDIM>.EXR@}')
    inputs.add("kit/geo [2].usd", "#usda 1.0\n(subLayers = [@look.usda@])")
    for name in ("maps/c.1001.EXR", "maps/c.1002.EXR", "maps/other.exr", "other.usda"):
        inputs.add(f"kit/{name}", "x")
    assert names(mesh) == ["c.1001.EXR", "c.1002.EXR", "geo [2].usd", "look.usda"]


def test_every_page_and_map_is_listed(inputs):
    for name in ("0.png", "1.png", "bump.png", "alpha.png"):
        inputs.add(f"a/{name}", "x")
    assert names(inputs.add("a/a.ply", "ply\ncomment TextureFile 0.png\ncomment TextureFile 1.png\n")) == [
        "0.png",
        "1.png",
    ]
    inputs.add("a/a.mtl", f"newmtl a\nmap_Bump -bm 2 bump.png\nmap_d alpha.png\nmap_Kd {'n' * 300}.png")
    assert names(inputs.add("a/a.obj", "mtllib a.mtl\n")) == ["a.mtl", "alpha.png", "bump.png"]


@pytest.mark.parametrize("start", [b"PXR-USDC", b"\x28\xb5\x2f\xfd", b"\x1f\x8b"])
def test_a_damaged_file_names_nothing(inputs, start):
    assert names(inputs.add("a/a.usd", start + b"\xff" * 20 + b"TOKENS\0" + b"\1" * 40)) == []


@pytest.mark.slow
def test_the_side_files_of_what_blender_writes(inputs):
    for folder in ("a", "art", "parts"):
        (inputs.root / folder).mkdir(parents=True)
    subprocess.run([sys.executable, "-c", BLENDER_SCRIPT, str(inputs.root)], check=True, capture_output=True)
    usd = inputs.add("a/a.usda", '#usda 1.0\n(\nsubLayers = [@../parts/body.usdc@]\nupAxis = "Z"\n)\n')
    blend = inputs.root / "a/a.blend"
    assert names(usd) == ["body.usdc", "front side.png"] and names(blend) == ["body.blend", "front side.png"]
    assert names(inputs.root / "a/a.fbx") == names(inputs.root / "a/a.dae") == ["front side.png"]
    (piece,), (note,) = read_model(blend, None, convert_with_blender)
    assert len(piece.faces) == 12 and "procedural textures" in note
    for mesh, part in ((usd, "body.usdc"), (blend, "body.blend")):
        (inputs.root / "parts" / part).unlink()
        with pytest.raises(HocError, match=f"{mesh.name}: it needs {part}, which is missing"):
            read_model(mesh, None, convert_with_blender)


@pytest.mark.parametrize(
    "link", [".", "box", "box/a", "box/a.glb", "box/a/object.yaml", "box/a/grasps", "box/a/maps/a.png"]
)
def test_a_link_to_nothing_is_an_error(inputs, tmp_path, link):
    path = inputs.root / link
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(tmp_path / "drive")
    with pytest.raises(HocError, match=f"{path}: a link to .*drive, which is not there"):
        refuse_broken_links(inputs.root)
    (tmp_path / "drive").mkdir()
    refuse_broken_links(inputs.root)


def test_a_name_is_refused_just_when_its_outputs_could_not_be_stored(tmp_path):
    require_short_name("a" * MAX_NAME_BYTES, tmp_path)
    (tmp_path / f"{'a' * MAX_NAME_BYTES}.parquet.stamp").touch()
    for name in ("a" * (MAX_NAME_BYTES + 1), "杯" * 81):
        with pytest.raises(HocError, match="its name is too long"):
            require_short_name(name, tmp_path)
    with pytest.raises(HocError, match="a name in it is too long, at 258 bytes"):
        require_writable_path(tmp_path / ("杯" * 86) / "out")
    with pytest.raises(HocError, match="the path is too long"):
        require_writable_path(tmp_path.joinpath(*["a" * 200] * 19))

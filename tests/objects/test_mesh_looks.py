"""A mesh looks as its file says, is glass only where it is meant to be, and the user hears of the rest."""

import json
import struct

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.geometry.triangles import area_vectors
from hoc_pipeline.objects.mesh_files import read_model
from hoc_pipeline.objects.pieces import Piece, merged_pieces
from hoc_pipeline.objects.texture_mapping import texels_at, with_wraps_baked
from hoc_pipeline.pictures.images import linear_from_srgb
from hoc_pipeline.rendering.mesh_import import convert_with_blender

RED, GREEN, BLUE, WHITE, BLACK = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255), (0, 0, 0)
BOX = trimesh.creation.box(bounds=[(-0.05, -0.02, 0), (0.05, 0.02, 0.2)])
UP_THE_BOX = np.column_stack([0.5 + 9.8 * BOX.vertices[:, 0], 0.01 + 4.9 * BOX.vertices[:, 2]])
NARROW = np.abs(BOX.face_normals[:, 0]) > 0.5
BLEND = {"alphaMode": "BLEND", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}


def bands(inputs, name, *colors):
    """A picture of level bands, from the bottom up."""
    rows = np.repeat(np.uint8(colors[::-1]), 16, axis=0)
    Image.fromarray(np.repeat(rows[:, None], 16, axis=1)).save(inputs.add(name, b""))


def gltf(inputs, *shapes, images=("a.png",), sampler=None):
    """Each shape is a mesh, its uv with v running up, and a material. Texture n shows image n."""
    arrays, meshes = [], []
    for number, (mesh, uv, _) in enumerate(shapes):
        arrays += [
            mesh.vertices.astype("<f4"),
            (uv * (1, -1) + (0, 1)).astype("<f4"),
            mesh.faces.astype("<u4").reshape(-1, 1),
        ]
        attributes = {"POSITION": 3 * number, "TEXCOORD_0": 3 * number + 1}
        meshes.append({"primitives": [{"attributes": attributes, "indices": 3 * number + 2, "material": number}]})
    starts = np.cumsum([0] + [array.nbytes for array in arrays]).tolist()
    inputs.add("a.bin", b"".join(array.tobytes() for array in arrays))
    kinds = {1: ("SCALAR", 5125), 2: ("VEC2", 5126), 3: ("VEC3", 5126)}
    document = {
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": number} for number in range(len(shapes))],
        "meshes": meshes,
        "materials": [material for *_, material in shapes],
        "samplers": [sampler or {}],
        "textures": [{"source": number, "sampler": 0} for number in range(len(images))],
        "images": [{"uri": name} for name in images],
        "buffers": [{"uri": "a.bin", "byteLength": starts[-1]}],
        "bufferViews": [{"buffer": 0, "byteLength": starts[-1]}],
        "accessors": [
            {"bufferView": 0, "byteOffset": start, "count": len(array)}
            | dict(zip(("type", "componentType"), kinds[array.shape[1]], strict=True))
            for array, start in zip(arrays, starts, strict=False)
        ],
    }
    return read_model(inputs.add("a.gltf", json.dumps(document)), None, convert_with_blender)


def obj(inputs, mtl, uv=UP_THE_BOX, corner="{0}/{0}", narrow_corner=None, more=""):
    text = "mtllib a.mtl\nusemtl print\nvn 0 0 1\n" + "".join(f"v {x} {y} {z}\n" for x, y, z in BOX.vertices)
    text += "".join(f"vt {u} {v}\n" for u, v in uv)
    for face, narrow in zip(BOX.faces + 1, NARROW, strict=True):
        text += "f " + " ".join(map(((narrow and narrow_corner) or corner).format, face)) + "\n"
    inputs.add("a.mtl", f"newmtl print\n{mtl}\n")
    return read_model(inputs.add("a.obj", text + more), None, convert_with_blender)


def ply(inputs, header, vertex_rows, face_rows):
    rows = [f"{x} {y} {z} {more}" for (x, y, z), more in zip(BOX.vertices, vertex_rows, strict=True)]
    text = "ply\nformat ascii 1.0\n" + header.replace(";", "\n").format(
        vertex="element vertex 8\nproperty float x\nproperty float y\nproperty float z",
        face=f"element face {len(face_rows)}\nproperty list uchar int vertex_indices",
    )
    return read_model(
        inputs.add("a.ply", "\n".join([text, "end_header", *rows, *face_rows, ""])), None, convert_with_blender
    )


def seen(pieces, origins, direction):
    """What each ray meets: "glass", or the colour's name."""
    hits = Triangles(*merged_pieces(pieces)).cast(np.array(origins, float), np.array(direction, float))
    owners = [(piece, face) for piece in pieces for face in piece.faces]
    names = {"r": RED, "g": GREEN, "b": BLUE, "w": WHITE, "k": BLACK}
    found = ""
    for index, (second, third) in zip(hits["primitive_ids"], hits["primitive_uvs"], strict=True):
        (piece, face), shares = owners[index], np.array([1 - second - third, second, third])
        color = np.array(piece.material.color) * (1 if piece.colors is None else shares @ piece.colors[face])
        if piece.material.texture is not None:
            color *= linear_from_srgb(texels_at(piece.material.texture, shares @ piece.uv[face]))
        nearest = min(names, key=lambda name: np.abs(np.divide(names[name], 255) - color).sum())
        found += "~" if piece.material.transmission else nearest
    return found


def front(pieces, count=4):
    """The colours up the front of the box, with ~ for glass."""
    return seen(pieces, [(0.003, -1, 0.2 * (step + 0.5) / count) for step in range(count)], (0, 1, 0))


def side(pieces):
    return seen(pieces, [(-1, 0.001, 0.1)], (1, 0, 0))


def test_a_scans_second_texture_page_is_kept(inputs, shared_data):
    pieces, _ = read_model(shared_data / "failing/objects/box/two_pages/scan.ply", None, convert_with_blender)
    assert (front(pieces), side(pieces)) == ("bbbb", "r")


@pytest.mark.parametrize("corners", [3, 4])
def test_ply_pages_in_text_and_on_quads(inputs, corners):
    quads = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    faces = BOX.faces if corners == 3 else np.array(quads)
    pages = [2 if np.ptp(BOX.vertices[face, 0]) == 0 else 1 for face in faces]
    rows = [
        f"{corners} {' '.join(map(str, face))} {2 * corners} {'0.5 ' * 2 * corners}{page}"
        for face, page in zip(faces, pages, strict=True)
    ]
    header = "".join(f"comment TextureFile {name}.png;" for name in "abc")
    header += "{vertex};{face};property list uchar float texcoord;property int texnumber"
    bands(inputs, "b.png", BLUE), bands(inputs, "c.png", GREEN)
    pieces, _ = ply(inputs, header, [""] * 8, rows)
    assert (front(pieces), side(pieces)) == ("bbbb", "g")
    with pytest.raises(HocError, match="use 3 texture pages, but it names 2"):
        ply(inputs, header.partition(";")[2], [""] * 8, rows)


@pytest.mark.parametrize(("prefix", "uv"), [("", ";property float s;property float t"), ("diffuse_", "")])
def test_ply_colours_beside_uvs_or_under_another_name(inputs, prefix, uv):
    header = (
        "{vertex}" + "".join(f";property uchar {prefix}{name}" for name in ("red", "green", "blue")) + uv + ";{face}"
    )
    rows = [("255 0 0" if z else "0 0 255") + f" {x} {-z}" * bool(uv) for x, _, z in BOX.vertices]
    assert front(ply(inputs, header, rows, [f"3 {a} {b} {c}" for a, b, c in BOX.faces])[0]) == "bbrr"


def test_a_binary_ply_of_mixed_polygons_is_refused_for_that(inputs):
    header = b"ply\nformat binary_little_endian 1.0\nelement vertex 8\nproperty float x\nproperty float y\n"
    header += b"property float z\nelement face 2\nproperty list uchar int vertex_indices\nend_header\n"
    body = BOX.vertices.astype("<f4").tobytes() + struct.pack("<B3iB4i", 3, 0, 1, 2, 4, 4, 6, 7, 5)
    with pytest.raises(HocError, match="differ in their number of corners"):
        read_model(inputs.add("a.ply", header + body), None, convert_with_blender)


@pytest.mark.parametrize(("wrap", "expected"), [(10497, "brbrbr"), (33071, "bbbrrr"), (33648, "rbbrrb")])
def test_gltf_samplers(inputs, wrap, expected):
    bands(inputs, "a.png", BLUE, RED)
    material = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
    pieces, _ = gltf(inputs, (BOX, UP_THE_BOX * (1, 3) - (0, 1), material), sampler={"wrapT": wrap})
    assert front(pieces, 6) == expected


def test_an_mtl_clamps_too(inputs):
    bands(inputs, "a.png", BLUE, RED)
    assert front(obj(inputs, "map_Kd -clamp on -s 1 3 -o 0 -1 a.png")[0], 6) == "bbbrrr"


@settings(max_examples=40, derandomize=True)
@given(st.tuples(*[st.sampled_from(["repeat", "clamp", "mirror"])] * 2), st.integers(0, 2**32))
def test_a_redrawn_texture_shows_what_its_sampler_would(wraps, seed):
    rng = np.random.default_rng(seed)
    texture, uv = rng.integers(0, 256, (3, 5, 3), np.uint8), rng.uniform(-4, 4, 2) + rng.uniform(-3, 3, (8, 2))
    piece = with_wraps_baked(Piece(BOX.vertices, BOX.faces, Material(texture=texture), uv=uv), {"texture": wraps})
    shares = rng.dirichlet(np.ones(3), 50)
    places = shares @ uv[BOX.faces]
    for axis, wrap in enumerate(wraps):
        along = places[..., axis]
        if wrap != "repeat":
            along[:] = np.clip(along if wrap == "clamp" else np.where(along // 1 % 2, -along, along) % 1, 0, 0.999)
    shown = texels_at(piece.material.texture, shares @ piece.uv[BOX.faces])
    assert np.mean((shown == texels_at(texture, places)).all(axis=-1)) > 0.8  # the rest lie on a texel's edge


@pytest.mark.parametrize(
    ("material", "alphas", "note"),
    [
        (BLEND, (255, 255, 0, 0, 0), ""),  # most of the atlas is unused
        (BLEND, (0, 0, 0, 0, 0), "drawn opaque"),
        (BLEND, (200, 200, 200, 200, 200), "drawn opaque"),
        (BLEND | {"alphaMode": "MASK"}, (255, 255, 0, 0, 0), ""),
        (BLEND | {"extensions": {"KHR_materials_transmission": {"transmissionFactor": 0.02}}}, (255,) * 5, ""),
    ],
)
def test_an_opaque_carton_stays_opaque(inputs, material, alphas, note):
    bands(
        inputs,
        "a.png",
        *((*color, alpha) for color, alpha in zip((BLUE, RED, BLACK, BLACK, BLACK), alphas, strict=True)),
    )
    pieces, notes = gltf(inputs, (BOX, UP_THE_BOX * (1, 0.4), material))
    assert front(pieces) == "bbrr" and len(pieces) == 1
    assert note in notes[0] if note else notes == []


@pytest.mark.parametrize(("mask", "expected"), [((BLACK,) * 4, "bbrr"), ((BLACK, BLACK, WHITE, BLACK), "bb~r")])
def test_a_transmission_map_makes_glass_only_of_its_window(inputs, mask, expected):
    bands(inputs, "a.png", BLUE, RED), bands(inputs, "mask.png", *mask)
    glass = {"transmissionFactor": 1, "transmissionTexture": {"index": 1}}
    material = BLEND | {"alphaMode": "OPAQUE", "extensions": {"KHR_materials_transmission": glass}}
    pieces, _ = gltf(inputs, (BOX, UP_THE_BOX, material), images=("a.png", "mask.png"))
    assert front(pieces) == expected
    whole = trimesh.Trimesh(*merged_pieces(pieces))
    assert whole.is_watertight and whole.volume == pytest.approx(BOX.volume)
    clear = sum(
        np.linalg.norm(area_vectors(p.vertices, p.faces), axis=1).sum() for p in pieces if p.material.transmission
    )
    assert clear == pytest.approx(expected.count("~") * 0.28 * 0.25 / 4.9, rel=0.02)


@pytest.mark.parametrize("mode", ["BLEND", "MASK"])
def test_the_box_shows_through_its_stickers_cut_out(inputs, mode):
    bands(inputs, "a.png", (*BLACK, 0), (*RED, 255), (*BLACK, 0), (*BLACK, 0))
    sticker = trimesh.Trimesh(BOX.vertices - (0, 1e-4, 0), BOX.faces[BOX.face_normals[:, 1] < -0.5], process=False)
    green = {"pbrMetallicRoughness": {"baseColorFactor": [0, 1, 0, 1]}}
    pieces, notes = gltf(inputs, (BOX, UP_THE_BOX, green), (sticker, UP_THE_BOX, BLEND | {"alphaMode": mode}))
    assert (front(pieces), notes) == ("grgg", [])


def test_glass_takes_its_textures_tint(inputs):
    bands(inputs, "a.png", (*GREEN, 100))
    (piece,), _ = gltf(inputs, (BOX, UP_THE_BOX, BLEND))
    red, green, _ = piece.material.color
    assert piece.material.transmission == 1 and green == 1 and red < 0.9


@pytest.mark.parametrize(("opacity", "expected"), [("a.png", "bbrr"), ("mask.png", "bb~~")])
def test_an_mtl_opacity_map_is_not_its_colour_texture(inputs, opacity, expected):
    bands(inputs, "a.png", BLUE, RED), bands(inputs, "mask.png", WHITE, (60, 60, 60))
    assert front(obj(inputs, f"map_Kd a.png\nmap_d {opacity}")[0]) == expected


def test_a_print_that_is_all_emission_is_the_colour(inputs):
    bands(inputs, "a.png", BLUE, RED)
    material = {"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1]}}
    material |= {"emissiveFactor": [1, 1, 1], "emissiveTexture": {"index": 0}}
    for pieces, notes in (gltf(inputs, (BOX, UP_THE_BOX, material)), obj(inputs, "Kd 0 0 0\nmap_Ke a.png")):
        assert (front(pieces), notes) == ("bbrr", [])


def test_an_mtls_other_maps_are_kept(inputs):
    (
        bands(inputs, "a.png", BLUE, RED),
        bands(inputs, "normal.png", (120, 135, 250)),
        bands(inputs, "rough.png", (50,) * 3),
    )
    (piece,), notes = obj(inputs, "map_Ka a.png\nmap_Bump -bm 1.0 normal.png\nmap_Pr rough.png")
    assert (front([piece]), notes) == ("bbrr", [])
    assert piece.material.normal_texture[0, 0].tolist() == [120, 135, 250]
    assert piece.material.roughness * piece.material.roughness_metallic_texture[0, 0, 1] == 50


def test_what_cannot_be_drawn_is_named(inputs):
    bands(inputs, "a.png", (90, 90, 90))
    _, (note,) = obj(inputs, "Ke 1 0 0\nbump a.png\nmap_Ks a.png\nmap_Pr gone.png", more="usemtl lid\nf 1 2 3\n")
    assert all(part in note for part in ("glow", "height map", "specular map", "'gone.png'", "material 'lid'"))
    material = BLEND | {"normalTexture": {"index": 0, "texCoord": 1}}
    material["extensions"] = {"KHR_materials_clearcoat": {"clearcoatFactor": 1}}
    (piece,), (note,) = gltf(inputs, (BOX, UP_THE_BOX, material))
    assert "normal map" in note and "clear coat" in note and piece.material.normal_texture is None


@pytest.mark.parametrize(
    ("corner", "bare"), [("{0}/{0}", "{0}"), ("{0}/{0}", "{0}//1"), ("{0}/{0}/1", "{0}//1"), ("{0}/{0}/-1", "{0}")]
)
def test_an_obj_in_which_some_faces_have_no_uvs(inputs, corner, bare):
    bands(inputs, "a.png", BLUE, GREEN, GREEN, GREEN)
    pieces, notes = obj(inputs, "map_Kd a.png", corner=corner, narrow_corner=bare)
    assert (front(pieces), side(pieces)) == ("bggg", "g")
    assert notes == ["4 triangles have no UVs, and take their texture's mean colour"]

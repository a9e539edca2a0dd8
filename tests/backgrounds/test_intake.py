import json
import struct
import zlib

import cv2
import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hoc_pipeline.backgrounds.background import load_background, save_background
from hoc_pipeline.backgrounds.camera_files import read_camera
from hoc_pipeline.backgrounds.discovery import photo_in
from hoc_pipeline.backgrounds.image_files import read_depth, read_rgb
from hoc_pipeline.backgrounds.intake import read_photo
from hoc_pipeline.backgrounds.lens import Lens, source_pixels, undistorted_camera
from hoc_pipeline.backgrounds.rgbd import read_capture
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.pictures.images import write_image

CAMERA = Camera(300.0, 310.0, 165.0, 115.0, 320, 240)
RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 256, (*CAMERA.shape, 3), np.uint8)
MM = RNG.integers(500, 2000, CAMERA.shape, np.uint16)
MM[:20] = 0
METRES = (MM / 1000).astype(np.float32)


def write_photo(folder, rgb=RGB, depth=MM, **camera):
    write_image(folder / "rgb.png", rgb)
    write_image(folder / "depth.png", depth)
    (folder / "camera.json").write_text(json.dumps(vars(CAMERA) | {"depth_unit_m": 0.001} | camera))
    return folder


def write_depth(path, depth):
    if path.suffix == ".npy":
        np.save(path, depth)
    elif path.suffix == ".exr":
        OpenEXR.File({}, dict(depth) if isinstance(depth, dict) else {"Y": depth}).write(str(path))
    else:
        write_image(path, depth)
    return path


@pytest.mark.parametrize(
    ("name", "depth"),
    [
        ("one.png", MM),
        ("three.png", np.dstack([MM] * 3)),
        ("saturated.png", np.where(MM, MM, np.uint16(65535))),
        ("whole.tif", MM),
        ("float.tiff", np.where(MM, METRES, np.float32("nan"))),
        ("double.tiff", MM / 1000),
        ("grey.exr", np.where(MM, METRES, np.float32("inf"))),
        ("rgba.exr", {"R": METRES, "G": METRES, "B": METRES, "A": METRES * 0 + 1}),
        ("render.exr", {"ViewLayer.Combined.R": METRES * 2, "ViewLayer.Depth.Z": METRES}),
        ("whole.npy", np.where(MM, MM.astype(np.int32), -1)),
        ("column.npy", METRES[..., None]),
    ],
)
def test_depth_formats(tmp_path, name, depth):
    depth_m = read_depth(write_depth(tmp_path / name, depth), None)
    assert depth_m.dtype == np.float32
    np.testing.assert_allclose(depth_m, METRES, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "depth", "unit_m", "message"),
    [
        ("depth.png", RGB[..., 0], None, "8-bit"),
        ("depth.png", RGB, None, "a colour picture"),
        ("depth.npy", np.ones(9), None, "height x width"),
        ("depth.npy", np.array([{}]), None, "NumPy array of numbers"),
    ],
)
def test_bad_depth(tmp_path, name, depth, unit_m, message):
    with pytest.raises(HocError, match=message):
        read_depth(write_depth(tmp_path / name, depth), unit_m)


@pytest.mark.parametrize("share", [0, 0.001, 0.6])
@pytest.mark.parametrize("name", ["rgb.png", "rgb.jpg", "depth.png", "depth.tif", "depth.exr", "depth.npy"])
def test_files_cut_short(tmp_path, name, share):
    content = RGB if "rgb" in name else METRES if "exr" in name else MM
    path = write_depth(tmp_path / name, content)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(HocError, match=rf"{name}: .*(cut short|not a whole)"):
        read_rgb(path) if "rgb" in name else read_depth(path, None)


@pytest.mark.parametrize("side", [8000, 10_000, 50_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    path = write_depth(tmp_path / "huge.png", MM)
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    for read in (read_rgb, lambda path: read_depth(path, None)):
        with pytest.raises(HocError, match="over 50 megapixels"):
            read(path)


def test_colour_modes(tmp_path):
    path, grey = tmp_path / "rgb.png", np.dstack([RGB[..., 0]] * 3)
    for stored, expected in [
        (np.dstack([RGB, RGB[..., 0]]), RGB),
        (RGB[..., 0], grey),
        (RGB[..., 0] * np.uint16(257), grey),
    ]:
        Image.fromarray(stored).save(path)
        assert np.array_equal(read_rgb(path), expected)
    write_image(path, RGB * np.uint16(257))
    assert np.array_equal(read_rgb(path), RGB)


def test_a_small_photo_is_unchanged_and_survives_storage(tmp_path):
    write_image(tmp_path / "ignore.png", np.zeros(CAMERA.shape, np.uint8))
    background = read_photo(photo_in(write_photo(tmp_path)), 640)
    assert background.camera == CAMERA and np.array_equal(background.rgb, RGB)
    np.testing.assert_allclose(background.depth_m, METRES, atol=1e-6)
    (tmp_path / "out").mkdir()
    save_background(background, tmp_path / "out")
    loaded = load_background(tmp_path / "out")
    assert np.array_equal(loaded.depth_m, background.depth_m)
    assert loaded.surface_mask is None and not loaded.ignore_mask.any()


def test_all_problems_come_at_once(tmp_path):
    write_photo(tmp_path, depth=MM[:100], width=640)
    write_image(tmp_path / "surface.png", np.zeros(CAMERA.shape, np.uint8))
    (tmp_path / "ignore.json").write_text("{}")
    with pytest.raises(HocError) as error:
        read_photo(photo_in(tmp_path), 640)
    named = [line.partition(": ")[0] for line in str(error.value).splitlines()]
    assert named == [str(tmp_path / name) for name in ("camera.json", "depth.png", "surface.png", "ignore.json")]


def test_no_depth_at_all(tmp_path):
    with pytest.raises(HocError, match=r"0\.0% of its pixels have depth"):
        read_photo(photo_in(write_photo(tmp_path, depth=MM * 0)), 640)


@pytest.mark.parametrize("distortion", [(0, 0, 0, 0), (-0.3, 0.1, 0.002, -0.003), (0.25, 0, 0, 0)])
@pytest.mark.parametrize("long_side", [320, 160, 131])
def test_a_square_stays_where_the_new_camera_says(tmp_path, distortion, long_side):
    """A near square before a far wall, seen through a lens. Colour, depth and mask must all follow the pinhole."""

    def square(x, y, margin=0.0):
        return (np.abs(x - 0.25) < 0.17 + margin) & (np.abs(y + 0.15) < 0.15 + margin)

    pixels = np.stack(np.meshgrid(np.arange(320.0), np.arange(240.0)), -1).reshape(-1, 1, 2)
    seen = square(*cv2.undistortPoints(pixels, CAMERA.matrix, np.array(distortion, float)).reshape(240, 320, 2).T).T
    write_image(tmp_path / "surface.png", seen * np.uint8(255))
    rgb = np.dstack([np.where(seen, 250, 50).astype(np.uint8)] * 3)
    write_photo(tmp_path, rgb, np.where(seen, 600, 2000).astype(np.uint16), distortion=distortion)

    background = read_photo(photo_in(tmp_path), long_side)
    assert max(background.camera.shape) == long_side
    assert np.unique(background.depth_m) == pytest.approx([0.6, 2.0])
    assert background.rgb.min() > 5  # no empty corners
    x, y, _ = np.moveaxis(background.camera.rays(), 2, 0)
    for found in (background.rgb[..., 0] > 150, background.depth_m < 1, background.surface_mask):
        assert found[square(x, y, -0.75 / CAMERA.fx)].all() and not found[~square(x, y, 0.75 / CAMERA.fx)].any()

    capture = read_capture(tmp_path / "rgb.png", tmp_path / "depth.png", read_camera(tmp_path / "camera.json"))
    frame = capture.rectified(long_side)
    assert frame.camera == background.camera and np.array_equal(frame.rgb, background.rgb)


def test_an_impossible_lens(tmp_path):
    with pytest.raises(HocError, match="distortion folds"):
        read_photo(photo_in(write_photo(tmp_path, distortion=[-50, 0, 0, 0])), 640)


@given(
    st.sampled_from(["brown", "realsense", "fisheye"]), st.floats(-0.2, 0.2), st.floats(-0.01, 0.01), st.floats(-3, 3)
)
def test_lens_models_follow_their_formulas(model, k1, p1, skew):
    lens = Lens(model, (k1, 0, 0, 0) if model == "fisheye" else (k1, 0, p1, 0, 0), skew)
    target = undistorted_camera(lens, CAMERA).resized(32, 24)
    x, y, _ = np.moveaxis(target.rays(), 2, 0)
    r = np.hypot(x, y)
    scale = np.arctan(r) * (1 + k1 * np.arctan(r) ** 2) / r if model == "fisheye" else 1 + k1 * r**2
    xd, yd = x * scale, y * scale
    if model != "fisheye":
        x, y = (xd, yd) if model == "realsense" else (x, y)
        xd, yd = xd + 2 * p1 * x * y, yd + p1 * (r**2 + 2 * y * y)
    expected = np.dstack([CAMERA.fx * xd + skew * yd + CAMERA.cx, CAMERA.fy * yd + CAMERA.cy])
    np.testing.assert_allclose(source_pixels(lens, CAMERA, target), expected, atol=0.002)
    assert np.all((expected > 0) & (expected < (319, 239)))

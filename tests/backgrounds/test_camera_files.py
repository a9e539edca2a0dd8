import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoc_pipeline.backgrounds.camera_files import read_camera
from hoc_pipeline.backgrounds.lens import Lens
from hoc_pipeline.core.errors import HocError

OURS = {"fx": 600.5, "fy": 610, "cx": 322, "cy": 238.25, "width": 640, "height": 480, "depth_unit_m": 0.001}
PINHOLE = {key: OURS[key] for key in ("fx", "fy", "cx", "cy")}
REALSENSE = {"fx": 600.5, "fy": 610, "ppx": 322, "ppy": 238.25}
K = [600.5, 0, 322, 0, 610, 238.25, 0, 0, 1]
K_TRANSPOSED = [600.5, 0, 0, 0, 610, 0, 322, 238.25, 1]
D = (0.1, -0.2, 0.001, 0.002, 0.05)


def read(folder, content, name="camera.json"):
    path = folder / name
    path.write_bytes((content if isinstance(content, str) else json.dumps(content, indent=1)).encode())
    return read_camera(path)


def pinhole(calibration):
    return [calibration.fx, calibration.fy, calibration.cx, calibration.cy]


@pytest.mark.parametrize(
    ("content", "unit_m"),
    [
        (OURS, 0.001),
        ({key.upper(): str(value) for key, value in OURS.items()}, 0.001),
        (REALSENSE | {"depth_scale": 0.00025}, 0.00025),
        ({"color": REALSENSE, "depth": REALSENSE | {"fx": 1}, "depth_scale": 0.001}, 0.001),
        ({"color": {"intrinsics": REALSENSE}, "depth": {"fx": 1, "depth_scale": 0.0001}}, 0.0001),
        ({"intrinsic_matrix": K_TRANSPOSED}, None),
        ({"intrinsic_matrix": K_TRANSPOSED, "depth_scale": 4000.0}, 0.00025),
        ({"k": K, "d": [], "distortion_model": ""}, None),
        ({"cam_K": K, "depth_scale": 0.1}, 0.0001),
        (PINHOLE | {"depth_scale": 1.0}, 0.001),
        ({"0": {"cam_K": K, "depth_scale": 1, "elev": 1}, "7": {"cam_K": K, "depth_scale": 1, "elev": 2}}, 0.001),
        (np.reshape(K, (3, 3)).tolist(), None),
    ],
)
def test_dialects(tmp_path, content, unit_m):
    calibration = read(tmp_path, content)
    assert pinhole(calibration) == list(PINHOLE.values())
    assert calibration.depth_unit_m == pytest.approx(unit_m)
    assert calibration.lens.is_pinhole


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("camera.json", '{"fx": 6.005e2,\n"fy": 61E1,\n"cx": 322, "cy": 238.25, "depth_unit_m": 1e-3}\n'),
        ("camera.yaml", "fx: 6.005e2\nfy: 61E1\ncx: 322\ncy: 238.25\ndepth_unit_m: 1e-3\n"),
        ("camera.yml", f"%YAML:1.0\n---\nK: !!opencv-matrix\n  rows: 3\n  data: {K}\n"),
        ("camera.txt", f"height: 480\nK: {K}\n---\n"),
        ("camera.txt", "# colour: aligned\n6.005e+02\t0 322\n0 610 238.25\n0 0 1\n"),
        ("camera.txt", "600.5 0 322 0\n0 610 238.25 0\n0 0 1 0\n0 0 0 1\n"),
        ("camera.csv", "600.5,0,322\n0,610,238.25\n0,0,1\n"),
    ],
)
def test_a_bom_and_crlf_change_nothing(tmp_path, name, text):
    plain = read(tmp_path, text, name)
    assert pinhole(plain) == list(PINHOLE.values())
    assert read(tmp_path, "\ufeff" + text.replace("\n", "\r\n"), name) == plain


@pytest.mark.parametrize("suffix", [".yaml", ".xml", ".json"])
def test_what_opencv_writes(tmp_path, suffix):
    path = tmp_path / f"camera{suffix}"
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    storage.write("image_width", 640)
    storage.write("camera_matrix", np.reshape(K, (3, 3)))
    storage.write("distortion_coefficients", np.array([D]))
    storage.release()
    calibration = read_camera(path)
    assert (pinhole(calibration), calibration.width) == (list(PINHOLE.values()), 640)
    assert calibration.lens == Lens("brown", D)


def test_a_numpy_matrix(tmp_path):
    np.save(tmp_path / "camera.npy", np.reshape(K, (3, 3)))
    assert pinhole(read_camera(tmp_path / "camera.npy")) == list(PINHOLE.values())


@pytest.mark.parametrize(
    ("extra", "lens"),
    [
        ({"distortion": D}, Lens("brown", D)),
        ({"k1": 0.1, "p2": 0.01}, Lens("brown", (0.1, 0, 0, 0.01, 0, 0, 0, 0))),
        ({"model": "distortion.inverse_brown_conrady", "coeffs": D}, Lens("realsense", D)),
        ({"model": 4, "coeffs": D}, Lens("brown", D)),
        ({"distortion_model": "equidistant", "D": D[:4]}, Lens("fisheye", D[:4])),
        ({"model": "fisheye", "distortion": D[:4]}, Lens("fisheye", D[:4])),
        ({"camera_model": "OPENCV_FISHEYE", "k1": 0.1}, Lens("fisheye", (0.1, 0, 0, 0))),
        ({"model": "D435", "distortion": D[:4]}, Lens("brown", D[:4])),
        ({"skew": 2}, Lens(skew_px=2)),
    ],
)
def test_lenses(tmp_path, extra, lens):
    assert read(tmp_path, OURS | extra).lens == lens


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not valid JSON"),
        ({"fx": 1, "fy": 1, "cx": 1}, "no cy"),
        (OURS | {"fx": "600,5"}, "fx is '600,5'"),
        (OURS | {"fx": 0, "height": 1.5, "depth_unit_m": "mm"}, "(?s)fx is.*height is.*depth_unit_m holds"),
        (OURS | {"cx": float("nan")}, "not a number"),
        ({"K": K[:8]}, "8 numbers"),
        ({"K": list(range(1, 10))}, "not a camera matrix"),
        (OURS | {"D": [0.1, 0.2]}, "2 distortion coefficients"),
        (OURS | {"D": D, "distortion_model": "ftheta"}, "ftheta"),
        (OURS | {"radial_distortion": [0.1, 0.2]}, "radialdistortion"),
        (PINHOLE | {"depth_unit_mm": 1}, "depthunitmm"),
        ({"0": {"cam_K": K}, "1": {"cam_K": K_TRANSPOSED}}, "different cameras"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(HocError, match=message) as error:
        read(tmp_path, content)
    assert all(line.startswith(str(tmp_path)) for line in str(error.value).splitlines())


@pytest.mark.parametrize(
    ("content", "message"),
    [(OURS, "is for 640x480"), (PINHOLE, "principal point"), ({"fx": 3.6, "fy": 3.6, "cx": 640, "cy": 360}, "degree")],
)
def test_a_camera_that_is_not_the_photos(tmp_path, content, message):
    with pytest.raises(HocError, match=message):
        read(tmp_path, content).camera_for(tmp_path / "rgb.png", 1280, 720)


KEYS = st.sampled_from([*OURS, "K", "D", "color", "depth", "intrinsics", "data", "coeffs", "model", "depth_scale", "0"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=4) | st.just(K),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(base=st.sampled_from([{}, OURS]), extra=st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_json_is_read_or_refused(tmp_path_factory, base, extra):
    try:
        calibration = read(tmp_path_factory.getbasetemp(), base | extra)
    except HocError:
        return
    assert np.isfinite(pinhole(calibration)).all() and calibration.fx > 0


@pytest.mark.parametrize(
    ("name", "values", "size", "unit_m", "k1"),
    [
        ("opencv_depth_camera.yaml", [425.773, 425.773, 427.202, 237.662], (848, 480), 0.001, []),
        ("realsense_open3d.json", [617.25, 617.548645, 317.39212, 245.980194], (640, 480), None, []),
        ("ros_camera_info.json", [517.619817, 517.779701, 317.960189, 242.815956], (640, 480), None, [-0.002688805]),
        ("ros_camera_info.yaml", [1168.68, 1169.01, 295.015, 252.247], (640, 480), None, [-1.04482]),
    ],
)
def test_real_files(shared_data, name, values, size, unit_m, k1):
    calibration = read_camera(shared_data / "formats" / "camera" / name)
    assert pinhole(calibration) == pytest.approx(values)
    assert ((calibration.width, calibration.height), calibration.depth_unit_m) == (size, unit_m)
    assert list(calibration.lens.coefficients[:1]) == pytest.approx(k1)

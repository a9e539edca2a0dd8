"""Camera files from calibration tools, SLAM systems and spreadsheets: read rightly, or refused with the true cause."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoc_pipeline.backgrounds.camera_files import read_camera
from hoc_pipeline.backgrounds.discovery import find_camera_file
from hoc_pipeline.core.errors import HocError

PINHOLE = {"fx": 605.4, "fy": 604.5, "cx": 320.5, "cy": 240.25}
K = [[605.4, 0, 320.5], [0, 604.5, 240.25], [0, 0, 1]]
D = [-0.28, 0.07, 0.001, -0.0005]
ROWS = "605.4 0 320.5\n0 604.5 240.25\n0 0 1\n"
KALIBR = f"  camera_model: pinhole\n  intrinsics: {list(PINHOLE.values())}\n  distortion_coeffs: {D}\n"
ORB_SLAM = "".join(
    f"Camera1.{key}: {value}\n"
    for key, value in (PINHOLE | dict(zip(("k1", "k2", "p1", "p2"), D, strict=True))).items()
)


def read(folder, name, content):
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return read_camera(folder / name)


def assert_is(calibration, distortion=(), unit_m=None, size=(None, None)):
    assert [getattr(calibration, key) for key in PINHOLE] == list(PINHOLE.values())
    assert np.trim_zeros(list(calibration.lens.coefficients), "b") == list(distortion)
    assert (calibration.depth_unit_m, (calibration.width, calibration.height)) == (pytest.approx(unit_m), size)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dist_coefs.json", {"distortion": D}),
        ("factor_depth.json", {"unit_m": 0.0001}),
        ("depth_map_factor.yaml", {"unit_m": 0.0002}),
        ("kalibr.yaml", {"distortion": D, "size": (640, 480)}),
        ("ost.txt", {"distortion": D, "size": (640, 480)}),
        ("decimal_comma.csv", {}),
        ("titled.csv", {}),
    ],
)
def test_samples(shared_data, name, expected):
    assert_is(read_camera(shared_data / "failing" / "cameras" / name), **expected)


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        *(({key: D}, {"distortion": D}) for key in ("dist_coefs", "kc", "disto")),
        ({"distortion": dict(zip(("k1", "k2", "p1", "p2"), D, strict=True))}, {"distortion": D}),
        ({"D": [0] * 5, "dist_coefs": D}, {"distortion": D}),
        ({"png_depth_scale": 6553.5}, {"unit_m": 1 / 6553.5}),
        ({"depthShift": 1000}, {"unit_m": 0.001}),
        ({"cam_K": K, "depth_scale": 0.00025}, {"unit_m": 0.00025}),
        ({"depth_divisor": 4000, "depth_unit_m": 0.00025}, {"unit_m": 0.00025}),
        ({"lens_coefs": [0] * 5, "scale": 1, "max_distance": 3.5, "depth_max": 4, "units": "px"}, {}),
        ({"rotation": [0.7071, 0.7071, 0, 0], "depth_camera": {"coeffs": D}, "dist_std": D}, {}),
    ],
)
def test_keys(tmp_path, extra, expected):
    assert_is(read(tmp_path, "camera.json", PINHOLE | extra), **expected)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"lens_dist": D}, "'lensdist' looks like lens distortion"),
        ({"verzeichnung": [*D, 0]}, "'verzeichnung' looks like lens distortion"),
        ({"k1": -0.28, "tangential": D[2:]}, "'tangential' looks like lens distortion"),
        ({"optics": {"k1": -0.28}}, "'optics.k1' looks like lens distortion"),
        ({"depth_divisor": 4000}, "'depthdivisor' looks like a depth unit"),
        ({"depth": {"scale": 0.00025}}, "'depth.scale' looks like a depth unit"),
        ({"meters_per_unit": 0.00025}, "'metersperunit' looks like a depth unit"),
        ({"scaling_factor": 5000}, "'scalingfactor' looks like a depth unit"),
        ({"factor_depth": 5000, "depth_scale": 0.001}, "different depth units"),
    ],
)
def test_what_matters_and_was_not_read(tmp_path, extra, message):
    with pytest.raises(HocError, match=message):
        read(tmp_path, "camera.json", PINHOLE | extra)


def test_kalibr(tmp_path):
    other = "cam0:\n  intrinsics: [380, 380, 300, 200]\n  distortion_coeffs: [0.1, 0, 0, 0]\n  rostopic: /infra1\n"
    color = f"cam1:\n{KALIBR}  distortion_model: equidistant\n  resolution: [640, 480]\n"
    calibration = read(tmp_path, "camchain.yaml", f"{other}{color}  rostopic: /color/image_raw\n")
    assert_is(calibration, D, size=(640, 480))
    assert calibration.lens.model == "fisheye"
    for text, message in [(other + color, "holds cam0 and cam1"), (color.replace("pinhole", "omni"), "model 'omni'")]:
        with pytest.raises(HocError, match=message):
            read(tmp_path, "camchain.yaml", text)


def test_orb_slam(tmp_path):
    rest = "Camera.width: 640\nCamera.height:480\nCamera.RGB: 1\nStereo.ThDepth: 40\nORBextractor.scaleFactor: 1.2\n"
    third = f'%YAML:1.0\nCamera.type: "PinHole"\n{ORB_SLAM}{rest}RGBD.DepthMapFactor: 5000.0\n'
    assert_is(read(tmp_path, "camera.yaml", third), D, 0.0002, (640, 480))
    assert_is(
        read(tmp_path, "camera.yaml", "%YAML:1.0\n" + ORB_SLAM.replace("Camera1", "Camera") + rest), D, None, (640, 480)
    )
    fisheye = third.replace("PinHole", "KannalaBrandt8").replace(".p1", ".k3").replace(".p2", ".k4")
    assert read(tmp_path, "camera.yaml", fisheye).lens.model == "fisheye"


def test_azure_kinect(tmp_path):
    terms = dict(
        zip(
            ("k1", "k2", "k3", "k4", "k5", "k6", "codx", "cody", "p2", "p1"),
            (*D[:2], *[0] * 6, D[3], D[2]),
            strict=True,
        )
    )
    color = {"intrinsics": {"parameters": PINHOLE | terms}, "resolution_width": 640, "resolution_height": 480}
    sdk = {"depth_camera_calibration": {"intrinsics": {"parameters": {"k1": 3}}}, "color_camera_calibration": color}
    assert_is(read(tmp_path, "camera.json", sdk), D, size=(640, 480))

    lens = {"ModelParameters": [0.5, 0.51, 0.475, 0.6, *terms.values()], "ModelType": "LensDistortionModelBrownConrady"}
    sensor = {
        "Intrinsics": lens,
        "Purpose": "CALIBRATION_CameraPurposePhotoVideo",
        "SensorWidth": 4096,
        "SensorHeight": 3072,
    }
    sensor["Rt"] = {"Rotation": np.eye(3).ravel().tolist(), "Translation": [0, 0, 0]}
    factory = read(tmp_path, "calibration.json", {"CalibrationInformation": {"Cameras": [sensor]}})
    assert list(factory.lens.coefficients[:4]) == D
    for size, expected in [((1920, 1080), (912, 864, 959.5, 553.9)), ((2048, 1536), (972.8, 921.6, 1023.5, 782.86))]:
        assert list(vars(factory.camera_for(tmp_path, *size)).values()) == pytest.approx([*expected, *size])
    with pytest.raises(HocError, match="no whole PhotoVideo camera"):
        read(tmp_path, "calibration.json", {"CalibrationInformation": {"Cameras": []}})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Kamera 2;;;\n;;;\n;605,4;0;320,5\n;0;604,5;240,25\n;0;0;1\n", {}),
        ('"605,4",0,"320,5"\n0,"604,5","240,25"\n0,0,1\n', {}),
        (ROWS.replace(".", ","), {}),
        (ROWS.replace(".", ",").replace(" ", "\t"), {}),
        ("sep=;\nRig 3, 12 March 2024\n" + ROWS.replace(" ", ";"), {}),
        (",0,1,2\n0,605.4,0,320.5\n1,0,604.5,240.25\n2,0,0,1\n", {}),
        ("row,a,b,c\nu,605.4,0,320.5\nv,0,604.5,240.25\nw,0,0,1\n", {}),
        ("cy;cx;FY;FX;depth unit (m)\npx;px;px;px;m\n240,25;320,5;604,5;605,4;0,00025\n", {"unit_m": 0.00025}),
        ("fx = 605.4\nfy = 604.5\ncx = 320.5\ncy = 240.25\nk1 = -0.28\n", {"distortion": D[:1]}),
        (f"{ROWS}depth_unit_m: 0.00025\n", {"unit_m": 0.00025}),
        (f"Camera matrix:\n{np.array(K)}\ndist:\n{np.array([D])}\n", {"distortion": D}),
        (
            f"[image]\nwidth\n640\nheight\n480\n[rgb]\ncamera matrix\n{ROWS}distortion\n0 0 0 0 0\n"
            "rectification\n1 0 0\n0 1 0\n0 0 1\n",
            {"size": (640, 480)},
        ),
        (
            f"camera matrix\n{ROWS}distortion model rational_polynomial\n"
            "distortion\n-0.28 0.07 0.001 -0.0005 0 0 0 0\n",
            {"distortion": D},
        ),
    ],
)
def test_tables(tmp_path, text, expected):
    assert_is(read(tmp_path, "camera.csv", text), **expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"[left]\ncamera matrix\n{ROWS}[right]\ncamera matrix\n{ROWS.replace('605', '705')}", "several cameras"),
        (f"{ROWS}-0.28 0.07 0.001 -0.0005 0\n", "14 numbers"),
        (f"K\n{ROWS}lens\n-0.28 0.07 0.001 -0.0005 0\n", "looks like lens distortion"),
        (ROWS.replace("604.5", "604.5px"), "holds '604.5px'"),
        ("fx,fy,cx,cy\n605,604,320,240\n380,380,320,240\n", "several cameras"),
        ("fx,fy,cx,cy\n605,,320,240\n", "one number for each of 4 columns"),
        ("1\n" * 1001, "over 1,000 lines"),
    ],
    ids=lambda text: text[:20],
)
def test_tables_that_are_refused(tmp_path, text, message):
    with pytest.raises(HocError, match=message):
        read(tmp_path, "camera.txt", text)


@given(
    st.lists(st.floats(100, 4000).map(lambda value: round(value, 3)), min_size=4, max_size=4),
    st.sampled_from(
        [(",", "."), (", ", "."), (";", ","), ("; ", ","), (";", "."), ("\t", ","), (" ", "."), (" ", ",")]
    ),
    st.sampled_from(["", "Colour camera: rig 2\n", "K\n", "\n"]),
    st.sampled_from(["{}", "{:.3f}", "{:e}"]),
)
def test_any_spreadsheets_matrix(tmp_path_factory, values, marks, title, form):
    fx, fy, cx, cy = values
    rows = [
        marks[0].join(form.format(x).replace(".", marks[1]) for x in row)
        for row in ([fx, 0, cx], [0, fy, cy], [0, 0, 1])
    ]
    calibration = read(tmp_path_factory.getbasetemp(), "camera.csv", title + "\r\n".join(rows))
    assert [getattr(calibration, key) for key in PINHOLE] == pytest.approx(values)


@given(st.lists(st.sampled_from([*'\n\n ,;:"[\t\0', "fx", "K", "model", "605.4", "0", "1", "dist", ROWS])).map("".join))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    try:
        calibration = read(tmp_path_factory.getbasetemp(), "camera.txt", text)
    except HocError:
        return
    assert calibration.fx > 0


@pytest.mark.parametrize("name", ["scene_camera.json", "ost.txt", "cam_K.txt"])
def test_other_tools_names_serve_where_there_is_no_camera_file(tmp_path, name):
    (tmp_path / name).touch()
    assert find_camera_file(tmp_path).name == name
    (tmp_path / "camera.yaml").touch()
    assert find_camera_file(tmp_path).name == "camera.yaml"

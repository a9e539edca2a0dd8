"""Camera files as people bring them: ours, RealSense, Open3D, ROS, OpenCV, Kalibr, ORB-SLAM, Kinect, BOP, a matrix."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hoc_pipeline.backgrounds.agreement import CAMERA_ADVICE, require_camera_fits
from hoc_pipeline.backgrounds.camera_text import normalized_key, numbers_in, one_number, parse_camera_file
from hoc_pipeline.backgrounds.kinect_calibration import KINECT_KEY, color_mode, kinect_sensor
from hoc_pipeline.backgrounds.lens import Lens, LensModel
from hoc_pipeline.backgrounds.unread_keys import refuse_unread_depth_unit, refuse_unread_distortion
from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.geometry.camera import Camera

# With no size in the file, a principal point outside the middle of the photo shows that the sizes differ.
_CENTRAL_SHARE = (0.3, 0.7)

# All keys are `normalized_key`.
_PINHOLE_KEYS = {"fx": ("fx", "fu", "flx"), "fy": ("fy", "fv", "fly"), "cx": ("cx", "ppx"), "cy": ("cy", "ppy")}
_MATRIX_KEYS = ("k", "camk", "cameramatrix", "intrinsicmatrix", "mtx", "intrinsics", "intrinsic")
_SECTION_KEYS = (
    "color", "colour", "rgb", "colorintrinsics", "colorcameracalibration", "colorcamera", "intrinsics", "intrinsic",
    "camera", "cam", "camerainfo", "parameters", "param",
)  # fmt: skip
_COEFFICIENT_KEYS = (
    "coeffs", "d", "distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "distcoefs", "distortion",
    "dist", "disto", "kc",
)  # fmt: skip
_TERM_KEYS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_SIZE_KEYS = {side: (side, f"image{side}", f"resolution{side}") for side in ("width", "height")}
_UNIT_KEYS = ("depthunitm", "depthunit", "depthunits")
_DIVISOR_KEYS = ("factordepth", "pngdepthscale", "depthmapfactor", "depthshift")  # units in a metre
_MODEL_KEYS = ("model", "cameramodel", "lensmodel", "type")
_KEYS = frozenset().union(
    *_PINHOLE_KEYS.values(), *_SIZE_KEYS.values(), _MATRIX_KEYS, _COEFFICIENT_KEYS, _TERM_KEYS, _UNIT_KEYS,
    _DIVISOR_KEYS, ("depthscale", "skew", "distortionmodel"),
)  # fmt: skip
# The digits are librealsense's `rs2_distortion` values.
_LENS_MODELS: dict[str, LensModel] = {
    **dict.fromkeys(("", "none", "pinhole", "plumbbob", "rationalpolynomial", "radtan", "radialtangential"), "brown"),
    **dict.fromkeys(("brownconrady", "0", "4"), "brown"),
    **dict.fromkeys(("modifiedbrownconrady", "inversebrownconrady", "1", "2"), "realsense"),
    **dict.fromkeys(("fisheye", "equidistant", "equi", "kannalabrandt4", "5"), "fisheye"),
}
_COEFFICIENT_COUNTS = {"brown": (4, 5, 8, 12, 14), "realsense": (5,), "fisheye": (4,)}
_ORB_SLAM_PREFIX = re.compile(r"^(camera1?|rgbd)\.", re.IGNORECASE)
_KALIBR_CAMERA = re.compile(r"cam\d+")
_OUR_FORMAT = "{fx, fy, cx, cy, width, height, depth_unit_m}"

_Fields = dict[str, Any]


@dataclass(frozen=True)
class Calibration:
    """What a camera file says. Many give no image size or depth unit."""

    path: Path
    fx: float
    fy: float
    cx: float
    cy: float
    width: int | None
    height: int | None
    depth_unit_m: float | None
    lens: Lens
    may_be_cropped: bool = False  # written for this very frame, so the principal point may be anywhere
    is_kinect: bool = False  # of the whole sensor, from which each resolution's camera follows
    depth_is_registered: bool = False  # the user has looked, and the check of outlines is wrong

    def camera_for(self, photo: Path, width: int, height: int) -> Camera:
        """The camera, lens aside, of a photo of this size, or an error if the file cannot be for that photo."""
        camera = Camera(self.fx, self.fy, self.cx, self.cy, self.width or width, self.height or height)
        if self.is_kinect and width / height in (4 / 3, 16 / 9):
            return color_mode(camera, width, height)
        if camera.shape != (height, width):
            sizes = f"is for {camera.width}x{camera.height} images, but {photo} is {width}x{height}"
            raise HocError(f"{self.path}: {sizes}. {CAMERA_ADVICE}")
        if self.may_be_cropped:
            return camera
        require_camera_fits(camera, self.path)
        low, high = _CENTRAL_SHARE
        if not (self.width and self.height) and not (
            low <= self.cx / width <= high and low <= self.cy / height <= high
        ):
            cause = f"the principal point ({self.cx:g}, {self.cy:g}) is far from the centre of {photo}"
            raise HocError(f"{self.path}: {cause}, which is {width}x{height}. {CAMERA_ADVICE}")
        return camera


def read_camera(path: Path) -> Calibration:
    return calibration_of(parse_camera_file(path, _KEYS.__contains__), path)


def calibration_of(data: Any, path: Path) -> Calibration:
    """From what a camera file holds, or one frame's entry in it."""
    fields = _fields_of(data, path)
    is_registered = normalized_key(fields.get("depthisregistered")) in ("true", "yes")
    if normalized_key(KINECT_KEY) in fields:
        sensor = kinect_sensor(data, "PhotoVideo", path)
        unit_m = _depth_unit_m({key: value for key, value in fields.items() if key in _KEYS}, path) or 0.001
        extra = {"is_kinect": True, "depth_is_registered": is_registered}
        return Calibration(path, **vars(sensor.camera), depth_unit_m=unit_m, lens=sensor.lens, **extra)
    problems = Problems()
    with problems.collect():
        fx, fy, cx, cy, skew = _pinhole(fields, path)
        lens = _lens(fields, skew, path)
    with problems.collect():
        width, height = _size(fields, path)
    with problems.collect():
        depth_unit_m = _depth_unit_m(fields, path)
    problems.raise_if_any()
    return Calibration(path, fx, fy, cx, cy, width, height, depth_unit_m, lens, depth_is_registered=is_registered)


def _fields_of(data: Any, path: Path, levels: int = 4) -> _Fields:
    """The file as one flat mapping, in which the colour camera's section overrides the top level."""
    if not isinstance(data, dict):
        return {"k": data} if data else {}
    fields = {
        normalized_key(_ORB_SLAM_PREFIX.sub("", str(key))): value for key, value in data.items() if value is not None
    }
    if not levels:
        return fields
    if fields and all(key.isdigit() for key in fields):
        frames = [_fields_of(frame, path, 0) for frame in fields.values()]
        if any(frame.get(key) != frames[0].get(key) for frame in frames for key in ("camk", "depthscale")):
            raise HocError(f"{path}: the frames in it have different cameras. Keep only this photo's entry.")
        return frames[0]
    sections = (key for key in _SECTION_KEYS if isinstance(fields.get(key), dict))
    section = next(sections, None) or _kalibr_camera(fields, path)
    if section is None or "data" in fields[section]:
        return fields
    depth = _fields_of(fields["depth"], path, 0) if isinstance(fields.get("depth"), dict) else {}
    units = {key: value for key, value in depth.items() if key.startswith("depth")}
    inner = _fields_of(fields.pop(section), path, levels - 1)
    return units | {key: value for key, value in fields.items() if not _KALIBR_CAMERA.fullmatch(key)} | inner


def _kalibr_camera(fields: _Fields, path: Path) -> str | None:
    """The only camera of a chain, or the one whose topic says that it is the colour camera."""
    chain = [key for key, value in fields.items() if _KALIBR_CAMERA.fullmatch(key) and isinstance(value, dict)]
    colored = [key for key in chain if re.search("colou?r|rgb", normalized_key(fields[key].get("rostopic")))]
    if len(chain) > 1 and len(colored) != 1:
        raise HocError(f"{path}: holds {' and '.join(chain)}. Keep only the camera that took the colour image.")
    return next(iter(colored or chain), None)


def _first(fields: _Fields, keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if key in fields), None)


def _pinhole(fields: _Fields, path: Path) -> tuple[float, ...]:
    """fx, fy, cx, cy and skew."""
    given = {name: _first(fields, keys) for name, keys in _PINHOLE_KEYS.items()}
    missing = [name for name, value in given.items() if value is None]
    if not missing:
        problems, values = Problems(), []
        for name, value in (given | {"skew": fields.get("skew", 0)}).items():
            with problems.collect():
                values.append(one_number(value, name, path, positive=name in ("fx", "fy")))
        problems.raise_if_any()
        return tuple(values)
    if (value := _first(fields, _MATRIX_KEYS)) is None:
        raise HocError(f"{path}: no camera matrix, and no {', '.join(missing)}. Write {_OUR_FORMAT}.")

    numbers = numbers_in(value, "the camera matrix", path)
    if normalized_key(fields.get("cameramodel")) in ("omni", "ds", "eucm"):
        cause = f"the camera model {fields['cameramodel']!r} is not one that hoc can remove"
        raise HocError(f"{path}: {cause}. Calibrate as pinhole-radtan or pinhole-equi.")
    if len(numbers) == 4 and "intrinsics" in fields and min(numbers) > 0:  # Kalibr's fx, fy, cx, cy
        return (*numbers, 0.0)
    if len(numbers) not in (9, 12, 16):
        cause = f"the camera matrix has {len(numbers)} numbers, not 9"
        raise HocError(f"{path}: {cause}. Write the rows 'fx 0 cx', '0 fy cy' and '0 0 1'.")
    matrix = np.reshape(numbers, (-1, 3 if len(numbers) == 9 else 4))[:3, :3]
    if not matrix[:2, 2].any():  # Open3D and MATLAB store the transpose
        matrix = matrix.T
    (fx, skew, cx), (zero, fy, cy), last_row = matrix.tolist()
    if zero != 0 or last_row != [0, 0, 1] or fx <= 0 or fy <= 0:
        cause = f"{matrix.tolist()} is not a camera matrix"
        raise HocError(f"{path}: {cause}. Its rows must be 'fx 0 cx', '0 fy cy' and '0 0 1', with fx and fy above 0.")
    return fx, fy, cx, cy, skew


def _size(fields: _Fields, path: Path) -> tuple[int | None, int | None]:
    given = {name: _first(fields, keys) for name, keys in _SIZE_KEYS.items()}
    if isinstance(resolution := fields.get("resolution"), list) and len(resolution) == 2 and not any(given.values()):
        given = dict(zip(given, resolution, strict=True))
    sides: list[int | None] = []
    for name, value in given.items():
        number = None if value is None else one_number(value, name, path)
        if number is not None and not number.is_integer():
            raise HocError(f"{path}: {name} is {number:g}. It must be a whole number of pixels.")
        sides.append(None if number is None else int(number))
    return sides[0], sides[1]


def _depth_unit_m(fields: _Fields, path: Path) -> float | None:
    if (value := _first(fields, _UNIT_KEYS)) is not None:
        return one_number(value, "depth_unit_m", path)
    units = {key: 1 / one_number(fields[key], key, path) for key in _DIVISOR_KEYS if key in fields}
    if "depthscale" in fields:
        # Three conventions share this key, and no real sensor's value in one is a possible value in another.
        # Open3D's is units in a metre, BOP's is millimetres in a unit, and RealSense's is metres in a unit.
        scale = one_number(fields["depthscale"], "depth_scale", path)
        is_bop = scale >= 0.01 if "camk" in fields else scale > 0.01 and "ppx" not in fields
        units["depthscale"] = 1 / scale if scale >= 100 else scale / 1000 if is_bop else scale
    if not units:
        refuse_unread_depth_unit(_unread(fields), path)
        return None
    if max(units.values()) > 1.001 * min(units.values()):
        raise HocError(f"{path}: {' and '.join(units)} give different depth units. Add depth_unit_m, in metres.")
    return next(iter(units.values()))


def _lens(fields: _Fields, skew: float, path: Path) -> Lens:
    value = _first(fields, _COEFFICIENT_KEYS)
    if isinstance(value, dict) and "data" not in value:  # a section that names its terms
        outer = {key: item for key, item in fields.items() if item is not value}
        fields = outer | _fields_of(value, path, 0)
        value = _first(fields, _COEFFICIENT_KEYS)
    is_realsense = "coeffs" in fields
    stated = _first(fields, ("distortionmodel", "model") if is_realsense else ("distortionmodel",))
    name = re.sub(r"^(rs2)?distortion", "", normalized_key("" if stated is None else stated))
    model = _LENS_MODELS.get("fisheye" if _says_fisheye(fields) else name)

    terms = ("k1", "k2", "k3", "k4") if model == "fisheye" else _TERM_KEYS
    # ROS and KITTI call whole matrices P1 and K2.
    given = {
        key: fields[key]
        for key in terms
        if key in fields and (value is None or not isinstance(fields[key], list | dict))
    }
    named = [one_number(given.get(key, 0), key, path, positive=False) for key in terms]
    listed = [numbers_in(fields[key], "the distortion", path) for key in _COEFFICIENT_KEYS if key in fields]
    coefficients = next((each for each in (*listed, named) if any(each)), named)
    refuse_unread_distortion(_unread(fields), any(coefficients), path)
    if model is None:
        cause = f"the lens model {stated!r} is not one that hoc can remove"
        raise HocError(f"{path}: {cause}. Calibrate as plumb_bob or equidistant, or undistort the photo first.")
    if not any(coefficients) and model != "fisheye":
        return Lens(skew_px=skew)
    if model == "fisheye" and not any(coefficients[4:]):  # librealsense always lists five
        coefficients = coefficients[:4]
    if len(coefficients) not in _COEFFICIENT_COUNTS[model]:
        counts = " or ".join(map(str, _COEFFICIENT_COUNTS[model]))
        raise HocError(f"{path}: {len(coefficients)} distortion coefficients. Give {counts}, in OpenCV's order.")
    return Lens(model, tuple(coefficients), skew)


def _says_fisheye(fields: _Fields) -> bool:
    """A fisheye's four coefficients would pass for Brown's. These keys may also hold a product's name."""
    names = " ".join(normalized_key(fields.get(key)) for key in _MODEL_KEYS)
    is_flagged = normalized_key(fields.get("fisheyemodel")) in ("1", "true")
    return is_flagged or bool(re.search("fisheye|equidistant|kannala", names))


def _unread(fields: _Fields) -> _Fields:
    return {key: value for key, value in fields.items() if key not in _KEYS}

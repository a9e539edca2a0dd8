"""Camera files as people bring them: ours, RealSense, Open3D, ROS, OpenCV, BOP or a bare matrix."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from hoc_pipeline.backgrounds.image_files import read_npy
from hoc_pipeline.backgrounds.lens import Lens, LensModel
from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.storage.files import parse_yaml, read_json, read_text

MAX_CAMERA_FILE_BYTES = 20_000_000  # a BOP scene's file repeats the camera for every frame
FIELD_OF_VIEW_DEG = (5, 150)
# With no size in the file, a principal point outside the middle of the photo shows that the sizes differ.
_CENTRAL_SHARE = (0.3, 0.7)

# Keys are compared in lower case without punctuation, so `cameraMatrix` is `camera_matrix`.
_PINHOLE_KEYS = {"fx": ("fx", "fu"), "fy": ("fy", "fv"), "cx": ("cx", "ppx"), "cy": ("cy", "ppy")}
_MATRIX_KEYS = ("k", "camk", "cameramatrix", "intrinsicmatrix", "mtx", "intrinsics", "intrinsic")
_SECTION_KEYS = ("color", "colour", "rgb", "colorintrinsics", "intrinsics", "intrinsic", "camera", "camerainfo")
_COEFFICIENT_KEYS = ("d", "distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "distortion", "dist")
# The digits are librealsense's `rs2_distortion` values.
_LENS_MODELS: dict[str, LensModel] = {
    **dict.fromkeys(("", "none", "pinhole", "plumbbob", "rationalpolynomial", "radtan"), "brown"),
    **dict.fromkeys(("brownconrady", "0", "4"), "brown"),
    **dict.fromkeys(("modifiedbrownconrady", "inversebrownconrady", "1", "2"), "realsense"),
    **dict.fromkeys(("fisheye", "equidistant", "kannalabrandt4", "5"), "fisheye"),
}
_COEFFICIENT_COUNTS = {"brown": (4, 5, 8, 12, 14), "realsense": (5,), "fisheye": (4,)}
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

    def camera_for(self, photo: Path, width: int, height: int) -> Camera:
        """The camera, lens aside, of a photo of this size, or an error if the file cannot be for that photo."""
        fix = "Use the colour camera's intrinsics, in pixels, at the photo's resolution."
        if (self.width or width, self.height or height) != (width, height):
            sizes = f"is for {self.width or width}x{self.height or height} images, but {photo} is {width}x{height}"
            raise HocError(f"{self.path}: {sizes}. {fix}")
        low, high = _CENTRAL_SHARE if self.width is None or self.height is None else (0, 1)
        if not (low <= self.cx / width <= high and low <= self.cy / height <= high):
            cause = f"the principal point ({self.cx:g}, {self.cy:g}) is far from the centre of {photo}"
            raise HocError(f"{self.path}: {cause}, which is {width}x{height}. {fix}")
        for focal, side in ((self.fx, width), (self.fy, height)):
            degrees = math.degrees(2 * math.atan(side / 2 / focal))
            if not FIELD_OF_VIEW_DEG[0] <= degrees <= FIELD_OF_VIEW_DEG[1]:
                raise HocError(f"{self.path}: a focal length of {focal:g} gives a {degrees:.0f} degree view. {fix}")
        return Camera(self.fx, self.fy, self.cx, self.cy, width, height)


def read_camera(path: Path) -> Calibration:
    return calibration_of(_parse(path), path)


def calibration_of(data: Any, path: Path) -> Calibration:
    """From what a camera file holds, or one frame's entry in it."""
    fields = _fields_of(data, path)
    problems = Problems()
    with problems.collect():
        fx, fy, cx, cy, skew = _pinhole(fields, path)
        lens = _lens(fields, skew, path)
    with problems.collect():
        width, height = _size(fields, path)
    with problems.collect():
        depth_unit_m = _depth_unit_m(fields, path)
    problems.raise_if_any()
    return Calibration(path, fx, fy, cx, cy, width, height, depth_unit_m, lens)


def _parse(path: Path) -> Any:
    if path.is_file() and path.stat().st_size > MAX_CAMERA_FILE_BYTES:
        raise HocError(f"{path}: over {MAX_CAMERA_FILE_BYTES // 10**6} MB, so not a camera file. Write {_OUR_FORMAT}.")
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return read_npy(path).tolist()
    if suffix == ".json":
        return read_json(path)
    text = read_text(path)
    if suffix == ".xml":
        try:
            return _from_xml(ElementTree.fromstring(text))
        except ElementTree.ParseError as error:
            raise HocError(f"{path}: not valid XML: {error}.") from None
    uncommented = re.sub(r"#.*", "", text)
    if suffix in (".txt", ".csv") and ":" not in uncommented:
        return uncommented
    # OpenCV's directive and tags are not YAML's, and `rostopic echo` ends a message with a document marker.
    return parse_yaml(re.sub(r"^%YAML.*|!!opencv-[\w-]+|^---\s*\Z", "", text, flags=re.MULTILINE), path)


def _from_xml(element: ElementTree.Element) -> Any:
    return {child.tag: _from_xml(child) for child in element} if len(element) else (element.text or "").strip()


def _plain(key: Any) -> str:
    return re.sub(r"[^a-z0-9]", "", str(key).lower())


def _fields_of(data: Any, path: Path, levels: int = 3) -> _Fields:
    """The file as one flat mapping, in which the colour camera's section overrides the top level."""
    if not isinstance(data, dict):
        return {"k": data} if data else {}
    fields = {_plain(key): value for key, value in data.items() if value is not None}
    if not levels:
        return fields
    if fields and all(key.isdigit() for key in fields):
        frames = [_fields_of(frame, path, 0) for frame in fields.values()]
        if any(frame.get(key) != frames[0].get(key) for frame in frames for key in ("camk", "depthscale")):
            raise HocError(f"{path}: the frames in it have different cameras. Keep only this photo's entry.")
        return frames[0]
    section = next((key for key in _SECTION_KEYS if isinstance(fields.get(key), dict)), None)
    if section is None or "data" in fields[section]:
        return fields
    depth = _fields_of(fields["depth"], path, 0) if isinstance(fields.get("depth"), dict) else {}
    units = {key: value for key, value in depth.items() if key.startswith("depth")}
    inner = _fields_of(fields.pop(section), path, levels - 1)
    return units | fields | inner


def _first(fields: _Fields, keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if key in fields), None)


def _numbers(value: Any, what: str, path: Path) -> list[float]:
    """The numbers in a scalar, a nested list, a `{rows, cols, data}` matrix or a run of text."""
    if isinstance(value, dict) and "data" in value:
        value = value["data"]
    numbers = []
    for word in re.findall(r"[^\s,;\[\]'\"]+", str(value)):
        try:
            numbers.append(float(word))
        except ValueError:
            numbers.append(math.nan)
        if not math.isfinite(numbers[-1]):
            raise HocError(f"{path}: {what} holds {word[:30]!r}, which is not a number. Write it like 605.4 or 1e-3.")
    return numbers


def _number(value: Any, what: str, path: Path, positive: bool = True) -> float:
    numbers = _numbers(value, what, path)
    if len(numbers) != 1 or (positive and numbers[0] <= 0):
        kind = "one number above 0" if positive else "one number"
        raise HocError(f"{path}: {what} is {str(value)[:30]!r}. It must be {kind}, written like 605.4 or 1e-3.")
    return numbers[0]


def _pinhole(fields: _Fields, path: Path) -> tuple[float, ...]:
    """fx, fy, cx, cy and skew."""
    given = {name: _first(fields, keys) for name, keys in _PINHOLE_KEYS.items()}
    missing = [name for name, value in given.items() if value is None]
    if not missing:
        problems, values = Problems(), []
        for name, value in (given | {"skew": fields.get("skew", 0)}).items():
            with problems.collect():
                values.append(_number(value, name, path, positive=name in ("fx", "fy")))
        problems.raise_if_any()
        return tuple(values)
    if (value := _first(fields, _MATRIX_KEYS)) is None:
        raise HocError(f"{path}: no camera matrix, and no {', '.join(missing)}. Write {_OUR_FORMAT}.")

    numbers = _numbers(value, "the camera matrix", path)
    if len(numbers) not in (9, 12, 16):
        cause = f"the camera matrix has {len(numbers)} numbers, not 9"
        raise HocError(f"{path}: {cause}. Write the rows 'fx 0 cx', '0 fy cy' and '0 0 1', with decimal points.")
    matrix = np.reshape(numbers, (-1, 3 if len(numbers) == 9 else 4))[:3, :3]
    if not matrix[:2, 2].any():  # Open3D and MATLAB store the transpose
        matrix = matrix.T
    (fx, skew, cx), (zero, fy, cy), last_row = matrix.tolist()
    if zero != 0 or last_row != [0, 0, 1] or fx <= 0 or fy <= 0:
        cause = f"{matrix.tolist()} is not a camera matrix"
        raise HocError(f"{path}: {cause}. Its rows must be 'fx 0 cx', '0 fy cy' and '0 0 1', with fx and fy above 0.")
    return fx, fy, cx, cy, skew


def _size(fields: _Fields, path: Path) -> tuple[int | None, int | None]:
    sides: list[int | None] = []
    for name in ("width", "height"):
        value = _first(fields, (name, f"image{name}"))
        number = None if value is None else _number(value, name, path)
        if number is not None and not number.is_integer():
            raise HocError(f"{path}: {name} is {number:g}. It must be a whole number of pixels.")
        sides.append(None if number is None else int(number))
    return sides[0], sides[1]


def _depth_unit_m(fields: _Fields, path: Path) -> float | None:
    if (value := _first(fields, ("depthunitm", "depthunit", "depthunits"))) is not None:
        return _number(value, "depth_unit_m", path)
    if "depthscale" not in fields:
        _refuse_unread(fields, "depth(unit|scal|factor)", "depth_unit_m, the metres in one unit of depth", path)
        return None
    # Three conventions share this key, and no real sensor's value in one is a possible value in another.
    scale = _number(fields["depthscale"], "depth_scale", path)
    if scale >= 100:  # Open3D: units in a metre
        return 1 / scale
    is_bop = "camk" in fields or ("ppx" not in fields and scale > 0.01)
    return scale / 1000 if is_bop else scale  # BOP: millimetres in a unit. RealSense: metres in a unit


def _lens(fields: _Fields, skew: float, path: Path) -> Lens:
    is_realsense = "coeffs" in fields
    stated = _first(fields, ("distortionmodel", "model") if is_realsense else ("distortionmodel",))
    name = re.sub(r"^(rs2)?distortion", "", _plain("" if stated is None else stated))
    model = _LENS_MODELS.get("fisheye" if _says_fisheye(fields) else name)

    if (value := _first(fields, ("coeffs", *_COEFFICIENT_KEYS))) is not None:
        coefficients = _numbers(value, "the distortion", path)
    else:
        names = ("k1", "k2", "k3", "k4") if model == "fisheye" else ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
        coefficients = [_number(fields.get(key, 0), key, path, positive=False) for key in names]
        if not any(coefficients):
            _refuse_unread(fields, r"(?!distortionmodel)\w*distort", "distortion: [k1, k2, p1, p2, k3]", path)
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
    names = " ".join(_plain(fields.get(key)) for key in ("model", "cameramodel", "lensmodel"))
    return _plain(fields.get("fisheyemodel")) in ("1", "true") or bool(re.search("fisheye|equidistant|kannala", names))


def _refuse_unread(fields: _Fields, pattern: str, instead: str, path: Path) -> None:
    """Other tools' files hold many keys of no use to us, but passing over one of these would be silently wrong."""
    for key in fields:
        if re.match(pattern, key):
            raise HocError(f"{path}: has a key spelt like {key!r}, which hoc does not know. Write {instead}.")

"""Whether a frame's colour, depth and intrinsics belong together. Builds, recordings and the predictor all ask here."""

import cv2
import numpy as np

from hoc_pipeline.backgrounds.edge_match import misregistration
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.camera import Camera

FIELD_OF_VIEW_DEG = (0.5, 157)
# An uncropped camera's principal point is this near the middle, as a share of the side.
_CENTRAL = 0.09
# How near it must be to the middle of another resolution to be taken for that one's: in a frame of a camera's usual
# size, and in any other, which is likelier to be a true crop.
_MATCH_IN_WHOLE_FRAME, _MATCH_IN_CROP = 0.07, 0.03
_USUAL_SIZES = (
    (256, 192), (320, 180), (320, 240), (424, 240), (512, 424), (640, 360), (640, 400), (640, 480), (640, 576),
    (848, 480), (960, 540), (960, 720), (1024, 768), (1280, 720), (1280, 800), (1280, 960), (1920, 1080),
    (1920, 1440), (2048, 1536), (2560, 1440), (3840, 2160), (4032, 3024),
)  # fmt: skip
# Neighbouring depths that differ by more than this share lie on two sides of an edge.
_EDGE_STEP = 0.04

# A view whose nearest part is beyond the first, or whose far part is within the second, shows no place for a container.
NEAREST_M, FARTHEST_M = 4.0, 0.25
# The same where something else speaks against the unit. The commonest slips, a quarter or a fifth of a millimetre
# read as one, put a table at arm's length beyond this.
NEAREST_IF_DOUBTED_M = 1.4
_NEAR_AND_FAR_PERCENT = (2, 90)
_SAMPLE_SIDE = 80

CAMERA_ADVICE = "Use the colour camera's intrinsics, in pixels, at the image's resolution."
UNIT_ADVICE = (
    "Depth is its stored values times the sensor's unit in metres, which a camera file gives as depth_unit_m: "
    "0.001 for most cameras, 0.00025 for a RealSense L515, 0.0002 for TUM's files, 0.0001 for a D405 or YCB-Video."
)


def require_camera_fits(camera: Camera, source: object = "intrinsics") -> None:
    """Refuses intrinsics that are not in pixels, or are for another resolution than `camera`'s."""
    size, centre = np.array([camera.width, camera.height]), np.array([camera.cx, camera.cy]) + 0.5
    found = f"the principal point ({camera.cx:g}, {camera.cy:g})"
    image = f"a {camera.width}x{camera.height} image"
    if np.abs(centre / size - 0.5).max() > _CENTRAL:
        usual = np.array([*_USUAL_SIZES, *(sides[::-1] for sides in _USUAL_SIZES)])
        tolerance = _MATCH_IN_WHOLE_FRAME if (usual == size).all(axis=1).any() else _MATCH_IN_CROP
        others = np.vstack([usual, size[::-1], size * 2, size // 2])
        misfits = np.abs(2 * centre / others - 1).max(axis=1)
        if misfits.min() <= tolerance:
            width, height = others[misfits.argmin()]
            raise HocError(
                f"{source}: {found} is the middle of {width}x{height}, and does not fit {image}. {CAMERA_ADVICE}"
            )
        if not np.all((centre >= 0) & (centre <= size)):
            raise HocError(f"{source}: {found} is outside the picture, and does not fit {image}. {CAMERA_ADVICE}")
    for focal, side in ((camera.fx, camera.width), (camera.fy, camera.height)):
        degrees = np.degrees(2 * np.arctan2(side / 2, focal))
        if not FIELD_OF_VIEW_DEG[0] <= degrees <= FIELD_OF_VIEW_DEG[1]:
            cause = f"a focal length of {focal:g} gives a {degrees:.0f} degree view, and does not fit {image}"
            raise HocError(f"{source}: {cause}. {CAMERA_ADVICE}")


def matched_depth(depth_m: np.ndarray, camera: Camera, source: object = "depth") -> np.ndarray:
    """(h, w) float32 depth of the colour image's view, 0 for none, at the colour image's size.

    It is interpolated within a surface, and never across an edge or into a hole.
    """
    return resized_depth(depth_m, camera.shape, source)


def resized_depth(depth_m: np.ndarray, shape: tuple[int, ...], source: object) -> np.ndarray:
    height, width = shape[:2]
    if depth_m.shape == (height, width):
        return depth_m
    if depth_m.ndim != 2 or min(depth_m.shape) < 2:
        raise HocError(f"{source}: its shape is {depth_m.shape}. Give height x width, aligned to the colour image.")
    rows, columns = depth_m.shape
    if abs(columns * height - rows * width) > max(width, height, rows, columns):  # more than a pixel's rounding
        cause = f"is {columns}x{rows}, another shape than the colour image's {width}x{height}"
        raise HocError(f"{source}: {cause}. Export depth that is aligned to the colour image.")
    nearest = cv2.resize(depth_m, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    around = np.ones((3, 3), np.uint8)
    low, high = cv2.erode(depth_m, around), cv2.dilate(depth_m, around)
    on_one_surface = (high - low < 2 * _EDGE_STEP * low).astype(np.uint8)
    smooth = cv2.resize(on_one_surface, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return np.where(smooth, cv2.resize(depth_m, (width, height), interpolation=cv2.INTER_LINEAR), nearest)


def require_registered(rgb: np.ndarray, depth_m: np.ndarray, source: object = "depth", otherwise: str = "") -> None:
    if misfit := misregistration(rgb, depth_m):
        moved = f"scaled by {misfit.scale:.2f} and moved by {misfit.shift_px:.0f} pixels"
        raise HocError(
            f"{source}: not registered to the colour image, whose outlines it fits far better when {moved}. Align "
            f"it to the colour camera (on a RealSense, with rs.align), and keep the camera still.{otherwise}"
        )


def require_depth_unit(
    depth_m: np.ndarray,
    source: object = "depth",
    doubt: str | None = None,
    doubted_beyond_m: float = NEAREST_IF_DOUBTED_M,
) -> None:
    """Refuses depth that leaves nothing at a distance where containers are handled.

    One picture does not fix a scale, so a far view passes unless there is a `doubt`: a clause that says what else
    speaks against the unit, such as "the containers come out 60 cm tall".
    """
    step = max(1, max(depth_m.shape) // _SAMPLE_SIDE)
    sample = depth_m[::step, ::step]
    if np.count_nonzero(sample) < _SAMPLE_SIDE:
        return
    near, far = np.percentile(sample[sample > 0], _NEAR_AND_FAR_PERCENT)
    if near > (doubted_beyond_m if doubt else NEAREST_M):
        cause = f"nothing is nearer than {near:.3g} m" + (f", and {doubt}" if doubt else "")
    elif far < FARTHEST_M:
        cause = f"nearly all of it is within {far:.2g} m"
    else:
        return
    raise HocError(f"{source}: {cause}, so its unit looks wrong. {UNIT_ADVICE}")

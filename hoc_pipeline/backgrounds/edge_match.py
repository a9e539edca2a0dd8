"""Whether the outlines in a depth image lie on those in the colour image, or would if it were moved or scaled."""

from dataclasses import dataclass

import cv2
import numpy as np

_SIDE_PX = 160  # both images are compared at this long side
# A depth camera's view is from a little narrower than its colour camera's to 1.7 times as wide.
_SCALES = 1.04 ** np.arange(-5, 15)
_MAX_SHIFT_PX = 12
# Registered sensors are out by this much too, through motion between the two exposures and ragged outlines.
_SLACK_PX = 1
_STEP = 0.03  # of the depth, between neighbours
_CONTRAST = 12.0  # in grey levels a pixel: a colour edge of this strength counts half
_MIN_EDGES = 100
# A score runs from 0, for edges that meet by chance, to 1, where every depth edge lies along a strong colour edge.
# Registered real frames score 0.1 to 0.7 as they are, and gain up to 0.07 by moving. A shift must gain more than a
# change of scale, since a frame that is one exposure late, or infrared in place of colour, is shifted too (0.16).
_MIN_SCORE, _MIN_RATIO = 0.27, 1.5
_MIN_GAIN_BY_SHIFT, _MIN_GAIN_BY_SCALE = 0.2, 0.13
_SAME_SCALE = (0.94, 1.1)
# One long outline fits any line that is parallel to it, so the edges across the commonest direction must fit too.
_MIN_CROSSING_EDGES, _MIN_CROSSING_SCORE = 40, 0.2


@dataclass(frozen=True)
class Misalignment:
    """What would lay the depth on the colour image."""

    scale: float
    shift_px: float


def misregistration(rgb: np.ndarray, depth_m: np.ndarray) -> Misalignment | None:
    """None unless (H, W) `depth_m` plainly fits (H, W, 3) `rgb` better elsewhere. A bare scene gives no evidence."""
    shrink = _SIDE_PX / max(depth_m.shape)
    size = (max(2, round(depth_m.shape[1] * shrink)), max(2, round(depth_m.shape[0] * shrink)))
    pixels, directions = _depth_edges(cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT))
    if len(pixels) < _MIN_EDGES:
        return None
    color = _color_edges(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA))
    scores = _scores(color, pixels, directions)
    near = slice(_MAX_SHIFT_PX - _SLACK_PX, _MAX_SHIFT_PX + _SLACK_PX + 1)
    as_given, best = scores[np.argmin(np.abs(_SCALES - 1)), near, near].max(), scores.max()
    index, down, across = np.unravel_index(scores.argmax(), scores.shape)
    scale, shift = float(_SCALES[index]), np.array([across, down]) - _MAX_SHIFT_PX
    min_gain = _MIN_GAIN_BY_SHIFT if _SAME_SCALE[0] < scale < _SAME_SCALE[1] else _MIN_GAIN_BY_SCALE
    if best < max(_MIN_SCORE, _MIN_RATIO * as_given, as_given + min_gain):
        return None

    (columns, rows), inside = _moved(pixels, size, scale, shift)
    fits = (color[rows, columns] * directions[inside]).sum(axis=1)
    crossing = fits[directions[inside] @ (fits @ directions[inside]) < 0]
    if len(crossing) < _MIN_CROSSING_EDGES or crossing.mean() < _MIN_CROSSING_SCORE:
        return None
    return Misalignment(scale, float(np.hypot(*shift)) / shrink)


def _moved(
    pixels: np.ndarray, size: tuple[int, int], scale: float, shift: np.ndarray | int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The (2, M) columns and rows of the pixels that stay in the image, and (N,) which those are."""
    middle = (np.array(size) - 1) / 2
    moved = np.rint((pixels - middle) * scale + middle).astype(int) + shift
    inside = ((moved >= 0) & (moved < size)).all(axis=1)
    return moved[inside].T, inside


def _scores(color: np.ndarray, pixels: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(scales, shifts down, shifts across): the mean agreement of the moved depth edges with the colour's."""
    height, width = color.shape[:2]
    padded = np.zeros((*(cv2.getOptimalDFTSize(side + _MAX_SHIFT_PX) for side in (height, width)), 2), np.float32)
    padded[:height, :width] = color
    spectrum, shifts, scores = cv2.dft(padded), np.arange(-_MAX_SHIFT_PX, _MAX_SHIFT_PX + 1), []
    for scale in _SCALES:
        (columns, rows), inside = _moved(pixels, (width, height), scale)
        edges = np.zeros_like(padded)
        edges[rows, columns] = directions[inside]
        sums = cv2.idft(cv2.mulSpectrums(spectrum, cv2.dft(edges), 0, conjB=True), flags=cv2.DFT_SCALE)
        # A scale must not win by pushing most of the edges out of view.
        scores.append(sums[np.ix_(shifts, shifts)][..., 0] / max(len(rows), len(pixels) / 2, _MIN_EDGES))
    return np.array(scores)


def _doubled_angle(dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
    """(..., 2): a gradient's square as a complex number, which is the same whichever side is the brighter."""
    return np.stack([dx * dx - dy * dy, 2 * dx * dy], axis=-1)


def _gradients(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(image, cv2.CV_32F, 1, 0, scale=1 / 8), cv2.Sobel(image, cv2.CV_32F, 0, 1, scale=1 / 8)


def _color_edges(rgb: np.ndarray) -> np.ndarray:
    """(h, w, 2) doubled directions, of a length that rises to 1 with the contrast."""
    levels = np.sqrt(rgb * np.float32(255))  # so that outlines in the shade count too
    doubled = _doubled_angle(*_gradients(levels)).mean(axis=2)
    return doubled / (np.hypot(doubled[..., :1], doubled[..., 1:]) + np.float32(_CONTRAST))


def _depth_edges(depth_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, 2) pixels as (u, v) where one surface hides another, and their (N, 2) doubled unit directions."""
    around = np.ones((3, 3), np.uint8)
    for _ in range(3):  # a sensor's shadow lies on the far side of an outline
        depth_m = np.where(depth_m > 0, depth_m, cv2.dilate(depth_m, around))
    known = cv2.erode(depth_m, np.ones((5, 5), np.uint8)) > 0
    log_depth = cv2.medianBlur(np.log(np.maximum(depth_m, np.float32(1e-3))), 3)
    dx, dy = _gradients(log_depth)
    slope = np.hypot(dx, dy)
    # A plane seen at a grazing angle is as steep, but is so all round.
    steps = known & (slope > _STEP / 2) & (slope > 1.5 * cv2.blur(slope, (5, 5)))
    rows, columns = np.nonzero(steps)
    return np.column_stack([columns, rows]), _doubled_angle(dx[steps], dy[steps]) / np.square(slope[steps])[:, None]

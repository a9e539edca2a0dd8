"""Looking at an image through another camera in the same place.

Any linear map of the camera's space takes rays to rays, so it changes the image by a homography and hides or shows
nothing new. Turning the camera, zooming, mirroring and stretching the scene therefore all keep labels exact.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Camera

IMAGE_UP = np.array([0.0, -1.0, 0.0])
_LEAST_DEPTH_RATIO = 0.05  # rays that point behind the source camera get some depth instead of a division by zero


@dataclass(frozen=True, eq=False)
class View:
    camera: Camera
    from_source: np.ndarray  # (3, 3): maps points in the source camera's frame into this one's

    def homography(self, source: Camera) -> np.ndarray:
        """(3, 3) from this view's pixels to the source's. Its last row gives source depth over view depth."""
        return source.matrix @ np.linalg.inv(self.camera.matrix @ self.from_source)


def aimed(forward: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The (3, 3) rotation into a camera that looks along `forward` and shows `up` pointing up."""
    z = forward / np.sqrt(forward @ forward)
    y = z * (up @ z) - up
    if y @ y < 1e-10:
        return aimed(forward, np.eye(3)[np.argmin(np.abs(z))])
    y /= np.sqrt(y @ y)
    return np.array([(y[1] * z[2] - y[2] * z[1], y[2] * z[0] - y[0] * z[2], y[0] * z[1] - y[1] * z[0]), y, z])


def warp_color(
    image: np.ndarray, homography: np.ndarray, shape: tuple[int, int], outside: tuple[int, ...] | None
) -> np.ndarray:
    """Samples `image` without aliasing. Beyond its edges lies the colour `outside`, or its mirror image for None."""
    height, width = shape
    ratio = max(homography[2] @ (width / 2, height / 2, 1), _LEAST_DEPTH_RATIO)
    shrink = round(np.sqrt(abs(np.linalg.det(homography)) / ratio**3))
    if shrink > 1:
        image, homography = _shrunk(image, homography, shape, shrink)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    border = cv2.BORDER_REFLECT if outside is None else cv2.BORDER_CONSTANT
    return cv2.warpPerspective(image, homography, (width, height), None, flags, border, outside or (0,))


def warp_nearest(image: np.ndarray, homography: np.ndarray, shape: tuple[int, int], mirrored: bool) -> np.ndarray:
    """Samples depths or labels, which must not be blended. Beyond the edges lies 0, or the mirror image."""
    border = cv2.BORDER_REFLECT if mirrored else cv2.BORDER_CONSTANT
    return cv2.warpPerspective(image, homography, shape[::-1], None, cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP, border)


def depth_gain(homography: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """(h, w) float32: what turns each sampled source depth into the view's depth."""
    per_column, per_row, constant = homography[2].tolist()
    rows = np.arange(shape[0], dtype=np.float32)[:, None] * per_row + constant
    return 1 / np.maximum(rows + np.arange(shape[1], dtype=np.float32) * per_column, _LEAST_DEPTH_RATIO)


def footprint(homography: np.ndarray, shape: tuple[int, int], within: tuple[int, int]) -> tuple[int, int, int, int]:
    """(left, top, right, bottom) around where an image of `shape` lands in one of shape `within`. It may be empty."""
    height, width = shape
    corners = homography @ np.array([[-1, width, -1, width], [-1, -1, height, height], [1, 1, 1, 1]])
    if corners[2].min() <= 0:
        return 0, 0, within[1], within[0]
    us, vs = (corners[:2] / corners[2]).tolist()
    return (
        max(0, int(min(us))),
        max(0, int(min(vs))),
        min(within[1], int(max(us)) + 2),
        min(within[0], int(max(vs)) + 2),
    )


def _shrunk(
    image: np.ndarray, homography: np.ndarray, shape: tuple[int, int], factor: int
) -> tuple[np.ndarray, np.ndarray]:
    """The part of `image` in view, averaged over square blocks, and the homography into it."""
    left, top, right, bottom = footprint(homography, shape, (image.shape[0], image.shape[1]))
    width, height = (right - left) // factor, (bottom - top) // factor
    if min(width, height) < 2:
        return image, homography
    part = image[top : top + height * factor, left : left + width * factor]
    centre = (factor - 1) / 2
    into_part = np.array([[1, 0, -left - centre], [0, 1, -top - centre], [0, 0, factor]]) / factor
    return cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA), into_part @ homography

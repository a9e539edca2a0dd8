"""A photo as an organised point cloud, with normals, for finding planes and lights."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.geometry.camera import Camera

# Sizes in the image are shares of its long side, so that the working size does not change the result.
_NORMAL_WINDOW = 0.02  # wide enough to span a Kinect's depth steps, narrower than a distant desk
_MIN_WINDOW_COVERAGE = 0.3
# Bins of L, a and b. Lightness is coarse, so that a surface keeps its colour in shade.
_COLOR_BINS = (8, 48, 48)


@dataclass(frozen=True, eq=False)
class PointMap:
    camera: Camera
    rays: np.ndarray  # (H, W, 3) with z = 1
    measured: np.ndarray  # (H, W) bool: the sensor gave a depth
    depth_m: np.ndarray  # (H, W) float32, lightly denoised; a hole holds its nearest measured pixel's
    normals: np.ndarray  # (H, W, 3) unit and towards the camera, or zero where too little is measured
    nearest: np.ndarray  # (H, W) flat index of the nearest measured pixel
    gap_px: np.ndarray  # (H, W) the distance to it
    color_bins: np.ndarray  # (H, W) each pixel's cell in a colour histogram

    def px(self, share: float) -> int:
        """A share of the long side in whole pixels, at least 1."""
        return max(1, round(share * max(self.camera.shape)))

    def fill_holes(self, image: np.ndarray) -> np.ndarray:
        """(H, W) `image` with each hole given its nearest measured pixel's value."""
        return image.ravel()[self.nearest]

    def colored_like(self, where: np.ndarray, share: float) -> np.ndarray:
        """(H, W) bool: pixels in the commonest colours of `where`, as many of those as cover `share` of it."""
        counts = np.bincount(self.color_bins[where], minlength=np.prod(_COLOR_BINS))
        density = ndimage.gaussian_filter(counts.reshape(_COLOR_BINS).astype(np.float32), 0.6).ravel()
        order = np.argsort(density, kind="stable")
        rarest = order[np.searchsorted(np.cumsum(counts[order]), (1 - share) * counts.sum())]
        return (density >= density[rarest])[self.color_bins]

    def points_m(self, where: np.ndarray) -> np.ndarray:
        """(N, 3) camera-frame points of the pixels that `where` marks."""
        return self.rays[where] * self.depth_m[where][:, None]


def point_map_of(background: Background) -> PointMap:
    """The photo must have some depth."""
    depth_m, camera = background.depth_m, background.camera
    measured = depth_m > 0
    gap_px, (rows, columns) = ndimage.distance_transform_edt(~measured, return_indices=True)
    nearest = rows * camera.width + columns
    smooth_m = cv2.medianBlur(depth_m.astype(np.float32).ravel()[nearest], 5 if max(camera.shape) > 400 else 3)
    rays = camera.rays()
    lab = cv2.cvtColor(cv2.blur(background.rgb, (3, 3)), cv2.COLOR_RGB2Lab).astype(np.int32)
    color_bins = np.ravel_multi_index([lab[..., i] * bins // 256 for i, bins in enumerate(_COLOR_BINS)], _COLOR_BINS)
    return PointMap(camera, rays, measured, smooth_m, _normals(rays, smooth_m, measured), nearest, gap_px, color_bins)


def _normals(rays: np.ndarray, depth_m: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """A plane is 1 / z = a x + b y + c in ray coordinates, so each window's fit needs only box sums, holes and all."""
    side = 2 * max(2, round(_NORMAL_WINDOW * max(depth_m.shape) / 2)) + 1
    weight = measured.astype(np.float64)
    coverage = cv2.blur(weight, (side, side))

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values * weight, (side, side)) / np.maximum(coverage, 1e-6)

    x, y, w = rays[..., 0].astype(np.float64), rays[..., 1].astype(np.float64), 1 / depth_m.astype(np.float64)
    mx, my, mw = mean(x), mean(y), mean(w)
    xx, xy, yy = mean(x * x) - mx * mx, mean(x * y) - mx * my, mean(y * y) - my * my
    xw, yw = mean(x * w) - mx * mw, mean(y * w) - my * mw
    determinant = np.maximum(xx * yy - xy * xy, 1e-30)
    a, b = (xw * yy - yw * xy) / determinant, (yw * xx - xw * xy) / determinant
    c = mw - a * mx - b * my
    scale = np.where(coverage >= _MIN_WINDOW_COVERAGE, -1 / np.sqrt(a * a + b * b + c * c + 1e-30), 0)
    return np.dstack([(part * scale).astype(np.float32) for part in (a, b, c)])

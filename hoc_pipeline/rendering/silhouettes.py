"""Objects as one light sees it: a grid of rays finds their outline, and the side of them that faces away."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.geometry.pose import frame_with_z
from hoc_pipeline.rendering.subject import Body

GLASS_OPACITY = 0.35  # clear things reflect a little light and bend more of it aside
_FINEST_CELL_M = 0.002
_FEWEST_CELLS, _MOST_CELLS = 24, 64  # across the widest body
_MOST_CELLS_IN_ALL = 200
_PAD_CELLS = 3
_WIDEST_SIGMA_CELLS = 32
_IN_FRONT_RAMP_M = 0.05


@dataclass(frozen=True, eq=False)
class LightView:
    """Coordinates as a light sees them: metres across its beam at the subject's centre, and depth past that centre."""

    axes: np.ndarray  # (3, 3) float32, one a row
    centre_m: np.ndarray  # (3,) float32
    spread_per_m: float  # 1 / the lamp's distance, so 0 for a sun

    @classmethod
    def towards(cls, direction: np.ndarray, centre_m: np.ndarray, spread_per_m: float = 0.0) -> "LightView":
        return cls(frame_with_z(-direction).T.astype(np.float32), centre_m, spread_per_m)

    def project(self, points_m: np.ndarray) -> np.ndarray:
        """(3, N) camera-frame points to (3, N)."""
        seen = self.axes @ points_m
        seen -= (self.axes @ self.centre_m)[:, None]
        if self.spread_per_m:
            seen[:2] /= np.maximum(1 + seen[2] * np.float32(self.spread_per_m), 0.1)
        return seen


class Silhouette:
    """(h, w) cells: `opacity`, and the (h, w, 3) camera-frame `points_m` at which light would leave the subject."""

    def __init__(self, bodies: Sequence[Body], view: LightView, detail_m: float) -> None:
        """Nothing finer than `detail_m` will show in the shadow."""
        bounds = np.array([(seen.min(axis=1), seen.max(axis=1)) for seen in (view.project(b.points_m) for b in bodies)])
        low, high = bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)
        extent_m, widest_m = (high - low)[:2], np.ptp(bounds[..., :2], axis=1).max()
        cell_m = np.clip(detail_m, widest_m / _MOST_CELLS, widest_m / _FEWEST_CELLS)
        cell_m = max(cell_m, _FINEST_CELL_M, extent_m.max() / _MOST_CELLS_IN_ALL)
        self._view, self._corner_m, self._cell_m = view, low[:2], np.float32(cell_m)
        shape = tuple((extent_m[::-1] / self._cell_m).astype(int) + 1)

        centres = np.indices(shape, np.float32)[::-1].reshape(2, -1).T + 0.5
        across_m = ((self._corner_m + centres * self._cell_m) @ view.axes[:2]).reshape(*shape, 3)
        to_light, far_m = -view.axes[2] - across_m * np.float32(view.spread_per_m), high[2] + self._cell_m
        starts_m = view.centre_m + across_m - to_light * far_m
        passing, nearest_m = np.ones(shape, np.float32), np.full(shape, np.inf, np.float32)
        for body, ((left, top), (right, bottom)) in zip(
            bodies, ((bounds[..., :2] - low[:2]) / self._cell_m).astype(int), strict=True
        ):
            within = np.s_[top : bottom + 1, left : right + 1]
            distance_m = body.cast(starts_m[within], to_light[within])["t_hit"]
            passing[within][np.isfinite(distance_m)] *= 1 - GLASS_OPACITY if body.shape.clear else 0
            np.minimum(nearest_m[within], distance_m, out=nearest_m[within])
        nearest_m[np.isinf(nearest_m)] = 0
        self.opacity, self._depth_m = 1 - passing, far_m - nearest_m
        self.points_m = starts_m + to_light * nearest_m[..., None]

    def shadow(self, opacity: np.ndarray, sigma_m: np.ndarray, receivers_m: np.ndarray) -> np.ndarray:
        """(H, W) in 0..1 on (3, H, W) camera-frame points, when each cell's opacity is blurred by its own sigma."""
        u, v, depth_m = self._view.project(receivers_m.reshape(3, -1)).reshape(receivers_m.shape)
        columns, rows = (u - self._corner_m[0]) / self._cell_m, (v - self._corner_m[1]) / self._cell_m
        cells = cv2.merge([opacity, opacity * self._depth_m])
        blocked, depths_m = cv2.split(_variable_blur(cells, sigma_m / self._cell_m, columns, rows))
        # Nothing falls on what is nearer to the light than the subject is.
        behind_m = depth_m - depths_m / np.maximum(blocked, 1e-6)
        return np.minimum(blocked, 1) * np.clip(2 + behind_m / _IN_FRONT_RAMP_M, 0, 1)


def _variable_blur(cells: np.ndarray, sigma_cells: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Blurs each of (h, w, C) cells by its own sigma, and reads the sum at (u, v), in cells from the grid's corner.

    A cell is shared between the two nearest levels of a pyramid, each of which blurs by one of its own cells.
    """
    level = np.log2(np.clip(sigma_cells, 1, _WIDEST_SIGMA_CELLS), dtype=np.float32)
    used = level[cells[..., 0] > 0]
    finest, coarsest = (int(used.min()), int(np.ceil(used.max()))) if used.size else (0, 0)
    pad = _PAD_CELLS << coarsest
    total: np.ndarray = np.zeros(
        (*(-(-side >> coarsest) + 2 * _PAD_CELLS for side in level.shape), cells.shape[2]), np.float32
    )
    for index in range(coarsest, finest - 1, -1):
        step = 1 << index
        if index < coarsest:
            total = cv2.resize(total, None, fx=2, fy=2, interpolation=cv2.INTER_LINEAR)
        layer = cells * np.maximum(1 - np.abs(level - index), 0)[..., None]
        below, right = (-side % step for side in level.shape)
        layer = cv2.copyMakeBorder(layer, 0, below, 0, right, cv2.BORDER_CONSTANT)
        layer = cv2.resize(layer, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        layer = cv2.copyMakeBorder(layer, _PAD_CELLS, _PAD_CELLS, _PAD_CELLS, _PAD_CELLS, cv2.BORDER_CONSTANT)
        start = pad // step - _PAD_CELLS
        total[start : start + layer.shape[0], start : start + layer.shape[1]] += cv2.GaussianBlur(layer, (5, 5), 0.9)
    x, y = (w * np.float32(2.0**-finest) + np.float32((pad >> finest) - 0.5) for w in (u, v))
    return cv2.remap(total, x, y, cv2.INTER_LINEAR)

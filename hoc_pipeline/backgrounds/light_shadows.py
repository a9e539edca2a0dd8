"""Evidence about the main light from the shadows that things cast on the surface.

The depth says where each thing's shadow would fall for any light, and the photo says where the surface is dark.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.backgrounds.light_probes import Probes
from hoc_pipeline.backgrounds.light_rig import LUMINANCE
from hoc_pipeline.backgrounds.morphology import distance_to, shrunk
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import frame_with_z, normalized

# The surface is seen from above, on a square grid around what stands on it.
CELL_M = 0.006
MAX_CELLS = 220
# The unseen side of a thing is taken to be as deep as the thing is wide, up to this.
MAX_THICKNESS_M = 0.07
SEARCH_RADIUS_M = 0.12
# Brightness is compared with its mean over a window of this side, which takes out glare and fall-off.
CONTEXT_M = 0.16
# A pixel whose log colour is this far from the surface's shows something lying on it, not a shadow.
MAX_COLOR_CHANGE = 0.35
PENUMBRA_CELLS = 1.3
MIN_CASTERS = 30
MIN_CELLS = 200


@dataclass(frozen=True)
class ShadowFit:
    correlation: float  # between the predicted shadows and the darkness seen, -1 to 1
    darkening: float  # the drop in log luminance inside them


class ShadowEvidence:
    """Directions are in the surface's frame, `frame_with_z(surface.normal)`, and point at the light."""

    def __init__(self, casters_m: np.ndarray, linear: np.ndarray, camera: Camera, surface: Surface) -> None:
        low, high = casters_m[:, :2].min(axis=0) - SEARCH_RADIUS_M, casters_m[:, :2].max(axis=0) + SEARCH_RADIUS_M
        self._cell_m = max(CELL_M, float((high - low).max()) / MAX_CELLS)
        self._size = np.ceil((high - low) / self._cell_m).astype(int)
        cells = np.unique(np.rint((casters_m - (*low, 0)) / (0.7 * self._cell_m)).astype(np.int32), axis=0)
        self._casters = cells.astype(np.float32) * np.float32(0.7)

        frame = frame_with_z(surface.normal)
        origin_m = frame @ (*low, -surface.camera_height_m)
        image_from_grid = camera.matrix @ np.column_stack([frame[:, :2] * self._cell_m, origin_m])
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, tuple(self._size.tolist())
        bare, colors = (
            cv2.warpPerspective(image, image_from_grid, size, flags=flags)
            for image in (shrunk(surface.mask, 1).astype(np.float32), np.log(cv2.blur(linear, (3, 3)) + 0.004))
        )
        usable = bare > 0.99
        chroma = colors - colors.mean(axis=2, keepdims=True)
        if usable.any():
            usable &= np.linalg.norm(chroma - np.median(chroma[usable], axis=0), axis=2) < MAX_COLOR_CHANGE
        self._weight = usable.astype(np.float32)
        self._window = (round(CONTEXT_M / self._cell_m) | 1,) * 2
        self._coverage = np.maximum(cv2.blur(self._weight, self._window), 1e-3)
        near = distance_to(self._cast(np.array([0, 0, 1.0])) > 0) * self._cell_m < SEARCH_RADIUS_M
        self._cells = np.flatnonzero(usable & near)
        self._darkness = -np.clip(self._high_passed(colors @ LUMINANCE), -0.8, 0.25)

    @property
    def area_cells(self) -> int:
        return len(self._cells)

    def fits(self, directions: np.ndarray, penumbra_cells: float = PENUMBRA_CELLS) -> list[ShadowFit]:
        """How well each of (N, 3) directions explains the darkness that ambient light does not."""
        # Ambient light darkens the surface all around a thing, whichever side the main light is on.
        around = [(np.cos(turn), np.sin(turn), 1.0) for turn in np.arange(8) * np.pi / 4]
        ambient = self._softened(np.mean([self._cast(np.array(each)) for each in around], axis=0), 2.0)
        ambient /= np.linalg.norm(ambient) + 1e-6
        darkness = self._darkness - ambient * max(float(ambient @ self._darkness), 0)
        fits = []
        for direction in directions:
            shadow = self._softened(self._cast(direction), penumbra_cells)
            shadow -= ambient * (ambient @ shadow)
            overlap, extent = float(shadow @ darkness), float(shadow @ shadow) + 1.0
            fits.append(ShadowFit(overlap / np.sqrt(extent * float(darkness @ darkness) + 1e-9), overlap / extent))
        return fits

    def _cast(self, direction: np.ndarray) -> np.ndarray:
        """The grid, 1 where a caster's shadow falls."""
        x, y = (
            np.rint(self._casters[:, axis] - self._casters[:, 2] * np.float32(direction[axis] / direction[2])).astype(
                int
            )
            for axis in (0, 1)
        )
        width, height = self._size
        grid = np.zeros((height + 2, width + 2), np.float32)
        grid[np.clip(y + 1, 0, height + 1), np.clip(x + 1, 0, width + 1)] = 1
        return cv2.morphologyEx(grid[1:-1, 1:-1], cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))

    def _softened(self, shadow: np.ndarray, penumbra_cells: float) -> np.ndarray:
        return self._high_passed(cv2.GaussianBlur(shadow, (0, 0), penumbra_cells))

    def _high_passed(self, grid: np.ndarray) -> np.ndarray:
        """(N,) the searched cells' values, less the mean of the bare surface around each."""
        return (grid - cv2.blur(grid * self._weight, self._window) / self._coverage).ravel()[self._cells]


def shadow_evidence(linear: np.ndarray, camera: Camera, surface: Surface, probes: Probes) -> ShadowEvidence | None:
    """None when nothing stands on the surface, or none of the surface shows near it."""
    if probes.standing.sum() < MIN_CASTERS:
        return None
    evidence = ShadowEvidence(_casters(probes, camera), linear, camera, surface)
    return evidence if evidence.area_cells >= MIN_CELLS else None


def _casters(probes: Probes, camera: Camera) -> np.ndarray:
    """(N, 3) points that fill the standing things, hidden sides included."""
    standing = probes.standing
    inset_m = distance_to(~standing) * probes.step * probes.depth_m / camera.fx
    half_width_m = cv2.dilate(inset_m, np.ones((15, 15), np.uint8))
    # The chord through a ball or a rod, at this distance from its outline.
    thickness_m = np.minimum(2 * np.sqrt(inset_m * (2 * half_width_m - inset_m)), MAX_THICKNESS_M)[standing]
    depths_m = np.linspace(0, 1, 5)[:, None, None] * thickness_m[:, None]
    inside_m = (probes.points_m[standing] + depths_m * normalized(probes.rays[standing])).reshape(-1, 3)
    return inside_m[inside_m[:, 2] > 0]

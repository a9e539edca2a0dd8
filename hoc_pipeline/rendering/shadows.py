"""Soft and contact shadows on the photo's own 3D points.

For each light, a grid of rays finds the subject's silhouette and the side of it that faces away from the light. Each
cell of the silhouette is then spread by the penumbra that its distance from the surface gives it. There is no
sampling noise, so the result is smooth and compresses well, and a broad light costs no more than a sharp one.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.backgrounds.light_rig import LUMINANCE, Light, LightRig, incident
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import frame_with_z, normalized
from hoc_pipeline.images import to_bytes
from hoc_pipeline.rendering.subject import Subject
from hoc_pipeline.rendering.surroundings import angular_radius_rad

GLASS_OPACITY = 0.35  # clear things reflect a little light and bend more of it aside
# Light bounces off the subject and its surroundings, so no shadow removes all that it blocks.
SHADOW_STRENGTH = 0.85
CONTACT_HEIGHT_M = 0.03  # below this a subject gets the finer shade and the sky in five parts
_CONTACT_STRIDE_PX, _HELD_STRIDE_PX = 2, 5
_FINEST_CELL_M = 0.002
_MAX_CELLS = 80  # across a silhouette
_LONGEST_THROW_M = 0.8  # a grazing light meets something else before it meets the plane
_IN_FRONT_RAMP_M = 0.05
_BELOW_SURFACE_FADE_M = 0.3  # the table itself shades what is under it
_LEAST_SHARE = 0.02  # of the light on the surface; weaker lights cast nothing that shows
_NEAREST_LAMP_M = 0.3  # keeps a lamp outside the subject
_GAMMA = 2.2
_PAD_CELLS = 3
_WIDEST_SIGMA_CELLS = 32
# The sky as broad lights: (tilt from up, turn about up, share, softness). One is enough for what floats. What stands
# on the surface hides the sky with its walls, which only tilted lights see.
_SKY_ABOVE = ((0.0, 0.0, 1.0, 0.7),)
_SKY_AROUND = ((0.0, 0.0, 0.24, 0.3), *((0.95, turn, 0.19, 0.4) for turn in np.pi / 2 * np.arange(4)))


@dataclass(frozen=True, eq=False)
class _Beam:
    """A light as the subject's centre sees it."""

    towards: np.ndarray  # (3,) unit, to the light
    irradiance: float
    softness: float  # the penumbra's standard deviation per metre of throw
    spread_per_m: float = 0.0  # 1 / the lamp's distance


class _Receivers:
    """The photo's points on a coarse grid, and their normals: (3, N) float32 each."""

    def __init__(self, camera: Camera, surface: Surface, stride_px: int) -> None:
        size = max(2, round(camera.width / stride_px)), max(2, round(camera.height / stride_px))
        # Inverse depth is linear across a plane, so averaging it keeps the surface exact.
        depth_m = 1 / cv2.resize(1 / surface.scene_depth_m, size, interpolation=cv2.INTER_AREA)
        points_m = camera.resized(*size).backproject(depth_m)
        smooth_m = cv2.GaussianBlur(points_m, (0, 0), 8 / stride_px)
        normals = normalized(np.cross(np.gradient(smooth_m, axis=0), np.gradient(smooth_m, axis=1)))
        on_plane = cv2.resize(surface.mask.astype(np.float32), size, interpolation=cv2.INTER_AREA)[..., None]
        normals = on_plane * surface.normal + (1 - on_plane) * normals
        self.shape = depth_m.shape
        self.points_m, self.normals = (np.array(v.reshape(-1, 3).T, np.float32, order="C") for v in (points_m, normals))
        self.reach = np.clip(1 + surface.height_of(points_m).ravel() / _BELOW_SURFACE_FADE_M, 0, 1).astype(np.float32)


class ShadowCaster:
    def __init__(self, camera: Camera, surface: Surface, rig: LightRig) -> None:
        self._camera, self._surface, self._rig = camera, surface, rig
        self._receivers: dict[int, _Receivers] = {}

    def shade(self, subject: Subject) -> np.ndarray:
        """A uint8 grey image of the whole view at a low resolution, which multiplies the photo's sRGB."""
        up = self._surface.normal
        points_m = np.concatenate([body.points_m for body in subject.bodies], axis=1)
        gap_m = float((up.astype(np.float32) @ points_m).min() + self._surface.camera_height_m)
        centre_m = (points_m.min(axis=1) + points_m.max(axis=1)) / 2
        contact = gap_m < CONTACT_HEIGHT_M
        stride_px = _CONTACT_STRIDE_PX if contact else _HELD_STRIDE_PX
        if stride_px not in self._receivers:
            self._receivers[stride_px] = _Receivers(self._camera, self._surface, stride_px)
        receivers = self._receivers[stride_px]

        ambient = np.pi * float(LUMINANCE @ self._rig.ambient)
        lamps = [_lamp_beam(light, centre_m) for light in self._rig.lights]
        beams = lamps + _sky_beams(_SKY_AROUND if contact else _SKY_ABOVE, up, ambient)
        arriving = [b.irradiance * np.maximum(b.towards.astype(np.float32) @ receivers.normals, 0) for b in beams]
        total = sum(arriving[: len(lamps)], np.float32(ambient + 1e-6))
        least = _LEAST_SHARE * (ambient + sum(lamp.irradiance for lamp in lamps))
        lost = np.zeros(receivers.reach.shape, np.float32)
        for beam, light in zip(beams, arriving, strict=True):
            if beam.irradiance > least:
                lost += light * self._blocked(subject, beam, centre_m, gap_m, receivers)
        kept = 1 - SHADOW_STRENGTH * receivers.reach * np.minimum(lost / total, 1)
        return to_bytes(kept ** np.float32(1 / _GAMMA)).reshape(receivers.shape)

    def _blocked(
        self, subject: Subject, beam: _Beam, centre_m: np.ndarray, gap_m: float, receivers: _Receivers
    ) -> np.ndarray:
        """(N,) the share of the beam that the subject keeps from each receiver."""
        view = _LightView(beam, centre_m)
        corners = [view.project(body.points_m) for body in subject.bodies]
        low, high = (np.array([pick(points, axis=1) for points in corners]) for pick in (np.min, np.max))
        origin, extent_m = low.min(axis=0)[:2], (high.max(axis=0) - low.min(axis=0))[:2]
        cell_m = float(
            max(_FINEST_CELL_M, extent_m.max() / _MAX_CELLS, min(gap_m * beam.softness, extent_m.max() / 32))
        )
        columns, rows = (extent_m / cell_m).astype(int) + 1
        far_m = float(high[:, 2].max()) + _FINEST_CELL_M
        starts_m, directions = view.rays_back(origin, cell_m, (rows, columns), far_m)

        passing, nearest = np.ones((rows, columns), np.float32), np.full((rows, columns), np.inf, np.float32)
        for body in subject.bodies:
            distance = body.distances(starts_m, directions).reshape(rows, columns)
            passing[np.isfinite(distance)] *= 1 - GLASS_OPACITY if body.shape.clear else 0
            np.minimum(nearest, distance, out=nearest)
        nearest[np.isinf(nearest)] = 0
        height_m = self._surface.height_of(starts_m + directions * nearest.reshape(-1, 1)).reshape(rows, columns)
        throw_m = np.minimum(height_m / max(float(beam.towards @ self._surface.normal), 0.1), _LONGEST_THROW_M)

        u, v, depth_m = view.project(receivers.points_m).reshape(3, *receivers.shape)
        silhouette = np.dstack([1 - passing, (1 - passing) * (far_m - nearest)])
        spread = _spread(
            silhouette, throw_m * beam.softness / cell_m, (u - origin[0]) / cell_m, (v - origin[1]) / cell_m
        )
        blocked, blocker_m = spread[..., 0], spread[..., 1] / np.maximum(spread[..., 0], 1e-6)
        return (np.minimum(blocked, 1) * np.clip(1.5 + (depth_m - blocker_m) / _IN_FRONT_RAMP_M, 0, 1)).ravel()


class _LightView:
    """Coordinates as a light sees them: metres across the beam at the subject's centre, and depth past that centre."""

    def __init__(self, beam: _Beam, centre_m: np.ndarray) -> None:
        self._axes = frame_with_z(-beam.towards).T.astype(np.float32)
        self._centre_m, self._spread = centre_m, np.float32(beam.spread_per_m)

    def project(self, points_m: np.ndarray) -> np.ndarray:
        """(3, N) camera-frame points to (3, N)."""
        seen = self._axes @ points_m
        seen -= (self._axes @ self._centre_m)[:, None]
        if self._spread:
            seen[:2] /= np.maximum(1 + seen[2] * self._spread, 0.1)
        return seen

    def rays_back(
        self, origin: np.ndarray, cell_m: float, shape: tuple[int, int], far_m: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """(N, 3) starts and directions of rays that run from depth `far_m` to the light, through each cell's centre."""
        rows, columns = np.indices(shape, np.float32).reshape(2, -1)
        across_m = (origin + (np.stack([columns, rows], axis=1) + 0.5) * cell_m) @ self._axes[:2]
        along = self._axes[2] + across_m * self._spread
        return self._centre_m + across_m + along * np.float32(far_m), -along


def _spread(cells: np.ndarray, sigma_cells: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Blurs each of (h, w, C) cells by its own sigma, and reads the sum at (u, v), in cells from the grid's corner.

    A cell is shared between the two nearest levels of a pyramid, each of which blurs by one of its own cells.
    """
    level = np.log2(np.clip(sigma_cells, 1, _WIDEST_SIGMA_CELLS), dtype=np.float32)
    used = level[cells[..., 0] > 0]
    finest, coarsest = (int(used.min()), int(np.ceil(used.max()))) if used.size else (0, 0)
    pad = _PAD_CELLS << coarsest
    total = np.zeros((*(-(-side >> coarsest) + 2 * _PAD_CELLS for side in level.shape), cells.shape[2]), np.float32)
    for index in range(coarsest, finest - 1, -1):
        step = 1 << index
        if index < coarsest:
            total = cv2.resize(total, None, fx=2, fy=2, interpolation=cv2.INTER_LINEAR)
        layer = cells * np.maximum(1 - np.abs(level - index), 0)[..., None]
        below, right = (-side % step for side in level.shape)
        layer = cv2.copyMakeBorder(layer, 0, below, 0, right, cv2.BORDER_CONSTANT)
        layer = cv2.resize(layer, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        layer = cv2.copyMakeBorder(layer, *[_PAD_CELLS] * 4, cv2.BORDER_CONSTANT)
        start = pad // step - _PAD_CELLS
        total[start : start + layer.shape[0], start : start + layer.shape[1]] += cv2.GaussianBlur(layer, (5, 5), 0.9)
    x, y = (w * np.float32(2.0**-finest) + np.float32((pad >> finest) - 0.5) for w in (u, v))
    return cv2.remap(total, x, y, cv2.INTER_LINEAR)


def _lamp_beam(light: Light, centre_m: np.ndarray) -> _Beam:
    towards, irradiance = incident(light, centre_m)
    irradiance *= float(LUMINANCE @ light.color)
    # A disc's standard deviation along one axis is half its radius.
    softness = float(np.tan(angular_radius_rad(light, centre_m))) / 2
    if light.kind == "sun":
        return _Beam(towards, irradiance, softness)
    return _Beam(
        towards, irradiance, softness, 1 / max(float(np.linalg.norm(light.position_m - centre_m)), _NEAREST_LAMP_M)
    )


def _sky_beams(parts: tuple[tuple[float, ...], ...], up: np.ndarray, irradiance: float) -> list[_Beam]:
    axes = frame_with_z(up)
    return [
        _Beam(
            axes @ (np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)),
            float(irradiance * share / np.cos(tilt)),
            softness,
        )
        for tilt, turn, share, softness in parts
    ]

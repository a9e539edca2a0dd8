"""Soft and contact shadows on the photo's own 3D points.

Each cell of the subject's silhouette is spread by the penumbra that its distance from the surface gives it. There is
no sampling noise, so the result is smooth and compresses well, and a broad light costs no more than a sharp one.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.backgrounds.light_rig import LUMINANCE, Light, LightRig, incident
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import frame_with_z, normalized
from hoc_pipeline.pictures.images import to_bytes
from hoc_pipeline.rendering.silhouettes import LightView, Silhouette
from hoc_pipeline.rendering.subject import Subject
from hoc_pipeline.rendering.surroundings import angular_radius_rad

# Light bounces off the subject and its surroundings, so no shadow removes all that it blocks.
SHADOW_STRENGTH = 0.92
CONTACT_HEIGHT_M = 0.015  # a subject that is lower gets a finer shade, the sky in five parts, and a crease
_CONTACT_STRIDE_PX, _HELD_STRIDE_PX = 2, 5
# No light at all gets into the gap at the foot of a thing, and that dark line is what the eye reads as standing.
_CREASE_M, _CREASE_STRENGTH = 0.004, 1.5
_DARKEST_CREASE = 0.25
_LONGEST_THROW_M = 0.8  # a grazing light meets something else before it meets the plane
_BELOW_SURFACE_FADE_M = 0.3  # the table itself shades what is under it
_NORMAL_SMOOTHING_PX = 8
_LEAST_SHARE = 0.02  # of all the light; a weaker one casts nothing that shows
_NEAREST_LAMP_M = 0.3  # keeps a lamp outside the subject
_GAMMA = 2.2
# The sky as broad lights: (tilt from up, turn about up, share, softness). One is enough for what floats. What stands
# hides the sky with its walls, which only tilted lights see. Their shares are such that a wall hides half of it.
_SKY_ABOVE = ((0.0, 0.0, 1.0, 0.7),)
_SKY_AROUND = ((0.0, 0.0, 0.2, 0.3), *((0.95, turn, 0.28, 0.45) for turn in np.pi / 2 * np.arange(4)))


@dataclass(frozen=True, eq=False)
class _Beam:
    """A light as the subject's centre sees it."""

    towards: np.ndarray  # (3,) unit, to the light
    irradiance: float
    softness: float  # the penumbra's standard deviation per metre of throw
    spread_per_m: float = 0.0  # 1 / the lamp's distance


class _Receivers:
    """The photo's points on a coarse (H, W) grid."""

    def __init__(self, camera: Camera, surface: Surface, stride_px: int) -> None:
        size = max(2, round(camera.width / stride_px)), max(2, round(camera.height / stride_px))
        # Inverse depth is linear across a plane, so averaging it keeps the surface exact.
        depth_m = 1 / cv2.resize(1 / surface.scene_depth_m, size, interpolation=cv2.INTER_AREA)
        points_m = camera.resized(*size).backproject(depth_m)
        smooth_m = cv2.GaussianBlur(points_m, (0, 0), _NORMAL_SMOOTHING_PX / stride_px)
        normals = normalized(np.cross(np.gradient(smooth_m, axis=0), np.gradient(smooth_m, axis=1)))
        on_plane = cv2.resize(surface.mask.astype(np.float32), size, interpolation=cv2.INTER_AREA)[..., None]
        self.normals = (on_plane * surface.normal + (1 - on_plane) * normals).astype(np.float32)  # (H, W, 3)
        self.points_m = np.array(np.moveaxis(points_m, -1, 0), np.float32, order="C")  # (3, H, W)
        self.reach = np.clip(1 + surface.height_of(points_m) / _BELOW_SURFACE_FADE_M, 0, 1).astype(np.float32)

    def irradiance(self, beam: _Beam) -> np.ndarray:
        return np.maximum(cv2.transform(self.normals, beam.irradiance * beam.towards[None]), 0)


class ShadowCaster:
    def __init__(self, camera: Camera, surface: Surface, rig: LightRig) -> None:
        self._camera, self._surface, self._rig = camera, surface, rig
        self._receivers: dict[int, _Receivers] = {}

    def shade(self, subject: Subject) -> np.ndarray:
        """A uint8 grey image of the whole view at a low resolution, which multiplies the photo's sRGB."""
        surface, points_m = self._surface, subject.points_m
        gap_m = float((surface.normal.astype(np.float32) @ points_m).min() + surface.camera_height_m)
        centre_m, contact = (points_m.min(axis=1) + points_m.max(axis=1)) / 2, gap_m < CONTACT_HEIGHT_M
        stride_px = _CONTACT_STRIDE_PX if contact else _HELD_STRIDE_PX
        if stride_px not in self._receivers:
            self._receivers[stride_px] = _Receivers(self._camera, surface, stride_px)
        receivers = self._receivers[stride_px]

        ambient = np.pi * float(LUMINANCE @ self._rig.ambient)
        lamps = [_lamp_beam(light, centre_m) for light in self._rig.lights]
        least = _LEAST_SHARE * (ambient + sum(lamp.irradiance for lamp in lamps))
        lost = np.zeros_like(receivers.reach)
        for beam in lamps + _sky_beams(_SKY_AROUND if contact else _SKY_ABOVE, surface.normal, ambient):
            if beam.irradiance > least:
                view = LightView.towards(beam.towards, centre_m, beam.spread_per_m)
                cells = Silhouette(subject, view, gap_m * beam.softness)
                throw_m = surface.height_of(cells.points_m) / max(float(beam.towards @ surface.normal), 0.1)
                sigma_m = np.minimum(throw_m, _LONGEST_THROW_M) * beam.softness
                lost += receivers.irradiance(beam) * cells.shadow(cells.opacity, sigma_m, receivers.points_m)
        total = sum((receivers.irradiance(lamp) for lamp in lamps), np.float32(ambient + 1e-6))
        kept = 1 - SHADOW_STRENGTH * receivers.reach * np.minimum(lost / total, 1)
        if contact:
            kept *= np.maximum(1 - receivers.reach * self._crease(subject, centre_m, receivers), _DARKEST_CREASE)
        return to_bytes(cv2.pow(kept, 1 / _GAMMA))

    def _crease(self, subject: Subject, centre_m: np.ndarray, receivers: _Receivers) -> np.ndarray:
        cells = Silhouette(subject, LightView.towards(self._surface.normal, centre_m), 0)
        touching = np.exp(-np.abs(self._surface.height_of(cells.points_m)) / _CREASE_M).astype(np.float32)
        sigma_m = np.full_like(touching, _CREASE_M)
        return _CREASE_STRENGTH * cells.shadow(cells.opacity * touching, sigma_m, receivers.points_m)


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

"""Soft and contact shadows on the photo's own 3D points.

Each cell of an object's silhouette is spread by the penumbra that its distance from the surface gives it. There is
no sampling noise, so the result is smooth and compresses well, and a broad light costs no more than a sharp one.
People reach from the floor to above the table, which no one silhouette describes, so rays find their shadows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hoc_pipeline.backgrounds.light_rig import LUMINANCE, Light, LightRig, incident
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import frame_with_z, normalized
from hoc_pipeline.pictures.images import to_bytes
from hoc_pipeline.rendering.interleaving import Lattice
from hoc_pipeline.rendering.silhouettes import LightView, Silhouette
from hoc_pipeline.rendering.subject import Body, Crowd, Subject
from hoc_pipeline.rendering.surroundings import angular_radius_rad

# Light bounces off the subject and its surroundings, so no shadow removes all that it blocks.
SHADOW_STRENGTH = 0.92
CONTACT_HEIGHT_M = 0.015  # an object that is lower gets a finer shade, the sky in five parts, and a crease
_FINE_STRIDE_PX, _COARSE_STRIDE_PX = 2, 4
_RAYS_AT_PEOPLE = 3  # from each coarse point to each light, and to the sky
_SAME_SURFACE = 0.1  # of the depth
_LIFT_M = 0.001
_LAMP_BLUR_CELLS, _SKY_BLUR_CELLS = 1.0, 1.8  # which hides the steps from one ray to the next
_COARSE_DETAIL_M = 0.01
# No light at all gets into the gap at the foot of a thing, and that dark line is what the eye reads as standing.
_CREASE_M, _CREASE_STRENGTH = 0.004, 1.5
_DARKEST_CREASE = 0.25
_LONGEST_THROW_M = 0.8  # a grazing light meets something else before it meets the plane
_BELOW_SURFACE_FADE_M = 0.3  # the table itself shades what is under it
_POINT_SMOOTHING_PX, _NORMAL_SMOOTHING_PX = 6, 20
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
        smooth_m = cv2.GaussianBlur(points_m, (0, 0), _POINT_SMOOTHING_PX / stride_px)
        normals = normalized(np.cross(np.gradient(smooth_m, axis=0), np.gradient(smooth_m, axis=1)))
        # A sensor's noise would mottle the shadows on a wall.
        normals = normalized(cv2.GaussianBlur(normals.astype(np.float32), (0, 0), _NORMAL_SMOOTHING_PX / stride_px))
        on_plane = cv2.resize(surface.mask.astype(np.float32), size, interpolation=cv2.INTER_AREA)[..., None]
        self.normals = (on_plane * surface.normal + (1 - on_plane) * normals).astype(np.float32)  # (H, W, 3)
        self.points_m = np.array(np.moveaxis(points_m, -1, 0), np.float32, order="C")  # (3, H, W)
        self.reach = np.clip(1 + surface.height_of(points_m) / _BELOW_SURFACE_FADE_M, 0, 1).astype(np.float32)
        self._rays: dict[Light | None, list[tuple[np.ndarray, np.ndarray]]] = {}

    def irradiance(self, beam: _Beam) -> np.ndarray:
        return np.maximum(cv2.transform(self.normals, beam.irradiance * beam.towards[None]), 0)

    @cached_property
    def lattice(self) -> Lattice:
        depth_m = self.points_m[2].ravel()
        rows, columns = np.indices(self.reach.shape).reshape(2, -1)
        return Lattice(rows, columns, depth_m, _SAME_SURFACE * depth_m)

    @cached_property
    def pool_sizes(self) -> np.ndarray:
        return self.lattice.pooled(np.ones((1, self.reach.size), np.float32))[0]

    def rays_to(self, light: Light | None) -> list[tuple[np.ndarray, np.ndarray]]:
        """A few sets of (N, 3) starts and directions, to a light or with None to the sky. A lamp is one length away."""
        if light not in self._rays:
            normals = normalized(self.normals.reshape(-1, 3))
            starts_m = self.points_m.reshape(3, -1).T + np.float32(_LIFT_M) * normals
            turns = [(turn, _RAYS_AT_PEOPLE) for turn in range(_RAYS_AT_PEOPLE)]
            if light is None:
                rays = [self.lattice.towards_sky(normals.T, *turn).T for turn in turns]
            else:
                sun, radius_rad = light.kind == "sun", angular_radius_rad(light, np.median(starts_m, axis=0))
                offsets_m = -np.array([light.direction]) if sun else light.position_m - starts_m
                lengths_m = np.linalg.norm(offsets_m, axis=1, keepdims=True)
                towards = normalized(offsets_m).T
                rays = [self.lattice.towards_light(towards, radius_rad, *turn).T * lengths_m for turn in turns]
            self._rays[light] = [(starts_m, directions.astype(np.float32, order="C")) for directions in rays]
        return self._rays[light]


class ShadowCaster:
    def __init__(self, camera: Camera, surface: Surface, rig: LightRig) -> None:
        self._surface, self._rig, self._ambient = surface, rig, np.pi * float(LUMINANCE @ rig.ambient)
        self._fine, self._coarse = (_Receivers(camera, surface, px) for px in (_FINE_STRIDE_PX, _COARSE_STRIDE_PX))

    def shade(self, subject: Subject) -> np.ndarray:
        """A uint8 grey image of the whole view at a low resolution, which multiplies the photo's sRGB."""
        resting: list[Body] = []
        lifted: list[Body] = []
        for pieces in subject.objects:
            (resting if self._gap_m(pieces) < CONTACT_HEIGHT_M else lifted).extend(pieces)
        receivers = self._fine if resting else self._coarse

        def enlarged(coarse: np.ndarray) -> np.ndarray:
            return cv2.resize(coarse, receivers.reach.shape[::-1], interpolation=cv2.INTER_LINEAR)

        beams = [_lamp_beam(light, _centre_m(subject.objects[0])) for light in self._rig.lights]
        least = _LEAST_SHARE * (self._ambient + sum(beam.irradiance for beam in beams))
        sky = self._visibility_past_people(subject.crowd, None)
        for bodies, parts in ((resting, _SKY_AROUND), (lifted, _SKY_ABOVE)):
            sky *= 1 - self._sky_occlusion(bodies, parts)
        arriving, total = self._ambient * enlarged(sky), np.float32(self._ambient)
        for light, beam in zip(self._rig.lights, beams, strict=True):
            irradiance = receivers.irradiance(beam)
            total = total + irradiance
            if beam.irradiance > least:
                coarse = self._visibility_past_people(subject.crowd, light) * (
                    1 - self._occlusion(lifted, light, self._coarse)
                )
                irradiance = irradiance * enlarged(coarse) * (1 - self._occlusion(resting, light, receivers))
            arriving += irradiance
        kept = 1 - SHADOW_STRENGTH * np.clip((total - arriving) / (total + np.float32(1e-6)), 0, 1)
        if resting:
            kept *= np.maximum(1 - self._contact_shadow(resting), _DARKEST_CREASE)
        return to_bytes(cv2.pow(kept, self._rig.contrast / _GAMMA))

    def _gap_m(self, bodies: Sequence[Body]) -> float:
        normal = self._surface.normal.astype(np.float32)
        return min(float((normal @ body.points_m).min()) for body in bodies) + self._surface.camera_height_m

    def _occlusion(self, bodies: Sequence[Body], source: Light | _Beam, receivers: _Receivers) -> np.ndarray | float:
        """(H, W): the share of one light that objects keep from each point."""
        if not bodies:
            return 0.0
        surface, centre_m = self._surface, _centre_m(bodies)
        beam = _lamp_beam(source, centre_m) if isinstance(source, Light) else source
        # The coarse points could not show more.
        detail_m = max(self._gap_m(bodies) * beam.softness, _COARSE_DETAIL_M * (receivers is self._coarse))
        cells = Silhouette(bodies, LightView.towards(beam.towards, centre_m, beam.spread_per_m), detail_m)
        throw_m = surface.height_of(cells.points_m) / max(float(beam.towards @ surface.normal), 0.1)
        sigma_m = np.minimum(throw_m, _LONGEST_THROW_M) * beam.softness
        return receivers.reach * cells.shadow(cells.opacity, sigma_m, receivers.points_m)

    def _sky_occlusion(self, bodies: Sequence[Body], parts: tuple[tuple[float, ...], ...]) -> np.ndarray:
        beams = _sky_beams(parts, self._surface.normal, 1.0) if bodies else []
        lost = (self._coarse.irradiance(beam) * self._occlusion(bodies, beam, self._coarse) for beam in beams)
        return np.minimum(sum(lost, np.float32(0)), 1)

    def _contact_shadow(self, bodies: Sequence[Body]) -> np.ndarray:
        cells = Silhouette(bodies, LightView.towards(self._surface.normal, _centre_m(bodies)), 0)
        touching = np.exp(-np.abs(self._surface.height_of(cells.points_m)) / _CREASE_M).astype(np.float32)
        sigma_m = np.full_like(touching, _CREASE_M)
        # Opacity counts twice, since light does get under glass.
        return (
            _CREASE_STRENGTH
            * self._fine.reach
            * cells.shadow(cells.opacity**2 * touching, sigma_m, self._fine.points_m)
        )

    def _visibility_past_people(self, crowd: Crowd | None, light: Light | None) -> np.ndarray:
        """(H, W) on the coarse points: the share of a light, or with None of the sky, that people let by."""
        receivers = self._coarse
        if crowd is None:
            return np.ones_like(receivers.reach)
        blocked = np.zeros(receivers.reach.size, np.float32)
        for starts_m, rays in receivers.rays_to(light):
            blocked += crowd.triangles.blocked(
                starts_m, rays, far=np.inf if light is None or light.kind == "sun" else 1
            )
        share = receivers.lattice.pooled(blocked[None])[0] / receivers.pool_sizes / np.float32(_RAYS_AT_PEOPLE)
        blur_cells = _SKY_BLUR_CELLS if light is None else _LAMP_BLUR_CELLS
        return 1 - cv2.GaussianBlur(share.reshape(receivers.reach.shape), (0, 0), blur_cells)


def _centre_m(bodies: Sequence[Body]) -> np.ndarray:
    return np.mean([(body.points_m.min(axis=1) + body.points_m.max(axis=1)) / 2 for body in bodies], axis=0)


def _lamp_beam(light: Light, centre_m: np.ndarray) -> _Beam:
    towards, facing = incident(light, centre_m)
    irradiance = float(facing * (LUMINANCE @ light.color))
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

"""Skin, cloth and hair, shaded at the points where the label rays met them.

Light on an open surface is a formula at every pixel. What shadows and bounces take from it or add to it is smooth, and
comes from rays at a coarser lattice of the pixels. There is nothing to denoise.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from hoc_pipeline.backgrounds.light_rig import LUMINANCE, Light, incident
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.pictures.images import linear_from_srgb
from hoc_pipeline.rendering.albedo import interpolated
from hoc_pipeline.rendering.interleaving import Lattice
from hoc_pipeline.rendering.labels import Hits, Labels, rays_through
from hoc_pipeline.rendering.silhouettes import GLASS_OPACITY
from hoc_pipeline.rendering.subject import Crowd, Subject
from hoc_pipeline.rendering.surroundings import HORIZON_STEEPNESS, Surroundings, angular_radius_rad
from hoc_pipeline.rendering.textures import sample_bilinear

_LATTICE_POINTS = 16_000  # at most about this many cast rays
_SAME_SURFACE_M = 0.03
_LIFT_M = 0.0015  # rays start this far off the surface, whose facets are not where its normals say
_SHADOWED_LIGHTS = 3  # the strongest; any others are dimmed as the sky is
# A point that a ray from another meets is in a fold or between limbs, and gets this share of an open one's light.
_SHELTERED_SHARE = 0.4
_BOUNCE_CELL_PX = 4  # of the photo, averaged for each ray that meets it


@dataclass(frozen=True, eq=False)
class _Points:
    """(3, N) and (N,) float32."""

    positions_m: np.ndarray
    normals: np.ndarray
    to_eye: np.ndarray
    albedo: np.ndarray
    roughness: np.ndarray
    reflectance: np.ndarray  # head on


@dataclass(frozen=True, eq=False)
class _Lamp:
    towards: np.ndarray  # (3, N) or (3, 1) unit
    irradiance: np.ndarray  # (3, N) or (3, 1), on a card that faces it
    radius_rad: float


class MattShader:
    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._up, self._ambient, self._ground = (
            np.array(vector, np.float32) for vector in (surroundings.up, surroundings.ambient, surroundings.ground)
        )
        self._shell = Triangles(surroundings.vertices, surroundings.faces)
        self._shell_uv = surroundings.uv[surroundings.faces].mean(axis=1).T

    def shade(
        self, subject: Subject, view: Camera, labels: Labels, albedo: np.ndarray, backdrop: np.ndarray
    ) -> np.ndarray:
        """(h, w, 3) float32 linear light wherever the photo does not hide people, and 0 elsewhere.

        `albedo` is (h, w, 3). `backdrop` is the (H, W, 3) uint8 photo with their shadows, which bounces light at them.
        """
        assert subject.crowd is not None and labels.crowd is not None
        radiance, index = np.zeros((view.height * view.width, 3), np.float32), np.flatnonzero(labels.crowd_shown)
        if not index.size:
            return radiance.reshape(albedo.shape)
        rows, columns = np.divmod(index, view.width)
        points = _points(subject.crowd, view, labels.crowd, index, albedo)
        lamps = [_lamp(light, points.positions_m) for light in self._surroundings.lights]
        shares = self._visibility(subject, points, lamps, rows, columns, backdrop)
        sky_share, lamp_shares = shares[:3], shares[3:]

        facing = np.maximum(_dot(points.normals, points.to_eye), np.float32(0.02))
        sheen = _sheen(points, facing)
        diffuse = self._open_sky(self._up @ points.normals) * sky_share
        mirrored_up = 2 * facing * (self._up @ points.normals) - self._up @ points.to_eye
        glossy = self._open_sky(mirrored_up) * sky_share * sheen
        for number, lamp in enumerate(lamps):
            light = lamp.irradiance * (lamp_shares[number] if number < len(lamp_shares) else LUMINANCE @ sky_share)
            cosine = _lit_cosine(_dot(points.normals, lamp.towards), lamp.radius_rad)
            diffuse += light * (cosine / np.float32(np.pi))
            glossy += light * (cosine * _highlight(points, lamp, facing, cosine))
        radiance[index] = (points.albedo * diffuse * (1 - sheen) + glossy).T
        return radiance.reshape(albedo.shape)

    def unshadowed_radiance(self, normals: np.ndarray, near_m: np.ndarray) -> np.ndarray:
        """(3, N): the radiance of white cards with these normals, near a (3,) point, with nothing to shade them."""
        light = self._open_sky(self._up @ normals)
        for lamp in (_lamp(light, near_m[:, None]) for light in self._surroundings.lights):
            light += lamp.irradiance * np.maximum(_dot(normals, lamp.towards), 0) / np.float32(np.pi)
        return light

    def _open_sky(self, upward: np.ndarray) -> np.ndarray:
        """(3, N): the mean radiance over the hemispheres about directions that rise by these sines."""
        return self._ground[:, None] + (self._ambient - self._ground)[:, None] * (np.clip(upward, -1, 1) + 1) / 2

    def _visibility(
        self,
        subject: Subject,
        points: _Points,
        lamps: list[_Lamp],
        rows: np.ndarray,
        columns: np.ndarray,
        backdrop: np.ndarray,
    ) -> np.ndarray:
        """(3 + lamps, N): how much of the open sky's red, green and blue, and of each strong lamp, a point gets."""
        stride = int(np.ceil(np.sqrt(len(rows) / _LATTICE_POINTS)))
        chosen = np.flatnonzero((rows % stride == 0) & (columns % stride == 0))
        lamps = lamps[:_SHADOWED_LIGHTS]
        if not chosen.size:
            return np.ones((3 + len(lamps), len(rows)), np.float32)
        normals = points.normals[:, chosen]
        starts_m = points.positions_m[:, chosen] + np.float32(_LIFT_M) * normals
        lattice = Lattice(rows[chosen] // stride, columns[chosen] // stride, starts_m[2], _SAME_SURFACE_M)
        found, unhindered = self._sky_rays(subject, starts_m, lattice.towards_sky(normals), backdrop)
        for lamp in lamps:
            towards = lamp.towards[:, chosen] if lamp.towards.shape[1] > 1 else lamp.towards
            rays = lattice.towards_light(towards, lamp.radius_rad)
            weights = np.maximum(_dot(normals, rays), 0)
            found = np.vstack([found, weights * _transmittance(subject, starts_m, rays, np.flatnonzero(weights))])
            unhindered = np.vstack([unhindered, weights])
        sums = lattice.pooled(np.vstack([found, unhindered])) + np.float32(1e-4)
        return _upsample(sums[: len(found)] / sums[len(found) :], lattice, rows / stride, columns / stride)

    def _sky_rays(
        self, subject: Subject, starts_m: np.ndarray, rays: np.ndarray, backdrop: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(3, N) twice: the radiance that each ray finds, and what it would find with nothing but the sky around."""
        assert subject.crowd is not None
        unhindered = self._open_sky(self._up @ rays * np.float32(2 * HORIZON_STEEPNESS))
        crowd, shell = (target.cast(starts_m.T, rays.T) for target in (subject.crowd.triangles, self._shell))
        found, on_shell, on_crowd = unhindered.copy(), shell["t_hit"] < crowd["t_hit"], crowd["t_hit"] < shell["t_hit"]
        photo = cv2.resize(backdrop, None, fx=1 / _BOUNCE_CELL_PX, fy=1 / _BOUNCE_CELL_PX, interpolation=cv2.INTER_AREA)
        u, v = self._shell_uv[:, shell["primitive_ids"][on_shell]]
        pixels = ((1 - v) * photo.shape[0]).astype(int), (u * photo.shape[1]).astype(int)
        found[:, on_shell] = linear_from_srgb(photo)[pixels].T

        normals = crowd["primitive_normals"][on_crowd].T
        normals = normals * -np.sign(_dot(normals, rays[:, on_crowd]))
        light = self.unshadowed_radiance(normals, starts_m.mean(axis=1))
        albedos = np.array([mean_albedo(part) for part in subject.crowd.parts], np.float32)
        albedo = albedos[subject.crowd.face_parts[crowd["primitive_ids"][on_crowd]]].T
        found[:, on_crowd] = _SHELTERED_SHARE * albedo * light
        return found, unhindered


@lru_cache(64)
def mean_albedo(part: Part) -> np.ndarray:
    texture = part.material.texture
    pattern = 1 if texture is None else linear_from_srgb(cv2.resize(texture, (13, 13))).mean(axis=(0, 1))
    return np.multiply(part.material.color, pattern) * (1 if part.colors is None else part.colors[::7].mean(axis=0))


def _points(crowd: Crowd, view: Camera, hits: Hits, index: np.ndarray, albedo: np.ndarray) -> _Points:
    faces, weights = hits.at(index)
    corners = np.ascontiguousarray(crowd.faces.take(faces, axis=0).T, np.intp)
    normals = _unit(interpolated(np.concatenate([part.normals for part in crowd.parts]), corners, weights))
    rays = np.ascontiguousarray(rays_through(view, *np.divmod(index, view.width)).T)
    depth_m, to_eye = hits.depth_m.take(index), _unit(-rays)
    # The inside of a sleeve or a hat is lit as its own side is. At an outline, normals turn away only a little.
    normals *= np.where(_dot(normals, to_eye) < -0.25, np.float32(-1), np.float32(1))
    finishes = [
        (part.material.roughness, ((part.material.ior - 1) / (part.material.ior + 1)) ** 2) for part in crowd.parts
    ]
    roughness, reflectance = np.array(finishes, np.float32).T.take(crowd.face_parts.take(faces), axis=1)
    albedo = np.ascontiguousarray(albedo.reshape(-1, 3).take(index, axis=0).T)
    return _Points(rays * depth_m, normals, to_eye, albedo, roughness, reflectance)


def _lamp(light: Light, positions_m: np.ndarray) -> _Lamp:
    towards, irradiance = incident(light, positions_m[:, :1].T if light.kind == "sun" else positions_m.T)
    colored = np.outer(light.color, irradiance).astype(np.float32)
    radius_rad = angular_radius_rad(light, positions_m.mean(axis=1))
    return _Lamp(np.reshape(towards, (-1, 3)).T.astype(np.float32), colored, radius_rad)


def _transmittance(subject: Subject, starts_m: np.ndarray, rays: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """(N,): the share of light that comes down each (3, N) ray. Only those at the indices `lit` are cast."""
    assert subject.crowd is not None
    passing = np.zeros(rays.shape[1], np.float32)
    lit = lit[~subject.crowd.triangles.blocked(starts_m[:, lit].T, rays[:, lit].T)]
    passing[lit] = 1
    starts_m, rays = starts_m[:, lit], _unit(rays[:, lit])
    for body in subject.bodies:
        low_m, high_m = body.points_m.min(axis=1), body.points_m.max(axis=1)
        to_centre_m, radius_m = (low_m + high_m)[:, None] / 2 - starts_m, np.linalg.norm(high_m - low_m) / 2
        near = _dot(to_centre_m, to_centre_m) - np.maximum(_dot(to_centre_m, rays), 0) ** 2 < radius_m**2
        if near.any():
            blocked = lit[near][body.blocks(starts_m[:, near].T, rays[:, near].T)]
            passing[blocked] *= 1 - GLASS_OPACITY if body.shape.clear else 0
    return passing


def _upsample(values: np.ndarray, lattice: Lattice, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(C, n) values at the lattice's points, interpolated at N places among them; 1 far from all."""
    grid = np.zeros((lattice.rows.max() + 1, lattice.columns.max() + 1, len(values) + 1), np.float32)
    grid[lattice.rows, lattice.columns] = np.vstack([values, np.ones_like(values[:1])]).T
    # Pooling leaves steps from one ray to the next, which this rounds off.
    found = sample_bilinear(cv2.GaussianBlur(grid, (3, 3), 0), columns, rows, cv2.BORDER_REPLICATE)
    found = np.ascontiguousarray(found.T) + np.float32(1e-5)
    return found[:-1] / found[-1]


def _lit_cosine(cosine: np.ndarray, radius_rad: float) -> np.ndarray:
    """The cosine to a light's middle, rounded off where part of its disc has set."""
    sine = np.float32(max(np.sin(radius_rad), 1e-3))
    return np.maximum(cosine, np.clip(cosine + sine, 0, 2 * sine) ** 2 / (4 * sine))


def _sheen(points: _Points, facing: np.ndarray) -> np.ndarray:
    """The share of even light that a rough dielectric reflects off its surface: Schlick's, fading with roughness."""
    smoothness = 1 - points.roughness
    grazing = np.square(np.square(1 - facing)) * (1 - facing) * (smoothness * smoothness + np.float32(0.03))
    return points.reflectance * (1 - np.float32(0.3) * points.roughness) + grazing * (points.reflectance > 0)


def _highlight(points: _Points, lamp: _Lamp, facing: np.ndarray, cosine: np.ndarray) -> np.ndarray:
    """GGX's reflectance towards the eye, widened by the lamp's size."""
    halfway = _unit(lamp.towards + points.to_eye)
    width = np.square(np.square(points.roughness)) + np.float32(np.sin(lamp.radius_rad) ** 2 / 8 + 1e-4)
    density = width / (np.float32(np.pi) * np.square(np.square(_dot(points.normals, halfway)) * (width - 1) + 1))
    unmasked = [side + np.sqrt(width + (1 - width) * side * side) for side in (facing, cosine)]
    slant = 1 - _dot(halfway, points.to_eye)
    fresnel = points.reflectance + (points.reflectance > 0) * np.square(np.square(slant)) * slant
    return density * fresnel / (unmasked[0] * unmasked[1])


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.maximum(_dot(vectors, vectors), np.float32(1e-12)))

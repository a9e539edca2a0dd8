"""The photo as geometry, for glass to show, shiny things to reflect and light to bounce from."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.light_rig import Light, LightRig, Vector, as_vector, incident
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.pose import frame_with_z
from hoc_pipeline.rendering.response import Response

# Real horizons are cluttered, and a sharp one would draw a line across everything shiny.
HORIZON_STEEPNESS = 4.0
# A room's light comes from a few lamps and windows. Matt things cannot tell, but glass under an even sky is grey.
FIXTURE_SHARE = 0.4  # of the ambient light
_FIXTURE_SINES = (0.05, 0.3, 0.6, 0.9)  # of their elevations
_FIXTURE_RADII_RAD = (0.1, 0.2)
_GRID_STRIDE_PX = 10  # only the shape is this coarse; the texture is the whole photo
_LAMP_FADE = 0.1
_SINK_M = 0.0005  # so that a base standing on the surface does not lie in the same plane
_SMALLEST_GLINT_RAD = 0.08  # a smaller one would fall between the rays


@dataclass(frozen=True)
class DiscLight:
    """A light as a disc in the sky, for glass to reflect."""

    towards: Vector
    cos_radius: float
    radiance: Vector  # its mean
    fade: float  # the share of its area over which it fades out


@dataclass(frozen=True, eq=False)
class Surroundings:
    vertices: np.ndarray  # (V, 3) in the camera frame
    faces: np.ndarray  # (F, 3)
    uv: np.ndarray  # (V, 2) into the photo
    response: Response
    up: Vector
    ground: Vector  # the surface's mean radiance, which stands for all that is below the horizon and out of view
    ambient: Vector
    lights: tuple[Light, ...]
    glints: tuple[DiscLight, ...]
    fixtures: tuple[DiscLight, ...]  # lamps and windows that only glass shows


def surroundings_of(background: Background, surface: Surface, rig: LightRig) -> Surroundings:
    height, width = background.camera.shape
    rows, columns = (np.linspace(0, n - 1, n // _GRID_STRIDE_PX + 2).round().astype(int) for n in (height, width))
    grid = np.ix_(rows, columns)
    vertices = background.camera.rays()[grid] * surface.scene_depth_m[grid][..., None] - _SINK_M * surface.normal
    uv = np.stack(np.meshgrid((columns + 0.5) / width, 1 - (rows + 0.5) / height), axis=-1)
    index = np.arange(rows.size * columns.size).reshape(rows.size, columns.size)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    centre_m = np.median(
        background.camera.rays()[surface.mask][::7] * surface.scene_depth_m[surface.mask][::7, None], axis=0
    )
    response = Response.of(rig, centre_m, surface.normal)
    ground = response.light(background.rgb[surface.mask][::7]).mean(axis=0, dtype=float)
    return Surroundings(
        vertices=vertices.reshape(-1, 3),
        faces=faces,
        uv=uv.reshape(-1, 2),
        response=response,
        up=as_vector(surface.normal),
        ground=as_vector(ground),
        ambient=rig.ambient,
        lights=rig.lights,
        glints=tuple(_disc_light(light, centre_m) for light in rig.lights),
        fixtures=_fixtures(background.name, rig.ambient, surface.normal),
    )


def angular_radius_rad(light: Light, point_m: np.ndarray) -> float:
    """How large the light looks from a point, as a disc, up to 60 degrees."""
    if light.kind == "sun":
        return float(np.radians(min(light.angle_deg / 2, 60)))
    radius_m = np.sqrt(np.prod(light.size_m) / np.pi) if light.kind == "area" else light.size_m[0] / 2
    return float(min(np.arctan2(radius_m, np.linalg.norm(light.position_m - point_m)), np.radians(60)))


def _fixtures(name: str, ambient: Vector, up: np.ndarray) -> tuple[DiscLight, ...]:
    """Invented, and the same in every frame of a photo."""
    rng, sines = derive_rng("fixtures", name), np.array(_FIXTURE_SINES)
    turns_rad, radii_rad = rng.uniform(0, 2 * np.pi, len(sines)), rng.uniform(*_FIXTURE_RADII_RAD, len(sines))
    level = np.sqrt(1 - sines**2)
    directions = np.stack([level * np.cos(turns_rad), level * np.sin(turns_rad), sines], axis=1) @ frame_with_z(up).T
    radiance = as_vector(np.array(ambient) * FIXTURE_SHARE / (1 - np.cos(radii_rad)).sum())
    return tuple(
        DiscLight(as_vector(d), float(np.cos(r)), radiance, 1.0) for d, r in zip(directions, radii_rad, strict=True)
    )


def _disc_light(light: Light, point_m: np.ndarray) -> DiscLight:
    towards, irradiance = incident(light, point_m)
    radius_rad = max(angular_radius_rad(light, point_m), _SMALLEST_GLINT_RAD)
    radiance = np.array(light.color) * irradiance / (np.pi * np.sin(radius_rad) ** 2)
    return DiscLight(as_vector(towards), float(np.cos(radius_rad)), as_vector(radiance), _LAMP_FADE)

"""The photo as geometry, for glass to show, shiny things to reflect and light to bounce from."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.light_rig import Light, LightRig, Vector, as_vector, incident
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.pictures.images import linear_from_srgb

# Real horizons are cluttered, and a sharp one would draw a line across everything shiny.
HORIZON_STEEPNESS = 4.0
_GRID_STRIDE_PX = 10  # only the shape is this coarse; the texture is the whole photo
_SINK_M = 0.0005  # so that a base standing on the surface does not lie in the same plane
_SMALLEST_GLINT_RAD = 0.08  # a smaller one would fall between the rays


@dataclass(frozen=True)
class Glint:
    """A light as a disc in the sky, for glass to reflect."""

    towards: Vector
    cos_radius: float
    radiance: Vector


@dataclass(frozen=True, eq=False)
class Surroundings:
    vertices: np.ndarray  # (V, 3) in the camera frame
    faces: np.ndarray  # (F, 3)
    uv: np.ndarray  # (V, 2) into `rgb`
    rgb: np.ndarray  # (H, W, 3) uint8
    up: Vector
    ground: Vector  # the surface's mean radiance, which stands for all that is below the horizon and out of view
    ambient: Vector
    lights: tuple[Light, ...]
    glints: tuple[Glint, ...]


def surroundings_of(background: Background, surface: Surface, rig: LightRig) -> Surroundings:
    height, width = background.camera.shape
    rows, columns = (np.linspace(0, n - 1, n // _GRID_STRIDE_PX + 2).round().astype(int) for n in (height, width))
    grid = np.ix_(rows, columns)
    vertices = background.camera.rays()[grid] * surface.scene_depth_m[grid][..., None] - _SINK_M * surface.normal
    uv = np.stack(np.meshgrid((columns + 0.5) / width, 1 - (rows + 0.5) / height), axis=-1)
    index = np.arange(rows.size * columns.size).reshape(rows.size, columns.size)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    ground = linear_from_srgb(background.rgb[surface.mask][::7]).mean(axis=0, dtype=float)
    centre_m = np.median(
        background.camera.rays()[surface.mask][::7] * surface.scene_depth_m[surface.mask][::7, None], axis=0
    )
    return Surroundings(
        vertices=vertices.reshape(-1, 3),
        faces=faces,
        uv=uv.reshape(-1, 2),
        rgb=background.rgb,
        up=as_vector(surface.normal),
        ground=as_vector(ground),
        ambient=rig.ambient,
        lights=rig.lights,
        glints=tuple(_glint(light, centre_m) for light in rig.lights),
    )


def angular_radius_rad(light: Light, point_m: np.ndarray) -> float:
    """How large the light looks from a point, as a disc, up to 60 degrees."""
    if light.kind == "sun":
        return float(np.radians(min(light.angle_deg / 2, 60)))
    radius_m = np.sqrt(np.prod(light.size_m) / np.pi) if light.kind == "area" else light.size_m[0] / 2
    return float(min(np.arctan2(radius_m, np.linalg.norm(light.position_m - point_m)), np.radians(60)))


def _glint(light: Light, point_m: np.ndarray) -> Glint:
    towards, irradiance = incident(light, point_m)
    radius_rad = max(angular_radius_rad(light, point_m), _SMALLEST_GLINT_RAD)
    radiance = np.array(light.color) * irradiance / (np.pi * np.sin(radius_rad) ** 2)
    return Glint(as_vector(towards), float(np.cos(radius_rad)), as_vector(radiance))

"""The photo as geometry, for glass to show, shiny things to reflect and light to bounce from."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.light_rig import Vector, as_vector
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.images import linear_from_srgb

_GRID_STRIDE_PX = 10  # only the shape is this coarse; the texture is the whole photo
_SINK_M = 0.0005  # so that a base standing on the surface does not lie in the same plane


@dataclass(frozen=True, eq=False)
class Surroundings:
    vertices: np.ndarray  # (V, 3) in the camera frame
    faces: np.ndarray  # (F, 3)
    uv: np.ndarray  # (V, 2) into `rgb`
    rgb: np.ndarray  # (H, W, 3) uint8
    up: Vector
    ground: Vector  # the surface's mean radiance, which stands for all that is below the horizon and out of view


def surroundings_of(background: Background, surface: Surface) -> Surroundings:
    height, width = background.camera.shape
    rows, columns = (np.linspace(0, n - 1, n // _GRID_STRIDE_PX + 2).round().astype(int) for n in (height, width))
    grid = np.ix_(rows, columns)
    vertices = background.camera.rays()[grid] * surface.scene_depth_m[grid][..., None] - _SINK_M * surface.normal
    uv = np.stack(np.meshgrid((columns + 0.5) / width, 1 - (rows + 0.5) / height), axis=-1)
    index = np.arange(rows.size * columns.size).reshape(rows.size, columns.size)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    ground = linear_from_srgb(background.rgb[surface.mask][::7]).mean(axis=0, dtype=float)
    return Surroundings(
        vertices.reshape(-1, 3), faces, uv.reshape(-1, 2), background.rgb, as_vector(surface.normal), as_vector(ground)
    )

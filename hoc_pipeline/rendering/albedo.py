"""Base colour through the pixel filter, from one ray a pixel.

Print and weave are finer than the paths that a frame can afford. But a triangle says how its texture moves from one
pixel to the next, so lookups over the pixel's footprint filter it at any slant, with no more rays.
"""

from functools import lru_cache

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.pictures.images import linear_from_srgb
from hoc_pipeline.rendering.foreground import LABEL_DEPTH_UNIT_M
from hoc_pipeline.rendering.labels import NEAREST_M, PIXEL_FILTER_SIGMA_PX, Hits, Labels, filter_offsets_px
from hoc_pipeline.rendering.subject import Shape, Subject
from hoc_pipeline.rendering.textures import STEPS_PER_OCTAVE, mip_level, mipmap, sample_bilinear

_SHEEN = 0.15  # added to albedo, since even black paint reflects, and more at a slant
_TAPS = 12
_TEXEL_PX = 0.42  # of the mipmap that they read
_FINER_SHARE = 0.25  # of a part's pixels would be better served by a finer one
_LONGEST_STEP_TEXELS = 16  # from one pixel to the next. A triangle that is seen edge on ends before its footprint does
_CREASE_SLOPE = 1.5  # a change in the slope of depth by this much is an edge, beyond which a texture does not go on
_KEPT_MIPMAPS = 64  # a few frames' worth, since a scan's texture takes longer to shrink than a frame to draw
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def crowd_albedo(subject: Subject, view: Camera, labels: Labels) -> np.ndarray:
    """(h, w, 3) float32 linear, wherever the photo does not hide people, and 0 elsewhere."""
    albedo = np.zeros((view.height * view.width, 3), np.float32)
    if subject.crowd and labels.crowd:
        index = np.flatnonzero(labels.crowd_shown)
        albedo[index] = _albedo(subject.crowd, subject.crowd.points_m, view, labels.crowd, index)
    return albedo.reshape(*view.shape, 3)


def remodulate(
    color: np.ndarray, blurred: np.ndarray, people: np.ndarray, subject: Subject, view: Camera, labels: Labels
) -> None:
    """Swaps the `blurred` albedo that `color` was lit with for the filtered one, in place, away from edges.

    Those two are (h, w, 3) and premultiplied. `people` is from `crowd_albedo`, and is written to.
    """
    albedo, surfaces = people, np.zeros(view.shape, np.int16)  # a number for each opaque part that shows
    for number, (body, hits) in enumerate(zip(subject.bodies, labels.bodies, strict=True), start=1):
        if not body.shape.clear and any(part.material.texture is not None for part in body.shape.parts):
            shown = _in_front(hits, labels)
            index = np.flatnonzero(shown)
            albedo[hits.window.slices][shown] = _albedo(body.shape, body.points_m, view, hits, index)
            surfaces[hits.window.slices][shown] = 256 * number + body.shape.face_parts.take(hits.faces.take(index))
    if subject.crowd and labels.crowd:
        index = np.flatnonzero(_in_front(labels.crowd, labels))
        surfaces.put(index, 1 + subject.crowd.face_parts.take(labels.crowd.faces.take(index)))
    alone = (surfaces > 0) & (cv2.morphologyEx(surfaces, cv2.MORPH_GRADIENT, _CROSS) == 0) & (labels.alpha == 1)
    index = np.flatnonzero(alone)
    bend_m, depth_m = cv2.Laplacian(labels.depth_m, -1).take(index), labels.depth_m.take(index)
    index = index[np.abs(bend_m) < depth_m * np.float32(_CREASE_SLOPE / view.fx)]
    lit, wanted, used = (image.reshape(-1, 3).take(index, axis=0) for image in (color, albedo, blurred))
    color.reshape(-1, 3)[index] = lit * (wanted + np.float32(_SHEEN)) / (used + np.float32(_SHEEN))


def interpolated(values: np.ndarray, corners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(C, N): (V, C) values of vertices, between (3, N) of them, with the (2, N) weights of the second and third."""
    first, second, third = np.ascontiguousarray(values.T, np.float32).take(corners, axis=1).swapaxes(0, 1)
    return first + (second - first) * weights[0] + (third - first) * weights[1]


def _in_front(hits: Hits, labels: Labels) -> np.ndarray:
    return np.abs(hits.depth_m - labels.depth_m[hits.window.slices]) < LABEL_DEPTH_UNIT_M


def _albedo(shape: Shape, points_m: np.ndarray, view: Camera, hits: Hits, index: np.ndarray) -> np.ndarray:
    """(N, 3) at those flat indices of the hits. `points_m` are the shape's (3, V) vertices in the camera frame."""
    faces, weights = hits.at(index)
    albedo, parts = np.empty((len(faces), 3), np.float32), shape.face_parts.take(faces)
    pixels = points_m[:2] / np.maximum(points_m[2], NEAREST_M) * np.array([[view.fx], [view.fy]], np.float32)
    first_vertex = 0
    for number, part in enumerate(shape.parts):
        if (on := np.flatnonzero(parts == number)).size:
            corners = np.ascontiguousarray(shape.faces.take(faces.take(on), axis=0).T, np.intp)
            own, color = weights.take(on, axis=1), np.array(part.material.color, np.float32)
            if part.colors is not None:
                color = color * interpolated(part.colors, corners - first_vertex, own).T
            if part.material.texture is not None:
                color = color * _filtered_texture(part, corners - first_vertex, own, pixels.take(corners, axis=1))
            albedo[on] = color
        first_vertex += len(part.vertices)
    return albedo


def _filtered_texture(part: Part, corners: np.ndarray, weights: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """(N, 3) linear. `pixels` are (2, 3, N): where the corners are in the image."""
    texture = part.material.texture
    assert texture is not None
    uv = np.zeros_like(pixels) if part.uv is None else np.ascontiguousarray(part.uv.T, np.float32).take(corners, axis=1)
    first, second = uv[:, 1] - uv[:, 0], uv[:, 2] - uv[:, 0]
    (x1, y1), (x2, y2) = pixels[:, 1] - pixels[:, 0], pixels[:, 2] - pixels[:, 0]
    area = x1 * y2 - x2 * y1
    area[np.abs(area) < 1e-9] = 1e-9
    per_column, per_row = (first * y2 - second * y1) / area, (second * x1 - first * x2) / area

    uv_areas = np.sort(np.abs(per_column[0] * per_row[1] - per_column[1] * per_row[0])[:: 1 + len(area) // 200])
    uv_per_px = max(float(np.sqrt(uv_areas[int(_FINER_SHARE * len(uv_areas))])), 1e-9)
    level = mip_level(texture, _TEXEL_PX * uv_per_px)
    small = _color_mipmap(part.material, level)
    # Averaging down and interpolating have spread each tap already, by half a texel.
    spread_px2 = (_TEXEL_PX / 2) ** 2 * (1 - 4 ** (-level / STEPS_PER_OCTAVE))
    offsets_px = filter_offsets_px(_TAPS) * np.sqrt(1 - spread_px2 / PIXEL_FILTER_SIGMA_PX**2)

    texels_per_uv = np.array([[small.shape[1]], [-small.shape[0]]], np.float32)
    centres = uv[:, 0] + first * weights[0] + second * weights[1]
    centres = (centres - np.floor(centres) - np.array([[0], [1]], np.float32)) * texels_per_uv - np.float32(0.5)
    steps = (np.clip(it * texels_per_uv, -_LONGEST_STEP_TEXELS, _LONGEST_STEP_TEXELS) for it in (per_column, per_row))
    x, y = np.column_stack([offsets_px, np.ones(_TAPS)]).astype(np.float32) @ np.stack([*steps, centres], axis=1)
    taps = linear_from_srgb(sample_bilinear(small, x.ravel(), y.ravel(), cv2.BORDER_WRAP))
    return taps.reshape(_TAPS, -1, 3).sum(axis=0) / np.float32(_TAPS)


@lru_cache(_KEPT_MIPMAPS)
def _color_mipmap(material: Material, level: int) -> np.ndarray:
    assert material.texture is not None
    return mipmap(material.texture, level, is_color=True)

"""Exact masks and depths from one ray through each pixel centre, and how much of each outline pixel is covered."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import transform_points
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER, LABEL_DEPTH_UNIT_M, PHOTO, DepthPatch
from hoc_pipeline.rendering.quality import Quality
from hoc_pipeline.rendering.subject import Crowd, Subject

# A base that stands on the plane is at the plane's own depth, so rounding alone must not hide it.
CONTACT_TOLERANCE_M = 0.001
# The standard deviation of Cycles' default pixel filter, Blackman-Harris of width 1.5.
PIXEL_FILTER_SIGMA_PX = 0.417
# With shortcuts, Cycles draws a holding arm this far from its container's box, and fades it out between the two.
_TRACED_REACH_M = (0.17, 0.22)
_EDGE_FILTER = np.array([0.1875, 0.625, 0.1875], np.float32)
NEAREST_M = 1e-3
_COARSE_STRIDE_PX = 4
_BODY_OUTLINE_RAYS = 6  # in each pixel of an outline that Cycles has no part in
_CAMERA_CENTRE = np.zeros(3, np.float32)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Hits:
    """Where each pixel's ray meets one shape, whatever stands in front of it."""

    window: Window  # of the labels' window
    depth_m: np.ndarray  # (h, w) float32, inf for a miss
    faces: np.ndarray  # (h, w) int32
    weights: np.ndarray  # (h, w, 2) float32: those of the face's second and third corners

    def at(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (N,) faces and (2, N) weights at flat indices of pixels."""
        return self.faces.take(index), np.ascontiguousarray(self.weights.reshape(-1, 2).take(index, axis=0).T)


@dataclass(frozen=True, eq=False)
class Labels:
    """(h, w) arrays over `window`. Depths are float32 z on the label grid, 0 for none."""

    window: Window
    instances: np.ndarray  # these four are as in `Foreground`
    holders: np.ndarray
    depth_m: np.ndarray
    amodal: tuple[DepthPatch, ...]
    glass_mask: np.ndarray  # pixels whose nearest surface is clear
    opaque_depth_m: np.ndarray  # the nearest surface that is not clear, unless the photo hides it
    bodies: tuple[Hits, ...]  # one for each of the subject's
    crowd: Hits | None
    crowd_shown: np.ndarray  # where people are in front of the photo, whatever else hides them
    unoccluded: np.ndarray  # float32 0..1: the share of each pixel that the photo's own things leave open
    alpha: np.ndarray  # float32 0..1: the share of each pixel's filter that meets the subject in front of the photo
    traced_alpha: np.ndarray  # the part of it that Cycles draws

    @property
    def visible(self) -> np.ndarray:
        return self.instances != PHOTO


def cast_labels(
    subject: Subject, camera: Camera, scene_depth_m: np.ndarray, margin_px: int, quality: Quality
) -> Labels:
    """The labels over the subject's rectangle plus a margin. `scene_depth_m` is (H, W) and hides what is behind it."""
    crowd = subject.crowd
    points_m = [body.points_m for body in subject.bodies] + ([crowd.points_m] if crowd else [])
    bounds = np.array([pixel_bounds(points, camera) for points in points_m])
    window = window_between(bounds[:, 0].min(axis=0) - margin_px, bounds[:, 1].max(axis=0) + margin_px, camera)
    view, bounds = camera.cropped(window), bounds - (window.left, window.top)

    front, opaque = np.full((2, *window.shape), np.inf, np.float32)
    instances, holders = np.zeros((2, *window.shape), np.uint8)
    traced, hits = np.zeros(window.shape, np.float32), None
    limit_m = scene_depth_m[window.slices] + np.float32(CONTACT_TOLERANCE_M)
    if crowd:
        hits = _cast_at_crowd(crowd, view)
        front[:] = opaque[:] = hits.depth_m
        met = np.isfinite(front)
        faces = hits.faces[met]
        instances[met], holders[met] = crowd.numbers[faces], crowd.holders[faces]
        arms = holders > 0 if has_matt(subject, quality) else met
        traced[arms] = _traced_share(
            subject, rays_through(view, *np.nonzero(arms)) * front[arms, None], holders[arms], quality
        )

    amodal, on_bodies = np.full((subject.containers, *window.shape), np.inf, np.float32), []
    for body, (low, high) in zip(subject.bodies, bounds, strict=False):
        around = window_between(low, high, view)
        within = around.slices
        found = body.cast(_CAMERA_CENTRE, rays_through(view, *np.ogrid[within]))
        depth_m = found["t_hit"]
        on_bodies.append(Hits(around, depth_m, found["primitive_ids"].view(np.int32), found["primitive_uvs"]))
        nearer = np.isfinite(depth_m) & (depth_m <= front[within])
        for image, value in ((front, depth_m), (instances, body.number), (holders, 0), (traced, 1)):
            np.copyto(image[within], value, where=nearer)
        if not body.shape.clear:
            np.minimum(opaque[within], depth_m, out=opaque[within])
        if (index := body.number - FIRST_CONTAINER) < subject.containers:
            np.minimum(amodal[index][within], depth_m, out=amodal[index][within])

    hit, visible = np.isfinite(front), front <= limit_m
    # A pixel on the outline whose centre misses goes with its neighbours.
    unhidden = visible | ~hit & (dilated(visible) | ~dilated(hit))
    alpha, fine = hit.astype(np.float32), dilated(traced > 0)
    outline = (_boundary(hit) | _boundary(traced > 0)) & dilated(unhidden)
    for pixels, count in ((outline & fine, quality.outline_rays), (outline & ~fine, _BODY_OUTLINE_RAYS)):
        rows, columns = np.divmod(np.flatnonzero(pixels), view.width)
        by_people = dilated(np.isfinite(hits.depth_m))[rows, columns] if hits else np.zeros(len(rows), bool)
        offsets_px = filter_offsets_px(count)
        rays = rays_through(view, rows[:, None] + offsets_px[:, 1], columns[:, None] + offsets_px[:, 0])
        by_bodies = ((columns, rows) > bounds[:, 0, :, None] - 2) & ((columns, rows) < bounds[:, 1, :, None] + 2)
        alpha[rows, columns], traced[rows, columns] = _coverage(
            subject, rays, by_bodies.all(axis=1), by_people, quality
        )
    # The photo's depth has an edge only to the nearest pixel.
    unoccluded = cv2.sepFilter2D(unhidden.view(np.uint8), cv2.CV_32F, _EDGE_FILTER, _EDGE_FILTER)
    unoccluded = unoccluded * (unhidden | dilated(visible))
    return Labels(
        window=window,
        instances=instances * visible,
        holders=holders * visible,
        depth_m=_quantized(front, visible),
        amodal=tuple(_patch(window, depth_m) for depth_m in amodal),
        glass_mask=visible & (front < opaque),
        opaque_depth_m=_quantized(opaque, opaque <= limit_m),
        bodies=tuple(on_bodies),
        crowd=hits,
        crowd_shown=hits.depth_m <= limit_m if hits else np.zeros(window.shape, bool),
        unoccluded=unoccluded,
        alpha=alpha * unoccluded,
        traced_alpha=traced * unoccluded,
    )


def has_matt(subject: Subject, quality: Quality) -> bool:
    """Whether any of it is shaded without Cycles. An arm with no body is too little to be worth that."""
    return quality.shortcuts and subject.crowd is not None and bool(subject.crowd.rest)


def dilated(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), _NEIGHBOURS).view(bool)


def _boundary(mask: np.ndarray) -> np.ndarray:
    return dilated(mask) & dilated(~mask)


def _cast_at_crowd(crowd: Crowd, view: Camera) -> Hits:
    """People leave most of their rectangle empty, so rays go only near their vertices and a coarse grid's hits."""
    rows, columns = np.indices([-(-side // _COARSE_STRIDE_PX) for side in view.shape])
    near = crowd.triangles.blocked(
        _CAMERA_CENTRE, rays_through(view, (rows + 0.5) * _COARSE_STRIDE_PX, (columns + 0.5) * _COARSE_STRIDE_PX)
    )
    x, y, z = crowd.points_m[:, crowd.points_m[2] > NEAREST_M]
    cells = np.stack([y / z * view.fy + view.cy, x / z * view.fx + view.cx]) // _COARSE_STRIDE_PX
    near[tuple(cells[:, ((cells >= 0) & (cells < np.array(near.shape)[:, None])).all(axis=0)].astype(int))] = True
    near = (
        dilated(near).repeat(_COARSE_STRIDE_PX, axis=0).repeat(_COARSE_STRIDE_PX, axis=1)[: view.height, : view.width]
    )

    index = np.flatnonzero(near)
    depth_m, faces = np.full(view.shape, np.inf, np.float32), np.zeros(view.shape, np.int32)
    weights = np.zeros((*view.shape, 2), np.float32)
    if index.size:
        found = crowd.triangles.cast(_CAMERA_CENTRE, rays_through(view, *np.divmod(index, view.width)))
        depth_m.put(index, found["t_hit"])
        faces.put(index, np.maximum(found["primitive_ids"].view(np.int32), 0))
        weights.view(np.uint64).put(index, found["primitive_uvs"].view(np.uint64))
    return Hits(Window(0, 0, view.width, view.height), depth_m, faces, weights)


def rays_through(view: Camera, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(..., 3) float32 with z = 1, as `Camera.rays` gives them."""
    rays = np.ones((*np.broadcast_shapes(rows.shape, columns.shape), 3), np.float32)
    rays[..., 0], rays[..., 1] = (columns - view.cx) / view.fx, (rows - view.cy) / view.fy
    return rays


def _traced_share(subject: Subject, points_m: np.ndarray, holders: np.ndarray, quality: Quality) -> np.ndarray:
    """(N,): how much of the colour of each (N, 3) point on people is Cycles'."""
    if not has_matt(subject, quality):
        return np.ones(len(points_m), np.float32)
    shares = np.zeros(len(points_m), np.float32)
    for number in np.unique(holders[holders > 0]):
        pieces, holding = subject.objects[number - FIRST_CONTAINER], holders == number
        half_size_m = np.max([body.shape.reach_m for body in pieces], axis=0)
        local_m = transform_points(pieces[0].body_from_camera, points_m[holding])
        gap_m = np.linalg.norm(np.maximum(np.abs(local_m) - half_size_m, 0), axis=1)
        shares[holding] = np.interp(gap_m, _TRACED_REACH_M, (1, 0))
    return shares


def pixel_bounds(points_m: np.ndarray, camera: Camera) -> np.ndarray:
    """(2, 2): the lowest and highest (u, v) of (3, V) vertices."""
    if points_m[2].min() < NEAREST_M:
        return np.array([(0, 0), (camera.width, camera.height)])
    slopes = points_m[:2] / points_m[2]
    return np.array([slopes.min(axis=1), slopes.max(axis=1)]) * (camera.fx, camera.fy) + (camera.cx, camera.cy)


def window_between(low: np.ndarray, high: np.ndarray, camera: Camera) -> Window:
    """The pixels between two (u, v) corners, held inside the image and never empty."""
    last = (camera.width - 1, camera.height - 1)
    (left, top), (right, bottom) = np.clip([np.floor(low), np.ceil(high)], 0, last).astype(int).tolist()
    return Window(left, top, right + 1, bottom + 1)


def _quantized(depth_m: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return np.rint(np.where(mask, depth_m, 0) * np.float32(1 / LABEL_DEPTH_UNIT_M)) * np.float32(LABEL_DEPTH_UNIT_M)


def _patch(window: Window, depth_m: np.ndarray) -> DepthPatch:
    tight = DepthPatch.trimmed(window, np.where(np.isfinite(depth_m), depth_m, 0))
    return DepthPatch(tight.window, _quantized(tight.depth_m, tight.depth_m > 0))


@cache
def filter_offsets_px(count: int) -> np.ndarray:
    """(N, 2) points on a golden spiral, spread as the pixel filter is, with their mean at the pixel's centre."""
    index = np.arange(count)
    radius = np.sqrt(-2 * np.log(1 - (index + 0.5) / count))
    angle = index * np.pi * (3 - np.sqrt(5))
    offsets = radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1)
    offsets -= offsets.mean(axis=0)
    return offsets / offsets.std(axis=0) * PIXEL_FILTER_SIGMA_PX


def _coverage(
    subject: Subject, rays: np.ndarray, by_bodies: np.ndarray, by_people: np.ndarray, quality: Quality
) -> tuple[np.ndarray, np.ndarray]:
    """The alpha and the traced alpha of N pixels, from (N, K, 3) rays and (N,) masks of what each might meet.

    Cycles' own alpha is as noisy as its few samples, and more rays along the outline cost little.
    """
    front = np.full(rays.shape[:2], np.inf, np.float32)
    for body, near in zip(subject.bodies, by_bodies, strict=False):
        if near.any():
            depth_m = body.cast(_CAMERA_CENTRE, rays[near])["t_hit"]
            front[near] = np.minimum(front[near], depth_m)
    covered = np.isfinite(front)
    traced = covered.astype(np.float32)
    if subject.crowd and by_people.any():
        rays, shares = rays[by_people], traced[by_people]
        found = subject.crowd.triangles.cast(_CAMERA_CENTRE, rays)
        nearer = found["t_hit"] < front[by_people]
        holders = subject.crowd.holders[found["primitive_ids"][nearer]]
        shares[nearer] = _traced_share(subject, rays[nearer] * found["t_hit"][nearer, None], holders, quality)
        traced[by_people], covered[by_people] = shares, covered[by_people] | nearer
    return covered.mean(axis=1), traced.mean(axis=1)

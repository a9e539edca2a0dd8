"""Running the finder over a whole frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.models.crop_net.inference.networks import Arrays, Network, sigmoid

CELL_PX = 8
SIDE_MULTIPLE_PX = 32
MIN_RADIUS_PX, UNIT_RADIUS_PX, MAX_RADIUS_PX = 7.0, 24.0, 54.0  # of the bounding sphere, as trained
MAX_PROPOSALS = 12
LEAST_HEAT = 0.2
_LEVEL_AREAS_PX = (320 * 256, 128 * 96)  # the second finds containers too large for the first
_COARSE_FROM_PX = 0.3 * MAX_RADIUS_PX  # smaller ones on the second level are left to the first
_SAME_PLACE = 0.5  # centres closer than this share of the larger radius belong to one container


@dataclass(frozen=True, eq=False)
class Proposal:
    heat: float
    direction: np.ndarray  # (3,) unit, towards the centre
    angular_radius: float
    category_logits: np.ndarray


def propose(finder: Network, rgb: np.ndarray, depth_m: np.ndarray, camera: Camera) -> list[Proposal]:
    """The likeliest places for a container, best first."""
    found: list[Proposal] = []
    # Both levels on one sheet would save a pass, but the smaller picture then looks like a box.
    for area_px, least_px in zip(_LEVEL_AREAS_PX, (0, _COARSE_FROM_PX), strict=True):
        level = _level_camera(camera, area_px)
        size = level.width, level.height
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if level.width < rgb.shape[1] else cv2.INTER_LINEAR)
        depth_m = cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT)
        found += _peaks(finder({"rgb": rgb[None], "depth_m": depth_m[None]}), level, least_px)
    kept: list[Proposal] = []
    for proposal in sorted(found, key=lambda proposal: -proposal.heat):
        if len(kept) < MAX_PROPOSALS and not any(same_place(proposal, other) for other in kept):
            kept.append(proposal)
    return kept


def same_place(one: Proposal, other: Proposal) -> bool:
    reach = _SAME_PLACE * max(one.angular_radius, other.angular_radius)
    return bool(np.linalg.norm(one.direction - other.direction) < reach)


def _level_camera(camera: Camera, area_px: int) -> Camera:
    aspect = (camera.width / camera.fx) / (camera.height / camera.fy)  # of the view, so pixels come out square
    sides = np.sqrt([area_px * aspect, area_px / aspect])
    return camera.resized(*(SIDE_MULTIPLE_PX * max(1, round(side / SIDE_MULTIPLE_PX)) for side in sides))


def _peaks(maps: Arrays, camera: Camera, least_px: float) -> list[Proposal]:
    heat = sigmoid(maps["heat"][0])
    circles, logits = (maps[name][0].transpose(1, 2, 0) for name in ("circle", "category"))
    proposals = []
    for row, column in np.argwhere((heat >= LEAST_HEAT) & (heat == cv2.dilate(heat, np.ones((3, 3), np.uint8)))):
        radius_px = UNIT_RADIUS_PX * np.exp(np.clip(float(circles[row, column, 2]), -2, 2))
        if radius_px >= least_px:
            u, v = np.array([column, row]) * CELL_PX + circles[row, column, :2] * radius_px
            ray = np.array([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, 1])
            length = np.linalg.norm(ray)
            angular_radius = float(radius_px / np.sqrt(camera.fx * camera.fy) / length)
            proposals.append(Proposal(float(heat[row, column]), ray / length, angular_radius, logits[row, column]))
    return proposals

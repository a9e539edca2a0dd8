"""Running the finder over a whole frame."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.models.crop_net.inference.frame import InputFrame
from hoc_pipeline.models.crop_net.inference.networks import Arrays, Network, sigmoid

CELL_PX = 8
SIDE_MULTIPLE_PX = 32
MIN_RADIUS_PX, UNIT_RADIUS_PX, MAX_RADIUS_PX = 7.0, 24.0, 54.0  # of the bounding sphere, as trained
MAX_PROPOSALS = 12
_LEVEL_AREAS_PX = (320 * 256, 128 * 96)  # the second finds containers too large for the first
_COARSE_FROM_PX = 0.3 * MAX_RADIUS_PX  # smaller ones on the second level are left to the first
_TILE_MARGIN_PX = 32  # what a tile shows beyond the cut. The finder is trained on centres 0.3 radii from an edge
_SAME_PLACE = 0.5  # centres closer than this share of the larger radius belong to one container


@dataclass(frozen=True, eq=False)
class Proposal:
    heat: float
    direction: np.ndarray  # (3,) unit, towards the centre
    angular_radius: float
    category_logits: np.ndarray


@dataclass(frozen=True, eq=False)
class _Tile:
    frame: InputFrame
    least_radius_px: float
    owns: np.ndarray | bool = True  # for each cell, whether a peak there is this tile's to report


def propose(finder: Network, frame: InputFrame) -> list[Proposal]:
    """The likeliest places for a container, best first."""
    fine = _resized(frame, _LEVEL_AREAS_PX[0])
    # Both levels on one sheet would save a pass, but the smaller picture then looks like a box.
    coarse = _Tile(_resized(fine, _LEVEL_AREAS_PX[1], frame.camera), _COARSE_FROM_PX)
    tiles = _two_tiles(fine) if frame.settings.tiled else [_Tile(fine, 0)]
    tiles.insert(1, coarse)  # after the smaller tile, with which it shares the first of two threads
    maps = finder([{"rgb": tile.frame.rgb, "depth_m": tile.frame.depth_m} for tile in tiles])
    found = [proposal for tile, own in zip(tiles, maps, strict=True) for proposal in _peaks(own, tile)]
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


def _resized(frame: InputFrame, area_px: int, original: Camera | None = None) -> InputFrame:
    camera = _level_camera(original or frame.camera, area_px)
    rgb, size = frame.rgb, (camera.width, camera.height)
    # Averaging areas is quick only for a factor of two, and up to that factor interpolating is nearly the same.
    while frame.settings.quick_resize and rgb.shape[1] > 2 * camera.width:
        rgb = cv2.resize(rgb, ((rgb.shape[1] + 1) // 2, (rgb.shape[0] + 1) // 2), interpolation=cv2.INTER_LINEAR)
    averages = camera.width < rgb.shape[1] and not frame.settings.quick_resize
    rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if averages else cv2.INTER_LINEAR)
    depth_m = cv2.resize(frame.depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return replace(frame, rgb=rgb, depth_m=depth_m, camera=camera)


def _two_tiles(level: InputFrame) -> list[_Tile]:
    """They overlap across the longer side, and the first is the smaller."""
    height, width = level.camera.shape
    cut_px = max(height, width) // (2 * SIDE_MULTIPLE_PX) * SIDE_MULTIPLE_PX - _TILE_MARGIN_PX

    def band(start_px: int, stop_px: int | None) -> Window:
        if width >= height:
            return Window(start_px, 0, stop_px or width, height)
        return Window(0, start_px, width, stop_px or height)

    def tile(shown: Window, owned: Window) -> _Tile:
        rgb, depth_m = level.rgb[shown.slices], level.depth_m[shown.slices]
        owns = np.zeros(level.camera.shape, bool)
        owns[owned.slices] = True
        cells = owns[shown.slices][::CELL_PX, ::CELL_PX]
        return _Tile(InputFrame(rgb, depth_m, level.camera.cropped(shown), level.settings), 0, cells)

    # Each owns a cell beyond the cut too, as the two may put one container's peak on either side of it.
    return [
        tile(band(0, cut_px + _TILE_MARGIN_PX), band(0, cut_px + CELL_PX)),
        tile(band(cut_px - _TILE_MARGIN_PX, None), band(cut_px - CELL_PX, None)),
    ]


def _peaks(maps: Arrays, tile: _Tile) -> list[Proposal]:
    heat, camera = sigmoid(maps["heat"]), tile.frame.camera
    circles, logits = (maps[name].transpose(1, 2, 0) for name in ("circle", "category"))
    is_peak = (heat >= tile.frame.settings.least_heat) & (heat == cv2.dilate(heat, np.ones((3, 3), np.uint8)))
    proposals = []
    for row, column in np.argwhere(is_peak & tile.owns):
        radius_px = UNIT_RADIUS_PX * np.exp(np.clip(float(circles[row, column, 2]), -2, 2))
        if radius_px >= tile.least_radius_px:
            u, v = np.array([column, row]) * CELL_PX + circles[row, column, :2] * radius_px
            ray = np.array([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, 1])
            length = np.linalg.norm(ray)
            angular_radius = float(radius_px / np.sqrt(camera.fx * camera.fy) / length)
            proposals.append(Proposal(float(heat[row, column]), ray / length, angular_radius, logits[row, column]))
    return proposals

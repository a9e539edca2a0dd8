"""A varied sample of the frames, each as a picture with its labels as layers."""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np
import pyarrow as pa

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.core.vocabulary import ON_TABLE, OTHER
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.dataset.reader import Dataset
from hoc_pipeline.pictures.drawing import category_color, draw_pose
from hoc_pipeline.pictures.images import to_bytes
from hoc_pipeline.report.pictures import overlay_uri, photo_uri

MAX_FRAMES = 72
FILTERS = ("category", "grasp", "background", "split")
MASK_COLORS = {"person": category_color("person"), "thing": category_color(OTHER), "ignored": (220, 50, 47)}
_LONG_SIDE_PX = 640
_MASK_ALPHA = 165
_DEPTH_SPAN_M = 0.5  # the colours run this far before and behind the container, so that its shape shows
_ZOOM_DIAGONALS = 1.9  # what a zoomed view spans: the container and the hand
_MAX_ZOOM = 4.0


@dataclass(frozen=True)
class GalleryFrame:
    frame_id: str
    object: str
    tags: dict[str, str]  # by filter
    distance_m: float
    occlusion: float
    companions: int  # in view
    people: int
    aspect: float
    zoom: str  # a CSS transform that fills the view with the container
    rgb: str
    layers: dict[str, str]  # from the lowest up


def gallery(dataset: Dataset, seed: int) -> list[GalleryFrame]:
    chosen = varied_rows(dataset.manifest, seed)
    frames = {row: _gallery_frame(dataset[row]) for row in sorted(chosen)}  # in stored order: each shard opens once
    return [frames[row] for row in chosen]


def varied_rows(manifest: pa.Table, seed: int) -> list[int]:
    """Each pick is a frame whose traits, alone and in pairs, were picked least so far, so that filters find some."""
    codes = [
        manifest[column].fill_null(ON_TABLE).combine_chunks().dictionary_encode().indices.to_numpy().astype(np.int64)
        for column in ("category", "grasp", "background", "object")
    ]
    traits = codes + [a * len(manifest) + b for a, b in itertools.combinations(codes[:3], 2)]
    repeats = derive_rng(seed, "gallery").random(len(manifest))  # under 1, so it only breaks ties
    rows = []
    for _ in range(min(MAX_FRAMES, len(manifest))):
        rows.append(row := int(repeats.argmin()))
        for trait in traits:
            repeats += trait == trait[row]
        repeats[row] = np.inf
    return rows


def _gallery_frame(frame: Frame) -> GalleryFrame:
    tags = (frame.category, frame.grasp or ON_TABLE, frame.background, frame.split)
    return GalleryFrame(
        frame_id=frame.id,
        object=frame.object,
        tags=dict(zip(FILTERS, tags, strict=True)),
        distance_m=float(np.linalg.norm(frame.translation)),
        occlusion=frame.occlusion,
        companions=sum(container.visible_px > 0 for container in frame.containers[1:]),
        people=sum(bool(mask.any()) for mask in frame.person_masks),
        aspect=frame.camera.width / frame.camera.height,
        zoom=_zoom(frame),
        rgb=photo_uri(frame.rgb, _LONG_SIDE_PX),
        layers={
            "depth": _depth_layer(frame.depth, frame.translation[2]),
            "sensor": _depth_layer(frame.sensor_depth, frame.translation[2]),
            "masks": _mask_layer(frame),
            "nocs": _nocs_layer(frame),
            "box": _box_layer(frame),
        },
    )


def _depth_layer(depth_m: np.ndarray, centre_m: float) -> str:
    # A soft step, not a clip, so that the far wall keeps some shape too.
    nearness = cv2.convertScaleAbs(1 - np.tanh((depth_m - np.float32(centre_m)) / _DEPTH_SPAN_M), alpha=127.5)
    colors = cv2.cvtColor(cv2.applyColorMap(nearness, cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB)
    return photo_uri(cv2.copyTo(colors, (depth_m > 0).view(np.uint8)), _LONG_SIDE_PX)


def _mask_layer(frame: Frame) -> str:
    masks = dict(zip(MASK_COLORS, (frame.person_mask, frame.thing_mask, frame.photo_ignore_mask), strict=True))
    painted = [(MASK_COLORS[name], mask) for name, mask in masks.items()]
    painted += [(category_color(container.category), container.mask) for container in frame.containers]
    labels = np.zeros(frame.camera.shape, np.uint8)
    for label, (_, mask) in enumerate(painted, 1):
        labels[mask] = label
    palette = np.array([(0, 0, 0), *(color for color, _ in painted)], np.uint8)
    return overlay_uri(palette.take(labels, axis=0), (labels > 0) * np.uint8(_MASK_ALPHA), _LONG_SIDE_PX)


def _nocs_layer(frame: Frame) -> str:
    """Whole, as if nothing but nearer containers hid them."""
    colors, covered = np.zeros_like(frame.rgb), np.zeros(frame.camera.shape, bool)
    for container in sorted(frame.containers, key=lambda container: -container.distance_m):
        if container.visible_px:
            whole = container.window_depth_m > 0
            colors[container.window.slices][whole] = to_bytes(container.window_nocs)[whole]
            covered[container.window.slices] |= whole
    return overlay_uri(colors, covered * np.uint8(255), _LONG_SIDE_PX)


def _box_layer(frame: Frame) -> str:
    lines = np.zeros_like(frame.rgb)
    for container in frame.containers:
        if container.visible_px:
            draw_pose(lines, frame.camera, container.camera_from_object, container.size, (255, 255, 255))
    # The lines' soft edges fade to black, which outlines them on a pale photo.
    return overlay_uri(lines, cv2.convertScaleAbs(cv2.cvtColor(lines, cv2.COLOR_RGB2GRAY), alpha=2.5), _LONG_SIDE_PX)


def _zoom(frame: Frame) -> str:
    camera = frame.camera
    span_px = _ZOOM_DIAGONALS * np.linalg.norm(frame.size) / frame.translation[2] * camera.fy
    scale = float(np.clip(min(camera.shape) / span_px, 1, _MAX_ZOOM))
    centre = (camera.project(frame.translation) + 0.5) / (camera.width, camera.height)
    x, y = 100 * (0.5 - np.clip(centre, 0.5 / scale, 1 - 0.5 / scale))
    return f"scale({scale:.4f}) translate({x:.3f}%, {y:.3f}%)"

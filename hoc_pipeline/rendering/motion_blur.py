"""Smears a rendered layer along each pixel's own motion. The labels stay those of the exposure's middle."""

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import invert_pose, transform_points
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER
from hoc_pipeline.rendering.labels import Labels
from hoc_pipeline.rendering.subject import Subject

_STILL_PX = 0.5  # a shorter streak does not show
_LONGEST_OF_WIDTH = 0.1
_MOST_SAMPLES = 15
_LEADING_POWER = 4  # of its speed: a pixel's weight in which way its neighbourhood moves
_KEEPS_UP = 0.5  # of the neighbourhood's speed. What is slower stands behind or before the streak, and stays sharp
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def streaks_px(subject: Subject, earlier: Subject, labels: Labels, camera: Camera) -> np.ndarray:
    """(h, w, 2) float32: how far what each pixel shows moves in the exposure. `earlier` is as the shutter opened."""
    view, shown = camera.cropped(labels.window), labels.visible
    points_m, numbers = view.backproject(labels.depth_m)[shown], labels.instances[shown]
    before_m = points_m.copy()
    if subject.crowd and earlier.crowd and labels.crowd:
        on_people = np.isclose(labels.crowd.depth_m[shown], points_m[:, 2], atol=1e-4)
        corners = subject.crowd.faces[labels.crowd.faces[shown][on_people], 0]
        before_m[on_people] += (earlier.crowd.vertices - subject.crowd.vertices)[corners]
    for index in range(subject.containers):
        now, then = (it.objects[index][0].camera_from_body for it in (subject, earlier))
        own = numbers == FIRST_CONTAINER + index
        before_m[own] = transform_points(then @ invert_pose(now), points_m[own])
    streaks = np.zeros((*shown.shape, 2), np.float32)
    longest_px = _LONGEST_OF_WIDTH * camera.width
    streaks[shown] = np.clip(2 * (view.project(points_m) - view.project(before_m)), -longest_px, longest_px)
    return streaks


def motion_blurred(layer: np.ndarray, streaks: np.ndarray) -> np.ndarray:
    """The (h, w, 4) premultiplied layer, averaged over the exposure. What a mover uncovers is taken from nearby."""
    speed = np.linalg.norm(streaks, axis=-1)
    if speed.max() < _STILL_PX:
        return layer
    side = 2 * int(speed.max() / 2) + 5
    weights = np.where(speed > _STILL_PX, speed.astype(float), 0) ** _LEADING_POWER
    sums, total = (cv2.blur(image, (side, side)) for image in (streaks * weights[..., None], weights))
    leading = (sums / np.maximum(total, 1e-6)[..., None]).astype(np.float32)
    speed, least = cv2.dilate(speed, _NEIGHBOURS), _KEEPS_UP * np.linalg.norm(leading, axis=-1)  # soft edges move too

    pixels = np.dstack(np.meshgrid(*(np.arange(length, dtype=np.float32) for length in speed.shape[::-1])))
    count, blurred = int(np.clip(speed.max() + 1, 3, _MOST_SAMPLES)), np.zeros_like(layer)
    for share in ((np.arange(count) + 0.5) / count - 0.5).tolist():
        source = pixels - share * leading
        moved, its_speed = (
            cv2.remap(image, source[..., 0], source[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for image in (layer, speed)
        )
        blurred += np.where((np.maximum(speed, its_speed) >= least)[..., None], moved, layer)
    return blurred / count

"""What is rendered in a frame and could be taken for a container: heads, chests, hands, sleeves and things."""

from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.dataset.labels import ContainerLabels
from hoc_pipeline.geometry.camera import Camera

_HEAD_RADIUS_M = 0.13
_LIMB_RADII_M = (0.06, 0.2)  # from a fist to a chest
_LEAST_THING_PX = 40
_STEP_PX = 4  # people are searched at every fourth pixel
_TRIES = 6
# A crop is a container's if it is aimed within this many of the container's radii and of its own.
_NEAR_CONTAINER, _NEAR_ITSELF = 0.7, 0.6


@dataclass(frozen=True, eq=False)
class Ball:
    """The sphere around something, in the camera's frame."""

    centre: np.ndarray
    radius_m: float

    def seen_by(self, camera: Camera) -> tuple[np.ndarray, float]:
        """Its centre as (u, v), and its radius in pixels."""
        return camera.project(self.centre), float(np.sqrt(camera.fx * camera.fy) * self.radius_m / self.centre[2])


def ball_of(container: ContainerLabels) -> Ball:
    return Ball(container.translation, float(np.linalg.norm(container.size)) / 2)


def find_lookalikes(frame: Frame, rng: np.random.Generator) -> list[Ball]:
    """A head, another part of a person and a thing, for each that the frame shows clear of its containers."""
    people = [points for mask in frame.person_masks if len(points := _points(frame, mask))]
    heads = [_head(points) for points in people]
    limbs = [
        Ball(points[index], float(np.exp(rng.uniform(*np.log(_LIMB_RADII_M)))))
        for points in people
        for index in rng.integers(len(points), size=_TRIES)
    ]
    taken = [ball_of(container).seen_by(frame.camera) for container in frame.containers if container.visible_px]

    def is_clear(ball: Ball) -> bool:
        centre, radius_px = ball.seen_by(frame.camera)
        return all(np.hypot(*(centre - at)) > _NEAR_CONTAINER * px + _NEAR_ITSELF * radius_px for at, px in taken)

    kinds = ([ball for ball in balls if is_clear(ball)] for balls in (heads, limbs, _things(frame)))
    return [clear[rng.integers(len(clear))] for clear in kinds if clear]


def _points(frame: Frame, mask: np.ndarray) -> np.ndarray:
    """(N, 3): some of the points that `mask` covers, from the top of the image down."""
    rows, columns = (_STEP_PX * indices for indices in np.nonzero(mask[::_STEP_PX, ::_STEP_PX]))
    return _rays(frame.camera, columns, rows) * frame.depth[rows, columns, None]


def _head(points: np.ndarray) -> Ball:
    """Around the top of a person. Where the head is out of view, that is a chest or an arm, which serves as well."""
    near_top = np.linalg.norm(points - points[0], axis=1) < 2 * _HEAD_RADIUS_M
    return Ball(points[near_top].mean(axis=0), _HEAD_RADIUS_M)


def _things(frame: Frame) -> list[Ball]:
    if not frame.thing_mask.any():
        return []
    balls = []
    for outline in cv2.findContours(frame.thing_mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.contourArea(outline) >= _LEAST_THING_PX:
            left, top, width, height = cv2.boundingRect(outline)
            depth_m = float(np.median(frame.depth[outline[:, 0, 1], outline[:, 0, 0]]))
            centre = _rays(frame.camera, np.array(left + width / 2), np.array(top + height / 2)) * depth_m
            balls.append(Ball(centre, float(np.hypot(width, height)) / 2 * depth_m / frame.camera.fx))
    return balls


def _rays(camera: Camera, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.stack([(columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, np.ones(rows.shape)], axis=-1)

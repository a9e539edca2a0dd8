"""Predicted boxes over true ones: the paper's Figure 4."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.core.vocabulary import ordered_categories
from hoc_pipeline.evaluation.frame_errors import FrameError
from hoc_pipeline.evaluation.printing import FOUND_CM
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import pose_matrix
from hoc_pipeline.pictures.drawing import Color, category_color, contact_sheet, draw_pose

# From frames' ids to each one's id, RGB image and camera, in whatever order is cheapest to read.
Pictures = Callable[[Collection[str]], Iterable[tuple[str, np.ndarray, Camera]]]

_TRUTH_COLOR = (255, 255, 255)
_CELL_PX = 260
_VIEW_DIAGONALS = 1.6  # the side of a close-up: room for the hand, and for a prediction that is somewhat off
_TYPICAL_DIAGONAL_M = 0.22  # where a truth gives no size
_COLUMNS = 5
FAILURES_SHOWN = 2 * _COLUMNS


@dataclass(frozen=True, eq=False)
class View:
    """What one close-up shows."""

    subject: PoseRecord  # a truth, or one of the predictions
    predictions: Sequence[PoseRecord]


def close_up(rgb: np.ndarray, camera: Camera, subject: PoseRecord, predictions: Sequence[PoseRecord]) -> np.ndarray:
    """A square RGB view of the subject: a truth in white, and the predictions in their category's colour."""
    centre_m = np.append(subject.translation[:2], max(subject.translation[2], 0.05))
    diagonal_m = np.linalg.norm(subject.size) if subject.has_pose else _TYPICAL_DIAGONAL_M
    side = int(np.clip(_VIEW_DIAGONALS * diagonal_m / centre_m[2] * camera.fx, 1, min(camera.shape)))
    corner = np.clip(camera.project(centre_m) - side / 2, 0, (camera.width - side, camera.height - side))
    left, top = corner.astype(int).tolist()
    window = Window(left, top, left + side, top + side)
    method = cv2.INTER_AREA if side > _CELL_PX else cv2.INTER_CUBIC
    view = cv2.resize(rgb[window.slices], (_CELL_PX, _CELL_PX), interpolation=method)
    view_camera = camera.cropped(window).resized(_CELL_PX, _CELL_PX)
    if subject not in predictions:
        _draw(view, view_camera, subject, _TRUTH_COLOR)
    for prediction in predictions:
        _draw(view, view_camera, prediction, category_color(prediction.category))
    return view


def close_ups(views: Iterable[View], pictures: Pictures) -> dict[View, np.ndarray]:
    """Reads each frame once."""
    views_of = defaultdict(list)
    for view in views:
        views_of[view.subject.frame].append(view)
    return {
        view: close_up(rgb, camera, view.subject, view.predictions)
        for frame, rgb, camera in pictures(views_of.keys())
        for view in views_of[frame]
    }


def best_to_worst(errors: Sequence[FrameError]) -> list[FrameError | None]:
    """A sheet's row for each category, from its best through the quartiles to its worst. `errors` are worst first."""
    cells: list[FrameError | None] = []
    for category in ordered_categories(error.truth.category for error in errors):
        ranked = [error for error in reversed(errors) if error.truth.category == category]
        picks = np.unique(np.linspace(0, len(ranked) - 1, _COLUMNS).round().astype(int))
        cells += [*(ranked[pick] for pick in picks), *[None] * (_COLUMNS - len(picks))]
    return cells


def sheet(cells: Sequence[tuple[np.ndarray, str] | None]) -> np.ndarray:
    """Close-ups with their captions. None leaves a gap."""
    views = [_captioned(*cell) if cell else np.full((_CELL_PX, _CELL_PX, 3), 32, np.uint8) for cell in cells]
    return contact_sheet(views, _COLUMNS, (_CELL_PX, _CELL_PX))


def _draw(rgb: np.ndarray, camera: Camera, record: PoseRecord, color: Color) -> None:
    """A truth that is only a centre is a circle, within which it counts as found."""
    if record.has_pose:
        draw_pose(rgb, camera, pose_matrix(record.rotation, record.translation), record.size, color)
    elif record.translation[2] > 0.05:
        centre = np.rint(camera.project(record.translation).clip(-1e6, 1e6)).astype(int).tolist()
        cv2.circle(rgb, centre, round(FOUND_CM / 100 / record.translation[2] * camera.fx), color, 1, cv2.LINE_AA)
        cv2.drawMarker(rgb, centre, color, cv2.MARKER_CROSS, 9)


def _captioned(close_up: np.ndarray, caption: str) -> np.ndarray:
    view = close_up.copy()
    view[-18:] //= 4
    cv2.putText(view, caption, (4, _CELL_PX - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.38, _TRUTH_COLOR, 1, cv2.LINE_AA)
    return view

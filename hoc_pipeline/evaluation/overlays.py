"""Predicted boxes over true ones: the paper's Figure 4."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from hoc_pipeline.core.vocabulary import CATEGORIES
from hoc_pipeline.evaluation.frame_errors import FrameError
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import pose_matrix
from hoc_pipeline.pictures.drawing import CATEGORY_COLORS, contact_sheet, draw_pose

ImageSource = Callable[[str], tuple[np.ndarray, Camera]]  # a frame's id to its RGB image and camera

_TRUTH_COLOR = (255, 255, 255)
_CELL_PX = 260
_VIEW_DIAGONALS = 1.6  # the side of a close-up: room for the hand, and for a prediction that is somewhat off
_COLUMNS = 5
FAILURES_SHOWN = 2 * _COLUMNS


def close_up(rgb: np.ndarray, camera: Camera, truth: PoseRecord, predictions: Sequence[PoseRecord]) -> np.ndarray:
    """A square RGB view of the container: its true box in white, and predicted ones in their category's colour."""
    span_px = _VIEW_DIAGONALS * np.linalg.norm(truth.size) / max(truth.translation[2], 0.05) * camera.fx
    side = int(np.clip(span_px, 1, min(camera.shape)))
    centre = camera.project(np.append(truth.translation[:2], max(truth.translation[2], 0.05)))
    left, top = np.clip(centre - side / 2, 0, (camera.width - side, camera.height - side)).astype(int).tolist()
    window = Window(left, top, left + side, top + side)
    method = cv2.INTER_AREA if side > _CELL_PX else cv2.INTER_CUBIC
    view = cv2.resize(rgb[window.slices], (_CELL_PX, _CELL_PX), interpolation=method)
    view_camera = camera.cropped(window).resized(_CELL_PX, _CELL_PX)
    for record, color in [(truth, _TRUTH_COLOR), *((p, CATEGORY_COLORS[p.category]) for p in predictions)]:
        draw_pose(view, view_camera, pose_matrix(record.rotation, record.translation), record.size, color)
    return view


def overlay_sheet(errors: Sequence[FrameError], images: ImageSource) -> np.ndarray:
    """A row for each category, from its best frame through the quartiles to its worst. `errors` are worst first."""
    cells = []
    for category in CATEGORIES:
        ranked = [error for error in reversed(errors) if error.truth.category == category]
        if ranked:
            picks = np.unique(np.linspace(0, len(ranked) - 1, _COLUMNS).round().astype(int))
            cells += [_captioned(ranked[pick], images) for pick in picks]
            cells += [np.full_like(cells[0], 32)] * (_COLUMNS - len(picks))
    return contact_sheet(cells, _COLUMNS, (_CELL_PX, _CELL_PX))


def failure_sheet(errors: Sequence[FrameError], images: ImageSource) -> np.ndarray:
    """The first `FAILURES_SHOWN` of `errors`."""
    cells = [_captioned(error, images) for error in errors[:FAILURES_SHOWN]]
    return contact_sheet(cells, _COLUMNS, (_CELL_PX, _CELL_PX))


def _captioned(error: FrameError, images: ImageSource) -> np.ndarray:
    view = close_up(*images(error.truth.frame), error.truth, error.predictions)
    view[-18:] //= 4
    cv2.putText(view, error.caption, (4, _CELL_PX - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.38, _TRUTH_COLOR, 1, cv2.LINE_AA)
    return view

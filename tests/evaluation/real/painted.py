"""Pictures of one block that are painted with its NOCS, and a detector that reads them."""

import json
from dataclasses import asdict
from functools import cache

import numpy as np

from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.models.calibration import Calibration
from hoc_pipeline.models.detection import Detection
from hoc_pipeline.pictures.images import write_image
from tests.evaluation.analytic_frames import block_depth_m

# Upright, up and to the right of the axis, and a metre away.
ROTATION, TRANSLATION = rotation_about(0, np.pi / 2) @ rotation_about(2, 0.5), np.array([0.2, -0.1, 1.0])
SIZE = np.array([0.12, 0.06, 0.18])
CAMERA = Camera(260.0, 260.0, 100.0, 75.0, 200, 150)
CENTRE = {"category": "box", "translation": TRANSLATION.tolist()}


class ColourReader:
    calibration = Calibration()

    def __init__(self, category="box", score=1.0):
        self.category, self.score, self.prior_diagonals_m = category, score, {category: 0.3}

    def detect(self, rgb, depth_m, camera):
        mask = rgb.any(axis=2)
        rows, columns = np.nonzero(mask)
        depth_m = np.zeros(len(rows)) if depth_m is None else depth_m[mask]
        window, pixels = Window(0, 0, camera.width, camera.height), np.column_stack([columns, rows])
        samples = pixels, rgb[mask] / 255, depth_m, np.ones(len(rows))
        return [Detection(self.category, self.score, window, mask, *samples, SIZE / np.linalg.norm(SIZE), 0.3)]


@cache
def pictures(camera):
    depth_m = block_depth_m(camera, ROTATION, TRANSLATION, SIZE)
    nocs = (camera.backproject(depth_m) - TRANSLATION) @ ROTATION / np.linalg.norm(SIZE) + 0.5
    rgb = np.rint(nocs * 255 * (depth_m > 0)[..., None]).astype(np.uint8)
    return rgb, np.rint(np.where(depth_m > 0, depth_m, 1.4) * 1000).astype(np.uint16)


def write_pictures(camera, rgb_path, depth_path):
    for path, image in zip((rgb_path, depth_path), pictures(camera), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_image(path, image)


def write_json(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data))


def write_truths(folder, *truths):
    (folder / "truth.jsonl").write_text("".join(json.dumps(truth) + "\n" for truth in truths))


def write_desk(folder, category="Jar"):
    """Four frames of the block: labelled rightly, as `category`, 8 cm off, and not at all."""
    for number in range(4):
        write_pictures(CAMERA, folder / f"rgb/{number:04d}.png", folder / f"depth/{number:04d}.png")
    write_json(folder / "camera.json", asdict(CAMERA) | {"depth_unit_m": 0.001})
    write_truths(
        folder,
        CENTRE | {"frame": "0000", "held": True},
        CENTRE | {"frame": 1, "category": category},
        CENTRE | {"frame": "0002", "translation": (TRANSLATION + np.array([0, 0, 0.08])).tolist()},
    )
    return folder

"""Videos whose detections are worked out in closed form, so that a test says what the model sees in each frame."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import box_corners, nocs_from_object, rotation_about
from hoc_pipeline.geometry.symmetry import equivalent_turns
from hoc_pipeline.models.calibration import Calibration
from hoc_pipeline.models.detection import Detection
from hoc_pipeline.models.inference import Predictor

CAMERA = Camera(60.0, 60.0, 39.5, 29.5, 80, 60)
FPS = 30
PRIORS_M = {"box": 0.25, "nonstem": 0.15, "stem": 0.2}
_WALL_M = np.full(CAMERA.shape, 1.5, np.float32)


@dataclass(frozen=True)
class Body:
    """A container as the model takes it in one frame."""

    centre: tuple = (0, 0, 0.8)
    rotation: np.ndarray = field(default_factory=lambda: rotation_about(0, 2.0))
    size: tuple = (0.08, 0.08, 0.12)
    category: str = "nonstem"
    symmetry_deg: int = 0
    solid: str = "upright"
    held: bool | None = False
    score: float = 0.8
    color: tuple = (200, 60, 60)

    def noisy(self, rng, metres=0.003, degrees=2.0):
        turn = Rotation.from_rotvec(rng.normal(0, degrees, 3), degrees=True).as_matrix()
        size = self.size * np.exp(rng.normal(0, 0.03, 3))
        return replace(self, centre=rng.normal(self.centre, metres), rotation=turn @ self.rotation, size=size)

    def in_any_equal_pose(self, rng):
        turn = rng.choice(equivalent_turns(self.symmetry_deg, self.solid, 37))
        size = self.size @ np.abs(turn) if self.symmetry_deg or self.solid == "cuboid" else self.size
        return replace(self, rotation=self.rotation @ turn, size=size)

    @property
    def window(self):
        u, v = CAMERA.project(np.array(self.centre)).astype(int).clip(1, (CAMERA.width - 2, CAMERA.height - 2))
        return Window(u - 1, v - 1, u + 1, v + 1)

    def detection(self, has_depth, camera=CAMERA):
        size = np.array(self.size)
        corners = box_corners(size)
        points = corners @ self.rotation.T + self.centre
        return Detection(
            self.category,
            self.score,
            self.window,
            np.ones(self.window.shape, bool),
            camera.project(points),
            nocs_from_object(corners, size),
            points[:, 2] * has_depth,
            np.ones(8),
            size / np.linalg.norm(size),
            PRIORS_M[self.category],
            self.held,
            symmetry_deg=self.symmetry_deg,
            solid=self.solid,
        )


class Staged:
    prior_diagonals_m = PRIORS_M
    calibration = Calibration()
    bodies = ()

    def detect(self, rgb, depth_m, camera):
        return [body.detection(depth_m is not None) for body in self.bodies]


class StagedFollower(Staged):
    """Without a search it sees only what lies within a radius of where something is expected."""

    searches = 0

    def follow(self, rgb, depth_m, camera, expected, search):
        self.searches += search
        return [
            body.detection(depth_m is not None)
            for body in self.bodies
            if search or any(np.linalg.norm(each.centre - body.centre) < each.diagonal_m / 2 for each in expected)
        ]


def tracked(frames, detector=None, without_depth=(), fps=FPS):
    """For each frame's bodies, what the tracker reports."""
    detector = detector or Staged()
    tracker, answers = Predictor(detector, depth_is_registered=True).tracker(), []
    for number, bodies in enumerate(frames):
        detector.bodies, rgb = bodies, np.zeros((*CAMERA.shape, 3), np.uint8)
        for body in bodies:
            rgb[body.window.slices] = body.color
        answers.append(tracker(rgb, None if number in without_depth else _WALL_M, CAMERA.matrix, number / fps))
    return answers


def handover(time_s):
    """(3,) metres: a second at rest, a smooth reach of 40 cm in 1.2 s, and rest again."""
    done = np.clip((time_s - 1) / 1.2, 0, 1)
    return np.array([-0.15, 0.1, 1.0]) + np.array([0.25, -0.15, -0.27]) * done**3 * (10 - 15 * done + 6 * done**2)

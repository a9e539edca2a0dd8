"""Where a starter scene's camera stands: from table height to straight down, and from close up to across the room."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.backgrounds.starter.textures import Rng
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import pose_matrix, rotation_about

_Range = tuple[float, float]


@dataclass(frozen=True)
class View:
    """Ranges for a camera that looks at the focus: the middle of the free area."""

    name: str
    distance_m: _Range
    elevation_deg: _Range  # of the camera, seen from the focus
    focal_px: _Range  # at 640 pixels wide
    # How far below the middle of the picture the focus is, as a share of the way to its edge. Above it is the room
    # for a raised hand and, the lower it is, for a person.
    drop: _Range
    yaw_deg: float = 35
    roll_deg: float = 4
    has_person_room: bool = False  # nothing stands between the focus and the far side, where someone can be seen


ACROSS = View("across", (1.1, 1.45), (15, 25), (410, 500), (0.5, 0.65), 25, has_person_room=True)
SEATED = View("seated", (0.9, 1.25), (26, 38), (430, 560), (0.4, 0.6), has_person_room=True)
TABLE_HEIGHT = View("table height", (0.8, 1.15), (9, 14), (420, 560), (0.4, 0.6), 25, has_person_room=True)
STANDING = View("standing", (1.0, 1.35), (42, 56), (410, 520), (0.3, 0.5), has_person_room=True)
ARMS_LENGTH = View("arm's length", (0.85, 1.1), (30, 62), (520, 640), (0.2, 0.4), roll_deg=12)
# With a wide lens. Any closer or steeper, and a family cereal box does not fit in the picture.
CLOSE = View("close", (0.47, 0.55), (19, 27), (325, 360), (0.45, 0.52), roll_deg=8)
OVERHEAD = View("overhead", (0.85, 1.3), (78, 90), (450, 620), (-0.05, 0.05), 180)
# Along a long table, or over the floor. The focus is the near end of a free area that runs on past 2.5 m.
FAR = View("far", (1.25, 1.45), (20, 30), (480, 620), (0.6, 0.7), 12, has_person_room=True)
FLOOR = View("floor", (1.15, 1.4), (24, 42), (460, 600), (0.45, 0.65), roll_deg=8, has_person_room=True)
# Scenes take these in turn. The first four, which are all that a quick build has, each leave room for a person.
VIEWS = (ACROSS, SEATED, TABLE_HEIGHT, STANDING, CLOSE, FAR, OVERHEAD, ACROSS, ARMS_LENGTH, FLOOR, SEATED, ARMS_LENGTH)


def draw_camera(rng: Rng, view: View, focus_m: np.ndarray) -> tuple[Camera, np.ndarray]:
    """A camera at 640 x 480, and (4, 4) room_from_camera. It stands on the -y side of the focus."""
    fx = rng.uniform(*view.focal_px)
    fy = fx * (1 + rng.choice([-1, 1]) * rng.uniform(0.002, 0.012))
    cx, cy = rng.normal((319.5, 239.5), 5)
    elevation = np.radians(rng.uniform(*view.elevation_deg))
    yaw, roll = np.radians(rng.uniform(-1, 1, 2) * (view.yaw_deg, view.roll_deg))
    backwards = rotation_about(2, yaw) @ (0, -np.cos(elevation), np.sin(elevation))
    pitch = elevation - np.arctan(rng.uniform(*view.drop) * 240 / fy)
    rotation = rotation_about(2, yaw + rng.normal(0, 0.04)) @ rotation_about(0, -np.pi / 2 - pitch)
    position_m = focus_m + backwards * rng.uniform(*view.distance_m)
    return Camera(fx, fy, cx, cy, 640, 480), pose_matrix(rotation @ rotation_about(2, roll), position_m)

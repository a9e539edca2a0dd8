"""Frames of a solid block behind a bar, drawn in closed form, for tests that need labels and no renderer."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.spatial.transform import Rotation

from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES
from hoc_pipeline.dataset.frame import Backdrop, Frame
from hoc_pipeline.dataset.labels import to_row
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.symmetry import default_symmetry_deg
from hoc_pipeline.rendering.foreground import Foreground

CAMERA = Camera(260.0, 245.0, 83.0, 57.5, 160, 120)
IGNORED = Window(0, 0, 30, 30)


def block_depth_m(camera, rotation, translation, size):
    rays, origin = camera.rays().astype(float) @ rotation, -translation @ rotation
    with np.errstate(divide="ignore"):
        walls = (np.stack([-size, size])[:, None, None] / 2 - origin) / rays
    enter, leave = walls.min(axis=0).max(axis=2), walls.max(axis=0).min(axis=2)
    return np.where(enter < leave, enter, 0).astype(np.float32)


def block_frame(index, rotation=None):
    rng = np.random.default_rng(index)
    category = PAPER_CATEGORIES[index % 3]
    size = np.array([0.12, 0.06, 0.16] if category == "box" else [0.08, 0.08, 0.13])
    rotation = Rotation.random(None, rng).as_matrix() if rotation is None else rotation
    translation = np.array([0.03, 0.01, 0.8]) + rng.uniform(-0.02, 0.02, 3)
    depth_m = block_depth_m(CAMERA, rotation, translation, size)
    held = index % 4 != 3
    hand = np.zeros(CAMERA.shape, bool)
    hand[56:64, 70:] = held
    visible = (depth_m > 0) & ~hand

    points = (CAMERA.backproject(depth_m) - translation) @ rotation
    rgb = np.where(hand[..., None], (200, 150, 120), np.clip(points / size + 0.5, 0, 1) * 255).astype(np.uint8)
    ignore_mask = np.zeros(CAMERA.shape, bool)
    ignore_mask[IGNORED.slices] = True
    wall_m = np.full(CAMERA.shape, 1.5, np.float32)
    foreground = Foreground.of_one(
        window=Window(0, 0, CAMERA.width, CAMERA.height),
        rgb=rgb,
        painted=visible | hand,
        shade=np.full((4, 4), 255, np.uint8),
        object_mask=visible,
        hand_mask=hand,
        object_depth_m=depth_m,
        hand_depth_m=hand * np.float32(0.6),
        sensor_depth_m=np.where(hand, 0.6, np.where(visible, depth_m.round(3), wall_m)).astype(np.float32),
        skin_tone=0.5 if held else None,
    )
    return Frame(
        id=f"frame{index}",
        split="test",
        category=category,
        background=f"wall{index % 2}",
        object=category,
        grasp=("left_top", "right_top", "left_bottom")[index % 4] if held else None,
        rotation=rotation,
        translation=translation,
        size=size,
        symmetry_deg=default_symmetry_deg(category, size),
        transparent=category == "stem",
        hand_joints=np.full((21, 3), np.nan),
        occlusion=float(1 - visible.sum() / (depth_m > 0).sum()),
        backdrop=Backdrop(np.full((*CAMERA.shape, 3), 90, np.uint8), wall_m, ignore_mask, CAMERA, False),
        foreground=foreground,
    )


@dataclass
class FrameList:
    """The reader's `Dataset`, held in memory."""

    frames: list[Frame]

    @property
    def manifest(self):
        names = ("id", "object", "category", "background", "grasp", "transparent", "occlusion", "size", "translation")
        columns = {name: [getattr(frame, name) for frame in self.frames] for name in names}
        columns["people"] = [len(frame.person_masks) for frame in self.frames]
        return pa.table(columns | {"synthetic": [frame.backdrop.synthetic for frame in self.frames]})

    @property
    def containers(self):
        rows = [
            to_row(container) | {"frame": frame.id, "index": container.index, "background": frame.background}
            for frame in self.frames
            for container in frame.containers
        ]
        return pa.Table.from_pylist(rows)

    def __len__(self):
        return len(self.frames)

    def __getitem__(self, index):
        return self.frames[index]

    def by_id(self, frame_id):
        return next(frame for frame in self.frames if frame.id == frame_id)

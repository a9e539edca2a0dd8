"""Closed-form frames as a training set, and a tiny run on them that also works as a program for torchrun."""

import json
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from hoc_pipeline.core.vocabulary import ordered_categories
from hoc_pipeline.dataset.labels import ContainerLabels
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.models import training
from hoc_pipeline.models.checkpoints import RunState
from hoc_pipeline.models.params import TrainParams
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER, FIRST_PERSON, THING, DepthPatch, Foreground
from tests.evaluation.analytic_frames import FrameList, block_depth_m, block_frame

TINY = TrainParams(steps=4, batch=4, pretrained="none", workers=0)


class Blocks(FrameList):
    @property
    def categories(self):
        return ordered_categories(self.containers["category"].to_pylist())

    def backdrop(self, name):
        return next(frame.backdrop for frame in self.frames if frame.background == name)


def blocks(count, start=0):
    return Blocks([block_frame(index) for index in range(start, start + count)])


def plain_box_frame(index):
    """A cuboid that is only lit, so that nothing shows which of its faces is the top."""
    frame = block_frame(3 * index)
    across = (frame.camera.backproject(frame.depth) - frame.translation) @ frame.rotation / frame.size
    faces = np.abs(across).argmax(axis=2)
    normals = frame.rotation.T[faces] * np.sign(np.take_along_axis(across, faces[..., None], 2))
    lit = (130 + 110 * normals @ (0.4, -0.7, -0.5))[..., None] * (1, 0.8, 0.6)
    rgb = np.where(frame.object_mask[..., None], lit, frame.foreground.rgb).astype(np.uint8)
    return replace(frame, solid="cuboid", foreground=replace(frame.foreground, rgb=rgb))


def crowded_frame(index):
    """A held `box` in front of a chest, a `jar` and a `tin` beside it, a box hidden behind it, a head and a thing."""
    rng, camera = np.random.default_rng(index), Camera(300.0, 300.0, 159.5, 119.5, 320, 240)
    window = Window(0, 0, camera.width, camera.height)
    blocks = {  # by label: the category and solid of a container, and the centre and size
        FIRST_CONTAINER: ("box", "cuboid", (0, 0.05, 0.8), (0.12, 0.07, 0.17)),
        FIRST_CONTAINER + 1: ("jar", "upright", (-0.28, 0.2, 0.9), (0.08, 0.08, 0.12)),
        FIRST_CONTAINER + 2: ("tin", "reversible", (0.28, 0.2, 0.9), (0.07, 0.07, 0.14)),
        FIRST_CONTAINER + 3: ("box", "cuboid", (0, 0.06, 0.95), (0.04, 0.03, 0.04)),
        THING: (None, None, (0.35, -0.15, 1), (0.1, 0.02, 0.06)),
    }
    labels, depths_m = [], {}
    for number, (category, solid, centre, size) in blocks.items():
        pose = {
            "rotation": Rotation.random(None, rng).as_matrix(),
            "translation": np.array(centre),
            "size": np.array(size),
        }
        depths_m[number] = block_depth_m(camera, *pose.values())
        if category:
            symmetry_deg = 180 if category == "box" else 90
            labels.append(
                pose | {"category": category, "object": category, "solid": solid, "symmetry_deg": symmetry_deg}
            )
    person_m, holders = np.zeros(camera.shape, np.float32), np.zeros(camera.shape, np.uint8)
    person_m[85:, 110:210], person_m[15:85, 135:185], person_m[135:143, 160:215] = 1.2, 1.2, 0.65
    holders[135:143, 160:215], depths_m[FIRST_PERSON] = FIRST_CONTAINER, person_m
    stack = np.stack([np.where(depth_m > 0, depth_m, np.inf) for depth_m in depths_m.values()])
    shows = np.isfinite(stack.min(axis=0))
    instances = np.array(list(depths_m), np.uint8)[stack.argmin(axis=0)] * shows
    depth_m = np.where(shows, stack.min(axis=0), 0).astype(np.float32)
    for number, fields in enumerate(labels, FIRST_CONTAINER):
        occlusion = 1 - (instances == number).sum() / (depths_m[number] > 0).sum()
        fields |= {"occlusion": occlusion, "transparent": False, "grasp": "left_top" if number == 1 else None}
    plain, wall_m = block_frame(index), np.full(camera.shape, 1.5, np.float32)
    rgb = np.full((*camera.shape, 3), 90, np.uint8)
    foreground = Foreground(
        window=window,
        rgb=rng.integers(100, 256, (256, 3), np.uint8)[instances],
        painted=shows,
        shade=plain.foreground.shade,
        instances=instances,
        holders=holders,
        depth_m=depth_m,
        amodal=tuple(DepthPatch.trimmed(window, depths_m[FIRST_CONTAINER + number]) for number in range(len(labels))),
        sensor_depth_m=np.where(shows, depth_m, wall_m),
        people=1,
        skin_tone=0.5,
    )
    return replace(
        plain,
        **labels[0],
        companions=tuple(ContainerLabels(**fields) for fields in labels[1:]),
        backdrop=replace(plain.backdrop, rgb=rgb, depth_m=wall_m, ignore_mask=np.zeros_like(shows), camera=camera),
        foreground=foreground,
    )


def crowds(count):
    return Blocks([crowded_frame(index) for index in range(count)])


def train_tiny(folder, params=TINY, seed=0):
    return training.train(blocks(6), blocks(1, 6), params, seed, folder / "out", folder / "scratch")


def die_after_second_checkpoint():
    save = RunState.save

    def save_then_die(state, path):
        save(state, path)
        if state.progress.step == 2:
            os.kill(os.getpid(), signal.SIGKILL)

    training.CHECKPOINT_EVERY_S = 0
    RunState.save = save_then_die


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if "--die" in sys.argv:
        die_after_second_checkpoint()
    summary = train_tiny(folder)
    (folder / f"summary{os.environ.get('RANK', 0)}.json").write_text(json.dumps(summary))

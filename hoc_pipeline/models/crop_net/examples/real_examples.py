"""Training examples from real frames. They teach only what the truths state, and never a mask."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hoc_pipeline.dataset.labels import ContainerLabels
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import frame_with_z, normalized
from hoc_pipeline.models.crop_net.examples.crop_examples import (
    UPRIGHT_SHARE,
    aim,
    blank_labels,
    container_labels,
    negative,
    view_of_other,
)
from hoc_pipeline.models.crop_net.examples.cutting import Pieces
from hoc_pipeline.models.crop_net.examples.finder_examples import PATCH_PX, PATCH_SCALE, spot_of, targets
from hoc_pipeline.models.crop_net.examples.layers import IGNORED, SENSOR, canvas_of
from hoc_pipeline.models.crop_net.examples.props import Props, camera_roll, reshaped
from hoc_pipeline.models.crop_net.examples.real_scenes import RealScene
from hoc_pipeline.models.crop_net.inference.crops import OUTSIDE_RGB, crop_camera, crop_inputs
from hoc_pipeline.models.crop_net.inference.networks import Arrays
from hoc_pipeline.models.crop_net.inference.pose_code import TYPICAL_AXIS
from hoc_pipeline.models.crop_net.inference.proposals import MAX_RADIUS_PX
from hoc_pipeline.models.crop_net.inference.views import IMAGE_UP, View, aimed

_NEGATIVE_SHARE = 0.4  # more than of rendered crops: a room's own clutter is most of what it has to teach
# Where only a centre is known, a crop is framed for about the size that was guessed, and mostly as if it stood.
_SIZE_SPREAD, _ANY_AXIS_SHARE = 0.12, 0.25
_FRAME_PX = 640 * 480
_ZOOM_SPREAD = 0.25  # natural log, around the scale at which the finder sees a whole frame


@dataclass(frozen=True)
class RealExamples:
    scenes: Sequence[RealScene]

    def crop(self, props: Props, rng: np.random.Generator) -> Arrays:
        upright = rng.random() < UPRIGHT_SHARE
        if self._containers and not (self._with_decoys and rng.random() < _NEGATIVE_SHARE):
            return _positive(props, *self._containers[rng.integers(len(self._containers))], upright, rng)
        scene = self._with_decoys[rng.integers(len(self._with_decoys))]
        *ray, angular_radius = rng.choice(scene.decoys)
        view, tan_half = view_of_other(np.array(ray), angular_radius, rng)
        return negative(props, canvas_of(scene.layer(), view, SENSOR, OUTSIDE_RGB), tan_half, upright, rng)

    def patch(self, props: Props, rng: np.random.Generator) -> Arrays:
        scene = self.scenes[rng.integers(len(self.scenes))]
        view = _patch_view(scene, rng)
        canvas = canvas_of(scene.layer(), view, SENSOR, None)
        spots = (
            spot_of(_guessed(scene, index, None), view, props.categories, has_size=container.size is not None)
            for index, container in enumerate(scene.containers)
        )
        rgb, depth_m = props.captured(canvas, PATCH_SCALE, rng)
        return {"rgb": rgb, "depth_m": depth_m} | targets([spot for spot in spots if spot], canvas.labels == IGNORED)

    @cached_property
    def _containers(self) -> list[tuple[RealScene, int]]:
        return [(scene, index) for scene in self.scenes for index in range(len(scene.containers))]

    @cached_property
    def _with_decoys(self) -> list[RealScene]:
        return [scene for scene in self.scenes if len(scene.decoys)]


def _positive(props: Props, scene: RealScene, index: int, upright: bool, rng: np.random.Generator) -> Arrays:
    known = scene.containers[index]
    stretched = reshaped(Pieces("", (_guessed(scene, index, rng),), scene.layer, {0: scene.layer}, ()), rng)
    turn, tan_half = aim(stretched, upright, rng)
    canvas = canvas_of(scene.layer(), View(crop_camera(tan_half), turn @ stretched.from_source), SENSOR, OUTSIDE_RGB)
    return (
        crop_inputs(*props.captured(canvas, 1, rng), tan_half, upright)
        | blank_labels()
        | container_labels(props, stretched, turn, tan_half)
        | {"knows_pose": np.array(known.size is not None), "knows_held": np.array(known.held is not None)}
    )


def _guessed(scene: RealScene, index: int, rng: np.random.Generator | None) -> ContainerLabels:
    """Whole labels, to frame an example by. What the truth lacks is typical or, with `rng`, drawn around that."""
    known, axis, diagonal_m = scene.containers[index], TYPICAL_AXIS, scene.diagonals_m[index]
    if rng is not None:
        axis = normalized(rng.normal(0, 1, 3)) if rng.random() < _ANY_AXIS_SHARE else axis
        diagonal_m *= np.exp(rng.normal(0, _SIZE_SPREAD))
    return ContainerLabels(
        category=known.category or "",
        object="",
        grasp="unknown" if known.held else None,
        transparent=False,
        symmetry_deg=known.symmetry_deg,
        solid=known.solid,
        rotation=frame_with_z(axis) if known.rotation is None else known.rotation,
        translation=known.translation,
        size=np.full(3, diagonal_m / np.sqrt(3)) if known.size is None else known.size,
        occlusion=0,
    )


def _patch_view(scene: RealScene, rng: np.random.Generator) -> View:
    """Near a container or a decoy, as either may be all that the frame has to teach."""
    source = scene.camera
    focal = source.fx * PATCH_SCALE * np.sqrt(_FRAME_PX / np.prod(source.shape)) * np.exp(rng.normal(0, _ZOOM_SPREAD))
    if scene.containers and not (len(scene.decoys) and rng.random() < _NEGATIVE_SHARE):
        index = rng.integers(len(scene.containers))
        ray = scene.containers[index].translation
        focal = min(focal, MAX_RADIUS_PX * np.linalg.norm(ray) / (scene.diagonals_m[index] / 2))
    else:
        ray = rng.choice(scene.decoys)[:3]
    turn = np.diag([rng.choice([-1, 1]), 1, 1]) @ camera_roll(0.15, rng) @ aimed(ray, IMAGE_UP)
    u, v = rng.uniform(0.15, 0.85, 2) * PATCH_PX
    return View(Camera(focal, focal, u, v, PATCH_PX, PATCH_PX), turn)

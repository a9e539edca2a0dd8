"""Showing the crop network places in a frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.geometry.symmetry import SOLIDS, Solid
from hoc_pipeline.models.crop_net.inference.crops import CROP_RADII, MAX_TAN_HALF, OUTSIDE_RGB, crop_camera, crop_inputs
from hoc_pipeline.models.crop_net.inference.frame import InputFrame
from hoc_pipeline.models.crop_net.inference.networks import Arrays, Network, softmax
from hoc_pipeline.models.crop_net.inference.pose_code import AXIS, with_axis_near
from hoc_pipeline.models.crop_net.inference.views import View, aimed, depth_gain, warp_color, warp_nearest

MIRROR = np.diag([-1.0, 1.0, 1.0])
# Steps to a unit, of a crop's direction and of its up and log size. Each step moves the crop by about half a pixel.
_DIRECTION_STEPS, _SHAPE_STEPS = 1024, 64


@dataclass(frozen=True, eq=False)
class Look:
    """What the network made of one crop."""

    view: View
    tan_half: float
    depth_m: np.ndarray  # (CROP_PX, CROP_PX) as measured, in the crop's camera
    has_depth: bool
    code: np.ndarray  # the pose code, with the axis that the maps give
    out: Arrays

    @cached_property
    def presence(self) -> float:
        return float(1 - softmax(self.out["category"])[-1])

    @cached_property
    def translation(self) -> np.ndarray:
        """(3,) in the frame's camera."""
        return self.view.from_source.T @ np.append(self.out["centre"] * self.tan_half, 1) * self.out["distance_m"]

    @cached_property
    def diagonal_m(self) -> float:
        return float(2 * np.exp(np.clip(self.out["span"], -2, 2)) * self.tan_half * self.out["distance_m"])

    @cached_property
    def angular_radius(self) -> float:
        return self.diagonal_m / 2 / float(np.linalg.norm(self.translation))

    @cached_property
    def axis(self) -> np.ndarray:
        """(3,) the container's z in the frame's camera."""
        return self.view.from_source.T @ self.code[AXIS]


@dataclass(frozen=True)
class Traits:
    """What a container is beside its category and pose. Weights of format 1 cannot tell, and get the defaults."""

    solid: Solid = "upright"
    has_faces: bool = False
    held: bool | None = None


def traits_of(looks: Sequence[Look]) -> Traits:
    if "solid" not in looks[0].out:
        return Traits()
    solid, has_faces, held = (sum(look.out[name] for look in looks) for name in ("solid", "has_faces", "held"))
    likeliest = SOLIDS[int(np.argmax(solid))]
    return Traits(likeliest, likeliest == "cuboid" or bool(has_faces > 0), bool(held > 0))


def mean_axis(looks: Sequence[Look]) -> np.ndarray:
    return normalized(np.sum([look.axis for look in looks], axis=0))


def look_at(poser: Network, frame: InputFrame, aims: Sequence[tuple[np.ndarray, float]], upright: bool) -> list[Look]:
    """One look for each (turn into the crop's camera, angular radius)."""
    views, crops = [], []
    for turn, angular_radius in aims:
        if frame.settings.snaps_aims:
            turn, angular_radius = _snapped(turn, angular_radius)
        tan_half = min(CROP_RADII * angular_radius, MAX_TAN_HALF)
        view = View(crop_camera(tan_half), turn)
        homography, shape = view.homography(frame.camera), view.camera.shape
        depth_m = warp_nearest(frame.depth_m, homography, shape, mirrored=False) * depth_gain(homography, shape)
        crops.append(crop_inputs(warp_color(frame.rgb, homography, shape, OUTSIDE_RGB), depth_m, tan_half, upright))
        views.append(view)
    looks = []
    for view, crop, outputs in zip(views, crops, poser(crops), strict=True):
        out = {name: values.astype(float) for name, values in outputs.items()}
        code = np.concatenate([out["fitted_axis"], out["code"][AXIS.stop :]])
        looks.append(Look(view, float(crop["tan_half"]), crop["depth_m"], bool(crop["reference_m"]), code, out))
    return looks


def _snapped(turn: np.ndarray, angular_radius: float) -> tuple[np.ndarray, float]:
    """Aimed a millionth apart, two crops differ in a few pixels, and the next looks can make degrees of that.

    On a grid, engines whose rounding differs nearly always see the very same crops.
    """
    level = aimed(np.rint(turn[2] * _DIRECTION_STEPS), np.rint(-turn[1] * _SHAPE_STEPS))
    radius = float(np.exp(np.rint(np.log(angular_radius) * _SHAPE_STEPS) / _SHAPE_STEPS))
    return (level if level[0] @ turn[0] > 0 else MIRROR @ level), radius


def look_again(poser: Network, frame: InputFrame, earlier: Sequence[Sequence[Look]]) -> list[list[Look]]:
    """For each container's earlier looks, a new one aimed by them, and its mirror image."""
    aims = []
    for looks in earlier:
        turn = aimed(np.mean([look.translation for look in looks], axis=0), mean_axis(looks))
        angular_radius = float(np.mean([look.angular_radius for look in looks]))
        aims += [(turn, angular_radius), (MIRROR @ turn, angular_radius)]
    again = look_at(poser, frame, aims, upright=True)
    return [with_one_top(*again[index : index + 2]) for index in range(0, len(again), 2)]


def with_one_top(straight: Look, mirror: Look) -> list[Look]:
    """Two looks may rightly take different ends of a can, or faces of a box, for the top. Their mean would be wrong."""
    traits = traits_of([straight, mirror])
    code = with_axis_near(MIRROR @ straight.code[AXIS], mirror.code, traits.solid, traits.has_faces)
    return [straight, replace(mirror, code=code)]

"""A scene and its render, as a labelled frame."""

from dataclasses import replace
from typing import Any

import numpy as np

from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.dataset.frame import Backdrop, Frame
from hoc_pipeline.dataset.geometry_check import audit
from hoc_pipeline.dataset.labels import ContainerLabels
from hoc_pipeline.geometry.pose import transform_points
from hoc_pipeline.objects.container import Container
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER, Foreground
from hoc_pipeline.sampling.cast import Cast
from hoc_pipeline.sampling.scene import Placed, Scene

_NO_HAND = np.full((21, 3), np.nan)


def labelled_frame(
    scene: Scene, foreground: Foreground, cast: Cast, background: str, backdrop: Backdrop, surface: Surface
) -> Frame:
    """Each container's labels are also held against its mesh, for the manifest's suite to judge."""
    containers = [cast.container(placed) for placed in scene.containers]
    labels: list[dict[str, Any]] = [
        _labels(placed, container, surface) | {"occlusion": _occlusion(foreground, index)}
        for index, (placed, container) in enumerate(zip(scene.containers, containers, strict=True))
    ]
    joints = _NO_HAND if scene.main.grasp is None else cast.grasps[scene.main.grasp].joints
    frame = Frame(
        **labels[0],
        id=scene.id,
        split="train",  # not stored
        background=background,
        hand_joints=transform_points(scene.main.camera_from_grasp, joints),
        companions=tuple(ContainerLabels(**fields) for fields in labels[1:]),
        backdrop=backdrop,
        foreground=foreground,
    )
    main, *others = (vars(audit(*pair, surface.normal)) for pair in zip(frame.containers, containers, strict=True))
    companions = tuple(replace(one, **found) for one, found in zip(frame.companions, others, strict=True))
    return replace(frame, **main, companions=companions)


def _labels(placed: Placed, container: Container, surface: Surface) -> dict[str, Any]:
    rotation, centre_m = placed.camera_from_object[:3, :3], placed.camera_from_object[:3, 3]
    return {
        "category": container.category,
        "object": placed.object,
        "grasp": placed.grasp,
        "transparent": container.transparent,
        "symmetry_deg": container.symmetry_deg,
        "solid": container.solid,
        "rotation": rotation,
        "translation": centre_m,
        "size": container.size.astype(float),
        "person": None if placed.hold is None else placed.hold.person,
        "spilled": placed.spilled,
        "tilt_deg": float(np.degrees(np.arccos(np.clip(rotation[:, 2] @ surface.normal, -1, 1)))),
        "height_m": float(surface.height_of(centre_m - rotation[:, 2] * container.size[2] / 2)),
        "flipped": bool(placed.turn_rad == np.pi),
    }


def _occlusion(foreground: Foreground, index: int) -> float:
    visible_px = np.count_nonzero(foreground.instances == FIRST_CONTAINER + index)
    return 1 - visible_px / max(np.count_nonzero(foreground.amodal[index].depth_m), 1)

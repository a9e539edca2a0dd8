"""Frames of random labels, for tests of storage that need no renderer."""

import numpy as np
from scipy.spatial.transform import Rotation

from hoc_pipeline.backgrounds.background import depth_from_stored
from hoc_pipeline.dataset.frame import Backdrop, Frame
from hoc_pipeline.dataset.labels import ContainerLabels
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.rendering.foreground import (
    FIRST_CONTAINER,
    FIRST_PERSON,
    LABEL_DEPTH_UNIT_M,
    PHOTO,
    THING,
    DepthPatch,
    Foreground,
)

SIDE = 50


def random_backdrop(rng):
    rgb, depth = rng.integers(0, 256, (SIDE, SIDE, 3), np.uint8), rng.integers(0, 65535, (SIDE, SIDE), np.uint16)
    camera = Camera(60.0, 55.0, 24.0, 26.0, SIDE, SIDE)
    return Backdrop(rgb, depth_from_stored(depth), rng.random((SIDE, SIDE)) < 0.3, camera, True)


def random_foreground(rng, backdrop, shape=(30, 41), share=0.6, containers=3):
    window = Window(3, 5, 3 + shape[1], 5 + shape[0])
    numbers = FIRST_CONTAINER + np.arange(containers)
    shown, painted, holding, sensed, lost = rng.random((5, *shape)) < share
    instances = np.where(shown, rng.choice([*numbers, THING, FIRST_PERSON, FIRST_PERSON + 1], shape), PHOTO)
    depths_m = (rng.integers(2**10, 2**21, (containers + 1, *shape)) * LABEL_DEPTH_UNIT_M).astype(np.float32)
    depth_m, amodal = depths_m[-1] * shown, []
    for number, own_m in zip(numbers, depths_m, strict=False):
        depth_m = np.where(instances == number, own_m, depth_m)
        amodal.append(DepthPatch.trimmed(window, own_m * ((instances == number) | (rng.random(shape) < share / 2))))
    sensor_m = depth_from_stored(rng.integers(1, 65535, shape, np.uint16)) * ~lost
    return Foreground(
        window=window,
        rgb=rng.integers(0, 256, (*shape, 3), np.uint8),
        painted=painted,
        shade=rng.integers(0, 256, (9, 7), np.uint8),
        instances=instances.astype(np.uint8),
        holders=(holding & (instances == FIRST_PERSON)) * np.uint8(FIRST_CONTAINER),
        depth_m=depth_m,
        amodal=tuple(amodal),
        sensor_depth_m=np.where(sensed, sensor_m, backdrop.depth_m[window.slices]),
        people=2,
        skin_tone=0.25,
    )


def random_frame(seed, backdrop, background="wall", categories=("jar", "box", "bowl")):
    rng = np.random.default_rng(seed)
    labels = [
        {
            "category": category,
            "object": f"{category}_0",
            "grasp": None if index else "left_top",
            "person": None if index else 0,
            "transparent": bool(index % 2),
            "symmetry_deg": 180,
            "solid": "cuboid" if category == "box" else "upright",
            "rotation": Rotation.random(None, rng).as_matrix(),
            "translation": rng.uniform(0.1, 1, 3),
            "size": rng.uniform(0.05, 0.2, 3),
            "occlusion": rng.random(),
        }
        for index, category in enumerate(categories)
    ]
    return Frame(
        **labels[0],
        id=f"{background}/{labels[0]['object']}/left_top/{seed}",
        split="train",
        background=background,
        hand_joints=rng.random((21, 3), np.float32),
        companions=tuple(ContainerLabels(**fields) for fields in labels[1:]),
        backdrop=backdrop,
        foreground=random_foreground(rng, backdrop, containers=len(categories)),
    )

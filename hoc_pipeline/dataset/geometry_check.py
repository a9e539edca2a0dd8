"""Holding a frame's labels against the mesh that they describe."""

import numpy as np

from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import invert_pose
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.objects.container import Container

TOLERANCE_M = 0.0005
# A ray that grazes an edge may fall on either side of it when it is cast again from another frame of reference.
_GRAZING_PIXELS = 2
_GRAZING_SHARE = 0.001


def label_faults(frame: Frame, container: Container, up: np.ndarray) -> list[str]:
    """Casts the frame's rays again at the container in its stored pose. `up` opposes gravity, in the camera frame."""
    foreground = frame.foreground
    mesh = Triangles(*merged_triangles(container.parts_at(up @ frame.rotation)))
    rays = frame.camera.cropped(foreground.window).rays() @ frame.rotation.astype(np.float32)
    depth_m = mesh.cast(invert_pose(frame.camera_from_object)[:3, 3], rays)["t_hit"]
    amodal = foreground.object_depth_m > 0
    wrong = np.count_nonzero(
        np.abs(np.where(np.isfinite(depth_m), depth_m, 0) - foreground.object_depth_m) > TOLERANCE_M
    )
    behind_hand = amodal & foreground.hand_mask
    faults = {
        f"{wrong} pixels of depth and NOCS are off the mesh": wrong > _GRAZING_PIXELS + _GRAZING_SHARE * amodal.sum(),
        "its size is not the mesh's": not np.allclose(frame.size, container.size, atol=1e-6),
        "its visible mask leaves its amodal mask": (foreground.object_mask & ~amodal).any(),
        "its hand and container masks overlap": (foreground.object_mask & foreground.hand_mask).any(),
        "its hand hides a part of the container that is nearer": (
            foreground.hand_depth_m[behind_hand] > foreground.object_depth_m[behind_hand] + TOLERANCE_M
        ).any(),
    }
    return [fault for fault, found in faults.items() if found]

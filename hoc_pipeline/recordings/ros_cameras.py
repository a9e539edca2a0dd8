"""What a bag says of its cameras: intrinsics, the depth unit, and where the depth camera is."""

import re
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from hoc_pipeline.backgrounds.camera_files import Calibration, calibration_of
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.pose import invert_pose, pose_matrix
from hoc_pipeline.recordings.bag_messages import Bag

_TF_MESSAGES = 500  # a fixed link that is sent on /tf comes round within this many
# RealSense Viewer's layout: /device_0/sensor_1/Color_0/image/data
_SDK_STREAM = re.compile(r"(?P<stream>(?P<sensor>/device_\d+/sensor_\d+)/\w+)/image/data")


def intrinsics_of(bag: Bag, topic: str) -> Calibration | None:
    """From the CameraInfo beside an image topic. None if there is none, or the camera was never calibrated."""
    infos, parents = bag.topics_of("CameraInfo"), PurePosixPath(topic).parents
    near = [str(parent / name) for parent in islice(parents, 2) for name in ("camera_info", "info/camera_info")]
    if (found := next((name for name in near if name in infos), None)) is None:
        return None
    info = {key.lower(): value for key, value in vars(bag.first(found)[1]).items()}
    fields = {"width": info["width"] or None, "height": info["height"] or None}
    if "rect" in topic.rpartition("image")[2] and info["p"].any():  # K and D describe the raw image, and P this one
        fields["k"] = info["p"].tolist()
    elif info["k"].any():
        fields |= {"k": info["k"].tolist(), "d": info["d"].tolist(), "distortion_model": info["distortion_model"]}
    else:
        return None
    return calibration_of(fields, bag.path)


def depth_unit_m(bag: Bag, topic: str) -> float | None:
    """Where the bag states it. Otherwise ROS's rule holds: whole numbers are millimetres, and floats metres."""
    stream = _SDK_STREAM.fullmatch(topic)
    names = [f"{stream['sensor']}/option/Depth{gap}Units/value" for gap in " _"] if stream else []
    return next((float(bag.first(name)[1].data) for name in names if name in bag.types), None)


def color_from_depth(bag: Bag, topics: tuple[str, str], frames: tuple[str, str]) -> np.ndarray | None:
    """(4, 4) for the (colour, depth) topics and their frame ids, or None if the bag does not say."""
    from_reference = [_from_sdk_reference(bag, topic) for topic in topics]
    if from_reference[0] is not None and from_reference[1] is not None:
        return from_reference[0] @ invert_pose(from_reference[1])
    color_frame, depth_frame = (frame.lstrip("/") for frame in frames)
    if color_frame == depth_frame:
        return np.eye(4) if color_frame and not _SDK_STREAM.fullmatch(topics[1]) else None
    links: dict[str, tuple[str, np.ndarray]] = {}
    for topic in sorted(bag.topics_of("TFMessage", "tfMessage"), key=lambda name: "static" not in name):
        for _, message in islice(bag.messages(topic), _TF_MESSAGES):
            for link in message.transforms:
                links.setdefault(link.child_frame_id.lstrip("/"), (link.header.frame_id.lstrip("/"), link.transform))
        above_color, above_depth = (_ancestors(frame, links, bag) for frame in (color_frame, depth_frame))
        if common := next((frame for frame in above_color if frame in above_depth), None):
            return invert_pose(above_color[common]) @ above_depth[common]
    for topic in bag.topics_of("Extrinsics"):
        if topic.endswith("/extrinsics/depth_to_color") and topics[1].startswith(topic.rpartition("extrinsics")[0]):
            message = bag.first(topic)[1]
            return pose_matrix(message.rotation.reshape(3, 3).T, message.translation)  # stored column by column
    return None


def _from_sdk_reference(bag: Bag, topic: str) -> np.ndarray | None:
    """librealsense stores each stream's transform from one reference stream."""
    stream = _SDK_STREAM.fullmatch(topic)
    names = [name for name in bag.topics_of("Transform") if stream and name.startswith(f"{stream['stream']}/tf/")]
    return _pose(bag.first(names[0])[1], bag) if names else None


def _ancestors(frame: str, links: dict[str, tuple[str, Any]], bag: Bag) -> dict[str, np.ndarray]:
    """ancestor_from_frame for the frame itself and each above it, nearest first."""
    poses = {frame: np.eye(4)}
    while frame in links and links[frame][0] not in poses:
        parent, transform = links[frame]
        poses[parent], frame = _pose(transform, bag) @ poses[frame], parent
    return poses


def _pose(transform: Any, bag: Bag) -> np.ndarray:
    turn, shift = transform.rotation, transform.translation
    try:
        rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
    except ValueError:
        raise HocError(f"{bag.path}: a transform between its cameras has no rotation. Record it again.") from None
    return pose_matrix(rotation, np.array([shift.x, shift.y, shift.z]))

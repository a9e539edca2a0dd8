"""A ROS 1 or ROS 2 bag as a recording: which topics are the colour and the depth, and how they go together."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from hoc_pipeline.backgrounds.camera_files import Calibration, read_camera
from hoc_pipeline.backgrounds.image_files import depth_in_metres
from hoc_pipeline.backgrounds.reprojection import DepthCamera
from hoc_pipeline.backgrounds.rgbd import Capture
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.recordings import ros_cameras
from hoc_pipeline.recordings.bag_messages import Bag
from hoc_pipeline.recordings.recording import Choices, Recording, Shot, frame_rate
from hoc_pipeline.recordings.ros_images import color_of, depth_of, encoding_of, role_of
from hoc_pipeline.recordings.streams import camera_beside, stream_shots

NO_DEPTH = "none"  # as a depth topic
_REGISTERED = re.compile(r"aligned_depth_to_(color|rgb)|depth_to_(color|rgb)|registered")
_MAX_CLOCK_OFFSET_S = 1.0  # stamps that are further apart than this, beside the times of recording, are on two clocks
_FRAMES_FOR_RATE = 6
_MAX_LISTED = 30


def open_bag(source: Path, choices: Choices) -> Recording:
    bag = Bag(source)
    firsts = {topic: bag.first(topic) for topic in bag.topics_of("Image", "CompressedImage")}
    color, depth = _topics(bag, {topic: message for topic, (_, message) in firsts.items()}, choices)
    calibration = read_camera(choices.camera) if choices.camera else ros_cameras.intrinsics_of(bag, color)
    calibration = calibration or camera_beside(source)
    unit_m = depth_camera = None
    if depth:
        unit_m = calibration.depth_unit_m or ros_cameras.depth_unit_m(bag, depth)
        depth_camera = _depth_camera(bag, (color, depth), (firsts[color][1], firsts[depth][1]), calibration)
        calibration = replace(calibration, depth_unit_m=unit_m or 0.001)  # ROS's rule leaves no doubt of the unit
    offsets_s = [_stamp_s(firsts[topic][1]) - firsts[topic][0] for topic in (color, depth) if topic]
    by_stamp = _stamp_s(firsts[color][1]) > 0 and np.ptp(offsets_s) < _MAX_CLOCK_OFFSET_S

    def timed(topic: str) -> Iterator[tuple[float, Any]]:
        return ((_stamp_s(message) if by_stamp else recorded_s, message) for recorded_s, message in bag.messages(topic))

    def capture(color_message: Any, depth_message: Any) -> Capture:
        depth_m = None
        if depth_message is not None:
            stored = depth_of(depth_message, source)
            depth_m = depth_in_metres(stored, None if stored.dtype.kind == "f" else unit_m)
        return Capture(color_of(color_message, source), depth_m, calibration, source, source, depth_camera)

    def shots() -> Iterator[Shot]:
        return stream_shots(source, timed(color), timed(depth) if depth else None, capture)

    fps = frame_rate([time_s for time_s, _ in islice(timed(color), _FRAMES_FOR_RATE)])
    return Recording(source, "ROS 1 bag" if bag.is_ros1 else "ROS 2 bag", shots, depth is not None, fps=fps)


def _stamp_s(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def _topics(bag: Bag, images: dict[str, Any], choices: Choices) -> tuple[str, str | None]:
    roles = {topic: role_of(topic, message) for topic, message in images.items()}
    colors, greys, depths = ([topic for topic in roles if roles[topic] == role] for role in ("color", "grey", "depth"))
    colors = [topic for topic in colors if "to_depth" not in topic] or colors or greys
    color = _only_topic(bag, images, choices.color_topic, colors, "colour", "--color-topic")
    if (choices.depth_topic or "").lower() == NO_DEPTH or not (depths or choices.depth_topic):
        return color, None
    # The depth of the same camera, which shares the most of its name, and of that, what is registered already.
    depths = _preferring(depths, [topic.split("/")[:2] == color.split("/")[:2] for topic in depths])
    frame = images[color].header.frame_id
    depths = _preferring(
        depths, [images[topic].header.frame_id == frame or bool(_REGISTERED.search(topic)) for topic in depths]
    )
    return color, _only_topic(bag, images, choices.depth_topic, depths, "depth", "--depth-topic")


def _preferring(topics: list[str], preferred: list[bool]) -> list[str]:
    return [topic for topic, is_preferred in zip(topics, preferred, strict=True) if is_preferred] or topics


def _only_topic(bag: Bag, images: dict[str, Any], asked: str | None, found: list[str], what: str, option: str) -> str:
    if asked:
        found = [topic for topic in images if topic.strip("/") == asked.strip("/")]
    # image_transport offers the same pictures again under <topic>/compressed.
    found = [topic for topic in found if topic.rpartition("/")[0] not in found]
    if len(found) == 1:
        return found[0]
    cause = f"no image topic {asked}" if asked else f"{len(found) or 'no'} {what} topic{'s' if found else ''}"
    listed = [
        f"  {topic} ({encoding_of(message)}, {bag.counts[topic]:,} messages)" for topic, message in images.items()
    ]
    advice = f"Choose with {option} from:" if listed else "It has no images at all, only:"
    listed = listed or [f"  {topic} ({kind})" for topic, kind in sorted(bag.types.items())]
    raise HocError("\n".join([f"{bag.path}: has {cause}. {advice}", *listed[:_MAX_LISTED]]))


def _depth_camera(bag: Bag, topics: tuple[str, str], firsts: tuple[Any, Any], color: Calibration) -> DepthCamera | None:
    """None where the depth is of the colour image's own view."""
    own = ros_cameras.intrinsics_of(bag, topics[1])
    pose = ros_cameras.color_from_depth(bag, topics, (firsts[0].header.frame_id, firsts[1].header.frame_id))
    if _REGISTERED.search(topics[1]):
        pose = np.eye(4)
    in_place = pose is None or np.allclose(pose, np.eye(4))
    # A camera file that the user gave replaces the bag's word on the colour image, and so on depth that matches it.
    if in_place and (own is None or _same_view(own, ros_cameras.intrinsics_of(bag, topics[0]) or color)):
        return None
    if own is None or pose is None:
        lack = "its CameraInfo" if own is None else "the transform between the two cameras (/tf_static)"
        raise HocError(
            f"{bag.path}: {topics[1]} is not registered to {topics[0]}, and the bag lacks {lack}. Record that too, "
            f"or the driver's aligned depth, or give --depth-topic {NO_DEPTH}."
        )
    height, width = depth_of(firsts[1], bag.path).shape
    return DepthCamera(own.camera_for(Path(topics[1]), width, height), own.lens, pose)


def _same_view(a: Calibration, b: Calibration) -> bool:
    return bool(np.allclose([a.fx, a.fy, a.cx, a.cy], [b.fx, b.fy, b.cx, b.cy], atol=0.5))

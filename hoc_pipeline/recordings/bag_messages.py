"""The messages in a ROS 1 or ROS 2 bag, through rosbags."""

import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from hoc_pipeline.core.errors import HocError

_TRANSFORMS = "geometry_msgs/TransformStamped[] transforms"
_EXTRINSICS = "float64[9] rotation\nfloat64[3] translation"


class Bag:
    """Each run of messages has a reader of its own, so two topics can be followed side by side with no buffer."""

    def __init__(self, path: Path) -> None:
        self.path, self.is_ros1 = path, path.suffix.lower() == ".bag" and path.is_file()
        self.counts: Counter[str] = Counter()
        with self._reader() as reader:
            for connection in reader.connections:
                self.counts[connection.topic] += connection.msgcount
            self.types: dict[str, str] = {c.topic: c.msgtype for c in reader.connections if self.counts[c.topic]}

    def topics_of(self, *type_names: str) -> list[str]:
        """Those whose type is one of these, such as "Image"."""
        return sorted(topic for topic, kind in self.types.items() if kind.rpartition("/")[2] in type_names)

    def messages(self, topic: str) -> Iterator[tuple[float, Any]]:
        """(seconds at which it was recorded, message), in that order."""
        with self._reader() as reader:
            connections = [each for each in reader.connections if each.topic == topic]
            for connection, time_ns, raw in reader.messages(connections):
                yield time_ns / 1e9, self._decoded(raw, connection.msgtype, topic)

    def first(self, topic: str) -> tuple[float, Any]:
        with closing(self.messages(topic)) as messages:  # type: ignore[type-var]
            for message in messages:
                return message
        raise HocError(f"{self.path}: {topic} has no messages, though the bag's index lists some. Reindex the bag.")

    def _decoded(self, raw: bytes, kind: str, topic: str) -> Any:
        store = _typestore(self.is_ros1)
        try:
            if not self.is_ros1:
                return store.deserialize_cdr(raw, kind)
            # RealSense and Orbbec append fields of their own to an Image, which `deserialize_ros1` would refuse.
            definition = store.get_msgdef(kind)
            return definition.deserialize_ros1(raw, 0, definition.cls, store)[0]
        except (SerdeError, struct.error, ValueError, KeyError) as error:
            raise HocError(f"{self.path}: a message on {topic} is not a standard {kind} ({error}).") from None

    @contextmanager
    def _reader(self) -> Iterator[Any]:
        try:
            with (rosbag1.Reader if self.is_ros1 else rosbag2.Reader)(self.path) as reader:
                yield reader
        except HocError:
            raise
        except Exception as error:  # damage comes up from SQLite, YAML and three decompressors, each in its own type
            mend = "rosbag reindex" if self.is_ros1 else "ros2 bag reindex"
            cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
            raise HocError(f"{self.path}: not a whole bag ({cause}). Copy it again, or try `{mend}`.") from None


@cache
def _typestore(is_ros1: bool) -> Typestore:
    """The standard types, which have not changed in any release. A bag's own definitions are never compiled."""
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    if is_ros1:
        others = {"tf/msg/tfMessage": _TRANSFORMS, "tf2_msgs/msg/TFMessage": _TRANSFORMS}
        others["realsense2_camera/msg/Extrinsics"] = f"std_msgs/Header header\n{_EXTRINSICS}"
    else:
        others = {"realsense2_camera_msgs/msg/Extrinsics": _EXTRINSICS}
    for name, definition in others.items():
        store.register(get_types_from_msg(definition, name))
    return store
